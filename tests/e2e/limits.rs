//! The stated limits: what is under them works, and what is over them is refused or cut with a notice.

use serde_json::{Value, json};

use crate::sandbox::{Fields, Sandbox};

const MIB: usize = 1 << 20;

#[test]
fn a_prompt_of_1_mib_arrives_whole_and_one_byte_more_is_refused() {
    let sb = Sandbox::new();
    sb.config("agents: {save: {command: [cp, '{promptFile}', saved]}}");
    let prompt = "é\"\n".repeat(MIB / 4);
    let launch = ["launch", "api", "--agent", "save", "--prompt-file", "../prompt"];

    sb.write("../prompt", format!("{prompt}!"));
    assert!(sb.mission(launch).refused("TOO_LARGE").contains("1 MiB"));
    sb.assert_nothing_created();

    sb.write("../prompt", &prompt);
    sb.mission(launch).ok();
    sb.await_state("api", "completed");
    assert!(sb.read(sb.worktree("api").join("saved")) == prompt);
}

#[test]
fn a_prompt_too_long_for_an_argument_never_passes_for_delivered() {
    let sb = Sandbox::new();
    sb.stand_in("save", r#"printf %s "$1" > saved"#);
    sb.config("agents: {save: {command: [save, '{prompt}']}}");
    sb.write("../prompt", format!("# {}\ntouch reached-the-end", "x".repeat(200_000)));

    sb.mission(["launch", "script", "--prompt-file", "../prompt"]).ok();
    sb.await_state("script", "completed");
    assert!(sb.exists(sb.worktree("script").join("reached-the-end")));

    let refusal =
        sb.mission(["launch", "api", "--agent", "save", "--prompt-file", "../prompt"]).refused("TOO_LARGE");
    assert!(refusal.contains("{promptFile}"), "{refusal}");
}

fn chain(jobs: usize) -> Value {
    let job = |n: usize| {
        let parents: Vec<_> = n.checked_sub(1).map(|parent| format!("job{parent}")).into_iter().collect();
        json!({"name": format!("job{n}"), "prompt": "sleep 1000", "dependsOn": parents, "touchSet": format!("src/{n}/**")})
    };
    json!({"testCommand": "true", "jobs": (0..jobs).map(job).collect::<Vec<_>>()})
}

#[test]
fn a_plan_of_ten_thousand_jobs_runs_and_one_more_is_refused() {
    let sb = Sandbox::new();
    assert!(sb.mission(["plan", "run", &sb.plan_file(chain(10_001))]).refused("TOO_LARGE").contains("10000"));

    assert_eq!(sb.run_plan(chain(10_000)).list("jobs").len(), 10_000);
    sb.await_state("job0", "running");
    sb.mission(["plan", "cancel"]).ok();
}

#[test]
fn a_plan_file_under_16_mib_is_read_and_a_larger_one_is_refused() {
    let sb = Sandbox::new();
    let plan = |jobs| {
        let job = |n| json!({"name": format!("job{n}"), "prompt": "x".repeat(MIB)});
        sb.plan_file(json!({"testCommand": "true", "jobs": (0..jobs).map(job).collect::<Vec<_>>()}))
    };
    sb.mission(["plan", "check", &plan(15)]).ok();
    for jobs in [16, 70] {
        assert!(sb.mission(["plan", "check", &plan(jobs)]).refused("TOO_LARGE").contains("16 MiB"));
    }
}

#[test]
fn an_endless_file_is_refused() {
    let sb = Sandbox::new();
    sb.mission(["launch", "api", "--prompt-file", "/dev/zero"]).refused("TOO_LARGE");
    sb.mission(["plan", "check", "/dev/zero"]).refused("TOO_LARGE");
    sb.mission(["plan", "check", &sb.plan_file("jobs: [{name: a, promptFile: /dev/zero}]")])
        .refused("TOO_LARGE");
    sb.sh("truncate -s 100G .mission.yaml");
    sb.mission(["launch", "api", "true"]).refused("TOO_LARGE");
}

#[test]
fn deep_nesting_and_alias_expansion_are_refused() {
    let sb = Sandbox::new();
    let doubling: String =
        (1..60).map(|n| format!("- &j{n} {{name: j{n}, <<: [*j{0}, *j{0}]}}\n", n - 1)).collect();
    let copies: String = (1..5000).map(|n| format!("- {{name: j{n}, prompt: *text}}\n")).collect();
    let plans = [
        format!("jobs: {}", "[".repeat(MIB)),
        format!("jobs: {}", "[\"]\", ".repeat(MIB)),
        format!("jobs:\n{}x", "- ".repeat(MIB)),
        format!("jobs:\n- &j0 {{name: j0, prompt: x}}\n{doubling}"),
        "jobs:\n- &self {name: a, <<: *self}".to_owned(),
        format!("jobs:\n- {{name: j0, prompt: &text {}}}\n{copies}", "x".repeat(MIB)),
    ];
    sb.config("testCommand: 'true'");
    sb.mission(["daemon", "start"]).ok();
    let daemon = sb.daemon_pid();
    for plan in plans {
        sb.mission(["plan", "check", &sb.plan_file(plan)]).exits(1).says("plan.yaml");
    }
    assert_eq!(sb.daemon_pid(), daemon);
}

#[test]
fn a_report_or_label_past_its_limit_is_refused() {
    let sb = Sandbox::new();
    sb.launch("api", "sleep 1000");
    let report =
        |bytes| sb.mission_call(["report", "working", &"x".repeat(bytes)]).dir(sb.worktree("api")).run();
    report(8 << 10).ok();
    report((8 << 10) + 1).exits(1).says("8 KiB");
    sb.mission(["launch", "long", "true", "--label", &"x".repeat(100_000)]).exits(1).says("label");
}

#[test]
fn a_huge_diff_is_cut_with_a_notice() {
    let sb = Sandbox::new();
    sb.completed("api", "seq 1000000 > big");
    let diff = sb.json(["diff", "api"]);

    assert_eq!((&diff["truncated"], &diff["insertions"]), (&json!(true), &json!(1_000_000)));
    assert!(diff.text("diff").len() < 4 * MIB && diff.text("diff").contains("[cut at"));
}

#[test]
fn a_huge_test_log_keeps_its_start_and_its_end() {
    let sb = Sandbox::new();
    sb.referee(
        "if [ -e api ]; then echo start; yes $(seq 100) | head -n 100000; echo the end; exit 1; fi",
        "",
    );
    sb.adds_file("api");
    sb.land(&["api"], 3);

    assert!(sb.await_failure("api", "test_failure").text("logTail").ends_with("the end"));
    let log = sb.mission(["train", "log", "api"]).ok();
    assert!(
        log.len() < 5 * MIB && log.contains("start\n") && log.contains("left out") && log.contains("the end")
    );
}

#[test]
fn a_flood_of_output_keeps_the_newest_lines() {
    let sb = Sandbox::new();
    sb.completed("api", "seq 50000");
    let capture = sb.json(["capture", "api", "--lines", "100000"]);

    assert!(capture.text("text").trim_end().ends_with("49999\n50000"));
    assert!((5000..5200).contains(&capture.text("text").lines().count()));
}

#[test]
fn a_violation_of_very_many_files_is_still_shown_and_can_be_accepted() {
    let sb = Sandbox::new();
    let name = "x".repeat(240);
    let prompt = format!("mkdir -p {name}/{name}/{name}; cd {name}/{name}/{name}; seq 7000 | xargs touch");
    sb.run_plan(json!({"testCommand": "", "jobs": [{"name": "api", "prompt": prompt, "touchSet": "src"}]}));
    sb.await_failure("api", "touchset");
    assert!(sb.mission(["plan", "status", "--json"]).ok().len() < 4 * MIB);

    sb.mission(["plan", "approve"]).ok();
    sb.await_plan("completed");
}
