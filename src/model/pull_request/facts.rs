//! What the forge says of a pull request.

use serde::{Deserialize, Serialize};

use crate::model::{Branch, CommitId, words};

words! {
    pub enum Checks { None, Passing, Pending, Failing }
}

words! {
    pub enum Status { Open, Merged, Closed }
}

words! {
    /// Whether the forge would merge it.
    pub enum Mergeability { NotYet, Clear, Conflicts }
}

words! {
    pub enum Approval { GivenOrNotNeeded, Awaited, ChangesRequested }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub status: Status,
    pub head: CommitId,
    pub draft: bool,
    pub mergeability: Mergeability,
    pub checks: Checks,
    pub approval: Approval,
    /// The branch that it would merge into. Format 1 has none on record.
    pub base: Option<Branch>,
    /// The base's commit that brought it in.
    pub merged_as: Option<CommitId>,
    /// For people: what else keeps it from merging, or what cannot be read of it.
    pub remark: Option<String>,
    #[serde(flatten)]
    pub words: ForgeWords,
}

/// The same facts as the forge put them. They are only passed on to clients.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ForgeWords {
    pub state: String,
    pub mergeable: String,
    pub merge_state: String,
    pub review: String,
}

/// The facts of a pull request that is ready to merge.
#[cfg(test)]
pub fn ready() -> Facts {
    Facts {
        status: Status::Open,
        head: CommitId("abc".into()),
        draft: false,
        mergeability: Mergeability::Clear,
        checks: Checks::Passing,
        approval: Approval::GivenOrNotNeeded,
        base: None,
        merged_as: None,
        remark: None,
        words: ForgeWords::default(),
    }
}
