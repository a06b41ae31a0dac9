//! Ends process groups that this process has started. All of it blocks.

use std::{
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, waitpgid};

/// No event tells that a group is empty.
const POLL: Duration = Duration::from_millis(2);
/// A process that waits for a dead network file system outlives even SIGKILL.
const GIVE_UP: Duration = Duration::from_secs(2);

/// Sends the signal, and kills what is left after `grace`. A shell often ends long before the program that it runs.
pub fn end(groups: &[Pid], signal: Signal, grace: Duration) {
    for (signal, patience) in [(signal, grace), (Signal::KILL, GIVE_UP)] {
        let mut left: Vec<_> =
            groups.iter().filter(|group| kill_process_group(**group, signal).is_ok()).collect();
        let started = Instant::now();
        loop {
            left.retain(|group| has_members(**group));
            if left.is_empty() {
                return;
            }
            if started.elapsed() >= patience {
                break;
            }
            thread::sleep(POLL);
        }
    }
}

fn has_members(group: Pid) -> bool {
    // One that has ended still counts until it is reaped.
    while let Ok(Some(_)) = waitpgid(group, WaitOptions::NOHANG) {}
    test_kill_process_group(group).is_ok()
}
