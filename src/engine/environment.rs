//! Whose environment a piece of work gets, and git and tmux in it.

use std::time::Duration;

use super::{Caller, Engine};
use crate::{
    agent,
    git::{Git, Scratch},
    model::{
        env::Env,
        error::{Reason, Result},
        job::{Job, Repo},
        step::Owner,
    },
    process::Program,
};

/// Separates the variables from whatever a profile prints.
const START: &str = "mission-environment";

impl Engine {
    /// A child job takes its parent's, and a client that sends none that of the login shell.
    pub(super) async fn env_from(&self, caller: &Caller) -> Result<Env> {
        match (self.worker(caller), &caller.env) {
            (Some(parent), _) => self.env_of(Owner::Job(parent.id)).await,
            (None, Some(env)) if caller.agent.as_deref().is_some_and(agent::withholds_variables) => {
                let mut whole = self.login_env().await?;
                env.iter().for_each(|(key, value)| whole.set(key, value));
                Ok(whole)
            }
            (None, Some(env)) => Ok(env.clone()),
            (None, None) => self.login_env().await,
        }
    }

    /// A plan's jobs share the plan's.
    pub(super) fn env_owner(&self, owner: Owner) -> Owner {
        match owner {
            Owner::Job(id) => self.store.job(id).ok().and_then(|job| job.plan()).map_or(owner, Owner::Plan),
            plan => plan,
        }
    }

    pub(super) async fn env_of(&self, owner: Owner) -> Result<Env> {
        Ok(self.store.env(self.env_owner(owner)).await?.unwrap_or_else(|| self.env.clone()))
    }

    /// git in the job's worktree.
    pub(super) async fn git_in(&self, job: &Job) -> Result<Git> {
        Ok(self.git_for(job).await?.within(&job.require_workspace()?.path))
    }

    /// git with the job's environment. Killing the job interrupts its hooks.
    pub(super) async fn git_for(&self, job: &Job) -> Result<Git> {
        let git = Git::of(&job.repo, &self.env_of(Owner::Job(job.id)).await?);
        Ok(git.interrupted_by(self.interrupts.token(job.id)))
    }

    /// One tmux binary for every call, as a server may refuse a client of another version.
    pub(super) async fn tmux_env(&self, job: &Job) -> Result<Env> {
        let mut env = self.env_of(Owner::Job(job.id)).await?;
        env.set("PATH", joined_paths(&self.env, &env));
        Ok(env)
    }

    pub(super) async fn scratch(&self, repo: &Repo) -> Result<Scratch> {
        Scratch::new(&self.home.scratch(), &repo.git_dir).await
    }

    async fn login_env(&self) -> Result<Env> {
        let shell = self.env.get("SHELL").unwrap_or("/bin/sh");
        let script = format!("echo {START}; exec /usr/bin/env -0");
        let login = Program::new(shell, &self.env, Reason::BadConfig)
            .label(format!("{shell} -l"))
            .args(["-l", "-c", &script]);
        let said = login.limit(Duration::from_secs(20)).text().await?;
        let listed = said.split_once(&format!("{START}\n")).map_or("", |(_, listed)| listed);
        let pairs = listed.split('\0').filter_map(|pair| pair.split_once('='));
        let mut env = Env::inherit(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())));
        // Some systems' profiles replace PATH, and would lose what tmux itself was started with.
        env.set("PATH", joined_paths(&env, &self.env));
        Ok(env)
    }
}

fn joined_paths(first: &Env, second: &Env) -> String {
    let mut seen = std::collections::HashSet::new();
    let folders =
        [first, second].into_iter().filter_map(|env| env.get("PATH")).flat_map(|path| path.split(':'));
    folders.filter(|folder| seen.insert(*folder)).collect::<Vec<_>>().join(":")
}
