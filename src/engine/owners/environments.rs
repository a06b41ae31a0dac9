//! Whose environment variables a piece of work gets.

use std::time::Duration;

use crate::{
    config::profiles,
    engine::owners::{caller::Caller, state::State},
    model::{Env, Job, Owner, Reason, Result, World},
    store::{Tx, Write},
    system::Program,
};

/// Separates the variables from whatever a profile prints.
const START: &str = "mission-environment";

pub struct Environments {
    state: &'static State,
    own: Env,
}

impl Environments {
    pub fn new(state: &'static State, own: Env) -> Self {
        Self { state, own }
    }

    /// The daemon's own, for work that belongs to no job.
    pub fn own(&self) -> &Env {
        &self.own
    }

    /// A child job takes its parent's, and a client that sends none that of the login shell.
    pub async fn of_caller(&self, caller: &Caller) -> Result<Env> {
        match (caller.worker(self.state), &caller.env) {
            (Some(parent), _) => self.of(Owner::Job(parent.id)).await,
            (None, Some(env))
                if caller
                    .agent
                    .as_deref()
                    .and_then(profiles::named)
                    .is_some_and(|agent| agent.withholds_variables) =>
            {
                let mut whole = self.login_env().await?;
                env.iter().for_each(|(key, value)| whole.set(key, value));
                Ok(whole)
            }
            (None, Some(env)) => Ok(env.clone()),
            (None, None) => self.login_env().await,
        }
    }

    pub async fn of(&self, owner: Owner) -> Result<Env> {
        let keeper = keeper(&self.state.world(), owner);
        Ok(self.state.env(keeper).await?.unwrap_or_else(|| self.own.clone()))
    }

    /// From this change on, the owner's work runs with `env`.
    pub fn adopt(&self, tx: &mut Tx, owner: Owner, env: Env) {
        let keeper = keeper(tx, owner);
        tx.write(Write::Env(keeper, env));
    }

    pub async fn for_tmux(&self, job: &Job) -> Result<Env> {
        Ok(self.with_own_tmux(self.of(Owner::Job(job.id)).await?))
    }

    /// One tmux binary for every call, as a server may refuse a client of another version.
    pub fn with_own_tmux(&self, mut env: Env) -> Env {
        env.set("PATH", joined_paths(&self.own, &env));
        env
    }

    async fn login_env(&self) -> Result<Env> {
        let shell = self.own.get("SHELL").unwrap_or("/bin/sh");
        let script = format!("echo {START}; exec /usr/bin/env -0");
        let login = Program::new(shell, &self.own, Reason::BadConfig)
            .label(format!("{shell} -l"))
            .args(["-l", "-c", &script]);
        let said = login.limit(Duration::from_secs(20)).text().await?;
        let listed = said.split_once(&format!("{START}\n")).map_or("", |(_, listed)| listed);
        let pairs = listed.split('\0').filter_map(|pair| pair.split_once('='));
        let mut env = profiles::inherit(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())));
        // Some systems' profiles replace PATH, and would lose what tmux itself was started with.
        env.set("PATH", joined_paths(&env, &self.own));
        Ok(env)
    }
}

/// A plan's jobs share the plan's environment.
fn keeper(world: &World, owner: Owner) -> Owner {
    match owner {
        Owner::Job(id) => world.jobs.get(&id).and_then(|job| job.plan()).map_or(owner, Owner::Plan),
        plan => plan,
    }
}

fn joined_paths(first: &Env, second: &Env) -> String {
    let mut seen = std::collections::HashSet::new();
    let folders =
        [first, second].into_iter().filter_map(|env| env.get("PATH")).flat_map(|path| path.split(':'));
    folders.filter(|folder| seen.insert(*folder)).collect::<Vec<_>>().join(":")
}
