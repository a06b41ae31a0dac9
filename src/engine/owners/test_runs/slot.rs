//! The worktrees in which tests run. A repository's queues share them, so build output stays warm.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use super::TestRuns;
use crate::{
    git::Git,
    model::{Context, Reason, Recipe, Repo, Result},
    services::await_stopped,
    system::{blocking, home::own_dir},
};

/// A slot is ours while its file is locked. The guard shares the lock, so one that outlives a
/// daemon keeps the slot until its tests are gone.
pub struct Slot {
    pub number: usize,
    pub path: PathBuf,
    /// For our own files about the slot, which its tests must not see.
    pub private: PathBuf,
    pub lock: File,
}

impl Slot {
    fn try_take(root: &Path, number: usize) -> io::Result<Option<Self>> {
        let lock = File::create(root.join(format!("{number}.lock")))?;
        match lock.try_lock() {
            Ok(()) => {
                let path = root.canonicalize()?.join(number.to_string());
                Ok(Some(Self { number, private: path.with_extension("private"), path, lock }))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn first_free(root: &Path, is_wanted: impl Fn(&Self) -> bool) -> io::Result<Self> {
        own_dir(root)?;
        for number in 1.. {
            if let Some(slot) = Self::try_take(root, number)?.filter(&is_wanted) {
                return Ok(slot);
            }
        }
        Err(io::Error::other("no slot is free"))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        #[expect(
            clippy::let_underscore_must_use,
            reason = "a child that is just being spawned shares the file. Closing frees it too, a moment later"
        )]
        let _ = self.lock.unlock();
    }
}

impl TestRuns {
    fn slots_for(&self, repo: &Repo, recipe: &Recipe) -> PathBuf {
        if recipe.is_confined {
            self.home.confined_slots(&repo.git_dir)
        } else {
            self.home.slots(&repo.git_dir)
        }
    }

    pub async fn take_slot(&self, repo: &Repo, recipe: &Recipe) -> Result<Slot> {
        let root = self.slots_for(repo, recipe);
        blocking(move || Slot::first_free(&root, |_| true).or_fail(Reason::Storage, root.display())).await
    }

    /// One that has no files, so that the warm ones stay warm.
    pub async fn take_cold_slot(&self, repo: &Repo, recipe: &Recipe) -> Result<Slot> {
        let root = self.slots_for(repo, recipe);
        let is_cold = |slot: &Slot| !slot.path.exists();
        blocking(move || Slot::first_free(&root, is_cold).or_fail(Reason::Storage, root.display())).await
    }

    pub async fn delete_slot(&self, git: &Git, repo: &Repo, slot: &Slot) -> Result<()> {
        let private = slot.private.clone();
        blocking(move || await_stopped(&private).or_fail(Reason::Storage, private.display())).await?;
        Git::delete_files(&slot.private).await?;
        self.workspaces.delete_worktree(git, repo, &slot.path).await
    }

    /// For a repository that has no jobs left.
    pub async fn delete_idle_slots(&self, repo: &Repo) -> Result<()> {
        self.delete_idle_in(repo, self.home.slots(&repo.git_dir)).await?;
        self.delete_idle_in(repo, self.home.confined_slots(&repo.git_dir)).await?;
        Git::delete_files(&self.home.confined_caches(&repo.git_dir)).await
    }

    async fn delete_idle_in(&self, repo: &Repo, root: PathBuf) -> Result<()> {
        let idle = blocking(move || {
            let made = (1..).take_while(|number| root.join(format!("{number}.lock")).exists());
            let idle: io::Result<Vec<_>> = made.map(|number| Slot::try_take(&root, number)).collect();
            idle.or_fail(Reason::Storage, root.display())
        });
        for slot in idle.await?.iter().flatten() {
            self.delete_slot(&self.repositories.git(repo), repo, slot).await?;
        }
        Ok(())
    }
}
