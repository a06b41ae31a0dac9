//! Who may ask for what. Every use case that changes something takes a `Permit`, and only this file makes one.
//!
//! A person or a lead agent may do anything. A worker may control itself and the jobs that it launched.
//! This guards against an agent's mistakes, and is no sandbox: a caller says for itself which job it is.

use std::{ops::Deref, sync::Arc};

use crate::{
    engine::{Caller, Engine, find::find_job},
    model::{Job, JobState, Reason, Result, World, refuse},
};

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Launch,
    /// Kill, clean up, report, sync, send, resume, mark as seen, or open a pull request.
    ControlJob,
    Land,
    Merge,
    /// A run is not confined as the worker may be.
    Test,
    Restore,
    Answer,
    RaiseBudget,
    StartPlan,
    ChangePlan,
    DecideForPlan,
    SyncPlan,
    CancelPlan,
    DeletePlanBranch,
    Init,
    Integrate,
}

impl Operation {
    /// What a worker is told that it may not do. `None` if it may.
    fn closed_to_workers(self) -> Option<&'static str> {
        match self {
            Self::Launch | Self::ControlJob => None,
            Self::Land => Some("land jobs"),
            Self::Merge => Some("merge jobs"),
            Self::Test => Some("run checks in a test slot"),
            Self::Restore => Some("restore jobs"),
            Self::Answer => Some("answer permission requests"),
            Self::RaiseBudget => Some("change a budget"),
            Self::StartPlan => Some("start plans"),
            Self::ChangePlan => Some("change plans"),
            Self::DecideForPlan => Some("decide for plans"),
            Self::SyncPlan => Some("sync plans"),
            Self::CancelPlan => Some("cancel plans"),
            Self::DeletePlanBranch => Some("delete a plan's branch"),
            Self::Init => Some("write the repository's settings"),
            Self::Integrate => Some("change the user's agent config"),
        }
    }
}

/// A caller who may ask for the operation at hand.
pub struct Permit {
    caller: Caller,
    worker: Option<Arc<Job>>,
}

impl Permit {
    pub fn request(engine: &Engine, caller: Caller, operation: Operation) -> Result<Self> {
        let permit = Self { worker: caller.worker(engine.state), caller };
        permit.allows(operation)?;
        Ok(permit)
    }

    pub(super) fn allows(&self, operation: Operation) -> Result<()> {
        let (Some(worker), Some(what)) = (&self.worker, operation.closed_to_workers()) else {
            return Ok(());
        };
        let error = Reason::WorkerLimit.because(format!("the worker \"{}\" may not {what}", worker.name));
        Err(error.hint("report, and leave that to the lead or a person"))
    }

    /// The caller's own job, if that is a reviewer agent.
    pub(super) fn reviewer(&self) -> Option<&Arc<Job>> {
        self.worker.as_ref().filter(|worker| worker.role.reviews().is_some())
    }

    /// Finds the job to change.
    pub(super) async fn job(&self, engine: &Engine, name: &str) -> Result<Arc<Job>> {
        let job = find_job(engine, self, name).await?;
        self.covers(&engine.state.world(), &job)?;
        Ok(job)
    }

    pub(super) fn covers(&self, world: &World, job: &Job) -> Result<()> {
        // An author is its reviewer's parent, and must still not steer it.
        if let Some(worker) = &self.worker
            && job.role.reviews() == Some(worker.id)
            && job.state() == JobState::Running
        {
            refuse!(WorkerLimit, "the worker \"{}\" may not control its own reviewer", worker.name);
        }
        if let Some(worker) = &self.worker
            && !world.descends_from(job, worker.id)
        {
            refuse!(
                WorkerLimit,
                "the worker \"{}\" may control only its own children, and \"{}\" is none",
                worker.name,
                job.name
            );
        }
        Ok(())
    }
}

impl Deref for Permit {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}
