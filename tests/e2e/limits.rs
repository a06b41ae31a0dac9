//! The stated limits: what is under them works, and what is over them is refused or cut with a notice.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

const MIB: usize = 1 << 20;

#[test]
fn a_prompt_arrives_whole_or_is_refused() {
    let sb = Sandbox::new();
    sb.config("agents: {save: {command: [cp, '{promptFile}', saved]}}");
    let prompt = "é\"\n".repeat(MIB / 4);
    let launch = ["launch", "api", "--agent", "save", "--prompt-file", "../prompt"];

    sb.write("../prompt", format!("{prompt}!"));
    assert!(sb.mission(launch).refused("TOO_LARGE").contains("1 MiB"));
    sb.assert_nothing_created();

    sb.write("../prompt", &prompt);
    sb.mission(launch).ok();
    sb.await_state("api", "completed");
    assert!(sb.read(sb.worktree("api").join("saved")) == prompt);

    sb.stand_in("save", r#"printf %s "$1" > saved"#);
    sb.config("agents: {save: {command: [save, '{prompt}']}}");
    sb.write("../prompt", format!("# {}\ntouch reached-the-end", "x".repeat(200_000)));

    sb.mission(["launch", "script", "--prompt-file", "../prompt"]).ok();
    sb.await_state("script", "completed");
    assert!(sb.exists(sb.worktree("script").join("reached-the-end")));

    let refusal =
        sb.mission(["launch", "web", "--agent", "save", "--prompt-file", "../prompt"]).refused("TOO_LARGE");
    assert!(refusal.contains("{promptFile}"), "{refusal}");
}

#[test]
fn the_daemon_outlives_a_plan_file_that_is_huge_or_contains_itself() {
    let sb = Sandbox::new();
    let plan = r#"{"testCommand": "true", "jobs": [{"name": "a", "prompt": "x"}]}"#.to_owned();
    sb.mission(["plan", "check", &sb.plan_file(plan + &" ".repeat(15 * MIB))]).ok();

    sb.mission(["daemon", "start"]).ok();
    let daemon = sb.daemon_pid();
    sb.mission(["plan", "check", &sb.plan_file("jobs:\n- &self {name: a, <<: *self}")])
        .exits(1)
        .says("plan.yaml");
    assert_eq!(sb.daemon_pid(), daemon);
}

#[test]
fn a_huge_test_log_keeps_its_start_and_its_end() {
    let sb = Sandbox::new();
    sb.referee(
        "if [ -e api ]; then echo start; yes $(seq 100) | head -n 100000; echo the end; exit 1; fi",
        "",
    );
    sb.adds_file("api");
    sb.land(&["api"], 3);

    assert!(sb.await_failure("api", "test_failure").text("logTail").ends_with("the end"));
    let log = sb.mission(["train", "log", "api"]).ok();
    assert!(
        log.len() < 5 * MIB && log.contains("start\n") && log.contains("left out") && log.contains("the end")
    );
}

#[test]
fn a_violation_of_very_many_files_is_still_shown_and_can_be_accepted() {
    let sb = Sandbox::new();
    let name = "x".repeat(240);
    let prompt = format!("mkdir -p {name}/{name}/{name}; cd {name}/{name}/{name}; seq 7000 | xargs touch");
    sb.run_plan(json!({"testCommand": "", "jobs": [{"name": "api", "prompt": prompt, "touchSet": "src"}]}));
    sb.await_failure("api", "touchset");
    assert!(sb.mission(["plan", "status", "--json"]).ok().len() < 4 * MIB);

    sb.mission(["plan", "approve"]).ok();
    sb.await_plan("completed");
}
