//! Plans: validation, order, checkpoints and cancelling.

use serde_json::{Value, json};

use crate::sandbox::{Fields, NO_BAD_FILE, Sandbox, eventually};

fn states(plan: &Value) -> Vec<&str> {
    plan.list("jobs").iter().map(|job| job.text("state")).collect()
}

#[test]
fn eight_jobs_complete_in_order_and_leave_the_checkout_as_it_was() {
    let sb = Sandbox::new();
    sb.commit_files(&[("src/lib.rs", ""), ("Cargo.toml", "name = \"mission\"\n")]);
    let referee = sb.referee("grep -q '^name = \"mission\"' Cargo.toml", "");
    sb.sh("echo draft >> src/lib.rs; echo notes > notes; echo staged >> README.md; git add README.md");
    let checkout = || sb.sh("git rev-parse HEAD; git status --porcelain --branch; git diff HEAD");
    let before = checkout();
    let job = |name: &str, parents: &[&str]| {
        let read: String = parents.iter().map(|parent| format!("cat src/{parent}/seen; ")).collect();
        let prompt = format!("set -e; mkdir src/{name}; {{ {read}printf {name}; }} > src/{name}/seen");
        json!({"name": name, "prompt": prompt, "dependsOn": parents, "touchSet": [format!("src/{name}/**")]})
    };
    let jobs = [
        job("a", &[]),
        job("b", &[]),
        job("c", &[]),
        job("d", &["a"]),
        job("e", &["a", "b"]),
        job("f", &["c"]),
        job("g", &["d", "e"]),
        job("h", &["f", "g"]),
    ];

    let progress =
        sb.mission(["plan", "run", &sb.plan_file(json!({"jobs": jobs})), "--wait"]).exits(0).text();

    let plan = sb.plan();
    let branch = plan.text("integrationBranch");
    assert_eq!((plan.text("state"), states(&plan)), ("completed", vec!["merged"; 8]));
    assert_eq!(branch, format!("mc/integration-{}", plan.text("id")));
    assert_eq!(sb.git(["show", &format!("{branch}:src/h/seen")]), "cfadabegh");
    assert_eq!(checkout(), before);
    assert!(progress.contains("merged") && !progress.contains('\x1b'), "{progress}");
    referee.approves(&sb, branch);

    sb.mission(["cleanup", "--plan", plan.text("id"), "--delete-branch"]).ok();
    sb.mission(["plan", "status"]).exits(0).says("No active plan");
    assert!(sb.files(branch).contains("src/h/seen"));
}

#[test]
fn a_bad_plan_is_refused_with_its_cause_and_creates_nothing() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let plans = [
        ("{name: a, prompt: x, dependsOn: [b]}\n- {name: b, prompt: x, dependsOn: [a]}", "a -> b -> a"),
        ("{name: a, prompt: x, agent: nobody}", "nobody"),
        ("{name: a, prompt: x}\nbaseBranch: nowhere", "nowhere"),
    ];
    for (rest, cause) in plans {
        let file = sb.plan_file(format!("jobs:\n- {{name: fine, prompt: 'true'}}\n- {rest}\n"));
        for verb in ["check", "run"] {
            sb.mission(["plan", verb, &file]).exits(1).says(cause);
        }
    }
    sb.assert_nothing_created();
    sb.mission(["plan", "status"]).says("No active plan");
}

#[test]
fn check_says_what_would_happen_and_creates_nothing() {
    let sb = Sandbox::new();
    let file = sb.plan_file(json!({"maxParallel": 2, "jobs": [
        {"name": "wide", "prompt": "true", "touchSet": "src/**"},
        {"name": "narrow", "prompt": "true", "touchSet": "src/api/*.rs"},
        {"name": "after", "prompt": "true", "touchSet": "src/db/**", "dependsOn": "wide"},
    ]}));
    sb.mission(["plan", "run", &file]).refused("NO_TEST_COMMAND");
    sb.commit("Makefile", "test:\n\ttrue\n");

    let checked = sb.json(["plan", "check", &file]);

    let plan = &checked["plan"];
    assert_eq!((plan.text("finish"), plan.text("testCommand")), ("branch", "make test"));
    assert_eq!((&plan["testCommandDetected"], &plan["maxParallel"]), (&json!(true), &json!(2)));
    let warnings = checked["warnings"].to_string();
    assert!(
        warnings.contains("wide") && warnings.contains("narrow") && !warnings.contains("after"),
        "{warnings}"
    );
    sb.mission(["plan", "check", &file]).says("make test").says("after");
    sb.assert_nothing_created();
}

