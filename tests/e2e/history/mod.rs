//! The history that lands: its style, its messages, the conflicts that need nobody, and reverts.

mod messages;
mod resolve;
mod revert;
mod styles;
mod suspects;

use crate::sandbox::Sandbox;

/// The subjects on main that came after the settings, oldest first.
fn subjects(sb: &Sandbox) -> Vec<String> {
    let settings = sb.git(["log", "-1", "--format=%H", "--", ".mission.yaml"]);
    let log = sb.git(["log", "--topo-order", "--reverse", "--format=%s", &format!("{settings}..main")]);
    log.lines().map(str::to_owned).collect()
}

fn last_message(sb: &Sandbox) -> String {
    sb.git(["log", "-1", "--format=%B", "main"]).trim_end().to_owned()
}

/// A script that commits one file with this subject.
fn commits(file: &str, subject: &str) -> String {
    format!("echo $MISSION_JOB >> {file}; git add {file}; git commit -qm '{subject}'")
}
