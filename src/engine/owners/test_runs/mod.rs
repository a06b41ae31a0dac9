//! Runs a repository's tests on a commit, in a slot that holds what a fresh clone of it would.

mod dependencies;
mod execute;
mod fill;
pub mod log;
mod record;
mod slot;
mod slot_record;

pub use execute::TestSpec;
pub use slot::Slot;

use crate::{
    engine::owners::{
        environments::Environments, own_program::OwnProgram, repositories::Repositories,
        workspaces::Workspaces,
    },
    home::Home,
    store::Store,
};

pub struct TestRuns {
    home: &'static Home,
    store: &'static Store,
    program: &'static OwnProgram,
    environments: &'static Environments,
    repositories: &'static Repositories,
    workspaces: &'static Workspaces,
}

impl TestRuns {
    pub fn new(
        home: &'static Home,
        store: &'static Store,
        program: &'static OwnProgram,
        environments: &'static Environments,
        repositories: &'static Repositories,
        workspaces: &'static Workspaces,
    ) -> Self {
        Self { home, store, program, environments, repositories, workspaces }
    }
}
