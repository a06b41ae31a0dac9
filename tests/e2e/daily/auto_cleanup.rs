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
fn after_init_a_merged_job_loses_its_pane_and_worktree_and_keeps_its_record_and_diff() {
    let sb = Sandbox::new();
    sb.mission(["init"]).ok();
    sb.sh("echo \"testCommand: 'true'\" >> .mission.yaml");
    let lingers = "echo said; echo work > api; mission report completed done; exec sleep 1000";
    let worktree = sb.completed("api", lingers).text("worktree").to_owned();
    sb.land(&["api"], 0);

    let job = cleared(&sb, "api");

    assert_eq!([&job["status"], &job["attention"], &job["paneId"]], ["merged", "none", ""]);
    assert!(!sb.exists(&worktree) && sb.tmux_sessions().is_empty());
    for (command, words) in [("diff", "+work"), ("review", "+work"), ("capture", "said"), ("summary", "api")]
    {
        sb.mission([command].into_iter().chain((command != "summary").then_some("api"))).exits(0).says(words);
    }
    // Its agent was stopped after the landing, so its exit status says nothing.
    assert_eq!(job["exitCode"], Value::Null);
    assert!(!sb.mission(["status", "api"]).ok().contains("exit status"));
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
fn what_a_person_has_put_in_the_place_of_a_worktree_is_left_alone() {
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

    sb.adds_file("web");
    let path = sb.worktree("web");
    sb.sh(&format!("git worktree remove --force {0}; git clone -q . {0}", path.display()));
    sb.write(path.join("precious"), "theirs");

    sb.mission(["cleanup", "web"]).exits(1).says("no longer its worktree").says("--forget");
    sb.mission(["sync", "web"]).exits(1).says("no longer its worktree");
    sb.mission(["cleanup", "web", "--forget"]).ok();

    assert_eq!(sb.read(path.join("precious")), "theirs");
    assert!(sb.jobs().is_empty());

    sb.sh("git worktree add -qb release ../release; rm -rf ../release; git clone -q . ../release");
    sb.mission(["launch", "fix", "touch fix", "--base", "release", "--land"]).ok();

    assert!(
        sb.await_failure("fix", "infrastructure").text("message").contains("another repository is there")
    );
    assert!(!sb.exists("../release/fix"));
}
