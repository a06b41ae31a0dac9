//! The folder in which `git merge-tree` runs. It reads attributes there, and starts merge drivers there.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use super::{EntryKind, Git, NO_HOOKS, NO_SPARSE_CHECKOUT, NO_SPLIT_INDEX, Scratch, TreeEntry};
use crate::{
    model::{CommitId, Context, Reason, Result},
    system::blocking,
};

const DRIVER_KEYS: &str = r"^merge\..*\.driver$";

/// git in a folder that holds what a merge needs of one commit: its attributes, and any files that a driver names.
pub(super) struct MergeFolder {
    pub git: Git,
    /// The config that the merge must run with.
    pub settings: Vec<String>,
}

impl MergeFolder {
    pub async fn prepare(git: &Git, git_dir: &Path, commit: &CommitId, scratch: &Scratch) -> Result<Self> {
        let root = scratch.path().join("tree");
        let inside = git.with_work_tree(git_dir, &root).on_index_of(scratch);
        let (mut files, drivers) = tokio::try_join!(git.entries(commit), git.settings_matching(DRIVER_KEYS))?;
        files.retain(is_regular_file);

        let mut attributes = Vec::new();
        for file in files.iter().filter(|file| file.path.ends_with(".gitattributes")) {
            attributes
                .push((root.join(&file.path), git.git(["cat-file", "blob", &file.object]).bytes().await?));
        }
        // A driver's command may name a file of the commit's, or one that only the checkout has.
        let named = drivers.iter().flat_map(|(_, command)| relative_paths(command));
        let (tracked, untracked): (Vec<_>, Vec<_>) =
            named.partition(|named| files.iter().any(|file| file.path == *named));
        let checkout = git.dir.clone();
        let write = move || {
            fs::create_dir_all(&root)?;
            for (path, bytes) in attributes {
                fs::create_dir_all(path.parent().unwrap_or(&root))?;
                fs::write(path, bytes)?;
            }
            for path in untracked.iter().filter(|path| checkout.join(path).is_file()) {
                let link = root.join(path);
                if link.symlink_metadata().is_err() {
                    fs::create_dir_all(link.parent().unwrap_or(&root))?;
                    std::os::unix::fs::symlink(checkout.join(path), link)?;
                }
            }
            std::io::Result::Ok(())
        };
        blocking(move || write().or_fail(Reason::Storage, "cannot prepare a folder for the merge")).await?;
        if !tracked.is_empty() {
            inside.check_out_whole(commit).await?;
        }
        // git takes a shell's "not found" for a conflict, and a status above 128 for an error.
        let strict = |(key, command): &(String, String)| {
            format!("{key}=({command}\n); status=$?; [ $status -lt 126 ] || exit 200; exit $status")
        };
        Ok(Self { git: inside, settings: drivers.iter().map(strict).collect() })
    }
}

impl Git {
    /// For each of these files, whether the checkout's attributes say how to merge it.
    pub(super) async fn have_merge_attribute(&self, paths: &[String]) -> Result<Vec<(String, bool)>> {
        let answer =
            self.git(["check-attr", "-z", "--stdin", "merge"]).input(paths.join("\0")).text().await?;
        let fields: Vec<_> = answer.split('\0').collect();
        let read = |&[path, _, value]: &[&str; 3]| (path.to_owned(), value != "unspecified");
        Ok(fields.as_chunks().0.iter().map(read).collect())
    }

    /// Writes all the files of a commit or tree. For a git with a folder and an index of our own.
    pub(super) async fn check_out_whole(&self, files: &str) -> Result<()> {
        let read = ["read-tree", "--reset", "-u", "--no-recurse-submodules", files];
        self.git_with(&[NO_SPARSE_CHECKOUT, NO_SPLIT_INDEX, NO_HOOKS], read).run().await
    }
}

/// Neither a link nor a submodule, and with a path that does not lead outside.
fn is_regular_file(entry: &TreeEntry) -> bool {
    matches!(entry.kind, EntryKind::File | EntryKind::Executable) && stays_inside(&entry.path)
}

fn relative_paths(command: &str) -> Vec<PathBuf> {
    let words = shlex::split(command).unwrap_or_default();
    words
        .iter()
        .map(|word| PathBuf::from(word.trim_start_matches("./")))
        .filter(|path| stays_inside(path))
        .collect()
}

fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}
