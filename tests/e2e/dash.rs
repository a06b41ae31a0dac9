//! The dashboard in a real terminal, driven by keys alone.

use serde_json::json;

use crate::sandbox::{Sandbox, Terminal, eventually, eventually_shows};

/// An interactive agent that logs what it is told, and asks before it runs anything.
const AGENT: &str = r#"
while printf '\033[2J\033[Hready> ' && read -r line; do
    echo "$line" >> told
    case $line in run*)
        printf 'Run %s? [y/n] ' "${line#run }"
        read -r answer
        echo "answer $answer" >> told
    esac
done"#;

fn dash(sb: &Sandbox) -> Terminal<'_> {
    let terminal = sb.terminal("mission dash; echo \"left with $?\"; sleep 1000", 80, 24);
    terminal.shows("? help");
    terminal
}

fn with_chatty_job() -> Sandbox {
    let sb = Sandbox::new();
    sb.stand_in("chatty", AGENT);
    let rules = json!([
        {"id": "asks", "state": "blocked", "lines": 1, "match": [r"\[y/n\]$"]},
        {"id": "ready", "state": "idle", "lines": 1, "match": ["^ready>$"]},
    ]);
    let chatty = json!({"command": ["chatty"], "interactive": true, "allowKeys": ["y", "Enter"], "denyKeys": ["n", "Enter"], "rules": rules});
    sb.user_config(&json!({"agent": "chatty", "agents": {"chatty": chatty}}).to_string());
    sb.launch("chat", "");
    sb.await_job("chat", "activity", "idle");
    sb
}

fn await_told(sb: &Sandbox, words: &str) {
    let log = sb.worktree("chat").join("told");
    eventually_shows(words, || sb.read_or_empty(&log));
}

/// Presses a key, reads the question, and says yes.
fn confirm(dash: &Terminal, key: &str, question: &str) {
    dash.keys([key]);
    dash.shows(question);
    dash.keys(["y"]);
}

