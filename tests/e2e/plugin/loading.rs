//! What loading the plugin sets up: options, hooks, marks and the status line.

use std::collections::HashSet;

use super::{arrives, cockpit, status_line_shows};
use crate::sandbox::{Fields, Sandbox, eventually};

fn settings(sb: &Sandbox) -> String {
    let listings: [&[&str]; 5] =
        [&["show", "-g"], &["show", "-gw"], &["show-hooks", "-g"], &["show-hooks", "-gw"], &["list-keys"]];
    // The daemon writes its status text in its own time.
    let all = listings.map(|listing| sb.tmux(listing)).join("\n");
    let is_daemons =
        |line: &&str| line.starts_with("@mission-status ") || line.starts_with("@mission-daemon ");
    all.lines().filter(|line| !is_daemons(line)).collect::<Vec<_>>().join("\n")
}

pub fn sourcing_again_changes_nothing(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    let before = settings(sb);
    let daemon = sb.daemon_pid();
    assert!(before.contains("[#{mission_status}]"), "{before}");
    sb.tmux(["source-file", sb.home.join(".tmux.conf").to_str().unwrap()]);
    sb.mission(["tmux-init"]).ok();
    assert_eq!((settings(sb), sb.daemon_pid()), (before, daemon));
    assert_eq!(terminal.client("#{pane_in_mode}").unwrap(), "0", "the plugin printed over the pane");
}

pub fn no_default_key_is_overridden(sb: &Sandbox) {
    let keys = || -> HashSet<String> {
        sb.tmux(["list-keys"])
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect()
    };
    sb.tmux(["new-session", "-d"]);
    let defaults = keys();
    sb.mission(["tmux-init"]).ok();
    let ours = keys();
    assert!(ours.is_superset(&defaults));
    let outside: Vec<_> =
        ours.difference(&defaults).filter(|key| !key.starts_with("bind-key -T mission")).collect();
    assert_eq!(outside, ["bind-key -T prefix g switch-client -T mission"]);

    sb.tmux(["bind-key", "g", "display-message", "mine"]);
    sb.mission(["tmux-init"]).exits(0).says("set @mission-key");
    assert!(keys().contains("bind-key -T prefix g display-message mine"));
}

pub fn keys_and_symbols_follow_their_options(sb: &Sandbox) {
    let terminal = cockpit(sb, "set -g @mission-symbol-working RUN\nset -g @mission-key-menu ';'");
    sb.tmux(["set", "-g", "@mission-key", "C-t"]);
    sb.mission(["tmux-init"]).ok();
    assert!(!sb.tmux(["list-keys", "-T", "prefix"]).lines().any(|line| line.contains(" g ")));

    sb.launch("api", &sb.gate().to_string());
    status_line_shows(&terminal, "RUN");
    terminal.keys(["C-b", "C-t"]);
    terminal.type_text(";");
    terminal.shows("working  api");
}

pub fn a_jobs_window_carries_its_mark(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    let gate = sb.gate();
    sb.mission(["launch", "api", &format!("{gate}; exit 1"), "--placement", "window"]).ok();
    status_line_shows(&terminal, "1:● mc-api");
    gate.open();
    status_line_shows(&terminal, "1:✗ mc-api");
}

pub fn the_status_shows_in_any_format_and_never_outlives_the_daemon(sb: &Sandbox) {
    let terminal = cockpit(sb, "set -g window-status-format '#I:#{?window_zoomed_flag,[#W],#W}'");
    sb.tmux(["set", "-g", "@theme", "<#{mission_status}>", ";", "set", "-g", "status-right", "#{E:@theme}"]);
    sb.mission(["launch", "api", "sleep 1000", "--placement", "window"]).ok();
    status_line_shows(&terminal, "<●1>");
    status_line_shows(&terminal, "1:● mc-api");

    sb.kill_daemon();
    status_line_shows(&terminal, "<mission off>");
    status_line_shows(&terminal, "1:mc-api");

    sb.mission(["daemon", "start"]).ok();
    status_line_shows(&terminal, "<●1>");
    status_line_shows(&terminal, "1:● mc-api");
}

pub fn the_users_own_pane_died_hook_still_runs(sb: &Sandbox) {
    let _terminal = cockpit(sb, "set-hook -g pane-died 'set -g @mine ran'");
    let pane = sb.launch("api", &sb.gate().to_string()).text("paneId").to_owned();
    // Debian's tmux misses some deaths, so the hook is fired by hand.
    let counter = sb.counter();
    sb.stand_in("recorder", &format!("[ \"$1 $2\" = 'tmux died' ] && [ -n \"$3\" ] && {counter}"));
    sb.tmux(["set", "-g", "@mission-command", "recorder"]);
    sb.tmux(["set-hook", "-R", "-t", "work:", "pane-died"]);
    assert_eq!(sb.tmux(["show", "-gv", "@mine"]), "ran");
    sb.tmux(["set-hook", "-R", "-t", &pane, "pane-died"]);
    counter.reaches(1);
    assert_eq!(counter.count(), 1);

    // One job id in sixteen starts with a 0, which tmux's `if` takes for false.
    sb.tmux(["set", "-p", "-t", "work:", "@mission-job", "0123456789ab-1"]);
    sb.tmux(["set-hook", "-R", "-t", "work:", "pane-died"]);
    counter.reaches(2);

    // A false report that a live pane has died does not fail its job.
    sb.mission(["tmux", "died", &sb.tmux(["show", "-pv", "-t", &pane, "@mission-job"])]).ok();
    assert_eq!(sb.job("api")["state"], "running");
}

pub fn looking_at_a_pane_marks_its_job_as_seen(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    sb.mission(["launch", "beside", "true", "--placement", "window"]).ok();
    sb.launch("apart", "true");
    let [beside, apart] = ["beside", "apart"].map(|name| sb.await_job(name, "attention", "unread"));

    terminal.keys(["C-b", "n"]);
    arrives(&terminal, beside.text("paneId"));
    sb.await_job("beside", "attention", "none");
    assert_eq!(sb.job("apart")["attention"], "unread");

    terminal.keys(["C-b", ")"]);
    arrives(&terminal, apart.text("paneId"));
    sb.await_job("apart", "attention", "none");
}

pub fn a_failure_is_announced_to_attached_clients(sb: &Sandbox) {
    let terminal = cockpit(sb, "");
    sb.launch("#{pid} 100%d", "exit 7");
    eventually("the failure is announced", || {
        let log = sb.tmux(["show-messages"]) + &terminal.screen();
        log.lines().any(|line| line.contains("mission: ") && line.contains("#{pid} 100%d"))
    });
}
