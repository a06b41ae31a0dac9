//! Launches that wait their turn. The model's tests have the order.

use crate::sandbox::{Fields, Sandbox, eventually};

#[test]
fn a_launch_without_room_takes_nothing_survives_a_restart_and_starts_from_the_target_as_it_is_then() {
    let sb = Sandbox::new();
    sb.user_config("{agent: shell, maxJobs: 1, testCommand: 'true'}");
    let gate = sb.gate();
    sb.launch("busy", &gate.to_string());
    let launch = ["launch", "late", "cp new copy", "--land", "--branch", "topic"];
    sb.mission(launch).says("Queued late: waits for room, as `maxJobs` is 1");
    sb.mission(["launch", "twin", "true", "--branch", "topic"]).refused("ALREADY_EXISTS");
    assert_eq!((sb.worktree_count(), sb.git(["branch", "--list", "topic"])), (2, String::new()));

    sb.kill_daemon();
    sb.commit("new", "since the launch\n");
    assert_eq!(sb.job("late")["status"], "queued");
    gate.open();
    assert_eq!(sb.await_state("late", "merged")["branch"], "topic");
    assert_eq!(sb.read("copy"), "since the launch\n");
}

#[test]
fn a_queued_job_is_killed_resumed_at_the_front_and_cleaned_up_and_brings_the_changes_of_its_launch() {
    let sb = Sandbox::new();
    sb.user_config("{agent: shell, maxJobs: 1}");
    let [gate, later] = [sb.gate(), sb.gate()];
    sb.launch("busy", &gate.to_string());
    sb.launch("early", "true");
    sb.write("draft", "mine\n");
    sb.mission(["launch", "urgent", &later.to_string(), "--with-changes"]).ok();
    sb.sh("rm draft");
    sb.mission(["kill", "urgent"]).ok();
    sb.mission(["cleanup", "urgent"]).exits(1).says("holds a copy of your changes");
    sb.mission(["resume", "urgent"]).ok();

    gate.open();
    later.reached();
    assert_eq!(sb.read(sb.worktree("urgent").join("draft")), "mine\n");
    assert_eq!(sb.job("early")["state"], "queued");
    sb.mission(["cleanup", "--all"]).ok();
    sb.mission(["cleanup", "early"]).ok();
    assert_eq!(sb.jobs().len(), 1);
}

#[test]
fn a_job_that_is_launched_after_another_starts_from_that_ones_work() {
    let sb = Sandbox::new();
    sb.config("testCommand: 'true'");
    sb.completed("first", "echo one > first");
    sb.mission(["launch", "odd", "true", "--after", "frist"]).refused("JOB_NOT_FOUND");
    sb.mission(["launch", "odd", "true", "--after", "first", "--with-changes"]).refused("BAD_REQUEST");
    sb.mission(["launch", "second", "cp first second", "--after", "first", "--land"])
        .says("waits for first to land");
    sb.land(&["first"], 0);
    sb.await_state("second", "merged");
    assert_eq!(sb.read("second"), "one\n");
}

#[test]
fn a_worker_that_waits_for_its_own_job_lends_it_the_only_room() {
    let sb = Sandbox::new();
    sb.user_config("{agent: shell, maxJobs: 1}");
    let job = sb.completed("lead", "mission launch helper true && mission wait helper");
    assert_eq!(job["exitCode"], 0);
}

#[test]
fn installs_take_turns_across_a_restart_and_one_that_hangs_lets_the_others_pass() {
    let sb = Sandbox::new();
    sb.user_config("{agent: shell, maxTests: 1}");
    let gate = sb.gate();
    sb.config(&format!("worktreeSetup: {{commands: ['{gate}']}}"));
    ["first", "second", "third"].into_iter().for_each(|name| drop(sb.launch(name, "true")));
    gate.reached();
    sb.kill_daemon();
    assert_eq!(sb.job("second").text("statusReason"), "waits for a turn to install, as `maxTests` is 1");
    sb.await_rest();
    assert_eq!(gate.arrivals.count(), 1);

    sb.move_clock(std::time::Duration::from_mins(11));
    gate.arrivals.reaches(2);
    gate.open();
    eventually("all complete", || sb.jobs().iter().all(|job| job["state"] == "completed"));
}

#[test]
fn max_tests_counts_the_runs_of_all_repositories_and_is_the_users_to_set() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.user_config(&format!("{{agent: shell, maxTests: 1, testCommand: '{gate}'}}"));
    sb.mission(["launch", "api", "touch api", "--land"]).ok();
    gate.reached();
    let other = sb.mission_call(["test"]).dir(sb.init_repo("other")).spawn();
    crate::sandbox::eventually_shows("as `maxTests` is 1", || other.stderr());
    assert_eq!(gate.arrivals.count(), 1);
    gate.open();
    other.finish().ok();

    sb.write(".mission.yaml", "maxTests: 9");
    sb.mission(["launch", "web", "true"]).refused("BAD_CONFIG");
}

#[test]
fn a_predecessor_that_lands_elsewhere_calls_the_person() {
    let sb = Sandbox::new();
    sb.config("testCommand: 'true'");
    sb.adds_file("api");
    sb.mission(["launch", "docs", "cat api", "--after", "api"]).ok();
    sb.git(["branch", "release"]);
    sb.mission(["land", "api", "--into", "release", "--wait"]).ok();
    sb.mission(["attention"]).says("api, which has landed only on release");
    sb.mission(["land", "api", "--into", "main", "--wait"]).ok();
    sb.await_state("docs", "completed");
}

#[test]
fn a_plan_that_is_merged_with_git_starts_the_job_that_waits_for_it() {
    let sb = Sandbox::new();
    sb.config("testCommand: 'true'");
    let plan = sb
        .plan_file(serde_json::json!({"finish": "branch", "jobs": [{"name": "api", "prompt": "touch api"}]}));
    sb.mission(["plan", "run", &plan, "--wait"]).ok();
    let branch = sb.plan()["integrationBranch"].as_str().unwrap().to_owned();
    sb.mission(["launch", "docs", "cp api ~/seen", "--after", "api"]).ok();
    sb.git(["merge", "-q", &branch]);
    crate::sandbox::eventually("it starts with no command run", || sb.exists(sb.home.join("seen")));
}
