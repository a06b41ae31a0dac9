//! The record of a job's work on its target.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{Branch, CommitId, TargetMove, gate::check::LeftOut};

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
    /// The URL of the pull request that merged it. The target here may not have `landed` yet.
    pub pull_request: Option<String>,
}

impl Landing {
    pub(super) fn after(earlier: Option<Self>, merge: MergeRecord) -> Self {
        let MergeRecord { target, taken, landed, target_move, pull_request } = merge;
        let earlier = earlier.filter(|earlier| earlier.target == target).map(|earlier| earlier.moves);
        let moves = earlier.into_iter().flatten().chain(target_move).collect();
        Self { target, taken, landed, moves, onward: None, reverted_by: None, pull_request }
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeStatus {
    Whole,
    /// Its branch has gained commits since.
    HasNewWork,
    /// The target no longer holds its merge.
    Undone,
}

/// One time that a job's commit reached a branch: through the train, by `merge`, or on the forge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergeRecord {
    pub target: Branch,
    pub taken: CommitId,
    pub landed: CommitId,
    /// `None` if the target held the work already.
    pub target_move: Option<TargetMove>,
    pub pull_request: Option<String>,
}
