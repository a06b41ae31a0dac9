//! Memory and disks that run short. The disks are real, and the memory is what the sandbox says.

use std::{path::PathBuf, time::Duration};

use crate::sandbox::{Fields, Sandbox, eventually, eventually_shows, eventually_some, is_alive, quote};

/// Starts the daemon and tmux where this folder is a small disk. Returns the way into that from outside.
fn small_disk(sb: &Sandbox, folder: PathBuf, options: &str) -> PathBuf {
    let mount = format!("mkdir -p {0}; mount -t tmpfs -o mode=700,{options} tmpfs {0}", quote(&folder));
    let script = format!("{mount}; tmux new-session -d; mission daemon start");
    sb.run("unshare", ["--mount", "--map-root-user", "sh", "-ec", &script]).ok();
    format!("/proc/{}/root{}", sb.daemon_pid(), folder.display()).into()
}

fn await_reason(sb: &Sandbox, job: &str, words: &str) {
    eventually_shows(words, || sb.job(job).text("statusReason").to_owned());
}

#[test]
fn while_memory_is_short_one_job_runs_at_a_time_and_the_rest_go_on_when_it_passes() {
    let sb = Sandbox::new();
    sb.set_free_memory(900);
    let gate = sb.gate();
    assert_eq!(sb.launch("first", &gate.to_string())["state"], "running");
    assert_eq!(
        sb.launch("second", "true")["statusReason"],
        "waits for memory, as the machine is short of it"
    );
    assert_eq!(sb.check("memory", &[])["severity"], "warning");
    sb.set_free_memory(6000);
    sb.await_state("second", "completed");
}

#[test]
fn an_agent_and_a_test_that_are_killed_while_memory_is_short_start_again_and_blame_nobody() {
    let sb = Sandbox::new();
    sb.set_free_memory(900);
    let dies = |times: u32, name: &str| {
        format!("echo >> ~/{name}; [ $(wc -l < ~/{name}) -gt {times} ] || kill -9 $$")
    };
    sb.config(&format!("testCommand: |\n  {}\n", dies(2, "tests")));
    sb.mission(["launch", "api", &format!("{}; touch api", dies(1, "agent")), "--land", "--repair", "1"])
        .ok();
    eventually("the tests have died twice", || sb.read_or_empty(sb.home.join("tests")).len() == 2);
    await_reason(&sb, "api", "waits for memory");
    sb.set_free_memory(6000);
    assert_eq!(sb.await_state("api", "merged")["repairs"], 0);
}

#[test]
fn an_agent_that_dies_of_a_full_disk_names_it_and_goes_on_once_there_is_room() {
    let sb = Sandbox::new();
    let disk = small_disk(&sb, sb.state.join("worktrees"), "size=20m");
    let gate = sb.gate();
    sb.mission(["launch", "api", &format!("{gate}; echo work > api"), "--repair", "1"]).ok();
    gate.reached();
    sb.write(sb.state.join("dependencies/0123/node_modules/cached"), "");
    sb.sh(&format!("cat /dev/zero > {}/ballast || true", quote(&disk)));
    gate.open();
    await_reason(&sb, "api", "worktrees is full");
    assert_eq!(sb.launch("web", "true")["state"], "queued");
    assert_eq!(sb.check("disk", &[])["severity"], "problem");
    eventually("the copies of dependencies go", || !sb.exists(sb.state.join("dependencies/0123")));

    std::fs::remove_file(disk.join("ballast")).unwrap();
    assert_eq!(sb.await_state("api", "completed")["repairs"], 0);
    sb.await_state("web", "completed");
}

#[test]
fn a_test_that_runs_out_of_inodes_waits_and_its_job_lands_unasked_once_there_are_more() {
    let sb = Sandbox::new();
    let disk = small_disk(&sb, sb.root.join("tmp"), "size=4g,nr_inodes=200");
    let gate = sb.gate();
    sb.config(&format!("testCommand: '{gate}; rm $(mktemp)'"));
    sb.mission(["launch", "api", "touch api", "--land"]).ok();
    gate.reached();
    sb.sh(&format!("cd {}; seq -f ballast%g 200 | xargs touch || true", quote(&disk)));
    gate.open();
    await_reason(&sb, "api", "it has no inodes left");
    sb.sh(&format!("rm {}/ballast*", quote(&disk)));
    sb.await_state("api", "merged");
}

#[test]
fn the_machine_is_kept_awake_while_an_agent_works_and_no_longer() {
    let sb = Sandbox::new();
    sb.stand_in(
        "systemd-inhibit",
        r#"echo $$ > ~/inhibitor; while [ "${1#--}" != "$1" ]; do shift; done; exec "$@""#,
    );
    let holder = || sb.read_or_empty(sb.home.join("inhibitor")).trim().parse::<u32>().ok();
    let gate = sb.gate();
    sb.launch("api", &gate.to_string());
    let first = eventually_some("it is kept awake", holder);
    sb.kill_daemon();
    eventually("a dead daemon holds nothing", || !is_alive(first));

    sb.job("api");
    let second = eventually_some("it is kept awake again", || holder().filter(|pid| *pid != first));
    gate.open();
    eventually("it may sleep", || !is_alive(second));

    sb.write(".mission.yaml", "keepAwake: false");
    sb.launch("web", &sb.gate().to_string());
    sb.move_clock(Duration::from_mins(1));
    assert_eq!(holder(), Some(second));
}

#[test]
fn a_night_with_the_lid_closed_spends_no_budget() {
    let sb = Sandbox::new();
    sb.mission(["launch", "api", &sb.gate().to_string(), "--budget", "time=2h"]).ok();
    sb.suspend_machine(Duration::from_hours(8));
    sb.move_clock(Duration::from_hours(1));
    assert_eq!(sb.job("api")["status"], "working");
    sb.move_clock(Duration::from_hours(1));
    await_reason(&sb, "api", "its budget is spent");
}
