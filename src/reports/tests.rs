//! Shapes of reports that the installed runners do not make. `tests/e2e/peers/toolchains/reports.rs` runs the real ones.

use super::*;

fn failed(report: &TestReport) -> Vec<String> {
    report.failures.iter().map(|failure| failure.id.to_string()).collect()
}

fn printed(output: &str) -> Option<TestReport> {
    let mut reader = Printed::new(Path::new("/asked"));
    output.lines().for_each(|line| reader.read(line));
    reader.report
}

#[test]
fn junit_is_read_as_people_save_it() {
    let xml = "\u{feff}\r\n<?xml version='1.0'?>\r\n<testsuite>\r\n\
        <testcase classname='Sums' name='a &amp; b'><error message='lost'/></testcase>\r\n\
        <testsuite><testcase name='two'/><testcase name='three'><skipped/></testcase></testsuite></testsuite>";

    let report = junit::parse(xml).unwrap();

    assert_eq!((report.count, failed(&report)), (2, vec!["Sums.a & b".to_owned()]));
    assert_eq!(report.failures[0].message, "lost");
    assert_eq!(junit::parse(&xml[..90]), None);
}

#[test]
fn other_versions_and_styles_of_output_name_their_failures() {
    let (double, single) = ("=".repeat(70), "-".repeat(70));
    let cases = [
        (format!("{double}\nERROR: test_a (app.Sums) (n=1)\n{single}\nERROR: a (log)\n{single}\nRan 3 tests in 1s"), "app.Sums.test_a"),
        ("✖ sums (2ms)\nℹ pass 2\nℹ fail 1\nℹ duration_ms 9\n\n✖ failing tests:\n\n✖ adds (one) (1ms)".to_owned(), "adds (one)"),
        (r#"{"Time":"1","Action":"fail","Package":"app","Test":"TestSum"}"#.to_owned(), "app.TestSum"),
        ("# app\n./a.go:1:1: syntax error\nFAIL\tapp [build failed]".to_owned(), "app"),
        ("failures:\n\n---- a stdout ----\n    noise\n\nfailures:\n    a\n\ntest result: \x1b[31mFAILED\x1b[0m. 0 passed; 1 failed;".to_owned(), "a"),
    ];
    for (output, name) in cases {
        assert_eq!(failed(&printed(&output).unwrap()), [name]);
    }
}

#[test]
fn output_that_only_resembles_a_report_is_none() {
    assert_eq!(
        printed("not ok 1 - adds\nFAIL: test_a (app.Sums)\nRan 0 tests\n--- FAIL: TestSum (0s)\nok\tfine"),
        None
    );
}

#[test]
fn a_package_or_file_that_passes_without_a_test_counts_none() {
    for output in
        ["mission: go test runs with -v\nok  \tapp\t0.1s", "ok 1 - /app/a.test.js\n# pass 1\n# duration_ms 1"]
    {
        assert_eq!(printed(output).unwrap().count, 0);
    }
}
