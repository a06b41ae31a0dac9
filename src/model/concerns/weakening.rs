//! Compares the tests before a change with those after it, across all of its files.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    concern::{Concern, ConcernKind},
    file::ChangedFile,
    languages::{self, SHELVES, TEST_PATHS},
    suspect::dependency_folder,
    test_cases::{self, Excerpt, TestCase, TestFile},
    test_pairs::pair,
};
use crate::model::{
    pattern::{Pattern, pattern},
    text,
};

/// The changed files in the languages that we know.
struct Suite<'a> {
    files: Vec<(&'a str, TestFile, TestFile)>,
}

/// What was found, so that one concern can name all the tests of a file that share a fate.
#[derive(Default)]
struct Weakenings<'a>(BTreeMap<(&'a str, &'static str), Vec<String>>);

/// Counts pieces of code.
#[derive(Default)]
struct Tally<'a>(HashMap<&'a [String], usize>);

pub fn find(files: &[ChangedFile]) -> Vec<Concern> {
    let suite = Suite::read(files);
    let mut findings = Weakenings::default();
    suite.compare_tests(&mut findings);
    suite.compare_surroundings(&mut findings);
    for file in files.iter().filter(|file| file.before.is_some() && TEST_PATHS.is_match(&file.path)) {
        let is_unread = [&file.before, &file.after].into_iter().flatten().any(|side| side.text.is_none());
        if is_unread && languages::of(&file.path).is_some() && dependency_folder(&file.path).is_none() {
            findings.add(&file.path, "changes tests that cannot be checked", "the change is too large");
        }
    }
    findings.into_concerns()
}

/// `files` is what a repair of a red run has done, and `whole` is all of the job's work. Any edit of a test that the
/// target has counts. The job may mend a test of its own, and not weaken it.
pub fn find_in_repair(files: &[ChangedFile], whole: &[ChangedFile]) -> Vec<Concern> {
    const FATE: &str = "changes, while it repairs a red run";
    static IMPORT: Pattern = pattern(r"^(import|from|use|package)\b|\brequire(_relative)?\b|^[^(]*$");
    let (suite, of_job) = (Suite::read(files), Suite::read(whole));
    let mut findings = Weakenings::default();
    // These differ from the target's after the repair too.
    let mut edited = of_job.pairs();
    edited.retain(|(old, new)| new.is_none_or(|new| new.body != old.body));
    for (old, new) in
        suite.pairs().into_iter().filter(|(old, new)| new.is_none_or(|new| new.body != old.body))
    {
        let is_targets = edited.iter().any(|(theirs, _)| theirs.name == old.name);
        let lost = missing(assertions(old), new.into_iter().flat_map(assertions));
        if is_targets || new.is_none_or(|new| weakness(old, new, &lost).is_some()) {
            findings.add(&old.path, FATE, &old.name);
        }
    }
    let mut kept = Tally::of(suite.files.iter().flat_map(|(_, _, after)| &after.helper_lines));
    let mut targets = Tally::of(of_job.files.iter().flat_map(|(_, before, _)| &before.helper_lines));
    for (path, before, _) in &suite.files {
        let is_telling = |line: &&Excerpt| !IMPORT.is_match(&line.text) || line.text.contains('=');
        if let Some(line) =
            before.helper_lines.iter().filter(is_telling).find(|line| !kept.take(line) && targets.take(line))
        {
            findings.add(path, FATE, quoted(line));
        }
    }
    let contents: HashSet<_> = files.iter().filter_map(|file| Some(&file.after.as_ref()?.id)).collect();
    for file in files.iter().filter(|file| TEST_PATHS.is_match(&file.path)) {
        let is_lost = file.before.as_ref().is_some_and(|before| !contents.contains(&before.id));
        let is_targets = whole.iter().any(|own| own.path == file.path && own.before.is_some());
        if is_lost && (is_targets || file.after.is_none()) && languages::of(&file.path).is_none() {
            findings.add(&file.path, FATE, "this file of the tests");
        }
    }
    findings.into_concerns()
}

