//! Lets `kill` end the git hooks that it would otherwise have to wait for.

use std::{collections::HashMap, path::PathBuf, sync::Mutex};

use tokio_util::sync::CancellationToken;

use crate::{model::JobId, system::lock_ignoring_poison};

/// Whose hooks they are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum HooksOf {
    Job(JobId),
    /// The move of a target in the repository with this git directory.
    Landing(PathBuf),
}

#[derive(Default)]
pub struct Interrupts(Mutex<HashMap<HooksOf, CancellationToken>>);

/// While it lives, none of those hooks gets to run.
pub struct Interruption<'a> {
    interrupts: &'a Interrupts,
    hooks: HooksOf,
}

impl Interrupts {
    pub fn token(&self, hooks: HooksOf) -> CancellationToken {
        lock_ignoring_poison(&self.0).entry(hooks).or_default().clone()
    }

    pub fn interrupt(&self, hooks: HooksOf) -> Interruption<'_> {
        self.token(hooks.clone()).cancel();
        Interruption { interrupts: self, hooks }
    }

    pub fn forget(&self, hooks: &HooksOf) {
        lock_ignoring_poison(&self.0).remove(hooks);
    }
}

impl Drop for Interruption<'_> {
    fn drop(&mut self) {
        self.interrupts.forget(&self.hooks);
    }
}
