//! Work inside submodules and nested repositories, which vanishes with the worktree around it.

use std::path::Path;

use super::{Git, Status, fields, lossy};
use crate::model::{error::Result, id::CommitId};

impl Git {
    /// The repositories inside this worktree that hold work found nowhere else. `checkout` is the
    /// user's own, whose submodules may have the same commits.
    pub async fn unsaved_nested(&self, status: &Status, checkout: &Path) -> Result<Vec<String>> {
        let staged = self.git(["ls-files", "-z", "--stage"]).bytes().await?;
        let links = fields(&staged).filter(|entry| entry.starts_with(b"160000 "));
        let mut paths: Vec<_> =
            links.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1)).map(lossy).collect();
        paths.extend(status.nested.iter().cloned());
        paths.sort();
        paths.dedup();

        let mut unsaved = Vec::new();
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
            let local =
                inner.git(["rev-list", "--max-count=1", "--all", "--not", "--remotes"]).text().await?;
            let only_here =
                !local.is_empty() && !self.has_commit(&checkout.join(&path), &CommitId(local)).await?;
            let deeper = Box::pin(inner.unsaved_nested(&status, &checkout.join(&path))).await?;
            if status.is_dirty() || only_here || !deeper.is_empty() {
                unsaved.push(path);
            }
        }
        Ok(unsaved)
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
