//! Commits a job's work, and makes the checks on it that need no test run.

use std::collections::HashSet;

use super::changes::Reading;
use crate::{
    engine::{
        JobLock,
        owners::workspaces::{Workspaces, require_worktree},
    },
    git::{Change, Git},
    model::{
        Branch, CommitId, Error, Failure, FailureKind, Job, OwnWork, Reason, Result, TouchSet,
        job::{
            objection::Stray,
            review::{Version, suspect_auto_commit},
        },
        rules::gate::{Approval, CheckedWork},
        text,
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

pub struct Committed {
    pub commit: CommitId,
    /// Its only parent, if it was made just now, and so cannot be part of any target.
    under: Option<CommitId>,
}

impl Workspaces {
    /// Takes the commit that holds the job's work, and reads it for the gate. `git` has the environment for its hooks.
    ///
    /// `into` is the branch that the work goes to.
    pub async fn check_work(
        &self,
        lock: &JobLock,
        git: &Git,
        job: &Job,
        into: Option<&Branch>,
        approval: Approval,
    ) -> Result<CheckedWork, WorkError> {
        let git = &git.within(&require_worktree(job)?.path);
        let Committed { commit, under } = self.commit_work(lock, git, job).await?;
        let Reading { work: earlier, mut doubts, taken_out_by, obstacle } =
            self.read_work(git, job, under.as_ref().unwrap_or(&commit), into).await?;
        if let Some(obstacle) = obstacle {
            return Err(Reason::WrongState.because(obstacle).into());
        }
        doubts.extend(self.revived_commit(git, job, &earlier).await?);
        let work = OwnWork { head: commit.clone(), ..earlier };
        let base = self.base_of(git, job, &work).await?;
        let changes = git.changes_in(&job.repo.git_dir, &base, &commit).await?;
        reject_what_cannot_leave(git, job, &base, &commit, &changes).await?;
        doubts.extend(changed_hooks(git, job, &changes).await?);
        let commits = git.own_messages(&work).await?;
        let messages = self.messages_for(git, job, &work, into, &commits).await?;
        let version =
            Version { commit: commit.clone(), tree: git.tree_in(&job.repo.git_dir, &commit).await?, base };
        let mut submission =
            self.submission(git, job, (version, &work.bases), &changes, &commits, under.as_ref()).await?;
        if let Some(approved) = approval.commit() {
            submission.difference = self.difference(git, job, approved, &submission.version).await?;
        }
        Ok(CheckedWork {
            own: work,
            taken_out_by,
            approval,
            messages,
            doubts,
            strays: strays(job, &changes)?,
            submission,
        })
    }

    /// The commit that holds all of the job's work, made now if need be.
    pub async fn commit_work(&self, _lock: &JobLock, git: &Git, job: &Job) -> Result<Committed, WorkError> {
        let workspace = job.require_workspace()?;
        let (status, unfinished) = tokio::try_join!(git.status(&workspace.provided), git.unfinished())?;
        // The merge that a repair began is ours to conclude.
        let concludes = unfinished == Some("merge") && !job.work.way_out().conflicted.is_empty();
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
        let is_head =
            |commit: Option<&CommitId>| !concludes && commit.is_some() && commit == status.head.as_ref();
        let is_misworded = is_head(job.work.misworded_commit());
        if !status.is_dirty()
            && !concludes
            && !is_misworded
            && let Some(head) = status.head.clone()
        {
            return Ok(Committed { commit: head, under: None });
        }
        if !job.settings().auto_commit {
            return Err(rejected(
                "it has uncommitted changes, and `autoCommit` is off; commit or remove them",
            ));
        }
        // Ours is made anew, so that neither a withdrawn message nor a key that has been deleted since lands.
        let is_outdated = is_misworded || is_head(suspect_auto_commit(job));
        let mut status = status;
        if is_outdated {
            git.undo_last_commit().await?;
            status = git.status(&workspace.provided).await?;
        }
        self.home.failpoint("pin.committing");
        self.commit_leftovers(git, job, &status, concludes).await?;
        self.home.failpoint("pin.committed");
        let commit = git.require_tip(&workspace.branch).await?.commit;
        if let Some(message) =
            job.work.request().and_then(|request| request.message.clone()).filter(|_| !concludes)
        {
            self.state.edit_job(job.id, |job| job.work.note_worded_commit(commit.clone(), message)).await?;
        }
        Ok(Committed { commit, under: if concludes { None } else { status.head } })
    }
}

fn rejected(why: impl ToString) -> WorkError {
    WorkError::Rejected(Failure::new(FailureKind::JobFailed, why))
}

/// No person can waive these. The agent has to mend them.
async fn reject_what_cannot_leave(
    git: &Git,
    job: &Job,
    base: &CommitId,
    commit: &CommitId,
    changes: &[Change],
) -> Result<(), WorkError> {
    // What we copied in may be a secret.
    let leaked = git.ever_added(base, commit, &job.require_workspace()?.provided).await?;
    if !leaked.is_empty() {
        let leaked = text::list(&leaked);
        return Err(rejected(format!(
            "a commit adds {leaked}, which was only copied or linked in; take it out of every commit"
        )));
    }
    let mut marked = Vec::new();
    for change in changes {
        if let Some(inner) = &change.submodule
            && git.exists_only_here(&change.path, inner, &job.repo.checkout).await?
        {
            return Err(rejected(format!(
                "the submodule {} is at a commit that exists only in this worktree; push it",
                change.path
            )));
        }
        // Any file may hold them, as the one that was in conflict may have been moved.
        if !job.work.way_out().conflicted.is_empty()
            && git.committed_markers(commit, &change.path).await?
            && !git.committed_markers(base, &change.path).await?
        {
            marked.push(change.path.clone());
        }
    }
    if marked.is_empty() { Ok(()) } else { Err(WorkError::Rejected(Failure::unresolved(marked))) }
}

fn strays(job: &Job, changes: &[Change]) -> Result<Vec<Stray>> {
    let paths =
        TouchSet::parse(&job.spec.options.touch_set)?.violations(changes.iter().map(|change| &*change.path));
    let paths: HashSet<_> = paths.into_iter().collect();
    let stray = |change: &Change| {
        let content = change.blobs[1].clone().or(change.submodule.as_ref().map(ToString::to_string));
        Stray { path: change.path.clone(), content }
    };
    Ok(changes.iter().filter(|change| paths.contains(&change.path)).map(stray).collect())
}

/// Once they have landed, git runs them in the user's checkout, where nothing confines them.
async fn changed_hooks(git: &Git, job: &Job, changes: &[Change]) -> Result<Option<String>> {
    if !job.is_sandboxed() {
        return Ok(None);
    }
    let config = Git::of(&job.repo, git.env()).checkout_config(&job.repo.git_dir).await?;
    // husky's hooks are beside the folder that git is pointed at.
    let folder = config
        .hooks_in_worktree
        .map(|folder| folder.trim_start_matches("./").trim_end_matches("/_").to_owned());
    let is_changed =
        |folder: &String| changes.iter().any(|change| std::path::Path::new(&change.path).starts_with(folder));
    Ok(folder.filter(is_changed).map(|folder| {
        format!("it changes the git hooks in {folder}, which run outside the sandbox once they have landed")
    }))
}
