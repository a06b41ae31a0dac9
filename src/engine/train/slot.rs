//! The worktrees in which tests run. A repository's queues share them, so build output stays warm.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use crate::{
    engine::Engine,
    git::{Git, provide},
    home::own_dir,
    model::{
        error::{Context, Reason, Result},
        id::CommitId,
        job::Repo,
        settings::Setup,
    },
    process::blocking,
};

/// A slot is ours while its file is locked. The guard shares the lock, so one that outlives a
/// daemon keeps the slot until its tests are gone.
pub struct Slot {
    pub number: usize,
    pub path: PathBuf,
    pub lock: File,
}

impl Slot {
    fn try_take(root: &Path, number: usize) -> io::Result<Option<Self>> {
        let lock = File::create(root.join(format!("{number}.lock")))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { number, path: root.canonicalize()?.join(number.to_string()), lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn first_free(root: &Path) -> io::Result<Self> {
        own_dir(root)?;
        (1..)
            .find_map(|number| Self::try_take(root, number).transpose())
            .unwrap_or_else(|| Err(io::Error::other("no slot is free")))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // A child that is just being spawned shares the file. Closing frees it too, a moment later.
        let _ = self.lock.unlock();
    }
}

impl Engine {
    pub(super) async fn take_slot(&self, repo: &Repo) -> Result<Slot> {
        let root = self.home.slots(&repo.git_dir);
        blocking(move || Slot::first_free(&root).or_fail(Reason::Storage, root.display())).await
    }

    pub(super) async fn fill_slot(
        &self,
        git: &Git,
        repo: &Repo,
        slot: &Path,
        commit: &CommitId,
        setup: &Setup,
    ) -> Result<()> {
        let reset = || async {
            let (checkout, path, setup) = (repo.checkout.clone(), slot.to_owned(), setup.clone());
            let copies = !setup.copy.is_empty() || !setup.link.is_empty();
            let tracked = if copies { git.tracked_files().await? } else { Default::default() };
            // Copies come first, so that the candidate's own files win.
            let provided = blocking(move || provide::for_slot(&checkout, &tracked, &path, &setup)).await?;
            git.within(slot).reset_slot(commit, &provided).await
        };
        if slot.exists() {
            match reset().await {
                Ok(()) => return Ok(()),
                Err(error) => tracing::warn!(%error, ?slot, "making a slot anew"),
            }
            self.delete_worktree(git, repo, slot).await?;
        }
        {
            let _shared = self.locks.worktrees(repo).await;
            git.add_slot(slot, commit).await?;
        }
        reset().await
    }

    pub(crate) async fn delete_idle_slots(&self, repo: &Repo) -> Result<()> {
        let root = self.home.slots(&repo.git_dir);
        let idle = blocking(move || {
            let made = (1..).take_while(|number| root.join(format!("{number}.lock")).exists());
            made.map(|number| Slot::try_take(&root, number))
                .collect::<io::Result<Vec<_>>>()
                .or_fail(Reason::Storage, root.display())
        });
        for slot in idle.await?.iter().flatten() {
            self.delete_worktree(&Git::of(repo, &self.env), repo, &slot.path).await?;
        }
        Ok(())
    }
}
