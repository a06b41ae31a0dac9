//! Each agent as a worker.

use super::{REPORT, bench::Bench, for_agents};
use crate::sandbox::{Fields, eventually, eventually_shows};

for_agents!(goes_from_launch_through_a_permission_and_a_follow_up_to_merged: claude codex opencode gemini);
fn goes_from_launch_through_a_permission_and_a_follow_up_to_merged(agent: &'static str) {
    let sb = Bench::new(agent, true);
    let config = sb.our_config();
    sb.start("a", &["SLOW<<1>> ASK<<touch made.txt>> SAY<<Anything else?>>", "--land"]);
    sb.await_dialog("a", "touch made.txt");
    let item = sb.json(["attention"]).list("items")[0].clone();
    assert_eq!([&item["jobName"], &item["attention"]], ["a", "permission_required"]);
    let activities = sb.mission(["--json", "events", "--kind", "job.activity"]).json_lines();
    assert!(activities.iter().any(|event| event["value"] == "working"));

    sb.mission(["send", "a", "never typed"]).refused("AGENT_BUSY");
    assert!(!sb.worktree("a").join("made.txt").exists());
    sb.mission(["answer", "a", "allow"]).ok();
    let job = sb.await_job("a", "activity", "done");
    assert_eq!([&job["state"], &job["attention"]], ["running", "input_required"]);
    assert_eq!(job.text("lastMessage").trim(), "Anything else?");
    assert!(sb.worktree("a").join("made.txt").exists());
    assert!(!sb.screen(job.text("paneId")).contains("never typed"));

    let sent = sb.json(["send", "a", &format!("Please report.\n\nLike this:\n\n{REPORT}")]);
    assert_eq!(sent["confirmed"], true);
    assert_eq!(sb.await_state("a", "merged")["report"]["message"], "all done");
    assert_eq!(sb.git(["ls-tree", "-r", "--name-only", "main"]), "README.md\nmade.txt");
    assert_eq!(sb.our_config(), config);
    assert!(sb.requests().iter().all(|request| !request.to_string().contains("never typed")));
}

for_agents!(is_denied_then_killed_and_resumes_its_own_session: claude codex opencode gemini);
fn is_denied_then_killed_and_resumes_its_own_session(agent: &'static str) {
    let sb = Bench::new(agent, true);
    sb.start("a", &["The password is swordfish. ASK<<touch denied.txt>>"]);
    sb.await_dialog("a", "touch denied.txt");
    sb.mission(["answer", "a", "deny"]).ok();
    let before = sb.await_job("a", "activity", "done");
    assert_eq!(before["attention"], "input_required");

    sb.mission(["kill", "a"]).ok();
    sb.mission(["resume", "a", "-m", &format!("Welcome back. {REPORT}")]).ok();
    assert_eq!(sb.await_state("a", "completed")["agentSession"], before["agentSession"]);
    let mut requests = sb.requests().into_iter().map(|request| request.to_string());
    assert!(requests.any(|request| request.contains("Welcome back") && request.contains("swordfish")));
    assert!(!sb.worktree("a").join("denied.txt").exists());
}

for_agents!(opens_idle_and_follows_a_person_who_answers_in_the_pane: claude codex opencode gemini);
fn opens_idle_and_follows_a_person_who_answers_in_the_pane(agent: &'static str) {
    let sb = Bench::new(agent, true);
    sb.start("a", &[]);
    let pane = sb.await_job("a", "activity", "idle").text("paneId").to_owned();
    for (key, file, made) in [("Escape", "no.txt", false), ("Enter", "yes.txt", true)] {
        assert_eq!(sb.json(["send", "a", &format!("ASK<<touch {file}>>")])["confirmed"], true);
        sb.await_dialog("a", file);
        eventually_shows("permission", || sb.json(["explain", "a"]).text("winner").to_owned());
        // Dialogs ignore keys in their first moments.
        eventually("the dialog takes the key", || {
            sb.tmux(["send-keys", "-t", &pane, key]);
            sb.mission(["wait", "a", "--until", "working,done", "--timeout", "5s"]).code == 0
        });
        assert_eq!(sb.await_job("a", "activity", "done")["attention"], "input_required");
        assert_eq!(sb.worktree("a").join(file).exists(), made);
    }
}

for_agents!(keeps_a_persons_draft_and_wakes_from_ctrl_z: claude codex opencode gemini);
fn keeps_a_persons_draft_and_wakes_from_ctrl_z(agent: &'static str) {
    let sb = Bench::new(agent, true);
    sb.start("a", &[]);
    let pane = sb.await_job("a", "activity", "idle").text("paneId").to_owned();
    sb.tmux(["send-keys", "-t", &pane, "C-z"]);
    // Keys are lost while the agent is suspended. Nothing shows when it has been continued, so there
    // is no condition to wait for.
    std::thread::sleep(std::time::Duration::from_secs(2));
    sb.tmux(["send-keys", "-t", &pane, "-l", "SAY<<my own words>>"]);
    eventually_shows("my own words", || sb.screen(&pane));

    assert!(sb.mission(["send", "a", "never typed"]).refused("AGENT_BUSY").contains("half-typed"));

    sb.mission(["send", "a", "SAY<<queued words>>", "--queue"]).ok();
    eventually("the job says why", || sb.job("a").text("attentionReason").contains("half-typed"));
    // An Enter that follows typing at once is taken for part of a paste.
    std::thread::sleep(std::time::Duration::from_secs(1));
    sb.tmux(["send-keys", "-t", &pane, "Enter"]);
    eventually_shows("queued words", || sb.job("a").text("lastMessage").to_owned());
}

