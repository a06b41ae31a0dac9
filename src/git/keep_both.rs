//! Merges two versions of a list, such as a changelog, to which each side has added lines at one place.
//!
//! git's `union` would fold the lines that two entries have in common, and keep both sides of an edit.

use git2::{MergeFileInput, MergeFileOptions};

use crate::model::changelog::Changelog;

/// Longer than any rule that a document would draw.
const MARKER_SIZE: usize = 197;

type Lines<'a> = [&'a [u8]];

/// The changes at one place that are merged, and not left as a conflict.
#[derive(Clone, Copy, PartialEq)]
pub enum Allowed {
    Additions,
    /// Their side may also take an entry out from between others, as a revert does.
    Removals,
}

/// `None` if a version is binary, some conflict is more than what is `allowed`, or an entry cannot stay under its headings.
pub fn keep_both(versions: [&[u8]; 3], allowed: Allowed) -> Option<Vec<u8>> {
    let by_lines = merge_lines(versions, allowed);
    if by_lines.as_ref().is_some_and(|merged| keeps_entries_in_place(versions, merged)) {
        return by_lines;
    }
    let [base, ours, theirs] =
        versions.map(|bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')));
    let (base, ours, theirs) = (Changelog::parse(base?), ours?, theirs?);
    // Either side may be the one that has only added entries, while the other has cut a release.
    let mut by_sections = [(ours, theirs), (theirs, ours)].into_iter().filter_map(|(kept, added)| {
        Some(Changelog::parse(kept).with_additions(&base, &Changelog::parse(added))?.text().into_bytes())
    });
    by_sections.find(|merged| keeps_entries_in_place(versions, merged))
}

/// Whether each side's new entries are under the headings that it chose.
pub fn keeps_entries_in_place(versions: [&[u8]; 3], merged: &[u8]) -> bool {
    let read = |bytes: &[u8]| Changelog::parse(&String::from_utf8_lossy(bytes));
    let [base, ours, theirs] = versions.map(read);
    read(merged).is_merge_of(&base, [&ours, &theirs])
}

fn merge_lines([base, ours, theirs]: [&[u8]; 3], allowed: Allowed) -> Option<Vec<u8>> {
    let marked = merge_with_markers([base, ours, theirs])?;
    let lines: Vec<_> = marked.split_inclusive(|byte| *byte == b'\n').collect();
    let is_marker = |line: &&[u8]| b"<|=>".iter().any(|mark| line.starts_with(&[*mark; MARKER_SIZE]));
    let sections: Vec<_> = lines.split(is_marker).collect();
    let (conflicts, [end]) = sections.as_chunks() else { return None };
    let mut merged = Vec::new();
    for [before, ours, base, theirs] in conflicts {
        merged.extend_from_slice(before);
        if base.is_empty() {
            merged.extend(both_additions(ours, theirs));
        } else if allowed == Allowed::Removals && theirs.is_empty() {
            merged.extend(without(ours, base)?);
        } else {
            return None;
        }
    }
    merged.extend_from_slice(end);
    Some(merged.concat())
}

fn merge_with_markers(versions: [&[u8]; 3]) -> Option<Vec<u8>> {
    if versions.iter().any(|version| version.contains(&0)) {
        return None;
    }
    // Adding to a file whose last line has no break would count as an edit of that line.
    let ending: &[u8] = if versions[1].windows(2).any(|pair| pair == b"\r\n") { b"\r\n" } else { b"\n" };
    let texts = versions.map(|text| match text.last() {
        None | Some(b'\n') => text.to_vec(),
        Some(_) => [text, ending].concat(),
    });
    let [base, ours, theirs] = texts.each_ref().map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text);
        input
    });
    let mut options = MergeFileOptions::new();
    options.style_diff3(true).marker_size(MARKER_SIZE as u16);
    Some(git2::merge_file(&base, &ours, &theirs, Some(&mut options)).ok()?.content().to_vec())
}

/// Ours and then theirs. A heading that both have added stands once.
fn both_additions<'a>(ours: &Lines<'a>, theirs: &Lines<'a>) -> Vec<&'a [u8]> {
    if find(theirs, ours).is_some() {
        return theirs.to_vec();
    }
    let common = ours.iter().zip(theirs).take_while(|(ours, theirs)| ours == theirs).count();
    let headings = heading_length(&ours[..common]);
    let entries = &theirs[headings..];
    if find(ours, without_blank_end(entries)).is_some() {
        return ours.to_vec();
    }
    // Under one heading, their entries go on with our list.
    let goes_on =
        headings > 0 && heading_length(entries) == 0 && entries.last().is_some_and(|line| is_blank(line));
    [if goes_on { without_blank_end(ours) } else { ours }, entries].concat()
}

/// Headings stay, as the entries that are left may stand under them.
fn without<'a>(lines: &Lines<'a>, removed: &Lines<'a>) -> Option<Vec<&'a [u8]>> {
    let entries = without_blank_end(&removed[heading_length(removed)..]);
    if entries.iter().all(|entry| is_blank(entry) || !lines.contains(entry)) {
        return Some(lines.to_vec());
    }
    let at = find(lines, entries)?;
    Some([&lines[..at], &lines[at + entries.len()..]].concat())
}

