//! What config and plan files may say, and what is refused.

use super::*;
use crate::model::Error;

const MIB: usize = 1 << 20;
const ONE_JOB: &str = "jobs: [{name: a, prompt: x}]";

/// A repository's config.
fn shared(text: &str) -> Result<Config> {
    let mut config = Config::default();
    config.add_shared(yaml::parse(text, "file", Reason::BadConfig)?.unwrap_or_default()).map(|()| config)
}

fn plan(text: &str) -> Result<PlanDraft> {
    let draft =
        PlanDraft::parse(PlanSource::Yaml(text.into()), None, Path::new("/nowhere"), Config::default())?;
    draft.graph().map(|_| draft)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, reason: Reason, words: &str) {
    let error: Error = result.err().expect(words);
    assert!(error.reason == reason && error.to_string().contains(words), "{error:?}");
}

#[test]
fn a_repository_cannot_set_what_is_the_users_alone() {
    for (text, key) in [
        ("auto: true", "auto"),
        ("notifyCommand: x", "notifyCommand"),
        ("dashboardKeys: []", "dashboardKeys"),
    ] {
        assert_refused(shared(text), Reason::BadConfig, key);
    }
}

#[test]
fn a_bad_setting_is_refused_with_what_is_wrong() {
    for (text, words) in [
        ("resolve: [{paths: x}]", "either"),
        ("resolve: [{keep: both}]", "no `paths`"),
        ("resolve: [{paths: '[', keep: both}]", "["),
        ("review: {hold: [tests]}", "tests_weakened"),
        ("review: {paths: ['../x']}", "review.paths"),
        ("commitMessage: '{titel}'", "{titel}"),
        ("budget: {tokens: lots}", "a whole number"),
        ("testTimeout: 10", "unit"),
        ("idleThreshold: 0s", "above zero"),
    ] {
        assert_refused(shared(text), Reason::BadConfig, words);
    }
    assert_refused(shared("budget: {cost: -1}"), Reason::BadRequest, "above zero");
}

#[test]
fn an_agent_adds_its_files_to_those_that_it_inherits() {
    let agents = "agents:\n  old: {command: [x], files: {a.txt: old, b.txt: old}}\n  new: {extends: old, files: {b.txt: new, c.txt: new}}";
    let agent = shared(agents).unwrap().agent("new").unwrap();
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|name| &agent.files[name]), ["old", "new", "new"]);
}

#[test]
fn a_config_may_have_a_byte_order_mark_crlf_and_empty_keys() {
    let config = shared("\u{feff}# ours\r\nrepair: 2\r\n\r\ntrain:\r\n").unwrap();
    assert_eq!(config.settings(OnIdle::Ask).repair, 2);
}

#[test]
fn a_plan_as_people_save_it_reads_like_a_clean_one() {
    let text = "\u{feff}jobs:\n\n  - &base\n    name: 1.10 # a version\n    prompt: |\n      one\n      two\n    \
    touchSet: '*'\n  - <<: *base\n    name: 2\n    dependsOn: [1.10]\n";
    let jobs = plan(&text.replace('\n', "\r\n")).unwrap().jobs;
    assert_eq!([&*jobs[0].name, &*jobs[1].name, &jobs[1].depends_on[0]], ["1.10", "2", "1.10"]);
    assert!(jobs.iter().all(|job| job.prompt == "one\ntwo\n" && job.options.touch_set == ["*"]));
}

#[test]
fn only_an_autopilot_plan_reminds_its_agents_by_default() {
    let on_idle = |mode| plan(&format!("{mode}\n{ONE_JOB}")).unwrap().settings.on_idle;
    assert_eq!(["", "mode: supervisor"].map(on_idle), [OnIdle::Nudge, OnIdle::Ask]);
}

#[test]
fn a_bad_job_is_refused_with_what_is_wrong() {
    for (job, words) in [
        ("{name: a, prompt: x, dependsOn: [b]}\n- {name: b, prompt: x, dependsOn: [a]}", "a -> b -> a"),
        ("{name: a, prompt: x, dependsOn: [a]}", "a -> a"),
        ("{name: a, prompt: x, dependsOn: [ghost]}", "ghost"),
        ("{name: fine, prompt: x}", "duplicate"),
        ("{name: a, prompt: x, dependson: [fine]}", "line 3"),
        ("{name: a, prompt: x, touchset: [src]}", "`touchSet`"),
        ("{name: a, prompt: x, touchSet: ['src/[x']}", "src/[x"),
        ("{name: a, prompt: ''}", "empty"),
        ("{name: a, promptFile: missing.md}", "missing.md"),
        ("{name: a, prompt: x, promptFile: y}", "not both"),
        ("{name: a, prompt: x, workdir: ../elsewhere}", "workdir"),
        ("{name: a, prompt: x, workdir: /tmp}", "workdir"),
    ] {
        // The job is the plan's second, on line 3.
        let text = format!("jobs:\n- {{name: fine, prompt: x}}\n- {job}\n");
        assert_refused(plan(&text), Reason::BadPlan, words);
    }
}

#[test]
fn a_chain_of_ten_thousand_jobs_is_read_and_one_more_is_refused() {
    let job = |n: usize| serde_json::json!({"name": format!("j{n}"), "prompt": "x", "dependsOn": Vec::from_iter(n.checked_sub(1).map(|n| format!("j{n}")))});
    let chain = |count| plan(&serde_json::json!({"jobs": Vec::from_iter((0..count).map(job))}).to_string());
    assert_eq!(chain(10_000).unwrap().jobs.len(), 10_000);
    assert_refused(chain(10_001), Reason::TooLarge, "10000");
}

#[test]
fn a_plan_of_16_mib_is_read_and_one_byte_more_is_refused() {
    let text = r#"{"jobs": [{"name": "a", "prompt": "x"}]}"#;
    let padded = |size: usize| plan(&(text.to_owned() + &" ".repeat(size - text.len())));
    assert!(padded(16 * MIB).is_ok());
    assert_refused(padded(16 * MIB + 1), Reason::TooLarge, "16 MiB");
}

#[test]
fn deep_nesting_is_refused() {
    for text in ["[".repeat(MIB), "[\"]\", ".repeat(MIB), format!("\n{}x", "- ".repeat(MIB))] {
        assert_refused(plan(&format!("jobs: {text}")), Reason::TooLarge, "nested");
    }
}

#[test]
fn aliases_that_expand_without_bound_are_refused() {
    let doubling: String =
        (1..60).map(|n| format!("- &j{n} {{name: j{n}, <<: [*j{0}, *j{0}]}}\n", n - 1)).collect();
    let copies = format!("- {{prompt: &text {}}}\n{}", "x".repeat(MIB), "- {prompt: *text}\n".repeat(5000));
    for jobs in [format!("- &j0 {{name: j0, prompt: x}}\n{doubling}"), copies] {
        assert_refused(plan(&format!("jobs:\n{jobs}")), Reason::TooLarge, "aliases");
    }
}

#[test]
fn an_empty_list_turns_the_rules_of_resolve_off() {
    let rules = |text| shared(text).unwrap().settings(OnIdle::Ask).resolve.len();
    assert_eq!(["repair: 1", "resolve: []"].map(rules), [1, 0]);
}

#[test]
fn a_custom_command_gets_none_of_the_bundled_agents_arguments() {
    let agent = shared("agents: {codex: {command: [mine, --as-i-say]}}").unwrap().agent("codex").unwrap();
    let invocation = crate::model::agent::Invocation { auto: true, ..Default::default() };
    assert_eq!(agent.argv(&invocation), ["mine", "--as-i-say"]);
}
