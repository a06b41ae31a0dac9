//! A job's own changes: what it did, without what it only took from its target.

use crate::{
    engine::owners::workspaces::Workspaces,
    git::{Diff, Git},
    model::{
        error::{Reason, Result},
        id::{Branch, CommitId},
        job::Job,
    },
};

impl Workspaces {
    pub async fn diff(&self, job: &Job, stat: bool, paths: &[String]) -> Result<Diff> {
        let git = self.git_in(job).await?;
        let status = git.status(&job.require_workspace()?.provided).await?;
        let head =
            status.head.clone().ok_or_else(|| Reason::WrongState.because("its branch has no commit"))?;
        let base = own_base(&git, job, &head, None).await?;
        if !status.is_dirty() {
            return git.diff(&base, &head, stat, paths).await;
        }
        let scratch = self.repositories.scratch(&job.repo).await?;
        let git = git.writing_to(&scratch);
        git.diff(&base, &git.working_tree(&status, &scratch).await?, stat, paths).await
    }
}

/// The last commit under `head` that is the target's, or was already taken from the job by the
/// branch that it goes `into`, which is the target by default.
pub async fn own_base(git: &Git, job: &Job, head: &CommitId, into: Option<&Branch>) -> Result<CommitId> {
    let workspace = job.require_workspace()?;
    if *head == workspace.base {
        return Ok(head.clone());
    }
    let mut known = vec![workspace.base.clone()];
    if let Some(target) = &workspace.target {
        known.extend(git.tip(target).await?.map(|tip| tip.commit));
    }
    if let Some(taken) = into.or(workspace.target.as_ref()).and_then(|branch| job.taken_by(branch)) {
        known.extend(git.resolve(taken).await?);
    }
    Ok(git.merge_base(head, &known).await?.unwrap_or_else(|| workspace.base.clone()))
}
