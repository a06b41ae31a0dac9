//! Ends process groups that this process has started. All of it blocks.

use std::{
    thread,
    time::{Duration, Instant},
};

use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process, test_kill_process_group, waitpgid,
};

/// No event tells that a group is empty.
const POLL: Duration = Duration::from_millis(2);
/// A process that waits for a dead network file system outlives even SIGKILL.
const GIVE_UP: Duration = Duration::from_secs(2);

/// Sends the signal, and kills what is left after `grace`. A shell often ends long before the program that it runs.
///
/// Each group's leader is left for its starter to reap, who would otherwise wait for it for ever.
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
    if test_kill_process(group).is_ok() {
        return true;
    }
    // One that has ended still counts until it is reaped.
    while let Ok(Some(_)) = waitpgid(group, WaitOptions::NOHANG) {}
    test_kill_process_group(group).is_ok()
}

#[cfg(test)]
mod tests {
    use std::{
        os::unix::process::{CommandExt, ExitStatusExt},
        process::Command,
    };

    use super::*;

    #[test]
    fn the_leader_is_left_for_its_starter_to_reap() {
        let mut leader = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();

        end(&[Pid::from_child(&leader)], Signal::KILL, Duration::ZERO);

        assert_eq!(leader.wait().unwrap().signal(), Some(Signal::KILL.as_raw()));
    }
}
