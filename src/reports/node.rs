//! `node --test`. It prints TAP up to Node 22, and a list of its own from then on.

use super::StandIn;
use crate::model::{
    TestId, TestReport,
    gate::test_report::Runner,
    pattern::{Pattern, pattern},
    text,
};

static FILE_HAS_PASSED: Pattern = pattern(r"^(ok \d+ -|✔) \S+\.[cm]?[jt]s( \(.*\))?$");

#[derive(Default)]
pub struct Reader {
    /// TAP's failures. Other runners print TAP too, so they count only once Node's own last line has come.
    failed: Vec<String>,
    count: usize,
    /// Node counts a file that has run no test as one that has passed.
    bare_files: usize,
    lists_failures: bool,
}

impl Reader {
    /// Gives a part of the report at each line that ends one.
    pub fn read(&mut self, line: &str) -> Option<TestReport> {
        let trimmed = line.trim_start();
        if let Some((_, name)) = trimmed.strip_prefix("not ok ").and_then(|rest| rest.split_once(" - ")) {
            let is_expected = name.contains(" # TODO");
            self.failed.extend((!is_expected).then(|| name.replace("\\#", "#").replace("\\\\", "\\")));
        } else if FILE_HAS_PASSED.is_match(line) {
            self.bare_files += 1;
        } else if trimmed == "failureType: 'subtestsFailed'" {
            self.failed.pop();
        } else if line == "✖ failing tests:" {
            self.lists_failures = true;
        } else if let Some(failure) = line.strip_prefix("✖ ").filter(|_| self.lists_failures) {
            return Some(report(0, [failure.rsplit_once(" (")?.0]));
        }
        match line.strip_prefix("# ").or(line.strip_prefix("ℹ "))?.split_once(' ')? {
            ("pass" | "fail", count) => self.count += count.parse::<usize>().ok()?,
            ("duration_ms", _) => {
                let Self { failed, count, bare_files, .. } = std::mem::take(self);
                return Some(report(count.saturating_sub(bare_files), failed.iter().map(String::as_str)));
            }
            _ => {}
        }
        None
    }
}

fn report<'a>(count: usize, failed: impl IntoIterator<Item = &'a str>) -> TestReport {
    let mut report = TestReport { count, failures: Vec::new() };
    failed.into_iter().for_each(|name| report.add_failure(TestId::new(Runner::Node, "", name), ""));
    report
}

pub fn stand_in(only: &[&TestId]) -> Option<StandIn> {
    let flags = only.iter().map(|test| format!("--test-name-pattern=^{}$", regex::escape(&test.name)));
    let rewrite = format!(r#"set -- {} "$@""#, text::shell_line(flags));
    (!only.is_empty()).then_some(StandIn { program: "node", when: r#"*" --test "*"#, rewrite })
}
