//! What differs between two commits or trees.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::io::AsyncReadExt;

use super::{Git, fields, listed_paths, lossy, objects::Objects};
use crate::{
    model::{CommitId, Context, Reason, Result},
    system::Program,
};

/// Leaves room under the 4 MiB that gRPC clients take by default.
const MAX_DIFF: usize = 3 << 20;

/// Lists the files that each of the commits on its input has changed.
const LIST_CHANGES: [&str; 6] = ["diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--no-renames"];

#[derive(Clone)]
pub struct Change {
    pub path: String,
    /// The same path, exact even if it is not UTF-8.
    pub file: PathBuf,
    pub is_new: bool,
    /// The commit, if the path is now a submodule.
    pub submodule: Option<CommitId>,
    /// The ids of its content before and after. `None` where it is absent, or is a submodule.
    pub blobs: [Option<String>; 2],
}

#[derive(Default)]
pub struct Diff {
    pub text: String,
    pub truncated: bool,
    pub files: u32,
    pub insertions: u32,
    pub deletions: u32,
}

impl Git {
    /// Like `changes`, but it starts no process if git2 can read the repository.
    pub async fn changes_in(&self, git_dir: &Path, from: &CommitId, to: &CommitId) -> Result<Vec<Change>> {
        let pair = (from.clone(), to.clone());
        match Objects::read(git_dir, move |objects| objects.changes(&pair.0, &pair.1)).await? {
            Some(changes) => Ok(changes),
            None => self.changes(from, to).await,
        }
    }

    /// Every changed path. A rename counts at both ends.
    pub async fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let listed = self
            .git(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to])
            .bytes()
            .await?;
        Ok(parse_raw(&listed))
    }

    /// What single commits after `from`, up to `to`, have changed, even if a later one took it back.
    pub async fn changes_of_each(&self, from: &CommitId, to: &CommitId) -> Result<Vec<Change>> {
        let commits = self.git(["rev-list", &format!("{from}..{to}")]).bytes().await?;
        Ok(parse_raw(&self.git(LIST_CHANGES).args(["-c"]).input(commits).bytes().await?))
    }

    /// Which of `paths` any commit after `from`, up to `to`, has added, even if a later one removed it.
    pub async fn ever_added(&self, from: &CommitId, to: &CommitId, paths: &[String]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let commits = self.git(["rev-list", &format!("{from}..{to}")]).bytes().await?;
        let list = self.git(LIST_CHANGES).args(["--diff-filter=A", "-c", "--name-only", "--"]);
        listed_paths(list.env("GIT_LITERAL_PATHSPECS", "1").args(paths).input(commits)).await
    }

    fn diff_tree(&self, from: &str, to: &str, format: &str, paths: &[String]) -> Program {
        self.git(["diff-tree", "-r", "-M", from, to, format, "--"]).args(paths)
    }

    /// A diff's counts, without its text.
    pub async fn diff_size(&self, from: &str, to: &str, paths: &[String]) -> Result<Diff> {
        let mut result = Diff::default();
        for line in self.diff_tree(from, to, "--numstat", paths).text().await?.lines() {
            // A binary file has "-" for both.
            let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
            result.files += 1;
            result.insertions += counts.next().unwrap_or(0);
            result.deletions += counts.next().unwrap_or(0);
        }

        Ok(result)
    }

    pub async fn diff(&self, from: &str, to: &str, stat: bool, paths: &[String]) -> Result<Diff> {
        let mut result = self.diff_size(from, to, paths).await?;
        let mut program = self.diff_tree(from, to, if stat { "--stat=120" } else { "--patch" }, paths);
        let command = program
            .command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true);
        let mut child = command.spawn().or_fail(Reason::GitFailed, "git diff-tree")?;
        let mut bytes = Vec::new();
        if let Some(output) = child.stdout.take() {
            output
                .take(MAX_DIFF as u64 + 1)
                .read_to_end(&mut bytes)
                .await
                .or_fail(Reason::GitFailed, "git diff-tree")?;
        }
        result.text = lossy(&bytes);
        if result.text.len() > MAX_DIFF {
            result.truncated = true;
            result.text.truncate(result.text.floor_char_boundary(MAX_DIFF));
            result.text.push_str("\n[cut at 3 MiB: ask for --stat, or for some paths only]\n");
        }
        Ok(result)
    }

    /// A file's text in a commit, for the first of `paths` that is there in any letter case.
    pub async fn read_first(&self, commit: &CommitId, paths: &[&str]) -> Result<Option<String>> {
        let folders = paths
            .iter()
            .map(|path| path.rsplit_once('/').map_or("./".to_owned(), |(folder, _)| format!("{folder}/")));
        let listed =
            self.git(["ls-tree", "-z", "--full-tree", "--name-only", commit]).args(folders).bytes().await?;
        let found = paths
            .iter()
            .find_map(|path| fields(&listed).find(|name| name.eq_ignore_ascii_case(path.as_bytes())));
        match found {
            Some(name) => {
                self.git(["cat-file", "blob", &format!("{commit}:{}", lossy(name))]).text().await.map(Some)
            }
            None => Ok(None),
        }
    }
}

/// Reads `diff-tree -z` without renames: modes, ids and status in one field, and the path in the next.
fn parse_raw(listed: &[u8]) -> Vec<Change> {
    let fields: Vec<_> = fields(listed).collect();
    let change = |[facts, path]: &[&[u8]; 2]| {
        let facts = lossy(facts);
        let words: Vec<_> = facts.trim_start_matches(':').split(' ').collect();
        // A merge has a mode and an id for each parent. The first parent's count.
        let (status, sides) = words.split_last()?;
        let ([old_mode, .., mode], [old_id, .., id]) = sides.split_at(sides.len() / 2) else { return None };
        let (old_mode, mode, old_id, id) = (*old_mode, *mode, *old_id, *id);
        let blob = |mode: &str, id: &str| (!matches!(mode, "000000" | "160000")).then(|| id.to_owned());
        Some(Change {
            path: lossy(path),
            file: OsStr::from_bytes(path).into(),
            is_new: status.chars().all(|letter| letter == 'A'),
            submodule: (mode == "160000").then(|| CommitId(id.to_owned())),
            blobs: [blob(old_mode, old_id), blob(mode, id)],
        })
    };
    fields.as_chunks().0.iter().filter_map(change).collect()
}
