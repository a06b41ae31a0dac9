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
