//! Gets a repository and the user's agents ready for mission.

use std::{
    fs::File,
    io::{
        Write, {self},
    },
    path::PathBuf,
};

use super::{Engine, gate::as_shown, job::create::installed_agents};
use crate::{
    config::{REPOSITORY_FILE, template},
    engine::Permit,
    git::Git,
    model::{Context, Detected, Gate, History, OnIdle, Point, Reason, Result, Script},
    system::blocking,
    toolchain::Projects,
};

#[derive(Default)]
pub struct Initialised {
    pub written: Vec<PathBuf>,
    pub kept: Vec<PathBuf>,
    pub gate: Gate,
    pub toolchains: Vec<Detected>,
    pub agents: Vec<&'static str>,
}

pub async fn init(engine: &Engine, permit: &Permit) -> Result<Initialised> {
    let repo = engine.repositories.repo(&permit.dir).await?;
    let env = engine.environments.of_caller(permit).await?;
    let checkout = repo.checkout.clone();
    let git = Git::new(&checkout, &env);
    let tracked = git.tracked_files().await?.len();
    let history = History::of(&git.latest_commits().await?);
    let mut done = Initialised::default();
    let mut installs = Vec::new();
    // A repository without commits has no projects yet.
    if let Ok((commit, branch)) = git.base("HEAD").await {
        // A file that exists is kept, even if it cannot be read.
        let recipe = engine.repositories.config(&repo).await.unwrap_or_default().settings(OnIdle::Ask).recipe;
        let detection = engine.repositories.detect(&git, &repo, &recipe, &commit, branch.as_ref()).await?;
        let tip = Point { tree: git.tree_in(&repo.git_dir, &commit).await?, commit };
        done.gate = as_shown(engine, &repo, &tip, detection.gate).await?;
        done.toolchains = detection.toolchains;
        installs = engine.repositories.read_projects(&git, &repo, &tip.commit, install_commands).await?;
    }
    blocking(move || {
        done.agents = installed_agents(&env, &checkout);
        let agent = done.agents.first().copied();
        let config = template::config(agent, !done.gate.checks.is_empty(), history, tracked, &installs);
        let files =
            [(REPOSITORY_FILE, config), (template::EXAMPLE_PLAN_FILE, template::plan(agent.is_some()))];
        for (path, text) in files.map(|(name, text)| (checkout.join(name), text)) {
            match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => done.kept.push(path),
                made => {
                    made.or_fail(Reason::Storage, format!("cannot write {}", path.display()))?;
                    done.written.push(path);
                }
            }
        }
        Ok(done)
    })
    .await
}

fn install_commands(projects: &Projects) -> Vec<String> {
    let scripts = projects
        .roots()
        .filter_map(|project| Some(Script::new(&project.dir, &project.install_command(&[])?)));
    scripts.map(|script| script.line_from_root()).collect()
}

pub async fn integrate(
    engine: &Engine,
    permit: &Permit,
    agent: String,
    remove: bool,
) -> Result<Vec<PathBuf>> {
    let env = engine.environments.of_caller(permit).await?;
    let program = engine.program.path()?.to_owned();
    blocking(move || crate::agent::integrate::apply(&agent, &env, &program, remove)).await
}
