//! A job's own changes: what it did, without what it only built on or took from its target.
//!
//! This is their one definition. Diffs, touch sets, the radar, the train, `merge` and `pr` all start here.

use crate::{
    engine::owners::workspaces::Workspaces,
    git::{Diff, Git, Status, Tip},
    model::{Branch, CommitId, Job, OwnWork, Reason, Result},
};

/// What a job's worktree holds now.
pub(super) struct WorkInWorktree {
    pub status: Status,
    /// Its commits.
    pub work: OwnWork,
    /// The commit against whose files they are a change.
    pub base: CommitId,
}

/// A job's own work for one branch, and what reading it has found.
pub(super) struct Reading {
    pub work: OwnWork,
    /// Why landing it may bring more, or less, than the person expects.
    pub doubts: Vec<String>,
    /// The commit that has taken the job's earlier work out of that branch.
    pub taken_out_by: Option<CommitId>,
    /// Why it cannot be told from other people's work, and so must not land.
    pub obstacle: Option<String>,
}

impl Reading {
    fn of(work: OwnWork) -> Self {
        Self { work, doubts: Vec::new(), taken_out_by: None, obstacle: None }
    }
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

    /// What the job has to bring to `into`, or else to its target, if its branch is at `head`.
    pub async fn own_work(
        &self,
        git: &Git,
        job: &Job,
        head: &CommitId,
        into: Option<&Branch>,
    ) -> Result<OwnWork> {
        Ok(self.read_work(git, job, head, into).await?.work)
    }

    /// The same, with the doubts about it.
    pub(super) async fn read_work(
        &self,
        git: &Git,
        job: &Job,
        head: &CommitId,
        into: Option<&Branch>,
    ) -> Result<Reading> {
        let workspace = job.require_workspace()?;
        let has_landed = !job.work.parts().is_empty();
        if *head == workspace.base && !has_landed {
            return Ok(Reading::of(OwnWork::new(head.clone(), vec![head.clone()])));
        }
        let tips = git
            .tips_with_upstreams(&workspace.target.iter().chain(job.target()).chain(into).collect())
            .await?;
        let destination = into.or(job.target());
        let mut reading = self.beyond_others(git, job, head, &tips, destination).await?;
        // The local branch gets the work of a pull request only with the person's next pull.
        let is_on_remote =
            into.is_none() && job.work.landing().is_some_and(|landing| landing.pull_request.is_some());
        let own_tips = tips.iter().filter(|tip| Some(&tip.branch) == destination);
        if let Some(tip) = own_tips.max_by_key(|tip| tip.is_local != is_on_remote).filter(|_| has_landed) {
            self.allow_for_landings(git, job, tip, &mut reading).await?;
        }
        Ok(reading)
    }

    /// The commits under `head` that the job has not had from elsewhere: from where it started, from one of the `tips`,
    /// or from a branch that it has landed on.
    async fn beyond_others(
        &self,
        git: &Git,
        job: &Job,
        head: &CommitId,
        tips: &[Tip],
        destination: Option<&Branch>,
    ) -> Result<Reading> {
        let workspace = job.require_workspace()?;
        let start = &workspace.base;
        let mut known: Vec<_> = tips.iter().map(|tip| tip.commit.clone()).collect();
        // An adopted branch need not hold the commit that was checked out at the launch.
        if !workspace.adopted && !self.repositories.reaches(&job.repo, head, start).await? {
            // The job may rightly have left that commit, if the target has left it too.
            let local: Vec<_> =
                tips.iter().filter(|tip| tip.is_local).map(|tip| tip.commit.clone()).collect();
            let kept =
                if local.is_empty() { Some(start.clone()) } else { git.merge_base(start, &local).await? };
            if let Some(kept) = kept
                && !self.repositories.reaches(&job.repo, head, &kept).await?
            {
                let doubt = format!(
                    "it rewrote the history up to {}, so all that differs from that commit would land",
                    kept.short()
                );
                return Ok(Reading {
                    doubts: vec![doubt],
                    ..Reading::of(OwnWork::new(head.clone(), vec![kept]))
                });
            }
        }
        let landed = job.work.parts().iter().map(|part| &part.landed);
        let delivered = destination.and_then(|branch| job.work.delivered_to(branch));
        for commit in workspace.former_targets.iter().chain(landed).chain(delivered).chain([start]) {
            if git.has_object(&job.repo.git_dir, commit).await? {
                known.push(commit.clone());
            }
        }
        let mut bases = git.merge_bases(head, &known).await?;
        if bases.is_empty() {
            bases.extend(known.pop());
        }
        Ok(Reading::of(OwnWork::new(head.clone(), bases)))
    }

    /// Whether all that the work builds on is in the job's pull request or in the base of that.
    pub async fn builds_only_on_remote(&self, git: &Git, job: &Job, work: &OwnWork) -> Result<bool> {
        let Some(proposal) = job.work.proposal().filter(|proposal| proposal.builds_on_head) else {
            return Ok(false);
        };
        if !work.repeats.is_empty() {
            return Ok(false);
        }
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

    /// Says so if the job has merged a commit of its target's that the person has since removed.
    /// Nothing but the target's reflog tells such a commit from one of the job's.
    pub(super) async fn revived_commit(
        &self,
        git: &Git,
        job: &Job,
        work: &OwnWork,
    ) -> Result<Option<String>> {
        let Some(target) = &job.require_workspace()?.target else { return Ok(None) };
        if work.is_empty() {
            return Ok(None);
        }
        let (own, former) =
            tokio::try_join!(git.commits_after(&work.bases, &work.head), git.former_tips(target))?;

        let revived = own.iter().find(|commit| former.contains(commit) && !job.attempts.have_queued(commit));
        Ok(revived
            .map(|commit| format!("it would bring back {}, which was removed from {target}", commit.short())))
    }
}
