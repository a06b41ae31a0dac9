//! The command line itself: its output, its errors and its exit statuses.

mod completion;
mod reference;

use std::{ffi::OsStr, io::Write, os::unix::ffi::OsStrExt, process::Stdio};

use serde_json::json;

use crate::sandbox::{Fields, MISSION, Sandbox, eventually, project};

#[test]
fn a_misused_command_says_so_and_bad_usage_starts_no_daemon() {
    let sb = Sandbox::new();
    let lines: [&[&str]; 8] = [
        &["answer", "a", "alow"],
        &["land", "--all", "--accept"],
        &["launch"],
        &["launch", "a", "true", "--prompt-file", "f"],
        &["jobs", "--state", "sleepy"],
        &["wait", "a", "--timeout", "5"],
        &["cleanup", "a", "--all"],
        &["plan", "approve", "--retry", "a", "--skip", "a"],
    ];
    for line in lines {
        sb.mission(line).exits(2).says("error:");
    }
    sb.mission(["launch", "a", "--budget", "dollars=5"]).exits(2).says("cost=DOLLARS");
    sb.mission(["daemon", "status"]).exits(1).says("not running");
    sb.mission(["daemon", "stop"]).exits(0);
    assert!(!sb.exists(sb.socket()));

    sb.mission(["dash"]).exits(1).says("needs a terminal");
}

#[test]
fn a_waits_exit_status_tells_how_it_ended() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.launch("old", &gate.to_string());
    sb.mission(["kill", "old"]).ok();
    sb.launch("quick", "true");
    sb.launch("slow", &gate.to_string());
    sb.mission(["wait", "--all", "--timeout", "1ms"]).exits(124);
    gate.open();
    let waited = sb.json(["wait", "--all"]);
    assert_eq!(Vec::from_iter(waited.list("jobs").iter().map(|job| job.text("name"))), ["quick", "slow"]);

    sb.launch("good", "true");
    sb.launch("bad", "echo out of cheese; exit 9");
    sb.launch("late", &sb.gate().to_string());
    sb.mission(["wait", "good"]).exits(0).says("good: done");
    sb.mission(["wait", "good", "bad"]).exits(3).says("bad: error").says("out of cheese");
    sb.mission(["wait", "late", "--timeout", "1ms"]).exits(124).says("[TIMEOUT]");
}

#[test]
fn a_file_is_found_from_the_c_flag_or_on_stdin_and_all_input_must_be_text_of_a_bounded_size() {
    let sb = Sandbox::new();
    sb.write("binary", b"\xff\xfe");
    sb.mission(["launch", "a", "--prompt-file", "/dev/zero"]).exits(1).says("1 MiB [TOO_LARGE]");
    sb.mission(["plan", "check", "/dev/zero"]).exits(1).says("16 MiB [TOO_LARGE]");
    sb.mission(["plan", "run", "absent.yaml"]).exits(1).says("repo/absent.yaml: No such file");
    sb.mission(["plan", "run", "binary"]).exits(1).says("binary is not UTF-8");
    sb.mission(["launch", "a", "--prompt-file", "binary"]).exits(1).says("UTF-8");
    sb.write("nul", b"a\0b");
    sb.mission(["launch", "a", "--prompt-file", "nul"]).exits(1).says("NUL");
    let latin = OsStr::from_bytes(b"caf\xe9");
    sb.mission(["launch".as_ref(), latin, "true".as_ref()]).exits(2).says("UTF-8");
    sb.assert_nothing_created();
    sb.mission(["plan", "check", &sb.plan_file("jobs: [{name: a, promptFile: /dev/zero}]")])
        .refused("TOO_LARGE");
    sb.sh("truncate -s 100G .mission.yaml");
    sb.mission(["launch", "api", "true"]).refused("TOO_LARGE");

    sb.sh("rm .mission.yaml");
    sb.write("sub/task.sh", "\u{feff}echo from-file > out\r\necho more >> out\r\n");
    let launch = |args: &[&str]| sb.mission_call(["-C", "repo/sub", "launch"]).args(args).dir(&sb.root);
    launch(&["file", "--prompt-file", "task.sh", "--path", "../../tree"]).run().ok();
    // A variable that is not text is passed over.
    launch(&["piped", "--prompt-file", "-"]).env("ODD", latin).stdin("echo from-stdin > out").run().ok();
    sb.mission(["wait", "file", "piped"]).ok();
    assert_eq!(sb.read(sb.root.join("tree/out")), "from-file\nmore\n");
    assert_eq!(sb.read(sb.worktree("piped").join("out")), "from-stdin\n");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let sb = Sandbox::new();
    sb.completed("a", "true");
    let lines: [&[&str]; 4] = [&["jobs"], &["events", "--follow"], &["completions", "zsh"], &["--help"]];
    for line in lines {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        // A child that another test has just forked keeps a copy of the read end until it calls exec.
        eventually("the pipe closes", || (&writer).write(b"x").is_err());
        let output = sb.command("mission").args(line).stdin(Stdio::null()).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line:?}");
    }
}

