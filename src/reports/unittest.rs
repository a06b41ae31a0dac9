//! Python's unittest, which Django's runner builds on. It ends with a block for each failure, and a count.

use super::StandIn;
use crate::model::{TestId, TestReport, gate::test_report::Runner, text};

#[derive(Default)]
pub struct Reader {
    /// The character of the line before, if that was a rule across the page.
    rule: Option<char>,
    report: TestReport,
}

impl Reader {
    /// Gives a run's report at its last line.
    pub fn read(&mut self, line: &str) -> Option<TestReport> {
        let rule = ['=', '-']
            .into_iter()
            .find(|rule| line.len() == 70 && line.chars().all(|letter| letter == *rule));
        let is_heading = std::mem::replace(&mut self.rule, rule)? == '=';
        // "FAIL: test_sum (tests.test_a.Sums.test_sum)". Before Python 3.11 the brackets end with the class.
        if is_heading {
            let failure = line.strip_prefix("FAIL: ").or(line.strip_prefix("ERROR: "))?;
            let (name, place) = failure.split_once(" (")?;
            let place = place.split(')').next()?;
            let class = place.strip_suffix(&format!(".{name}")).unwrap_or(place);
            self.report.add_failure(TestId::new(Runner::Unittest, class, name), "");
            return None;
        }
        let count = line.strip_prefix("Ran ")?.split_once(" test")?.0.parse().ok()?;
        Some(TestReport { count, ..std::mem::take(&mut self.report) })
    }
}

pub fn stand_ins(only: &[&TestId]) -> Vec<StandIn> {
    if only.is_empty() {
        return Vec::new();
    }
    let pattern = |test: &TestId| match test.name.starts_with("setUp") || test.name.starts_with("tearDown") {
        true => format!("*{}.*", test.group),
        false => format!("*{test}"),
    };
    let filters = text::shell_line(only.iter().flat_map(|test| ["-k".to_owned(), pattern(test)]));
    let stand_in = |program| StandIn {
        program,
        when: r#"*" -m unittest "* | *"manage.py test "*"#,
        rewrite: format!(r#"set -- "$@" {filters}"#),
    };
    ["python", "python3"].map(stand_in).into()
}
