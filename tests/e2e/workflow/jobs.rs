//! One job from launch to cleanup, several side by side, and how their ends are noticed.

use serde_json::json;

use super::lead::{FOREVER, Lead};
use crate::sandbox::Fields;

#[test]
fn a_launched_job_takes_its_name_and_shows_its_place_screen_and_changes() {
    let mc = Lead::new();
    mc.ask("mc_jobs").says("No jobs found.");
    mc.ask("mc_plan_status").says("No active plan");

    let prompt = format!("echo hello > new.txt; seq -f 'row %g' 20; {FOREVER}");
    let launched = mc.ok("mc_launch", json!({"name": "alpha", "prompt": prompt}));
    let job = launched.json["job"].clone();
    launched
        .says(job.text("id"))
        .says("Branch: mc/alpha")
        .says(job.text("worktree"))
        .says("target: mc-alpha");
    assert_eq!(mc.sb.tmux_sessions(), ["mc-alpha"]);
    assert!(mc.sb.git(["worktree", "list"]).contains(job.text("worktree")));
    assert_eq!(mc.sb.git_in(job.text("worktree"), ["branch", "--show-current"]), "mc/alpha");
    mc.ask("mc_jobs").says("alpha [running]");
    mc.refused("mc_launch", json!({"name": "alpha", "prompt": "true"}), "ALREADY_EXISTS")
        .says("already exists");

    let status = mc.on("mc_status", "alpha").says("Branch: mc/alpha").says(job.text("worktree"));
    status.says("tmux target: mc-alpha").says("Uptime: ").says("Mode: vanilla");
    let tail = mc.ok("mc_capture", json!({"name": "alpha", "lines": 5})).says("row 16\n").omits("row 15");
    let after: u64 = tail.json.text("nextSeq").parse().unwrap();
    mc.ok("mc_capture", json!({"name": "alpha", "after": after})).omits("row 20");
    mc.on("mc_attach", "alpha").says("tmux attach -t mc-alpha");
    mc.on("mc_diff", "alpha").says("+++ b/new.txt").says("+hello");
    mc.ok("mc_diff", json!({"name": "alpha", "stat": true})).says("1 file changed").omits("+hello");
    mc.ok("mc_diff", json!({"name": "alpha", "paths": ["README.md"]})).says("No changes.");
}

#[test]
fn a_diff_too_long_for_its_reader_is_cut_with_a_notice() {
    let mc = Lead::new();
    mc.completed("long", "seq 50000 > numbers");
    let diff = mc.on("mc_diff", "long").says("[cut at 64 KiB").omits("+50000");
    assert!(diff.json.text("diff").contains("+50000"));

    let sb = &mc.sb;
    sb.completed("api", "seq 1000000 > big");
    let diff = sb.json(["diff", "api"]);

    assert_eq!((&diff["truncated"], &diff["insertions"]), (&json!(true), &json!(1_000_000)));
    assert!(diff.text("diff").len() < 4 << 20 && diff.text("diff").contains("[cut at"));
}

