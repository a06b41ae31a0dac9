//! git2, on object stores alone, which also works where refs are in a reftable.
//!
//! It misses objects in partial and shallow clones, so every answer may be "unknown". All of it blocks.

use std::path::PathBuf;

use git2::{Odb, Oid, Repository, Tree};

use super::lossy;

pub struct Objects(Repository);

impl Objects {
    pub fn open(stores: &[PathBuf]) -> Option<Self> {
        let odb = Odb::new().ok()?;
        for store in stores {
            odb.add_disk_alternate(store.to_str()?).ok()?;
        }
        // Merges write blobs. These stay in memory.
        odb.add_new_mempack_backend(1000).ok()?;
        Repository::from_odb(odb).ok().map(Self)
    }

    /// The tree with this id, or that of the commit with this id.
    fn tree(&self, id: &str) -> Option<Tree<'_>> {
        self.0.find_object(oid(id)?, None).ok()?.peel_to_tree().ok()
    }

    pub fn reaches(&self, tip: &str, commit: &str) -> Option<bool> {
        Some(tip == commit || self.0.graph_descendant_of(oid(tip)?, oid(commit)?).ok()?)
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Option<String> {
        self.0.merge_base(oid(a)?, oid(b)?).ok().map(|base| base.to_string())
    }

    pub fn changed_paths(&self, from: &str, to: &str) -> Option<Vec<String>> {
        let diff = self.0.diff_tree_to_tree(Some(&self.tree(from)?), Some(&self.tree(to)?), None).ok()?;
        Some(diff.deltas().filter_map(|delta| delta.new_file().path_bytes()).map(lossy).collect())
    }

    /// The paths that a merge of the two would leave in conflict.
    pub fn conflicts(&self, base: &str, ours: &str, theirs: &str) -> Option<Vec<String>> {
        let merged =
            self.0.merge_trees(&self.tree(base)?, &self.tree(ours)?, &self.tree(theirs)?, None).ok()?;
        let entries = merged
            .conflicts()
            .ok()?
            .flatten()
            .filter_map(|conflict| conflict.our.or(conflict.their).or(conflict.ancestor));
        Some(entries.map(|entry| lossy(&entry.path)).collect())
    }
}

fn oid(id: &str) -> Option<Oid> {
    id.parse().ok()
}
