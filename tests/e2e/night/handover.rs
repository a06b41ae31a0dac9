//! Giving a job to another agent.

use super::{afterwards, limit};
use crate::{
    sandbox::Fields,
    supervision::scripted::{record, sandbox},
};

const FINISH: &str = "rm -f bad; echo whole > work; mission report completed done";

#[test]
fn a_person_or_a_long_limit_gives_the_next_agent_the_worktree_the_task_and_a_brief() {
    let sb = sandbox();
    sb.launch("chosen", "think");
    sb.await_job("chosen", "activity", "done");
    sb.mission(["resume", "chosen", "--agent", "nobody"]).refused("AGENT_NOT_FOUND");
    sb.mission(["resume", "chosen", "--agent", "shell"]).refused("BAD_REQUEST");
    assert_eq!(sb.job("chosen").list("attempts").len(), 1);

    afterwards(&sb, "chosen", FINISH);
    sb.mission(["resume", "chosen", "--agent", "second", "-m", "Mind the gap"]).ok();
    sb.await_state("chosen", "completed");
    assert!(record(&sb, "chosen", "heard").contains(&"Mind the gap".to_owned()));
    assert!(!record(&sb, "chosen", "args").join("\n").contains("--resume"));

    afterwards(&sb, "a", FINISH);
    let task = format!("$ touch first; git add .; git commit -qm 'Begin it'; touch loose; {}", limit(7200));
    // The second agent would run a task that starts like a command.
    sb.stand_in("reader", r#"for last; do :; done; printf '%s' "$last" > "$HOME/brief"; sh "$HOME/a.next""#);
    sb.config("{fallback: [reader], agents: {reader: {command: [reader, '{prompt}'], brief: true}}}");
    sb.mission(["launch", "a", &task, "--land", "--model", "big"]).ok();

    let job = sb.await_state("a", "merged");
    assert_eq!([&job["agent"], &job["model"], &job["attempts"][1]["cause"]], ["reader", "", "handover"]);
    assert!(sb.exists("first") && sb.exists("loose") && sb.exists("work"));
    let brief = sb.read(sb.home.join("brief"));
    for words in [&task, "from the agent talker, because it met a usage limit", "> Begin it", "loose "] {
        assert!(brief.contains(words), "{words} is not in {brief}");
    }
}

#[test]
fn an_agent_without_a_sandbox_is_never_run_in_place_of_one() {
    let sb = sandbox();
    sb.config("agents: {boxed: {extends: talker, sandboxArgs: [--boxed]}}");
    sb.mission(["launch", "a", "--sandbox"]).exits(1).says("has no sandbox");
    sb.mission(["launch", "a", "--sandbox", "--agent", "boxed", "--fallback", "second"])
        .exits(1)
        .says("has no sandbox");
    sb.mission(["plan", "run", "--sandbox", &sb.plan_file("jobs: [{name: a, prompt: x}]")])
        .exits(1)
        .says("has no sandbox");
    assert!(sb.jobs().is_empty());

    let child = "$ mission launch child true --agent shell 2>&1";
    sb.mission(["launch", "a", child, "--sandbox", "--auto", "--agent", "boxed"]).ok();
    sb.await_job("a", "activity", "done");
    assert!(record(&sb, "a", "args")[0].starts_with("--boxed --"));
    sb.mission(["resume", "a", "--agent", "second"]).exits(1).says("has no sandbox");
    assert_eq!(sb.jobs().len(), 1);
}
