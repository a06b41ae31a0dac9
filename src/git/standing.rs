//! Tells whether a branch has the work of a landing, whatever the person has done to its history since.
//!
//! Work that is there in part has been edited, if the branch once had all of it. All of it blocks.

use git2::Commit;

use super::{
    marks::{Marks, Tally, agree},
    objects::{Objects, oid},
};
use crate::model::{CommitId, Part, own_work::Standing};

/// How far back a branch is searched.
const MAX_COMMITS: usize = 2000;

impl Objects {
    /// `None` if git2 cannot read what it takes.
    pub fn standing(&self, part: &Part, marks: &Marks, tip: &CommitId) -> Option<Standing> {
        let now = self.tally(&marks.0, &self.files_in(tip)?)?;
        if now.has_all() || marks.0.is_empty() {
            return Some(Standing::Held);
        }
        let is_in_history = self.reaches(tip, &part.landed) == Some(true);
        if is_in_history && now.present > now.absent {
            return Some(Standing::Held);
        }
        let mut removal = None;
        let mut after = now;
        let mut best = now;
        let is_later = |commit: &Commit| part.work.bases.iter().all(|base| oid(base) != Some(commit.id()));
        for commit in self.line_since(part, tip)?.take_while(is_later) {
            let Some(parent) = self.parent_towards(part, &commit) else { break };
            let tree = self.files_in(&parent.id().to_string())?;
            if agree(&marks.0, &tree, &self.files_in(&commit.id().to_string())?) {
                continue;
            }
            let before = self.tally(&marks.0, &tree)?;
            if removal.is_none() && before.present > after.present {
                removal = self.removal(marks, &parent, &commit, after)?;
            }
            after = before;
            if before.has_all() || before.present > best.present {
                best = before;
            }
            if best.has_all() {
                break;
            }
        }
        let was_there = best.has_all() || is_in_history && !best.has_none();
        Some(match removal {
            Some(removal) if was_there && now.present <= now.absent => removal,
            _ if was_there => Standing::Held,
            _ if now.has_none() || self.reaches(&part.landed, tip) == Some(true) => Standing::Missing,
            _ => Standing::Unknown,
        })
    }

    /// The same, if the branch has had these `former` tips.
    pub fn standing_after_any_rewrite(
        &self,
        part: &Part,
        marks: &Marks,
        tip: &CommitId,
        former: &[CommitId],
    ) -> Option<Standing> {
        let standing = self.standing(part, marks, tip)?;
        if !standing.is_absent() || former.is_empty() {
            return Some(standing);
        }
        Some(self.standing_before_squash(part, marks, tip, former).unwrap_or(standing))
    }

    /// The standing at a tip whose history the person has squashed, with edits of their own. One of the branch's
    /// `former` tips then has the same files as a commit of the new history, and still has the old one.
    fn standing_before_squash(
        &self,
        part: &Part,
        marks: &Marks,
        tip: &CommitId,
        former: &[CommitId],
    ) -> Option<Standing> {
        let trees: Vec<_> = self.line_since(part, tip)?.map(|commit| commit.tree_id()).collect();
        let now = self.tally(&marks.0, &self.files_in(tip)?)?;
        let is_twin = |old: &&CommitId| {
            let Some(tree) = self.files_in(old).filter(|tree| trees.contains(&tree.id())) else {
                return false;
            };
            self.tally(&marks.0, &tree) == Some(now) && self.reaches(old, &part.landed) == Some(true)
        };
        self.standing(part, marks, former.iter().find(is_twin)?)
    }

    /// The first parent, unless only the second has the landing, as when the branch was merged into another and then
    /// moved on to that.
    fn parent_towards<'a>(&self, part: &Part, commit: &Commit<'a>) -> Option<Commit<'a>> {
        let has_landing =
            |parent: &Commit| self.reaches(&parent.id().to_string(), &part.landed) == Some(true);
        let first = commit.parent(0).ok()?;
        Some(
            commit
                .parent(1)
                .ok()
                .filter(|second| has_landing(second) && !has_landing(&first))
                .unwrap_or(first),
        )
    }

    /// `tip` and those parents, back to where the part began.
    fn line_since<'a>(&'a self, part: &'a Part, tip: &CommitId) -> Option<impl Iterator<Item = Commit<'a>>> {
        let bases: Vec<_> =
            part.work.bases.iter().filter_map(|base| self.0.find_commit(oid(base)?).ok()).collect();
        let began = bases.iter().map(|base| base.time().seconds()).min()?;
        // The commits that we make on top of a tip have no date.
        let is_ours = |commit: &Commit| commit.time().seconds() == 0;
        let line = std::iter::successors(self.0.find_commit(oid(tip)?).ok(), |child| {
            self.parent_towards(part, child)
        });
        Some(
            line.take(MAX_COMMITS)
                .take_while(move |commit| commit.time().seconds() >= began || is_ours(commit)),
        )
    }

    /// Whether the commit, which leaves only this much of the work, takes it out. Rewriting or moving it does not.
    fn removal(
        &self,
        marks: &Marks,
        parent: &Commit,
        commit: &Commit,
        left: Tally,
    ) -> Option<Option<Standing>> {
        let message = String::from_utf8_lossy(commit.message_bytes());
        let is_revert = message.starts_with("Revert ") || message.contains("This reverts commit ");
        let from = self.files_in(&parent.id().to_string())?;
        let to = self.files_in(&commit.id().to_string())?;
        let takes_out = if is_revert {
            left.present <= left.absent
        } else {
            left.has_none() && !self.rewrites(&marks.0, &from, &to)? && !self.moves(&marks.0, &from, &to)?
        };
        Some(takes_out.then(|| Standing::TakenOut { by: CommitId(commit.id().to_string()), is_revert }))
    }
}
