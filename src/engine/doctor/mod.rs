//! Says what is amiss with the machine, the repository or its settings, and how to mend it.

mod gate;
mod project;

use std::path::Path;

use super::{Caller, Engine};
use crate::{
    config::{Config, PREFERRED},
    engine::{job::create::JobFactory, owners::workspaces::loss},
    forge::Forge,
    git::{Git, whereabouts::whereabouts},
    home::Home,
    model::{
        env::Env,
        error::{Error, Reason, Result},
        job::Job,
        repo::Repo,
        settings::OnIdle,
        text, words,
    },
    process::blocking,
    tmux::Tmux,
    toolchain::Project,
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

    /// An error's own hint is the fix, if it has one.
    fn of(name: &'static str, outcome: Result<String>, severity: Severity, fix: &str) -> Self {
        match outcome {
            Ok(detail) => Self::ok(name, detail),
            Err(Error { message, hints, .. }) => {
                let fix = if hints.is_empty() { fix.to_owned() } else { hints.join("\nor: ") };
                Self { name, severity, detail: message, fix }
            }
        }
    }
}

fn require(holds: bool, good: impl ToString, bad: impl ToString) -> Result<String> {
    if holds { Ok(good.to_string()) } else { Err(Reason::BadConfig.because(bad.to_string())) }
}

/// A build from source has no number, and is taken to be new.
fn at_least(version: String, wanted: [u32; 2]) -> Result<String> {
    let numbers: Vec<u32> =
        version.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok()).collect();
    require(
        numbers.is_empty() || numbers[..] >= wanted[..],
        &version,
        format!("version {version} is older than {}.{}", wanted[0], wanted[1]),
    )
}

pub async fn doctor(engine: &Engine, caller: &Caller) -> Result<Vec<Check>> {
    use Severity::{Problem, Warning};
    let env = engine.environments.of_caller(caller).await?;
    let git = Git::new(&caller.dir, &env);
    let repo = engine.repositories.repo(&caller.dir).await;
    let mut checks = vec![
        Check::of(
            "git",
            git.version().await.and_then(|version| at_least(version, [2, 38])),
            Problem,
            "install git 2.38 or later",
        ),
        Check::of(
            "tmux",
            Tmux::version(&env).await.and_then(|version| at_least(version, [3, 2])),
            Problem,
            "install tmux 3.2 or later",
        ),
        Check::of(
            "repository",
            repo.clone().map(|repo| repo.checkout.display().to_string()),
            Problem,
            "run this inside a git repository",
        ),
    ];
    let world = engine.store.world();
    if let Err(error) = engine.program.path() {
        checks.push(Check::of("daemon", Err(error), Problem, ""));
    }
    checks.extend(world.unreadable.iter().map(|row| {
        Check {
        name: "database",
        severity: Warning,
        detail: row.failure.message.clone(),
        fix: "its text is in the table `unreadable` of mission.db; a job's branch and worktree are untouched"
            .to_owned(),
    }
    }));
    checks.extend(world.jobs_in(None).into_iter().filter_map(|job| lost_worktree(job, repo.as_ref().ok())));
    let Ok(repo) = repo else { return Ok(checks) };
    checks.extend(world.stalls_in(&repo.git_dir).into_iter().map(|detail| Check {
        name: "stuck",
        severity: Problem,
        detail,
        fix: format!("mend the cause, and it goes on by itself; {} has more", engine.home.log().display()),
    }));
    let head = git
        .base("HEAD")
        .await
        .map(|(commit, branch)| branch.map_or(commit.short().to_owned(), |branch| branch.0));
    let identity =
        require(git.has_identity().await?, "set", "git does not know who you are, so agents cannot commit");
    let config = engine.repositories.config(&repo).await;
    checks.extend([
        Check::of("base", head, Problem, "make a first commit"),
        Check::of(
            "identity",
            identity,
            Problem,
            "run `git config --global user.name NAME` and `git config --global user.email ADDRESS`",
        ),
        Check::of(
            "config",
            config.as_ref().map(|_| "valid".to_owned()).map_err(Clone::clone),
            Problem,
            "mend that line; `mission schema config` has every key",
        ),
    ]);
    if let Ok(config) = config {
        checks.extend(check_settings(engine, caller, &config, &repo, &git).await?);
    }
    if git.remotes().await?.names().next().is_some() {
        let gh = Forge { dir: &repo.checkout, env: &env }.require().map(|()| "installed".to_owned());
        checks.push(Check::of("gh", gh, Warning, ""));
    }
    Ok(checks)
}

