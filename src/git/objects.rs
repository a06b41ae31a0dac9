//! git2, on object stores alone, which also works where refs are in a reftable.
//!
//! It misses objects in partial and shallow clones, so every answer may be "unknown". All of it blocks.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use git2::{DiffDelta, DiffOptions, FileMode, Odb, Oid, Repository, Tree};

use super::{Change, lossy};
use crate::{
    model::{CommitId, Result, TreeId, concerns::file::Content},
    system::blocking,
};

const MAX_MERGED: usize = 1 << 20;
const MAX_STRAIGHT: usize = 200;

pub struct Objects(pub(super) Repository);

/// Some files of a merge's base and its two sides.
pub struct Excerpts<'a>([Tree<'a>; 3]);

impl Excerpts<'_> {
    pub fn ids(&self) -> [String; 3] {
        self.0.each_ref().map(|tree| tree.id().to_string())
    }
}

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

    /// Asks one question of a repository's objects, off the async runtime.
    pub async fn read<T: Send + 'static>(
        git_dir: &Path,
        question: impl FnOnce(&Self) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let store = git_dir.join("objects");
        blocking(move || Ok(Self::open(&[store]).as_ref().and_then(question))).await
    }

    /// The tree with this id, or that of the commit with this id.
    pub(super) fn tree(&self, id: &str) -> Option<Tree<'_>> {
        self.0.find_object(oid(id)?, None).ok()?.peel_to_tree().ok()
    }

    pub fn reaches(&self, tip: &str, commit: &str) -> Option<bool> {
        Some(
            self.leads_straight_to(tip, commit)?
                || self.0.graph_descendant_of(oid(tip)?, oid(commit)?).ok()?,
        )
    }

    /// Whether `commit` is `tip` or one of its latest first parents. That is the usual way to reach a commit,
    /// and reads far fewer than a full search. False tells nothing, as dates may be wrong.
    fn leads_straight_to(&self, tip: &str, commit: &str) -> Option<bool> {
        let goal = self.0.find_commit(oid(commit)?).ok()?;
        let tip = self.0.find_commit(oid(tip)?).ok()?;
        let line = std::iter::successors(Some(tip), |child| child.parent(0).ok()).take(MAX_STRAIGHT);
        let mut recent = line.take_while(|one| one.time().seconds() >= goal.time().seconds());
        Some(recent.any(|one| one.id() == goal.id()))
    }

    /// Those of the `commits` that one walk down from `tip` meets. It goes no further back than the oldest of
    /// them, and dates may be wrong, so `tip` may reach the others too.
    pub fn find_under(&self, tip: &str, commits: &[CommitId]) -> Option<HashSet<CommitId>> {
        let sought: Vec<_> = commits.iter().filter_map(|id| self.0.find_commit(oid(id)?).ok()).collect();
        let oldest = sought.iter().map(|commit| commit.time().seconds()).min()?;
        let mut met = HashSet::new();
        let mut pending = vec![self.0.find_commit(oid(tip)?).ok()?];
        while let Some(commit) = pending.pop() {
            if commit.time().seconds() >= oldest && met.insert(commit.id()) {
                pending.extend(commit.parents());
            }
        }
        let found = sought.iter().filter(|commit| met.contains(&commit.id()));
        Some(found.map(|commit| CommitId(commit.id().to_string())).collect())
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Option<String> {
        self.0.merge_base(oid(a)?, oid(b)?).ok().map(|base| base.to_string())
    }

    /// The tree of `commit`, if merging it into `onto` is plainly a fast-forward.
    pub fn fast_forward(&self, onto: &str, commit: &str) -> Option<TreeId> {
        if self.leads_straight_to(commit, onto)? { self.tree_id(commit) } else { None }
    }

    /// The same as `Git::changes`.
    pub fn changes(&self, from: &str, to: &str) -> Option<Vec<Change>> {
        let mut options = DiffOptions::new();
        let options = Some(options.include_typechange(true));
        let diff = self.0.diff_tree_to_tree(Some(&self.tree(from)?), Some(&self.tree(to)?), options).ok()?;
        let change = |delta: DiffDelta| {
            let file = delta.new_file();
            let submodule = (file.mode() == FileMode::Commit).then(|| CommitId(file.id().to_string()));
            let blob = |file: git2::DiffFile| {
                (file.exists() && file.mode() != FileMode::Commit).then(|| file.id().to_string())
            };
            Some(Change {
                blobs: [blob(delta.old_file()), blob(delta.new_file())],
                path: lossy(file.path_bytes()?),
                file: file.path()?.to_owned(),
                is_new: delta.status() == git2::Delta::Added,
                submodule,
            })
        };
        diff.deltas().map(change).collect()
    }

    pub fn tree_id(&self, commit: &str) -> Option<TreeId> {
        self.tree(commit).map(|tree| TreeId(tree.id().to_string()))
    }

    /// The same as `Git::files_of`.
    pub fn files(&self, commit: &str) -> Option<Vec<(String, String)>> {
        let mut files = Vec::new();
        let mut folders = vec![(String::new(), self.tree(commit)?)];
        while let Some((prefix, tree)) = folders.pop() {
            for entry in &tree {
                let path = format!("{prefix}{}", String::from_utf8_lossy(entry.name_bytes()));
                match entry.kind()? {
                    git2::ObjectType::Tree => folders.push((path + "/", self.0.find_tree(entry.id()).ok()?)),
                    git2::ObjectType::Blob => files.push((path, entry.id().to_string())),
                    _ => {}
                }
            }
        }
        Some(files)
    }

    /// The id of the file at this path. The inner `None` says that there is none.
    pub fn file_id(&self, commit: &str, path: &str) -> Option<Option<String>> {
        let entry = self.tree(commit)?.get_path(Path::new(path)).ok();
        let file = entry.filter(|entry| entry.kind() == Some(git2::ObjectType::Blob));
        Some(file.map(|file| file.id().to_string()))
    }

    /// A blob's size, and its text if it has no more than `limit` bytes.
    pub fn content(&self, id: &str, limit: u64) -> Option<Content> {
        let size = self.0.odb().ok()?.read_header(oid(id)?).ok()?.0 as u64;
        let text = if size <= limit { Some(lossy(self.0.find_blob(oid(id)?).ok()?.content())) } else { None };
        Some(Content { id: id.to_owned(), size, text })
    }

    pub fn changed_paths(&self, from: &str, to: &str) -> Option<Vec<String>> {
        Some(self.changes(from, to)?.into_iter().map(|change| change.path).collect())
    }

    /// The paths that a commit changed from its first parent.
    pub fn introduced(&self, commit: &str) -> Option<Vec<String>> {
        self.changed_paths(&self.0.find_commit(oid(commit)?).ok()?.parent_id(0).ok()?.to_string(), commit)
    }

    /// For a merge's base and its two sides, a tree of just `paths`. Merging those is quick in any
    /// repository. There are none if a side lacks a path: only the whole trees can tell a rename.
    pub fn excerpts(&self, [base, ours, theirs]: [&str; 3], paths: &[String]) -> Option<Excerpts<'_>> {
        let trees = [self.tree(base)?, self.tree(ours)?, self.tree(theirs)?];
        let is_on_both_sides =
            |path: &String| trees[1..].iter().all(|tree| tree.get_path(Path::new(path)).is_ok());
        if !paths.iter().all(is_on_both_sides) {
            return None;
        }
        let [base, ours, theirs] = trees.each_ref().map(|tree| self.numbered(tree, paths));
        Some(Excerpts([base?, ours?, theirs?]))
    }

    /// Which of the `paths` of these excerpts a merge would leave in conflict. It is unknown if a file is
    /// large, as git2 takes many times a file's size in memory.
    pub fn conflicts(&self, excerpts: &Excerpts, paths: &[String]) -> Option<Vec<String>> {
        let store = self.0.odb().ok()?;
        for entry in excerpts.0.iter().flatten() {
            if store.read_header(entry.id()).ok()?.0 > MAX_MERGED {
                return None;
            }
        }
        let path_of = |number: &String| paths.get(number.parse::<usize>().ok()?).cloned();
        self.merge(&excerpts.0)?.iter().map(path_of).collect()
    }

    /// The base's version of the excerpts' file with this number, ours and theirs. One that is missing is empty.
    pub fn contents(&self, excerpts: &Excerpts, number: usize) -> Option<[Vec<u8>; 3]> {
        let read = |tree: &Tree| match tree.get_name(&number.to_string()) {
            Some(entry) => Some(self.0.find_blob(entry.id()).ok()?.content().to_vec()),
            None => Some(Vec::new()),
        };
        let [base, ours, theirs] = excerpts.0.each_ref().map(read);
        Some([base?, ours?, theirs?])
    }

    /// A flat tree of just these files, each named by its index.
    fn numbered(&self, tree: &Tree, paths: &[String]) -> Option<Tree<'_>> {
        let mut builder = self.0.treebuilder(None).ok()?;
        for (number, path) in paths.iter().enumerate() {
            if let Ok(entry) = tree.get_path(Path::new(path)) {
                builder.insert(number.to_string(), entry.id(), entry.filemode()).ok()?;
            }
        }
        self.0.find_tree(builder.write().ok()?).ok()
    }

    fn merge(&self, [base, ours, theirs]: &[Tree; 3]) -> Option<Vec<String>> {
        let merged = self.0.merge_trees(base, ours, theirs, None).ok()?;
        let conflicts = merged.conflicts().ok()?.flatten();
        let entries = conflicts.filter_map(|sides| sides.ancestor.or(sides.our).or(sides.their));
        Some(entries.map(|entry| lossy(&entry.path)).collect())
    }
}

pub(super) fn oid(id: &str) -> Option<Oid> {
    id.parse().ok()
}
