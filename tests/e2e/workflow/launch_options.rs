//! What each option of a launch does to the pane, the worktree and the agent's arguments.

use serde_json::{Value, json};

use super::{
    bridge::Bridge,
    github::GitHub,
    lead::{FOREVER, Lead},
};
use crate::sandbox::{Fields, Sandbox};

/// Puts agents on PATH that record their arguments, each ended by `|`.
fn with_agents() -> Lead {
    let mc = Lead::new();
    for agent in ["claude", "codex", "opencode", "gemini"] {
        mc.sb.stand_in(
            agent,
            &format!("printf '%s|' \"$@\" > \"$HOME/$MISSION_JOB\"; echo started; {FOREVER}"),
        );
    }
    mc.sb.user_config("");
    mc
}

fn arguments(mc: &Lead, name: &str) -> String {
    mc.shows(name, "started");
    mc.sb.read(mc.sb.home.join(name))
}

#[test]
fn window_placement_opens_in_the_callers_session() {
    let mut sb = Sandbox::new();
    let pane = sb.tmux(["new-session", "-dP", "-F", "#{pane_id}", "-s", "mine"]);
    sb.set_env("TMUX", sb.tmux_variable());
    sb.set_env("TMUX_PANE", pane);
    let mc = Lead::within(sb);
    let windows = || mc.sb.tmux(["list-windows", "-t", "mine"]).lines().count();

    mc.ok("mc_launch", json!({"name": "side", "prompt": FOREVER, "placement": "window"}));
    assert_eq!((mc.sb.tmux_sessions(), windows()), (vec!["mine".to_owned()], 2));
    mc.on("mc_status", "side").says("Placement: window");
    mc.on("mc_kill", "side");
    assert_eq!(windows(), 1);
}

#[test]
fn the_options_for_the_worktree_the_label_and_the_prompt_file_are_honoured() {
    let mc = Lead::new();
    mc.sb.git(["branch", "release"]);
    mc.sb.commit("later", "x");
    mc.sb.write("../task.sh", "echo from a file");
    mc.sb.sh("mkdir deps; echo mine | tee .env > deps/lib");
    let options = json!({
        "commands": ["cat .env deps/lib > marker"], "copyFiles": [".env"], "symlinkDirs": ["deps"],
        "name": "fix", "promptFile": "../task.sh", "base": "release", "branch": "hotfix",
        "path": "../elsewhere", "label": "urgent",
    });
    mc.ok("mc_launch", options);
    mc.shows("fix", "from a file");
    mc.on("mc_status", "fix").says("Branch: hotfix").says("Merges into: release").says("Label: urgent");
    assert_eq!(mc.worktree("fix").canonicalize().unwrap(), mc.sb.root.join("elsewhere"));
    assert!(!mc.sb.exists("../elsewhere/later"));
    assert_eq!(mc.sb.read("../elsewhere/marker"), "mine\nmine\n");
    assert_eq!([".env", "deps"].map(|path| mc.worktree("fix").join(path).is_symlink()), [false, true]);

    mc.refused("mc_launch", json!({"name": "x", "promptFile": "gone"}), "BAD_REQUEST").says("cannot read");
    mc.refused("mc_launch", json!({"name": "x", "promptFile": "/dev/stdin"}), "BAD_REQUEST")
        .says("plain file");
    mc.refused("mc_launch", json!({"name": "x", "prompt": "a", "promptFile": "b"}), "BAD_REQUEST")
        .says("not both");

    let sb = &mc.sb;
    let job = sb.json(["launch", "api", "true", "--path", "../my place", "--label", "ui"])["job"].take();
    assert_eq!(job["worktree"], json!(sb.root.join("my place")));
    assert_eq!(job["label"], "ui");

    sb.await_state("api", "completed");
    assert_eq!(sb.json(["-C", "../my place", "jobs"]).list("jobs").len(), 2);
    sb.mission(["cleanup", "api"]).ok();
    assert!(!sb.exists("../my place/README.md"));
}