#[test]
fn jobs_start_by_priority_then_by_longest_chain() {
    let sb = Sandbox::new();
    sb.referee("true", "maxParallel: 1");
    let prompt = |name: &str| format!("echo {name} | tee {name} >> $TMPDIR/order");
    sb.run_plan(json!({"jobs": [
        {"name": "lone", "prompt": prompt("lone")},
        {"name": "head", "prompt": prompt("head")},
        {"name": "tail", "prompt": "touch tail", "dependsOn": "head"},
        {"name": "urgent", "prompt": prompt("urgent"), "priority": 1},
    ]}));
    sb.mission(["plan", "wait"]).ok();

    assert_eq!(sb.read("../tmp/order"), "urgent\nhead\nlone\n");
}

#[test]
fn no_more_than_max_parallel_run_and_overlaps_can_be_kept_apart() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let gate = sb.gate();
    let job = |name, file| json!({"name": name, "prompt": format!("{gate}; echo {name} >> {file}"), "touchSet": file});
    let jobs = [job("a", "shared"), job("b", "shared"), job("c", "c"), job("d", "d")];
    sb.run_plan(json!({"maxParallel": 2, "serializeOverlaps": true, "jobs": jobs}));
    gate.arrivals.reaches(2);

    assert_eq!(states(&sb.plan()), ["running", "queued", "running", "queued"]);
    sb.mission(["plan", "wait", "--timeout", "50ms"]).exits(124);

    gate.open();
    let plan = sb.await_plan("completed");
    assert_eq!(sb.git(["show", &format!("{}:shared", plan.text("integrationBranch"))]), "a\nb");
}

#[test]
fn a_failure_holds_only_its_dependants_and_the_pause_survives_a_crash() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let plan = sb.run_plan(json!({"jobs": [
        {"name": "crashes", "prompt": "touch half; git add half; git commit -qm half; exit 1"},
        {"name": "child", "prompt": "touch child", "dependsOn": "crashes"},
        {"name": "free", "prompt": "touch free"},
    ]}));
    sb.mission(["plan", "wait"]).exits(3);
    let paused = sb.plan();
    assert_eq!((paused.text("state"), states(&paused)), ("paused", vec!["failed", "waiting_deps", "merged"]));
    let checkpoint = &paused["checkpoints"][0];
    assert_eq!(
        ["kind", "jobName", "failureKind"].map(|key| checkpoint.text(key)),
        ["on_error", "crashes", "job_failed"]
    );

    sb.kill_daemon();

    assert_eq!(sb.await_plan("paused")["checkpoints"], paused["checkpoints"]);
    sb.mission(["plan", "approve"]).exits(1);
    assert_eq!(sb.mission(["cleanup", "--all", "--json"]).json()["cleaned"], json!([]));
    sb.mission(["plan", "approve", "--skip", "crashes"]).ok();
    sb.await_plan("completed");
    assert!(!sb.files(plan.text("integrationBranch")).contains("half"));
}

#[test]
fn a_red_job_is_never_approved_but_lands_after_a_fix_and_a_retry() {
    let sb = Sandbox::new();
    let referee = sb.referee(NO_BAD_FILE, "");
    let plan = sb.run_plan("jobs: [{name: api, prompt: touch api bad}]");
    assert!(sb.await_failure("api", "test_failure").text("logTail").contains("found bad"));
    sb.mission(["plan", "approve"]).exits(1);
    sb.mission(["plan", "approve", "--job", "api"]).exits(1);

    sb.sh_in(sb.worktree("api"), "rm bad");
    sb.mission(["plan", "approve", "--retry", "api"]).ok();

    sb.mission(["plan", "wait"]).ok();
    referee.approves(&sb, plan.text("integrationBranch"));
}

