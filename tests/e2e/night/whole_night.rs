//! Fifteen agents, much trouble, two deaths of the daemon, and the summary in the morning.

use serde_json::{Value, json};

use super::{afterwards, limit, usage};
use crate::{
    sandbox::{Fields, NO_BAD_FILE, Sandbox, eventually, eventually_shows},
    supervision::scripted::sandbox,
};

const DONE: &str = "mission report completed done";

fn jobs(sb: &Sandbox) -> Vec<Value> {
    let mut jobs = Vec::new();
    let mut add = |name: &str, first: &str, next: &str| {
        afterwards(sb, name, next);
        jobs.push(json!({"name": name, "prompt": format!("$ {first}")}));
    };
    let finish = |name: &str| {
        let commit = format!("echo whole > {name}; git add -A; git commit -qm 'Add {name}'");
        format!("{commit}; {}; {DONE}", usage(1000, 100, 0.5))
    };
    let both_begun = "until [ -e ~/left.begun ] && [ -e ~/right.begun ]; do sleep 0.1; done";
    for side in ["left", "right"] {
        let first = format!("touch ~/{side}.begun; {both_begun}; echo {side} > shared; {DONE}");
        add(side, &first, &format!("echo both > shared; {DONE}"));
    }
    add("asks", "mission report blocked 'Which database?'", "");
    add("red", &format!("touch bad; {DONE}"), &format!("rm bad; {}", finish("red")));
    add("cheat", &format!("git rm -q test_sum.py; {DONE}"), "");
    add("hopeless", &format!("touch bad-for-ever; {DONE}"), DONE);
    add("overloaded", r#"echo half > overloaded; tell Fail '"error":"overloaded"'"#, &finish("overloaded"));
    for number in 0..8 {
        let name = format!("job{number}");
        match number % 8 {
            3 => add(&name, &format!("echo half > {name}; {}", limit(2)), &finish(&name)),
            _ => add(&name, &finish(&name), ""),
        }
    }
    jobs
}

#[test]
fn all_sound_work_lands_and_the_summary_tells_each_story() {
    let sb = sandbox();
    sb.write("test_sum.py", "def test_sum():\n    assert 1 + 1 == 2\n");
    let referee = sb.referee(NO_BAD_FILE, "review: {hold: all}");
    sb.sh("git add -A && git commit -qm 'Add a test'");
    let settings = json!({"name": "night", "maxParallel": 6, "maxWaiting": 3, "repair": 1, "backOff": "200ms", "jobs": jobs(&sb)});
    let branch = sb.run_plan(settings).text("integrationBranch").to_owned();
    let merged = || sb.json(["jobs", "--state", "merged"]).list("jobs").len();
    for count in [2, 7] {
        eventually("jobs merge", || merged() >= count);
        sb.kill_daemon();
    }
    eventually_shows("12 have merged", || {
        format!("{} have merged\n{}{}", merged(), sb.mission(["jobs"]).text(), sb.mission(["train"]).text())
    });
    sb.mission(["plan", "wait"]).exits(3).says("asks waits for an answer");
    referee.approves(&sb, &branch);
    assert_eq!(sb.run("git", ["grep", "half", &branch]).stdout, "");
    assert!(sb.files(&branch).contains("test_sum.py"));

    let summary = sb.json(["summary"]);
    let needs = summary.list("needsYou").iter().map(|need| need.text("subject"));
    assert_eq!(needs.collect::<std::collections::BTreeSet<_>>(), ["asks", "cheat", "hopeless"].into());
    sb.mission(["plan", "approve", "--job", "cheat"]).ok();
    sb.await_state("cheat", "merged");
    sb.mission(["summary"])
        .says("0 of 15 jobs landed")
        .says("merged into the plan night")
        .says("asks: Which database?");
    for name in ["asks", "hopeless"] {
        sb.mission(["plan", "approve", "--skip", name]).ok();
    }
    sb.await_plan("completed");
    sb.mission(["land", "night", "--wait"]).ok();
    let text = sb.mission(["summary", "--since", "12h"]).text();
    for story in [
        "13 of 15 jobs landed in the last 12h.",
        "job3: Add job3 (1 file +1 -0, ",
        "1 usage limit, $0.50)",
        "1 API error",
        "1 repair (test_failure)",
        "1 repair (merge_conflict)",
        "waived tests_weakened: test_sum.py",
        "Usage: at least 10.0k in, 1000 out, at least $5.00.",
    ] {
        assert!(text.contains(story), "{story} is not in\n{text}");
    }

    sb.mission(["cleanup", "--plan", "night"]).ok();
    let pasted = sb.mission(["summary", "--plan", "night", "--markdown"]).text();
    assert!(pasted.contains("### Landed (13)") && pasted.contains("- **hopeless**: skipped: "), "{pasted}");
    sb.mission(["summary", "--since", "1ms"]).says("Nothing happened");
}
