//! Plans: validation, order, checkpoints and cancelling.

use serde_json::{Value, json};

use crate::sandbox::{Fields, NO_BAD_FILE, Sandbox};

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
    assert_eq!(branch, format!("mc/integration-plan-{}", plan.text("id")));
    assert_eq!(sb.git(["show", &format!("{branch}:src/h/seen")]), "cfadabegh");
    assert_eq!(checkout(), before);
    assert!(progress.contains("merged") && !progress.contains('\x1b'), "{progress}");
    referee.approves(&sb, branch);

    sb.mission(["cleanup", "--plan", plan.text("id"), "--delete-branch"]).ok();
    sb.mission(["plan", "status"]).exits(0).says("No active plan");
    assert!(sb.files(branch).contains("src/h/seen"));
}

#[test]
fn up_to_max_parallel_jobs_start_by_priority_then_by_longest_chain_and_overlaps_are_kept_apart() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let gate = sb.gate();
    let appends = format!("{gate}; echo $MISSION_JOB >> shared");
    sb.run_plan(json!({"maxParallel": 2, "serializeOverlaps": true, "jobs": [
        {"name": "lone", "prompt": "touch lone", "touchSet": "lone"},
        {"name": "head", "prompt": gate.to_string(), "touchSet": "head"},
        {"name": "tail", "prompt": "touch tail", "touchSet": "tail", "dependsOn": "head"},
        {"name": "rival", "prompt": appends, "touchSet": "shared", "priority": 1},
        {"name": "urgent", "prompt": appends, "touchSet": "shared", "priority": 2},
    ]}));

    gate.arrivals.reaches(2);
    assert_eq!(states(&sb.plan()), ["queued", "running", "waiting_deps", "queued", "running"]);
    sb.mission(["plan", "wait", "--timeout", "50ms"]).exits(124);

    gate.open();
    let plan = sb.await_plan("completed");
    let branch = plan.text("integrationBranch");
    assert_eq!(sb.git(["show", &format!("{branch}:shared")]), "urgent\nrival");
    assert!(sb.files(branch).contains("tail"), "a job that changes nothing releases its dependants");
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
fn a_plan_fails_when_its_own_branch_is_gone_and_takes_a_new_name_for_its_base() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let gate = sb.gate();
    let plan = sb.run_plan(json!({"jobs": [{"name": "api", "prompt": format!("{gate}; touch api")}]}));
    gate.reached();
    sb.git(["branch", "-D", plan.text("integrationBranch")]);
    gate.open();

    assert!(sb.await_plan("failed").text("error").contains(plan.text("integrationBranch")));
    assert!(sb.exists(sb.worktree("api").join("api")));

    let gate = sb.gate();
    let plan = format!("name: second\nfinish: merge\njobs: [{{name: web, prompt: '{gate}; touch web'}}]");
    sb.run_plan(&plan);
    sb.git(["branch", "-m", "main", "trunk"]);
    gate.open();
    sb.await_plan("paused");

    sb.mission(["plan", "update", &sb.plan_file(format!("{plan}\nbaseBranch: trunk"))]).ok();

    assert_eq!(sb.await_plan("completed").text("baseBranch"), "trunk");
    assert!(sb.files("trunk").contains("web"));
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