#[test]
fn a_job_cannot_weaken_its_own_tests() {
    let sb = Sandbox::new();
    sb.referee(NO_BAD_FILE, "");
    sb.run_plan(json!({"jobs": [{"name": "api", "prompt": "touch bad; echo 'testCommand: \"true\"' > .mission.yaml"}]}));
    assert_eq!(sb.await_plan("paused")["checkpoints"][0]["kind"], "pre_merge");

    sb.config("testCommand: 'true'");
    sb.mission(["plan", "approve"]).ok();
    sb.await_failure("api", "test_failure");
}

#[test]
fn cancel_stops_the_agents_and_keeps_all_work() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let gate = sb.gate();
    let plan = sb.run_plan(json!({"jobs": [
        {"name": "done", "prompt": "touch done"},
        {"name": "busy", "prompt": format!("touch draft; {gate}"), "dependsOn": "done"},
        {"name": "later", "prompt": "true", "dependsOn": "busy"},
    ]}));
    gate.reached();

    let canceled = sb.json(["plan", "cancel"])["plan"].take();

    assert_eq!(
        (canceled.text("state"), states(&canceled)),
        ("canceled", vec!["merged", "canceled", "canceled"])
    );
    sb.mission(["plan", "wait"]).exits(3);
    eventually("the agent stops", || !sb.tmux_sessions().contains(&"mc-busy".to_owned()));
    assert!(sb.exists(sb.worktree("busy").join("draft")));
    assert_eq!(sb.git(["branch", "--list", plan.text("integrationBranch")]), "");
    let saved = sb.json(["trash"])["entries"][0].take();
    assert!(sb.files(sb.json(["restore", saved.text("id")]).text("branch")).contains("done"));
}

#[test]
fn a_plan_fails_when_its_integration_branch_is_gone() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let gate = sb.gate();
    let plan = sb.run_plan(json!({"jobs": [{"name": "api", "prompt": format!("{gate}; touch api")}]}));
    gate.reached();
    sb.git(["branch", "-D", plan.text("integrationBranch")]);
    gate.open();

    assert!(sb.await_plan("failed").text("error").contains(plan.text("integrationBranch")));
    assert!(sb.exists(sb.worktree("api").join("api")));
}

#[test]
fn two_plans_run_at_once_and_share_the_queue_for_main() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "");
    let gate = sb.gate();
    for name in ["one", "two"] {
        let jobs = json!([{"name": name, "prompt": format!("{gate}; touch {name}")}]);
        sb.run_plan(json!({"name": name, "finish": "merge", "jobs": jobs}));
    }
    sb.mission(["launch", "three", &format!("{gate}; touch three"), "--land"]).ok();
    sb.mission(["plan", "cancel"]).exits(1).says("one").says("two");
    gate.open();

    sb.mission(["plan", "wait", "one"]).ok();
    sb.mission(["plan", "wait", "two"]).ok();
    sb.await_state("three", "merged");
    assert!(["one", "two", "three"].iter().all(|file| sb.exists(file)));
    referee.approves(&sb, "main");
}

#[test]
fn a_retry_after_a_failed_set_up_runs_the_agent() {
    let sb = Sandbox::new();
    sb.referee("true", "worktreeSetup: {commands: [test -e $TMPDIR/online]}");
    let plan = sb.run_plan("jobs: [{name: api, prompt: touch api}]");
    sb.await_failure("api", "job_failed");

    sb.write("../tmp/online", "");
    sb.mission(["plan", "approve", "--retry", "api"]).ok();

    sb.await_plan("completed");
    assert!(sb.files(plan.text("integrationBranch")).contains("api"));
}

#[test]
fn the_suggested_commands_work_for_a_name_that_looks_like_a_flag() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.run_plan("jobs: [{name: --force, prompt: exit 1}, {name: other, prompt: touch other}]");
    let paused = sb.await_plan("paused");
    sb.sh(paused["checkpoints"][0].list("next").last().unwrap().as_str().unwrap());
    sb.await_plan("completed");
}
