//! The daemon's actions as calls of our tools, which is all that a model can make.

use serde_json::json;

use crate::proto::{Action, action_kind::Enum as Kind};

/// One line for each, best first. `job` is the name of the job that they concern, if any.
pub fn describe(actions: &[Action], job: &str) -> String {
    let mut lines: Vec<_> = actions.iter().filter_map(|action| call(action, job)).collect();
    lines.dedup();
    lines.join("\n")
}

/// `None` for an action that no tool performs, and that is not worth a word to the user either.
fn call(action: &Action, name: &str) -> Option<String> {
    let plan = &action.plan_id;
    let is_for_plan = action.job_id.is_empty();
    let is_planned = !plan.is_empty();
    let (tool, arguments) = match action.kind() {
        Kind::Allow | Kind::AllowAlways | Kind::Deny => {
            return Some("ask the user to allow or deny it; no tool may".to_owned());
        }
        Kind::Answer | Kind::Doctor | Kind::RaiseBudget | Kind::Mend => return Some(ask_user(action)),
        Kind::Sync if is_for_plan => return Some(ask_user(action)),
        Kind::Approve | Kind::Retry if is_for_plan => ("mc_plan_approve", json!({ "plan": plan })),
        Kind::Approve | Kind::Accept if is_planned => {
            ("mc_plan_approve", json!({ "plan": plan, "job": name }))
        }
        Kind::Repair if is_planned => ("mc_plan_approve", json!({ "plan": plan, "repair": name })),
        Kind::Retry if is_planned => ("mc_plan_approve", json!({ "plan": plan, "retry": name })),
        Kind::Skip => ("mc_plan_approve", json!({ "plan": plan, "skip": name })),
        Kind::Approve if action.accepts => ("mc_land", json!({ "names": [name], "accept": true })),
        Kind::Approve | Kind::Retry | Kind::Land => ("mc_land", json!({ "names": [name] })),
        Kind::Accept | Kind::Take => ("mc_land", json!({ "names": [name], "accept": true })),
        Kind::CancelLanding => ("mc_land", json!({ "names": [name], "cancel": true })),
        Kind::Repair => ("mc_resume", json!({ "name": name, "repair": true })),
        Kind::Resume => ("mc_resume", json!({ "name": name })),
        Kind::Send if action.resumes => ("mc_resume", json!({ "name": name, "message": "TEXT" })),
        Kind::Send => ("mc_send", json!({ "name": name, "text": "TEXT", "queue": true })),
        Kind::Sync => ("mc_sync", json!({ "name": name })),
        Kind::Kill => ("mc_kill", json!({ "name": name })),
        Kind::Cleanup => ("mc_cleanup", json!({ "name": name })),
        Kind::Attach => ("mc_attach", json!({ "name": name })),
        Kind::Capture => ("mc_capture", json!({ "name": name })),
        Kind::Diff => ("mc_diff", json!({ "name": name })),
        Kind::Seen | Kind::DropMessages | Kind::Test | Kind::TestLog | Kind::Unspecified => return None,
    };
    Some(format!("{}: {tool} {arguments}", action.label))
}

fn ask_user(action: &Action) -> String {
    format!("{}: ask the user to run `{}`", action.label, action.command)
}
