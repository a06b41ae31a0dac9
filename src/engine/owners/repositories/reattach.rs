//! Finds a repository's jobs again after it was moved. git's records of their worktrees have moved with it.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    engine::owners::repositories::Repositories,
    git::{Git, Place, whereabouts::find_record},
    model::{Job, NoticeSource, Repo, Result},
    store::Write,
    system::blocking,
};

impl Repositories {
    /// Runs the first time that a caller comes from a place.
    pub(super) async fn reattach(&self, place: &Place) -> Result<()> {
        let world = self.state.world();
        let git_dir = place.git_dir.clone();
        let moved = blocking(move || {
            let has_moved = |job: &&Arc<Job>| {
                let Some(workspace) = job.ready_workspace() else { return false };
                job.repo.git_dir != git_dir
                    && find_record(&job.repo.git_dir, job.id, workspace).is_none()
                    && find_record(&git_dir, job.id, workspace).is_some()
            };
            Ok(world.jobs.values().filter(has_moved).cloned().collect::<Vec<_>>())
        });
        let moved = moved.await?;
        let Some(old_git_dir) = moved.first().map(|job| job.repo.git_dir.clone()) else { return Ok(()) };
        let relocation = Relocation { from: &old_git_dir, to: place };
        let git = Git::new(&place.root, self.environments.own());
        let worktrees = moved.iter().flat_map(|job| &job.workspace).map(|own| relocation.path(&own.path));
        git.repair_worktrees(&worktrees.filter(|path| path.exists()).collect::<Vec<_>>()).await?;
        self.forget_test_worktrees(&git, &old_git_dir).await?;

        let refs = git.our_refs().await?;
        let mut trash = self.state.trash().await?;
        trash.retain(|entry| entry.repo.git_dir == old_git_dir && refs.contains(&entry.reference()));
        let record = self.state.update(|tx| {
            for mut entry in trash {
                entry.repo = relocation.repo(&entry.repo);
                if let Some(job) = &mut entry.job {
                    relocation.apply(job);
                }
                tx.write(Write::Trash(Box::new(entry)));
            }
            let plans: HashSet<_> = moved.iter().filter_map(|job| job.plan()).collect();
            let mut jobs: HashSet<_> = moved.iter().map(|job| job.id).collect();
            for id in plans {
                let plan = tx.plan_mut(id)?;
                plan.repo = relocation.repo(&plan.repo);
                jobs.extend(&plan.jobs);
            }
            for id in jobs {
                relocation.apply(tx.job_mut(id)?);
            }
            Ok(())
        });
        record.await
    }

    /// Slots and spares are filed under the repository's path, so the old ones would never be used again.
    async fn forget_test_worktrees(&self, git: &Git, old_git_dir: &Path) -> Result<()> {
        if old_git_dir.exists() {
            return Ok(());
        }
        let roots = [self.home.slots(old_git_dir), self.home.spares(old_git_dir)];
        for root in roots.iter().filter_map(|root| root.canonicalize().ok()) {
            Git::delete_files(&root).await?;
            for worktree in git.worktrees().await?.iter().filter(|worktree| worktree.path.starts_with(&root))
            {
                git.forget_worktree(&worktree.path).await?;
            }
        }
        Ok(())
    }
}

/// The move of a repository from one git directory to another.
struct Relocation<'a> {
    from: &'a Path,
    to: &'a Place,
}

impl Relocation<'_> {
    /// What was inside the repository's folder has moved with it.
    fn path(&self, path: &Path) -> PathBuf {
        let folder = |git_dir: &Path| match git_dir.parent() {
            Some(parent) if git_dir.ends_with(".git") => parent.to_owned(),
            _ => git_dir.to_owned(),
        };
        match path.strip_prefix(folder(self.from)) {
            Ok(inner) => folder(&self.to.git_dir).iter().chain(inner).collect(),
            Err(_) => path.to_owned(),
        }
    }

    fn repo(&self, old: &Repo) -> Repo {
        let checkout = Some(self.path(&old.checkout)).filter(|checkout| checkout.exists());
        Repo { git_dir: self.to.git_dir.clone(), checkout: checkout.unwrap_or_else(|| self.to.root.clone()) }
    }

    fn apply(&self, job: &mut Job) {
        if job.repo.git_dir != self.from {
            return;
        }
        job.set_repo(self.repo(&job.repo));
        job.notice.take_if(|notice| notice.source == NoticeSource::Worktree);
        if let Some(workspace) = &mut job.workspace {
            workspace.path = self.path(&workspace.path);
        }
    }
}
