//! What each key does.

use serde_json::json;

use super::{arrives, cockpit, press, status_line_shows};
use crate::{
    sandbox::{Fields, Sandbox, Terminal, eventually, eventually_shows},
    supervision::scripted::{self, Puppet},
};

pub fn a_job_is_started_and_landed_by_keys_alone(sb: &Sandbox) {
    sb.config("testCommand: test -s greeting.txt\n");
    let terminal = cockpit(sb, "set-environment -g GREETING stale");
    let profile = sb.home.join(".profile");
    sb.write(&profile, sb.read(&profile) + "export GREETING=login\n");
    status_line_shows(&terminal, "[]");

    let gate = sb.gate();
    press(&terminal, "n");
    terminal.shows("New job in repo");
    terminal.type_text(&format!("{gate}\recho $GREETING > greeting.txt\tgreet"));
    terminal.keys(["C-s"]);
    terminal.closes_popup();
    status_line_shows(&terminal, "●");

    gate.open();
    sb.await_state("greet", "completed");
    press(&terminal, "a");
    terminal.shows("1  mission land greet");
    terminal.keys(["1"]);
    sb.await_state("greet", "merged");
    assert_eq!(sb.read("greeting.txt"), "login\n");

    sb.mission(["cleanup", "greet"]).ok();
    status_line_shows(&terminal, "[]");
}

/// Launches an agent that stops at a permission dialog, and writes down the answer.
fn blocked(sb: &Sandbox, name: &str) -> String {
    sb.stand_in(
        "asker",
        "printf 'Allow rm -r build? [y/n] '; read answer; clear; echo $answer > answer; exec cat",
    );
    let rule = json!({"id": "asks", "state": "blocked", "match": [r"Allow .*\? \[y/n\]"]});
    let asker = json!({
        "command": ["asker"], "interactive": true, "rules": [rule],
        "allowKeys": ["y", "Enter"], "denyKeys": ["n", "Enter"],
    });
    sb.user_config(&json!({"agent": "shell", "agents": {"asker": asker}}).to_string());
    sb.mission(["launch", name, "--agent", "asker"]).ok();
    sb.await_job(name, "attention", "permission_required").text("paneId").to_owned()
}

fn answer(sb: &Sandbox, terminal: &Terminal, key: &str) {
    press(terminal, "a");
    let popup = terminal.shows("y  mission answer api allow");
    assert!(popup.lines().any(|line| line.contains('│') && line.contains("rm -r build")), "{popup}");
    terminal.keys([key]);
    let file = sb.worktree("api").join("answer");
    eventually_shows(key, || sb.read_or_empty(&file));
    terminal.closes_popup();
}

pub fn the_jump_finds_a_blocked_job_and_the_approve_key_answers_it(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    let home = terminal.client("#{pane_id}").unwrap();
    let pane = blocked(sb, "api");
    sb.launch("calm", &sb.gate().to_string());
    status_line_shows(&terminal, "◆");

    press(&terminal, "j");
    arrives(&terminal, &pane);
    answer(sb, &terminal, "y");
    press(&terminal, "b");
    arrives(&terminal, &home);
}

pub fn a_denial_reaches_the_agent(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    blocked(sb, "api");
    answer(sb, &terminal, "n");
}

pub fn a_checkpoint_is_approved_by_key(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    let job = json!({"name": "wide", "prompt": "echo x > stray.txt", "touchSet": ["src"]});
    sb.run_plan(json!({"name": "p", "finish": "branch", "testCommand": "true", "jobs": [job]}));
    sb.await_plan("paused");
    status_line_shows(&terminal, "0/1");

    press(&terminal, "a");
    let popup = terminal.shows("--job wide");
    assert!(popup.contains("stray.txt"), "{popup}");
    terminal.keys(["1"]);
    let plan = sb.await_plan("completed");
    assert_eq!(sb.git(["show", &format!("{}:stray.txt", plan.text("integrationBranch"))]), "x");
}

pub fn the_menu_shows_names_as_text_and_goes_to_the_chosen_job(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    let run = format!("#(touch {}/ran)", sb.root.display());
    let names = ["#{session_name} #[fg=red] %H", run.as_str(), "it's \"x\" $HOME;"];
    let panes = names.map(|name| sb.launch(name, &sb.gate().to_string()).text("paneId").to_owned());

    press(&terminal, "m");
    let menu = terminal.shows("(3)");
    assert!(names.iter().all(|name| menu.contains(name)), "{menu}");
    terminal.keys(["3"]);
    arrives(&terminal, &panes[2]);
    assert!(!sb.exists(sb.root.join("ran")));
}