/// For the jobs of this repository, and those whose own repository is gone.
fn lost_worktree(job: &Job, here: Option<&Repo>) -> Option<Check> {
    let is_relevant = here.is_some_and(|repo| repo.git_dir == job.repo.git_dir) || !job.repo.git_dir.exists();
    if !is_relevant || job.removal.is_some() || job.is_cleared() {
        return None;
    }
    let error = loss(job, &whereabouts(&job.repo.git_dir, job.id, job.ready_workspace()?))?;
    Some(Check::of("worktree", Err(error.about(&job.name)), Severity::Warning, ""))
}

/// The usual checks, and then the proof of the gate.
pub async fn doctor_tests(engine: &'static Engine, caller: Caller) -> Result<Vec<Check>> {
    let mut checks = doctor(engine, &caller).await?;
    let proof = gate::prove_gate(engine, caller).await;
    checks.push(
        proof.unwrap_or_else(|error| {
            Check::of("gate", Err(error), Severity::Problem, "mend the problems above")
        }),
    );
    Ok(checks)
}

async fn check_settings(
    engine: &Engine,
    caller: &Caller,
    config: &Config,
    repo: &Repo,
    git: &Git,
) -> Result<Vec<Check>> {
    let checkout = Project { root: &repo.checkout, env: git.env() };
    let recipe = config.settings(checkout, OnIdle::Ask).recipe;
    let mut checks = project::toolchains(checkout, config, &recipe.setup);
    checks.extend(project::worktree(repo, git, &recipe.setup).await?);
    let tests = recipe.require_command().map(|_| recipe.describe().trim_start_matches("Tests: ").to_owned());
    let mut factory = JobFactory::new(engine, caller).await?;
    let agent = blocking(move || factory.agent(None).map(|agent| agent.name.clone())).await;
    let severity = if config.default_agent().is_some() { Severity::Problem } else { Severity::Warning };
    checks.extend([
        Check::of("tests", tests, Severity::Warning, ""),
        Check::of("agent", agent, severity, &format!("install one of {}", text::list(&PREFERRED))),
    ]);
    Ok(checks)
}

/// `cause` is what the daemon said as it gave up.
fn why_no_daemon(home: &Home, cause: &str) -> Check {
    let problem = |name, detail: &str, fix: &str| Check {
        name,
        severity: Severity::Problem,
        detail: detail.to_owned(),
        fix: fix.to_owned(),
    };
    let can_write =
        || tempfile::tempfile_in(&home.state).and_then(|mut file| std::io::Write::write_all(&mut file, b"x"));
    if home.create().is_err() || can_write().is_err() {
        return problem("state folder", cause, "make it writable, or set MISSION_HOME to a folder that is");
    }
    if home.database().exists()
        && let Err(error) = crate::store::check(&home.database())
    {
        let fix = "restore that file, upgrade mission if it is newer, or move it away to start afresh; \
                   the work listed here stays";
        return problem("database", &error.message, fix);
    }
    problem("daemon", cause, &format!("mend that; {} has more", home.log().display()))
}

/// For when no daemon can start: why not, and where git holds the work.
pub async fn salvage(dir: &Path, env: &Env, home: &Home, cause: &str) -> Vec<Check> {
    let git = Git::new(dir, env);
    let found = Check::ok;
    let mut checks = vec![why_no_daemon(home, cause)];
    match tokio::try_join!(git.our_refs(), git.worktrees()) {
        Ok((refs, worktrees)) => {
            checks.extend(
                refs.into_iter().map(|name| {
                    found(if name.starts_with("refs/heads/") { "branch" } else { "trash" }, name)
                }),
            );
            let on_branches = worktrees
                .into_iter()
                .skip(1)
                .filter_map(|worktree| Some(format!("{} on {}", worktree.path.display(), worktree.branch?)));
            checks.extend(on_branches.map(|place| found("worktree", place)));
        }
        Err(error) => checks.push(Check::of(
            "repository",
            Err(error),
            Severity::Problem,
            "run this inside each repository that had jobs",
        )),
    }
    checks
}
