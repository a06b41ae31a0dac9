//! Jobs' panes on tmux servers that people have set up, watch and restart.

use crate::sandbox::{Fields, Sandbox, eventually};

#[test]
fn the_users_tmux_options_and_hooks_change_nothing() {
    let sb = Sandbox::new();
    let hooks = sb.counter();
    let config = format!(
        "set -g base-index 1\nset -g pane-base-index 1\nset -g renumber-windows on\nset -g allow-rename on
        set -g remain-on-exit off\nset -g default-command 'echo wrong'\nset -g history-limit 5
        set -g synchronize-panes on\nset -g mode-keys vi
        set-hook -g after-new-window 'rename-window renamed'
        set-hook -g session-created 'run-shell \"{hooks}\"'\n"
    );
    sb.write(sb.home.join(".tmux.conf"), config);
    sb.tmux(["new-session", "-d", "-s", "work", "sleep 1000"]);
    let _person = sb.attach("work");
    sb.tmux(["set", "-g", "destroy-unattached", "on"]);
    let before = hooks.count();

    sb.panes_behave();
    assert!(hooks.count() > before);
}

#[test]
fn a_pane_is_the_jobs_by_its_marker_and_not_by_its_id_or_session() {
    let sb = Sandbox::new();
    let pane = sb.launch("api", "sleep 1000").text("paneId").to_owned();
    sb.kill_daemon();
    let server = sb.tmux(["display", "-p", "#{pid}"]).parse().unwrap();
    sb.tmux(["kill-server"]);
    eventually("the server ends", || !crate::sandbox::is_alive(server));
    assert_eq!(sb.tmux(["new-session", "-dP", "-s", "mc-api", "-F", "#{pane_id}"]), pane);

    sb.await_state("api", "failed");
    sb.mission(["kill", "api", "--force"]).ok();
    sb.mission(["cleanup", "api"]).ok();
    sb.completed("api", "true");
    sb.mission(["cleanup", "api"]).ok();

    assert_eq!(sb.tmux(["list-panes", "-a", "-F", "#{pane_id} #{pane_dead}"]), format!("{pane} 0"));

    // This one is renamed, and moved beside a pane of the user's.
    let strangers = pane;
    let pane = sb.launch("web", "sleep 1000").text("paneId").to_owned();
    sb.tmux(["rename-session", "-t", "=mc-web", "renamed"]);
    let own = sb.tmux(["new-session", "-dP", "-s", "mc-web", "-F", "#{pane_id}"]);
    sb.tmux(["join-pane", "-s", &pane, "-t", &own]);

    sb.mission(["kill", "web"]).ok();

    assert_eq!(sb.tmux(["list-panes", "-a", "-F", "#{pane_id}"]), format!("{strangers}\n{own}"));
}

#[test]
fn removing_a_pane_sends_its_viewer_back_to_where_they_came_from() {
    let sb = Sandbox::new();
    let person = sb.attach("work");
    sb.tmux(["new-session", "-d", "-s", "newer"]);
    sb.launch("api", "echo agent at work; sleep 1000");
    person.type_text("mission attach api\n");
    person.shows("agent at work");

    sb.mission(["kill", "api"]).ok();

    assert_eq!(person.client("#{session_name}").as_deref(), Some("work"));
}

#[test]
fn a_job_lives_on_its_callers_tmux_server() {
    let sb = Sandbox::new();
    let other = sb.root.join("other.sock").to_str().unwrap().to_owned();
    sb.tmux(["-S", &other, "new-session", "-d", "mission launch api 'sleep 1000'; sleep 1000"]);

    eventually("it starts there", || sb.tmux(["-S", &other, "list-sessions"]).contains("mc-api"));
    assert_eq!(sb.job("api")["tmuxSocket"], other);
    assert!(sb.tmux_sessions().is_empty());
}
