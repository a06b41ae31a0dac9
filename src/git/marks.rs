//! Recognises a change by its content: the lines that it brings into a file, and those that it takes out.
//!
//! Only a line that one version has and the other lacks is a mark. So marks survive a rebase, a squash and
//! edits around them. All of it blocks, and `None` says that git2 cannot read some object.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use git2::{Oid, Tree};

use super::objects::{Objects, oid};
use crate::model::{CommitId, OwnWork};

/// A larger file is known only by its id.
const MAX_READ: usize = 16 << 20;

/// A change of more files is recognised by the first of them.
const MAX_FILES: usize = 1000;

/// A version of a file: its id and mode. `None` if there is no such file.
type Entry = Option<(Oid, i32)>;

/// The hashes of some lines, each without the space around it.
type Lines = HashSet<u64>;

#[derive(Clone, Default)]
pub struct Marks(pub(super) Vec<FileMarks>);

#[derive(Clone)]
pub(super) struct FileMarks {
    pub path: PathBuf,
    before: Entry,
    after: Entry,
    added: Lines,
    pub removed: Lines,
}

/// How many marks a commit agrees with, and how many it contradicts.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Tally {
    pub present: usize,
    pub absent: usize,
}

impl Tally {
    pub fn has_all(self) -> bool {
        self.present > 0 && self.absent == 0
    }

    pub fn has_none(self) -> bool {
        self.present == 0 && self.absent > 0
    }
}

impl Marks {
    /// Leaves out the marks that `other` has too, for or against.
    pub fn forget(&mut self, other: &Self) {
        self.0.retain_mut(|file| {
            let Some(theirs) = other.0.iter().find(|theirs| theirs.path == file.path) else { return true };
            for lines in [&mut file.added, &mut file.removed] {
                lines.retain(|line| !theirs.added.contains(line) && !theirs.removed.contains(line));
            }
            file.count() > 0
        });
    }
}

impl FileMarks {
    fn count(&self) -> usize {
        self.added.len() + self.removed.len()
    }
}

