//! `path` and `exec`.

use crate::sandbox::{Fields, Sandbox, is_alive};

#[test]
fn a_command_inside_a_job_has_its_surroundings_and_needs_no_name() {
    let mut sb = Sandbox::new();
    sb.commit("src/lib", "");
    sb.set_env("PYTHONPATH", sb.repo.join("src"));
    sb.mission_call(["launch", "api", "echo new > src/api.txt", "--run", "export STAGE=set-up"])
        .env("SECRET", "hunter2")
        .run()
        .ok();
    let job = sb.await_state("api", "completed");
    let worktree = job.text("worktree");
    assert_eq!(sb.mission(["path", "api"]).ok(), worktree);
    assert!(!sb.json(["path", "api"]).to_string().contains("hunter2"));

    let script = "echo $(pwd) $MISSION_JOB $MISSION_PORT $STAGE $PYTHONPATH; exit 7";
    let ran = sb.mission(["exec", "api", "--", "sh", "-c", script]);
    assert_eq!(ran.exits(7).stdout, format!("{worktree} api {} set-up {worktree}/src\n", job["port"]));
    assert_eq!(sb.mission_call(["exec", "api"]).stdin("echo $0 $MISSION_JOB").run().ok(), "/bin/sh api");
    sb.mission(["exec", "api", "--", "no-such-program"]).exits(127).says("no-such-program");
    sb.mission(["exec", "nobody"]).refused("JOB_NOT_FOUND");

    let inside = |args: &[&str]| sb.mission_call(args).dir(sb.worktree("api").join("src")).run();
    inside(&["status"]).exits(0).says("api: done");
    inside(&["diff", "--", "src"]).exits(0).says("+new");
    inside(&["wait"]).exits(0).says("api: done");
    sb.mission(["status"]).exits(1).says("name");

    sb.referee("true", "");
    sb.adds_file("web");
    let gate = sb.gate();
    let shell = sb.spawn(["exec", "web", "--", "sh", "-c", &format!("{gate}; mission land --wait")]);
    gate.reached();
    sb.mission(["kill", "web"]).ok();
    assert!(is_alive(shell.pid()));
    gate.open();
    shell.finish().exits(0).says("web: merged");
}
