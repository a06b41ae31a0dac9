//! `go test`. It names each failed test, and then its package. Only with `-v` or `-json` does it name those that pass.

use std::collections::HashMap;

use serde::Deserialize;

use super::StandIn;
use crate::model::{TestId, TestReport, gate::test_report::Runner, text};

/// The stand-in says this in the log.
const ANNOUNCEMENT: &str = "mission: go test runs with -v";
const MAX_MESSAGE: usize = 16 << 10;

#[derive(Default)]
pub struct Reader {
    /// The stand-in has added `-v`.
    pub is_verbose: bool,
    package: Package,
}

/// The one whose last line is yet to come.
#[derive(Default)]
struct Package {
    count: usize,
    failed: Vec<String>,
    /// The test whose output is being printed.
    speaking: String,
    /// What each test has printed, unless it has passed.
    output: HashMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
}

impl Reader {
    /// Gives a part of the report at each line that ends one.
    pub fn read(&mut self, line: &str) -> Option<TestReport> {
        self.is_verbose |= line == ANNOUNCEMENT;
        if line.starts_with(r#"{"Time":"#) {
            return serde_json::from_str(line).ok().map(read_event);
        }
        let Some((status @ ("?   " | "ok  " | "FAIL"), rest)) = line.split_once('\t') else {
            self.package.read(line);
            return None;
        };
        let Package { count, mut failed, output, .. } = std::mem::take(&mut self.package);
        let has_unnamed_tests = !self.is_verbose && status != "?   " && !rest.contains("[no tests to run]");
        let mut report = TestReport { count: count.max(has_unnamed_tests.into()), failures: Vec::new() };
        if status == "FAIL" && failed.is_empty() {
            // The package could not be built, or has crashed.
            failed.push(String::new());
        }
        for name in failed {
            let id = TestId::new(Runner::Go, rest.split(['\t', ' ']).next()?, &name);
            report.add_failure(id, output.get(&name).map_or("", String::as_str));
        }
        Some(report)
    }
}

impl Package {
    fn read(&mut self, line: &str) {
        let mut words = line.split_whitespace();
        match (words.next(), words.next(), words.next()) {
            (Some("==="), Some("RUN" | "CONT" | "NAME"), Some(name)) => name.clone_into(&mut self.speaking),
            (Some("---"), Some("PASS:"), Some(name)) => {
                self.count += 1;
                self.output.remove(name);
                self.speaking.clear();
            }
            (Some("---"), Some("FAIL:"), Some(name)) => {
                self.count += 1;
                // A test fails with its subtests, which are listed after it.
                self.failed.retain(|parent| !name.starts_with(&format!("{parent}/")));
                self.failed.push(name.to_owned());
                name.clone_into(&mut self.speaking);
            }
            (Some("===" | "---" | "FAIL"), ..) => {}
            _ if self.speaking.is_empty() => {}
            _ => {
                let said = self.output.entry(self.speaking.clone()).or_default();
                if said.len() < MAX_MESSAGE {
                    said.extend([line, "\n"]);
                }
            }
        }
    }
}

fn read_event(Event { action, package, test }: Event) -> TestReport {
    let mut report = TestReport { count: usize::from(action == "run"), failures: Vec::new() };
    if action == "fail" {
        report.add_failure(TestId::new(Runner::Go, &package, &test), "");
    }
    report
}

pub fn stand_in() -> StandIn {
    let rewrite = format!(
        r#"case " $* " in *" -json"*) ;; *) shift; set -- test -v "$@"; echo {ANNOUNCEMENT} >&2 ;; esac"#
    );
    // `-C` must stay the first flag, and the others run no test.
    let unless_other_work =
        format!(r#"case " $* " in *" -C"* | *" -c "* | *" -list"* | *" -bench"*) ;; *) {rewrite} ;; esac"#);
    StandIn { program: "go", when: r#"" test "*"#, rewrite: unless_other_work }
}

/// Go's other commands ignore a flag that they do not know.
pub fn flags(only: &[&TestId]) -> String {
    let pattern = |test: &&TestId| {
        text::joined(test.name.split('/').map(|level| format!("^{}$", regex::escape(level))), "/")
    };
    if only.is_empty() {
        String::new()
    } else {
        format!("-run={}", text::joined(only.iter().map(pattern), "|"))
    }
}
