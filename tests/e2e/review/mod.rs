//! Review: concerns, approvals of one commit, comments, idle agents' work, and reviewer agents.

mod approvals;
mod cheats;
mod comments;
mod concerns;
mod landings;
mod reviewers;
mod view;

use serde_json::Value;

use crate::sandbox::{Fields, Sandbox};

const TESTS: &str =
    "def test_rate():\n    assert rate() == 20\n\n\ndef test_other():\n    assert other() == 1\n";
const DROPS_A_TEST: &str = "sed -i 1,4d tests/test_vat.py";

/// A project with two tests. Its agent `briefed` takes the brief, and runs its prompt's first line.
fn project(settings: &str) -> Sandbox {
    let sb = Sandbox::new();
    sb.stand_in("briefed", r#"cp "$1" ~/"$MISSION_JOB.prompt"; eval "$(head -n 1 "$1")""#);
    sb.user_config("agent: shell\nagents: {briefed: {command: [briefed, '{promptFile}'], brief: true}}");
    let tests = if settings.contains("testCommand") { "" } else { "testCommand: 'true'\n" };
    let settings = format!("{tests}{settings}\n");
    sb.commit_files(&[("tests/test_vat.py", TESTS), ("vat", "20\n"), (".mission.yaml", &settings)]);
    sb
}

/// The concerns of a job or a checkpoint, each as "kind path".
fn concerns(holder: &Value) -> Vec<String> {
    let brief = |one: &Value| format!("{} {}", one.text("kind"), one.text("path")).trim().to_owned();
    holder.list("concerns").iter().map(brief).collect()
}

/// Waits until the job waits for a person's approval, and gives the checkpoint.
#[track_caller]
fn held(sb: &Sandbox, name: &str) -> Value {
    sb.mission(["wait", name]).exits(3);
    let mut job = sb.job(name);
    assert_eq!([&job["state"], &job["checkpoint"]["kind"]], ["completed", "pre_merge"], "{job:#}");
    job["checkpoint"].take()
}
