//! Lists what a worktree holds that its removal would lose.
//!
//! It reads the folders itself. `git status` overlooks files for many reasons: a sparse cone, a flag in
//! the index, a file monitor, a folder that cannot be read, a repository inside a tracked folder.

use std::{
    collections::{BTreeMap, HashSet},
    ffi::OsStr,
    fs,
    io::{self, BufRead, BufReader},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{Git, Status, fields, is_under};
use crate::{
    model::{
        CommitId, Error, Reason, Result,
        concerns::suspect::dependency_folder,
        pattern::{Pattern, pattern},
    },
    system::blocking,
    toolchain,
};

/// What mission put into a worktree, and where from.
#[derive(Clone)]
pub struct Copies {
    pub checkout: PathBuf,
    pub provided: Vec<String>,
    /// What stands in for the checkout's virtualenvs. It is made anew for each worktree.
    pub virtualenvs: Vec<String>,
}

impl Git {
    /// Every file and link, but for those that are ignored, in a nested repository, or an unchanged copy of ours.
    pub(super) async fn files_at_risk(&self, status: &Status, copies: &Copies) -> Result<Vec<Vec<u8>>> {
        let args = [
            "status",
            "--porcelain=v2",
            "-z",
            "--ignored=matching",
            "-uall",
            "--no-renames",
            "--ignore-submodules=all",
        ];
        let (listed, submodules) = tokio::try_join!(self.git(args).bytes(), self.submodule_paths())?;
        let ignored = fields(&listed).filter_map(|entry| entry.strip_prefix(b"! "));
        let submodules = submodules.iter().map(Vec::as_slice);
        let others = status.nested.iter().chain(&copies.virtualenvs).map(|path| path.as_bytes());
        let left_out = ignored.chain(submodules).chain(others).chain([&b".git"[..]]);
        let left_out: HashSet<_> = left_out.map(|path| self.dir.join(OsStr::from_bytes(path))).collect();
        let root = self.dir.clone();
        let copies = copies.clone();
        blocking(move || walk(&root, &left_out, &copies)).await
    }

    /// The ignored files and links that someone has made here, with their sizes. That leaves out our unchanged copies,
    /// dependencies and build output, unless one of the `results` is among those.
    pub async fn ignored_work(&self, copies: &Copies, results: Vec<PathBuf>) -> Result<Vec<(PathBuf, u64)>> {
        let listed = self
            .git(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
            .bytes()
            .await?;
        let (root, copies) = (self.dir.clone(), copies.clone());
        blocking(move || {
            let is_wanted = |entry: &walkdir::DirEntry| {
                let path = entry.path().strip_prefix(&root).unwrap_or(entry.path());
                let is_result =
                    results.iter().any(|result| path.starts_with(result) || result.starts_with(path));
                is_result || !is_regenerable(path, entry.path())
            };
            let mut files = BTreeMap::new();
            for top in fields(&listed)
                .map(|path| root.join(OsStr::from_bytes(path.strip_suffix(b"/").unwrap_or(path))))
            {
                for entry in
                    walkdir::WalkDir::new(top).follow_root_links(false).into_iter().filter_entry(is_wanted)
                {
                    let entry = entry.map_err(unreadable)?;
                    if let Some(path) = at_risk(&root, &entry, &copies) {
                        files.insert(path.to_owned(), entry.metadata().map_err(unreadable)?.len());
                    }
                }
            }
            Ok(files.into_iter().collect())
        })
        .await
    }

    /// The commits that only this worktree's own git state may hold, beside its `autostash`: those of a merge
    /// or rebase in progress, and its private refs.
    pub async fn held_commits(&self) -> Result<Vec<CommitId>> {
        let private =
            ["for-each-ref", "--format=%(objectname)", "refs/worktree/", "refs/bisect/", "refs/rewritten/"];
        let mut names = self.git(private).text().await?;
        names.push_str("\nHEAD\nORIG_HEAD\nMERGE_HEAD\nCHERRY_PICK_HEAD\nREBASE_HEAD\n");
        let own = self.own_git_dir().await?;
        for file in ["rebase-merge/orig-head", "rebase-apply/orig-head", "MERGE_HEAD"] {
            // Mostly nothing is in progress.
            names.push_str(&tokio::fs::read_to_string(own.join(file)).await.unwrap_or_default());
        }
        let wanted: String = names.split_whitespace().map(|name| format!("{name}^{{commit}}\n")).collect();
        let found = self.git(["cat-file", "--batch-check=%(objectname)"]).input(wanted).text().await?;
        let mut commits: Vec<_> =
            found.lines().filter(|line| !line.contains(' ')).map(|id| CommitId(id.to_owned())).collect();
        commits.extend(self.stray_commits().await?);
        Ok(commits)
    }

    /// The uncommitted changes that a merge or rebase in progress has put aside.
    pub async fn autostash(&self) -> Result<Option<CommitId>> {
        let own = self.own_git_dir().await?;
        for file in ["rebase-merge/autostash", "rebase-apply/autostash"] {
            if let Ok(id) = tokio::fs::read_to_string(own.join(file)).await {
                return self.resolve(id.trim()).await;
            }
        }
        self.resolve("MERGE_AUTOSTASH").await
    }
}

fn walk(root: &Path, left_out: &HashSet<PathBuf>, copies: &Copies) -> Result<Vec<Vec<u8>>> {
    let mut files = Vec::new();
    for entry in
        walkdir::WalkDir::new(root).into_iter().filter_entry(|entry| !left_out.contains(entry.path()))
    {
        files.extend(
            at_risk(root, &entry.map_err(unreadable)?, copies)
                .map(|path| path.as_os_str().as_bytes().to_vec()),
        );
    }
    Ok(files)
}

/// The entry's path from the root, if it is a file or a link, and no unchanged copy of ours.
fn at_risk<'a>(root: &Path, entry: &'a walkdir::DirEntry, copies: &Copies) -> Option<&'a Path> {
    let path = entry.path().strip_prefix(root).ok()?;
    // A socket or a FIFO has no content.
    let has_content = entry.file_type().is_file() || entry.file_type().is_symlink();
    let is_ours = || {
        is_under(path.as_os_str().as_bytes(), &copies.provided)
            && is_copy(entry.path(), &copies.checkout.join(path))
    };
    (has_content && !is_ours()).then_some(path)
}

