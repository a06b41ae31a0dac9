//! Signals, and ending what a sandbox started. Processes are only ever ended by id.

use std::{fs, path::Path};

use rustix::process::{Pid, Signal, kill_process};

use super::wait::poll;

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// A zombie counts as dead only once its last thread has gone, because until then its files are open.
pub fn is_alive(pid: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status"));
    status.is_ok_and(|status| !(status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")))
}

/// The children of this process that have this word in their command line.
pub fn children_with(parent: u32, word: &str) -> Vec<u32> {
    let read = |pid: u32, file: &str| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let pids =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| {
        read(*pid, "status").contains(&format!("\nPPid:\t{parent}\n")) && read(*pid, "cmdline").contains(word)
    })
    .collect()
}

/// Kills every process that the sandbox started. The daemon and tmux detach from their parents, so
/// processes are recognised by their environment, which names the sandbox's random folder.
pub(super) fn end_all(root: &Path) {
    let mark = format!("={}", root.display());
    let ours = |pid: &i32| {
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|env| String::from_utf8_lossy(&env).contains(&mark))
    };
    // Again until none is left, as one may have forked meanwhile.
    poll(|| {
        let all = fs::read_dir("/proc").unwrap().flatten();
        let pids = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        // One that has ended by itself since the listing needs no signal.
        let killed = pids.filter(ours).filter_map(Pid::from_raw).map(|pid| kill_process(pid, Signal::KILL));
        (killed.count() == 0).then_some(())
    });
}
