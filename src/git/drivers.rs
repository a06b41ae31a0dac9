//! The folder in which `git merge-tree` runs. It reads attributes there, and starts merge drivers there.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use super::{Git, Scratch, fields, lossy};
use crate::{
    model::{
        error::{Context, Reason, Result},
        id::CommitId,
    },
    process::blocking,
};

/// git in a folder that holds what a merge needs of one commit, and mostly that is its attributes alone.
pub(super) struct MergeRoom {
    pub git: Git,
    /// Arguments that go before the command.
    pub settings: Vec<String>,
}

impl MergeRoom {
    pub async fn furnish(git: &Git, git_dir: &Path, commit: &CommitId, scratch: &Scratch) -> Result<Self> {
        let root = scratch.path().join("tree");
        let inside = git.with("GIT_DIR", git_dir.display()).with("GIT_WORK_TREE", root.display());
        let inside = Git { dir: root.clone(), ..inside }.on_index_of(scratch);
        let list = git.git(["ls-tree", "-r", "-z", "--full-tree", commit]).bytes();
        let (listed, drivers) = tokio::try_join!(list, git.merge_drivers())?;
        let files: Vec<_> = fields(&listed).filter_map(regular_file).collect();

        let mut attributes = Vec::new();
        for (blob, path) in files.iter().filter(|(_, path)| path.ends_with(".gitattributes")) {
            attributes.push((root.join(path), git.git(["cat-file", "blob", blob]).bytes().await?));
        }
        // A driver's command may name a file of the commit's, or one that only the checkout has.
        let named = drivers.iter().flat_map(|(_, command)| relative_paths(command));
        let (tracked, untracked): (Vec<_>, Vec<_>) =
            named.partition(|named| files.iter().any(|(_, path)| path == named));
        let checkout = git.dir.clone();
        let write = move || {
            fs::create_dir_all(&root)?;
            for (path, bytes) in attributes {
                fs::create_dir_all(path.parent().unwrap_or(&root)).and(fs::write(path, bytes))?;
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
            [
                "-c".to_owned(),
                format!("{key}=({command}\n); status=$?; [ $status -lt 126 ] || exit 200; exit $status"),
            ]
        };
        Ok(Self { git: inside, settings: drivers.iter().flat_map(strict).collect() })
    }
}

impl Git {
    /// Each configured driver's key and command.
    async fn merge_drivers(&self) -> Result<Vec<(String, String)>> {
        let listed = self.git(["config", "-z", "--get-regexp", r"^merge\..*\.driver$"]).answer().await?;
        let entries =
            listed.iter().flat_map(|listed| listed.split('\0')).filter_map(|entry| entry.split_once('\n'));
        Ok(entries.map(|(key, command)| (key.to_owned(), command.to_owned())).collect())
    }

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
        let plainly = [
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.hooksPath=/dev/null",
        ];
        let read = ["read-tree", "--reset", "-u", "--no-recurse-submodules", files];
        self.git(plainly.into_iter().chain(read)).run().await
    }
}

/// The blob and the path in an entry of `ls-tree`, unless it is a link or a submodule, or leads outside.
fn regular_file(entry: &[u8]) -> Option<(String, &Path)> {
    let (about, path) = entry.split_at(entry.iter().position(|byte| *byte == b'\t')?);
    let path = Path::new(OsStr::from_bytes(&path[1..]));
    let blob = lossy(about.rsplit(|byte| *byte == b' ').next()?);
    (about.starts_with(b"100") && stays_inside(path)).then_some((blob, path))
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
