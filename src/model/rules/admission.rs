//! Whether a finished job's work enters the train, waits for a person, or goes back with a failure.

use crate::model::{
    error::Result,
    failure::Failure,
    id::{Branch, CommitId, Time},
    job::Job,
    plan::PlanMode,
    settings::REPOSITORY_FILE,
    train::ticket::{Ticket, Wording},
    world::World,
};

/// The commit that holds a job's work, once it has passed the checks that need no test run.
pub struct CheckedWork {
    pub target: Branch,
    pub commit: CommitId,
    /// The commits under it that are not the job's own.
    pub bases: Vec<CommitId>,
    pub wording: Wording,
    /// Why landing it may bring more, or less, than the person expects.
    pub doubts: Vec<String>,
    /// It changes the repository's settings, and so perhaps the tests that judge it.
    pub changes_settings: bool,
}

/// What a person has agreed to.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Consent {
    Nothing,
    /// That the job goes on, which is all that a supervisor plan asks.
    GoOn,
    /// Also whatever the job was held for review over.
    Reviewed,
}

impl World {
    /// `read` is the job as it was when its work was checked. If it has moved on since, this refuses.
    pub fn admit(
        &mut self,
        read: &Job,
        work: Result<CheckedWork, Failure>,
        consent: Consent,
        now: Time,
    ) -> Result<()> {
        let is_supervised = self.live_plan_of(read).is_some_and(|plan| plan.mode == PlanMode::Supervisor);
        let place = self.next_place();
        let job = self.same_job(read)?;
        let was_tried = job.failure().is_some() || job.ticket().is_some();
        job.reconsider(now)?;
        let work = match work {
            Ok(work) => work,
            Err(failure) => return job.fail_or_repair(failure, now),
        };
        let doubts = doubts(job, &work);
        if !doubts.is_empty() && consent < Consent::Reviewed {
            // One approval waives them all, so all are shown.
            return job.await_review(doubts.join("; "), now);
        }
        if is_supervised && consent == Consent::Nothing {
            return job.await_review("approve to merge it".to_owned(), now);
        }
        job.needs_review = None;
        let ticket = Ticket::new(work.target, work.commit, place, now);
        let retried = was_tried.then_some(now);
        job.enqueue(Ticket { bases: work.bases, wording: Some(work.wording), retried, ..ticket }, now)
    }
}

/// The reasons for which a person must look at the work first.
fn doubts(job: &Job, work: &CheckedWork) -> Vec<String> {
    let settings = work.changes_settings.then(|| format!("it changes {REPOSITORY_FILE}"));
    settings.into_iter().chain(work.doubts.iter().cloned()).chain(job.needs_review.clone()).collect()
}
