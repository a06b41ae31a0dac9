//! Versions of a job's work: the one in its worktree, the one that landed, and how two of them differ.

use super::{Workspaces, changes::WorkInWorktree};
use crate::{
    git::{Change, Git},
    model::{
        CommitId, Job, OwnWork, Result,
        job::{
            review::{Difference, Submission, Version},
            trial::TrialResult,
        },
        text,
    },
};

const MAX_FILES: usize = 1000;
const PATCH_LINES: usize = 40;

impl Workspaces {
    /// Reads the work as it is now. Uncommitted files go into a commit that is on no branch, and the
    /// worktree is left as it is.
    pub async fn inspect(&self, job: &Job) -> Result<Submission> {
        Ok(self.inspect_with_work(job).await?.0)
    }

    /// Also gives the work up to the commit that was read.
    pub async fn inspect_with_work(&self, job: &Job) -> Result<(Submission, OwnWork)> {
        let git = self.git_in(job).await?;
        let WorkInWorktree { status, work, base } = self.work_in_worktree(&git, job).await?;
        let head = &work.head;
        let commits = git.own_messages(&work).await?;
        let mut commit = head.clone();
        if status.is_dirty() {
            let tree = git.working_tree(&status, &self.repositories.scratch(&job.repo).await?).await?;
            commit = git.loose_commit(&tree, head).await?;
        }
        let changes = git.changes_in(&job.repo.git_dir, &base, &commit).await?;
        let version = Version { tree: git.tree_in(&job.repo.git_dir, &commit).await?, commit, base };
        let submission =
            self.submission(&git, job, (version, &work.bases), &changes, &commits, Some(head)).await?;
        let work = OwnWork { head: submission.version.commit.clone(), ..work };
        Ok((submission, work))
    }

    /// Takes a finished job's pass back if its files are no longer those that were tried, as a person has edited them.
    pub async fn check_trial(&self, job: &Job) -> Result<()> {
        let passed = job.trial().filter(|trial| trial.result == TrialResult::Passed);
        let (Some(trial), Some(tried)) = (passed, job.submission()) else { return Ok(()) };
        if self.inspect(job).await?.version.tree == tried.version.tree {
            return Ok(());
        }
        self.state.edit_job(job.id, |job| job.outdate_trial(trial)).await
    }

    /// How the work differs from the commit that a person has approved. `None` if its own changes are the same.
    pub(super) async fn difference(
        &self,
        git: &Git,
        job: &Job,
        approved: &CommitId,
        Version { commit, base, .. }: &Version,
    ) -> Result<Option<Difference>> {
        if approved == commit {
            return Ok(None);
        }
        let since = approved.clone();
        if git.resolve(approved).await?.is_none() {
            let files = vec!["ways that git can no longer show".to_owned()];
            return Ok(Some(Difference { since, files, patch: String::new() }));
        }
        let known = job.work.version_of(approved);
        let seen = git.changes_of_each(known.map_or(base, |known| &known.base), approved).await?;
        let carried = self.carry_over(git, job, known, base).await?;
        let approved = carried.as_ref().unwrap_or(approved);
        let mut files = paths(&git.changes_in(&job.repo.git_dir, approved, commit).await?);
        if files.is_empty() {
            // A file that one new commit adds and the next deletes would land in the history.
            let mut added = git.changes_of_each(base, commit).await?;
            added.retain(|new| new.is_new && seen.iter().all(|seen| seen.path != new.path));
            files = paths(&added);
        }
        if files.is_empty() {
            return Ok(None);
        }
        let patch =
            self.environments.secrets(job).await?.redact(&git.diff(approved, commit, false, &[]).await?.text);
        let patch = text::plain(text::start(&patch, 4 << 10));
        let patch = patch.lines().take(PATCH_LINES).collect::<Vec<_>>().join("\n");
        Ok(Some(Difference { since, files, patch }))
    }

    /// The files of an earlier version as they would be on `base`. A diff from these leaves out what the
    /// job has taken from its target since. `None` if there is no such version, or git has dropped it.
    pub async fn carry_over(
        &self,
        git: &Git,
        job: &Job,
        earlier: Option<&Version>,
        base: &CommitId,
    ) -> Result<Option<CommitId>> {
        let Some(earlier) = earlier else { return Ok(None) };
        if git.resolve(&earlier.commit).await?.is_none() {
            return Ok(None);
        }
        if earlier.base == *base {
            return Ok(Some(earlier.commit.clone()));
        }
        let merger = self.repositories.merger(git, &job.repo, base).await?;
        match merger.three_way(&earlier.base, base, &earlier.commit).await? {
            Ok(merged) => git.loose_commit(&merged.tree, base).await.map(Some),
            Err(_) => Ok(Some(earlier.commit.clone())),
        }
    }

    /// What the job has brought to its target. `None` if it has not landed.
    pub async fn landed(&self, git: &Git, job: &Job) -> Result<Option<Version>> {
        let Some(landing) = job.work.landing() else { return Ok(None) };
        let Some((first, later)) = landing.moves.split_first() else {
            let base = job.work.review().submission.as_ref().map(|taken| &taken.version.base);
            let base = base.unwrap_or(&job.require_workspace()?.base).clone();
            let tree = git.tree_in(&job.repo.git_dir, &landing.taken).await?;
            return Ok(Some(Version { commit: landing.taken.clone(), tree, base }));
        };
        let mut base = first.from.clone();
        let mut commit = first.to.clone();
        for target_move in later {
            let merger = self.repositories.merger(git, &job.repo, &commit).await?;
            match merger.three_way(&target_move.from, &commit, &target_move.to).await? {
                Ok(joined) => commit = git.loose_commit(&joined.tree, &commit).await?,
                // Others' work lies between the two, so only the later can be shown alone.
                Err(_) => (base, commit) = (target_move.from.clone(), target_move.to.clone()),
            }
        }
        Ok(Some(Version { tree: git.tree_in(&job.repo.git_dir, &commit).await?, commit, base }))
    }
}

pub(super) fn paths(changes: &[Change]) -> Vec<String> {
    changes.iter().take(MAX_FILES).map(|change| change.path.clone()).collect()
}
