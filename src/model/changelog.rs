//! A changelog as entries under headings, so that a merge can keep each entry where its author put it.

use std::collections::{HashMap, HashSet};

use crate::model::pattern::{Pattern, pattern};

/// Markdown and AsciiDoc.
static MARKED_HEADING: Pattern = pattern(r"^(#+|=+) +(\S.*)");
static UNDERLINE: Pattern = pattern(r#"^(={3,}|-{3,}|~{3,}|\^{3,}|\+{3,}|\*{3,}|"{3,}|_{3,})$"#);
/// In plain text, a release's heading is a line that starts with its version.
static RELEASE: Pattern = pattern(r"(?i)^\[?(unreleased\]?:?$|(version |release |v)?\d+\.\d+)");
/// Such as `Fixes:` and `**Fixes**`.
static LABEL: Pattern = pattern(r"^(\*\*[^*]+\*\*:?|[A-Z][\w &/-]{0,30}:)$");
static BULLET: Pattern = pattern(r"^\s*([-*+•]|\d+\.)\s");
/// The heading of what has yet to be released.
static UNRELEASED: Pattern = pattern(
    r"(?i)^\W*(unreleased|not yet released|next|upcoming|pending|main|master|head|dev|in development)\b",
);
/// A document's title says nothing about an entry, so it may be reworded.
static TITLE: Pattern = pattern(r"(?i)^\D*(change|history|news|release notes)\D*$");
const RELEASE_LEVEL: usize = 50;
const LABEL_LEVEL: usize = 60;

#[derive(Clone, Default)]
struct Section {
    /// The titles of the headings above it, and its own. It is empty for the text before the first.
    path: Vec<String>,
    /// Its heading, and the blank lines after that.
    heading: String,
    /// Each with the blank lines after it.
    entries: Vec<String>,
}

pub struct Changelog(Vec<Section>);

/// An entry, and the headings that it is under.
type Placed<'a> = (&'a [String], &'a str);

impl Changelog {
    pub fn parse(text: &str) -> Self {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let headings = headings(&lines);
        let mut sections = Vec::new();
        let mut section = Section::default();
        let mut levels = Vec::new();
        let mut at = 0;
        while let Some(line) = lines.get(at) {
            let Some(Heading { level, title, length }) = headings.get(&at) else {
                section.add_line(line);
                at += 1;
                continue;
            };
            levels.retain(|outer| outer < level);
            let path = section.path[..levels.len()].iter().chain([title]).cloned().collect();
            levels.push(*level);
            let next = Section { path, heading: lines[at..at + length].concat(), entries: Vec::new() };
            sections.push(std::mem::replace(&mut section, next));
            at += length;
        }
        sections.push(section);
        Self(sections)
    }

    pub fn text(&self) -> String {
        self.0
            .iter()
            .flat_map(|section| [&section.heading].into_iter().chain(&section.entries))
            .map(String::as_str)
            .collect()
    }

    fn entries(&self) -> impl Iterator<Item = Placed<'_>> {
        self.0
            .iter()
            .flat_map(|section| section.entries.iter().map(|entry| (&section.path[..], entry.trim())))
    }

    fn section(&self, path: &[String]) -> Option<usize> {
        self.0.iter().position(|section| section.path == path)
    }

    /// Whether this merge has each entry that a side has written under that side's headings, and no heading twice.
    pub fn is_merge_of(&self, base: &Self, sides: [&Self; 2]) -> bool {
        let texts: HashSet<_> = base.entries().map(|(_, text)| text).collect();
        let own: HashSet<_> = self.entries().collect();
        let is_in_place = |(path, text): Placed| {
            // The other side may have edited the end of it.
            let start = text.lines().next().unwrap_or_default();
            own.contains(&(path, text))
                || own.iter().any(|(place, other)| *place == path && other.lines().any(|line| line == start))
        };
        let is_shared = |text: &str| sides.iter().all(|side| side.entries().any(|(_, other)| other == text));
        let mut new = sides.iter().flat_map(|side| side.entries()).filter(|(_, text)| !texts.contains(text));
        let count = |log: &Self, path: &[String]| log.0.iter().filter(|section| section.path == path).count();
        let is_doubled =
            |path: &[String]| sides.iter().all(|side| count(self, path) > count(side, path).max(1));
        new.all(|entry| is_in_place(entry) || is_shared(entry.1))
            && !self.0.iter().any(|section| is_doubled(&section.path))
    }

    /// This log with the entries that `other` has added to `base`. `None` if that has done more than add.
    pub fn with_additions(mut self, base: &Self, other: &Self) -> Option<Self> {
        let old: HashSet<_> = base.entries().collect();
        let has_lost_heading = base.0.iter().any(|section| {
            other.section(&section.path).is_none_or(|at| other.0[at].heading.trim() != section.heading.trim())
        });
        if has_lost_heading || !old.is_subset(&other.entries().collect()) {
            return None;
        }
        for (number, section) in other.0.iter().enumerate() {
            let is_new = |entry: &String| !old.contains(&(&section.path[..], entry.trim()));
            if !section.entries.iter().any(is_new) && base.section(&section.path).is_some() {
                continue;
            }
            let at = self.open_section(base, other, number)?;
            let is_last = at + 1 == self.0.len();
            for (place, entry) in section.entries.iter().enumerate().filter(|(_, entry)| is_new(entry)) {
                let later_old = section.entries[place..].iter().filter(|entry| !is_new(entry));
                let is_spaced = section.entries.len() > 1
                    && ends_in_gap(&section.entries[place.min(section.entries.len() - 2)]);
                self.0[at].insert(entry, later_old.map(|entry| entry.trim()).collect(), is_spaced);
            }
            if let Some(last) = self.0[at].entries.last_mut().filter(|_| !is_last) {
                end_with_gap(last);
            }
        }
        Some(self)
    }

    /// Finds the section that is number `number` in `other`, or adds its headings where `other` has them.
    fn open_section(&mut self, base: &Self, other: &Self, number: usize) -> Option<usize> {
        let Section { path, heading, .. } = &other.0[number];
        if let Some(at) = self.section(path) {
            return Some(at);
        }
        let (_, outer) = path.split_last()?;
        // Any other heading that we have taken away was renamed, and must not stand twice.
        if base.section(path).is_some() && !path.iter().any(|title| UNRELEASED.is_match(title)) {
            return None;
        }
        let parent = self.open_section(base, other, other.section(outer)?)?;
        let mut siblings = other.0[..number]
            .iter()
            .rev()
            .filter(|section| section.path.len() == path.len() && section.path.starts_with(outer));
        let after_sibling =
            siblings.find_map(|sibling| self.0.iter().rposition(|own| own.path.starts_with(&sibling.path)));
        let at = after_sibling.unwrap_or(parent) + 1;

        let before = &mut self.0[at - 1];
        end_with_gap(before.entries.last_mut().unwrap_or(&mut before.heading));
        self.0.insert(at, Section { path: path.clone(), heading: heading.clone(), entries: Vec::new() });
        Some(at)
    }
}

