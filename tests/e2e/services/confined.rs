//! All that runs a sandboxed job's code is confined. The agent here is a script, which stands outside.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::SQL;
use crate::sandbox::{Fields, Sandbox};

/// Fails unless it is confined. `$1` is a port on the host, which it must not reach.
const CONFINED: &str = r#"#!/bin/sh
fail() { echo "NOT CONFINED: $1" >&2; exit 1; }
touch .inside "$TMPDIR/inside" && rm .inside || fail "it cannot write its own folders"
for folder in "$HOME" "$CHECKOUT_" "$(git rev-parse --git-common-dir)"; do
    touch "$folder/escaped"  2>/dev/null && fail "it wrote to $folder"
done
cat "$HOME/.ssh/id" 2>/dev/null && fail "it read a key"
test -z "$DEPLOY_TOKEN" || fail "it has a token"
test -S "$MISSION_HOME/mission.sock" && fail "it sees the daemon"
tmux list-sessions 2>/dev/null && fail "it reached tmux"
test -n "$1" && socat -u /dev/null "TCP:127.0.0.1:$1" 2>/dev/null && fail "it reached the network"
true
"#;

fn with_sandbox(mut config: Value) -> Sandbox {
    let mut sb = Sandbox::new();
    sb.write(sb.home.join(".ssh/id"), "a key");
    sb.set_env("DEPLOY_TOKEN", "a1b2c3d4e5f6a7b8");
    config["agents"] = json!({"shell": {"sandboxArgs": ["sh"]}});
    let script = CONFINED.replace("$CHECKOUT_", sb.repo.to_str().unwrap());
    sb.commit_files(&[("confined", &script), (".mission.yaml", &config.to_string())]);
    sb
}

#[track_caller]
fn completed(sb: &Sandbox, name: &str, script: &str) {
    sb.mission(["launch", name, script, "--sandbox"]).ok();
    let waited = sb.mission(["wait", name]);
    assert_eq!(waited.code, 0, "{}\n{}", waited.text(), sb.mission(["capture", name]).text());
}

#[track_caller]
fn land(sb: &Sandbox, names: &[&str]) {
    let landed = sb.mission(["land", "--wait"].iter().chain(names));
    assert_eq!(landed.code, 0, "{}\n{}", landed.text(), sb.mission(["train", "log", names[0]]).text());
    assert_eq!(sb.sh("find .. -name escaped"), "");
}

fn host_port() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[test]
fn set_up_services_and_checks_are_confined_and_only_set_up_has_the_network() {
    let (_listener, port) = host_port();
    let cache = json!({
        "name": "cache",
        "run": format!("./confined {port} && exec redis-server --port {{port}} --dir {{dir}}"),
        "env": {"CACHE": "{port}"},
    });
    let use_services = format!("{SQL} 'select 1' && redis-cli -p $CACHE ping");
    let set_up = format!("./confined && socat -u /dev/null TCP:127.0.0.1:{port} && {use_services}");
    let sb = with_sandbox(json!({
        "services": ["postgres", cache],
        "worktreeSetup": {"commands": set_up, "teardown": "./confined"},
        "testCommand": format!("./confined {port} && {use_services}"),
    }));

    completed(&sb, "a", &format!("{use_services} && touch a"));
    land(&sb, &["a"]);

    assert!(!sb.mission(["cleanup", "a"]).ok().contains("teardown"));
    assert_eq!(sb.sh("find .. -name escaped"), "");
}

#[test]
fn a_batch_with_a_sandboxed_job_is_confined_whole() {
    let sb = with_sandbox(json!({"testCommand": "test ! -e boxed || ./confined"}));
    sb.adds_file("plain");
    completed(&sb, "boxed", "touch boxed");

    land(&sb, &["plain", "boxed"]);
}

#[test]
fn a_red_check_in_the_sandbox_is_the_jobs_failure() {
    let sb = with_sandbox(json!({"testCommand": "test ! -e bad"}));
    sb.is_ejected("a", "touch bad");
}

#[test]
fn the_hooks_of_our_commits_and_the_commands_that_resolve_are_confined() {
    let (_listener, port) = host_port();
    let resolve = json!([{"paths": "list", "run": format!("./confined {port} && echo resolved > list")}]);
    let sb = with_sandbox(json!({"testCommand": "true", "resolve": resolve}));
    let hook = format!("#!/bin/sh\n./confined {port} && touch hooked && git add hooked\n");
    sb.commit_files(&[("hooks/pre-commit", &hook), ("list", "first\n")]);
    completed(&sb, "a", "echo theirs > list");
    sb.commit("list", "ours\n");
    sb.git(["config", "core.hooksPath", "hooks"]);

    land(&sb, &["a"]);

    assert_eq!(sb.read("list"), "resolved\n");
    assert!(sb.exists("hooked"));
}

#[test]
fn a_change_to_the_hooks_waits_for_a_person() {
    let sb = with_sandbox(json!({"testCommand": "true"}));
    sb.commit_files(&[("hooks/post-commit", "#!/bin/sh\n")]);
    sb.git(["config", "core.hooksPath", "hooks"]);
    completed(&sb, "a", "echo 'touch ~/escaped' >> hooks/post-commit");

    sb.mission(["land", "a", "--wait"]).says("run outside the sandbox once they have landed");

    assert_ne!(sb.job("a").text("state"), "merged");
    assert_eq!(sb.sh("find .. -name escaped"), "");
}

#[test]
fn a_sandbox_that_does_not_hold_refuses_the_launch() {
    let sb = with_sandbox(json!({}));
    sb.stand_in("bwrap", "echo 'no permission to create a namespace' >&2; exit 1");

    sb.mission(["launch", "a", "true", "--sandbox"])
        .exits(1)
        .says("does not hold here")
        .says("no permission");

    assert!(sb.jobs().is_empty());
}

#[test]
fn a_wrapper_takes_the_place_of_the_sandbox_for_set_up_too() {
    let sb = with_sandbox(json!({
        "train": {"wrap": ["env", "WRAPPED=1"]},
        "worktreeSetup": {"commands": "test $WRAPPED && test -e ~/.ssh/id"},
        "testCommand": "test $WRAPPED && test -e ~/.ssh/id",
    }));

    completed(&sb, "a", "touch a");

    land(&sb, &["a"]);
}
