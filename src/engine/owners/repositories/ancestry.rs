//! Answers which commits descend from which, and remembers the answers.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Mutex,
};

use super::Repositories;
use crate::{
    git::objects::Objects,
    model::{Branch, CommitId, Repo, Result},
    system::lock_ignoring_poison,
};

const REMEMBERED_PAIRS: usize = 10_000;

#[derive(Default)]
pub(super) struct KnownAncestry {
    /// Whether the first commit descends from the second, which never changes.
    pairs: Mutex<HashMap<(CommitId, CommitId), bool>>,
    /// For each git directory and branch.
    branches: Mutex<HashMap<(PathBuf, Branch), FoundOnBranch>>,
}

/// The commits that were found on a branch. It has them for as long as it only moves forward from `tip`.
#[derive(Clone)]
struct FoundOnBranch {
    tip: CommitId,
    commits: HashSet<CommitId>,
}

impl Repositories {
    /// Whether `commit` is `tip` or one of its ancestors.
    pub async fn reaches(&self, repo: &Repo, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        if tip == commit {
            return Ok(true);
        }
        let key = (tip.clone(), commit.clone());
        if let Some(known) = lock_ignoring_poison(&self.ancestry.pairs).get(&key) {
            return Ok(*known);
        }
        let pair = key.clone();
        let read = Objects::read(&repo.git_dir, move |objects| objects.reaches(&pair.0, &pair.1));
        let answer = match read.await? {
            Some(answer) => answer,
            None => self.git(repo).is_ancestor(commit, tip).await?,
        };
        let mut pairs = lock_ignoring_poison(&self.ancestry.pairs);
        if pairs.len() >= REMEMBERED_PAIRS {
            pairs.clear();
        }
        pairs.insert(key, answer);
        Ok(answer)
    }

    /// Which of the `commits` a branch lacks when it is at `tip`. To ask `reaches` about each would read the
    /// branch's history once for each, and again after every move.
    pub async fn lacking_on(
        &self,
        repo: &Repo,
        branch: &Branch,
        tip: &CommitId,
        commits: Vec<&CommitId>,
    ) -> Result<HashSet<CommitId>> {
        let key = (repo.git_dir.clone(), branch.clone());
        let earlier = lock_ignoring_poison(&self.ancestry.branches).get(&key).cloned();
        let mut found = match earlier {
            Some(earlier) if self.still_reaches(repo, tip, &earlier.tip).await? => earlier.commits,
            _ => HashSet::new(),
        };
        let unknown: Vec<_> =
            commits.iter().copied().filter(|commit| !found.contains(commit)).cloned().collect();
        if !unknown.is_empty() {
            let tip = tip.clone();
            let search = Objects::read(&repo.git_dir, move |objects| objects.find_under(&tip, &unknown));
            found.extend(search.await?.unwrap_or_default());
        }
        let mut lacking = HashSet::new();
        for commit in commits {
            if found.contains(commit) || self.still_reaches(repo, tip, commit).await? {
                found.insert(commit.clone());
            } else {
                lacking.insert(commit.clone());
            }
        }
        lock_ignoring_poison(&self.ancestry.branches)
            .insert(key, FoundOnBranch { tip: tip.clone(), commits: found });
        Ok(lacking)
    }

    /// Like `reaches`, for a commit that `git gc` may have deleted since the branch dropped it.
    async fn still_reaches(&self, repo: &Repo, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        match self.reaches(repo, tip, commit).await {
            Err(_) if self.git(repo).is_gone(commit).await? => Ok(false),
            answer => answer,
        }
    }
}