#[test]
fn colour_appears_on_terminals_only_and_foreign_escapes_nowhere() {
    let sb = Sandbox::new();
    sb.completed("api", r#"mission report completed "$(printf 'all \033[41mgood\033]0;x\007')""#);
    for command in ["jobs", "overview", "attention", "events"] {
        let text = sb.mission([command]).ok();
        assert!(text.contains("api") && !text.contains(['\x1b', '\x07']), "{command}: {text:?}");
    }
    let on_terminal = |command: &str| {
        let terminal = sb.terminal(&format!("{command}; exec cat"), 100, 10);
        terminal.shows("all good");
        terminal.tmux(["capture-pane", "-pe"])
    };
    let coloured = on_terminal("mission jobs");
    assert!(coloured.contains("\x1b[34mdone") && !coloured.contains("[41m"), "{coloured:?}");
    assert!(!on_terminal("NO_COLOR=1 mission jobs").contains('\x1b'));
}

#[test]
fn plan_check_draws_the_graph_and_says_what_would_happen() {
    let sb = Sandbox::new();
    let file = sb.plan_file(json!({"maxParallel": 2, "jobs": [
        {"name": "wide", "prompt": "true", "touchSet": "src/**"},
        {"name": "narrow", "prompt": "true", "touchSet": "src/api/*.rs"},
        {"name": "after", "prompt": "true", "touchSet": "src/db/**", "dependsOn": "wide"},
    ]}));
    sb.mission(["plan", "run", &file]).refused("NO_TEST_COMMAND");
    sb.commit("Makefile", "test:\n\ttrue\n");

    let checked = sb.json(["plan", "check", &file]);

    let plan = &checked["plan"];
    assert_eq!((plan.text("finish"), plan.text("testCommand")), ("branch", "make test"));
    assert_eq!((&plan["testCommandDetected"], &plan["maxParallel"]), (&json!(true), &json!(2)));
    let warnings = checked["warnings"].to_string();
    assert!(
        warnings.contains("wide") && warnings.contains("narrow") && !warnings.contains("after"),
        "{warnings}"
    );
    sb.mission(["plan", "check", &file]).says("make test").says("after");
    sb.assert_nothing_created();

    sb.commit("Makefile", "test:\n");
    let job = |name: &str, after: &[&str]| json!({"name": name, "prompt": "true", "dependsOn": after});
    let jobs = [job("db", &[]), job("api", &["db"]), job("ui", &["db"]), job("e2e", &["api", "ui"])];
    let plan = sb.plan_file(json!({"name": "search", "maxParallel": 2, "jobs": jobs}));
    insta::assert_snapshot!(sb.mission(["plan", "check", &plan]).ok(), @"
    Plan search is valid, with 4 jobs.
      mode         autopilot
      finish       branch: leaves the result on an integration branch, and main as it is
      toolchain    make
      tests        make test (detected)
      parallel     up to 2 jobs at once
      permissions  no agent will stop to ask

    JOB        AGENT  ALSO AFTER
    db         shell
    ├─ api     shell
    └─ ui      shell
       └─ e2e  shell  api
    ");
    assert_eq!(sb.mission(["plan", "status"]).ok(), "No active plan");
}

#[test]
fn a_plans_progress_is_live_on_a_terminal_and_plain_lines_in_a_pipe() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    let job = json!({"name": "api", "prompt": format!("{gate}; touch api")});
    let plan = sb.plan_file(json!({"name": "p", "testCommand": "true", "jobs": [job]}));
    let terminal = sb.terminal(&format!("mission plan run {plan} --wait; echo status $?; exec cat"), 100, 40);
    terminal.shows("0 of 1 job merged");
    let piped = sb.spawn(["plan", "wait"]);
    crate::sandbox::eventually_shows("api: working\n", || piped.stdout());

    // Both waits must carry on with the next daemon.
    sb.kill_daemon();
    gate.open();
    let screen = terminal.shows("status 0");
    assert!(screen.contains("completed, 1 of 1 job merged") && !screen.contains("0 of 1"), "{screen}");
    let lines = piped.finish().ok();
    assert!(
        lines.contains(sb.plan().text("integrationBranch")) && !lines.contains(['\x1b', '\r']),
        "{lines:?}"
    );
}

#[test]
fn the_demo_ejects_the_bad_job_and_lands_the_rest() {
    let sb = Sandbox::new();
    let output = sb.call(project("scripts/demo")).env("MISSION_BINARY", MISSION).run();
    output.exits(0).says("fast-add: test_failure").says("completed, 3 of 4 jobs merged").says("3 passed");
    assert!(sb.tmux_sessions().is_empty() && !sb.exists(sb.socket()));
}

#[test]
fn the_help_lists_commands_by_task_and_the_usual_aliases_work() {
    let sb = Sandbox::new();
    for line in [&["--help"][..], &["help"], &[]] {
        let help = sb.mission(line).text();
        let places =
            ["Start work:\n  new ", "jobs, ls", "Review and land:", "--json"].map(|words| help.find(words));
        assert!(places[0].is_some() && places.is_sorted(), "{help}");
    }
    sb.launch("api", &format!("echo up; {}", sb.gate()));
    sb.await_output("api", "up");
    sb.mission(["ls"]).says("api");
    sb.mission(["logs", "api"]).says("up");
    sb.mission(["stop", "api"]).says("Stopped api");
    sb.mission(["rm", "api"]).says("Cleaned up api");
}
