//! An agent that prints without end.

use std::fs;

use crate::sandbox::{Fields, Sandbox};

const MIB: u64 = 1 << 20;

/// Without the pages of the program itself, which are many in a debug build.
fn peak_memory(pid: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let bytes = |key| {
        let line = status.lines().find(|line| line.starts_with(key)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
    };
    bytes("VmHWM:").saturating_sub(bytes("RssFile:"))
}

/// Prints half with the daemon up, and half with it down.
fn floods(mebibytes: usize) {
    let sb = Sandbox::new();
    let halfway = sb.gate();
    let end = sb.gate();
    let printed = sb.counter();
    let steps = mebibytes / 2 / 16;
    let line = "x".repeat(70);
    let half = format!("for _ in $(seq {steps}); do yes {line} | head -c {}; {printed}; done", 16 * MIB);
    let job = sb.launch("a", &format!("{half}; {halfway}; {half}; echo; echo the end; {end}"));
    (1..=steps).for_each(|step| printed.reaches(step));
    assert!(peak_memory(&sb.daemon_pid().to_string()) < 100 * MIB);
    sb.kill_daemon();
    halfway.open();
    (steps..=2 * steps).for_each(|step| printed.reaches(step));
    end.reached();

    for pid in sb.tmux(["display-message", "-p", "-t", job.text("paneId"), "#{pid} #{pane_pid}"]).split(' ') {
        assert!(peak_memory(pid) < 64 * MIB, "process {pid} took {} MiB", peak_memory(pid) / MIB);
    }
    let files =
        walkdir::WalkDir::new(&sb.state).into_iter().flatten().filter_map(|file| file.metadata().ok());
    assert!(files.map(|file| file.len()).sum::<u64>() < 8 * MIB);
    sb.await_output("a", "the end");
    end.open();
    sb.await_state("a", "completed");
}

#[test]
fn a_flood_leaves_memory_and_disk_bounded_with_the_daemon_up_or_down() {
    floods(96);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn so_does_a_whole_gigabyte() {
    floods(1024);
}