/// A line for each existing test that now expects something else. That may be just what the job was for.
pub fn changed_expectations(files: &[ChangedFile]) -> Vec<String> {
    let suite = Suite::read(files);
    let describe = |(old, new): (&TestCase, Option<&TestCase>)| {
        let new = new?;
        let before = *missing(assertions(old), assertions(new)).first()?;
        let after = *missing(assertions(new), assertions(old)).first()?;
        Some(format!(
            "{}: {} now expects {} in place of {}",
            new.path,
            old.name,
            quoted(after),
            quoted(before)
        ))
    };
    suite.pairs().into_iter().filter_map(describe).collect()
}

impl<'a> Suite<'a> {
    fn read(files: &'a [ChangedFile]) -> Self {
        let read = |file: &'a ChangedFile| {
            let language = languages::of(&file.path)?;
            let side = |text| test_cases::read(&file.path, text, language);
            Some((&*file.path, side(file.text_before()), side(file.text_after())))
        };
        Self { files: files.iter().filter_map(read).collect() }
    }

    fn tests_before(&self) -> impl Iterator<Item = &TestCase> {
        self.files.iter().flat_map(|(_, before, _)| &before.tests)
    }

    fn tests_after(&self) -> impl Iterator<Item = &TestCase> {
        self.files.iter().flat_map(|(_, _, after)| &after.tests)
    }

    fn pairs(&self) -> Vec<(&TestCase, Option<&TestCase>)> {
        pair(&Vec::from_iter(self.tests_before()), &Vec::from_iter(self.tests_after()))
    }

    fn compare_tests<'s>(&'s self, findings: &mut Weakenings<'s>) {
        let pairs = self.pairs();
        // When tests are split or joined, their assertions turn up in other tests.
        let mut moved =
            Tally::of(self.tests_after().filter(|test| test.skips.is_empty()).flat_map(assertions));
        for (old, new) in &pairs {
            let mut kept = Tally::of(new.iter().flat_map(|new| assertions(new)));
            assertions(old).filter(|assertion| kept.take(assertion)).for_each(|same| _ = moved.take(same));
        }
        for (old, new) in pairs {
            let mut lost = missing(assertions(old), new.into_iter().flat_map(assertions));
            lost.retain(|assertion| !moved.take(assertion));
            match new {
                None if lost.is_empty() && !old.assertions.is_empty() => {}
                None => findings.add(&old.path, "removes or stops running", &old.name),
                Some(new) => {
                    if let Some((fate, evidence)) = weakness(old, new, &lost) {
                        findings.add(&new.path, fate, format!("{} ({evidence})", old.name));
                    }
                }
            }
        }
    }

    fn compare_surroundings<'s>(&'s self, findings: &mut Weakenings<'s>) {
        for (path, focus) in self.surplus(|file| file.focuses.iter().collect(), Side::After) {
            findings.add(path, "runs some tests alone", quoted(focus));
        }
        for (path, line) in self.surplus(|file| file.registrations.iter().collect(), Side::Before) {
            findings.add(path, "removes what makes tests run", quoted(line));
        }
        for (path, assertion) in self.surplus(|file| assertions(&file.helpers).collect(), Side::Before) {
            findings.add(path, "cuts assertions from test helpers", quoted(assertion));
        }
        for (path, row) in self.surplus(data_rows, Side::Before) {
            findings.add(path, "removes rows of test data", quoted(row));
        }
    }

    /// The lines that only `side` has, if it has more of them in all than the other side.
    fn surplus(&self, pick: fn(&TestFile) -> Vec<&Excerpt>, side: Side) -> Vec<(&str, &Excerpt)> {
        let mut own = Vec::new();
        let mut other = Vec::new();
        for (path, before, after) in &self.files {
            let (ours, theirs) = if side == Side::Before { (before, after) } else { (after, before) };
            // A file that has lost all its tests has no use for the rest, and is judged by those.
            if ours.tests.is_empty() || !theirs.tests.is_empty() || side == Side::After {
                own.extend(pick(ours).into_iter().map(|line| (*path, line)));
            }
            other.extend(pick(theirs));
        }
        if own.len() <= other.len() {
            return Vec::new();
        }
        let mut others = Tally::of(other);
        own.retain(|(_, line)| !others.take(line));
        own
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Before,
    After,
}

