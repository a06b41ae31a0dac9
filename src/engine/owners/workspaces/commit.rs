//! Makes a job's commits and their messages, under the repository's hooks.

use crate::{
    engine::owners::workspaces::{WorkError, Workspaces},
    git::{Commit, Git, Status},
    model::{
        Branch, CommitMessages, Failure, FailureKind, History, Job, LandRequest, OwnWork,
        commit_message::merge_subject,
        job::{OwnMessage, commit_messages},
    },
};

impl Workspaces {
    /// Commits all that `status` lists. `concludes` says that this ends the merge which a repair began.
    pub(super) async fn commit_leftovers(
        &self,
        git: &Git,
        job: &Job,
        status: &Status,
        concludes: bool,
    ) -> Result<(), WorkError> {
        let workspace = job.require_workspace()?;
        let message = match &status.head {
            _ if concludes => merge_subject(&job.target_or(None)?, &workspace.branch),
            Some(head) => commit_messages::leftovers_message(
                job,
                &git.own_messages(&self.own_work(git, job, head, None).await?).await?,
            )
            .to_string(),
            None => commit_messages::leftovers_message(job, &[]).to_string(),
        };
        let message = self.environments.secrets(job).await?.redact(&message);
        // Hooks use what all worktrees share. lint-staged, for one, drops an entry of the stash by its number.
        let _turn = git.unless_interrupted(self.locks.commits(&job.repo)).await?;
        let mut outcome = git.commit_all(status, &message).await?;
        // A formatter rewrites files and refuses, so that the next commit takes what it wrote.
        if matches!(outcome, Commit::RefusedByHook(_)) && git.has_unstaged_changes().await? {
            outcome = git.commit_all(&git.status(&workspace.provided).await?, &message).await?;
        }
        let Commit::RefusedByHook(refusal) = outcome else { return Ok(()) };
        // git does not say which hook it was.
        self.judged(git, &message).await?;
        Err(WorkError::Rejected(Failure::new(FailureKind::JobFailed, refusal)))
    }

    /// The messages with which the work lands, once the commit-msg hook has passed each.
    pub(super) async fn messages_for(
        &self,
        git: &Git,
        job: &Job,
        work: &OwnWork,
        into: Option<&Branch>,
        commits: &[OwnMessage],
    ) -> Result<CommitMessages, WorkError> {
        let Some(into) = into.filter(|_| !job.work.request().is_some_and(LandRequest::pushes_as_it_is))
        else {
            return Ok(CommitMessages::default());
        };
        let mut messages = match job.work.proposal_on(into) {
            // This keeps a merge of the base, which is what ends a conflict.
            Some(proposal) if self.builds_only_on_remote(git, job, work).await? => CommitMessages {
                fast_forwards: true,
                ..commit_messages::for_landing(job, History::Merge, &proposal.head.branch, commits)
            },
            // The merge commit is the forge's to make.
            Some(_) if job.history() == History::Merge => {
                commit_messages::for_landing(job, History::Rebase, into, commits)
            }
            _ => commit_messages::for_landing(job, job.history(), into, commits),
        };
        if work.is_empty() {
            return Ok(messages);
        }
        let secrets = self.environments.secrets(job).await?;
        messages.message = secrets.redact(&messages.message);
        if messages.history != History::Rebase {
            messages.message = self.judged(git, &messages.message).await?;
        }
        for (_, message) in &mut messages.rewordings {
            *message = self.judged(git, &secrets.redact(message)).await?;
        }
        Ok(messages)
    }

    pub async fn judged(&self, git: &Git, message: &str) -> Result<String, WorkError> {
        git.judge_message(message, &self.home.scratch()).await?.map_err(WorkError::Rejected)
    }
}
