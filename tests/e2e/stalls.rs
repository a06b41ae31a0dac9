//! Nothing stalls in silence: hooks that hang, steps that keep failing, and a daemon that does not answer.

use std::time::Duration;

use crate::sandbox::{Fields, Sandbox, Signal, eventually, eventually_shows, signal};

#[test]
fn a_hook_is_over_when_it_exits_though_its_child_holds_the_pipes() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let gate = sb.gate();
    let written = sb.counter();
    for hook in ["post-checkout", "pre-commit", "post-merge"] {
        sb.executable(
            format!(".git/hooks/{hook}"),
            &format!("#!/bin/sh\n({gate}; echo late && {written}) &\n"),
        );
    }

    sb.lands("api", "touch api");

    // The children can still write, and are not killed for it.
    gate.open();
    written.reaches(3);
}

#[test]
fn kill_interrupts_the_jobs_own_hook_without_loss_and_waits_for_no_other_jobs() {
    let sb = Sandbox::new();
    sb.referee("true", "repair: 1");
    let hangs = |hook: &str| {
        let gate = sb.gate();
        sb.executable(format!(".git/hooks/{hook}"), &format!("#!/bin/sh\n{gate}\n"));
        gate
    };
    for hook in ["post-checkout", "pre-commit"] {
        let gate = hangs(hook);
        let launch = sb.spawn(["launch", hook, &format!("touch {hook}"), "--land"]);
        gate.reached();

        let job = sb.json(["kill", hook])["job"].take();
        assert_eq!((job.text("state"), &job["attempt"]), ("stopped", &1.into()), "{hook}");
        launch.finish().ok();

        gate.open();
        sb.mission(["resume", hook]).ok();
        // The kill has dropped the request to land.
        assert_eq!(sb.await_state(hook, "completed")["lands"], false, "{hook}");
        sb.mission(["land", hook, "--wait"]).ok();
    }

    // The last landing's own post-merge must not be the one that hangs.
    sb.await_rest();
    let gate = hangs("post-merge");
    sb.launch("other", "cat");
    sb.mission(["launch", "api", "touch api", "--land"]).ok();
    gate.reached();
    sb.mission(["send", "other", "hello"]).ok();
    assert_eq!(sb.json(["kill", "other"])["job"]["state"], "stopped");
}

#[test]
fn a_step_that_keeps_failing_shows_its_cause_and_goes_on_once_that_is_mended() {
    let sb = Sandbox::new();
    sb.adds_file("api");
    sb.write(".git/refs/heads/mc/api.lock", "");
    sb.mission(["cleanup", "api", "--delete-branch"]).exits(1);

    let shown = eventually_shows("cannot finish the cleanup", || {
        sb.move_clock(Duration::from_secs(5));
        sb.mission(["attention"]).text()
    });

    assert!(shown.contains("mission doctor"), "{shown}");
    assert!(sb.check("stuck", &[]).text("detail").contains("api.lock"));
    assert!(sb.read(sb.state.join("daemon.log")).contains("step{step=Remove("));
    sb.sh("rm .git/refs/heads/mc/api.lock");
    sb.move_clock(Duration::from_mins(1));
    eventually("the job goes", || sb.jobs().is_empty());
}

#[test]
fn the_train_makes_the_candidates_again_that_git_gc_has_deleted() {
    let sb = Sandbox::new();
    let (referee, gate) = sb.busy_train("true", "");
    sb.adds_file("second");
    sb.mission(["land", "second"]).ok();
    eventually_shows("Merge branch 'mc/second'", || {
        sb.sh("git fsck --no-reflogs 2>/dev/null | awk '/commit/ {print $3}' | xargs -r git show -s")
    });

    sb.git(["gc", "-q", "--prune=now"]);
    gate.open();

    sb.await_state("second", "merged");
    referee.approves(&sb, "main");
}

#[test]
fn a_timeout_holds_when_the_daemon_does_not_answer() {
    let sb = Sandbox::new();
    sb.run_plan("{testCommand: 'true', jobs: [{name: api, prompt: sleep 1000}]}");
    signal(sb.daemon_pid(), Signal::STOP);

    let waits = ["wait api", "plan wait", "land api --wait"]
        .map(|wait| sb.spawn(wait.split(' ').chain(["--timeout", "1s"])));

    for wait in waits {
        wait.finish().exits(124).says("no answer from the daemon");
    }
}
