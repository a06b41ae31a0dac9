//! A worktree's uncommitted state, and committing it.

use futures::TryFutureExt;

use super::{Git, NO_SPLIT_INDEX, fields, is_under, lossy, nul_terminated};
use crate::model::{Branch, CommitId, Error, Result};

/// What we copied or linked is left out of every list but `staged_provided`.
#[derive(Debug, Default)]
pub struct Status {
    /// `None` on a branch with no commit.
    pub head: Option<CommitId>,
    /// `None` when detached.
    pub branch: Option<Branch>,
    pub modified: bool,
    pub untracked: Vec<Vec<u8>>,
    pub unmerged: Vec<String>,
    /// Untracked repositories, and submodules with uncommitted files: no commit of ours can hold their work.
    pub nested: Vec<String>,
    pub staged_provided: Vec<Vec<u8>>,
}

/// The uncommitted paths, with each untracked folder as one.
pub struct Glance(Vec<u8>);

impl Glance {
    /// Whether there is anything but untracked files under these paths.
    pub fn has_work_beside(&self, paths: &[String]) -> bool {
        let is_left_out = |entry: &[u8]| {
            let untracked = entry.strip_prefix(b"?? ");
            untracked.is_some_and(|path| is_under(path.strip_suffix(b"/").unwrap_or(path), paths))
        };
        !fields(&self.0).all(is_left_out)
    }
}

pub enum Commit {
    Made,
    RefusedByHook(Error),
}

impl Status {
    pub fn is_dirty(&self) -> bool {
        self.modified || !self.untracked.is_empty() || !self.unmerged.is_empty()
    }
}

impl Git {
    pub async fn status(&self, provided: &[String]) -> Result<Status> {
        let args =
            ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall"];
        let listed = self.git(args).args(["--ignore-submodules=none"]).bytes().await?;
        let mut status = Status::default();
        for entry in fields(&listed) {
            let words = |count| entry.splitn(count, |byte| *byte == b' ').collect::<Vec<_>>();
            match entry[0] {
                b'#' => match words(3)[1..] {
                    [b"branch.oid", id] if id != b"(initial)" => status.head = Some(CommitId(lossy(id))),
                    [b"branch.head", name] if name != b"(detached)" => {
                        status.branch = Some(Branch(lossy(name)))
                    }
                    _ => {}
                },
                b'?' if is_under(&entry[2..], provided) => {}
                b'?' => match entry[2..].strip_suffix(b"/") {
                    Some(repository) => status.nested.push(lossy(repository)),
                    None => status.untracked.push(entry[2..].to_vec()),
                },
                b'u' => status.unmerged.extend(words(11).get(10).map(|path| lossy(path))),
                _ => match words(9)[..] {
                    [_, _, _, b"000000", .., path] if is_under(path, provided) => {
                        status.staged_provided.push(path.to_vec())
                    }
                    [_, _, [b'S', _, b'M', _] | [b'S', _, _, b'U'], .., path] => {
                        status.nested.push(lossy(path))
                    }
                    _ => status.modified = true,
                },
            }
        }
        Ok(status)
    }

    /// Cheaper than `status`, as it looks into no submodule and no untracked folder.
    pub fn glance(&self) -> impl Future<Output = Result<Glance>> + use<> {
        let args = ["status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=dirty"];
        self.git(args).bytes().map_ok(Glance)
    }

