//! Puts the engine together, and starts all that the daemon does unasked.

use crate::system::ports;
use std::path::PathBuf;

use tokio::sync::watch;

use super::{housekeeping, machine, notify, notify::ItemAsJson, reconcile, status_line, supervise};
use crate::{
    engine::{
        Engine,
        owners::{
            environments::Environments, interrupts::Interrupts, locks::Locks, own_program::OwnProgram,
            panes::Panes, radar::Radar, repositories::Repositories, state::State, test_runs::TestRuns,
            workspaces::Workspaces,
        },
    },
    model::{Env, Result},
    system::Home,
};

impl Engine {
    pub fn open(home: Home, exe: PathBuf, env: Env, item_as_json: ItemAsJson) -> Result<&'static Self> {
        let state = keep(State::open(&home)?);
        housekeeping::make_folders(&home, &exe)?;
        let home = keep(home);
        let program = keep(OwnProgram::at(exe));
        let locks = keep(Locks::default());
        let interrupts = keep(Interrupts::default());
        let environments = keep(Environments::new(state, env));
        let repositories = keep(Repositories::new(home, state, environments));
        let workspaces = Workspaces::start(home, state, locks, interrupts, environments, repositories);
        let test_runs = TestRuns::new(home, state, program, repositories, workspaces);
        let engine = keep(Self {
            home,
            state,
            repositories,
            panes: keep(Panes::new(home, state, program, environments)),
            workspaces,
            test_runs: keep(test_runs),
            radar: Radar::new(home, state, repositories, workspaces),
            environments,
            locks,
            interrupts,
            program,
            waiting_hooks: Default::default(),
            leads: Default::default(),
            registrations: watch::Sender::new(()),
        });
        tokio::spawn(reconcile::reconcile(engine));
        tokio::spawn(machine::relieve_pressure(engine));
        tokio::spawn(machine::keep_awake(engine));
        tokio::spawn(status_line::keep_status_lines(engine));
        tokio::spawn(notify::send_notifications(engine, state.world(), item_as_json));
        tokio::spawn(supervise::wake_lead::wake_leads(engine));
        for port in engine.state.world().jobs.values().filter_map(|job| job.agent.port()) {
            ports::claim(port);
        }
        tokio::spawn(housekeeping::tidy_up(engine));
        Ok(engine)
    }
}

/// The engine's parts live as long as the process, so tasks borrow them freely.
fn keep<T>(part: T) -> &'static T {
    Box::leak(Box::new(part))
}
