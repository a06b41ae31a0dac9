//! The train's slots on a real Slurm cluster of one node, in a network namespace of its own.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, Signal, eventually, is_alive, project, signal};

/// Starts the daemon beside a cluster, which runs until its input closes.
fn cluster(sb: &mut Sandbox) -> Child {
    sb.set_env("SLURM_CONF", sb.root.join("slurm/slurm.conf"));
    let mut command = sb.command(project("tests/peers/isolated"));
    command.args(["sh", "-c", r#"mission daemon start >&2 && exec "$0" ../slurm"#]);
    command.arg(project("tests/peers/slurm-cluster")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut cluster = command.spawn().unwrap();
    assert_eq!(BufReader::new(cluster.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
    cluster
}

fn shut_down(mut cluster: Child) {
    assert!(cluster.wait().unwrap().success());
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_plan_runs_on_four_slots_and_its_culprit_is_ejected() {
    let mut sb = Sandbox::new();
    let cluster = cluster(&mut sb);
    let gate = sb.gate();
    let script = format!("echo $SLURM_JOB_ID >> $TMPDIR/slurm-jobs; {gate}; test ! -e bad");
    let referee = sb.referee(&script, "train: {slots: 4, batch: 1, wrap: [srun]}");
    let jobs =
        ["a", "b", "bad", "c", "d"].map(|name| json!({"name": name, "prompt": format!("touch {name}")}));
    let plan = sb.run_plan(json!({"maxParallel": 5, "jobs": jobs}));

    gate.arrivals.reaches(4);
    assert_eq!(sb.sh("grep . ../tmp/slurm-jobs | sort -u | wc -l"), "4");
    gate.open();

    let checkpoints = sb.await_plan("paused")["checkpoints"].take();
    assert_eq!((checkpoints[0].text("jobName"), checkpoints[0].text("failureKind")), ("bad", "test_failure"));
    sb.mission(["plan", "approve", "--skip", "bad"]).ok();
    sb.await_plan("completed");
    assert_eq!(sb.git(["diff", "--name-only", "main", plan.text("integrationBranch")]), "a\nb\nc\nd");
    referee.approves(&sb, plan.text("integrationBranch"));
    shut_down(cluster);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_stopped_run_cancels_its_slurm_job_and_a_dead_cluster_blames_nobody() {
    let mut sb = Sandbox::new();
    let cluster = cluster(&mut sb);
    let gate = sb.gate();
    sb.referee(&format!("echo $$ > $TMPDIR/tester; {gate}"), "train: {wrap: [srun]}");
    sb.mission(["launch", "dropped", "touch dropped", "--land"]).ok();
    gate.reached();

    sb.mission(["kill", "dropped"]).ok();

    eventually("the test ends", || !is_alive(sb.read_pid("../tmp/tester")));
    // Only the daemon's children are in the cluster's network.
    sb.completed("queue", "set -e; while jobs=$(squeue -h) || exit; [ -n \"$jobs\" ]; do sleep 0.1; done");

    shut_down(cluster);
    sb.mission(["launch", "api", "touch api", "--land"]).ok();
    assert!(sb.await_failure("api", "infrastructure").text("logTail").contains("srun"));
    assert_eq!(sb.job("api")["state"], "ready_to_merge");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_state_folder_that_another_hosts_daemon_holds_is_refused() {
    let sb = Sandbox::new();
    sb.sh("unshare --uts --map-root-user sh -c 'hostname login-node && mission daemon start'");
    let daemon = sb.daemon_pid();
    // A socket on a shared file system reaches no other host.
    sb.sh("rm ../state/mission.sock");

    sb.mission(["jobs"]).exits(1).says("a daemon on the host login-node holds").says("XDG_STATE_HOME");

    signal(daemon, Signal::TERM);
    eventually("that daemon stops", || !is_alive(daemon));
    sb.mission(["jobs"]).ok();
}
