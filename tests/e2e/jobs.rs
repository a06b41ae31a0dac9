//! A job from its launch to its end.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, Signal, eventually, eventually_some, is_alive, signal};

/// Launches a script that first notes its process id, and gives that.
fn launch_with_pid(sb: &Sandbox, name: &str, script: &str) -> u32 {
    sb.launch(name, &format!("echo $$ > pid.new; mv pid.new pid; {script}"));
    let file = sb.worktree(name).join("pid");
    eventually_some("the agent starts", || sb.exists(&file).then(|| sb.read_pid(&file)))
}

#[test]
fn a_launch_returns_with_a_worktree_and_a_pane_whose_newest_lines_are_captured() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    let job = sb.launch("api", &format!("seq 1 300; {gate}; echo later"));

    assert_eq!((job.text("state"), job.text("branch")), ("running", "mc/api"));
    assert_eq!(job["baseCommit"], sb.git(["rev-parse", "main"]));
    assert_eq!(job["targetBranch"], "main");
    assert_eq!(sb.sh_in(job.text("worktree"), "LC_ALL=C ls -A"), ".git\nREADME.md");
    assert_eq!(sb.tmux(["list-panes", "-t", "=mc-api", "-F", "#{pane_id}"]), job.text("paneId"));
    assert_eq!(sb.json(["jobs", "--state", "running"]).list("jobs").len(), 1);
    sb.mission(["attach", "api", "--print"]).exits(0).says("tmux");

    sb.await_output("api", "300");
    let first = sb.json(["capture", "api", "--lines", "3"]);
    assert_eq!(first.text("text").trim_end(), "298\n299\n300");

    gate.open();
    sb.mission(["wait", "api"]).ok();
    assert_eq!(sb.job("api")["exitCode"], 0);
    assert_eq!(sb.json(["jobs", "--state", "running"])["jobs"], json!([]));
    sb.mission(["capture", "api"]).says("300");
    assert_eq!(sb.json(["capture", "api", "--after", first.text("nextSeq")]).text("text").trim(), "later");

    sb.completed("flood", "seq 50000");
    let capture = sb.json(["capture", "flood", "--lines", "100000"]);
    assert!(capture.text("text").trim_end().ends_with("49999\n50000"));
    assert!((5000..5200).contains(&capture.text("text").lines().count()));
}

#[test]
fn forty_instant_exits_are_each_recorded_once() {
    let sb = Sandbox::new();
    sb.config("maxJobs: 40");
    let names: Vec<_> = (0..40).map(|code| format!("exit-{code}")).collect();
    let gate = sb.gate();
    std::thread::scope(|scope| {
        for names in names.chunks(10) {
            // Half end the moment that they start, and the other half all at the same moment.
            scope.spawn(|| {
                for (name, held) in names.iter().zip([true, false].into_iter().cycle()) {
                    let exit = name.replace('-', " ");
                    sb.launch(name, &if held { format!("{gate}; {exit}") } else { exit });
                }
            });
        }
    });
    gate.arrivals.reaches(20);
    gate.open();
    eventually("all have ended", || sb.json(["jobs", "--state", "running"]).list("jobs").is_empty());

    let jobs = sb.jobs();
    let events = sb.mission(["events", "--json"]).json_lines();
    for (code, name) in names.iter().enumerate() {
        let job = jobs.iter().find(|job| job["name"] == *name).unwrap();
        assert_eq!(job["exitCode"], code, "{job:#}");
        assert_eq!(job["state"], if code == 0 { "completed" } else { "failed" });
        let exits = events.iter().filter(|event| event["kind"] == "job.exited" && event["jobName"] == *name);
        assert_eq!(exits.count(), 1, "{name}");
    }
}

#[test]
fn a_job_fails_if_its_pane_or_agent_is_killed_and_goes_on_if_it_is_suspended() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    let job = sb.launch("api", &format!("trap 'exit 0' HUP; {gate}"));
    gate.reached();
    sb.tmux(["kill-pane", "-t", job.text("paneId")]);

    assert_eq!(sb.await_state("api", "failed")["exitCode"], json!(null));

    signal(launch_with_pid(&sb, "web", "exec sleep 1000"), Signal::KILL);
    assert_eq!(sb.await_state("web", "failed")["exitCode"], 137);

    let await_continue = "trap 'exit 0' CONT; kill -TSTP 0; while sleep 0.05; do :; done";
    for (name, script) in [("group", await_continue), ("itself", "kill -STOP $$")] {
        sb.completed(name, script);
    }
}

#[test]
fn kill_ends_an_agent_whatever_it_does_with_the_signal_and_keeps_its_worktree() {
    let sb = Sandbox::new();
    for force in [&[][..], &["--force"]] {
        let name = format!("api{}", force.len());
        let gate = sb.gate();
        let pid = launch_with_pid(&sb, &name, &format!("trap '' TERM HUP INT; {gate}"));
        gate.reached();

        let killed = sb.json([&["kill", &name], force].concat());

        assert_eq!(killed["job"]["state"], "stopped");
        eventually("the agent ends", || !is_alive(pid));
        assert!(sb.tmux_sessions().is_empty());
        assert!(sb.exists(sb.worktree(&name).join("pid")));
        assert_eq!(sb.json(["kill", &name])["alreadyStopped"], true);
    }

    let gate = sb.gate();
    sb.launch("api", &format!("trap 'echo bye > farewell; exit 0' TERM; {gate} & wait"));
    gate.reached();
    sb.mission(["kill", "api"]).ok();

    assert_eq!(sb.read(sb.worktree("api").join("farewell")), "bye\n");
    assert_eq!(sb.job("api")["state"], "stopped");
}

#[test]
fn diff_shows_the_jobs_own_changes_paged_on_a_terminal_and_leaves_its_index_alone() {
    let sb = Sandbox::new();
    sb.completed(
        "api",
        "echo one > done; git add done; git commit -qm done; echo two > new; echo 3 >> README.md",
    );
    sb.commit("theirs", "not the job's\n");
    let index = || sb.sh_in(sb.worktree("api"), r#"cksum "$(git rev-parse --git-path index)""#);
    let before = index();

    let diff = sb.json(["diff", "api"]);

    assert_eq!(diff["filesChanged"], 3, "{diff}");
    assert!(["+one", "+two", "+3"].iter().all(|line| diff.text("diff").contains(line)), "{diff}");
    assert_eq!(sb.json(["diff", "api", "--", "new"])["filesChanged"], 1);
    sb.mission(["diff", "api", "--stat"]).says("3 files changed");
    assert_eq!(index(), before);

    sb.git(["config", "core.pager", "sed 's/^/paged /'"]);
    sb.terminal("unset GIT_PAGER; mission diff api; sleep 600", 80, 24).shows("paged +3");
    assert!(!sb.mission(["diff", "api"]).ok().contains("paged"));
}
