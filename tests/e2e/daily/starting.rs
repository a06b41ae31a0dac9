//! `new`, and what a launch takes along and says.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

#[test]
fn new_gives_each_job_a_name_from_its_prompt_and_launch_points_to_it() {
    let sb = Sandbox::new();
    let terminal = sb.attach("work");
    terminal.type_text("mission new 'touch the notes'\r");
    terminal.shows("Launched touch-notes");
    sb.await_state("touch-notes", "completed");
    assert!(sb.exists(sb.worktree("touch-notes").join("notes")));

    let launches = [(); 3].map(|()| sb.spawn(["--json", "new", "echo", "same"]));
    let mut names = launches.map(|launch| launch.finish().exits(0).json()["job"].text("name").to_owned());
    names.sort();
    assert_eq!(names, ["echo-same", "echo-same-2", "echo-same-3"]);
    assert_eq!(sb.json(["new", "true", "--name", "mine"])["job"]["name"], "mine");
    sb.mission(["new", "true", "--name", "mine"]).refused("ALREADY_EXISTS");

    sb.user_config("{agent: idle, agents: {idle: {command: [cat], interactive: true}}}");
    sb.mission(["launch", "fix the login page"]).exits(0).says("`mission new PROMPT`");
    assert!(!sb.mission(["launch", "plain"]).text().contains("mission new"));
}

#[test]
fn with_no_prompt_the_editor_opens_and_its_text_outlives_a_refusal() {
    let sb = Sandbox::new();
    let editor = sb.stand_in("my editor", r#"printf '%s' "$TEXT" > "$1""#);
    let new = |text: &str, args: &[&str]| {
        sb.mission_call(["new"])
            .args(args)
            .env("EDITOR", format!("'{}'", editor.display()))
            .env("TEXT", text)
            .run()
    };
    new(" \n", &[]).exits(1).says("prompt is empty");
    sb.mission(["new"]).exits(2).says("no $EDITOR");
    let refused = new("echo long thought\r\n", &["--agent", "nobody"]).refused("AGENT_NOT_FOUND");
    sb.assert_nothing_created();

    let kept = refused.split("--prompt-file ").nth(1).unwrap().split('`').next().unwrap();
    sb.mission(["new", "--prompt-file", kept]).ok();
    assert_eq!(sb.job("echo-long-thought")["prompt"], "echo long thought\n");
    new("touch written", &[]).exits(0).says("Launched touch-written");
}

#[test]
fn uncommitted_work_is_copied_on_request_and_otherwise_said_to_stay_behind() {
    let sb = Sandbox::new();
    sb.commit("gone", "x\n");
    sb.write(".mission.yaml", "testCommand: 'true'\n");
    assert!(!sb.mission(["launch", "clean", "true"]).text().contains("stayed behind"));
    sb.sh(
        "echo edit >> README.md; rm gone; echo 1 > staged; git add staged; mkdir new; echo 2 > new/untracked",
    );
    let before = sb.git(["status", "--porcelain"]);

    sb.mission(["launch", "without", "true"]).exits(0).says("stayed behind").says("--with-changes");
    assert_eq!(sb.git_in(sb.worktree("without"), ["status", "--porcelain"]), "");

    let with =
        sb.mission_call(["launch", "with", "cat new/untracked > seen", "--with-changes"]).dir("new").run();
    assert!(!with.exits(0).text().contains("stayed behind"));
    sb.await_state("with", "completed");
    let copied = sb.git_in(sb.worktree("with"), ["status", "--porcelain"]);
    assert_eq!(copied, " M README.md\n D gone\nA  staged\n?? new/\n?? seen");
    assert_eq!(sb.git(["status", "--porcelain"]), before);
    sb.mission(["launch", "old", "true", "--with-changes", "--base", "HEAD~"])
        .exits(1)
        .says("from your HEAD");

    sb.land(&["with"], 0);
    assert_eq!(
        (sb.read("seen"), sb.git(["status", "--porcelain"])),
        ("2\n".into(), "?? .mission.yaml".into())
    );
}

#[test]
fn the_agent_starts_in_its_workdir_and_set_up_runs_at_the_root() {
    let sb = Sandbox::new();
    sb.commit("packages/api/main", "");
    std::os::unix::fs::symlink(&sb.repo, sb.repo.join("out")).unwrap();
    sb.sh("git add out; git commit -qm link");
    for folder in ["../elsewhere", "/tmp", "absent", "README.md", "out"] {
        sb.mission(["launch", "bad", "true", "--workdir", folder]).exits(1).says("workdir");
    }
    sb.assert_nothing_created();

    sb.mission(["launch", "api", "touch made", "--workdir", "./packages/api/", "--run", "touch set-up"]).ok();
    assert_eq!(sb.await_state("api", "completed")["workdir"], "packages/api");
    assert_eq!(sb.git_in(sb.worktree("api"), ["status", "--porcelain"]), "?? packages/api/made\n?? set-up");

    let job = json!({"name": "planned", "prompt": "touch made", "workdir": "packages"});
    sb.run_plan(json!({"testCommand": "true", "finish": "merge", "jobs": [job]}));
    sb.await_plan("completed");
    assert!(sb.exists("packages/made"));
}
