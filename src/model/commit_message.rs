//! Commit messages: reading one, making one of a report, and joining several.

use std::fmt;

use super::{
    pattern::{Pattern, pattern},
    text,
};
use crate::model::{Result, refuse};

/// The width that git's own tools assume.
const WIDTH: usize = 72;
const JOB_TRAILER: &str = "Mission-Job";
const PLACEHOLDERS: [&str; 7] = ["title", "body", "job", "branch", "label", "agent", "model"];

static TRAILER: Pattern = pattern(r"^[A-Za-z][\w-]*: \S");
static PLACEHOLDER: Pattern = pattern(r"\{(\w+)\}");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommitMessage {
    pub subject: String,
    pub body: String,
    /// Whole lines, such as `Signed-off-by: …`.
    pub trailers: Vec<String>,
}

impl CommitMessage {
    pub fn parse(message: &str) -> Self {
        let mut lines: Vec<_> = message.trim().lines().map(str::trim_end).collect();
        let subject = if lines.is_empty() { "" } else { lines.remove(0) };
        let is_trailer = |line: &&str| TRAILER.is_match(line);
        let (body, trailers) =
            lines.split_at(lines.iter().rposition(|line| !is_trailer(line)).map_or(0, |at| at + 1));
        Self {
            subject: subject.to_owned(),
            body: body.join("\n").trim_matches('\n').to_owned(),
            trailers: trailers.iter().map(|line| (*line).to_owned()).collect(),
        }
    }

    /// Without a title, the report's opening is the subject.
    pub fn of_report(title: Option<&str>, report: &str) -> Self {
        let report = text::plain(report);
        let report = report.trim();
        let first_line = report.lines().next().unwrap_or_default().trim_end();
        let (subject, body) = match title {
            Some(title) => (title.to_owned(), if title == report { "" } else { report }),
            None if first_line.chars().count() <= WIDTH => {
                (first_line.to_owned(), &report[first_line.len()..])
            }
            None => (opening_of(first_line), report),
        };
        let options = textwrap::Options::new(WIDTH)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let whole = Self::parse(&format!("{subject}\n\n{}", body.trim()));
        Self { body: textwrap::fill(&whole.body, options), ..whole }
    }

    /// One message for all these commits. The first gives the subject.
    pub fn squash(commits: &[Self]) -> Option<Self> {
        let (first, others) = commits.split_first()?;
        let mut all = first.clone();
        let mut subjects = vec![&first.subject];
        for commit in others {
            let is_fixup = commit.subject.starts_with("fixup! ") || commit.subject.starts_with("squash! ");
            if !is_fixup && !subjects.contains(&&commit.subject) {
                subjects.push(&commit.subject);
                all.add_paragraph(&format!("* {}", commit.subject));
            }
            all.add_paragraph(&commit.body);
            commit.trailers.iter().for_each(|trailer| all.add_trailer(trailer));
        }
        Some(all)
    }

    /// Takes over the other's trailers, and its lines that close an issue.
    pub fn keep_references_of(&mut self, other: &Self) {
        let closes = |line: &&str| {
            let verb = ["fix", "close", "resolve"].iter().any(|verb| line.to_lowercase().starts_with(verb));
            verb && line
                .split_whitespace()
                .nth(1)
                .is_some_and(|word| word.contains('#') || word.contains("/issues/"))
        };
        other.body.lines().filter(closes).for_each(|line| self.add_paragraph(line));
        other.trailers.iter().for_each(|trailer| self.add_trailer(trailer));
    }

    /// Adds a paragraph to the body, unless that has it already.
    fn add_paragraph(&mut self, paragraph: &str) {
        if !format!("\n{}\n", self.body).contains(&format!("\n{paragraph}\n")) {
            self.body = format!("{}\n\n{paragraph}", self.body).trim_matches('\n').to_owned();
        }
    }

    pub fn add_trailer(&mut self, trailer: &str) {
        if !self.trailers.iter().any(|known| known == trailer) {
            self.trailers.push(trailer.to_owned());
        }
    }

    pub fn naming_job(mut self, job: &str) -> Self {
        self.add_trailer(&format!("{JOB_TRAILER}: {job}"));
        self
    }

