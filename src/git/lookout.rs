//! Answers the radar's questions about commits and trees. All of it blocks.
//!
//! git2 answers in memory where it can. git answers the rest: large files, renames, merge
//! drivers, and shallow or partial clones.

use std::{cell::RefCell, collections::HashMap, path::PathBuf};

use tokio::runtime::Handle;

use super::{
    Git, Scratch,
    keep_both::{Allowed, keep_both},
    merge::Merger,
    objects::Objects,
};
use crate::model::{
    CommitId, Result,
    resolve::{Remedy, Resolver, remedy_for},
};

pub struct Lookout {
    pub git: Git,
    pub git_dir: PathBuf,
    /// The repository's object store, and those that hold jobs' uncommitted files.
    pub stores: Vec<PathBuf>,
    /// Where scratch folders go.
    pub scratch: PathBuf,
    /// git2 on `stores`.
    pub objects: Option<Objects>,
    /// For each file that has been asked about, whether an attribute says how to merge it.
    pub has_merge_attribute: RefCell<HashMap<String, bool>>,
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

    /// Which of `paths` the train would leave in conflict in a merge: its base and its two sides.
    pub fn conflicts(
        &self,
        merge: [&str; 3],
        paths: &[String],
        attributes_of: &CommitId,
        rules: &[Resolver],
    ) -> Result<Vec<String>> {
        if !self.any_has_merge_attribute(paths)?
            && let Some(conflicts) = self.conflicts_in_memory(merge, paths, rules)
        {
            return Ok(conflicts);
        }
        self.ask_git(async |git| {
            let scratch = Scratch::new(&self.scratch, &self.git_dir).await?;
            Merger::new(git, &self.git_dir, attributes_of, scratch).resolving(rules).forecast(merge).await
        })
    }

    fn conflicts_in_memory(
        &self,
        merge: [&str; 3],
        paths: &[String],
        rules: &[Resolver],
    ) -> Option<Vec<String>> {
        let objects = self.objects.as_ref()?;
        let excerpts = objects.excerpts(merge, paths)?;
        let mut unresolved = Vec::new();
        for path in objects.conflicts(&excerpts, paths)? {
            let is_resolved = match remedy_for(rules, &path) {
                Some(Remedy::KeepBoth) => {
                    let versions =
                        objects.contents(&excerpts, paths.iter().position(|known| *known == path)?)?;
                    keep_both(versions.each_ref().map(Vec::as_slice), Allowed::Additions).is_some()
                }
                Some(Remedy::Run(_)) => true,
                None => false,
            };
            if !is_resolved {
                unresolved.push(path);
            }
        }
        Some(unresolved)
    }

    fn any_has_merge_attribute(&self, paths: &[String]) -> Result<bool> {
        let mut known = self.has_merge_attribute.borrow_mut();
        let unknown: Vec<_> = paths.iter().filter(|path| !known.contains_key(*path)).cloned().collect();
        if !unknown.is_empty() {
            known.extend(Handle::current().block_on(self.git.have_merge_attribute(&unknown))?);
        }
        Ok(paths.iter().any(|path| known.get(path) == Some(&true)))
    }

    /// git sees all the stores, and what it writes is thrown away.
    fn ask_git<T>(&self, question: impl AsyncFnOnce(&Git) -> Result<T>) -> Result<T> {
        Handle::current().block_on(async {
            let scratch = Scratch::on_top_of(&self.scratch, &self.stores).await?;
            question(&self.git.writing_to(&scratch)).await
        })
    }
}
