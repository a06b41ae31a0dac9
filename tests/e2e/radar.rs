//! Forecasts of conflicts, from work that is not even committed.

use serde_json::{Value, json};

use crate::sandbox::{Fields, Sandbox, eventually, eventually_some};

/// A file of a hundred lines, and jobs that keep running while the test edits for them.
fn running(sb: &Sandbox, names: &[&str]) {
    sb.sh("mkdir src; seq 100 > src/lines; git add src; git commit -qm lines");
    names.iter().for_each(|name| drop(sb.launch(name, "sleep 1000")));
}

fn edit(sb: &Sandbox, name: &str, line: u32) {
    sb.sh_in(sb.worktree(name), &format!("sed -i '{line}s/.*/{name}/' src/lines"));
}

/// Waits for the finding to show on the job, which unlike `radar` asks for no fresh look.
fn await_finding(sb: &Sandbox, name: &str, words: &str) -> Value {
    eventually_some(words, || Some(sb.job(name)).filter(|job| job["radar"].to_string().contains(words)))
}

#[test]
fn edits_to_the_same_lines_show_until_one_is_reverted_and_looking_leaves_no_trace() {
    let sb = Sandbox::new();
    running(&sb, &["one", "two", "far"]);
    let objects = sb.git(["count-objects"]);
    let index = || sb.sh_in(sb.worktree("one"), "cksum $(git rev-parse --git-path index)");
    let untouched = index();
    edit(&sb, "far", 90);
    edit(&sb, "one", 10);
    edit(&sb, "two", 10);

    assert_eq!(await_finding(&sb, "one", "two")["attention"], "warning");
    let radar = sb.json(["radar"]);
    assert_eq!(radar.list("conflicts").len(), 1, "{radar}");
    assert_eq!(radar["conflicts"][0]["jobs"], json!(["one", "two"]));
    assert_eq!(radar["conflicts"][0]["paths"], json!(["src/lines"]));
    sb.mission(["events", "--json"]).says("radar.found");
    assert_eq!((sb.git(["count-objects"]), index()), (objects, untouched));
    assert_eq!(sb.git_in(sb.worktree("one"), ["status", "--porcelain"]), " M src/lines");

    sb.git_in(sb.worktree("two"), ["checkout", "-q", "src/lines"]);

    assert_eq!(sb.await_job("one", "radar", json!([]))["attention"], "none");
    assert_eq!(sb.json(["radar"]), json!({"conflicts": [], "violations": [], "blindSpots": []}));
}

#[test]
fn each_kind_of_later_change_shows_unasked_and_again_after_a_restart() {
    let sb = Sandbox::new();
    sb.commit(".gitignore", "built\n");
    running(&sb, &["one", "two"]);
    for name in ["one", "two"] {
        sb.write(sb.worktree(name).join("brand/new/file"), name);
    }
    await_finding(&sb, "two", "brand/new/file");

    sb.write(sb.worktree("two").join("brand/new/file"), "one");
    sb.await_job("two", "radar", json!([]));

    assert_eq!(sb.json(["radar"])["conflicts"], json!([]));

    for name in ["one", "two"] {
        sb.sh_in(sb.worktree(name), &format!("echo {name} > built; git add --force built; touch built"));
    }

    await_finding(&sb, "one", "built");

    edit(&sb, "one", 10);
    sb.sh("sed -i 10d src/lines; git commit -qam shorter");

    await_finding(&sb, "one", "main");
    assert!(sb.json(["radar"]).list("conflicts").iter().any(|conflict| conflict["target"] == "main"));

    sb.mission(["launch", "api", "touch mine stray; sleep 1000", "--touch", "mine"]).ok();
    await_finding(&sb, "api", "stray");
    sb.kill_daemon();

    await_finding(&sb, "api", "stray");
    assert_eq!(sb.json(["radar"])["violations"], json!([{"job": "api", "paths": ["stray"]}]));
}

#[test]
fn a_rebase_of_fifty_commits_is_not_disturbed() {
    let sb = Sandbox::new();
    running(&sb, &["other"]);
    edit(&sb, "other", 10);
    let gate = sb.gate();
    let commits = "for n in $(seq 50); do echo $n >> src/lines; git commit -qam $n; done";
    sb.launch("api", &format!("set -e; {commits}; {gate}; git rebase -q --exec true main"));
    gate.reached();
    sb.commit("newer", "");
    gate.open();

    eventually("the rebase ends", || {
        sb.json(["radar"]);
        sb.json(["diff", "api"]);
        sb.job("api")["state"] != "running"
    });

    assert_eq!(sb.job("api")["state"], "completed", "{}", sb.mission(["capture", "api"]).text());
    assert_eq!(sb.git(["rev-list", "--count", "main..mc/api"]), "50");
}

#[test]
fn large_files_renames_and_shallow_clones_are_forecast_and_what_is_beyond_the_radar_is_named() {
    let mut sb = Sandbox::new();
    sb.sh("seq 300000 > large; seq 50 > small; git add .; git commit -qm files; git commit -qm top --allow-empty");
    sb.sh("git clone -q --depth 1 file://$PWD ../shallow");
    sb.repo = sb.root.join("shallow");
    sb.completed("one", "sed -i 1s/.*/one/ large; git commit -qam one; git rm -q small");
    sb.completed("two", "sed -i 1s/.*/two/ large small; git commit -qam two");
    sb.completed("far", "sed -i 9000s/.*/far/ large");

    let found = sb.json(["radar"]);

    assert_eq!(found["conflicts"], json!([{"jobs": ["one", "two"], "paths": ["large", "small"]}]));
    assert_eq!(found["blindSpots"], json!([]));

    sb.mission(["cleanup", "two"]).ok();
    sb.completed("huge", "truncate -s 40M data.bin");
    sb.completed("adrift", "git switch --detach");

    let said = sb.mission(["radar"]).ok();

    assert!(said.contains("over 32 MB: data.bin") && said.contains("off its branch"), "{said}");
    assert!(!said.contains("No conflicts"), "{said}");
}

#[test]
fn a_file_that_has_not_changed_is_not_read_again() {
    let sb = Sandbox::new();
    let reads = sb.counter();
    sb.commit(".gitattributes", "data filter=counted\n");
    sb.git(["config", "filter.counted.clean", &format!("{reads}; cat")]);
    running(&sb, &["one"]);
    // git reads a file again for as long as it is no older than the index.
    sb.sh_in(sb.worktree("one"), "echo data > ../data; touch -d 2001-01-01 ../data; mv ../data .");
    sb.mission(["radar"]).ok();
    let before = reads.count();

    for line in 1..4 {
        edit(&sb, "one", line);
        sb.mission(["radar"]).ok();
    }

    assert!(before > 0);
    assert_eq!(reads.count(), before);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn with_no_file_watches_left_the_radar_polls() {
    let sb = Sandbox::new();
    let start = "echo 2 > /proc/sys/user/max_inotify_watches && mission daemon start";
    sb.run("unshare", ["--map-root-user", "sh", "-c", start]).ok();
    running(&sb, &["one", "two"]);
    sb.mission(["radar"]).says("No conflicts");

    edit(&sb, "one", 10);
    edit(&sb, "two", 10);

    await_finding(&sb, "one", "two");
}