    /// Puts the message into a template. What fits the template already is not put in twice.
    pub fn in_template(self, template: &str, values: &[(&str, &str)]) -> Self {
        let fill = |text: &str| {
            let value = |found: &regex::Captures| match &found[1] {
                "body" => self.body.clone(),
                "title" => self.subject.clone(),
                name => values.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value).to_owned(),
            };
            PLACEHOLDER.replace_all(text, value).into_owned()
        };
        let form = Self::parse(template);
        let fits = form.subject.split_once("{title}").is_some_and(|(before, after)| {
            self.subject.starts_with(&fill(before)) && self.subject.ends_with(&fill(after))
        });
        let subject = if fits { self.subject.clone() } else { fill(&form.subject) };
        let mut filled = Self { subject, body: String::new(), trailers: self.trailers.clone() };
        if !form.body.contains("{body}") {
            filled.add_paragraph(&self.body);
        }
        for paragraph in form.body.split("\n\n") {
            let text = fill(paragraph);
            if paragraph.contains("{body}") || !self.body.contains(&text) {
                filled.add_paragraph(&text);
            }
        }
        form.trailers.iter().for_each(|trailer| filled.add_trailer(&fill(trailer)));
        filled
    }
}

impl fmt::Display for CommitMessage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&text::paragraphs([&self.subject, &self.body, &self.trailers.join("\n")]))
    }
}

/// The first sentence of a long line, or as many of its words as fit a subject.
fn opening_of(line: &str) -> String {
    let sentence = line.split(". ").next().unwrap_or(line);
    let first_row = textwrap::wrap(sentence, WIDTH).into_iter().next().unwrap_or_default();
    first_row.trim_end_matches(['.', ',', ';', ':']).to_owned()
}

/// What `git merge` would write.
pub fn merge_subject(branch: &str, into: &str) -> String {
    match into {
        "main" | "master" => format!("Merge branch '{branch}'"),
        _ => format!("Merge branch '{branch}' into {into}"),
    }
}

pub fn validate_template(template: &str) -> Result<()> {
    if template.trim().is_empty() {
        refuse!(BadConfig, "`commitMessage` is empty");
    }
    let mut names = PLACEHOLDER.captures_iter(template);
    if let Some(unknown) = names.find(|found| !PLACEHOLDERS.contains(&&found[1])) {
        refuse!(
            BadConfig,
            "`commitMessage` has {}, which is none of {}",
            &unknown[0],
            text::list(&PLACEHOLDERS)
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_squash_keeps_bodies_and_references_and_each_trailer_once() {
        let commits = [
            "feat: search\n\nWhy.\n\nFixes #12\nSigned-off-by: A <a@example.invalid>",
            "fixup! feat: search",
            "docs: explain it\n\nHow.\n\nSigned-off-by: A <a@example.invalid>\nRefs: 7",
            "feat: search",
        ];
        let squashed = CommitMessage::squash(&commits.map(CommitMessage::parse)).unwrap().naming_job("api");
        insta::assert_snapshot!(squashed, @r"
        feat: search

        Why.

        Fixes #12

        * docs: explain it

        How.

        Signed-off-by: A <a@example.invalid>
        Refs: 7
        Mission-Job: api
        ");

        let mut given = CommitMessage::parse("feat: find");
        given.keep_references_of(&squashed);
        assert_eq!((&*given.body, given.trailers.len()), ("Fixes #12", 3));
    }

    #[test]
    fn a_long_report_gives_a_short_subject_and_a_wrapped_body() {
        let report = format!("Added search. {}", "It has tests. ".repeat(12));
        let message = CommitMessage::of_report(None, &report);
        assert_eq!(message.subject, "Added search");
        assert!(message.body.lines().count() > 1 && message.body.lines().all(|line| line.len() <= WIDTH));
    }

    #[test]
    fn a_reports_title_or_short_first_line_is_its_subject() {
        assert_eq!(CommitMessage::of_report(Some("fix: x"), "Done.").to_string(), "fix: x\n\nDone.");
        assert_eq!(CommitMessage::of_report(None, "fix: x\r\n\r\nWhy.").to_string(), "fix: x\n\nWhy.");
    }

    #[test]
    fn a_template_applies_once_and_expands_nothing_in_the_message() {
        let template = "chore({job}): {title}\n\n{body}\n\nSee the wiki.\n\nTeam: core";
        let fill = |message: CommitMessage| message.in_template(template, &[("job", "api")]);
        let once = fill(CommitMessage::parse("add {job}\n\nWhy."));
        assert_eq!(once.to_string(), "chore(api): add {job}\n\nWhy.\n\nSee the wiki.\n\nTeam: core");
        assert_eq!(fill(once.clone()), once);
    }

    #[test]
    fn a_template_with_an_unknown_placeholder_is_refused() {
        assert!(validate_template("{titel}").unwrap_err().message.contains("{titel}"));
    }
}