impl Objects {
    pub(super) fn files_in(&self, commit: &str) -> Option<Files<'_>> {
        Some(Files { objects: self, root: self.tree(commit)?, folders: RefCell::default() })
    }

    pub fn marks(&self, work: &OwnWork) -> Option<Marks> {
        self.marks_in(work, |_| true)
    }

    /// With several bases, what any one of them has is no mark.
    pub(super) fn marks_in(&self, work: &OwnWork, is_wanted: impl Fn(&Path) -> bool) -> Option<Marks> {
        let head = self.files_in(&work.head)?;
        let bases = work.bases.iter().map(|base| self.files_in(base)).collect::<Option<Vec<_>>>()?;
        let mut files = Vec::new();
        for change in self
            .changes(work.bases.first()?, &work.head)?
            .into_iter()
            .filter(|change| is_wanted(&change.file))
            .take(MAX_FILES)
        {
            let path = change.file;
            let after = head.entry(&path);
            let mut added = self.lines(after)?;
            let mut removed = &self.lines(bases[0].entry(&path))? - &added;
            for base in &bases {
                let theirs = self.lines(base.entry(&path))?;
                added.retain(|line| !theirs.contains(line));
                removed.retain(|line| theirs.contains(line));
            }
            let file = FileMarks { before: bases[0].entry(&path), after, path, added, removed };
            if bases.len() == 1 || file.count() > 0 {
                files.push(file);
            }
        }
        Some(Marks(files))
    }

    pub(super) fn tally(&self, files: &[FileMarks], tree: &Files) -> Option<Tally> {
        let mut tally = Tally::default();
        for file in files {
            let found = tree.entry(&file.path);
            if found == file.after {
                tally.present += file.count().max(1);
            } else if found == file.before {
                tally.absent += file.count().max(1);
            } else if file.count() > 0 {
                let lines = self.lines(found)?;
                let present =
                    file.added.intersection(&lines).count() + file.removed.difference(&lines).count();
                tally.present += present;
                tally.absent += file.count() - present;
            }
        }
        Some(tally)
    }

    /// Whether the change from `from` to `to` writes lines of its own into these files.
    pub(super) fn rewrites(&self, files: &[FileMarks], from: &Files, to: &Files) -> Option<bool> {
        for file in files {
            let known = &self.lines(from.entry(&file.path))? | &self.lines(file.before)?;
            if !self.lines(to.entry(&file.path))?.is_subset(&known) {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Whether the change from `from` to `to` puts most of these files' new lines, or one of them whole, elsewhere.
    pub(super) fn moves(&self, files: &[FileMarks], from: &Files, to: &Files) -> Option<bool> {
        let added: Lines = files.iter().flat_map(|file| file.added.iter().copied()).collect();
        let mut moved = Lines::new();
        for change in self.changes(&from.id().to_string(), &to.id().to_string())? {
            let now = to.entry(&change.file);
            if now.is_some() && files.iter().all(|file| file.path != change.file) {
                if files.iter().any(|file| file.after == now) {
                    return Some(true);
                }
                moved.extend(&(&self.lines(now)? - &self.lines(from.entry(&change.file))?) & &added);
            }
        }
        Some(moved.len() * 2 > added.len())
    }

    /// Whether the work brings all of this change, which its base lacks.
    pub fn brings(&self, marks: &Marks, base: &CommitId, head: &CommitId) -> Option<bool> {
        let is_new = !self.tally(&marks.0, &self.files_in(base)?)?.has_all();
        Some(is_new && self.tally(&marks.0, &self.files_in(head)?)?.has_all())
    }

    /// The files in which the work from `base` to `head` takes back what a commit after `since` had done, each with
    /// that commit. `own` are the job's earlier changes, which it may undo. Only the commits under `built_on` count, as `base`
    /// may be a merge of those that has conflict markers in it.
    ///
    /// In a file that was `conflicted`, the job may put lines of its own in the place of a commit's new ones.
    pub fn undone_by(
        &self,
        since: &CommitId,
        built_on: &[CommitId],
        base: &CommitId,
        head: &CommitId,
        own: &[Marks],
        conflicted: &[String],
    ) -> Option<Vec<(String, CommitId)>> {
        const MAX_COMMITS: usize = 500;
        let changed: BTreeSet<_> = self.changes(base, head)?.into_iter().map(|change| change.file).collect();
        let (from, to) = (self.files_in(base)?, self.files_in(head)?);
        let mut walk = self.0.revwalk().ok()?;
        built_on.iter().try_for_each(|commit| walk.push(oid(commit)?).ok())?;
        walk.simplify_first_parent().ok()?;
        walk.hide(oid(since)?).ok()?;
        let mut undone = Vec::new();
        for id in walk.take(MAX_COMMITS) {
            let commit = self.0.find_commit(id.ok()?).ok()?;
            let Ok(parent) = commit.parent_id(0) else { break };
            let landed = OwnWork::new(CommitId(commit.id().to_string()), vec![CommitId(parent.to_string())]);
            let mut marks = self.marks_in(&landed, |path| changed.contains(path))?;
            own.iter().for_each(|own| marks.forget(own));
            for file in marks.0.chunks(1) {
                let path = file[0].path.to_string_lossy().into_owned();
                let is_gone = self.tally(file, &from)?.has_all() && self.tally(file, &to)?.has_none();
                let may_replace = conflicted.contains(&path) && file[0].removed.is_empty();
                if is_gone
                    && !self.moves(file, &from, &to)?
                    && !(may_replace && self.rewrites(file, &from, &to)?)
                {
                    undone.push((path, landed.head.clone()));
                }
            }
        }
        Some(undone)
    }

    /// A binary file, a very large one and a submodule have none.
    fn lines(&self, entry: Entry) -> Option<Lines> {
        let Some((id, _)) = entry.filter(|(_, mode)| *mode != i32::from(git2::FileMode::Commit)) else {
            return Some(Lines::new());
        };
        if self.0.odb().ok()?.read_header(id).ok()?.0 > MAX_READ {
            return Some(Lines::new());
        }
        let blob = self.0.find_blob(id).ok()?;
        let text = if blob.is_binary() { &[] } else { blob.content() };
        let hash = |line: &[u8]| {
            let mut hasher = DefaultHasher::new();
            line.hash(&mut hasher);
            hasher.finish()
        };
        Some(
            text.split(|byte| *byte == b'\n')
                .map(<[u8]>::trim_ascii)
                .filter(|line| !line.is_empty())
                .map(hash)
                .collect(),
        )
    }
}

/// The files of a commit. It remembers the folders that it has opened, as git2 would parse a large one for each file.
pub(super) struct Files<'a> {
    objects: &'a Objects,
    root: Tree<'a>,
    folders: RefCell<HashMap<PathBuf, Option<Tree<'a>>>>,
}

impl Files<'_> {
    fn entry(&self, path: &Path) -> Entry {
        let mut folders = self.folders.borrow_mut();
        let folder = match path.parent().filter(|folder| *folder != Path::new("")) {
            Some(folder) => {
                let open = || self.objects.0.find_tree(self.root.get_path(folder).ok()?.id()).ok();
                folders.entry(folder.to_owned()).or_insert_with(open).as_ref()?
            }
            None => &self.root,
        };
        let found = folder.get_name_bytes(path.file_name()?.as_encoded_bytes())?;
        (found.kind() != Some(git2::ObjectType::Tree)).then(|| (found.id(), found.filemode()))
    }

    pub fn id(&self) -> Oid {
        self.root.id()
    }
}

/// Whether the two have the same versions of these files.
pub(super) fn agree(files: &[FileMarks], one: &Files, other: &Files) -> bool {
    files.iter().all(|file| one.entry(&file.path) == other.entry(&file.path))
}
