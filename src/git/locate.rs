//! Finds the repository that a folder belongs to, and the commit that a job starts from.

use std::path::PathBuf;

use super::{Git, worktree::linked_git_dir};
use crate::model::{Branch, CommitId, Context, Reason, Result, refuse};

pub struct Place {
    /// Shared by all the repository's worktrees.
    pub git_dir: PathBuf,
    /// The root of this worktree; the git directory itself in a bare repository.
    pub root: PathBuf,
}

impl Git {
    pub async fn locate(&self) -> Result<Place> {
        let args = [
            "rev-parse",
            "--path-format=absolute",
            "--show-object-format",
            "--git-common-dir",
            "--show-toplevel",
        ];
        let output = self.git(args).output().await?;
        let text = String::from_utf8(output.stdout)
            .or_fail(Reason::UnsupportedRepository, "the repository's path is not UTF-8")?;
        // Without a worktree, git prints the first two answers and then fails on the third.
        let (git_dir, root) = match text.lines().collect::<Vec<_>>()[..] {
            ["sha1", git_dir] => (git_dir, git_dir),
            ["sha1", git_dir, root] => (git_dir, root),
            [] => {
                let error = Reason::NotARepository.because(format!(
                    "{} is not in a git repository ({})",
                    self.dir.display(),
                    super::lossy(&output.stderr).trim()
                ));
                return Err(error.hint("run mission inside one, or pass -C DIR"));
            }
            ["sha1", ..] => refuse!(UnsupportedRepository, "the repository's path has a line break in it"),
            ["sha256", ..] => {
                refuse!(UnsupportedRepository, "repositories with SHA-256 object names are not supported")
            }
            _ => refuse!(UnsupportedRepository, "mission needs git 2.38 or later"),
        };
        Ok(Place { git_dir: git_dir.into(), root: root.into() })
    }

    /// This worktree's own git directory, which holds its HEAD and index.
    pub async fn own_git_dir(&self) -> Result<PathBuf> {
        if let Some(linked) = linked_git_dir(&self.dir).and_then(|linked| linked.canonicalize().ok()) {
            return Ok(linked);
        }
        Ok(self.git(["rev-parse", "--absolute-git-dir"]).text().await?.into())
    }

    /// The commit that `revision` names, and the local branch that it stands for. For
    /// `origin/main` that is `main`, if there is one.
    pub async fn base(&self, revision: &str) -> Result<(CommitId, Option<Branch>)> {
        let (commit, name) = tokio::join!(
            self.resolve(revision),
            self.git(["rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", revision])
                .answer()
        );
        let Some(commit) = commit? else {
            match revision {
                "HEAD" => {
                    let error = Reason::BadRequest.because("this branch has no commits yet");
                    return Err(error.hint("make a first commit"));
                }
                _ => refuse!(BadRequest, "the base {revision:?} is no branch, tag or commit"),
            }
        };
        let name = name?.unwrap_or_default();
        if let Some(branch) = name.strip_prefix("refs/heads/") {
            return Ok((commit, Some(Branch(branch.to_owned()))));
        }
        let remote = name.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/'));
        let Some(twin) = remote.map(|(_, branch)| Branch(branch.to_owned())) else {
            return Ok((commit, None));
        };
        let exists = self.tip(&twin).await?.is_some();
        Ok((commit, exists.then_some(twin)))
    }
}
