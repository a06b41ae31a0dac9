//! Lets `kill` end the git hooks that a job's steps are waiting for.

use std::{collections::HashMap, sync::Mutex};

use tokio_util::sync::CancellationToken;

use super::locks::enter;
use crate::model::id::JobId;

#[derive(Default)]
pub struct Interrupts(Mutex<HashMap<JobId, CancellationToken>>);

/// While it lives, no hook of the job's gets to run.
pub struct Interruption<'a> {
    interrupts: &'a Interrupts,
    job: JobId,
}

impl Interrupts {
    pub fn token(&self, job: JobId) -> CancellationToken {
        enter(&self.0).entry(job).or_default().clone()
    }

    pub fn interrupt(&self, job: JobId) -> Interruption<'_> {
        self.token(job).cancel();
        Interruption { interrupts: self, job }
    }

    pub fn forget(&self, job: JobId) {
        enter(&self.0).remove(&job);
    }
}

impl Drop for Interruption<'_> {
    fn drop(&mut self) {
        self.interrupts.forget(self.job);
    }
}
