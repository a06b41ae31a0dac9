//! Runs a gate's checks on a commit, in a slot that holds what a fresh clone of it would.

mod attempt;
mod between;
mod dependencies;
mod execute;
mod fill;
mod guard_process;
mod hide;
mod history;
pub mod log;
mod lost_tests;
mod record;
mod retries;
mod slot;
mod slot_record;
mod spec;
mod stock;
mod turn;

pub use record::TestJob;
pub use slot::Slot;
pub use spec::{Progress, TestSpec};

use crate::{
    engine::owners::{
        own_program::OwnProgram, repositories::Repositories, state::State, workspaces::Workspaces,
    },
    system::Home,
};

pub struct TestRuns {
    home: &'static Home,
    state: &'static State,
    program: &'static OwnProgram,
    repositories: &'static Repositories,
    workspaces: &'static Workspaces,
}

impl TestRuns {
    pub fn new(
        home: &'static Home,
        state: &'static State,
        program: &'static OwnProgram,
        repositories: &'static Repositories,
        workspaces: &'static Workspaces,
    ) -> Self {
        Self { home, state, program, repositories, workspaces }
    }
}
