//! Moves a target branch forward without harming anyone who has it checked out.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{Git, lossy};
use crate::{
    model::{
        error::Result,
        id::{Branch, CommitId},
        text,
    },
    process::blocking,
};

#[derive(Debug)]
pub enum Moved {
    Done,
    /// Someone else moved it first.
    Raced,
    /// It cannot move now, for this reason. The checkout is the one in the way, if any.
    Held(String, Option<PathBuf>),
}

impl Git {
    /// Moves `branch` from `from` to its descendant `to`.
    pub async fn advance(
        &self,
        git_dir: &Path,
        branch: &Branch,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<Moved> {
        // In this order, so that a rebase which starts or ends meanwhile is seen by one check or the other.
        let before = operation_on(git_dir, branch).await?;
        let mut checkouts = self.checkouts_of(branch).await?;
        // git does not know where the checkout of a --separate-git-dir is, but we may be in it.
        if checkouts == [git_dir] && self.own_git_dir().await? == git_dir {
            checkouts = vec![self.dir.clone()];
        }
        if let Some(operation) = before.or(operation_on(git_dir, branch).await?) {
            return Ok(Moved::Held(format!("{branch} is being {operation}"), None));
        }
        let mut attempt = match &checkouts[..] {
            [] => self.git(["update-ref", "-m", "mission: landed", &branch.full(), to, from]),
            [checkout] if !checkout.exists() => {
                let why = format!(
                    "{branch} is checked out in {}, which is missing; run `git worktree prune`",
                    checkout.display()
                );
                return Ok(Moved::Held(why, None));
            }
            [checkout] => {
                let there = self.within(checkout);
                if *checkout != self.dir && there.locate().await?.git_dir != git_dir {
                    let why = format!(
                        "git has {branch} checked out in {}, but another repository is there now; move that \
                         away and run `git worktree prune`",
                        checkout.display()
                    );
                    return Ok(Moved::Held(why, None));
                }
                if there.base("HEAD").await? != (from.clone(), Some(branch.clone())) {
                    return Ok(Moved::Raced);
                }
                let merge = [
                    "-c",
                    "maintenance.auto=false",
                    "merge",
                    "-q",
                    "--ff-only",
                    "--no-overwrite-ignore",
                    "--no-autostash",
                ];
                there
                    .git(merge)
                    .args(["--no-squash", "--no-verify-signatures", to])
                    .env("GIT_REFLOG_ACTION", "mission: landed")
            }
            _ => return Ok(Moved::Held(format!("{branch} is checked out in several worktrees"), None)),
        };
        let output = attempt.output().await?;
        if output.status.success() {
            return Ok(Moved::Done);
        }
        if self.tip(branch).await?.is_none_or(|tip| tip.commit != *from) {
            return Ok(Moved::Raced);
        }
        let said = text::one_line(&lossy(&output.stderr), 600);
        let place =
            checkouts.first().map(|checkout| format!(" in {}", checkout.display())).unwrap_or_default();
        Ok(Moved::Held(format!("{branch} cannot move{place}: {said}"), checkouts.into_iter().next()))
    }

    pub async fn checkouts_of(&self, branch: &Branch) -> Result<Vec<PathBuf>> {
        let worktrees = self.worktrees().await?.into_iter();
        Ok(worktrees
            .filter(|worktree| worktree.branch.as_ref() == Some(branch))
            .map(|worktree| worktree.path)
            .collect())
    }

    /// Whether some worktree has the branch checked out, or is rebasing or bisecting it.
    pub async fn is_in_use(&self, git_dir: &Path, branch: &Branch) -> Result<bool> {
        Ok(!self.checkouts_of(branch).await?.is_empty() || operation_on(git_dir, branch).await?.is_some())
    }
}

/// During these the branch looks checked out nowhere, and ending them would erase a landing.
async fn operation_on(git_dir: &Path, branch: &Branch) -> Result<Option<&'static str>> {
    let (git_dir, branch) = (git_dir.to_owned(), branch.clone());
    blocking(move || {
        let linked =
            fs::read_dir(git_dir.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
        let records = [
            ("rebase-merge/head-name", branch.full(), "rebased"),
            ("rebase-merge/update-refs", branch.full(), "rebased"),
            ("rebase-apply/head-name", branch.full(), "rebased"),
            ("BISECT_START", branch.0, "bisected"),
        ];
        Ok(linked.chain([git_dir.clone()]).find_map(|dir| {
            let names = |file: &str, name: &str| {
                fs::read_to_string(dir.join(file)).is_ok_and(|text| text.lines().any(|line| line == name))
            };
            records.iter().find(|(file, name, _)| names(file, name)).map(|(.., operation)| *operation)
        }))
    })
    .await
}
