//! `autoCleanup`.

use serde_json::Value;

use crate::sandbox::{Fields, Sandbox, eventually, eventually_shows};

fn sandbox() -> Sandbox {
    let sb = Sandbox::new();
    sb.referee("true", "autoCleanup: true");
    sb
}

fn cleared(sb: &Sandbox, name: &str) -> Value {
    let job = sb.await_job(name, "worktree", "");
    eventually("git forgets the worktree", || !sb.git(["worktree", "list"]).contains(job.text("branch")));
    job
}

#[test]
fn a_merged_job_loses_its_pane_and_worktree_and_keeps_its_record_and_diff() {
    let sb = sandbox();
    let worktree = sb.completed("api", "echo said; echo work > api").text("worktree").to_owned();
    sb.land(&["api"], 0);

    let job = cleared(&sb, "api");

    assert_eq!([&job["status"], &job["attention"], &job["paneId"]], ["merged", "none", ""]);
    assert!(!sb.exists(&worktree) && sb.tmux_sessions().is_empty());
    for (command, words) in [("diff", "+work"), ("review", "+work"), ("capture", "said"), ("summary", "api")]
    {
        sb.mission([command].into_iter().chain((command != "summary").then_some("api"))).exits(0).says(words);
    }
    sb.mission(["path", "api"]).exits(1).says("worktree was removed");
    assert_eq!(sb.json(["trash"]).list("entries").len(), 0);
    assert!(!sb.mission(["doctor"]).ok().contains("is gone"));
    sb.mission(["revert", "api", "--wait"]).ok();
    sb.mission(["cleanup", "--merged", "--delete-branch"]).ok();
    assert_eq!(sb.git(["branch", "--list", "mc/*"]), "");

    sb.lands("web", "touch web");
    cleared(&sb, "web");
    sb.sh(
        "git switch -q mc/web; echo unseen > later; git add later; git commit -qm later; git switch -q main",
    );
    sb.mission(["diff", "web"]).exits(0).says("+unseen");
    sb.mission(["review", "web"]).exits(0).says("+unseen");
}

#[test]
fn a_worktree_that_is_in_use_or_has_new_work_stays_and_says_why() {
    let sb = Sandbox::new();
    let tests = sb.gate();
    sb.referee(&tests.to_string(), "autoCleanup: true");
    sb.adds_file("edited");
    sb.adds_file("visited");
    sb.mission(["land", "--all"]).ok();
    tests.reached();
    let draft = sb.write(sb.worktree("edited").join("draft"), "mine");
    let visit = sb.gate();
    let _shell = sb.spawn(["exec", "visited", "--", "sh", "-c", &visit.to_string()]);
    visit.reached();
    tests.open();

    for (name, why) in [("edited", "uncommitted work"), ("visited", "a program was running in it")] {
        eventually_shows(why, || sb.mission(["status", name]).ok());
        assert!(sb.exists(sb.worktree(name).join(name)));
    }
    assert_eq!(sb.read(draft), "mine");
}

#[test]
fn commits_that_its_branch_lacks_go_to_the_trash() {
    let sb = sandbox();
    sb.completed("api", "touch lost; git add .; git commit -qm lost; git reset -q --hard HEAD~; touch api");
    sb.land(&["api"], 0);
    cleared(&sb, "api");
    let entry = sb.json(["trash"])["entries"][0].take();
    assert!(sb.git(["log", "--format=%s", entry.text("ref")]).contains("lost"));

    let restored = sb.json(["restore", "api", "--as", "again"])["job"].take();
    sb.lands("later", "touch later");
    cleared(&sb, "later");
    assert!(sb.exists(format!("{}/api", restored.text("worktree"))));
}

#[test]
fn the_worktree_comes_back_for_more_work_and_when_the_merge_is_undone() {
    let sb = sandbox();
    let set_ups = sb.counter();
    sb.mission(["launch", "api", "echo line >> api", "--land", "--run", &set_ups.to_string()]).ok();
    cleared(&sb, "api");

    sb.mission(["resume", "api"]).ok();
    sb.await_state("api", "completed");
    assert_eq!((sb.read(sb.worktree("api").join("api")), set_ups.count()), ("line\nline\n".into(), 2));
    sb.land(&["api"], 0);
    cleared(&sb, "api");

    sb.git(["reset", "-q", "--hard", "HEAD~2"]);
    eventually("its worktree is back", || !sb.job("api").text("worktree").is_empty());
    sb.land(&["api"], 0);
    assert_eq!(sb.read("api"), "line\nline\n");
}

#[test]
fn init_turns_it_on_and_an_agent_that_is_stopped_after_landing_shows_no_exit_status() {
    let sb = Sandbox::new();
    sb.mission(["init"]).ok();
    sb.sh("echo \"testCommand: 'true'\" >> .mission.yaml");
    sb.mission(["launch", "api", "touch api; mission report completed done; exec sleep 1000"]).ok();
    sb.await_state("api", "completed");
    sb.mission(["land", "api"]).ok();
    assert_eq!(cleared(&sb, "api")["exitCode"], Value::Null);
    assert!(!sb.mission(["status", "api"]).ok().contains("exit status"));
}

#[test]
fn what_a_person_has_put_at_a_cleared_jobs_path_is_left_alone() {
    let sb = sandbox();
    let place = sb.root.join("place");
    sb.mission(["launch", "api", "touch api", "--land", "--path", place.to_str().unwrap()]).ok();
    cleared(&sb, "api");
    sb.git(["worktree", "add", "-q", "-b", "mine", place.to_str().unwrap()]);
    let draft = sb.write(place.join("draft"), "mine");

    sb.mission(["send", "api", "hello"]).refused("PANE_EXITED");
    sb.mission(["resume", "api"]).exits(1).says("is not an empty folder");
    sb.mission(["cleanup", "api"]).ok();
    assert_eq!(sb.read(draft), "mine");
    assert_eq!(sb.git_in(&place, ["branch", "--show-current"]), "mine");
}
