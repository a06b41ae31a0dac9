//! The one word for what a job is doing, and the other words that the API has for it. All come from its phase and
//! its blocker, and no front end works out its own.

use crate::model::{
    Activity, Attention, Blocker, Job, JobState, Notice, Owner, Phase, Time, World, job::QuestionKind,
    pull_request::Stage, words,
};

words! {
    /// Most urgent first.
    pub enum JobStatus { Error, Waiting, Done, Working, Idle, Parked, Merging, Queued, Merged, Stopped }
}

impl World {
    pub fn status(&self, job: &Job) -> JobStatus {
        match self.blocker_for_person(job) {
            // Once the person has looked, an agent that only rests at its prompt is not shown as asking.
            Some(Blocker::Question(asked))
                if asked.kind == QuestionKind::TurnEnded && job.notice.is_none() =>
            {
                return JobStatus::Idle;
            }
            Some(blocker) if blocker.attention() == Some(Attention::Error) => return JobStatus::Error,
            Some(_) => return JobStatus::Waiting,
            None => {}
        }
        match job.state() {
            JobState::Running => match job.agent.activity() {
                Activity::Parked => JobStatus::Parked,
                Activity::Idle | Activity::Done | Activity::Failed => JobStatus::Idle,
                Activity::Unknown | Activity::Working | Activity::Blocked | Activity::Exited => {
                    JobStatus::Working
                }
            },
            JobState::Queued | JobState::WaitingDeps => JobStatus::Queued,
            JobState::Completed | JobState::NeedsRebase => JobStatus::Done,
            JobState::ReadyToMerge | JobState::Merging => JobStatus::Merging,
            JobState::Merged => JobStatus::Merged,
            JobState::Stopped | JobState::Canceled => JobStatus::Stopped,
            JobState::Failed | JobState::Conflict => JobStatus::Error,
        }
    }

    /// `working` and `done` are activities too, and a wait for one of them is also a wait for the agent.
    /// So these two count only once its agent has begun, or has ended its turn.
    pub fn status_for_waits(&self, job: &Job) -> Option<JobStatus> {
        let status = self.status(job);
        let is_loading = job.spec.agent.has_turn_signals() && job.agent.activity() != Activity::Working;
        let is_early = status == JobStatus::Working && is_loading
            || status == JobStatus::Done && job.agent.is_mid_turn();
        (!is_early).then_some(status)
    }

    /// A wait with no word of its own is over: the job has ended, or needs a person.
    pub fn ends_a_wait(&self, job: &Job) -> bool {
        match self.blocker_for_person(job) {
            // Its work is taken in the end, whether or not the dialog is answered.
            Some(Blocker::Dialog(_)) if self.awaits_pin(job) => false,
            Some(_) => true,
            None => self.has_ended(job) && !self.is_bound_for_trial(job),
        }
    }

    /// Nothing more is expected of it, or for it.
    pub fn is_over(&self, job: &Job) -> bool {
        let status = self.status(job);
        matches!(status, JobStatus::Merged | JobStatus::Stopped)
            || status == JobStatus::Done && job.role.reviews().is_some()
    }

    /// Its call for attention: the most urgent of its unread notice, and of what `seen` does not clear.
    pub fn attention_of(&self, job: &Job) -> Option<Notice> {
        let standing = self.blockers_for_person(job).filter_map(|blocker| {
            let since = match &blocker {
                // A standalone job's failure holds nothing up, and a plan shows a hold once for all its jobs.
                Blocker::Failure(_) => job.member.as_ref().map(|_| job.state_since)?,
                Blocker::Target(_) => job.ticket().filter(|_| job.member.is_none())?.since,
                Blocker::Approval(_) => job.review().map(|_| job.state_since)?,
                Blocker::Stall(stall) => stall.since,
                Blocker::Budget(cap) => cap.overrun.since,
                Blocker::Dialog(dialog) => dialog.since,
                Blocker::Predecessor(_) => job.state_since,
                Blocker::Question(_)
                | Blocker::Reviewer(_)
                | Blocker::PullRequest(_)
                | Blocker::Limit(_)
                | Blocker::Until(..)
                | Blocker::Job(_) => return None,
            };
            Some(Notice::new(blocker.attention()?, blocker.describe(since), since))
        });
        let notices =
            self.stall_notice(Owner::Job(job.id)).into_iter().chain(job.notice.clone()).chain(standing);
        notices.chain(self.full_disk_notice(job)).max_by_key(|notice| notice.level)
    }

    /// The tests' own output may have filled the disk, and then that does not pass by itself.
    fn full_disk_notice(&self, job: &Job) -> Option<Notice> {
        let disk = self.machine.disk.as_ref().filter(|disk| disk.is_full && job.state().is_in_train())?;
        Some(Notice::new(Attention::Warning, format!("it cannot be tested, as {disk}"), job.state_since))
    }

    pub fn attention_level(&self, job: &Job) -> Attention {
        self.attention_of(job).map_or(Attention::None, |notice| notice.level)
    }

    /// The oldest stall among the steps that the job or plan waits for.
    pub fn stall_notice(&self, owner: Owner) -> Option<Notice> {
        let (step, stall) = self.stalls_of(owner).min_by_key(|(_, stall)| stall.since)?;
        let level = if stall.is_failing && step.is_needed_for_progress() {
            Attention::Error
        } else {
            Attention::Warning
        };
        Some(Notice::new(level, &stall.message, stall.since))
    }

    /// Its column on the board.
    pub fn stage(&self, job: &Job, now: Time) -> Stage {
        // A plan's job has only merged into the plan's branch; the plan's pull request decides.
        let has_merged_itself = job.state() == JobState::Merged && job.member.is_none();
        let has_reviewed = job.state() == JobState::Completed && job.role.reviews().is_some();
        if has_merged_itself || has_reviewed || job.state() == JobState::Canceled {
            return Stage::Done;
        }
        let status = self.status(job);
        let needs_person = matches!(status, JobStatus::Error | JobStatus::Waiting);
        let is_in_the_train_for_it = job.work.proposal().is_some() && (needs_person || !self.has_ended(job));
        if let Some(pull_request) = self.pull_request_of(job).filter(|_| !is_in_the_train_for_it) {
            return pull_request.stage(now);
        }
        match status {
            JobStatus::Waiting if job.phase == Phase::Completed && !is_in_the_train_for_it => Stage::InReview,
            JobStatus::Error | JobStatus::Waiting => Stage::NeedsYou,
            JobStatus::Merged | JobStatus::Stopped => Stage::Done,
            JobStatus::Done if !is_in_the_train_for_it => Stage::InReview,
            JobStatus::Queued => Stage::Queued,
            JobStatus::Done
            | JobStatus::Working
            | JobStatus::Idle
            | JobStatus::Parked
            | JobStatus::Merging => Stage::Working,
        }
    }
}

/// What the API calls `blocked`: its agent is at a dialog, or has reported that it needs an answer.
pub fn asks_mid_task(job: &Job) -> bool {
    job.state() == JobState::Running
        && (job.agent.dialog().is_some() || job.agent.asks(QuestionKind::Reported))
}

/// What to say of a request to land that found the job merged, and has left it so.
pub fn nothing_to_land(before: &Job, after: &Job) -> Option<String> {
    let stays_merged = before.state() == JobState::Merged && after.state() == JobState::Merged;
    let is_same = stays_merged
        && after
            .work
            .landing()
            .is_some_and(|landing| before.work.landing_on(landing.branch()) == Some(landing));
    is_same.then(|| format!("there is nothing new to land: {} is merged already", after.name))
}
