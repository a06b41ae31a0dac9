//! JUnit XML, as pytest, vitest and many others write it.

use roxmltree::{Document, Node};

use super::pytest;
use crate::model::{TestId, TestReport, gate::test_report::Runner, text};

const MAX_MESSAGE: usize = 64 << 10;

pub fn parse(xml: &str) -> Option<TestReport> {
    let document = Document::parse(xml.trim_start_matches('\u{feff}').trim_start()).ok()?;
    let is_named = |name| document.descendants().take(5).any(|node| node.attribute("name") == Some(name));
    let runner = match () {
        () if is_named("vitest tests") => Runner::Vitest,
        () if is_named("pytest") || is_named("pytest tests") => Runner::Pytest,
        () => Runner::Other,
    };
    let mut report = TestReport::default();
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        if case.children().any(|child| child.has_tag_name("skipped")) {
            continue;
        }
        report.count += 1;
        if let Some(failure) =
            case.children().find(|child| child.has_tag_name("failure") || child.has_tag_name("error"))
        {
            let details = failure.text().map(str::trim).filter(|details| !details.is_empty());
            let message = details.or(failure.attribute("message")).unwrap_or_default();
            report.add_failure(id(runner, case), text::start(message, MAX_MESSAGE));
        }
    }
    Some(report)
}

fn id(runner: Runner, case: Node) -> TestId {
    let [class, name] = ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default());
    match runner {
        Runner::Pytest => pytest::id(case.attribute("file"), class, name),
        // vitest names a file that it cannot load in place of a test.
        _ if class == name => TestId::new(runner, class, ""),
        _ => TestId::new(runner, class, name),
    }
}
