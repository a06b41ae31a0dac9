//! Text stays text, wherever it reaches tmux, a shell, git or a terminal.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

/// Each would make a file named `ran` in the sandbox, or be taken for something else, if it were not text.
pub const NAMES: [&str; 9] = [
    "$(touch $TMPDIR/ran)",
    "`touch $TMPDIR/ran`",
    "#(touch $TMPDIR/ran) #{pid}",
    "a'; touch $TMPDIR/ran; \"b",
    "kill-server;",
    "--force",
    "../../up",
    "a.lock @{u} ~^:?*[\\",
    "日本語 🚀",
];

#[test]
fn any_printable_name_works_from_launch_to_restore() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let person = sb.attach("work");
    for (n, name) in NAMES.into_iter().enumerate() {
        let run = |args: &[&str]| sb.json(args.iter().chain(&["--", name]));
        let placement = ["session", "window"][n % 2];
        let prompt = format!("touch file{n}");
        let launch = sb.mission_call(["launch", "--placement", placement, "--", name, &prompt]);
        launch.env("TMUX", sb.tmux_variable()).run().ok();
        let job = run(&["wait"])["job"].take();
        assert_eq!(job["name"], name);
        assert!(
            job.text("worktree").starts_with(sb.state.to_str().unwrap())
                && !job.text("worktree").contains("..")
        );
        run(&["land"]);
        assert_eq!(run(&["wait"])["job"]["state"], "merged");
        assert!(sb.git(["log", "-1", "--format=%B"]).contains(name));
        run(&["cleanup", "--delete-branch"]);
        assert_eq!(run(&["restore"])["job"]["name"], name);
    }
    assert!(person.client("#{session_name}").is_some());
    assert!(!sb.exists("../tmp/ran"));

    sb.completed(&"é".repeat(100), "true");
}

#[test]
fn odd_paths_and_branches_work() {
    let mut sb = Sandbox::new();
    let odd = "#S #(touch ran) $(touch ran) 'a\" :b;";
    sb.repo = sb.init_repo(odd);
    sb.state = sb.root.join(format!("state {odd}"));
    sb.set_env("MISSION_HOME", sb.state.clone());
    sb.user_config("agent: shell");
    let referee = sb.referee("true", "");
    sb.whole_life(&referee);

    let target = "$(touch${IFS}ran);é";
    let own = "x/#(ran)'\"";
    sb.git(["switch", "-qc", target]);
    sb.mission(["launch", "odd", "touch odd; mission report completed done", "--branch", own, "--land"]).ok();
    assert_eq!(sb.await_state("odd", "merged")["report"]["message"], "done");
    assert!(sb.exists("odd"));
    assert_eq!(sb.sh("find .. -name ran"), "");
}

#[test]
fn files_with_odd_names_are_checked_saved_and_landed() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let files =
        r#"mkdir in; cd in; touch -- -rf ':(glob)*' 'a"b' "$(printf 'two\nlines')" "$(printf 'caf\351')""#;
    sb.mission(["launch", "api", files, "--touch", "in/**"]).ok();
    sb.await_state("api", "completed");
    assert_eq!(sb.json(["diff", "api"])["filesChanged"], 5);
    sb.mission(["cleanup", "api"]).ok();
    sb.mission(["restore", "api"]).ok();

    sb.land(&["api"], 0);
    assert_eq!(sb.repo.join("in").read_dir().unwrap().count(), 5);
}

#[test]
fn escape_sequences_from_agents_and_tests_never_reach_the_terminal() {
    let sb = Sandbox::new();
    let escapes = r#"$(printf '\033]0;owned\007\033[2J\377x')"#;
    sb.referee(&format!("if [ -e noisy ]; then echo \"{escapes}\"; exit 1; fi"), "");
    let message = r#"$(printf 'done\033]52;c;AAAA\007')"#;
    let script = format!(
        "echo \"{escapes}\" | tee noisy; touch \"f{escapes}\"; mission report completed \"{message}\""
    );
    sb.run_plan(
        json!({"jobs": [{"name": "api", "prompt": script, "touchSet": "noisy", "label": "\x1b[2Jx"}]}),
    );
    let commands =
        ["jobs", "status api", "overview", "attention", "capture api", "plan status", "radar", "events"];
    let all_inert = |commands: &[&str]| {
        for command in commands {
            let shown = sb.mission(command.split(' ')).exits(0).text();
            assert!(!shown.contains(['\x1b', '\x07']), "`{command}` printed {shown:?}");
        }
    };

    sb.await_failure("api", "touchset");
    all_inert(&commands);
    // In a pipe a diff is a patch, byte for byte.
    let terminal = sb.terminal("mission diff api; echo the end; sleep 1000", 120, 40);
    assert!(terminal.shows("the end").contains("+++ b/noisy"));
    assert_ne!(terminal.tmux(["display", "-p", "#{pane_title}"]), "owned");
    sb.mission(["plan", "approve"]).ok();
    sb.await_failure("api", "test_failure");
    all_inert(&commands);
    all_inert(&["train", "train log api"]);
}

#[test]
fn a_link_in_the_repository_does_not_lead_a_copy_out_of_it() {
    let sb = Sandbox::new();
    sb.write("../outside/key", "private");
    sb.sh("ln -s \"$PWD/../outside\" door; git add door; git commit -qm door; rm door; mkdir door; echo new > door/key");

    sb.mission(["launch", "api", "true", "--copy", "door/key"]).ok();

    assert_eq!(sb.read("../outside/key"), "private");
}
