//! What a launch's options and settings give the job, and what a refused launch leaves: nothing.

use crate::sandbox::{Fields, Sandbox, eventually};

#[test]
fn the_agent_starts_only_after_its_copies_its_links_and_a_set_up_that_passes() {
    let sb = Sandbox::new();
    sb.config("worktreeSetup: {copyFiles: [.env], commands: [echo config >> order]}");
    sb.sh("echo secret > .env; echo more > .env.local; mkdir deps .opencode; touch deps/lib .opencode/x");
    let options = ["--copy", ".env.l*", "--symlink", "deps", "--run", "cat .env .env.local >> order"];
    sb.mission(["launch", "api", "echo agent >> order"].into_iter().chain(options)).ok();
    sb.await_state("api", "completed");

    let worktree = sb.worktree("api");
    assert_eq!(sb.read(worktree.join("order")), "config\nsecret\nmore\nagent\n");
    assert!(!worktree.join(".env").is_symlink());
    for linked in ["deps", ".opencode"] {
        assert_eq!(worktree.join(linked).read_link().unwrap(), sb.repo.join(linked));
    }
    assert_eq!(sb.json(["diff", "api"])["filesChanged"], 1);

    sb.mission(["launch", "web", "touch ran", "--run", "echo no network; exit 9"]).ok();

    assert!(sb.await_failure("web", "job_failed").text("logTail").contains("no network"));
    assert_eq!(sb.job("web")["exitCode"], 9);
    assert!(!sb.exists(sb.worktree("web").join("ran")));
}

#[test]
fn a_checkout_hook_holds_only_its_own_agent_until_it_ends_even_in_failure() {
    let sb = Sandbox::new();
    sb.executable(".git/hooks/post-checkout", "#!/bin/sh\necho hook says no >&2; exit 1");
    let gate = sb.gate();

    sb.mission(["launch", "web", &gate.to_string()]).exits(0).says("warning:").says("hook says no");

    assert_eq!(sb.job("web")["attention"], "warning");
    gate.open();
    sb.await_state("web", "completed");

    let gate = sb.gate();
    let slow = format!("[ \"$(git branch --show-current)\" != mc/api ] || {{ {gate}; touch hooked; }}");
    sb.executable(sb.root.join("hooks/post-checkout"), &format!("#!/bin/sh\n{slow}\n"));
    sb.git(["config", "core.hooksPath", sb.root.join("hooks").to_str().unwrap()]);
    let launch = sb.spawn(["launch", "api", "test -e hooked"]);
    gate.reached();
    sb.completed("quick", "true");
    sb.mission(["cleanup", "quick"]).ok();

    gate.open();

    launch.finish().ok();
    sb.await_job("api", "state", "completed");
}

#[test]
fn a_job_starts_from_its_base_or_from_a_named_branch_but_from_no_leftover() {
    let sb = Sandbox::new();
    let first = sb.git(["rev-parse", "HEAD"]);
    sb.sh("git branch release; git tag v1");
    sb.commit("newer", "");
    for (name, base, target) in [("a", "release", "release"), ("b", "v1", ""), ("c", &first, "")] {
        let job = sb.json(["launch", name, "true", "--base", base])["job"].take();
        assert_eq!((job.text("baseCommit"), job.text("targetBranch")), (&*first, target));
        assert_eq!(sb.git_in(job.text("worktree"), ["rev-parse", "HEAD"]), first);
    }

    sb.sh("git switch -qc mc/api; touch old; git add old; git commit -qm old; git branch mine; git switch -q main");
    let fresh = sb.completed("api", "test ! -e old");
    assert_ne!(fresh["branch"], "mc/api");

    sb.mission(["launch", "adopter", "test -e old", "--branch", "mine"]).ok();
    sb.await_state("adopter", "completed");
    let cleaned = sb.json(["cleanup", "adopter", "--delete-branch"]);

    assert_eq!(cleaned.list("keptBranches").len(), 1, "{cleaned}");
    assert!(sb.files("mine").contains("old"));
}