pub fn the_dashboard_opens_in_a_popup(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    let home = terminal.client("#{pane_id}").unwrap();
    let job = sb.launch("on-the-board", &sb.gate().to_string());
    press(&terminal, "d");
    terminal.shows("on-the-board");
    terminal.keys(["Enter"]);
    arrives(&terminal, job.text("paneId"));
    terminal.closes_popup();
    press(&terminal, "b");
    arrives(&terminal, &home);
}

pub fn the_popup_goes_from_one_question_to_the_next_job_that_waits(sb: &Sandbox) {
    scripted::install(sb);
    let terminal = cockpit(sb, "");
    let asker = Puppet::launch_as(sb, "asker", "hooked");
    let questions = asker.questions(&[("Colour?", false), ("Trim?", true)]).spawn();
    asker.becomes("blocked");
    let runner = Puppet::launch_as(sb, "runner", "hooked");
    let permission = runner.permission("make deploy").spawn();
    runner.becomes("blocked");

    press(&terminal, "a");
    // The request's own text could also be a notification's, which shows before the popup has opened.
    let popup = terminal.shows("Deny, with a reason");
    assert!(popup.contains("make deploy"), "{popup}");
    terminal.keys(["r"]);
    terminal.shows("Enter alone goes back");
    // From here on a message stays until the next key, and must not keep the next decision from being drawn.
    sb.tmux(["set-hook", "-g", "after-display-message", "display-message -d 0 frozen"]);
    terminal.type_text("not on a Friday\r");
    terminal.shows("Answer with that option");
    terminal.keys(["2"]);
    terminal.shows("Choose that option");
    sb.tmux(["set-hook", "-gu", "after-display-message"]);
    for (key, shown) in [("1", "Answer with 1"), ("2", "Answer with 1, 2")] {
        terminal.keys([key]);
        terminal.shows(shown);
    }
    terminal.keys(["y"]);
    terminal.closes_popup();

    assert!(permission.finish().ok().contains("not on a Friday"));
    let decision = questions.finish().json()["hookSpecificOutput"]["decision"].take();
    assert_eq!(decision["updatedInput"]["answers"], json!({"Colour?": "Blue", "Trim?": "Red, Blue"}));
}

pub fn an_agent_started_by_hand_gets_a_mark_and_the_jump(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    let home = terminal.client("#{pane_id}").unwrap();
    // Like a real agent, it is the pane's program, and runs its hooks as children.
    let agent = r#"import subprocess, sys
for line in sys.stdin:
    subprocess.run(["mission", "hook", "--integrated"], input='{"hook_event_name": "%s"}' % line.strip(), text=True)
"#;
    sb.write(sb.home.join("agent.py"), agent);
    let pane = sb.tmux(["new-window", "-d", "-n", "mine", "-P", "-F", "#{pane_id}"]);
    let tell = |line: &str| sb.tmux(["send-keys", "-t", &pane, line, "Enter"]);
    tell("python3 ~/agent.py");

    tell("UserPromptSubmit");
    status_line_shows(&terminal, "● mine");
    tell("Stop");
    status_line_shows(&terminal, "◆ mine");
    press(&terminal, "j");
    arrives(&terminal, &pane);
    status_line_shows(&terminal, "○ mine");

    // A dialog goes on waiting, though it has been seen.
    tell("PermissionRequest");
    press(&terminal, "b");
    arrives(&terminal, &home);
    status_line_shows(&terminal, "◆ mine");

    // It ends without a word, and its mark goes with it.
    sb.tmux(["send-keys", "-t", &pane, "C-c"]);
    eventually("the mark goes", || {
        sb.tmux(["display-message", "-p", "-t", &pane, "#{E:@mission-mark}"]).is_empty()
    });
    press(&terminal, "j");
    terminal.shows("no job needs you");
}

pub fn a_key_with_nothing_to_do_says_so(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    for (key, words) in [
        ("j", "no job needs you"),
        ("b", "no jump to go back from"),
        ("m", "no job has a pane here"),
        ("a", "nothing waits for a decision"),
        ("?", "Open the dashboard"),
    ] {
        press(&terminal, key);
        terminal.shows(words);
    }
    assert_eq!(terminal.client("#{pane_in_mode}").unwrap(), "0");
}

pub fn a_key_outside_a_repository_explains_itself(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    let folder = sb.root.join("it's #{no} repo;");
    std::fs::create_dir(&folder).unwrap();
    terminal.type_text("cd ../it*\r");
    eventually("the shell moves", || terminal.client("#{pane_current_path}").as_deref() == folder.to_str());
    press(&terminal, "n");
    let popup = terminal.shows("Press any key");
    assert!(popup.contains("it's #{no} repo;") && popup.contains("git repository"), "{popup}");
    terminal.keys(["x"]);
    terminal.closes_popup();
}