#[test]
fn the_tools_follow_jobs_through_their_kill_and_cleanup() {
    let mc = Lead::new();
    let before = mc.footprint();
    mc.launch("alpha", FOREVER);
    mc.refused("mc_cleanup", json!({"name": "alpha"}), "JOB_RUNNING").says("Cannot cleanup running job");

    mc.on("mc_kill", "alpha").says("Status: stopped").omits("already");
    assert!(mc.sb.tmux_sessions().is_empty());
    mc.ask("mc_jobs").says("alpha [stopped]");
    mc.on("mc_kill", "alpha").says("already stopped");
    mc.ok("mc_kill", json!({"name": "alpha", "force": true})).says("already stopped");

    mc.ok("mc_cleanup", json!({"name": "alpha", "deleteBranch": true})).says("Cleaned up: alpha");
    mc.ask("mc_jobs").says("No jobs found.");
    assert_eq!(mc.footprint(), before);

    let jobs = [
        ("busy", FOREVER, "running"),
        ("halted", FOREVER, "stopped"),
        ("fine", "true", "completed"),
        ("bad", "echo out of luck; exit 7", "failed"),
    ];
    for (name, prompt, _) in jobs {
        mc.launch(name, prompt);
    }
    mc.on("mc_kill", "halted");
    mc.ok("mc_wait", json!({"names": ["fine", "bad"]})).says("Not all went well");
    mc.on("mc_wait", "bad").says("bad reached failed").says("out of luck");
    mc.on("mc_status", "bad").says("Exit code: 7");
    for (name, _, state) in jobs {
        let listed = mc.ok("mc_jobs", json!({"status": state})).says(&format!("{name} [{state}]"));
        assert_eq!(listed.json.list("jobs").len(), 1);
    }
    assert_eq!(mc.ok("mc_jobs", json!({"status": "all"})).json.list("jobs").len(), 4);

    assert_eq!(mc.clean_all().says("Skipped:\n- busy").json.list("cleaned").len(), 3);
    assert_eq!(mc.job("busy")["state"], "running");
    mc.on("mc_kill", "busy");
    mc.clean_all();
    assert_eq!(mc.footprint(), before);

    mc.ask("mc_overview").says("No active plan").says("No jobs found.").omits("Alerts");
    mc.ask("mc_attention").says("Nothing needs attention.");
    mc.launch("one", FOREVER);
    mc.launch("two", FOREVER);
    mc.ask("mc_overview").says("Jobs (2 running)").says("branch: mc/one").says("branch: mc/two");
    mc.on("mc_kill", "one");
    mc.ask("mc_overview").says("one [stopped]").says("two [running]");
    mc.on("mc_kill", "two");
    mc.ask("mc_overview").says("Jobs (0 running)").says("two [stopped]");
}

#[test]
fn every_tool_and_command_says_that_an_unknown_job_was_not_found() {
    let mc = Lead::new();
    for tool in "status kill cleanup capture diff attach sync merge pr wait resume".split(' ') {
        mc.refused(&format!("mc_{tool}"), json!({"name": "ghost"}), "JOB_NOT_FOUND").says("not found");
    }
    mc.refused("mc_cleanup", json!({}), "BAD_REQUEST").says("Must specify either name or all");

    let sb = &mc.sb;
    sb.completed("search", "true");
    for verb in ["status", "capture", "diff", "kill", "cleanup", "land", "wait"] {
        let output = sb.mission(["--json", verb, "serach"]);
        let first = output.exits(1).says("search").stderr.lines().next().unwrap();
        assert!(
            first.starts_with("error: ") && first.contains("serach") && first.ends_with(" [JOB_NOT_FOUND]"),
            "{first}"
        );
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn a_cleaned_up_job_comes_back_from_the_trash_and_runs_again() {
    let mc = Lead::new();
    mc.ask("mc_restore").says("The trash is empty.");
    mc.launch("draft", &format!("[ -e notes ] && exit; echo idea > notes; echo written; {FOREVER}"));
    mc.shows("draft", "written");
    mc.on("mc_kill", "draft");
    mc.clean_all();

    mc.ask("mc_restore").says("- draft");
    mc.on("mc_restore", "draft").says("Restored branch mc/draft");
    assert_eq!(mc.sb.read(mc.worktree("draft").join("notes")), "idea\n");
    mc.on("mc_resume", "draft").says("Resumed:\n- draft");
    mc.on("mc_wait", "draft").says("draft reached completed");
}

#[test]
fn a_message_reaches_an_idle_agent() {
    let mc = Lead::new();
    mc.sb.user_config(
        "agents:\n  chat:\n    command: [sh, -c, 'echo ready; read line; echo \"heard $line\"; read line']\n    \
         interactive: true\n    rules:\n      - {id: idle, state: idle, match: [ready]}\n      \
         - {id: busy, state: working, priority: 1, match: [heard]}\n",
    );
    mc.ok("mc_launch", json!({"name": "chat", "agent": "chat"}));
    mc.ok("mc_wait", json!({"name": "chat", "until": ["idle"]}));
    mc.ok("mc_send", json!({"name": "chat", "text": "go on"})).says("the agent has started");
    mc.shows("chat", "heard go on");
    mc.refused("mc_send", json!({"name": "chat", "text": "more"}), "AGENT_BUSY");
    mc.ok("mc_send", json!({"name": "chat", "text": "more", "queue": true})).says("Queued");
}
