//! Gets a repository and the user's agents ready for mission.

use std::{
    fs::File,
    io::{self, Write},
    path::PathBuf,
};

use super::{Engine, job::create::installed_agents};
use crate::{
    config::{REPOSITORY_FILE, template},
    engine::access::Permit,
    git::Git,
    model::{
        error::{Context, Reason, Result},
        settings::{Detected, History},
    },
    process::blocking,
    toolchain::{self, Project},
};

#[derive(Default)]
pub struct Initialised {
    pub written: Vec<PathBuf>,
    pub kept: Vec<PathBuf>,
    pub test_command: Option<String>,
    pub toolchains: Vec<Detected>,
    pub agents: Vec<&'static str>,
}

pub async fn init(engine: &Engine, permit: &Permit) -> Result<Initialised> {
    let checkout = engine.repositories.repo(&permit.dir).await?.checkout;
    let env = engine.environments.of_caller(permit).await?;
    let git = Git::new(&checkout, &env);
    let tracked = git.tracked_files().await?.len();
    let history = History::of(&git.latest_commits().await?);
    blocking(move || {
        let project = Project { root: &checkout, env: &env };
        let detection = toolchain::detect(project);
        let mut done = Initialised {
            test_command: detection.test_command,
            toolchains: detection.toolchains,
            agents: installed_agents(&env, &checkout),
            ..Default::default()
        };
        let agent = done.agents.first().copied();
        let config = template::config(agent, done.test_command.as_deref(), history, tracked, project);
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