#[test]
fn a_job_can_start_from_what_only_a_remote_has() {
    let mc = Lead::new();
    let sb = &mc.sb;
    let github = GitHub::new(sb);
    sb.commit("theirs", "x");
    sb.sh("git push -q origin main:fix main:release main:both; git reset -q --hard HEAD~");
    sb.sh("git remote add other ../origin.git; git update-ref refs/remotes/other/both main");
    let on_branch = sb.json(["launch", "a", "true", "--branch", "fix"])["job"].take();
    let from_base = sb.json(["launch", "b", "true", "--base", "release"])["job"].take();
    assert!([&on_branch, &from_base].iter().all(|job| sb.exists(format!("{}/theirs", job.text("worktree")))));
    assert_eq!(
        [&*sb.git(["config", "branch.fix.remote"]), from_base.text("targetBranch")],
        ["origin", "release"]
    );
    sb.mission(["launch", "c", "true", "--base", "both"]).exits(1).says("origin/both or other/both");

    github.push_file("upstream");
    for fetch in [false, true] {
        let job = mc.ok("mc_launch", json!({"name": fetch.to_string(), "prompt": "true", "fetch": fetch}));
        assert_eq!(mc.sb.exists(format!("{}/upstream", job.json["job"].text("worktree"))), fetch);
        assert_eq!(job.json["job"]["targetBranch"], "main");
    }
    assert!(!mc.sb.exists("upstream"));
}

#[test]
fn the_agent_gets_its_model_its_mode_and_its_prompt() {
    let mc = with_agents();
    mc.ok(
        "mc_launch",
        json!({"name": "m", "prompt": "Say $(hi)", "agent": "opencode", "model": "acme/large"}),
    );
    let given = arguments(&mc, "m");
    assert!(given.contains("-m|acme/large|--prompt=Say $(hi)\n") && given.contains("mc_report"), "{given}");
    mc.on("mc_status", "m").says("Agent: opencode acme/large");
    assert_eq!(mc.sb.git_in(mc.worktree("m"), ["status", "-s", "--ignored"]), "");

    let file = ".sisyphus/plans/search.md";
    mc.sb.write(file, "- [ ] index\n");
    mc.sb.write(".sisyphus/plans/other.md", "later\n");
    mc.ok(
        "mc_launch",
        json!({"name": "p", "prompt": "Go", "agent": "opencode", "mode": "plan", "planFile": file}),
    );

    assert!(arguments(&mc, "p").starts_with(&format!("--prompt=/start-work {file}\n\nGo")));
    mc.on("mc_status", "p").says("Mode: plan").says("Status: running");
    assert_eq!(mc.sb.sh_in(mc.worktree("p"), "cat .sisyphus/plans/*"), "later\n- [ ] index");
    mc.on("mc_diff", "p").says("No changes.");

    for mode in ["ralph", "ulw"] {
        mc.ok("mc_launch", json!({"name": mode, "prompt": "Go", "agent": "opencode", "mode": mode}));
        assert!(arguments(&mc, mode).starts_with(&format!("--prompt=/{mode}-loop Go")));
    }
}

#[test]
fn workers_default_to_the_leads_own_agent_and_model() {
    let mc = with_agents();
    let launch = |client: &str, name: &str, meta: Value| {
        let call = json!({"name": "mc_launch", "arguments": {"name": name, "prompt": "Go"}, "_meta": meta});
        Bridge::spawn(mc.sb.command("mission")).initialize(client).request("tools/call", call);
        mc.job(name)
    };
    for (client, agent) in
        [("claude-code", "claude"), ("opencode", "opencode"), ("gemini-cli-mcp-client", "gemini")]
    {
        assert_eq!(launch(client, agent, json!({}))["agent"], agent);
    }
    let job = launch("codex-mcp-client", "heir", json!({"x-codex-turn-metadata": {"model": "big-one"}}));
    assert_eq!((job.text("agent"), job.text("model")), ("codex", "big-one"));
    assert!(arguments(&mc, "heir").contains("big-one|"));

    // This lead's model comes from its hook, and then from its latest reply.
    let lead = Bridge::spawn(mc.sb.command("mission")).initialize("claude-code");
    let model_of = |name: &str| {
        lead.ok("mc_launch", json!({"name": name, "prompt": "x"}));
        mc.job(name)["model"].take()
    };
    let transcript = mc.sb.root.join("transcript");
    let start = json!({"hook_event_name": "SessionStart", "model": "small", "transcript_path": transcript});
    mc.sb.mission_call(["hook", "--integrated"]).stdin(start.to_string()).run().ok();
    assert_eq!(model_of("one"), "small");
    mc.sb.write(
        &transcript,
        "{\"message\": {\"model\": \"large\"}}\n{\"message\": {\"model\": \"<synthetic>\"}}\n",
    );
    assert_eq!(model_of("two"), "large");
}
