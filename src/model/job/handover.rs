//! Gives a job to another agent, which goes on in the same worktree.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AttemptCause, Job, Opening, Repair};
use crate::model::{
    agent::Agent,
    error::{Reason, Result},
    failure::Failure,
    id::Time,
    settings::Mode,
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

impl Job {
    /// The agents of its `fallback` that have not had it yet, in order.
    pub fn successors(&self) -> impl Iterator<Item = &Arc<Agent>> {
        let has_had_it = |agent: &Agent| {
            agent.name == self.spec.agent.name
                || self.attempts.iter().any(|attempt| attempt.agent == agent.name)
        };
        self.spec.fallback.iter().filter(move |agent| !has_had_it(agent))
    }

    pub fn order_handover(&mut self, handover: Handover, now: Time) -> Result<()> {
        match self.failure().or(self.repair().map(|repair| &repair.failure)).cloned() {
            Some(failure) if self.ready_workspace().is_some() => {
                self.await_repair(AttemptCause::Handover, Repair::of(failure, String::new()), now)?
            }
            _ => self.begin_attempt(AttemptCause::Handover, now)?,
        }
        self.record_handover(handover);
        Ok(())
    }

    pub(super) fn hand_over_failure(&mut self, to: Arc<Agent>, failure: Failure, now: Time) -> Result<()> {
        self.await_repair(AttemptCause::Handover, Repair::of(failure, String::new()), now)?;
        self.record_handover(Handover {
            to,
            why: "its repair rounds ran out".to_owned(),
            note: String::new(),
        });
        Ok(())
    }

    fn record_handover(&mut self, handover: Handover) {
        self.note_attempt(|attempt| {
            attempt.agent = handover.to.name.clone();
            attempt.model = None;
        });
        self.handover = Some(handover);
    }

    /// The agent that leaves has ended. `brief` tells the new one how far the work has come.
    pub fn complete_handover(&mut self, brief: String, now: Time) -> Result<()> {
        let Some(handover) = self.handover.take() else { return Ok(()) };
        let spec = Arc::make_mut(&mut self.spec);
        spec.agent = handover.to;
        // A model, a mode and a session all mean something to one agent only.
        spec.options.model = None;
        spec.options.mode = Mode::Vanilla;
        if let Some(run) = &mut self.run {
            run.signals.session = None;
        }
        self.repairs = 0;
        self.meter.quotas.clear();
        self.outbox.clear();
        if self.repair().is_some() {
            return self.add_to_repair(brief, now);
        }
        self.begin_run(Opening::Feedback(brief), now);
        Ok(())
    }
}
