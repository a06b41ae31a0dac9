//! `--auto`: which command lines get an agent's no-confirmation flags.

use serde_json::Value;

use super::scripted::{Puppet, as_job, record, sandbox};
use crate::sandbox::{Sandbox, eventually_some};

const CODEX_AUTO: &str = "--dangerously-bypass-approvals-and-sandbox";

fn with_stand_ins() -> Sandbox {
    let sb = sandbox();
    for name in ["codex", "claude", "mine"] {
        sb.stand_in(
            name,
            r#"echo "$*" | tr '\n' ' ' | sed 's/$/\n/' >> "$HOME/$MISSION_JOB.args"; exec puppet"#,
        );
    }
    sb
}

fn args(sb: &Sandbox, job: &str, run: usize) -> String {
    eventually_some("the agent starts", || record(sb, job, "args").get(run).cloned())
}

#[test]
fn auto_is_off_by_default_lasts_through_a_resume_and_passes_only_to_children_of_the_same_agent() {
    let sb = with_stand_ins();
    let manual = Puppet::launch_as(&sb, "manual", "codex");
    sb.user_config("auto: true");
    let auto = Puppet::launch_as(&sb, "auto", "codex");
    for (name, puppet, expected) in [("manual", manual, false), ("auto", auto, true)] {
        let prompt = serde_json::json!({"hook_event_name": "UserPromptSubmit", "session_id": "S1"});
        puppet.hook_call(prompt).run().ok();
        sb.mission(["kill", name]).ok();
        sb.user_config(&format!("auto: {}", !expected));
        sb.kill_daemon();
        sb.mission(["resume", name]).ok();
        assert!(args(&sb, name, 1).starts_with("resume S1 --no-daemon"));
        assert_eq!([0, 1].map(|run| args(&sb, name, run).contains(CODEX_AUTO)), [expected; 2], "{name}");
    }

    let parent: Value = sb.json(["launch", "parent", "--agent", "codex", "--auto"])["job"].take();
    as_job(&sb, &parent, ["launch", "same"]).run().ok();
    as_job(&sb, &parent, ["launch", "other", "--agent", "claude"]).run().ok();
    assert!(args(&sb, "same", 0).contains(CODEX_AUTO));
    assert!(!args(&sb, "other", 0).contains("--dangerously"));
}
