//! A job's own changes: what it did, without what it only built on or took from its target.
//!
//! This is their one definition. Diffs, touch sets, the radar, the train, `merge` and `pr` all start here.

use std::collections::BTreeSet;

use crate::{
    engine::owners::workspaces::Workspaces,
    git::{Diff, Git, Status, carry::OwnWork},
    model::{Branch, CommitId, Job, Reason, Result, text},
};

/// What a job's worktree holds now.
pub(super) struct WorkInWorktree {
    pub status: Status,
    /// Its commits.
    pub work: OwnWork,
    /// The commit against whose files they are a change.
    pub base: CommitId,
}

impl Workspaces {
    pub async fn diff(&self, job: &Job, stat: bool, paths: &[String]) -> Result<Diff> {
        let job = &*self.follow(self.state.job(job.id)?).await?;
        let git = self.git_in(job).await?;
        let WorkInWorktree { status, work, base } = self.work_in_worktree(&git, job).await?;
        if !status.is_dirty() {
            return git.diff(&base, &work.head, stat, paths).await;
        }
        let scratch = self.repositories.scratch(&job.repo).await?;
        let git = git.writing_to(&scratch);
        git.diff(&base, &git.working_tree(&status, &scratch).await?, stat, paths).await
    }

    pub(super) async fn work_in_worktree(&self, inside: &Git, job: &Job) -> Result<WorkInWorktree> {
        let status = inside.status(&job.require_workspace()?.provided).await?;
        let head =
            status.head.as_ref().ok_or_else(|| Reason::WrongState.because("its branch has no commit"))?;
        let work = self.own_work(inside, job, head, None).await?;
        let base = self.base_of(inside, job, &work).await?;
        Ok(WorkInWorktree { status, work, base })
    }

    /// The job's own work, up to the tip of its branch.
    pub async fn work_on_branch(&self, git: &Git, job: &Job, into: Option<&Branch>) -> Result<OwnWork> {
        let tip = git.require_tip(&job.require_workspace()?.branch).await?;
        self.own_work(git, job, &tip.commit, into).await
    }

    /// The commits under `head` that are the job's own. That leaves out where it started, what its target
    /// has, and what the branch that it goes `into` has or has already taken from it.
    pub async fn own_work(
        &self,
        git: &Git,
        job: &Job,
        head: &CommitId,
        into: Option<&Branch>,
    ) -> Result<OwnWork> {
        let workspace = job.require_workspace()?;
        let start = &workspace.base;
        if head == start {
            return Ok(OwnWork { head: head.clone(), bases: vec![start.clone()] });
        }
        let mut tips = Vec::new();
        for branch in workspace.target.iter().chain(job.target()).chain(into).collect::<BTreeSet<_>>() {
            tips.extend(git.tip(branch).await?.map(|tip| tip.commit));
        }
        if let Some(proposal) = job.work.proposal() {
            tips.extend(git.resolve(&proposal.base.tracking_ref()).await?);
        }
        // An adopted branch need not hold the commit that was checked out at the launch.
        if !workspace.adopted && !self.repositories.reaches(&job.repo, head, start).await? {
            // The job may rightly have left that commit, if the target has left it too.
            let kept =
                if tips.is_empty() { Some(start.clone()) } else { git.merge_base(start, &tips).await? };
            if let Some(kept) = kept
                && !self.repositories.reaches(&job.repo, head, &kept).await?
            {
                return Ok(OwnWork { head: head.clone(), bases: vec![kept] });
            }
        }
        let mut known = tips;
        // `git gc` may have deleted what no branch holds any more.
        let taken = into.or(job.target()).and_then(|branch| job.work.taken_by(branch));
        for commit in [start].into_iter().chain(taken) {
            if self.repositories.reaches(&job.repo, head, commit).await?
                || git.resolve(commit).await?.is_some()
            {
                known.push(commit.clone());
            }
        }
        let mut bases = git.merge_bases(head, &known).await?;
        if bases.is_empty() {
            bases.extend(known.pop());
        }
        Ok(OwnWork { head: head.clone(), bases })
    }

    /// Whether all that the work builds on is in the job's pull request or in the base of that.
    pub async fn builds_only_on_remote(&self, git: &Git, job: &Job, work: &OwnWork) -> Result<bool> {
        let Some(proposal) = job.work.proposal().filter(|proposal| proposal.builds_on_head) else {
            return Ok(false);
        };
        let mut tips = vec![git.require_tip(&proposal.branch).await?.commit];
        tips.extend(git.resolve(&proposal.base.tracking_ref()).await?);
        for base in &work.bases {
            let is_built_on = self.repositories.reaches(&job.repo, &work.head, base).await?;
            if !is_built_on || !git.commits_after(&tips, base).await?.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The commit against whose files the work is a change.
    pub async fn base_of(&self, git: &Git, job: &Job, work: &OwnWork) -> Result<CommitId> {
        match &work.bases[..] {
            [only] => Ok(only.clone()),
            _ => self.repositories.merger(git, &job.repo, &work.head).await?.base_of(work).await,
        }
    }

    /// Why landing this work may bring more, or less, than the person expects.
    pub(super) async fn doubts(&self, git: &Git, job: &Job, work: &OwnWork) -> Result<Vec<String>> {
        let workspace = job.require_workspace()?;
        let mut doubts = Vec::new();
        for base in &work.bases {
            if !self.repositories.reaches(&job.repo, &work.head, base).await? {
                let base = base.short();
                doubts.push(format!(
                    "it rewrote the history up to {base}, so all that differs from that commit would land"
                ));
            }
        }
        let stashes = git.stashes_on(&job.repo.git_dir, &workspace.branch, job.created).await?;
        if !stashes.is_empty() {
            doubts.push(format!("it left work in the stash, which would not land: {}", text::list(&stashes)));
        }
        doubts.extend(self.revived_commit(git, job, work).await?);
        Ok(doubts)
    }

    /// Says so if the job has merged a commit of its target's that the person has since removed.
    /// Nothing but the target's reflog tells such a commit from one of the job's.
    async fn revived_commit(&self, git: &Git, job: &Job, work: &OwnWork) -> Result<Option<String>> {
        let Some(target) = &job.require_workspace()?.target else { return Ok(None) };
        if work.bases == [work.head.clone()] {
            return Ok(None);
        }
        let (own, former) =
            tokio::try_join!(git.commits_after(&work.bases, &work.head), git.former_tips(target))?;

        let revived = own.iter().find(|commit| former.contains(commit) && !job.attempts.have_queued(commit));
        Ok(revived
            .map(|commit| format!("it would bring back {}, which was removed from {target}", commit.short())))
    }
}
