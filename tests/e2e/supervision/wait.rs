//! Waits: current state, baselines, several outcomes and replaced identities.

use std::fs;

use serde_json::Value;

use super::scripted::{Puppet, sandbox};
use crate::sandbox::{Fields, Running, Sandbox, eventually};

fn baseline(puppet: &Puppet) -> String {
    puppet.now().text("waitBaseline").to_owned()
}

fn wait_after(sb: &Sandbox, baseline: &str, until: &str) -> Running {
    sb.spawn(["--json", "wait", "a", "--until", until, "--after-baseline", baseline])
}

fn outcome(wait: Running) -> Value {
    wait.finish().exits(0).json()
}

#[test]
fn a_wait_with_a_baseline_matches_the_first_outcome_after_it_even_if_that_is_over() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Prompt", "Stop"]);
    let now = sb.json(["wait", "a", "--until", "done"]);
    assert_eq!([&now["outcome"], &now["transitionSeq"]], ["done", "0"]);

    let since = baseline(&puppet);
    puppet.hooks(["Stop"]);

    let wait = wait_after(&sb, &since, "done");
    puppet.hooks(["Prompt", "Stop"]);
    let events = sb.mission(["--json", "events", "--kind", "job.activity"]).json_lines();
    assert_eq!(outcome(wait)["transitionSeq"], events.last().unwrap()["seq"]);

    let baseline = baseline(&puppet);
    puppet.hooks(["Prompt", "Ask", "Tool", "Stop", "Prompt"]);
    let reply = outcome(wait_after(&sb, &baseline, "done,blocked,failed"));
    assert_eq!([&reply["outcome"], &reply["job"]["activity"]], ["blocked", "working"]);
    let events = sb.mission(["--json", "events"]).json_lines();
    assert_eq!(
        events.iter().find(|event| event["value"] == "blocked").unwrap()["seq"],
        reply["transitionSeq"]
    );
}

#[test]
fn a_wait_outlasts_the_daemon_and_its_agents_exit_but_not_a_resume_or_a_cleanup() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.session("one");
    let wait = wait_after(&sb, &baseline(&puppet), "done");
    puppet.hooks(["Prompt"]);
    sb.kill_daemon();
    puppet.hooks(["Stop"]);
    assert_eq!(outcome(wait)["outcome"], "done");

    let since = baseline(&puppet);
    sb.mission(["kill", "a"]).ok();
    assert_eq!(outcome(wait_after(&sb, &since, "exited"))["outcome"], "exited");
    sb.mission(["resume", "a"]).ok();
    puppet.hooks(["Prompt"]);
    wait_after(&sb, &since, "working").finish().refused("IDENTITY_CHANGED");

    let wait = wait_after(&sb, &baseline(&puppet), "done");
    sb.mission(["kill", "a"]).ok();
    sb.mission(["cleanup", "a"]).ok();
    assert!([1, 3].contains(&wait.finish().code));
}

#[test]
fn a_wait_is_for_all_or_any_of_several_jobs_and_a_malformed_one_is_refused() {
    let sb = sandbox();
    let (a, b) = (Puppet::launch(&sb, "a"), Puppet::launch(&sb, "b"));

    for bad in ["nonsense", &baseline(&a)[..6], &format!("{}999999", baseline(&a)), &baseline(&b)] {
        wait_after(&sb, bad, "done").finish().refused("BAD_REQUEST");
    }
    sb.mission(["wait", "a", "b", "--after-baseline", &baseline(&a)]).refused("BAD_REQUEST");
    assert!(sb.mission(["wait", "a", "--until", "dome"]).refused("BAD_REQUEST").contains("\"done\""));
    sb.mission(["wait", "nobody"]).refused("JOB_NOT_FOUND");

    let all = sb.spawn(["--json", "wait", "a", "b", "--until", "working"]);
    b.hooks(["Prompt"]);
    assert_eq!(sb.json(["wait", "a", "b", "--any", "--until", "working"])["job"]["name"], "b");
    sb.mission(["wait", "a", "b", "--until", "working", "--timeout", "1ms"]).exits(124);
    a.hooks(["Prompt"]);
    assert_eq!(outcome(all).list("jobs").len(), 2);
}

#[test]
fn waits_and_streams_whose_clients_have_gone_hold_nothing() {
    let sb = sandbox();
    Puppet::launch(&sb, "a");
    // The daemon's end of each connection is listed under the socket's path, as its listener is.
    let socket = format!(" {}\n", sb.socket().display());
    let open = || fs::read_to_string("/proc/net/unix").unwrap().matches(&socket).count();
    let start = |_| [sb.spawn(["wait", "a"]), sb.spawn(["events", "--follow"])];
    let clients: Vec<_> = (0..10).map(start).collect();
    eventually("they have connected", || open() > 20);
    drop(clients);
    eventually("the daemon lets them go", || open() == 1);
}