fn unreadable(error: walkdir::Error) -> Error {
    let error =
        Reason::UnsavedWork.because(format!("a folder cannot be read, so it cannot be saved: {error}"));
    error.hint("make it readable, or delete it")
}

/// Whether an install, a build or a test run makes it anew. `path` is from the worktree's root, and `file` is whole.
fn is_regenerable(path: &Path, file: &Path) -> bool {
    static OUTPUT: Pattern = pattern(
        r"(?x) (^|/)( build | _build | dist | obj | coverage | htmlcov | [^/]+\.egg-info | \.[^/]*cache
          | \.(next|nuxt|svelte-kit|turbo|nox|yarn|bundle|terraform|hypothesis|coverage|DS_Store) )(/|$)
        | \.(py[co]|o|a|so|dylib|class|tsbuildinfo)$",
    );
    let name = path.to_string_lossy();
    // A cache says so in this file, whatever its folder is called.
    let is_tagged = ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|tag| file.join(tag).is_file());
    is_tagged
        || OUTPUT.is_match(&name)
        || dependency_folder(&name).is_some()
        || toolchain::is_inside_tool_folder(path)
}

/// Whether `file` is a link to `original`, or has just the same content.
fn is_copy(file: &Path, original: &Path) -> bool {
    match fs::read_link(file) {
        Ok(target) => target == original || fs::read_link(original).is_ok_and(|theirs| theirs == target),
        Err(_) => original.is_file() && has_same_bytes(file, original).unwrap_or(false),
    }
}

fn has_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let mut a = BufReader::new(fs::File::open(a)?);
    let mut b = BufReader::new(fs::File::open(b)?);
    loop {
        let (ours, theirs) = (a.fill_buf()?, b.fill_buf()?);
        let length = ours.len().min(theirs.len());
        if length == 0 || ours[..length] != theirs[..length] {
            return Ok(ours.is_empty() && theirs.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}
