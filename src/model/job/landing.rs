//! The record of a job's work on each branch that it has reached.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{Branch, CommitId, OwnWork, Part, TargetMove, gate::check::LeftOut, job::Work};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub target: Branch,
    /// The job's commit that was merged.
    pub taken: CommitId,
    /// The target's commit that brought it in.
    pub landed: CommitId,
    /// Each time that its work reached this target, oldest first. It may lack those before format 2.
    pub moves: Vec<TargetMove>,
    /// Where its plan has taken the work from there.
    pub onward: Option<Branch>,
    /// The job that has taken its work out again.
    pub reverted_by: Option<String>,
    /// The commit that has taken its work out again, as git last showed it.
    pub taken_out_by: Option<CommitId>,
    /// The branch no longer has all of the work, as after a reset.
    pub is_undone: bool,
    /// The URL of the pull request that merged it. The target here may not have `landed` yet.
    pub pull_request: Option<String>,
}

impl Landing {
    fn after(earlier: Option<Self>, merge: MergeRecord) -> Self {
        let MergeRecord { target, taken, landed, target_move, pull_request } = merge;
        let moves = earlier.into_iter().flat_map(|earlier| earlier.moves).chain(target_move).collect();
        Self {
            target,
            taken: taken.head,
            landed,
            moves,
            onward: None,
            reverted_by: None,
            taken_out_by: None,
            is_undone: false,
            pull_request,
        }
    }

    /// The branch that has the work now.
    pub fn branch(&self) -> &Branch {
        self.onward.as_ref().unwrap_or(&self.target)
    }

    /// The name of the job that has reverted it, or else the commit that did.
    pub fn reverter(&self) -> Option<String> {
        self.reverted_by.clone().or(self.taken_out_by.as_ref().map(|commit| commit.short().to_owned()))
    }

    pub fn resolved(&self) -> Vec<String> {
        let all: BTreeSet<_> = self.moves.iter().flat_map(|target_move| &target_move.resolved).collect();
        all.into_iter().cloned().collect()
    }

    /// The checks that its latest work did not have to pass.
    pub fn left_out(&self) -> &[LeftOut] {
        self.moves.last().map_or(&[], |target_move| &target_move.left_out)
    }
}

/// What has become of a merged job's work. Branches move without us.
#[derive(Clone, Debug, PartialEq)]
pub enum MergeStatus {
    Stands {
        /// Its own branch has gained commits since.
        has_new_work: bool,
        taken_out_by: Option<CommitId>,
    },
    /// The target was reset or rewritten, and lacks some or all of it.
    Undone,
}

/// One time that a job's commit reached a branch: through the train, by `merge`, or on the forge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergeRecord {
    pub target: Branch,
    pub taken: OwnWork,
    pub landed: CommitId,
    /// `None` if the target held the work already.
    pub target_move: Option<TargetMove>,
    pub pull_request: Option<String>,
}

impl Work {
    /// Its latest landing, unless that was undone.
    pub fn landing(&self) -> Option<&Landing> {
        self.landings.last().filter(|landing| !landing.is_undone)
    }

    pub(in crate::model) fn landing_mut(&mut self) -> Option<&mut Landing> {
        self.landings.last_mut()
    }

    /// Its latest landing that has reached this branch, whatever has become of it.
    pub fn landing_on(&self, branch: &Branch) -> Option<&Landing> {
        self.landings.iter().rfind(|landing| landing.target == *branch || landing.branch() == branch)
    }

    /// It was asked to land on this branch, which has its work already. That now counts as its latest landing.
    pub fn confirm_landing_on(&mut self, branch: &Branch) {
        let at = self.landings.iter().rposition(|landing| landing.branch() == branch && !landing.is_undone);
        if let Some(at) = at {
            self.landings[at..].rotate_left(1);
        }
    }

    /// What it has landed on `branch` has gone on from there with `carrier`.
    pub(in crate::model) fn go_on_with(&mut self, branch: &Branch, carrier: &Part) {
        for landing in self.landings.iter_mut().filter(|landing| landing.target == *branch) {
            landing.onward = Some(carrier.target.clone());
        }
        for own in self.parts.iter_mut().filter(|own| own.target == *branch) {
            own.carried_by = Some(Box::new(Part::new(
                carrier.target.clone(),
                carrier.work.clone(),
                carrier.landed.clone(),
            )));
        }
    }

    /// The branch has all of its work, so the revert is no longer there.
    pub fn forget_revert(&mut self) {
        self.landing_mut().into_iter().for_each(|landing| landing.reverted_by = None);
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Those that it has put on this branch. Each builds on the one before.
    pub fn parts_on(&self, branch: &Branch) -> Vec<Part> {
        self.parts.iter().filter(|part| part.target == *branch).cloned().collect()
    }

    /// The new part takes the place of those that it repeats.
    pub(in crate::model) fn add_part(&mut self, target: &Branch, work: &OwnWork, landed: &CommitId) {
        let is_repeated = |part: &Part| work.repeats.contains(&part.work.head);
        let mut repeated = Vec::new();
        for mut part in self.parts.iter().filter(|part| is_repeated(part)).cloned() {
            repeated.append(&mut part.repeated);
            repeated.push(part);
        }
        self.parts.retain(|part| part.target != *target || !is_repeated(part));
        if !work.is_empty() {
            let work = OwnWork::new(work.head.clone(), work.bases.clone());
            let carries = repeated.iter().flat_map(|part| part.carries.clone()).collect();
            self.parts.push(Part { repeated, carries, ..Part::new(target.clone(), work, landed.clone()) });
        }
    }

    pub(super) fn add_landing(&mut self, merge: MergeRecord) {
        self.add_part(&merge.target, &merge.taken, &merge.landed);
        let earlier = self.landings.extract_if(.., |landing| landing.target == merge.target).next();
        self.landings.push(Landing::after(earlier, merge));
    }
}
