//! Finds the failures in a test log, whichever tool wrote it.

use super::{
    gate::test_report::FailedTest,
    pattern::{Pattern, pattern},
    text,
};

/// Starts the line of a log that names the check whose output follows.
pub const CHECK_HEADING: &str = "mission: check: ";

/// Starts the last part of a log, if the runner's report has the failures' messages.
const FAILURES_HEADING: &str = "the tests that failed:";

/// The most lines of evidence.
pub const EXCERPT_LINES: usize = 60;
/// A log this short is evidence as it is.
const SHORT: usize = 40;
/// The most lines that one failure brings along.
const CONTEXT: usize = 12;
const LAST_LINES: usize = 5;
const LINE_WIDTH: usize = 300;

/// A test runner or a compiler says that something has failed.
static VERDICTS: [Pattern; 5] = [
    pattern(r"\bFAIL(ED|URE)?\b"),
    // pytest: a test's heading, its explanation, a place in its traceback, and a broken module.
    pattern(r"^_{3,} .+ _{3,}$|^E  |^\S+\.py:\d+:( in \S+| \w*(Error|Exception)|\s*$)|^ERROR:? \S*test"),
    // cargo, rustc and Go.
    pattern(r"^---- .+ stdout ----|panicked at |^error(\[\w+\])?:|^panic: |^\S+\.go:\d+:\d+: "),
    // vitest, jest, mocha, RSpec and TAP.
    pattern(r"^\s*([×✗✕✖●❯] |not ok |\d+\) \S)|AssertionError"),
    // tsc, C compilers and Maven.
    pattern(r"\berror TS\d+|:\d+: (fatal )?error: |^\[ERROR\]"),
];

/// Code that is under test may print these too, so they count only in a log without verdicts.
static COMPLAINTS: [Pattern; 1] = [pattern(r"(?i)\b(\w*(error|exception)|traceback|fail\w*)\b")];

/// What has passed, is in progress, or only warns.
static HARMLESS: [Pattern; 3] = [
    pattern(r"^\s*(ok\b|[✓✔√↓?] |PASS\b|--- (PASS|SKIP)|=== RUN|warning\b|Running |Compiling |Doc-tests )"),
    pattern(r"\.\.\. (ok|ignored)\b|\b(PASSED|SKIPPED|XFAIL)\b"),
    // pytest: a file's progress, and the sections that follow the failures.
    pattern(r"^\S+\.py [.sxFE]+(\s|$)|^[=_-]{3,} (warnings summary|slowest|(tests )?coverage)"),
];

fn is_any(patterns: &[Pattern], line: &str) -> bool {
    patterns.iter().any(|pattern| pattern.is_match(line))
}

/// Each failure's name with the lines of its message that tell most, in no more lines than evidence has.
pub fn failures_section(failures: &[FailedTest]) -> String {
    let room = (SHORT / failures.len().max(1)).saturating_sub(1).max(2);
    let mut lines = vec![FAILURES_HEADING.to_owned()];
    for FailedTest { id, message } in failures.iter().take(SHORT / (room + 1)) {
        let message = text::plain(message);
        let is_noise =
            |line: &&str| line.trim().is_empty() || line.contains("node_modules/") || line.contains("(node:");
        let told: Vec<_> = message.lines().filter(|line| !is_noise(line)).collect();
        // pytest ends with the error, and the others begin with it.
        let last_error = told.iter().rposition(|line| line.starts_with("E "));
        let first_error = told[..last_error.unwrap_or(0)].iter().rposition(|line| !line.starts_with("E "));
        let start = first_error.unwrap_or(0).min(told.len().saturating_sub(room));
        lines.push(format!("FAILED {id}"));
        lines.extend(
            told[start..].iter().take(room).map(|line| format!("    {}", text::start(line, LINE_WIDTH))),
        );
    }
    lines.join("\n")
}

pub struct TestLog {
    lines: Vec<String>,
    /// The numbers of the lines that tell of a failure.
    failures: Vec<usize>,
}

