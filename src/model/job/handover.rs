//! Gives a job to another agent, which goes on in the same worktree.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Opening;
use crate::model::{
    Agent, Job, JobState, Mode, Phase, Reason, Repair, Result, Spec, Start, Time, job::JobOptions,
};

/// A recorded intent. The agent that leaves may still be running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    pub to: Arc<Agent>,
    /// The reason, worded to follow "because".
    pub why: String,
    /// A person's words for the new agent.
    pub note: String,
}

impl Agent {
    pub fn require_sandbox(&self) -> Result<()> {
        if !self.sandbox_args.is_empty() {
            return Ok(());
        }
        let error = Reason::BadRequest.because(format!("the agent {:?} has no sandbox", self.name));
        Err(error.hint(
            "use an agent that has one, give its definition `sandboxArgs`, or run it without `sandbox`",
        ))
    }
}

/// The agents of its `fallback` that have not had it yet, in order.
pub fn successors(job: &Job) -> impl Iterator<Item = &Arc<Agent>> {
    let has_had_it = |agent: &Agent| {
        agent.name == job.spec.agent.name || job.attempts.iter().any(|attempt| attempt.agent == agent.name)
    };
    job.spec.fallback.iter().filter(move |agent| !has_had_it(agent))
}

/// The new agent gets the failure that the job has, if any.
pub fn order(job: &mut Job, handover: Handover, now: Time) {
    let failure = job.failure().or(job.phase.coming_repair().map(|repair| &repair.failure));
    let repair = failure
        .filter(|_| job.ready_workspace().is_some())
        .map(|failure| Repair::of(failure.clone(), String::new()));
    let has_room = job.state() == JobState::Running;
    job.queue_for(Start::Handover { handover, repair, has_room }, now);
}

/// The agent that leaves has ended. `brief` tells the new one how far the work has come.
pub fn complete(job: &mut Job, brief: String, now: Time) {
    let Some(handover) = job.agent.handover.take() else { return };
    // A model, a mode and a session all mean something to one agent only.
    let options = JobOptions { model: None, mode: Mode::Vanilla, ..job.spec.options.clone() };
    job.spec = Arc::new(Spec { agent: handover.to, options, ..Spec::clone(&job.spec) });
    if let Some(run) = &mut job.agent.run {
        run.signals.session = None;
    }
    job.work.repairs = 0;
    job.work.way_out.repair_rounds = 0;
    job.spending.meter.quotas.clear();
    job.agent.outbox.clear();
    if let Phase::AwaitingRepair(repair) = &mut job.phase {
        repair.note = brief;
    } else {
        job.agent.begin_run(Opening::Feedback(brief), now);
    }
}
