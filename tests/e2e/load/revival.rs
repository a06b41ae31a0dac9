//! A daemon that dies with work pending comes back, with no command run.

use crate::sandbox::{Sandbox, Signal, children_with, eventually, eventually_some, is_alive, signal};

fn watchdog(sb: &Sandbox) -> u32 {
    let daemon = sb.daemon_pid();
    eventually_some("there is a watchdog", || children_with(daemon, "__revive").pop())
}

#[test]
fn a_queued_job_starts_though_the_daemon_was_killed_and_no_agent_has_a_process() {
    let sb = Sandbox::new();
    sb.set_free_memory(900);
    let starts = sb.counter();
    sb.launch("api", &format!("{starts}; kill -9 $$"));
    sb.await_job("api", "statusReason", "waits for memory, as the machine is short of it");
    assert_eq!(starts.count(), 2);

    signal(sb.daemon_pid(), Signal::KILL);
    sb.set_free_memory(6000);
    starts.reaches(3);
}

#[test]
fn a_daemon_that_was_stopped_or_had_no_work_stays_down() {
    for has_work in [true, false] {
        let sb = Sandbox::new();
        let gate = sb.gate();
        sb.launch("api", &gate.to_string());
        let watchdog = watchdog(&sb);
        if has_work {
            sb.mission(["daemon", "stop"]).ok();
        } else {
            gate.open();
            sb.await_state("api", "completed");
            sb.await_rest();
            signal(sb.daemon_pid(), Signal::KILL);
        }
        eventually("the watchdog ends", || !is_alive(watchdog));
        sb.mission(["daemon", "status"]).exits(1);
    }
}