#[test]
fn a_job_from_the_form_runs_its_whole_prompt_and_shows_its_pane_size_and_diff() {
    let mut sb = Sandbox::new();
    sb.set_env("EDITOR", "editor");
    sb.stand_in("editor", r#"echo ' notes' >> "$1""#);
    let dash = dash(&sb);
    dash.shows("No jobs yet");
    dash.keys(["n", "seq 3 > three.txt", "Enter"]);
    dash.type_text(r"printf '\033[35m%s\033[m\n' $((6 * 7))nd");
    dash.keys(["Tab", "検索 #(id)", "Tab", "nobody", "C-s"]);
    dash.shows("unknown agent");
    dash.keys(["C-u", "Enter"]);

    dash.shows("⚑ 検索 #(id)");
    dash.shows("42nd");
    assert!(dash.tmux(["capture-pane", "-ep"]).contains("5m42nd"), "the pane's colour is lost");
    dash.shows("+3 -0");
    dash.keys(["d"]);
    dash.shows("@@ -0,0 +1,3 @@");

    // The prompt may come from the editor, and then names the job.
    dash.keys(["n", "touch", "C-g"]);
    dash.shows("touch notes");
    dash.keys(["C-s"]);
    dash.shows("⚑ touch-notes");
    assert!(sb.exists(sb.worktree("touch-notes").join("notes")));

    dash.keys(["q"]);
    assert!(!dash.shows("left with 0").contains("Jobs"));
}

#[test]
fn an_agent_gets_messages_and_answers_and_a_jump_attaches_to_it_until_a_detach() {
    let sb = with_chatty_job();
    let dash = dash(&sb);
    for (command, key) in [("make", "y"), ("deploy", "n")] {
        dash.shows("○ chat");
        dash.keys(["s", &format!("run {command}"), "Enter"]);
        dash.shows("◆ chat");
        dash.hides("Send to chat");
        dash.keys(["a"]);
        assert!(dash.shows("chat asks for permission").contains(&format!("Run {command}?")));
        dash.keys([key]);
        await_told(&sb, &format!("run {command}\nanswer {key}"));
        sb.await_job("chat", "activity", "done");
        sb.mission(["seen", "chat"]).ok();
    }

    dash.shows("○ chat");
    dash.keys(["Enter"]);
    eventually("the job's session is shown", || dash.client("#S").as_deref() == Some("mc-chat"));
    dash.keys(["every key arrives", "Enter"]);
    await_told(&sb, "every key arrives");
    dash.keys(["C-b", "d"]);
    dash.shows("? help");
    dash.keys(["q"]);
    dash.shows("left with 0");
}

#[test]
fn a_plan_is_started_and_its_jobs_are_approved_repaired_retried_and_skipped() {
    let sb = Sandbox::new();
    let jobs = json!([
        {"name": "api", "prompt": "echo 1 > api.txt; mission report needs_review 'look at this'"},
        {"name": "mend", "prompt": "grep -o 'try harder' \"${MISSION_FEEDBACK:?}\" > mend.txt"},
        {"name": "again", "prompt": "echo 1 > bad.txt"},
        {"name": "hopeless", "prompt": "exit 1"},
    ]);
    let tests = "! ls bad.txt";
    sb.run_plan(
        json!({"name": "search", "mode": "copilot", "finish": "merge", "testCommand": tests, "jobs": jobs}),
    );
    let dash = dash(&sb);
    dash.shows("◆ search");
    confirm(&dash, "a", "Approve plan search?");
    sb.await_failure("again", "test_failure");
    sb.await_plan("paused");

    dash.keys(["/", "api", "Enter"]);
    dash.shows("▌◆ api");
    dash.shows("a approve  s send");
    confirm(&dash, "a", "Approve api?");
    sb.await_state("api", "merged");

    let choose = |name: &str| {
        dash.keys(["/", "C-u", name, "Enter"]);
        dash.shows(&format!("▌✗ {name}"));
    };
    choose("mend");
    dash.keys(["R", "try harder", "Enter"]);
    sb.await_state("mend", "merged");
    dash.hides("Repair mend");
    choose("again");
    sb.sh_in(sb.worktree("again"), "git mv bad.txt good.txt");
    dash.keys(["r"]);
    sb.await_state("again", "merged");
    choose("hopeless");
    confirm(&dash, "X", "Skip hopeless?");
    sb.await_plan("completed");
    dash.keys(["Escape"]);
    dash.shows("api");
    dash.keys(["2"]);
    dash.shows("3/4 merged");
    assert_eq!(sb.read("api.txt"), "1\n");
    assert_eq!([sb.read("mend.txt"), sb.read("good.txt")], ["try harder\n", "1\n"]);
}

#[test]
fn a_job_is_synced_and_landed_with_the_test_log_in_view() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.config(&format!("testCommand: echo first half; {gate}; echo second half\n"));
    sb.completed("api", "echo 1 > api.txt && git add . && git commit -qm api");
    sb.commit("later.txt", "later\n");
    let dash = dash(&sb);
    dash.shows("⚑ api");
    confirm(&dash, "S", "Sync api?");
    dash.shows("Synced api");
    assert!(sb.worktree("api").join("later.txt").exists());

    confirm(&dash, "L", "Land api?");
    dash.keys(["2"]);
    dash.shows("slot 1  api");
    dash.shows("│ first half");
    gate.open();
    dash.shows("│ second half");
    dash.shows("passed  api");
    dash.keys(["3"]);
    dash.shows("Closed 1");
    assert_eq!(sb.read("api.txt"), "1\n");
}

#[test]
fn a_job_is_followed_across_a_stop_and_a_crash_of_the_daemon_and_killed_cleaned_up_and_restored() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.launch("api", &format!("echo draft > draft.txt; {gate}"));
    gate.reached();
    let dash = dash(&sb);
    dash.shows("● api");

    sb.mission(["daemon", "stop"]).ok();
    let later = sb.gate();
    sb.launch("new", &later.to_string());
    dash.shows("● new");
    sb.kill_daemon();
    later.open();
    dash.shows("⚑ new");
    sb.mission(["cleanup", "new"]).ok();
    dash.hides("⚑ new");

    confirm(&dash, "c", "Clean up api?");
    dash.shows("That did not work");
    dash.keys(["Enter"]);
    confirm(&dash, "x", "Kill api?");
    dash.shows("■ api");
    confirm(&dash, "c", "Clean up api?");
    dash.shows("No jobs yet");
    dash.keys(["u"]);
    dash.shows("▌api");
    dash.keys(["Enter"]);
    dash.shows("Restored api");
    assert_eq!(sb.read(sb.worktree("api").join("draft.txt")), "draft\n");
}

