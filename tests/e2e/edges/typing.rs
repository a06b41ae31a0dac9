//! What mission types and reads in a pane, beside a person who uses it too.
//!
//! The scenarios take their sandbox, as `plugin::scenarios` runs them on three versions of tmux.

use crate::sandbox::{Fields, Sandbox, eventually, quote};

/// Launches an agent that shows a prompt and notes each line that it gets. Gives its pane.
fn chat(sb: &Sandbox) -> String {
    sb.stand_in("chat", "while printf '> '; read -r line; do echo \"$line\" >> ~/heard; done");
    sb.user_config("{agent: chat, agents: {chat: {command: [chat], interactive: true}}}");
    sb.write(sb.home.join("heard"), "");
    let pane = sb.json(["launch", "api"])["job"].text("paneId").to_owned();
    sb.await_output("api", ">");
    pane
}

#[track_caller]
fn await_heard(sb: &Sandbox, lines: &str) {
    eventually(lines, || sb.read(sb.home.join("heard")) == lines);
}

pub fn a_message_never_reaches_a_pane_that_has_just_died(sb: &Sandbox) {
    let tmux = quote(sb.bin.join("tmux").canonicalize().unwrap());
    let dead = format!("[ $({tmux} display -p -t mc-api: '#{{pane_dead}}') = 1 ]");
    let end_agent = format!("touch ~/go; until {dead}; do sleep 0.01; done");
    sb.stand_in("tmux", &format!("case \"$*\" in *load-buffer*) {end_agent};; esac\nexec {tmux} \"$@\""));
    sb.launch("api", "echo ready; until [ -e ~/go ]; do sleep 0.01; done");
    sb.await_output("api", "ready");

    sb.mission(["send", "api", "hello"]).refused("PANE_EXITED");

    assert_eq!(sb.tmux_sessions(), ["mc-api"]);
    assert_eq!(sb.tmux(["list-buffers"]), "");
}

pub fn a_half_typed_line_refuses_a_message_and_delays_a_queued_one(sb: &Sandbox) {
    let pane = chat(sb);
    sb.tmux(["send-keys", "-t", &pane, "-l", "delete all the "]);
    sb.await_output("api", "delete all");

    assert!(sb.mission(["send", "api", "now"]).refused("AGENT_BUSY").contains("half-typed"));
    assert_eq!(sb.json(["send", "api", "later", "--queue"])["queued"], true);
    eventually("the job says why", || sb.job("api").text("attentionReason").contains("half-typed"));
    sb.tmux(["send-keys", "-t", &pane, "backups", "Enter"]);

    await_heard(sb, "delete all the backups\nlater\n");
    sb.await_job("api", "attention", "none");
}

pub fn enter_reaches_one_pane_of_a_synchronized_window(sb: &Sandbox) {
    let pane = chat(sb);
    let neighbour = sb.tmux(["split-window", "-dP", "-F", "#D", "-t", &pane, "head -n 1 > ~/neighbour"]);
    sb.tmux(["set", "-w", "-t", &pane, "synchronize-panes", "on"]);

    sb.mission(["send", "api", "hello"]).ok();
    await_heard(sb, "hello\n");

    sb.tmux(["send-keys", "-t", &pane, "both", "Enter"]);
    eventually(&neighbour, || sb.sh("cat ~/neighbour || :") == "both");
}

pub fn the_screen_stays_current_when_a_person_takes_the_panes_pipe(sb: &Sandbox) {
    let (first, second) = (sb.gate(), sb.gate());
    let job = sb.launch("api", &format!("echo before; {first}; echo during; {second}; echo last words"));
    sb.await_output("api", "before");

    sb.tmux(["pipe-pane", "-t", job.text("paneId"), "cat > ~/their.log"]);
    first.open();
    sb.await_output("api", "during");
    second.open();

    sb.await_state("api", "completed");
    sb.mission(["capture", "api"]).says("last words");
    assert!(sb.read(sb.home.join("their.log")).contains("during"));
}
