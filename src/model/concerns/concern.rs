//! Something in a job's changes that a person should see before it lands.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::{text, words};

const MAX_MESSAGE: usize = 500;

words! {
    pub enum ConcernKind { TestsWeakened, GateChanged, ProtectedPath, SuspectFile, NoChanges, Unchecked }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concern {
    pub kind: ConcernKind,
    /// Empty for `NoChanges`.
    pub path: String,
    /// What the job does there, with the evidence.
    pub message: String,
}

impl Concern {
    pub fn new(kind: ConcernKind, path: &str, message: impl AsRef<str>) -> Self {
        Self { kind, path: path.to_owned(), message: text::one_line(message.as_ref(), MAX_MESSAGE) }
    }

    pub fn no_changes() -> Self {
        Self::new(ConcernKind::NoChanges, "", "no changes against its target")
    }
}

/// One short clause for each kind.
pub fn summarise<'a>(concerns: impl IntoIterator<Item = &'a Concern>) -> Vec<String> {
    let mut by_kind = BTreeMap::<_, BTreeSet<_>>::new();
    for concern in concerns {
        by_kind.entry(concern.kind).or_default().insert(&concern.path);
    }
    let clause = |(kind, paths): (ConcernKind, BTreeSet<&String>)| {
        let paths = text::list(&Vec::from_iter(paths));
        match kind {
            ConcernKind::TestsWeakened => format!("it weakens tests in {paths}"),
            ConcernKind::GateChanged => format!("it changes {paths}, on which the checks depend"),
            ConcernKind::ProtectedPath => format!("it changes the protected {paths}"),
            ConcernKind::SuspectFile => format!("it adds {paths}"),
            ConcernKind::Unchecked => format!("it changes {paths}, whose tests the gate does not run"),
            ConcernKind::NoChanges => "it made no changes".to_owned(),
        }
    };
    by_kind.into_iter().map(clause).collect()
}