/// How many of the first lines are headings, and the blank lines around them. It is 0 without a heading.
fn heading_length(lines: &Lines) -> usize {
    let is_underline = |line: &[u8]| {
        line.trim_ascii().len() >= 3 && line.trim_ascii().iter().all(|byte| b"=-~^".contains(byte))
    };
    let is_heading = |at: usize| {
        lines[at].starts_with(b"#")
            || is_underline(lines[at])
            || lines.get(at + 1).is_some_and(|next| is_underline(next))
    };
    let length = (0..lines.len()).take_while(|at| is_heading(*at) || is_blank(lines[*at])).count();
    if (0..length).any(is_heading) { length } else { 0 }
}

fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

fn without_blank_end<'a, 'b>(lines: &'b Lines<'a>) -> &'b Lines<'a> {
    &lines[..lines.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1)]
}

/// Where `run` stands in `lines`, whole.
fn find(lines: &Lines, run: &Lines) -> Option<usize> {
    if run.is_empty() { Some(0) } else { lines.windows(run.len()).position(|window| window == run) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(versions: [&str; 3], allowed: Allowed) -> Option<String> {
        keep_both(versions.map(str::as_bytes), allowed).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn each_addition_stays_whole_and_once() {
        let cases = [
            (
                ["top\nend\n", "top\n- a\n  by X\nend\n", "top\n- b\n  by X\nend\n"],
                "top\n- a\n  by X\n- b\n  by X\nend\n",
            ),
            (["top\n", "top\n- a\n- b\n", "top\n- b\n"], "top\n- a\n- b\n"),
            (["top\n", "top\n- a\n", "top\n- z\n- a\n"], "top\n- z\n- a\n"),
            (["top", "top\n- a", "top\n- b"], "top\n- a\n- b\n"),
            (["top\r\n", "top\r\n- a\r\n", "top\r\n- b"], "top\r\n- a\r\n- b\r\n"),
            (
                ["## 1\n", "## Next\n\n- a\n\n## 1\n", "## Next\n\n- b\n\n## 1\n"],
                "## Next\n\n- a\n- b\n\n## 1\n",
            ),
            (["", "Next\n=======\n- a\n", "Next\n=======\n- b\n"], "Next\n=======\n- a\n- b\n"),
        ];
        for (versions, expected) in cases {
            assert_eq!(merged(versions, Allowed::Additions).as_deref(), Some(expected), "{versions:?}");
        }
    }

    #[test]
    fn an_edit_or_a_binary_file_stays_a_conflict() {
        for versions in [["- x\n", "- y\n", "- z\n"], ["\0\n", "\0\na\n", "\0\nb\n"]] {
            assert_eq!(merged(versions, Allowed::Removals), None, "{versions:?}");
        }
    }

    #[test]
    fn a_revert_takes_an_entry_out_from_beside_a_later_one() {
        let versions = ["top\n- a\n", "top\n- a\n- b\n", "top\n"];
        assert_eq!(merged(versions, Allowed::Removals).as_deref(), Some("top\n- b\n"));
    }

    #[test]
    fn an_entry_stays_under_the_headings_that_its_author_chose() {
        let cases = [
            // A release is cut, with and without a new heading for what comes next.
            (
                ["## Next\n\n- a\n", "## Next\n\n## 1.1\n\n- a\n", "## Next\n\n- a\n- b\n"],
                "## Next\n\n- b\n\n## 1.1\n\n- a\n",
            ),
            (
                ["# Log\n\n## Next\n\n- a\n", "# Log\n\n## 1.1\n\n- a\n", "# Log\n\n## Next\n\n- a\n- b\n"],
                "# Log\n\n## Next\n\n- b\n\n## 1.1\n\n- a\n",
            ),
            // The job is the one that cuts it.
            (
                ["Next\n----\n- a\n", "Next\n----\n- a\n- b\n", "Next\n----\n\n1.10\n----\n- a\n"],
                "Next\n----\n\n- b\n\n1.10\n----\n- a\n",
            ),
            (
                [
                    "## Next\n\n## 1\n",
                    "## Next\n\n### Added\n\n- a\n\n### Gone\n\n- g\n\n## 1\n",
                    "## Next\n\n### Added\n\n- b\n\n## 1\n",
                ],
                "## Next\n\n### Added\n\n- a\n- b\n\n### Gone\n\n- g\n\n## 1\n",
            ),
            (
                [
                    "## Next\n\n## 1\n",
                    "## Next\n\n### Fixed\n\n- f\n\n## 1\n",
                    "## Next\n\n### Added\n\n- a\n\n### Fixed\n\n- g\n\n## 1\n",
                ],
                "## Next\n\n### Added\n\n- a\n\n### Fixed\n\n- f\n- g\n\n## 1\n",
            ),
        ];
        for (versions, expected) in cases {
            assert_eq!(merged(versions, Allowed::Additions).as_deref(), Some(expected), "{versions:?}");
        }
        let dated = ["## 1.1 (next)\n- a\n", "## 1.1 (May)\n- a\n", "## 1.1 (next)\n- a\n- b\n"];
        assert_eq!(merged(dated, Allowed::Additions), None);
    }

    #[test]
    fn a_date_under_a_heading_is_no_heading() {
        let log =
            |date: &str, entries: &str| format!("Version 2.3\n-----------\n\n{date}\n\n- old\n{entries}");
        let versions =
            [log("Unreleased", ""), log("Released today", "- ours\n"), log("Unreleased", "- theirs\n")];
        let merged = keep_both(versions.each_ref().map(String::as_bytes), Allowed::Additions).unwrap();
        assert_eq!(merged, log("Released today", "- ours\n- theirs\n").as_bytes());
    }
}
