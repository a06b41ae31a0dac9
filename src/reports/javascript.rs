//! vitest and jest. Neither takes flags from a variable, so Node loads `hook.cjs` first, which adds them.

use std::{fs, io, path::Path};

use serde::Deserialize;
use serde_json::json;

use crate::model::{TestId, TestReport, gate::test_report::Runner, text};

/// Returns the flag for `NODE_OPTIONS`.
pub fn install_hook(folder: &Path, of_vitest: &[&TestId], of_jest: &[&TestId]) -> io::Result<String> {
    let hook = folder.join("hook.cjs");
    let flag = format!("--require {}", json!(hook));
    let orders = json!({
        "flag": flag,
        "vitest": filters(of_vitest, str::to_owned),
        "jest": filters(of_jest, regex::escape),
    });
    fs::write(hook, format!("const orders = {orders};\n{}", include_str!("hook.cjs")))?;
    Ok(flag)
}

/// The arguments that pick these tests. `as_filter` makes one of a file's path.
fn filters(only: &[&TestId], as_filter: fn(&str) -> String) -> Vec<String> {
    if only.is_empty() {
        return Vec::new();
    }
    // Both match the titles of a test's suites and its own, joined by spaces.
    let pattern = |test: &&TestId| format!("{}( |$)", regex::escape(&test.name.replace(" > ", " ")));
    let named = only.iter().filter(|test| !test.name.is_empty());
    let names = text::joined(named.map(pattern).chain(["^$".to_owned()]), "|");
    let flags = ["--passWithNoTests".to_owned(), format!("--testNamePattern={names}")];
    flags.into_iter().chain(only.iter().map(|test| as_filter(&test.group))).collect()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    num_passed_tests: usize,
    num_failed_tests: usize,
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: String,
    message: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Vec<String>,
}

pub fn parse_jest(json: &str) -> Option<TestReport> {
    let jest: JestReport = serde_json::from_str(json).ok()?;
    let mut report =
        TestReport { count: jest.num_passed_tests + jest.num_failed_tests, failures: Vec::new() };
    for file in jest.test_results.iter().filter(|file| file.status == "failed") {
        let failed: Vec<_> = file.assertion_results.iter().filter(|test| test.status == "failed").collect();
        if failed.is_empty() {
            report.add_failure(TestId::new(Runner::Jest, &file.name, ""), &file.message);
        }
        for test in failed {
            let name = text::joined(test.ancestor_titles.iter().chain([&test.title]), " > ");
            report
                .add_failure(TestId::new(Runner::Jest, &file.name, &name), &test.failure_messages.join("\n"));
        }
    }
    Some(report)
}