for_agents!(takes_no_turn_while_its_mcp_servers_start: codex);
fn takes_no_turn_while_its_mcp_servers_start(agent: &'static str) {
    let sb = Bench::new(agent, true);
    let server = r#"{command = "sleep", args = ["1000"], startup_timeout_sec = 1000}"#;
    let config = sb.home.join(".codex/config.toml");
    sb.write(&config, format!("mcp_servers.slow = {server}\n{}", sb.read(&config)));
    sb.start("a", &[]);
    let pane = sb.job("a").text("paneId").to_owned();

    eventually("its title spins", || {
        sb.tmux(["display", "-p", "-t", &pane, "#{pane_title}"]).starts_with(|c| ('⠁'..='⣿').contains(&c))
    });

    assert_eq!(sb.await_job("a", "activity", "idle")["attention"], "none");
    eventually_shows("status-idle", || sb.json(["explain", "a"]).text("winner").to_owned());
}

for_agents!(waits_at_its_trust_dialog_until_the_person_answers: claude codex gemini);
fn waits_at_its_trust_dialog_until_the_person_answers(agent: &'static str) {
    let sb = Bench::new(agent, false);
    let pane = sb.launch("a", REPORT).text("paneId").to_owned();
    assert!(sb.await_dialog("a", "whether you trust").text("attentionReason").contains("Attach"));
    sb.mission(["answer", "a", "allow"]).refused("NO_PERMISSION_REQUEST");
    sb.mission(["send", "a", "hello"]).refused("AGENT_BUSY");
    if agent == "claude" {
        sb.trust_repository(&pane);
    } else {
        sb.tmux(["send-keys", "-t", &pane, "Enter"]);
    }
    if agent == "codex" {
        sb.trust_hooks(&pane);
    }
    sb.await_state("a", "completed");
}

for_agents!(commits_and_reports_from_a_sandbox_that_forbids_our_socket: codex);
fn commits_and_reports_from_a_sandbox_that_forbids_our_socket(agent: &'static str) {
    let sb = Bench::new(agent, true);
    sb.config("autoCommit: false");
    let outside = sb.root.join("outside");
    let work =
        format!("touch {}; mission jobs > said 2>&1; git add said && git commit -m mine", outside.display());
    sb.start("a", &[&format!("RUN<<{work}>> {REPORT}"), "--land"]);
    sb.await_state("a", "merged");
    assert!(!outside.exists());
    assert!(sb.git(["log", "--format=%s", "main"]).contains("mine"));
    assert!(sb.read("said").contains("MCP"), "{}", sb.read("said"));
}

for_agents!(repairs_a_red_test_in_its_own_session: claude opencode);
fn repairs_a_red_test_in_its_own_session(agent: &'static str) {
    let sb = Bench::new(agent, true);
    // The mock follows markers, so the failing log is what tells it how to mend the fault.
    sb.write(sb.home.join("advice"), format!("RUN<<touch mended>> {REPORT}\n"));
    sb.config("testCommand: test ! -e broken || test -e mended || { cat ~/advice; false; }");
    sb.start("a", &[&format!("RUN<<touch broken>> {REPORT}"), "--land", "--repair", "1"]);
    let mut sessions = Vec::new();
    for file in ["touch broken", "touch mended"] {
        sessions.push(sb.await_dialog("a", file)["agentSession"].clone());
        sb.mission(["answer", "a", "allow"]).ok();
    }
    assert_eq!(sb.await_state("a", "merged")["repairs"], 1);
    assert!(sessions[0] == sessions[1] && sb.exists("mended"));
}

for_agents!(sleeps_is_woken_by_a_comment_and_remembers_its_task: claude codex);
fn sleeps_is_woken_by_a_comment_and_remembers_its_task(agent: &'static str) {
    let sb = Bench::new(agent, true);
    let fall_asleep = || {
        eventually("it sleeps", || {
            sb.move_clock(std::time::Duration::from_mins(31));
            sb.job("a")["asleep"] == true
        });
    };
    sb.start("a", &[&format!("The password is swordfish. {REPORT}")]);
    sb.await_state("a", "completed");
    let before = sb.await_job("a", "activity", "done");
    sb.write(sb.worktree("a").join("made.txt"), "one\n");
    fall_asleep();

    sb.mission(["attach", "a", "--print"]).ok();
    sb.await_job("a", "activity", "idle");
    sb.await_output("a", "swordfish");
    fall_asleep();

    sb.mission(["comment", "a", "made.txt:1", "Spell it out."]).ok();
    sb.mission(["review", "a", "--request-changes", "-m", REPORT]).ok();
    let after = sb.await_state("a", "completed");
    assert_eq!((&after["agentSession"], &after["attempt"]), (&before["agentSession"], &2.into()));
    let mut requests = sb.requests().into_iter().map(|request| request.to_string());
    assert!(requests.any(|request| request.contains("Spell it out") && request.contains("swordfish")));
}
