//! Commits a job's work, and makes the checks on it that need no test run.

use crate::{
    engine::owners::{locks::JobLock, workspaces::Workspaces},
    git::{Git, carry::OwnWork},
    model::{
        error::{Error, Reason, Result},
        failure::{Failure, FailureKind},
        id::{Branch, CommitId},
        job::{Job, review::Version},
        rules::admission::CheckedWork,
        settings::History,
        text,
        touch_set::TouchSet,
        train::ticket::CommitMessages,
    },
};

/// Why a job's work could not be taken.
pub enum WorkError {
    /// Something is wrong with the work, and its agent could mend that.
    Rejected(Failure),
    /// git or the machine failed, which says nothing about the work.
    Fault(Error),
}

impl From<Error> for WorkError {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

impl WorkError {
    /// For the job's record.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Rejected(failure) => failure,
            Self::Fault(error) => Failure::infrastructure(error),
        }
    }

    /// For a caller who waits for the answer.
    pub fn into_error(self) -> Error {
        match self {
            Self::Rejected(failure) => failure.to_error(),
            Self::Fault(error) => Error { reason: Reason::CannotPin, ..error },
        }
    }
}

pub struct TakenWork {
    pub work: OwnWork,
    /// The commit against whose files it is a change.
    pub base: CommitId,
    /// Why it may hold more, or less, than the person expects.
    pub doubts: Vec<String>,
    /// The agent's last commit, if what it left uncommitted was put on top of that just now.
    own_head: Option<CommitId>,
}

pub struct Committed {
    pub commit: CommitId,
    /// Its only parent, if it was made just now, and so cannot be part of any target.
    under: Option<CommitId>,
}

impl Workspaces {
    /// `approved` is the commit that a person has agreed to, if they have.
    pub async fn check_work(
        &self,
        lock: &JobLock,
        job: &Job,
        into: &Branch,
        approved: Option<&CommitId>,
    ) -> Result<CheckedWork, WorkError> {
        let git = self.git_in(job).await?;
        let TakenWork { work, base, doubts, own_head } = self.take_work(lock, &git, job, Some(into)).await?;
        let commit = work.head.clone();
        let changes = git.changes_in(&job.repo.git_dir, &base, &commit).await?;
        let mut marked = Vec::new();
        for change in &changes {
            if let Some(inner) = &change.submodule
                && git.exists_only_here(&change.path, inner, &job.repo.checkout).await?
            {
                return Err(rejected(format!(
                    "the submodule {} is at a commit that exists only in this worktree; push it",
                    change.path
                )));
            }
            // Any file may hold them, as the one that was in conflict may have been moved.
            if !job.conflicted.is_empty()
                && git.committed_markers(&commit, &change.path).await?
                && !git.committed_markers(&base, &change.path).await?
            {
                marked.push(change.path.clone());
            }
        }
        if !marked.is_empty() {
            return Err(WorkError::Rejected(Failure::unresolved(marked)));
        }
        let accepted: std::collections::HashSet<_> = job.accepted.iter().collect();
        let paths =
            changes.iter().filter(|change| !accepted.contains(&change.path)).map(|change| &*change.path);
        let strayed = TouchSet::parse(&job.spec.options.touch_set)?.violations(paths);
        let commits = git.own_messages(&work).await?;
        let messages = match job.proposal_on(into) {
            // This keeps a merge of the base, which is what ends a conflict.
            Some(proposal) if self.builds_only_on_remote(&git, job, &work).await? => CommitMessages {
                fast_forwards: true,
                ..job.messages(History::Merge, &proposal.head.branch, &commits)
            },
            // The merge commit is the forge's to make.
            Some(_) if job.settings().history == History::Merge => {
                job.messages(History::Rebase, into, &commits)
            }
            _ => job.messages(job.settings().history, into, &commits),
        };
        let messages = self.judged_messages(&git, &work, messages).await?;
        let tree = git.tree_in(&job.repo.git_dir, &commit).await?;
        let version = Version { commit: commit.clone(), tree, base };
        let mut submission =
            self.submission(&git, job, version, &changes, commits.len(), own_head.as_ref()).await?;
        if let Some(approved) = approved {
            submission.difference = self.difference(&git, job, approved, &submission.version).await?;
        }
        Ok(CheckedWork {
            target: into.clone(),
            commit,
            bases: work.bases,
            messages,
            doubts,
            strayed,
            submission,
        })
    }

