//! Ten pull requests in a seeded storm. `MISSION_SEED` picks another.

use serde_json::{Value, json};

use super::{Hub, commit_script, review, thread};
use crate::sandbox::{Fields, eventually};

const JOBS: usize = 10;
const EVENTS: usize = 24;

/// The forge's CI knows nothing of this test. Two files clash if they differ only in `.left` and `.right`.
const TEST: &str = r"! ls | sed 's/\.left$//; s/\.right$//' | sort | uniq -d | grep . && ! ls bad";

/// Each job clashes with one other, and a third of them fail the forge's CI. A round mends all that it finds.
const WORK: &str = r#"number=${MISSION_JOB#job}; echo line >> "$MISSION_JOB"
    if [ $((number % 2)) = 0 ]; then half=$((number / 2)).left; else half=$((number / 2)).right; fi
    if [ -n "$MISSION_FEEDBACK" ]; then rm -f bad ci-red "$half" "$MISSION_JOB-own.left"; exit; fi
    touch "$half" "$MISSION_JOB-own.left"; [ $((number % 3)) != 0 ] || touch ci-red"#;

/// Something that others do. It returns the script for the mock's folder, and may change what the mock answers.
fn event(dice: &mut fastrand::Rng, index: usize, script: &mut Value) -> String {
    let job = format!("job{}", dice.usize(..JOBS));
    let number = dice.usize(1..=JOBS).to_string();
    let id = u32::try_from(index).unwrap();
    match dice.usize(..7) {
        0 => script["pulls"][number] = json!({"reviews": [review("owner", "CHANGES_REQUESTED", "No.")]}),
        1 => script["pulls"][number] = json!({"reviewThreads": [thread(id, "owner", true, "Why?")]}),
        2 => script["pulls"][number] = json!({"reviews": [review("owner", "APPROVED", "Good.")]}),
        3 => script["ci"] = dice.usize(..4).into(),
        4 => {
            let is_open = format!("git -C acme/app.git rev-parse -q --verify mc/{job}");
            let is_red = format!("git -C acme/app.git cat-file -e mc/{job}:bad");
            return format!(
                "if {is_open} && ! {is_red}; then {}; fi",
                commit_script("acme", &format!("mc/{job}"), "bad")
            );
        }
        5 => {
            let is_taken = format!("git -C acme/app.git ls-tree main | grep {job}-own");
            return format!(
                "if ! {is_taken}; then {}; fi",
                commit_script("acme", "main", &format!("{job}-own.right"))
            );
        }
        _ => script["rules"]["upToDate"] = dice.bool().into(),
    }
    format!("echo '{script}' > script.json")
}

/// Whether each has merged, or waits for the person.
fn is_settled(hub: &Hub) -> bool {
    let called = hub.mission(["attention"]).text();
    hub.jobs().iter().all(|job| job["state"] == "merged" || called.contains(job.text("name")))
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_remotes_main_stays_green_and_nothing_merges_over_an_objection() {
    let seed = std::env::var("MISSION_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut dice = fastrand::Rng::with_seed(seed);
    let hub = Hub::testing(TEST, "pr: {merge: true, interval: 1s, rounds: 5}\nrepair: 2");
    let mut script = json!({"ci": 2, "outages": dice.usize(11..20), "rules": {"approval": false}});
    hub.script(script.clone());
    hub.agent_does(WORK);
    for number in 0..JOBS {
        hub.mission(["launch", &format!("job{number}"), "Work.", "--follow"]).ok();
    }

    let has_all_merged = || hub.merges().len() == JOBS;
    for index in 0..EVENTS {
        hub.after_poll(&event(&mut dice, index, &mut script));
        eventually("it polls", || !hub.exists(hub.dir.join("after-poll")) || has_all_merged());
        if dice.usize(..8) == 0 {
            hub.kill_daemon();
            hub.jobs();
        }
    }
    // Each merge gives the rest more time.
    while !is_settled(&hub) {
        let merged = hub.merges().len();
        eventually("one more merges", || hub.merges().len() > merged || is_settled(&hub));
    }

    let merges = hub.merges();
    assert!(!merges.is_empty(), "nothing has merged");
    for merge in merges {
        assert!(merge["objected"] == false && merge["run"]["conclusion"] == "SUCCESS", "{merge}");
    }
    assert!(!hub.exists(hub.dir.join(format!("pull-{}.json", JOBS + 1))), "one was opened twice");
    hub.sh_in(&hub.dir, "git clone -q acme/app.git history");
    for commit in hub.upstream(["rev-list", "--first-parent", "main"]).lines() {
        hub.sh_in(hub.dir.join("history"), &format!("git checkout -q {commit}; ! ls ci-red && {TEST}"));
    }
}
