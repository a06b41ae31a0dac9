use std::time::Duration;

use super::{
    order::turns,
    paths::{PathFilter, PathRule},
    standing::{CheckHistory, GateHistory, Standing},
    *,
};
use crate::model::{CheckOutcome, Script};

pub fn check(name: &str, kind: CheckKind) -> Check {
    Check::new(name, kind, "ci.yml", Script::new("", name))
}

fn needing(need: &Check, name: &str, kind: CheckKind) -> Check {
    Check { needs: [need.key].into(), ..check(name, kind) }
}

fn timed(times: &[(&Check, u64)]) -> GateHistory {
    let history = |seconds| CheckHistory { took: Some(Duration::from_secs(seconds)), ..Default::default() };
    GateHistory(times.iter().map(|(check, seconds)| (check.key, history(*seconds))).collect())
}

fn order(checks: &[Check], history: &GateHistory) -> String {
    let words = turns(checks, history)
        .into_iter()
        .map(|turn| format!("{}{}", if turn.cleans_first { "(clean) " } else { "" }, turn.check.name));
    text::joined(words, " ")
}

#[test]
fn checks_go_by_their_kind_until_they_have_been_timed() {
    let checks = [check("test", CheckKind::Test), check("lint", CheckKind::Lint)];
    assert_eq!(order(&checks, &GateHistory::default()), "lint test");
    assert_eq!(order(&checks, &timed(&[(&checks[0], 1), (&checks[1], 9)])), "test lint");
}

#[test]
fn a_check_finds_the_build_that_it_needs_and_no_other() {
    let build = check("build", CheckKind::Build);
    let checks = [
        build.clone(),
        needing(&build, "types", CheckKind::Types),
        needing(&build, "e2e", CheckKind::Test),
        check("unit", CheckKind::Test),
    ];
    let history = timed(&[(&checks[0], 5), (&checks[1], 1), (&checks[2], 60), (&checks[3], 20)]);
    assert_eq!(order(&checks, &history), "build types e2e (clean) unit");
}

#[test]
fn paths_skip_a_check_but_not_one_that_another_needs() {
    let only = |glob: &str| [PathFilter::Globs(vec![glob.to_owned()])].into();
    let build = Check { paths: only("lib"), ..check("build", CheckKind::Build) };
    let web = Check { paths: only("web"), ..needing(&build, "web", CheckKind::Test) };
    let gate = Gate { checks: vec![build, web, check("always", CheckKind::Lint)], ..Gate::default() };
    let required = |path: &str| {
        text::joined(gate.required(Some(&[path.to_owned()])).iter().map(|check| &check.name), " ")
    };
    assert_eq!(required("README.md"), "always");
    assert_eq!(required("web/a.js"), "build web always");
    assert_eq!(gate.required(None).len(), 3);
}

#[test]
fn the_last_pattern_of_ci_that_matches_decides() {
    let rule = |pattern: &str, includes| PathRule { pattern: pattern.to_owned(), includes };
    let filter = PathFilter::Ordered(vec![rule(".*", true), rule("^docs/", false), rule(r"\.py$", true)]);
    let passes = |path: &str| filter.lets_any_through(&[path.to_owned()]);
    assert_eq!(["a.rs", "docs/a.md", "docs/conf.py"].map(passes), [true, false, true]);
}

#[test]
fn a_linter_is_left_out_until_the_target_or_its_tool_changes_and_counts_once_it_has_passed() {
    let lint = check("lint", CheckKind::Lint);
    let failed = lint.result(CheckOutcome::LeftOut("it fails".to_owned()), Some(Duration::ZERO));
    let standing = |check: &Check, on_tip, has_passed| {
        GateHistory([(check.key, CheckHistory { took: None, has_passed, on_tip })].into()).standing(check)
    };
    assert_eq!(standing(&lint, None, false), Standing::Unproven);
    assert_eq!(standing(&lint, Some(failed.clone()), false), Standing::LeftOut("it fails".to_owned()));
    let with_new_tool = Check { tools: 7, ..lint.clone() };
    assert_eq!(standing(&with_new_tool, Some(failed.clone()), false), Standing::Unproven);
    assert_eq!(standing(&lint, Some(failed), true), Standing::Counts);
}

#[test]
fn a_test_or_a_written_check_is_never_left_out() {
    for kind in [CheckKind::Test, CheckKind::Written] {
        assert_eq!(GateHistory::default().standing(&check("other", kind)), Standing::Counts);
    }
}

#[test]
fn a_detected_gate_is_refused_if_it_is_empty_or_none_of_its_tests_can_run() {
    let lacking = Check { missing_tool: Some("go".to_owned()), ..check("go test", CheckKind::Test) };
    let refusal =
        |checks: &[Check]| Gate { checks: checks.to_vec(), ..Gate::default() }.require_checks().err();
    assert!(refusal(&[]).is_some());
    assert!(refusal(&[lacking.clone(), check("lint", CheckKind::Lint)]).unwrap().message.contains("`go`"));
    assert!(refusal(&[lacking, check("pytest", CheckKind::Test)]).is_none());
    assert!(refusal(&[check("lint", CheckKind::Lint)]).is_none());
}