#[test]
fn a_refused_launch_leaves_nothing_behind() {
    let sb = Sandbox::new();
    sb.config("agents: {absent: {command: [no-such-program, '{prompt}']}}");
    sb.write("../full/precious", "mine");
    let refusals: [(&[&str], &str); 14] = [
        (&["two\nlines", "true"], "BAD_REQUEST"),
        (&["api", "true", "--label", &"x".repeat(201)], "label"),
        (&["api", "true", "--budget", "cost=-1"], "above zero"),
        (&["api", "true", "--idle-threshold", "0s"], "above zero"),
        (&["api", ""], "prompt"),
        (&["api", "true", "--agent", "nobody"], "nobody"),
        (&["api", "true", "--agent", "absent"], "no-such-program"),
        (&["api", "true", "--base", "nowhere"], "nowhere"),
        (&["api", "true", "--branch", "a..b"], "a..b"),
        (&["api", "true", "--branch", "main"], "main"),
        (&["api", "true", "--touch", "src/[x"], "src/[x"),
        (&["api", "true", "--path", "../full"], "full"),
        (&["api", "true", "--copy", "../full/precious"], "inside the repository"),
        (&["api", "true", "--symlink", sb.home.to_str().unwrap()], "inside the repository"),
    ];
    for (args, cause) in refusals {
        sb.mission(["launch"].iter().chain(args)).exits(1).says(cause);
        sb.assert_nothing_created();
    }
    assert_eq!(sb.read("../full/precious"), "mine");
    sb.mission(["-C", "../full", "launch", "api", "true"]).refused("NOT_A_REPOSITORY");

    sb.sh("git init -q ../empty; git init -q --object-format=sha256 ../sha256");
    sb.mission(["-C", "../empty", "launch", "api", "true"]).exits(1).says("no commits");
    assert!(
        sb.mission(["-C", "../sha256", "launch", "api", "true"])
            .refused("UNSUPPORTED_REPOSITORY")
            .contains("SHA-256")
    );
    sb.mission(["launch", "api", "true", "--fetch"]).exits(1).says("origin");
    sb.assert_nothing_created();

    sb.sh(r#"git switch -qc "$(printf 'caf\351')""#);
    assert!(sb.mission(["launch", "api", "true"]).refused("NO_TARGET").contains("not UTF-8"));
    assert!(sb.jobs().is_empty());
    sb.git(["switch", "-q", "main"]);

    sb.config("review: {by: nobody}");
    sb.mission(["launch", "a", "true"]).exits(1).says("review.by");
}

#[test]
fn a_launch_that_fails_midway_leaves_nothing_behind() {
    let sb = Sandbox::new();
    sb.commit(".gitattributes", "README.md filter=fails");
    sb.git(["config", "filter.fails.required", "true"]);
    let runs = sb.state.join("runs").display().to_string();
    // The checkout fails at once, and then only after the pane has opened.
    for delay in ["true", "until tmux has-session -t mc-api; do sleep 0.02; done"] {
        sb.git(["config", "filter.fails.smudge", &format!("{delay}; echo filter says no >&2; false")]);
        sb.mission(["launch", "api", "true"]).exits(1).says("filter says no");
        sb.assert_nothing_created();
        eventually("no process names the run's folder", || {
            !sb.sh("ps -eww -o args=").lines().any(|line| line.contains(&runs) && !line.starts_with("tmux"))
        });
    }

    sb.sh("git config --remove-section filter.fails");
    sb.stand_in("tmux", "echo tmux says no >&2; exit 1");
    sb.mission(["launch", "api", "true"]).exits(1).says("tmux says no");
    sb.assert_nothing_created();
}

#[test]
fn of_many_launches_at_once_the_name_and_the_limit_hold() {
    let sb = Sandbox::new();
    sb.config("maxJobs: 3");
    let gate = sb.gate().to_string();
    let succeed = |names: [&str; 6], reason| {
        let launches = names.map(|name| sb.spawn(["launch", name, &gate])).map(|launch| launch.finish());
        6 - launches
            .iter()
            .filter(|launch| launch.code != 0)
            .map(|launch| launch.refused(reason))
            .collect::<Vec<_>>()
            .len()
    };

    assert_eq!(succeed(["same"; 6], "ALREADY_EXISTS"), 1);
    assert_eq!(succeed(["a", "b", "c", "d", "e", "f"], ""), 6);
    assert_eq!(sb.jobs().iter().filter(|job| job["state"] == "queued").count(), 4);
    assert_eq!(sb.git(["branch", "--list", "mc/*"]).lines().count(), 3);
    assert_eq!(sb.tmux_sessions().len(), 3);
}

#[test]
fn the_agent_gets_its_launchers_environment_and_its_own_identity() {
    let sb = Sandbox::new();
    sb.call("tmux").args(["new-session", "-d"]).env("ONLY_IN_TMUX", "stale").run().ok();
    sb.mission(["daemon", "start"]).ok();
    let gate = sb.gate();
    let other = sb.launch("other", &gate.to_string());
    let launch = sb.mission_call(["launch", "api", "env > ../env"]).env("API_KEY", "hush-hush");
    launch.env("CLAUDECODE", "1").env("GIT_INDEX_FILE", "/nowhere").run().ok();
    let job = sb.await_state("api", "completed");

    let env = sb.read(sb.worktree("api").join("../env"));
    let value = |key: &str| env.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    assert_eq!(value("API_KEY"), Some("hush-hush"));
    assert_eq!([value("ONLY_IN_TMUX"), value("CLAUDECODE"), value("GIT_INDEX_FILE")], [None; 3]);
    assert_eq!(value("TMUX_PANE"), job["paneId"].as_str());
    assert_eq!(value("MISSION_SOCKET"), sb.socket().to_str());
    assert_eq!(value("MISSION_PORT").unwrap(), job["port"].to_string());
    assert!(value("MISSION_JOB").is_some());
    assert!(job["port"].as_u64().unwrap().abs_diff(other["port"].as_u64().unwrap()) >= 10);

    let shown =
        [job.to_string(), sb.mission(["events", "--json"]).ok(), sb.read(sb.state.join("daemon.log"))];
    assert!(!shown.concat().contains("hush-hush"));
    sb.sh_in(sb.worktree("api"), "rm ../env");
    sb.mission(["cleanup", "api"]).ok();
    let holders = || sb.run("grep", ["-rl", "hush-hush", sb.state.to_str().unwrap()]).stdout;
    eventually("the secret is deleted with the job", || holders().is_empty());
}

#[test]
fn a_checkout_uses_every_core_unless_gits_config_says_otherwise() {
    let sb = Sandbox::new();
    sb.commit(".gitattributes", "probe filter=probe\n");
    sb.commit("probe", "\n");
    sb.git(["config", "filter.probe.smudge", "git config checkout.workers"]);
    let workers = |job: &str| {
        sb.completed(job, "true");
        sb.read(sb.worktree(job).join("probe"))
    };
    assert_eq!(workers("usual"), "0\n");
    sb.git(["config", "checkout.workers", "1"]);
    assert_eq!(workers("chosen"), "1\n");
}
