//! Says what is amiss with the machine, the repository or its settings, and how to mend it.

mod gate;
mod machine;
mod project;
mod salvage;

pub use salvage::salvage;

use super::{Caller, Engine};
use crate::{
    agent::version,
    config::{Config, PREFERRED},
    engine::{gate::Head, job::create::JobFactory, owners::workspaces::loss},
    forge::{self, Forge},
    git::{Git, whereabouts::whereabouts},
    model::{Error, Job, OnIdle, Repo, Result, refuse, text, words},
    system::blocking,
    tmux::Tmux,
    toolchain::Projects,
};

words! {
    pub enum Severity { Ok, Warning, Problem }
}

pub struct Check {
    pub name: &'static str,
    pub severity: Severity,
    pub detail: String,
    pub fix: String,
}

impl Check {
    fn ok(name: &'static str, detail: impl ToString) -> Self {
        Self { name, severity: Severity::Ok, detail: detail.to_string(), fix: String::new() }
    }

    fn warning(name: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { severity: Severity::Warning, fix: fix.to_string(), ..Self::ok(name, detail) }
    }

    fn problem(name: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { severity: Severity::Problem, fix: fix.to_string(), ..Self::ok(name, detail) }
    }

    /// An error's own hint is the fix, if it has one.
    fn failed(name: &'static str, error: Error, fix: &str) -> Self {
        let fix = if error.hints.is_empty() { fix.to_owned() } else { error.hints.join("\nor: ") };
        Self::problem(name, error.message, fix)
    }

    fn of(name: &'static str, outcome: Result<impl ToString>, fix: &str) -> Self {
        outcome.map_or_else(|error| Self::failed(name, error, fix), |detail| Self::ok(name, detail))
    }

    fn at_most_a_warning(self) -> Self {
        Self { severity: self.severity.min(Severity::Warning), ..self }
    }
}

/// A build from source has no number, and is taken to be new.
fn at_least(version: String, wanted: [u32; 2]) -> Result<String> {
    let numbers: Vec<u32> =
        version.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok()).collect();
    if !numbers.is_empty() && numbers[..] < wanted[..] {
        refuse!(BadConfig, "version {version} is older than {}.{}", wanted[0], wanted[1]);
    }
    Ok(version)
}

pub async fn doctor(engine: &Engine, caller: &Caller) -> Result<Vec<Check>> {
    let env = engine.environments.of_caller(caller).await?;
    let git = Git::new(&caller.dir, &env);
    let repo = engine.repositories.repo(&caller.dir).await;
    let git_version = git.version().await.and_then(|version| at_least(version, [2, 38]));
    let tmux_version = Tmux::version(&env).await.and_then(|version| at_least(version, [3, 2]));
    let checkout = repo.clone().map(|repo| repo.checkout.display().to_string());
    let mut checks = vec![
        Check::of("git", git_version, "install git 2.38 or later"),
        Check::of("tmux", tmux_version, "install tmux 3.2 or later"),
        Check::of("repository", checkout, "run this inside a git repository"),
    ];
    checks.extend(machine::checks(engine).await);
    let world = engine.state.world();
    checks.extend(engine.program.path().err().map(|error| Check::failed("daemon", error, "")));
    for row in world.unreadable.iter() {
        let fix =
            "its text is in the table `unreadable` of mission.db; a job's branch and worktree are untouched";
        checks.push(Check::warning("database", &row.failure.message, fix));
    }
    checks.extend(world.jobs_in(None).into_iter().filter_map(|job| lost_worktree(job, repo.as_ref().ok())));
    let Ok(repo) = repo else { return Ok(checks) };
    for stall in world.stalls_in(&repo.git_dir) {
        let fix =
            format!("mend the cause, and it goes on by itself; {} has more", engine.home.log().display());
        checks.push(Check::problem("stuck", stall, fix));
    }
    let head = git.base("HEAD").await;
    let head = head.map(|(commit, branch)| branch.map_or(commit.short().to_owned(), |branch| branch.0));
    checks.push(Check::of("base", head, "make a first commit"));
    checks.push(if git.has_identity().await? {
        Check::ok("identity", "set")
    } else {
        let fix = "run `git config --global user.name NAME` and `git config --global user.email ADDRESS`";
        Check::problem("identity", "git does not know who you are, so agents cannot commit", fix)
    });
    match engine.repositories.config(&repo).await {
        Ok(config) => {
            checks.push(Check::ok("config", "valid"));
            checks.extend(check_settings(engine, caller, &config, &repo, &git).await?);
        }
        Err(error) => {
            let fix = "mend that line; `mission schema config` has every key";
            checks.push(Check::failed("config", error, fix));
        }
    }
    if git.remotes().await?.names().next().is_some() {
        let program = forge::of(&git).require().map(|()| "installed");
        checks.push(Check::of(Forge::PROGRAM, program, "").at_most_a_warning());
    }
    Ok(checks)
}

/// For the jobs of this repository, and those whose own repository is gone.
fn lost_worktree(job: &Job, here: Option<&Repo>) -> Option<Check> {
    let is_relevant = here.is_some_and(|repo| repo.git_dir == job.repo.git_dir) || !job.repo.git_dir.exists();
    if !is_relevant || job.removal.is_some() || job.is_worktree_removed() {
        return None;
    }
    let error = loss(job, &whereabouts(&job.repo.git_dir, job.id, job.ready_workspace()?))?;
    Some(Check::failed("worktree", error.about(&job.name), "").at_most_a_warning())
}

/// The usual checks, and then the proof of the gate.
pub async fn doctor_tests(engine: &'static Engine, caller: Caller) -> Result<Vec<Check>> {
    let mut checks = doctor(engine, &caller).await?;
    let proof = gate::prove_gate(engine, caller).await;
    checks.push(proof.unwrap_or_else(|error| Check::failed("gate", error, "mend the problems above")));
    Ok(checks)
}

async fn check_settings(
    engine: &Engine,
    caller: &Caller,
    config: &Config,
    repo: &Repo,
    git: &Git,
) -> Result<Vec<Check>> {
    let setup = config.settings(OnIdle::Ask).setup;
    let mut checks = Vec::from_iter(project::worktree(repo, git, &setup).await?);
    // The check named "base" tells of a branch without commits.
    if let Ok(head) = Head::read(engine, caller).await {
        let gate = head.gate.clone();
        let toolchains = move |projects: &Projects| project::toolchains(projects, &gate, &setup);
        checks.splice(..0, engine.repositories.read_projects(git, repo, &head.tip.commit, toolchains).await?);
        checks.extend(project::gate(&head.gate, &head.shown_gate(engine).await?));
    }
    let mut factory = JobFactory::new(engine, caller).await?;
    let agent = blocking(move || factory.agent(None)).await;
    if let Ok(agent) = &agent
        && let Some(old) = version::complaint(agent, git.env()).await
    {
        checks.push(Check::warning("agent", old, "upgrade it"));
        return Ok(checks);
    }
    let agent = Check::of(
        "agent",
        agent.map(|agent| agent.name.clone()),
        &format!("install one of {}", text::list(&PREFERRED)),
    );
    checks.push(if config.default_agent().is_some() { agent } else { agent.at_most_a_warning() });
    Ok(checks)
}
