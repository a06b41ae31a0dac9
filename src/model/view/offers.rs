//! Which actions are on offer, best first. This is the only place that decides it.
//!
//! The tables say what would help. `rules::permits` then drops whatever the state does not allow.

use ActionKind::*;

use super::action::{Action, ActionKind, Mending, Subject};
use crate::model::{
    Blocker, Consent, FailureKind, Job, JobState, Owner, Plan, PlanState, Repo, World,
    job::{Cap, has_crashed, parking},
    rules::{capacity::Capacity, checkpoint::Checkpoint, permits},
    view::attention::Item,
};

/// What any job may be offered, after what its situation calls for.
const ROUTINE: &[ActionKind] = &[
    Send,
    Attach,
    Diff,
    Capture,
    Take,
    Land,
    Test,
    CancelLanding,
    Resume,
    Sync,
    Seen,
    DropMessages,
    Kill,
    Cleanup,
    Skip,
];

/// The offers of one world. Ask one of these for many jobs, as it counts the running ones only once.
pub struct Offers<'a> {
    pub world: &'a World,
    pub capacity: Capacity<'a>,
}

impl World {
    pub fn offers(&self) -> Offers<'_> {
        Offers { world: self, capacity: self.capacity() }
    }
}

impl Offers<'_> {
    /// All that can be done with the job.
    pub fn for_job<'a>(&'a self, job: &'a Job) -> Vec<Action<'a>> {
        let mut actions = self.for_need(job);
        // Dropping a job is never better than talking to it.
        actions.retain(|action| action.kind != Skip);
        let likeliest: &[_] = match job.state() {
            JobState::Running => &[Attach, Send, Take, Kill],
            JobState::Stopped => &[Resume, Cleanup],
            JobState::Merged | JobState::Canceled => &[Cleanup],
            JobState::Queued
            | JobState::WaitingDeps
            | JobState::Completed
            | JobState::Failed
            | JobState::ReadyToMerge
            | JobState::Merging
            | JobState::Conflict
            | JobState::NeedsRebase => &[],
        };
        for action in self.offer(job, likeliest).chain(self.offer(job, ROUTINE)) {
            let does_the_same = |other: &Action| {
                other.kind == action.kind
                    || action.kind == Land && matches!(other.kind, Approve | Retry | Take)
            };
            if !actions.iter().any(does_the_same) {
                actions.push(action);
            }
        }
        actions
    }

    /// The actions that deal with a call for attention. There is always one.
    pub fn for_item<'a>(&'a self, item: &Item<'a>) -> Vec<Action<'a>> {
        let (subject, mut actions) = match (item.job, item.plan) {
            (Some(job), _) if self.world.stall_notice(Owner::Job(job.id)).as_ref() == Some(&item.notice) => {
                (self.subject(job), Vec::new())
            }
            (Some(job), _) => (self.subject(job), self.for_need(job)),
            (None, Some(plan)) => (Subject::Plan(plan), self.for_plan(plan)),
            (None, None) => return Vec::new(),
        };
        // What is left is a stall, or something else that no action of ours mends.
        if actions.is_empty() {
            actions.push(Action { kind: Doctor, subject });
        }
        actions
    }

    /// The actions that decide a checkpoint of this plan, or of a job that is in none.
    pub fn for_checkpoint<'a>(&'a self, open: &Checkpoint<'a>, plan: Option<&'a Plan>) -> Vec<Action<'a>> {
        let plan = plan.filter(|plan| plan.state.is_live());
        let (job, failure) = match (open.job, plan, open.failure_kind()) {
            (None, Some(plan), _) | (_, Some(plan), Some(FailureKind::BaseRed)) => {
                return self.for_plan(plan);
            }
            (None, None, _) => return Vec::new(),
            (Some(job), _, failure) => (job, failure),
        };
        let helpful: &[_] = match (failure, plan.is_some()) {
            (None, true) => &[Approve, Skip],
            (None, false) => &[Approve, Diff],
            (Some(FailureKind::Touchset), true) => &[Accept, Repair, Retry, Skip],
            (Some(FailureKind::Touchset), false) => &[Accept, Repair, Diff],
            (Some(FailureKind::Infrastructure | FailureKind::FinishFailed), _) => &[Retry, Skip],
            (Some(FailureKind::BaseRed), _) => &[Mend, Retry, TestLog],
            (Some(FailureKind::JobFailed), false) if has_crashed(job) => &[Resume, Repair, Capture],
            (Some(FailureKind::TestFailure), false) => &[Repair, Retry, TestLog],
            (Some(_), _) => &[Repair, Retry, Skip],
        };
        let actions: Vec<_> = self.offer(job, helpful).collect();
        if actions.is_empty() { self.offer(job, &[Diff, Cleanup]).collect() } else { actions }
    }

    /// What the plan itself waits for, apart from its jobs.
    pub fn for_plan<'a>(&'a self, plan: &'a Plan) -> Vec<Action<'a>> {
        let kinds: &[_] = match self.world.own_checkpoint(plan).map(|open| open.failure_kind()) {
            _ if plan.state == PlanState::Pending => &[Approve],
            _ if plan.awaits_landing() && plan.base_branch.is_some() => &[Land, Diff],
            _ if plan.awaits_landing() => &[Diff],
            Some(Some(FailureKind::FinishFailed)) if plan.finish_before_landing.is_some() => {
                &[Retry, Sync, CancelLanding]
            }
            None if self.world.budget_in_the_way(plan).is_some() => &[RaiseBudget],
            None => &[],
            Some(None) => &[Approve],
            Some(Some(FailureKind::BaseRed)) if plan.may_sync().is_ok() => &[Sync, Retry],
            Some(Some(_)) => &[Retry],
        };
        let mut subjects =
            self.world.awake_jobs_of(plan).map(|job| self.subject(job)).chain([Subject::Plan(plan)]);
        let mend = subjects
            .find(|subject| self.may_mend(subject, &plan.repo))
            .map(|subject| Action { kind: Mend, subject });
        kinds.iter().map(|kind| Action { kind: *kind, subject: Subject::Plan(plan) }).chain(mend).collect()
    }

    /// Not while a job that was started for it is on its way.
    fn may_mend(&self, subject: &Subject, repo: &Repo) -> bool {
        subject.mending().is_some_and(|Mending { branch, .. }| {
            let is_mender = |job: &Job| {
                job.name.starts_with("mend-red") && job.repo == *repo && job.target() == Some(&branch)
            };
            !self.world.jobs.awake().any(|job| is_mender(job) && !self.world.ends_a_wait(job))
        })
    }

    /// What clears the job's blocker, or else answers its notice.
    fn for_need<'a>(&'a self, job: &'a Job) -> Vec<Action<'a>> {
        let plan = self.world.paying_plan_of(job);
        let helpful: &[_] = match (self.world.blocker_for_person(job), job.checkpoint().or(job.hold())) {
            (Some(Blocker::Budget(cap)), _) => match self.payer_of(job, cap) {
                Some(Subject::Job(payer, _)) if payer.id == job.id => &[RaiseBudget, Diff, Take, Kill],
                Some(subject) => return vec![Action { kind: RaiseBudget, subject }],
                None => &[Kill],
            },
            (Some(Blocker::Predecessor(_)), _) => &[Resume, Kill],
            (Some(Blocker::Stall(_)), _) => &[Doctor],
            _ if permits::may_answer(job).is_ok() => &[Allow, AllowAlways, Deny],
            _ if permits::may_reply(job).is_ok() => &[Answer, Attach],
            _ if job.agent.dialog().is_some() => &[Attach],

            (_, Some(open)) => return self.for_checkpoint(&open, self.world.plan_of(job)),
            (_, None) => match job.state() {
                JobState::Running if parking::can_be_woken(job) => &[Resume, Attach, Send],
                JobState::Running => &[Attach, Send],
                JobState::NeedsRebase if plan.is_some() => &[Retry, Diff],
                JobState::Completed if self.world.is_proposed(job) => &[Send, Diff, Seen],
                JobState::Completed if job.role.reviews().is_some() => &[Capture, Cleanup],
                JobState::Completed | JobState::NeedsRebase => &[Land, Diff],
                _ if job.notice.is_some() => &[Diff, Seen],
                JobState::Queued
                | JobState::WaitingDeps
                | JobState::Failed
                | JobState::ReadyToMerge
                | JobState::Merging
                | JobState::Merged
                | JobState::Conflict
                | JobState::Stopped
                | JobState::Canceled => &[],
            },
        };
        self.offer(job, helpful).collect()
    }

    fn payer_of<'a>(&'a self, job: &'a Job, cap: &Cap) -> Option<Subject<'a>> {
        let payer =
            cap.launcher.as_ref().map_or(Some(job), |launcher| Some(self.world.jobs.get(&launcher.id)?))?;
        match cap.is_plans {
            true => self.world.paying_plan_of(payer).map(Subject::Plan),
            false => Some(self.subject(payer)),
        }
    }

    fn subject<'a>(&'a self, job: &'a Job) -> Subject<'a> {
        Subject::Job(job, self.world.live_plan_of(job))
    }

    fn offer<'a>(&'a self, job: &'a Job, kinds: &'static [ActionKind]) -> impl Iterator<Item = Action<'a>> {
        let allowed = kinds
            .iter()
            .filter(move |kind| permits::require_present(job).is_ok() && self.allows(job, **kind));
        allowed.map(move |kind| Action { kind: *kind, subject: self.subject(job) })
    }

    fn allows(&self, job: &Job, kind: ActionKind) -> bool {
        let is_planned = self.world.live_plan_of(job).is_some();
        match kind {
            Allow | Deny => permits::may_answer(job).is_ok(),
            AllowAlways => permits::may_allow_always(job).is_ok(),
            Answer => permits::may_reply(job).is_ok(),
            DropMessages => job.agent.sent_messages().next().is_some(),
            Approve | Accept if is_planned => job.checkpoint().is_some_and(|open| open.can_be_approved()),
            Retry if is_planned => permits::may_retry(job).is_ok(),
            Approve | Retry => self.world.may_land(job, None, Consent::Named).is_ok(),
            Accept => self.world.may_land(job, None, Consent::Accept).is_ok(),
            // Asking again would do nothing for a job that has landed or is on its way.
            Land if job.state() == JobState::Merged
                || job.work.request().is_some() && !self.world.has_ended(job) =>
            {
                false
            }
            Land if self.world.is_proposed(job) || job.work.awaits_push() => false,
            Land => self.world.may_land(job, None, Consent::Named).is_ok(),
            Take => job.is_idle() && self.world.may_land(job, None, Consent::Accept).is_ok(),
            CancelLanding => job.work.request().is_some() && self.world.may_cancel_landing(job).is_ok(),
            RaiseBudget => {
                job.spending.cap.as_ref().is_some_and(|cap| !cap.is_plans && cap.launcher.is_none())
            }
            Repair => permits::may_repair(job).is_ok(),
            Resume => {
                let is_stuck =
                    job.failure().is_some() || job.state() == JobState::Stopped || parking::can_be_woken(job);
                (is_stuck || permits::may_move_up(job)) && permits::may_resume(job).is_ok()
            }
            Sync => job.state() != JobState::Merged && permits::may_sync(job, None).is_ok(),
            Send if job.agent.is_gone() => {
                !job.state().is_done() && job.phase.start().is_none() && permits::may_resume(job).is_ok()
            }
            // A message would not answer the dialog, and would be out of place by the time that it is typed.
            Send if job.agent.dialog().is_some() => false,
            Send => permits::may_send(job).is_ok(),
            Seen => job.notice.is_some(),
            Kill => self.world.can_be_killed(job),
            Skip => is_planned && self.world.may_skip(job).is_ok(),
            Cleanup => self.world.may_clean_up(job).and(permits::may_let_go(job)).is_ok(),
            Attach => job.agent.pane().is_some(),
            Capture => job.agent.run.is_some(),
            Diff => job.ready_workspace().is_some(),
            TestLog => job.work.decided_by.is_some(),
            Test => job.submission().is_some_and(|work| !work.is_empty()) && self.world.may_try(job).is_ok(),
            Mend => self.may_mend(&self.subject(job), &job.repo),
            Doctor => true,
        }
    }
}
