//! Answers the radar's questions about commits and trees. All of it blocks.
//!
//! git2 answers in memory where it can. git answers the rest: large files, renames, and shallow or
//! partial clones.

use std::path::PathBuf;

use tokio::runtime::Handle;

use super::{Git, Scratch, merge::Merger, objects::Objects};
use crate::model::{error::Result, id::CommitId};

pub struct Lookout {
    pub git: Git,
    pub git_dir: PathBuf,
    /// The repository's object store, and those that hold jobs' uncommitted files.
    pub stores: Vec<PathBuf>,
    /// Where scratch folders go.
    pub scratch: PathBuf,
    /// git2 on `stores`.
    pub objects: Option<Objects>,
}

impl Lookout {
    pub fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        match self.objects.as_ref().and_then(|objects| objects.merge_base(one, other)) {
            Some(base) => Ok(Some(CommitId(base))),
            None => Handle::current().block_on(self.git.merge_base(one, std::slice::from_ref(other))),
        }
    }

    pub fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        if let Some(paths) = self.objects.as_ref().and_then(|objects| objects.changed_paths(from, to)) {
            return Ok(paths);
        }
        let changes = self.ask_git(async |git| git.changes(from, to).await)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    /// Stays the same for as long as `conflicts` would give the same answer. So an edit to another file
    /// does not cost a merge of these.
    pub fn fingerprint(&self, merge: [&str; 3], paths: &[String]) -> Vec<String> {
        let excerpts = self.objects.as_ref().and_then(|objects| objects.excerpts(merge, paths));
        let ids = excerpts.map_or(merge.map(str::to_owned), |excerpts| excerpts.ids());
        [&ids, paths].concat()
    }

    /// Which of `paths` are left in conflict by a merge: its base and its two sides.
    pub fn conflicts(
        &self,
        merge: [&str; 3],
        paths: &[String],
        attributes_of: &CommitId,
    ) -> Result<Vec<String>> {
        let in_memory = |objects: &Objects| objects.conflicts(&objects.excerpts(merge, paths)?, paths);
        if let Some(conflicts) = self.objects.as_ref().and_then(in_memory) {
            return Ok(conflicts);
        }
        let [base, ours, theirs] = merge;
        self.ask_git(async |git| {
            let scratch = Scratch::new(&self.scratch, &self.git_dir).await?;
            let merger = Merger::new(git, &self.git_dir, attributes_of, scratch);
            Ok(merger.three_way(base, ours, theirs).await?.err().unwrap_or_default())
        })
    }

    /// git sees all the stores, and what it writes is thrown away.
    fn ask_git<T>(&self, question: impl AsyncFnOnce(&Git) -> Result<T>) -> Result<T> {
        Handle::current().block_on(async {
            let scratch = Scratch::on_top_of(&self.scratch, &self.stores).await?;
            question(&self.git.writing_to(&scratch)).await
        })
    }
}
