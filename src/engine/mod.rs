//! The daemon's use cases, one to a file. Each is a function over the `owners`.
//!
//! A request records what is wanted, and `reconcile` runs the steps that the state then calls for.
//! A request that must answer for its effect runs that step itself, under the same lock.

pub mod access;
pub mod act;
mod caller;
pub mod choices;
pub mod doctor;
pub mod events;
pub mod find;
pub mod gate;
mod housekeeping;
pub mod job;
pub mod landing;
mod limits;
mod notify;
pub mod owners;
pub mod plan;
pub mod pull_request;
mod reconcile;
pub mod review;
pub mod setup;
pub mod status_line;
pub mod summary;
pub mod supervise;
pub mod train;

use std::path::PathBuf;

pub use caller::Caller;
pub use notify::ItemAsJson;
use tokio::sync::watch;

use crate::{
    engine::owners::{
        environments::Environments, interrupts::Interrupts, locks::Locks, own_program::OwnProgram,
        panes::Panes, radar::Radar, repositories::Repositories, state::State, test_runs::TestRuns,
        workspaces::Workspaces,
    },
    model::{
        env::Env,
        error::{Error, Result},
    },
    system::home::Home,
};

pub struct Engine {
    pub home: &'static Home,
    pub state: &'static State,
    pub repositories: &'static Repositories,
    pub panes: &'static Panes,
    pub workspaces: &'static Workspaces,
    pub test_runs: &'static TestRuns,
    pub radar: Radar,
    environments: &'static Environments,
    locks: &'static Locks,
    interrupts: &'static Interrupts,
    program: &'static OwnProgram,
    supervision: supervise::Supervision,
    /// Changes whenever a tmux server registers, which may be a new one on an old socket.
    registrations: watch::Sender<()>,
}

/// One item of a batch that was left alone.
pub struct Skipped {
    pub name: String,
    pub error: Error,
}

impl Engine {
    /// Also starts all that the daemon does unasked.
    pub fn open(home: Home, exe: PathBuf, env: Env, item_as_json: ItemAsJson) -> Result<&'static Self> {
        let state = keep(State::open(&home.database())?);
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
            supervision: Default::default(),
            registrations: watch::Sender::new(()),
        });
        tokio::spawn(reconcile::reconcile(engine));
        tokio::spawn(status_line::keep_status_lines(engine));
        tokio::spawn(notify::send_notifications(engine, state.world(), item_as_json));
        tokio::spawn(supervise::wake_lead::wake_leads(engine));
        tokio::spawn(housekeeping::tidy_up(engine));
        Ok(engine)
    }
}

/// The engine's parts live as long as the process, so tasks borrow them freely.
fn keep<T>(part: T) -> &'static T {
    Box::leak(Box::new(part))
}