impl Section {
    fn add_line(&mut self, line: &str) {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let goes_on = |entry: &&mut String| {
            let is_wrapped = !ends_in_gap(entry) && BULLET.is_match(entry) && !BULLET.is_match(line);
            line.trim().is_empty() || indent(line) > indent(entry) || is_wrapped
        };
        match self.entries.last_mut().filter(goes_on) {
            Some(entry) => entry.push_str(line),
            None if line.trim().is_empty() => self.heading.push_str(line),
            None => self.entries.push(line.to_owned()),
        }
    }

    /// Puts the entry before the first of `later` that is here, or else at the end. A list that `is_spaced` has blank
    /// lines between its entries.
    fn insert(&mut self, entry: &str, later: Vec<&str>, is_spaced: bool) {
        if self.entries.iter().any(|own| own.trim() == entry.trim()) {
            return;
        }
        let ending = if entry.contains('\r') { "\r\n" } else { "\n" };
        let closed = |entry: &str, has_gap: bool| {
            entry.trim_end().to_owned() + &ending.repeat(1 + usize::from(has_gap))
        };
        if let Some(at) = self.entries.iter().position(|own| later.contains(&own.trim())) {
            return self.entries.insert(at, closed(entry, is_spaced));
        }
        let mut has_gap = ends_in_gap(entry);
        let is_spaced = is_spaced || self.entries.len() > 1 && ends_in_gap(&self.entries[0]);
        if let Some(last) = self.entries.last_mut() {
            has_gap = ends_in_gap(last);
            *last = closed(last, is_spaced || has_gap && !BULLET.is_match(last));
        }
        self.entries.push(closed(entry, has_gap));
    }
}

fn end_with_gap(text: &mut String) {
    while !text.is_empty() && !ends_in_gap(text) {
        text.push_str(if text.contains('\r') { "\r\n" } else { "\n" });
    }
}

fn ends_in_gap(text: &str) -> bool {
    text[text.trim_end().len()..].matches('\n').count() > 1
}

struct Heading {
    /// The lower, the further out.
    level: usize,
    title: String,
    /// In lines.
    length: usize,
}

/// By the number of their first line.
fn headings(lines: &[&str]) -> HashMap<usize, Heading> {
    let mut found = Vec::new();
    let mut underlines = Vec::new();
    let mut is_code = false;
    let mut has_marked_release = false;
    for (at, line) in lines.iter().map(|line| line.trim_start_matches('\u{feff}').trim_end()).enumerate() {
        is_code ^= line.trim_start().starts_with("```");
        if is_code || line.is_empty() || line.starts_with([' ', '\t']) || UNDERLINE.is_match(line) {
            continue;
        }
        let underline = lines.get(at + 1).map(|next| next.trim_end()).filter(|next| UNDERLINE.is_match(next));
        let (level, title, length) = match (MARKED_HEADING.captures(line), underline) {
            (Some(marked), _) => (marked[1].len(), marked[2].to_owned(), 1),
            _ if BULLET.is_match(line) => continue,
            (None, Some(underline)) => {
                // reStructuredText ranks its underlines in the order in which they first appear.
                if !underlines.contains(&&underline[..1]) {
                    underlines.push(&underline[..1]);
                }
                (
                    1 + underlines.iter().take_while(|known| **known != &underline[..1]).count(),
                    line.to_owned(),
                    2,
                )
            }
            // Under a release's own heading, a line such as "Unreleased" only gives its date.
            _ if RELEASE.is_match(line) && !has_marked_release => (RELEASE_LEVEL, line.to_owned(), 1),
            _ if LABEL.is_match(line) => (LABEL_LEVEL, line.to_owned(), 1),
            _ => continue,
        };
        has_marked_release |= level < RELEASE_LEVEL && RELEASE.is_match(&title);
        let title = if found.is_empty() && TITLE.is_match(&title) && !UNRELEASED.is_match(&title) {
            String::new()
        } else {
            title
        };
        found.push((at, Heading { level, title, length }));
    }
    found.into_iter().collect()
}
