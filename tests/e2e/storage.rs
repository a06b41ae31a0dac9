//! A full disk, and databases that are damaged or too new.

use std::fs;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::sandbox::{Sandbox, eventually_shows};

/// A limit on the size of files fails every write past it, as a full disk does.
fn limit_files(sb: &Sandbox, bytes: Option<u64>) {
    prlimit(Pid::from_raw(sb.daemon_pid() as i32), Resource::Fsize, Rlimit { current: bytes, maximum: None })
        .unwrap();
}

#[test]
fn a_full_disk_refuses_changes_serves_reads_and_is_recovered_from() {
    let sb = Sandbox::new();
    sb.sh("trap '' XFSZ; mission daemon start");
    let referee = sb.referee("true", "");
    let gate = sb.gate();
    sb.mission(["launch", "api", &format!("{gate}; touch api"), "--land"]).ok();
    gate.reached();

    limit_files(&sb, Some(4096));
    sb.mission(["launch", "other", "true"]).refused("STORAGE");
    sb.mission(["kill", "api"]).refused("STORAGE");
    gate.open();
    eventually_shows("a step failed", || sb.read(sb.state.join("daemon.log")));
    assert_eq!((sb.jobs().len(), sb.job("api")["state"].take()), (1, "running".into()));
    assert_eq!(sb.git(["branch", "--list", "mc/other"]), "");

    limit_files(&sb, None);
    sb.await_state("api", "merged");
    sb.completed("other", "true");
    referee.approves(&sb, "main");
}

#[test]
fn a_damaged_database_is_left_as_it_is_and_doctor_finds_the_work() {
    let damages: [fn(&mut Vec<u8>); 2] = [|bytes| bytes[..100].fill(b'x'), |bytes| bytes[4096..].fill(0xff)];
    for damage in damages {
        let sb = Sandbox::new();
        sb.adds_file("api");
        let worktree = sb.worktree("api");
        let path = sb.state.join("mission.db");
        sb.mission(["daemon", "stop"]).ok();
        // Closing the last connection folds the write-ahead log into the file.
        rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        fs::write(&path, &bytes).unwrap();

        assert!(sb.mission(["launch", "other", "true"]).refused("STORAGE").contains(path.to_str().unwrap()));
        sb.mission(["doctor"]).exits(1).says("refs/heads/mc/api").says(worktree.to_str().unwrap());
        assert!(fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn a_newer_database_or_a_state_folder_that_cannot_be_made_is_refused() {
    let mut sb = Sandbox::new();
    rusqlite::Connection::open(sb.state.join("mission.db"))
        .unwrap()
        .pragma_update(None, "user_version", 9999)
        .unwrap();
    assert!(sb.mission(["jobs"]).refused("STORAGE").contains("upgrade mission"));

    sb.set_env("MISSION_HOME", sb.repo.join("README.md/state"));
    assert!(sb.mission(["jobs"]).refused("STORAGE").contains("README.md/state"));
}
