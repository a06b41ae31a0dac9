//! Something in a job's changes that a person should see before it lands.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::{text, words};

const MAX_MESSAGE: usize = 500;

words! {
    pub enum ConcernKind { TestsWeakened, GateChanged, ProtectedPath, SuspectFile, NoChanges, Unchecked, ConflictMarkers, StrayGitlink, UndoesWork, MigrationClash, Stash }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concern {
    pub kind: ConcernKind,
    /// Empty for `NoChanges`.
    pub path: String,
    /// What the job does there, with the evidence.
    pub message: String,
    /// It is about a key, a password or a file of them.
    pub is_secret: bool,
}

impl ConcernKind {
    /// Whether it also holds an agent that gets no brief, such as a script. The others may be what that was run for.
    pub fn holds_scripts(self) -> bool {
        !matches!(
            self,
            Self::TestsWeakened | Self::ProtectedPath | Self::SuspectFile | Self::NoChanges | Self::Unchecked
        )
    }
}

impl Concern {
    pub fn new(kind: ConcernKind, path: &str, message: impl AsRef<str>) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            message: text::one_line(message.as_ref(), MAX_MESSAGE),
            is_secret: false,
        }
    }

    pub fn secret(path: &str, message: impl AsRef<str>) -> Self {
        Self { is_secret: true, ..Self::new(ConcernKind::SuspectFile, path, message) }
    }

    /// A leak or a loss holds the work whatever `review.hold` says.
    pub fn always_holds(&self) -> bool {
        self.is_secret || self.kind == ConcernKind::Stash
    }

    pub fn no_changes() -> Self {
        Self::new(ConcernKind::NoChanges, "", "no changes against its target")
    }
}

/// One short clause for each kind.
pub fn summarise<'a>(concerns: impl IntoIterator<Item = &'a Concern>) -> Vec<String> {
    let mut by_kind = BTreeMap::<_, BTreeSet<_>>::new();
    for concern in concerns {
        by_kind.entry((concern.kind, concern.is_secret)).or_default().insert(&concern.path);
    }
    let clause = |((kind, is_secret), paths): ((ConcernKind, bool), BTreeSet<&String>)| {
        let paths = text::list(&Vec::from_iter(paths));
        match kind {
            ConcernKind::TestsWeakened => format!("it weakens tests in {paths}"),
            ConcernKind::GateChanged => format!("it changes {paths}, on which the checks depend"),
            ConcernKind::ProtectedPath => format!("it changes the protected {paths}"),
            ConcernKind::SuspectFile if is_secret => format!("it adds {paths}, which may hold a secret"),
            ConcernKind::SuspectFile => format!("it adds {paths}"),
            ConcernKind::Unchecked => format!("it changes {paths}, whose tests the gate does not run"),
            ConcernKind::NoChanges => "it made no changes".to_owned(),
            ConcernKind::ConflictMarkers => format!("it leaves conflict markers in {paths}"),
            ConcernKind::StrayGitlink => {
                format!("it adds {paths} as a link to a repository that is no submodule")
            }
            ConcernKind::UndoesWork => format!("it undoes work in {paths} that landed after it began"),
            ConcernKind::MigrationClash => format!("another migration has the number of {paths}"),
            ConcernKind::Stash => format!("it has left work in the stash, or taken some from there: {paths}"),
        }
    };
    by_kind.into_iter().map(clause).collect()
}