    /// The merge, rebase or the like that this worktree is in the middle of.
    pub async fn unfinished(&self) -> Result<Option<&'static str>> {
        let dir = self.own_git_dir().await?;
        let marks = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("sequencer", "cherry-pick or revert"),
            ("BISECT_START", "bisection"),
        ];
        if let Some((_, what)) = marks.into_iter().find(|(mark, _)| dir.join(mark).exists()) {
            return Ok(Some(what));
        }
        // With reftable these two are no files.
        if dir.join("reftable").exists() {
            for (name, what) in [("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
                if self.resolve(name).await?.is_some() {
                    return Ok(Some(what));
                }
            }
        }
        Ok(None)
    }

    /// Stages all that `status` found, and unstages what we provided.
    pub(super) async fn stage(&self, status: &Status) -> Result<()> {
        let git = |args: &[&'static str]| self.git_with(&[NO_SPLIT_INDEX], args.iter().copied());
        if status.modified || !status.unmerged.is_empty() {
            git(&["add", "--update", "--sparse"]).run().await?;
        }
        for (paths, flag) in [(&status.untracked, "--add"), (&status.staged_provided, "--force-remove")] {
            if !paths.is_empty() {
                git(&["update-index", flag, "--remove", "--replace", "-z", "--stdin"])
                    .input(nul_terminated(paths))
                    .run()
                    .await?;
            }
        }
        Ok(())
    }

    /// Commits everything, through the user's hooks and signing. It concludes a merge in progress.
    pub async fn commit_all(&self, status: &Status, message: &str) -> Result<Commit> {
        self.stage(status).await?;
        let settings = ["maintenance.auto=false"];
        let commit = ["commit", "-q", "--allow-empty", "--cleanup=whitespace", "--file=-"];
        let command = |git: &Self| {
            git.git_with(&settings, commit).input(message).interrupted_by(self.interrupt.clone())
        };
        let mut program = command(self);
        let mut output = program.output().await?;
        if !output.status.success() && !self.has_identity().await? {
            output = command(&self.as_mission()).output().await?;
        }
        // git exits with 128 for a fault of its own, such as a lock, the disk or the signing key.
        match output.status.code() {
            Some(0) => Ok(Commit::Made),
            Some(1) => Ok(Commit::RefusedByHook(program.failure(&output))),
            _ => Err(program.failure(&output)),
        }
    }

    /// The commit's changes stay staged, and no file is touched.
    pub async fn undo_last_commit(&self) -> Result<()> {
        self.git(["reset", "-q", "--soft", "HEAD~"]).run().await
    }

    /// Whether a tracked file differs from what is staged.
    pub async fn has_unstaged_changes(&self) -> Result<bool> {
        Ok(self.git(["diff", "--quiet", "--no-ext-diff"]).answer().await?.is_none())
    }

    /// The files of the merge in progress that nobody has resolved. Some conflicts leave no markers,
    /// so a file must also have been written since the merge.
    pub async fn unresolved(&self, status: &Status) -> Result<Vec<String>> {
        let written =
            |path: std::path::PathBuf| path.symlink_metadata().and_then(|file| file.modified()).ok();
        let merged = written(self.own_git_dir().await?.join("MERGE_HEAD"));
        let mut files = Vec::new();
        for path in &status.unmerged {
            if self.has_markers(path).await
                || written(self.dir.join(path)).is_some_and(|at| Some(at) <= merged)
            {
                files.push(path.clone());
            }
        }
        Ok(files)
    }

    async fn has_markers(&self, path: &str) -> bool {
        // A file that is gone has none.
        tokio::fs::read(self.dir.join(path)).await.is_ok_and(|bytes| has_markers(&bytes))
    }

    /// Whether a file in a commit has conflict markers.
    pub async fn committed_markers(&self, commit: &CommitId, path: &str) -> Result<bool> {
        Ok(has_markers(&self.git(["cat-file", "blob", &format!("{commit}:{path}")]).output().await?.stdout))
    }
}

fn has_markers(bytes: &[u8]) -> bool {
    count_markers(bytes) > 0
}

/// `=======` alone is no marker: it also underlines headings.
pub fn count_markers(bytes: &[u8]) -> usize {
    let marks = |line: &[u8], mark: u8| {
        let length = line.iter().take_while(|byte| **byte == mark).count();
        length >= 7 && matches!(line.get(length), None | Some(b' ' | b'\r'))
    };
    bytes.split(|byte| *byte == b'\n').filter(|line| marks(line, b'<') || marks(line, b'>')).count()
}