impl TestLog {
    /// A run stops at its first red check, so only the last one's output is read, or else its report.
    pub fn parse(log: &str) -> Self {
        let of_report = log.rfind(&format!("\nmission: {FAILURES_HEADING}\n"));
        let last_heading = log.rfind(&format!("\n{CHECK_HEADING}")).max(of_report);
        let log = &log[last_heading.map_or(0, |at| at + 1)..];
        let lines: Vec<_> = text::plain(log).trim_end().lines().map(str::to_owned).collect();
        let matching = |patterns: &[Pattern]| -> Vec<usize> {
            (0..lines.len())
                .filter(|at| is_any(patterns, &lines[*at]) && !is_any(&HARMLESS, &lines[*at]))
                .collect()
        };
        let verdicts = matching(&VERDICTS);
        let failures = if verdicts.is_empty() { matching(&COMPLAINTS) } else { verdicts };
        Self { lines, failures }
    }

    /// The lines about failures. In a log that tells of none, any line may be.
    pub fn failure_lines(&self) -> Vec<&str> {
        let lines = match self.failures.is_empty() {
            true => (0..self.lines.len()).collect(),
            false => self.with_context(CONTEXT),
        };
        lines.into_iter().map(|at| &*self.lines[at]).filter(|line| !is_any(&HARMLESS, line)).collect()
    }

    /// The failures' names and messages, wherever they are, and how the log ends.
    pub fn excerpt(&self) -> String {
        if self.lines.first().is_some_and(|heading| heading.ends_with(FAILURES_HEADING)) {
            return self.lines[1..].join("\n");
        }
        if self.lines.len() <= SHORT || self.failures.is_empty() {
            return text::tail(&self.lines.join("\n"), SHORT);
        }
        let room = EXCERPT_LINES - LAST_LINES;
        // With many failures, each brings fewer lines along.
        let fitting =
            (1..=CONTEXT).rev().map(|context| self.with_context(context)).find(|lines| lines.len() <= room);
        let mut chosen = fitting.unwrap_or_else(|| self.with_context(1).into_iter().take(room).collect());
        chosen.extend(self.lines.len() - LAST_LINES..self.lines.len());
        chosen.sort_unstable();
        chosen.dedup();

        let mut excerpt = Vec::new();
        let mut next = 0;
        for at in chosen {
            if self.lines[next..at].iter().any(|skipped| !skipped.trim().is_empty()) {
                excerpt.push("…".to_owned());
            }
            excerpt.push(self.lines[at].chars().take(LINE_WIDTH).collect());
            next = at + 1;
        }
        excerpt.join("\n")
    }

    /// The numbers of the failures' lines, each with up to `context` that follow it and are not blank.
    fn with_context(&self, context: usize) -> Vec<usize> {
        let mut chosen = Vec::new();
        for &failure in &self.failures {
            let following = (failure..self.lines.len()).filter(|at| !self.lines[*at].trim().is_empty());
            let belonging = following.take(context + 1).take_while(|at| !is_any(&HARMLESS, &self.lines[*at]));
            let last = chosen.last().copied();
            chosen.extend(belonging.filter(|at| Some(*at) > last));
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_at_the_start_of_a_long_log_is_in_the_excerpt() {
        let passing: String =
            (0..500).map(|number| format!("ok  \texample.invalid/p{number}\t0.01s\n")).collect();
        let log =
            format!("ERROR just noise\n--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 5\n{passing}FAIL\n");

        let excerpt = TestLog::parse(&log).excerpt();

        assert!(
            excerpt.starts_with("…\n--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 5\n…\n"),
            "{excerpt}"
        );
        assert!(excerpt.ends_with("p499\t0.01s\nFAIL"), "{excerpt}");
    }

    #[test]
    fn a_flood_of_failures_gives_a_bounded_excerpt() {
        let log = format!("FAILED {}\n", "x".repeat(1000)).repeat(5000);
        let excerpt = TestLog::parse(&log).excerpt();
        assert!(excerpt.lines().count() <= EXCERPT_LINES + 1 && excerpt.len() < 20_000);
    }
}
