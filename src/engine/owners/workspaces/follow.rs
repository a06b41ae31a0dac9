//! Keeps a job's record true to its worktree, which people and agents move, rename and delete.

use std::sync::Arc;

use crate::{
    engine::owners::workspaces::Workspaces,
    git::whereabouts::{Whereabouts, is_plainly_on, whereabouts},
    model::{Attention, Error, Job, Notice, NoticeSource, Reason, Result, Workspace},
};

impl Workspaces {
    /// Takes in a move of the worktree or a new name of its branch, and returns the job as it then is.
    pub async fn follow(&self, job: Arc<Job>) -> Result<Arc<Job>> {
        let job = self.follow_move(job).await?;
        let Some(workspace) = job.ready_workspace() else { return Ok(job) };
        if is_plainly_on(&workspace.path, &workspace.branch) || require_worktree(&job).is_err() {
            return Ok(job);
        }
        let git = self.git_in(&job).await?;
        let Some(branch) = git.current_branch().await? else { return Ok(job) };
        if workspace.target.as_ref() == Some(&branch)
            || git.tip(&workspace.branch).await?.is_some()
            || git.tip(&branch).await?.is_none()
        {
            return Ok(job);
        }
        let adopted = workspace.adopted || !git.is_our_branch(&branch).await?;
        self.state.apply(|world, now| world.rename_branch(job.id, branch, adopted, now)).await?;
        self.state.job(job.id)
    }

    /// The part that needs no git. It also raises, or takes back, a warning that the worktree is lost.
    pub async fn follow_move(&self, job: Arc<Job>) -> Result<Arc<Job>> {
        if job.is_worktree_removed() {
            return Ok(job);
        }
        let Some(workspace) = job.ready_workspace() else { return Ok(job) };
        let found = whereabouts(&job.repo.git_dir, job.id, workspace);
        let is_warned = job.notice.as_ref().is_some_and(|notice| notice.source == NoticeSource::Worktree);
        // A merged job's worktree has served its purpose.
        let warning = if job.state().is_done() { None } else { loss(&job, &found) };
        let has_news = matches!(found, Whereabouts::Moved(_)) || is_warned != warning.is_some();
        if job.removal.is_some() || !has_news {
            return Ok(job);
        }
        let record = self.state.update_job(job.id, |job, now| {
            if let (Whereabouts::Moved(path), Some(workspace)) = (found, &mut job.workspace) {
                workspace.path = path;
            }
            match warning {
                Some(error) if job.removal.is_none() => {
                    let reason = [vec![error.message], error.hints].concat().join("; ");
                    job.raise_notice(Notice {
                        source: NoticeSource::Worktree,
                        ..Notice::new(Attention::Warning, reason, now)
                    });
                }
                _ => drop(job.notice.take_if(|notice| notice.source == NoticeSource::Worktree)),
            }
            Ok(())
        });
        record.await?;
        self.state.job(job.id)
    }
}

/// Refuses unless the job's own worktree is at its path.
pub fn require_worktree(job: &Job) -> Result<&Workspace> {
    let workspace = job.require_workspace()?;
    if job.is_worktree_removed() {
        let name = job.quoted();
        let error = Reason::WrongState
            .because(format!("job \"{}\" has merged, and its worktree was removed", job.name));
        return Err(error.hint(format!(
            "`mission diff {name}` shows its work, and `mission resume {name}` goes on with it"
        )));
    }
    match loss(job, &whereabouts(&job.repo.git_dir, job.id, workspace)) {
        Some(error) => Err(error),
        None => Ok(workspace),
    }
}

/// Says what has become of a worktree that cannot be used, and what to do about it.
pub fn loss(job: &Job, found: &Whereabouts) -> Option<Error> {
    let path = job.workspace.as_ref()?.path.display();
    // Each listing asks this of every job, so nothing is worked out for one that is in place.
    let name = || if job.repo.checkout.exists() { job.quoted() } else { job.id.to_string() };
    let forget = || format!("`mission cleanup {} --forget` drops the job and leaves the folder", name());
    let error = |what: String| Reason::WrongState.because(what);
    Some(match found {
        Whereabouts::InPlace | Whereabouts::Moved(_) => return None,
        Whereabouts::Deleted { .. } => error(format!("its worktree {path} is gone")).hint(format!(
            "`mission cleanup {}` saves its commits, and `mission restore` makes a new one",
            name()
        )),
        Whereabouts::Orphaned => error(format!(
            "its files are in {path}, but its repository is gone from {}",
            job.repo.checkout.display()
        ))
        .hint("if that was moved, run `mission jobs` in its new place")
        .hint(forget()),
        Whereabouts::Replaced => error(format!("{path} is no longer its worktree"))
            .hint("move that away, or run `git worktree repair` if only its .git file is broken")
            .hint(forget()),
    })
}