    /// Commits the job's work. None of it may hold what we copied in, such as a secret.
    pub async fn take_work(
        &self,
        lock: &JobLock,
        git: &Git,
        job: &Job,
        into: Option<&Branch>,
    ) -> Result<TakenWork, WorkError> {
        let Committed { commit, under } = self.commit_work(lock, git, job).await?;
        let earlier = self.own_work(git, job, under.as_ref().unwrap_or(&commit), into).await?;
        let mut doubts = self.doubts(git, job, &earlier).await?;
        doubts.extend(self.revived_commit(git, job, &earlier).await?);
        let work = OwnWork { head: commit, ..earlier };
        let base = self.base_of(git, job, &work).await?;
        let leaked = git.ever_added(&base, &work.head, &job.require_workspace()?.provided).await?;
        if !leaked.is_empty() {
            return Err(rejected(format!(
                "a commit adds {}, which was only copied or linked in; take it out of every commit",
                text::list(&leaked)
            )));
        }
        Ok(TakenWork { work, base, doubts, own_head: under })
    }

    /// The commit that holds all of the job's work, made now if need be.
    pub async fn commit_work(&self, _lock: &JobLock, git: &Git, job: &Job) -> Result<Committed, WorkError> {
        let workspace = job.require_workspace()?;
        let (status, unfinished) = tokio::try_join!(git.status(&workspace.provided), git.unfinished())?;
        // The merge that a repair began is ours to conclude.
        let concludes = unfinished == Some("merge") && !job.conflicted.is_empty();
        if !concludes && let Some(operation) = unfinished {
            return Err(rejected(format!(
                "its worktree is in the middle of a {operation}; finish or abort that"
            )));
        }
        if status.branch.as_ref() != Some(&workspace.branch) {
            let place =
                status.branch.map_or("a detached HEAD".to_owned(), |branch| format!("the branch {branch}"));
            return Err(rejected(format!(
                "its worktree is on {place}; bring the work back to {}",
                workspace.branch
            )));
        }
        let unresolved = if concludes { git.unresolved(&status).await? } else { status.unmerged.clone() };
        if !unresolved.is_empty() {
            return Err(WorkError::Rejected(Failure::unresolved(unresolved)));
        }
        if !status.nested.is_empty() {
            return Err(rejected(format!(
                "{} holds a repository with work that no commit here can take",
                text::list(&status.nested)
            )));
        }
        if !status.is_dirty()
            && !concludes
            && let Some(head) = status.head.clone()
        {
            return Ok(Committed { commit: head, under: None });
        }
        if !job.settings().auto_commit {
            return Err(rejected(
                "it has uncommitted changes, and `autoCommit` is off; commit or remove them",
            ));
        }
        let mut status = status;
        // Ours is made anew, so that a key which has been deleted since is in no commit that lands.
        if !concludes && status.head.is_some() && status.head.as_ref() == job.suspect_auto_commit() {
            git.undo_last_commit().await?;
            status = git.status(&workspace.provided).await?;
        }
        self.home.failpoint("pin.committing");
        self.commit_leftovers(git, job, &status, concludes).await?;
        self.home.failpoint("pin.committed");
        let commit = git.require_tip(&workspace.branch).await?.commit;
        Ok(Committed { commit, under: if concludes { None } else { status.head } })
    }
}

fn rejected(why: impl ToString) -> WorkError {
    WorkError::Rejected(Failure::new(FailureKind::JobFailed, why))
}
