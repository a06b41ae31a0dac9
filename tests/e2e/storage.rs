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

    // Here only the journal cannot be written.
    sb.launch("a", &sb.gate().to_string());
    let database = rusqlite::Connection::open(sb.state.join("mission.db")).unwrap();

    let full = "CREATE TRIGGER broken BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'disk is full'); END";
    database.execute(full, []).unwrap();
    let report = || sb.mission_call(["report", "completed", "done"]).dir(sb.worktree("a")).run();
    report().refused("STORAGE");
    assert_eq!(sb.job("a")["state"], "running");
    database.execute("DROP TRIGGER broken", []).unwrap();
    report().ok();
}

#[test]
fn a_store_that_cannot_be_opened_is_refused_and_left_as_it_is_and_doctor_finds_the_work() {
    let mut sb = Sandbox::new();
    sb.adds_file("api");
    let worktree = sb.worktree("api");
    let path = sb.state.join("mission.db");
    sb.mission(["daemon", "stop"]).ok();
    // Closing the last connection folds the write-ahead log into the file.
    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let sound = fs::read(&path).unwrap();

    for (part, filling) in [(0..100, b'x'), (4096..sound.len(), 0xff)] {
        let mut bytes = sound.clone();
        bytes[part.clone()].fill(filling);
        fs::write(&path, &bytes).unwrap();

        assert!(sb.mission(["launch", "other", "true"]).refused("STORAGE").contains(path.to_str().unwrap()));
        sb.mission(["doctor"]).exits(1).says("refs/heads/mc/api").says(worktree.to_str().unwrap());
        assert!(fs::read(&path).unwrap() == bytes, "with the bytes {part:?} damaged");
    }

    fs::write(&path, sound).unwrap();
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 9999).unwrap();
    assert!(sb.mission(["jobs"]).refused("STORAGE").contains("upgrade mission"));

    sb.set_env("MISSION_HOME", sb.repo.join("README.md/state"));
    assert!(sb.mission(["jobs"]).refused("STORAGE").contains("README.md/state"));
}