fn data_rows(file: &TestFile) -> Vec<&Excerpt> {
    static ROW: Pattern = pattern(r#"^(Arguments\.of|arguments|pytest\.param)?[(\[{"'].*[\w"')\]}],$"#);
    file.helper_lines.iter().filter(|line| ROW.is_match(&line.text)).collect()
}

/// How the test has become easier to pass, and the evidence. `lost` are its assertions that are nowhere now.
fn weakness(old: &TestCase, new: &TestCase, lost: &[&Excerpt]) -> Option<(&'static str, String)> {
    let exact = |test: &TestCase| test.assertions.iter().filter(|assertion| assertion.is_exact).count();
    if let Some(skip) = missing(&new.skips, &old.skips).first() {
        return Some(("skips", quoted(skip)));
    }
    if SHELVES.is_match(&new.path) && !SHELVES.is_match(&old.path) || suffix(&new.path) != suffix(&old.path) {
        return Some(("moves where they may not run", format!("from {}", old.path)));
    }
    if let Some(first) = lost.first() {
        if new.assertions.len() < old.assertions.len() {
            return Some(("cuts assertions from", quoted(first)));
        }
        if exact(new) < exact(old) {
            return Some(("loosens assertions in", quoted(first)));
        }
    }
    if new.escapes.len() > old.escapes.len() && new.assertions.len() <= old.assertions.len() {
        let escape = missing(&new.escapes, &old.escapes).into_iter().next()?;
        return Some(("adds a way around the assertions of", quoted(escape)));
    }
    if !old.has_table || !lost.is_empty() || new.skips.len() < old.skips.len() {
        return None;
    }
    let rows = removed_data(&old.body, &new.body)?;
    Some(("removes cases from", format!("`{}`", text::one_line(&rows, 80))))
}

/// The tokens that were taken out, if that was the only change and values are among them.
fn removed_data(before: &[String], after: &[String]) -> Option<String> {
    let mut kept = after.iter().peekable();
    let removed: Vec<_> = before.iter().filter(|token| kept.next_if_eq(token).is_none()).cloned().collect();
    let is_value = |token: &String| token.starts_with(|first: char| first == '"' || first.is_ascii_digit());
    (kept.peek().is_none() && removed.iter().any(is_value)).then(|| removed.join(" "))
}

fn suffix(path: &str) -> Option<&str> {
    Some(languages::of(path)?.suffix.find(path)?.as_str())
}

fn assertions(test: &TestCase) -> impl Iterator<Item = &Excerpt> {
    test.assertions.iter().map(|assertion| &assertion.excerpt)
}

/// Those of `all` that `others` lacks.
fn missing<'a>(
    all: impl IntoIterator<Item = &'a Excerpt>,
    others: impl IntoIterator<Item = &'a Excerpt>,
) -> Vec<&'a Excerpt> {
    let mut others = Tally::of(others);
    all.into_iter().filter(|excerpt| !others.take(excerpt)).collect()
}

fn quoted(excerpt: &Excerpt) -> String {
    format!("`{}`", text::one_line(&excerpt.text, 80))
}

impl<'a> Tally<'a> {
    fn of(excerpts: impl IntoIterator<Item = &'a Excerpt>) -> Self {
        let mut tally = Self::default();
        for excerpt in excerpts {
            *tally.0.entry(&excerpt.tokens).or_default() += 1;
        }
        tally
    }

    /// Whether there was one left to take.
    fn take(&mut self, excerpt: &Excerpt) -> bool {
        let Some(count @ 1..) = self.0.get_mut(&excerpt.tokens[..]) else { return false };
        *count -= 1;
        true
    }
}

impl<'a> Weakenings<'a> {
    fn add(&mut self, path: &'a str, fate: &'static str, evidence: impl Into<String>) {
        self.0.entry((path, fate)).or_default().push(evidence.into());
    }

    fn into_concerns(self) -> Vec<Concern> {
        let concern = |((path, fate), evidence): ((&str, &str), Vec<String>)| {
            Concern::new(ConcernKind::TestsWeakened, path, format!("{fate}: {}", text::list(&evidence)))
        };
        self.0.into_iter().map(concern).collect()
    }
}
