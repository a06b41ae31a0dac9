//! Branches and other refs.

use std::collections::{BTreeSet, HashMap};

use super::Git;
use crate::model::{Branch, CommitId, Point, Reason, Result, TreeId, refuse};

/// The first entry in the reflog of each ref that we make.
const CREATED: &str = "mission: created";

fn commit_ids(listed: &str) -> Vec<CommitId> {
    listed.lines().map(|id| CommitId(id.to_owned())).collect()
}

#[derive(Default)]
pub struct Heads {
    pub tips: HashMap<Branch, CommitId>,
    /// The one that is checked out here.
    pub current: Option<(CommitId, Branch)>,
}

/// Where a branch is, here or on a remote.
pub struct Tip {
    pub branch: Branch,
    pub commit: CommitId,
    pub is_local: bool,
}

impl Git {
    pub async fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        let commit = format!("{revision}^{{commit}}");
        let output = self.git(["rev-parse", "-q", "--verify", "--end-of-options", &commit]).output().await?;
        Ok(output.status.success().then(|| CommitId(super::lossy(output.stdout.trim_ascii()))))
    }

    pub async fn heads(&self) -> Result<Heads> {
        let format = "--format=%(objectname) %(refname:lstrip=2) %(HEAD)";
        let mut heads = Heads::default();
        for line in self.git(["for-each-ref", format, "refs/heads/"]).text().await?.lines() {
            if let [commit, name, mark, ..] = line.split(' ').collect::<Vec<_>>()[..] {
                let commit = CommitId(commit.to_owned());
                let branch = Branch(name.to_owned());
                if mark == "*" {
                    heads.current = Some((commit.clone(), branch.clone()));
                }
                heads.tips.insert(branch, commit);
            }
        }
        Ok(heads)
    }

    pub async fn branches(&self) -> Result<HashMap<Branch, CommitId>> {
        Ok(self.heads().await?.tips)
    }

    /// The full names of the branches and trash refs that we would have made.
    pub async fn our_refs(&self) -> Result<Vec<String>> {
        let args =
            ["for-each-ref", "--format=%(refname)", "refs/heads/mc/", "refs/heads/mc-*", "refs/mission/"];
        Ok(self.git(args).text().await?.lines().map(str::to_owned).collect())
    }

    pub async fn tip(&self, branch: &Branch) -> Result<Option<Point>> {
        // Not `for-each-ref`, which reads every branch in the same folder.
        let args = [
            "rev-list",
            "-1",
            "--ignore-missing",
            "--no-commit-header",
            "--format=%H %T",
            &branch.full(),
            "--",
        ];
        let said = self.git(args).text().await?;
        let point = |(commit, tree): (&str, &str)| Point {
            commit: CommitId(commit.to_owned()),
            tree: TreeId(tree.to_owned()),
        };
        Ok(said.split_once(' ').map(point))
    }

    /// Where these branches are, and where the branches that they follow on a remote are.
    pub async fn tips_with_upstreams(&self, branches: &BTreeSet<&Branch>) -> Result<Vec<Tip>> {
        if branches.is_empty() {
            return Ok(Vec::new());
        }
        let patterns = branches.iter().flat_map(|branch| [branch.full(), format!("refs/remotes/*/{branch}")]);
        let list = self.git(["for-each-ref", "--format=%(objectname) %(refname) %(upstream)"]);
        let listed = list.args(patterns).text().await?;
        let rows: Vec<Vec<_>> = listed.lines().map(|line| line.split(' ').collect()).collect();
        let mut tips = Vec::new();
        for branch in branches {
            let mut add =
                |commit, is_local| tips.push(Tip { branch: Branch::clone(branch), commit, is_local });
            for row in &rows {
                let [commit, name, upstream] = row[..] else { continue };
                let on_remote = name.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/'));
                if on_remote.is_some_and(|(_, name)| name == &***branch) {
                    add(CommitId(commit.to_owned()), false);
                } else if name == branch.full() {
                    add(CommitId(commit.to_owned()), true);
                    let has_another_name = upstream.starts_with("refs/remotes/")
                        && rows.iter().all(|row| row.get(1) != Some(&upstream));
                    if has_another_name && let Some(commit) = self.resolve(upstream).await? {
                        add(commit, false);
                    }
                }
            }
        }
        Ok(tips)
    }

    /// The branch that this one is a symbolic name for, or else itself.
    pub async fn real_branch(&self, branch: Branch) -> Result<Branch> {
        let real = self.git(["symbolic-ref", "-q", &branch.full()]).answer().await?;
        Ok(real
            .as_deref()
            .and_then(|real| real.strip_prefix("refs/heads/"))
            .map_or(branch, |real| Branch(real.to_owned())))
    }

    pub async fn require_tip(&self, branch: &Branch) -> Result<Point> {
        self.tip(branch)
            .await?
            .ok_or_else(|| Reason::NoTarget.because(format!("the branch {branch} does not exist")))
    }

    /// Checks a branch name that a user gave.
    pub async fn branch_name(&self, name: &str) -> Result<Branch> {
        let branch = Branch(name.to_owned());
        let odd = name.starts_with('-') || name == "HEAD" || name.contains('\0');
        if odd || self.git(["check-ref-format", &branch.full()]).answer().await?.is_none() {
            refuse!(BadRequest, "{name:?} is not a valid branch name");
        }
        Ok(branch)
    }

    /// Fails if the ref exists.
    pub async fn create_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.git(["update-ref", "-m", CREATED, name, commit, ""]).run().await
    }

    /// With `at`, it deletes the ref only if that still points at this commit.
    pub async fn delete_ref(&self, name: &str, at: Option<&CommitId>) -> Result<()> {
        self.git(["update-ref", "-d", name].into_iter().chain(at.map(|commit| &**commit))).run().await
    }

    pub async fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> Result<bool> {
        Ok(self.git(["merge-base", "--is-ancestor", ancestor, of]).answer().await?.is_some())
    }

    /// The merge base of `commit` with a merge of all the `others`.
    pub async fn merge_base(&self, commit: &CommitId, others: &[CommitId]) -> Result<Option<CommitId>> {
        let args = ["merge-base", commit].into_iter().chain(others.iter().map(|other| &**other));
        Ok(self.git(args).answer().await?.map(CommitId))
    }

    /// All the best common ancestors of `commit` and a merge of the `others`.
    pub async fn merge_bases(&self, commit: &CommitId, others: &[CommitId]) -> Result<Vec<CommitId>> {
        let args = ["merge-base", "--all", commit].into_iter().chain(others.iter().map(|other| &**other));
        Ok(commit_ids(&self.git(args).answer().await?.unwrap_or_default()))
    }

    /// The commits that `head` has and none of `bases` has, newest first.
    pub async fn commits_after(&self, bases: &[CommitId], head: &CommitId) -> Result<Vec<CommitId>> {
        let args = ["rev-list", head, "--not"].into_iter().chain(bases.iter().map(|base| &**base));
        Ok(commit_ids(&self.git(args).text().await?))
    }

    /// Where the branch has been, newest first, as far as its reflog tells.
    pub async fn former_tips(&self, branch: &Branch) -> Result<Vec<CommitId>> {
        let args =
            ["rev-list", "--walk-reflogs", "--max-count=2000", "--ignore-missing", &branch.full(), "--"];
        Ok(commit_ids(&self.git(args).text().await?))
    }

    /// Whether `create_ref` made the branch, under this name or an earlier one.
    pub async fn is_our_branch(&self, branch: &Branch) -> Result<bool> {
        let log =
            self.git(["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", &branch.full(), "--"]);
        Ok(log.text().await?.lines().last() == Some(CREATED))
    }

    /// `None` when detached.
    pub async fn current_branch(&self) -> Result<Option<Branch>> {
        let name = self.git(["symbolic-ref", "-q", "HEAD"]).answer().await?;
        Ok(name
            .as_deref()
            .and_then(|name| name.strip_prefix("refs/heads/"))
            .map(|name| Branch(name.to_owned())))
    }

    /// Moves a branch that is checked out nowhere, or makes it. It must still be at `from`.
    pub async fn reset_branch(&self, branch: &Branch, from: Option<&CommitId>, to: &CommitId) -> Result<()> {
        match from {
            Some(from) => {
                self.git(["update-ref", "-m", "mission: reset", &branch.full(), to, from]).run().await
            }
            None => self.create_ref(&branch.full(), to).await,
        }
    }
}
