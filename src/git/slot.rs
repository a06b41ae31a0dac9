//! The git side of a test slot: a detached worktree that is reset and cleaned before each run.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    Git, NO_HOOKS, NO_SPARSE_CHECKOUT, NO_SPLIT_INDEX, Scratch, fields, listed_paths, lossy,
    worktree::linked_git_dir,
};
use crate::model::{CommitId, Repo, Result};

const WHOLE_TREE: &[&str] = &[NO_SPARSE_CHECKOUT, NO_HOOKS];

/// One path in a commit.
pub struct TreeEntry {
    pub kind: EntryKind,
    pub object: String,
    pub path: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EntryKind {
    File,
    Executable,
    Link,
    Submodule,
}

impl Git {
    pub async fn entries(&self, commit: &CommitId) -> Result<Vec<TreeEntry>> {
        let listed = self.git(["ls-tree", "-r", "-z", "--full-tree", commit]).bytes().await?;
        let parse = |field: &[u8]| {
            let tab = field.iter().position(|byte| *byte == b'\t')?;
            let facts = lossy(&field[..tab]);
            let kind = match facts.split(' ').next()? {
                "100755" => EntryKind::Executable,
                "120000" => EntryKind::Link,
                "160000" => EntryKind::Submodule,
                _ => EntryKind::File,
            };
            let object = facts.rsplit(' ').next()?.to_owned();
            Some(TreeEntry { kind, object, path: OsStr::from_bytes(&field[tab + 1..]).into() })
        };
        Ok(fields(&listed).filter_map(parse).collect())
    }

    pub async fn add_slot(&self, repo: &Repo, path: &Path, commit: &CommitId) -> Result<()> {
        let add = ["worktree", "add", "-q", "--force", "--no-checkout", "--detach"];
        self.git_with(WHOLE_TREE, add).args([path]).args([&**commit]).run().await?;
        self.within(path).copy_crypt_keys(repo).await
    }

    /// Makes the tracked files those of `commit`. Only those that differ are written.
    pub async fn reset_slot(&self, commit: &CommitId) -> Result<()> {
        let checkout = ["checkout", "-q", "--force", "--detach", "--no-recurse-submodules", commit];
        self.git_with(WHOLE_TREE, checkout).run().await
    }

    /// Writes every tracked file again, so that each is newer than any build output.
    pub async fn rewrite_slot(&self, commit: &CommitId) -> Result<()> {
        self.forget_index().await?;
        self.reset_slot(commit).await
    }

    /// Makes these tracked files those of `commit` again.
    pub async fn restore_in_slot(&self, commit: &CommitId, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let restore = ["restore", "--source", commit, "--pathspec-from-file=-", "--pathspec-file-nul"];
        let restore = self.git_with(WHOLE_TREE, restore).env("GIT_LITERAL_PATHSPECS", "1");
        restore.input(super::nul_terminated(paths)).run().await
    }

    /// Removes every untracked file, ignored or not, but those that these gitignore patterns name.
    pub async fn clean_all_but(&self, patterns: &[String]) -> Result<()> {
        self.git(["clean", "-ffdqx"]).args(excludes(patterns)).run().await
    }

    /// The same for the files that git does not ignore.
    pub async fn clean_unignored_but(&self, patterns: &[String]) -> Result<()> {
        self.git(["clean", "-ffdq"]).args(excludes(patterns)).run().await
    }

    /// The untracked paths, ignored or not, that these gitignore patterns do not name.
    pub async fn untracked_but(&self, patterns: &[String]) -> Result<Vec<String>> {
        let list = ["ls-files", "-z", "--others", "--directory", "--no-empty-directory"];
        listed_paths(self.git(list).args(excludes(patterns))).await
    }

    pub fn index_age(&self) -> Option<SystemTime> {
        linked_git_dir(&self.dir)?.join("index").metadata().ok()?.modified().ok()
    }

    /// Tells git of files that were touched, which the next checkout would otherwise write again.
    pub async fn refresh_index(&self) -> Result<()> {
        self.git(["update-index", "-q", "--refresh"]).answer().await.map(drop)
    }

    /// The tracked paths whose files here differ from those of `commit`.
    pub async fn differing_from(&self, commit: &CommitId) -> Result<Vec<String>> {
        listed_paths(self.git(["diff", "-z", "--name-only", "--no-renames", commit, "--"])).await
    }

    /// A child of `commit`, on no branch, in which each of `files` holds `text`.
    pub async fn overwrite(
        &self,
        commit: &CommitId,
        files: &[&TreeEntry],
        text: &str,
        scratch: &Scratch,
    ) -> Result<CommitId> {
        let blob = self.git(["hash-object", "-w", "--stdin"]).input(text).text().await?;
        let mut changes = Vec::new();
        for file in files {
            let mode = if file.kind == EntryKind::Executable { "100755" } else { "100644" };
            changes.extend(
                [format!("{mode} {blob}\t").as_bytes(), file.path.as_os_str().as_bytes(), b"\0"].concat(),
            );
        }
        let git = self.on_index_of(scratch);
        git.git_with(&[NO_SPLIT_INDEX], ["read-tree", "--no-sparse-checkout", commit]).run().await?;
        git.set_index_entries(changes).await?;
        let tree = git.write_tree().await?;
        self.plain_commit(&tree, std::slice::from_ref(commit), "mission: broken on purpose").await
    }
}

fn excludes(patterns: &[String]) -> impl Iterator<Item = String> {
    patterns.iter().map(|pattern| format!("--exclude={pattern}"))
}