#[test]
fn the_filter_the_help_and_a_resize_work_without_colour() {
    let sb = Sandbox::new();
    sb.completed("api", r"printf '\033[31mred %s' words");
    sb.completed("docs", "true");
    let dash = sb.terminal("NO_COLOR=1 mission dash", 80, 24);
    dash.shows("⚑ docs");
    dash.keys(["/", "api", "Enter"]);
    dash.hides("⚑ docs");
    dash.shows("red words");
    let styled = dash.tmux(["capture-pane", "-ep"]);
    assert!(!regex::Regex::new(r"[\[;][349][0-8][;m]").unwrap().is_match(&styled), "{styled:?}");
    assert!(regex::Regex::new(r"[\[;]7m").unwrap().is_match(&styled), "reverse video is lost: {styled:?}");
    dash.keys(["?"]);
    dash.shows("clean up, restore");
    dash.keys(["Space", "Escape"]);
    dash.shows("⚑ docs");
    dash.resize(130, 30);
    dash.shows("PROGRESS");
}

#[test]
fn outside_a_repository_or_after_the_key_it_shows_them_all() {
    let sb = Sandbox::new();
    sb.completed("mine", "true");
    sb.mission_call(["launch", "theirs", "echo far $((1 + 1))"]).dir(sb.init_repo("other")).run().ok();
    let inside = dash(&sb);
    assert!(!inside.shows("⚑ mine").contains("theirs"));
    inside.keys(["A"]);
    inside.shows("⚑ theirs");

    let outside = sb.terminal("cd && mission dash", 100, 24);
    outside.shows("⚑ mine");
    outside.keys(["/", "other", "Enter"]);
    outside.shows("far 2");
    confirm(&outside, "c", "Clean up theirs?");
    inside.hides("theirs");
}

#[test]
fn several_finished_jobs_are_landed_with_one_confirmation() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "");
    let names: Vec<_> = (0..3).map(|number| format!("job{number}")).collect();
    for name in &names {
        sb.launch(name, &format!("echo {name} > {name}"));
    }
    sb.mission(["wait", "--all"]).ok();
    let dash = dash(&sb);
    dash.shows("3 done");
    dash.keys(["*"]);
    confirm(&dash, "L", "Land 3 jobs?");
    dash.shows("3 merged");
    assert!(names.iter().all(|name| sb.exists(name)));
    referee.approves(&sb, "main");
}

#[test]
fn keys_open_a_shell_the_editor_and_the_users_own_commands_in_the_worktree() {
    let mut sb = Sandbox::new();
    sb.set_env("EDITOR", "editor --wait");
    sb.set_env("PS1", "ready>");
    sb.stand_in(
        "editor",
        r#"case $2 in .) echo "$MISSION_JOB" > edited ;; *) echo 'touch by-editor' >> "$2" ;; esac"#,
    );
    sb.user_config("agent: shell\ndashboardKeys: [{key: b, run: 'echo $MISSION_PORT > port; exit 4'}]");
    let port = sb.completed("api", "true")["port"].to_string();
    let worktree = sb.worktree("api");
    let dash = dash(&sb);
    dash.shows("⚑ api");

    dash.keys(["!"]);
    dash.shows("ready>");
    dash.type_text("echo in $(basename $PWD)\r");
    dash.shows("in api\nready>");
    dash.keys(["C-c"]);
    dash.shows("^C\nready>");
    dash.type_text("exit\r");
    dash.shows("? help");

    dash.keys(["b"]);
    dash.shows("Exit status 4");
    dash.keys(["Enter"]);
    dash.shows("? help");
    assert_eq!(sb.read(worktree.join("port")).trim(), port);

    dash.keys(["e"]);
    eventually_shows("api", || sb.read_or_empty(worktree.join("edited")));
}
