//! Starting, checking, changing and cancelling plans.

use serde_json::{Value, json};

use super::lead::{FOREVER, Lead, writer};
use crate::sandbox::Fields;

fn endless(name: &str, depends_on: &[&str]) -> Value {
    json!({"name": name, "prompt": FOREVER, "dependsOn": depends_on})
}

#[test]
fn a_wrong_plan_is_refused_whole_and_a_check_creates_nothing() {
    let mc = Lead::new();
    let before = mc.footprint();
    let faults = [
        (json!([endless("a", &["b"]), endless("b", &["a"])]), "circular dependency"),
        (json!([endless("a", &[]), endless("a", &[])]), "duplicate job name"),
        (json!([endless("a", &["nothing"])]), "unknown dependency"),
        (json!([{"name": "a", "prompt": "true", "dependOn": []}]), "nearest known key is `dependsOn`"),
    ];
    for (jobs, words) in faults {
        mc.refused("mc_plan", json!({"name": "wrong", "jobs": jobs}), "BAD_PLAN").says(words);
    }
    mc.refused("mc_plan", json!({}), "BAD_PLAN").says("no `jobs`");
    let checked = mc.ok("mc_plan", json!({"action": "check", "jobs": [writer("a")], "testTimeout": "1m"}));
    checked.says("The plan is valid").says("Finish: branch").says("Jobs at once: 3");
    mc.ask("mc_jobs").says("No jobs found.");
    assert_eq!(mc.footprint(), before);

    let sb = &mc.sb;

    let daemon = sb.daemon_pid();
    let plans = [
        ("&self {name: a, <<: *self}", "plan.yaml"),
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
    let huge = json!({"jobs": [writer("a")]}).to_string() + &" ".repeat(15 << 20);
    sb.mission(["plan", "check", &sb.plan_file(huge)]).ok();
    assert_eq!(sb.daemon_pid(), daemon);
    sb.assert_nothing_created();
    sb.mission(["plan", "status"]).says("No active plan");
}

#[test]
fn a_plan_file_finds_its_prompts_beside_it() {
    let mc = Lead::new();
    mc.sb.write("../plans/task.sh", "touch made");
    mc.sb.write("../plans/nightly.yaml", "jobs:\n  - {name: a, promptFile: task.sh}\n");
    let plan = mc.run_plan(json!({"file": "../plans/nightly.yaml"}), "completed");
    assert_eq!(plan["name"], "nightly");
    assert_eq!(mc.files(plan.text("integrationBranch")), ["made"]);
}

#[test]
fn a_plan_shows_as_running_until_a_cancel_stops_its_agents_and_keeps_their_work() {
    let mc = Lead::new();
    let before = mc.footprint();
    mc.refused("mc_plan_cancel", json!({}), "PLAN_NOT_FOUND").says("No active plan");
    let (start, busy) = (mc.sb.gate(), mc.sb.gate());
    let jobs = [
        json!({"name": "done", "prompt": format!("{start}; touch done")}),
        json!({"name": "a", "prompt": format!("touch draft; {busy}"), "dependsOn": ["done"]}),
        endless("b", &["a"]),
    ];
    let started = mc.ok("mc_plan", json!({"name": "doomed", "jobs": jobs, "wait": true, "timeout": "10ms"}));
    started.says("Plan: doomed").says("Time ran out").says("Status: running");
    start.open();
    busy.reached();
    let job = mc.reaches("a", "running");
    let status = mc.ok("mc_plan_status", json!({"plan": "doomed"})).says("Tests: test ! -e broken");
    status.says("b [waiting_deps] | depends on: a");
    mc.ask("mc_overview").says("doomed [running] 1 of 3 jobs merged").says("b [waiting_deps]");
    assert!(mc.clean_all().json.list("cleaned").is_empty());

    let branch = mc.sb.plan().text("integrationBranch").to_owned();
    mc.ask("mc_plan_cancel")
        .says("Status: canceled")
        .says("done [merged]")
        .says("a [canceled]")
        .says("b [canceled]");
    mc.sb.mission(["plan", "wait"]).exits(3);
    assert!(!mc.sb.tmux_sessions().contains(&"mc-a".to_owned()));
    assert!(mc.sb.exists(format!("{}/draft", job.text("worktree"))));
    assert_eq!(mc.sb.git(["branch", "--list", &branch]), "");
    let saved = mc.sb.json(["trash"])["entries"][0].take();
    mc.ask("mc_restore").says("- doomed");
    mc.ask("mc_overview").omits("[running]");

    mc.ok("mc_cleanup", json!({"plan": "doomed", "deleteBranch": true}));
    mc.ask("mc_overview").says("No active plan").says("No jobs found.");
    assert_eq!(mc.footprint(), before);

    assert_eq!(mc.files(mc.sb.json(["restore", saved.text("id")]).text("branch")), ["done"]);
}

#[test]
fn an_update_adds_jobs_changes_settings_and_names_what_a_started_job_cannot_take() {
    let mc = Lead::new();
    let sb = &mc.sb;
    let gate = sb.gate();
    let mut first = json!({"name": "a", "prompt": format!("{gate}; touch a; test -n \"$MISSION_FEEDBACK\"")});
    let later =
        |name: &str, file: &str| json!({"name": name, "prompt": format!("touch {file}"), "dependsOn": ["a"]});
    mc.ok("mc_plan", json!({"name": "grow", "mode": "supervisor", "jobs": [first, later("b", "old")]}));
    gate.reached();

    let update =
        |jobs: Value| json!({"action": "update", "name": "grow", "mode": "supervisor", "jobs": jobs});
    mc.refused("mc_plan", update(json!([writer("a"), later("b", "old")])), "WRONG_STATE").says("started");
    let jobs = json!([first, later("b", "new"), later("c", "c")]);
    mc.ok("mc_plan", update(jobs.clone())).says("- c [");

    let confined =
        json!({"name": "grow", "sandbox": true, "agents": {"shell": {"sandboxArgs": ["x"]}}, "jobs": jobs});
    sb.mission(["plan", "update", &sb.plan_file(confined)]).exits(1).says("outside a sandbox");

    first["placement"] = "window".into();
    let jobs = json!([first, later("b", "new"), later("c", "c")]);
    let file = json!({"name": "grow", "mode": "autopilot", "finish": "merge", "repair": 1, "jobs": jobs});
    let reply = sb.json(["plan", "update", &sb.plan_file(file)]);
    assert_eq!(reply.list("warnings"), ["job \"a\" has started, and keeps its `placement`"]);

    // The first job fails, and gets the repair that the update has given it.
    gate.open();
    sb.await_plan("completed");
    assert_eq!(mc.files("main"), ["a", "c", "new"]);
}

#[test]
fn an_agent_drafts_a_plan_and_mends_it_until_it_passes_the_check() {
    let sb = crate::sandbox::Sandbox::new();
    sb.config("{testCommand: 'true', agents: {planner: {command: [planner, '{promptFile}']}}}");
    let script = r#"grep -q 'Add search' "$1" || exit
        grep -qs nobody "$MISSION_FEEDBACK" && needs= || needs=nobody
        echo "jobs: [{name: api, prompt: 'true', dependsOn: [$needs]}]" > drafted-plan.yaml"#;
    sb.stand_in("planner", script);

    let source = sb.mission(["plan", "draft", "Add search", "--agent", "planner"]).ok();

    assert_eq!(source, "jobs: [{name: api, prompt: 'true', dependsOn: []}]");
    assert!(sb.jobs().is_empty());
    sb.mission(["plan", "draft", "Add search"]).exits(1).says("as a script");
    sb.adds_file("other");
    sb.mission(["plan", "draft", "--job", "other"]).refused("BAD_REQUEST");
}
