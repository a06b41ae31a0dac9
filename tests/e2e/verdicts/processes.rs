//! No process outlives its run or its job, and no port is given out while it is held.

use std::net::TcpListener;

use serde_json::json;

use crate::sandbox::{Sandbox, eventually, is_alive};

/// Starts one process for each way to detach, and one that moves away as a shared daemon does. Each
/// has its id in a file of its name before the script goes on.
const DETACH: &str = r#"
stay='echo $$ > "$0.new"; mv "$0.new" "$0"; exec sleep 1000'
mkdir -p sub
nohup sh -c "$stay" $TMPDIR/nohup >/dev/null 2>&1 &
(cd sub; setsid sh -c "trap '' TERM; $stay" $TMPDIR/deaf >/dev/null 2>&1 &)
setsid env -i /bin/sh -c "$stay" $TMPDIR/bare >/dev/null 2>&1 &
(cd /; setsid sh -c "$stay" $TMPDIR/shared >/dev/null 2>&1 &)
for name in nohup deaf bare shared; do until [ -e $TMPDIR/$name ]; do sleep 0.01; done; done
"#;

fn survivors(sb: &Sandbox) -> Vec<&'static str> {
    let lives = |name: &&str| is_alive(sb.read_pid(format!("../tmp/{name}")));
    ["nohup", "deaf", "bare", "shared"].into_iter().filter(lives).collect()
}

#[test]
fn a_process_that_a_test_has_left_or_ended_is_gone() {
    let sb = Sandbox::new();
    sb.config(&json!({"testCommand": DETACH}).to_string());

    sb.lands("api", "touch api");

    eventually("only the shared daemon is left", || survivors(&sb) == ["shared"]);

    let tests =
        "pid=$(sleep 1000 >/dev/null 2>&1 & echo $!); kill $pid; while kill -0 $pid; do sleep 0.01; done";
    sb.config(&json!({"testCommand": tests}).to_string());
    sb.lands("web", "touch web");
}

#[test]
fn kill_and_cleanup_end_what_a_job_left_but_not_a_persons_process() {
    for verb in ["kill", "cleanup"] {
        let sb = Sandbox::new();
        sb.completed("api", DETACH);
        let mut persons = sb.call("sleep").args(["1000"]).dir(sb.worktree("api")).spawn();
        assert_eq!(survivors(&sb).len(), 4);

        sb.mission([verb, "api"]).ok();

        eventually("only the shared daemon is left", || survivors(&sb) == ["shared"]);
        assert!(persons.is_running());
    }
}

#[test]
fn a_port_is_not_given_out_while_a_finished_job_or_a_server_has_it() {
    let sb = Sandbox::new();
    let port_of = |name: &str| sb.completed(name, "true")["port"].as_u64().unwrap() as u16;
    let first = port_of("first");
    let second = port_of("second");
    assert_ne!(first, second);

    sb.mission(["cleanup", "second"]).ok();
    // If the bind fails, something else holds the port, and that serves the test just as well.
    let _server = TcpListener::bind(("127.0.0.1", second + 3));

    assert!(![first, second].contains(&port_of("third")));
}
