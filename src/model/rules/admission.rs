//! Whether a finished job's work enters the train, waits for a person, or goes back with a failure.

use crate::model::{
    concerns::concern::summarise,
    error::Result,
    failure::Failure,
    id::{Branch, CommitId, Time},
    job::{Job, review::Submission},
    plan::PlanMode,
    text,
    train::ticket::{CommitMessages, Ticket},
    world::World,
};

/// The commit that holds a job's work, once it has passed the checks that need no test run.
pub struct CheckedWork {
    pub target: Branch,
    pub commit: CommitId,
    /// The commits under it that are not the job's own.
    pub bases: Vec<CommitId>,
    pub messages: CommitMessages,
    /// Why landing it may bring more, or less, than the person expects.
    pub doubts: Vec<String>,
    /// The paths outside its touch set that nobody has accepted.
    pub strayed: Vec<String>,
    pub submission: Submission,
}

/// What a person has agreed to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Consent {
    /// That the job goes on, which is all that a supervisor plan asks.
    pub goes_on: bool,
    /// The doubts that the job was held over.
    pub doubts: bool,
    /// Its concerns, and that no reviewer agent is waited for.
    pub concerns: bool,
}

impl Consent {
    pub const NOTHING: Self = Self { goes_on: false, doubts: false, concerns: false };
    pub const GO_ON: Self = Self { goes_on: true, ..Self::NOTHING };
    pub const ALL: Self = Self { goes_on: true, doubts: true, concerns: true };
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
        let is_asked_again = consent.goes_on && job.decided_by.is_some();
        let was_tried = job.failure().is_some() || job.ticket().is_some() || is_asked_again;
        job.reconsider(now)?;
        let work = match work {
            Ok(work) => work,
            Err(failure) => return job.fail_or_repair(failure, now),
        };
        let is_changed = work.submission.difference.is_some();
        job.record_submission(Some(work.submission));
        if !work.strayed.is_empty() {
            let failure = Failure::touchset(work.strayed, &job.spec.options.touch_set);
            return job.fail_or_repair(failure, now);
        }
        // The work has changed since it was approved, so the approval does not count.
        let consent = if is_changed { Consent::NOTHING } else { consent };
        if consent.concerns {
            job.accept_submission();
        }
        if job.awaits_reviewer() && !is_changed {
            return Ok(());
        }
        let reasons = job.reasons_to_ask(work.doubts, consent);
        if !reasons.is_empty() {
            // One approval waives them all, so all are shown.
            return job.await_review(reasons.join("; "), now);
        }
        if is_supervised && !consent.goes_on {
            return job.await_review("approve to merge it".to_owned(), now);
        }
        job.needs_review = None;
        let ticket = Ticket::new(work.target, work.commit, place, now);
        let retried = was_tried.then_some(now);
        job.enqueue(Ticket { bases: work.bases, messages: Some(work.messages), retried, ..ticket }, now)
    }
}

impl Job {
    fn accept_submission(&mut self) {
        if let Some(submission) = &mut self.review_record.submission {
            submission.is_accepted = true;
        }
        self.review_record.red = None;
    }

    /// Why a person must look at the work first.
    fn reasons_to_ask(&self, doubts: Vec<String>, consent: Consent) -> Vec<String> {
        let mut reasons = Vec::new();
        if let Some(submission) = self.submission() {
            reasons.extend(submission.difference.as_ref().map(|difference| {
                let files = text::list(&difference.files);
                format!("it has changed since {} was shown, in {files}", difference.since.short())
            }));
            if !submission.is_accepted {
                reasons.extend(summarise(self.holding(&submission.concerns)));
            }
        }
        if !consent.doubts {
            reasons.extend(doubts.into_iter().chain(self.needs_review.clone()));
        }
        reasons
    }
}
