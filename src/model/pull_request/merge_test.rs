//! mission's own test of a pull request's head on its base, which comes before every merge.

use serde::{Deserialize, Serialize};

use crate::model::{CommitId, Failure};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergeTest {
    pub head: CommitId,
    /// The base's tip as the forge had it. A test counts only until that changes.
    pub seen_base: Option<CommitId>,
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Passed {
        base: CommitId,
        /// A workflow of the project's that should run for it.
        due_workflow: Option<String>,
    },
    /// It conflicts with the base, or a check is red.
    Failed(Failure),
    /// What others have pushed raises these.
    Concerns(Vec<String>),
    /// It could not be judged, for this reason.
    Unknown(String),
}

/// One push of mission's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Push {
    /// What the branch had before. `None`: nothing, or nothing that was kept.
    pub onto: Option<CommitId>,
    pub head: CommitId,
}

/// The stretches of the branch that others have pushed, as pairs of commits. `None` stands for the base.
pub fn pushed_by_others<'a>(
    pushes: &'a [Push],
    head: &'a CommitId,
) -> Vec<(Option<&'a CommitId>, &'a CommitId)> {
    let mut stretches = Vec::new();
    let mut ours = None;
    for push in pushes {
        match &push.onto {
            None => stretches.clear(),
            Some(onto) if Some(onto) != ours => stretches.push((ours, onto)),
            Some(_) => {}
        }
        ours = Some(&push.head);
    }
    stretches.extend((ours != Some(head)).then_some((ours, head)));
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_others_pushed_is_found_below_and_above_our_own_pushes() {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|id| CommitId(id.to_owned()));
        let pushes = [Push { onto: None, head: a.clone() }, Push { onto: Some(b.clone()), head: c.clone() }];
        assert_eq!(pushed_by_others(&pushes[..1], &a), []);
        assert_eq!(pushed_by_others(&pushes, &d), [(Some(&a), &b), (Some(&c), &d)]);
    }
}
