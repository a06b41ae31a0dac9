//! The effects that the engine can carry out. `rules::steps` says which are due.

use std::path::PathBuf;

use crate::model::{JobId, Owner, PlanId, QueueId, RunId, Time};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Make the worktree if need be, and open the pane.
    Start(JobId),
    /// Follow a process and its screen until it ends.
    Watch(RunId),
    /// Stop a process, or remove a pane, that is no longer wanted.
    Halt(JobId),
    /// Close an agent once it has rested for long enough.
    Sleep(JobId),
    /// Commit and check a finished job, and queue it.
    Pin(JobId),
    /// Read work that is at rest for its concerns, without committing it.
    Inspect(JobId),
    /// Test a job's work on its target, and move nothing.
    Trial(JobId),
    /// Start a reviewer agent on a finished job's work.
    AssignReviewer(JobId),
    /// Hand a failure back to the agent.
    Repair(JobId),
    /// Follow an agent's transcript for its usage and its errors.
    ReadTranscript(RunId),
    /// Wait out a parking, and end it.
    Wake(JobId),
    /// Stop a job's agent, and brief the next.
    HandOver(JobId),
    /// End the turn of an agent whose budget is spent.
    Interrupt(JobId),
    /// Notice the moment at which a budget of time runs out.
    TimeBudget(Owner),
    /// Type the next queued message.
    Deliver(JobId),
    /// Finish or undo a merge that a daemon's death cut short, or bring back a worktree that is needed again.
    Recover(JobId),
    /// Remove a merged job's pane and worktree, for `autoCleanup`.
    Clear(JobId),
    /// Finish a cleanup.
    Remove(JobId),
    Train(QueueId),
    /// Create the integration branch.
    Prepare(PlanId),
    /// Open the pull request, or queue for the base branch.
    Finish(PlanId),
    /// Move an abandoned integration branch to the trash.
    Shelve(PlanId),
    /// Push what the train has passed for a pull request, and open that if need be.
    Push(JobId),
    /// Keep the facts of a repository's open pull requests fresh, and act on those that are followed.
    PollPullRequests(PathBuf),
    /// Test the head of the pull request with this URL on its base, before it is merged.
    TestMerge(String),
    /// Fetch the base of a pull request that has merged, and fast-forward the target here.
    CatchUp(String),
    /// Find out what a pull request that has ended has done with a job's work.
    Conclude(JobId),
    /// Read a repository's limits, and follow their changes while anything waits its turn.
    ReadLimits(PathBuf),
    /// Forecast conflicts in a repository.
    Radar(PathBuf),
    /// Put back the user's hooks, if an install points them at a job's worktree.
    KeepHooks(PathBuf),
    /// Notice when the person merges a result for which a job waits.
    AwaitMerge(PlanId),
}

/// A step that keeps failing, or runs long.
#[derive(Clone, Debug, PartialEq)]
pub struct Stall {
    /// Says what is stuck, and why.
    pub message: String,
    pub since: Time,
    /// Otherwise it is only slow, and may yet get through.
    pub is_failing: bool,
}

impl Step {
    /// What it does, to follow "cannot" or "is slow to".
    pub fn purpose(&self) -> &'static str {
        match self {
            Self::Start(_) => "start the agent",
            Self::Watch(_) => "follow the agent",
            Self::Halt(_) => "stop the agent",
            Self::Sleep(_) => "put the agent to sleep",
            Self::Pin(_) => "commit and check the work",
            Self::Inspect(_) => "read the work",
            Self::Trial(_) => "test the work",
            Self::AssignReviewer(_) => "start a reviewer",
            Self::Repair(_) => "hand the failure back",
            Self::ReadTranscript(_) => "read the agent's transcript",
            Self::Wake(_) => "wake the agent",
            Self::HandOver(_) => "hand the job to the next agent",
            Self::Interrupt(_) => "interrupt the agent",
            Self::TimeBudget(_) => "keep the budget of time",
            Self::Deliver(_) => "type the queued message",
            Self::Recover(_) => "put the worktree in order",
            Self::Clear(_) => "remove the worktree",
            Self::Remove(_) => "finish the cleanup",
            Self::Train(_) => "run the train",
            Self::Prepare(_) => "make the plan's branch",
            Self::Finish(_) => "finish the plan",
            Self::Shelve(_) => "move the plan's branch to the trash",
            Self::Push(_) => "push the pull request",
            Self::PollPullRequests(_) => "follow the pull request",
            Self::TestMerge(_) => "test the pull request on its base",
            Self::CatchUp(_) => "fetch what the pull request has merged",
            Self::Conclude(_) => "take in the end of the pull request",
            Self::ReadLimits(_) => "read the settings",
            Self::Radar(_) => "run the radar",
            Self::KeepHooks(_) => "watch the git hooks",
            Self::AwaitMerge(_) => "watch for the merge of the plan",
        }
    }

    /// Whether it should soon be over. The others last as long as what they follow or wait for.
    pub fn is_brief(&self) -> bool {
        !matches!(
            self,
            Self::Watch(_)
                | Self::ReadTranscript(_)
                | Self::Wake(_)
                | Self::Sleep(_)
                | Self::TimeBudget(_)
                | Self::Deliver(_)
                | Self::Clear(_)
                | Self::Trial(_)
                | Self::TestMerge(_)
                | Self::Train(_)
                | Self::PollPullRequests(_)
                | Self::ReadLimits(_)
                | Self::Radar(_)
                | Self::KeepHooks(_)
                | Self::AwaitMerge(_)
        )
    }

    /// Whether something would be left waiting if the daemon died now.
    pub fn needs_a_daemon(&self) -> bool {
        self.is_needed_for_progress() || matches!(self, Self::PollPullRequests(_) | Self::AwaitMerge(_))
    }

    /// Whether the work cannot go on while this step fails. The others only watch it, or tidy up after it.
    pub fn is_needed_for_progress(&self) -> bool {
        !matches!(
            self,
            Self::Inspect(_)
                | Self::ReadTranscript(_)
                | Self::Sleep(_)
                | Self::Clear(_)
                | Self::PollPullRequests(_)
                | Self::Radar(_)
                | Self::KeepHooks(_)
                | Self::AwaitMerge(_)
        )
    }
}
