//! The reasons for which work may not leave its worktree until a person waives them.

use serde::{Deserialize, Serialize};

use crate::model::concerns::concern::{Concern, summarise};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Objection {
    /// Its agent failed in this way, so nothing says that the work is whole.
    Crashed(String),
    /// It changes a file outside its touch set.
    Strayed(Stray),
    /// It differs in this way from the commit that the person has approved.
    Changed(String),
    Concern(Concern),
    /// Why landing it may bring more, or less, than the person expects.
    Doubt(String),
    /// Its agent has asked for a person's review, or has exited without a report.
    Asked(String),
    /// Its reviewer agent has yet to answer.
    Unreviewed,
    /// What its reviewer agent has done in place of approving it.
    Reviewer(String),
    /// Its plan asks before each merge.
    Supervisor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stray {
    pub path: String,
    /// The id of the file's content, so that a waiver covers no later change. `None` if the job deletes it.
    pub content: Option<String>,
}

impl Objection {
    pub fn stray(&self) -> Option<&Stray> {
        if let Self::Strayed(stray) = self { Some(stray) } else { None }
    }
}

pub fn strayed_paths(objections: &[Objection]) -> Vec<String> {
    objections.iter().filter_map(Objection::stray).map(|stray| stray.path.clone()).collect()
}

/// One approval waives them all, so all are told.
pub fn describe_objections(objections: &[Objection]) -> String {
    let (mut first, mut concerns, mut last) = (Vec::new(), Vec::new(), Vec::new());
    for objection in objections {
        match objection {
            Objection::Crashed(how) => first.push(format!("failed: {how}")),
            Objection::Changed(how) => first.push(how.clone()),
            Objection::Concern(concern) => concerns.push(concern),
            Objection::Strayed(stray) => {
                last.push(format!("it changes {} outside its touch set", stray.path))
            }
            Objection::Doubt(why) | Objection::Asked(why) => last.push(why.clone()),
            Objection::Reviewer(outcome) => last.push(format!("its reviewer {outcome}")),
            Objection::Unreviewed | Objection::Supervisor => {}
        }
    }
    match [first, summarise(concerns), last].concat().join("; ") {
        told if !told.is_empty() => told,
        _ if objections.contains(&Objection::Unreviewed) => "its reviewer has yet to answer".to_owned(),
        _ => "approve to merge it".to_owned(),
    }
}
