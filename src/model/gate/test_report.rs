//! What a test runner has said of each test.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A report keeps this many failures.
const MAX_FAILURES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Runner {
    Pytest,
    Unittest,
    Vitest,
    Jest,
    Node,
    /// `cargo test`, or nextest.
    Cargo,
    Go,
    /// It wrote JUnit XML, and nothing more is known of it.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    pub runner: Runner,
    /// Its file, class or package, if the runner names one.
    pub group: String,
    /// Empty if the group itself could not be loaded.
    pub name: String,
}

impl TestId {
    pub fn new(runner: Runner, group: &str, name: &str) -> Self {
        Self { runner, group: group.to_owned(), name: name.to_owned() }
    }

    /// Whether its runner can be told to run it alone.
    pub fn can_be_picked(&self) -> bool {
        self.runner != Runner::Other
    }

    /// Whether it comes from the test that a source file declares under this name.
    pub fn is_declared_as(&self, path: &str, declared: &str) -> bool {
        let is_in_file =
            !self.group.contains('/') || self.runner == Runner::Go || path.ends_with(&self.group);
        let own_name = match self.runner {
            Runner::Vitest | Runner::Jest | Runner::Node => self.name.rsplit(" > ").next(),
            Runner::Go => self.name.split('/').next(),
            Runner::Pytest | Runner::Unittest | Runner::Cargo | Runner::Other => {
                self.name.split(['[', '(']).next().and_then(|name| name.rsplit("::").next())
            }
        };
        // A table of cases fills in the rest of a title.
        let fixed_start =
            declared.split_once(['%', '$']).map(|(start, _)| start).filter(|start| !start.is_empty());
        is_in_file
            && own_name.is_some_and(|own| fixed_start.map_or(own == declared, |start| own.starts_with(start)))
    }
}

/// As its runner writes it.
impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separator = match self.runner {
            _ if self.group.is_empty() || self.name.is_empty() => "",
            Runner::Pytest | Runner::Cargo => "::",
            Runner::Vitest | Runner::Jest | Runner::Node => " > ",
            Runner::Unittest | Runner::Go | Runner::Other => ".",
        };
        write!(f, "{}{separator}{}", self.group, self.name)
    }
}

pub fn names(tests: &[TestId]) -> Vec<String> {
    tests.iter().map(TestId::to_string).collect()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedTest {
    pub id: TestId,
    /// Empty for a runner whose report is its output, as the log has that.
    pub message: String,
}

/// Of all the runners that one check has started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestReport {
    /// The tests that ran.
    pub count: usize,
    pub failures: Vec<FailedTest>,
}

impl TestReport {
    pub fn add_failure(&mut self, id: TestId, message: &str) {
        if self.failures.len() < MAX_FAILURES && self.failures.iter().all(|known| known.id != id) {
            self.failures.push(FailedTest { id, message: message.to_owned() });
        }
    }

    pub fn join(mut self, other: Self) -> Self {
        self.count += other.count;
        other.failures.into_iter().for_each(|failure| self.add_failure(failure.id, &failure.message));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reported_test_is_known_by_its_declaration() {
        let cases = [
            (
                Runner::Pytest,
                "tests/test_a.py",
                "TestSum::test_two[a::b]",
                "app/tests/test_a.py",
                "test_two",
                true,
            ),
            (Runner::Pytest, "tests/test_a.py", "test_two", "tests/test_b.py", "test_two", false),
            (Runner::Pytest, "tests/test_a.py", "test_twenty", "tests/test_a.py", "test_two", false),
            (Runner::Vitest, "src/a.test.ts", "sum > adds 2", "src/a.test.ts", "adds %i", true),
            (Runner::Go, "example.invalid/app", "TestSum/empty", "sum_test.go", "TestSum", true),
            (Runner::Cargo, "", "sum::tests::adds", "src/sum.rs", "adds", true),
        ];
        for (runner, group, name, path, declared, is_it) in cases {
            assert_eq!(TestId::new(runner, group, name).is_declared_as(path, declared), is_it, "{name}");
        }
    }
}
