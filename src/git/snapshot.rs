//! Turns a worktree's files into a tree, and back, without touching its index.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{Git, Status, fields};
use crate::{
    model::{
        error::{Context, Reason, Result},
        id::{CommitId, TreeId},
        job::trash::Snapshot,
    },
    process::blocking,
};

/// A private index, and a private object store on top of the repository's.
pub struct Scratch(TempDir);

impl Scratch {
    pub async fn new(under: &Path, git_dir: &Path) -> Result<Self> {
        let (under, shared) = (under.to_owned(), git_dir.join("objects"));
        let make = move || {
            let dir = TempDir::new_in(under)?;
            fs::create_dir_all(dir.path().join("objects/info"))?;
            fs::write(dir.path().join("objects/info/alternates"), shared.as_os_str().as_encoded_bytes())?;
            std::io::Result::Ok(Self(dir))
        };
        blocking(|| make().or_fail(Reason::Storage, "cannot make a scratch folder")).await
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn objects(&self) -> PathBuf {
        self.path().join("objects")
    }

    pub(super) fn index(&self) -> PathBuf {
        self.path().join("index")
    }
}

impl Git {
    /// git whose new objects go to the scratch store, and vanish with it.
    pub fn writing_to(&self, scratch: &Scratch) -> Git {
        self.with("GIT_OBJECT_DIRECTORY", scratch.objects().display())
    }

    pub(super) async fn write_tree(&self) -> Result<TreeId> {
        self.git(["-c", "core.splitIndex=false", "write-tree"]).text().await.map(TreeId)
    }

    /// The files as they are now, untracked ones included, ignored and provided ones not.
    pub async fn working_tree(&self, status: &Status, scratch: &Scratch) -> Result<TreeId> {
        let git = self.on_index_copy(scratch).await?;
        git.stage(status).await?;
        git.write_tree().await
    }

    /// Saves the index and the files in a commit that also keeps `tips` alive.
    pub async fn snapshot(
        &self,
        status: &Status,
        head: &CommitId,
        tips: &[CommitId],
        scratch: &Scratch,
    ) -> Result<Snapshot> {
        let mut parents: Vec<_> = [head].into_iter().chain(tips).cloned().collect();
        let overlooked = self.overlooked().await?;
        if !status.is_dirty() && overlooked.is_empty() {
            return self.keep(head, &parents).await;
        }
        let git = self.on_index_copy(scratch).await?;
        git.stage(&Status { staged_provided: status.staged_provided.clone(), ..Status::default() }).await?;
        let index = if status.unmerged.is_empty() { Some(git.write_tree().await?) } else { None };
        if let Some(index) = &index {
            parents.push(self.plain_commit(index, &[], "mission: the index").await?);
        }
        git.stage(status).await?;
        // Dropping a file's entry drops its flags.
        git.stage(&Status { staged_provided: overlooked.clone(), ..Status::default() }).await?;
        git.stage(&Status { untracked: overlooked, ..Status::default() }).await?;
        let commit = self.plain_commit(&git.write_tree().await?, &parents, "mission: saved work").await?;
        Ok(Snapshot { commit, head: head.clone(), index })
    }

    /// The files whose edits `git status` does not show, for assume-unchanged or skip-worktree.
    pub async fn overlooked(&self) -> Result<Vec<Vec<u8>>> {
        let (listed, root) = (self.git(["ls-files", "-z", "-v"]).bytes().await?, self.dir.clone());
        blocking(move || {
            let flagged = fields(&listed).filter(|entry| matches!(entry[0], b'S' | b's' | b'h'));
            let present = |path: &&[u8]| root.join(OsStr::from_bytes(path)).is_file();
            Ok(flagged.map(|entry| &entry[2..]).filter(present).map(<[u8]>::to_vec).collect())
        })
        .await
    }

    /// A snapshot of commits alone.
    pub async fn keep(&self, head: &CommitId, tips: &[CommitId]) -> Result<Snapshot> {
        let commit = match tips.iter().all(|tip| tip == head) {
            true => head.clone(),
            false => self.plain_commit(&format!("{head}^{{tree}}"), tips, "mission: saved work").await?,
        };
        Ok(Snapshot { commit, head: head.clone(), index: None })
    }

    /// For our own bookkeeping: unsigned, and in our name.
    pub(super) async fn plain_commit(
        &self,
        tree: &str,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        self.as_mission()
            .git(["commit-tree", "--no-gpg-sign", "-m", message, tree])
            .args(parents)
            .text()
            .await
            .map(CommitId)
    }

    /// Puts a snapshot's files and index into this clean worktree.
    pub async fn unpack(&self, snapshot: &Snapshot) -> Result<()> {
        self.git(["read-tree", "-u", "--reset", &snapshot.commit]).run().await?;
        self.git(["read-tree", "--reset", snapshot.index.as_deref().unwrap_or(&snapshot.head)]).run().await
    }

    /// Takes back what was committed since the snapshot, and leaves the files as they are.
    pub async fn uncommit(&self, snapshot: &Snapshot) -> Result<()> {
        self.git(["reset", "-q", "--soft", &snapshot.head]).run().await?;
        self.git(["read-tree", "--reset", snapshot.index.as_deref().unwrap_or(&snapshot.head)]).run().await
    }

    /// Commits that were made in this worktree and that no ref reaches, such as work on a detached
    /// HEAD that was since left. They would vanish with the worktree's reflog.
    pub async fn stray_commits(&self) -> Result<Vec<CommitId>> {
        let log = self.git(["rev-list", "--walk-reflogs", "--max-count=500", "HEAD"]).output().await?;
        let stray = self.git([
            "rev-list",
            "--topo-order",
            "--parents",
            "--stdin",
            "--not",
            "--branches",
            "--tags",
            "--remotes",
        ]);
        let listed = stray.input(log.stdout).text().await?;
        let parents: std::collections::HashSet<_> =
            listed.lines().flat_map(|line| line.split(' ').skip(1)).collect();
        let tips = listed
            .lines()
            .filter_map(|line| line.split(' ').next())
            .filter(|commit| !parents.contains(commit));
        Ok(tips.map(|commit| CommitId(commit.to_owned())).collect())
    }
}
