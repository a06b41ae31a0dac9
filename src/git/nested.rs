//! Work inside submodules and nested repositories, which vanishes with the worktree around it.

use std::path::{Path, PathBuf};

use super::{Git, Status, lossy};
use crate::{
    model::{CommitId, Result},
    system::blocking,
};

impl Git {
    /// The repositories inside this worktree that hold work found nowhere else. `checkout` is the
    /// user's own, whose submodules may have the same commits.
    pub async fn unsaved_nested(&self, status: &Status, checkout: &Path) -> Result<Vec<String>> {
        let mut paths: Vec<_> = self.submodule_paths().await?.iter().map(|path| lossy(path)).collect();
        paths.extend(status.nested.iter().cloned());
        paths.sort();
        paths.dedup();

        let mut unsaved = Vec::new();
        let mut open = Vec::new();
        for path in paths {
            let root = self.dir.join(&path);
            if !root.join(".git").exists() {
                // Files in a submodule that was never set up are invisible to git.
                if root.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
                    unsaved.push(path);
                }
                continue;
            }
            let inner = self.within(&root);
            let status = inner.status(&[]).await?;
            open.push(inner.own_git_dir().await?);
            let only_here = self.has_own_commits(&inner, &checkout.join(&path)).await?;
            let deeper = Box::pin(inner.unsaved_nested(&status, &checkout.join(&path))).await?;
            if status.is_dirty() || only_here || !deeper.is_empty() {
                unsaved.push(path);
            }
        }
        // A submodule that was removed or deinitialised keeps its commits in our git directory.
        let modules = self.own_git_dir().await?.join("modules");
        for dir in repositories_under(modules.clone()).await?.iter().filter(|dir| !open.contains(dir)) {
            let closed = self.within(dir).with_work_tree(dir, dir);
            if self
                .has_own_commits(&closed, &checkout.join(dir.strip_prefix(&modules).unwrap_or(dir)))
                .await?
            {
                unsaved.push(dir.display().to_string());
            }
        }
        Ok(unsaved)
    }

    /// Whether in `inner` HEAD, a branch or the stash is at a commit that is neither pushed nor in `twin`.
    async fn has_own_commits(&self, inner: &Git, twin: &Path) -> Result<bool> {
        let unpushed =
            inner.git(["rev-list", "--exclude=refs/tags/*", "--all", "--not", "--remotes"]).text().await?;
        for commit in unpushed.lines() {
            if !self.has_commit(twin, &CommitId(commit.to_owned())).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a submodule's commit is in this worktree's copy, and neither pushed nor in the checkout's.
    pub async fn exists_only_here(&self, path: &str, commit: &CommitId, checkout: &Path) -> Result<bool> {
        let root = self.dir.join(path);
        if !self.has_commit(&root, commit).await? {
            return Ok(false);
        }
        let unpushed = self
            .within(&root)
            .git(["rev-list", "--max-count=1", commit, "--not", "--remotes"])
            .text()
            .await?;
        Ok(!unpushed.is_empty() && !self.has_commit(&checkout.join(path), commit).await?)
    }

    async fn has_commit(&self, repository: &Path, commit: &CommitId) -> Result<bool> {
        Ok(repository.join(".git").exists() && self.within(repository).resolve(commit).await?.is_some())
    }
}

/// Git directories at any depth, as a submodule's name may have slashes in it.
async fn repositories_under(modules: PathBuf) -> Result<Vec<PathBuf>> {
    blocking(move || {
        let mut found = Vec::new();
        let mut folders = vec![modules];
        while let Some(folder) = folders.pop() {
            if folder.join("HEAD").is_file() {
                found.push(folder);
            } else {
                // Most worktrees have no such folder.
                folders.extend(folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        Ok(found)
    })
    .await
}
