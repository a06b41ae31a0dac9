//! Answers which commits descend from which, and remembers the answers.

use std::{collections::HashMap, sync::Mutex};

use super::Repositories;
use crate::{
    git::objects::Objects,
    model::{CommitId, Repo, Result},
    system::lock_ignoring_poison,
};

const REMEMBERED_PAIRS: usize = 10_000;

#[derive(Default)]
pub(super) struct KnownAncestry {
    /// Whether the first commit descends from the second, which never changes.
    pairs: Mutex<HashMap<(CommitId, CommitId), bool>>,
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
}
