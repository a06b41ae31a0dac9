//! `cargo test` and nextest. Each lists its failures again beside its last count.

use super::StandIn;
use crate::model::{TestId, TestReport, gate::test_report::Runner, text};

/// Both stop at a failure, so each broken test program would cost another run to find.
const KEEP_GOING: &str = r#"case " $* " in *fail-fast* | *" --max-fail"* | *" --no-run "*) ;; *)
  added=
  for word; do
    shift
    set -- "$@" "$word"
    case $added$word in test | run) set -- "$@" --no-fail-fast; added=yes ;; esac
  done
esac"#;
const END_OWN_FLAGS: &str = r#"case " $* " in *" -- "*) ;; *) set -- "$@" -- ;; esac"#;
const NEXTEST_FAILURES: [&str; 4] = ["FAIL", "SIG", "TIMEOUT", "ABORT"];

#[derive(Default)]
pub struct Reader {
    /// The indented lines since the last "failures:".
    listed: Option<Vec<String>>,
    follows_summary: bool,
}

impl Reader {
    /// Gives a part of the report at each line that ends one.
    pub fn read(&mut self, line: &str) -> Option<TestReport> {
        if line == "failures:" {
            self.listed = Some(Vec::new());
        } else if let Some(counts) = line.strip_prefix("test result: ") {
            let mut report = TestReport {
                count: number_before(" passed", counts)? + number_before(" failed", counts)?,
                failures: Vec::new(),
            };
            for name in self.listed.take().unwrap_or_default() {
                report.add_failure(TestId::new(Runner::Cargo, "", &name), "");
            }
            return Some(report);
        } else if let (Some(listed), Some(name)) = (&mut self.listed, line.strip_prefix("    ")) {
            listed.push(name.to_owned());
        } else if !line.is_empty() {
            self.listed = None;
        }
        self.read_nextest(line.trim_start())
    }

    /// "Summary [ 0.1s] 3 tests run: 2 passed, 1 failed", and then "FAIL [ 0.1s] (2/3) crate::program name" for each.
    fn read_nextest(&mut self, line: &str) -> Option<TestReport> {
        if let Some(summary) = line.strip_prefix("Summary [") {
            self.follows_summary = true;
            return Some(TestReport { count: number_before(" test", summary)?, failures: Vec::new() });
        }
        self.follows_summary &= line.contains(" [");
        let (status, rest) = line.split_once(" [").filter(|_| self.follows_summary)?;
        let mut report = TestReport::default();
        if NEXTEST_FAILURES.iter().any(|word| status.contains(word)) {
            report.add_failure(TestId::new(Runner::Cargo, "", rest.rsplit(' ').next()?), "");
        }
        Some(report)
    }
}

fn number_before(word: &str, line: &str) -> Option<usize> {
    line.split_once(word)?.0.rsplit([' ', '/']).next()?.parse().ok()
}

pub fn stand_in(only: &[&TestId]) -> StandIn {
    let names = text::shell_line(only.iter().map(|test| &test.name));
    let pick = if only.is_empty() {
        String::new()
    } else {
        format!("{END_OWN_FLAGS}\nset -- \"$@\" --exact {names}")
    };
    StandIn {
        program: "cargo",
        when: r#"" test "* | " nextest run "* | " +"*" test "* | " +"*" nextest run "*"#,
        rewrite: format!("{KEEP_GOING}\n{pick}"),
    }
}
