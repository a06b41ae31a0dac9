//! Which jobs are tried, and what follows from a trial.

use super::{gate::holds, queue::QueueEntry, reviewers::awaits_reviewer};
use crate::model::{Branch, CommitId};
use crate::model::{
    Failure, Job, JobId, JobState, OwnWork, Result, Role, TestRunId, Ticket, Time, World,
    concerns::concern::ConcernKind,
    job::{
        commit_messages,
        review::{Submission, is_inspected},
        trial::{Trial, TrialResult, TrialSubject},
    },
    refuse,
    settings::TrialSetting,
};

/// How a trial has ended.
pub enum Finding {
    /// With what it has passed on.
    Passed(String),
    Failed(Failure),
    /// The work could not be judged.
    Unknown(Failure),
}

/// Whether its code may be run without a person's word.
fn is_tried_unasked(job: &Job) -> bool {
    let settings = job.settings();
    let runs_freely = settings.auto || job.is_sandboxed();
    job.role == Role::Author && settings.trial.map_or(runs_freely, |setting| setting == TrialSetting::Always)
}

/// Such work chooses the commands that a trial would run.
pub fn changes_the_gate(job: &Job, work: &Submission) -> bool {
    work.concerns.iter().any(|concern| concern.kind == ConcernKind::GateChanged && holds(job, concern))
}

impl World {
    pub fn awaits_trial(&self, job: &Job) -> bool {
        if job.work.way_out.trial_asked.is_some() {
            return true;
        }
        if job.state() != JobState::Completed || !is_tried_unasked(job) || job.trial().is_some() {
            return false;
        }
        let is_worth_it = |work: &Submission| !work.is_empty() && !changes_the_gate(job, work);
        // The train tests the work that is on its way there.
        let rests = (!self.awaits_pin(job) || awaits_reviewer(job)) && job.work.proposal().is_none();
        rests && is_inspected(job) && job.submission().is_some_and(is_worth_it) && self.may_try(job).is_ok()
    }

    /// A trial of it is under way, or will be once its work has been read.
    pub fn is_bound_for_trial(&self, job: &Job) -> bool {
        let is_unread =
            job.state() == JobState::Completed && is_tried_unasked(job) && self.awaits_inspection(job);
        is_unread || self.awaits_trial(job)
    }

    pub fn may_try(&self, job: &Job) -> Result<()> {
        job.target_or(None)?;
        if job.ticket().is_some() {
            refuse!(WrongState, "job \"{}\" is in the train, which tests it", job.name);
        }
        if matches!(job.state(), JobState::Merged | JobState::Canceled)
            || job.is_worktree_removed()
            || !job.role.delivers()
        {
            refuse!(WrongState, "job \"{}\" is {}, and has no work to test", job.name, job.state());
        }
        Ok(())
    }

    /// `None` for a job that has no finished work to land.
    pub fn trial_result(&self, job: &Job) -> Option<TrialResult> {
        let is_finished = matches!(job.state(), JobState::Completed | JobState::NeedsRebase);
        let has_work = job.role.delivers() && !job.has_no_changes() && !self.is_proposed(job);
        match job.trial() {
            _ if self.awaits_trial(job) => Some(TrialResult::Testing),
            trial
                if job.has_failed_its_tests()
                    && trial.is_none_or(|trial| trial.finished < job.state_since) =>
            {
                Some(TrialResult::Failed)
            }
            Some(trial) if job.submission().is_some() && job.ticket().is_none() => Some(trial.result),
            _ => (is_finished && has_work).then_some(TrialResult::Untested),
        }
    }

    /// The job as the only entry of a queue that moves nothing.
    /// For the test of a pull request's whole head, which the forge merges with none of our rules for conflicts.
    pub fn merge_test_entry(&self, job: &Job, head: CommitId, base: Branch, now: Time) -> QueueEntry {
        let ticket = Ticket { retried: Some(now), ..Ticket::new(base, head, 0, now) };
        let mut entry = QueueEntry::of_job(job, &ticket, self.plan_of(job));
        entry.resolve.clear();
        let url = self.pull_request_of(job).map_or("", |known| &known.url);
        entry.recipe.is_confined =
            self.jobs_in_pull_request(url).into_iter().any(|job| self.has_sandboxed_code(job));
        entry
    }

    pub fn trial_entry(&self, job: &Job, work: OwnWork, now: Time) -> Result<QueueEntry> {
        let target = job.target_or(None)?;
        let messages = Some(commit_messages::for_landing(job, job.history(), &target, &[]));
        let ticket = Ticket {
            bases: work.bases,
            repeats: work.repeats,
            retried: job.work.way_out.trial_asked,
            messages,
            ..Ticket::new(target, work.head, 0, now)
        };
        let mut entry = QueueEntry::of_job(job, &ticket, self.live_plan_of(job));
        entry.recipe.is_confined = self.has_sandboxed_code(job);
        Ok(entry)
    }

    /// Only finished work goes to repair. Any other job just has the result on record.
    pub fn conclude_trial(
        &mut self,
        id: JobId,
        subject: TrialSubject,
        finding: Finding,
        run: Option<TestRunId>,
        now: Time,
    ) -> Result<()> {
        let is_planned = self.live_plan_of(self.job(id)?).is_some();
        let job = self.job_mut(id)?;
        let is_current = subject == job.trial_subject();
        let (result, account, evidence) = match &finding {
            Finding::Passed(account) => (TrialResult::Passed, account.clone(), String::new()),
            Finding::Failed(failure) => {
                (TrialResult::Failed, failure.message.clone(), failure.log_tail.clone())
            }
            Finding::Unknown(failure) => {
                (TrialResult::Untested, failure.message.clone(), failure.log_tail.clone())
            }
        };
        job.work.way_out.trial = Some(Trial { subject, result, account, evidence, run, finished: now });
        job.work.way_out.trial_asked = None;
        job.work.decided_by = run.or(job.work.decided_by);
        let was_red = job.has_failed_on_its_target();
        match finding {
            Finding::Failed(failure) if is_current && job.state() == JobState::Completed => {
                job.fail_or_repair(failure, now)
            }
            // With a request or a plan it would go on to land, and a trial moves nothing.
            Finding::Passed(_) if is_current && was_red && !is_planned && job.work.request().is_none() => {
                job.reconsider(now)
            }
            Finding::Passed(_) | Finding::Failed(_) | Finding::Unknown(_) => Ok(()),
        }
    }
}
