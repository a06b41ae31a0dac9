//! Reads a check's output as it comes, for the runners whose own report is what they print.

use std::path::{Path, PathBuf};

use super::{cargo, go, node, pytest, unittest};
use crate::model::{TestReport, text};

/// The lines in which runners say that they have written the report that we asked for.
const ANNOUNCEMENTS: [&str; 3] = [pytest::ANNOUNCEMENT, "JUNIT report written to", "Test results written to"];

#[derive(Default)]
pub struct Printed {
    /// The folder of what we have asked for. Empty while no check runs.
    asked: String,
    cargo: cargo::Reader,
    pub(super) go: go::Reader,
    node: node::Reader,
    unittest: unittest::Reader,
    pub(super) report: Option<TestReport>,
    /// Where pytest has written its report. The project's own flag goes before ours.
    pub(super) pytest_report: Option<PathBuf>,

    pub(super) complains_of_us: bool,
}

impl Printed {
    pub fn new(asked: &Path) -> Self {
        Self { asked: asked.display().to_string(), ..Self::default() }
    }

    pub fn read(&mut self, line: &str) {
        if self.asked.is_empty() {
            return;
        }
        let plain = line.contains('\x1b').then(|| text::plain(line));
        let line = plain.as_deref().unwrap_or(line).trim_end();
        if let Some((_, path)) = line.split_once(pytest::ANNOUNCEMENT) {
            self.pytest_report = Some(path.trim_end_matches([' ', '-']).into());
        }
        self.complains_of_us |=
            line.contains(&self.asked) && !ANNOUNCEMENTS.iter().any(|words| line.contains(words));
        let finished =
            [self.cargo.read(line), self.go.read(line), self.node.read(line), self.unittest.read(line)];
        self.report =
            self.report.take().into_iter().chain(finished.into_iter().flatten()).reduce(TestReport::join);
    }
}
