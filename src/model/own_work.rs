//! A job's own changes as commits, and what has become of those that it has put on a branch.

use serde::{Deserialize, Serialize};

use crate::model::{Branch, CommitId};

/// The commits under `head` that none of `bases` has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnWork {
    pub head: CommitId,
    /// There are several if it has merged a target that no longer holds the commit that it started from.
    pub bases: Vec<CommitId>,
    /// The heads of the earlier parts that it brings again, as the branch that it goes to lacks them.
    pub repeats: Vec<CommitId>,
}

impl OwnWork {
    pub fn new(head: CommitId, bases: Vec<CommitId>) -> Self {
        Self { head, bases, repeats: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.bases == [self.head.clone()]
    }
}

/// The work that one landing has put on a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub target: Branch,
    pub work: OwnWork,
    /// The branch's commit that brought it in. A rebase may have replaced that since.
    pub landed: CommitId,
    /// The landing of its plan, or of the job whose branch `target` is, which has taken it on from there.
    pub carried_by: Option<Box<Part>>,
    /// The earlier parts whose work it has brought again, oldest first.
    pub repeated: Vec<Part>,
    /// The work of other jobs that had landed on this job's branch. It is in `work`, and has a fate of its own.
    pub carries: Vec<OwnWork>,
}

impl Part {
    pub fn new(target: Branch, work: OwnWork, landed: CommitId) -> Self {
        Self { target, work, landed, carried_by: None, repeated: Vec::new(), carries: Vec::new() }
    }
}

/// Whether a commit has a part's changes. It goes by their content, so a rebase or a squash makes no difference.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// It has them, or what others have made of them since.
    Held,
    /// It had them until this commit. `is_revert` says that the commit's message calls it one.
    TakenOut {
        by: CommitId,
        is_revert: bool,
    },
    Missing,
    /// It has some of them, and nothing shows that it ever had all.
    Unknown,
}

impl Standing {
    pub fn taken_out_by(&self) -> Option<&CommitId> {
        if let Self::TakenOut { by, .. } = self { Some(by) } else { None }
    }

    /// Nothing shows that the commit has ever had all the changes.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Missing | Self::Unknown)
    }
}
