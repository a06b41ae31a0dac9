//! The daemon's use cases, one to a file. Each is a function over the `owners`.
//!
//! A request records what is wanted, and `reconcile` runs the steps that the state then calls for.
//! A request that must answer for its effect runs that step itself, under the same lock.

pub mod access;
pub mod act;

pub mod choices;
pub mod doctor;
pub mod events;
pub mod find;
pub mod gate;
mod housekeeping;
pub mod job;
pub mod landing;
mod limits;
mod machine;
mod notify;
mod open;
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
mod watchdog;

use tokio::sync::watch;

pub use self::{
    access::{Operation, Permit},
    owners::{caller::Caller, locks::JobLock},
};
use crate::{
    engine::owners::{
        environments::Environments, interrupts::Interrupts, leads::Leads, locks::Locks,
        own_program::OwnProgram, panes::Panes, radar::Radar, repositories::Repositories, state::State,
        test_runs::TestRuns, waiting_hooks::WaitingHooks, workspaces::Workspaces,
    },
    model::Error,
    system::Home,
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
    waiting_hooks: WaitingHooks,
    leads: Leads,
    /// Changes whenever a tmux server registers, which may be a new one on an old socket.
    registrations: watch::Sender<()>,
}

/// One item of a batch that was left alone.
pub struct Skipped {
    pub name: String,
    pub error: Error,
}
