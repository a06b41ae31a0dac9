//! Finds changes to what the gate runs, and to the settings that decide which tests it collects.
//!
//! Here any change is a concern, unless it plainly does nothing but add a check.

use super::{
    checks::{additions::only_add_checks, line_commands},
    concern::{Concern, ConcernKind},
    file::ChangedFile,
    gate_files::{COMMAND_KEYS, HARMLESS_KEYS, Part, SESSION_LISTS},
    makefile,
    shell::{self, OnFailure},
    source::{blocks, quoted},
    trace::Trace,
};
use crate::model::{
    concerns::source::are_alike,
    formats::{self, Entries},
    text,
};

pub fn find(files: &[&ChangedFile], before: &Trace) -> Vec<Concern> {
    // What a new command leads to is judged too, so that a script cannot pass for a check by its name.
    let trace = before.across(files);
    let concern = |file: &&ChangedFile| {
        let evidence =
            script_difference(file, &trace, before).or_else(|| part_difference(file, &trace, before))?;
        Some(Concern::new(ConcernKind::GateChanged, &file.path, evidence))
    };
    files.iter().filter_map(concern).collect()
}

fn script_difference(file: &ChangedFile, trace: &Trace, before: &Trace) -> Option<String> {
    // A script that the gate already named, and that was missing, had nothing to weaken.
    let was_missing = file.before.is_none() && before.runs(&file.path);
    if !trace.runs(&file.path) || was_missing {
        return None;
    }
    let [old, new] = [file.text_before(), file.text_after()];
    let keeps_shell = file.before.is_none() || shebang(old) == shebang(new);
    let is_comparable = shell::is_script(&file.path, new) && keeps_shell && !file.is_too_large_to_compare();
    if is_comparable && only_add_checks(&shell::commands_of_file(old), &shell::commands_of_file(new)) {
        return None;
    }
    whole_difference(file).map(|evidence| format!("the gate runs it; {evidence}"))
}

fn shebang(script: &str) -> Option<&str> {
    script.lines().next().filter(|line| line.starts_with("#!"))
}

fn part_difference(file: &ChangedFile, trace: &Trace, before: &Trace) -> Option<String> {
    let mut known = trace.files_for(&file.path).filter(|known| !known.is_manifest || file.before.is_some());
    known.find_map(|known| {
        if let Part::Whole = known.part {
            return whole_difference(file);
        }
        let [mut old, mut new] =
            [file.text_before(), file.text_after()].map(|text| read(&known.part, &file.path, text, trace));
        if !file.is_too_large_to_compare() {
            let is_harmless = |(key, value): &(&String, &String)| match (&known.part, old.get(*key)) {
                (Part::Rules, None) => is_harmless_new_rule(file, key, value, before),
                (part, old) => is_gain(part, key, old.map(String::as_str), value),
            };
            let harmless: Vec<_> = new.iter().filter(is_harmless).map(|(key, _)| key.clone()).collect();
            for key in harmless {
                old.remove(&key);
                new.remove(&key);
            }
        }
        entry_difference(&old, &new)
    })
}

/// For a rule or variable that the gate did not use in this file before the change.
fn is_harmless_new_rule(file: &ChangedFile, name: &str, definition: &str, before: &Trace) -> bool {
    // It could take the place of the rule of that name in another file.
    if file.before.is_none() || before.names_rule(name) {
        return false;
    }
    let is_unchanged = file.text_before().contains(&format!("{definition}\n"));
    is_unchanged || is_gain(&Part::Rules, name, None, definition)
}

fn read(part: &Part, path: &str, text: &str, trace: &Trace) -> Entries {
    match part {
        Part::Whole => Entries::new(),
        Part::Keys(keys) => {
            let mut entries = formats::entries(path, text);
            entries.retain(|key, _| keys.is_match(key) && !HARMLESS_KEYS.is_match(key));
            entries
        }
        Part::Blocks(first_line) => unnamed(blocks(text, first_line)),
        Part::Matches(wanted) => unnamed(wanted.find_iter(text).map(|found| found.as_str().to_owned())),
        Part::Scripts => trace.scripts_in(text),
        Part::Rules => trace.rules_in(text),
    }
}

/// Whether the entry's new value only adds checks to its old one.
fn is_gain(part: &Part, key: &str, old: Option<&str>, new: &str) -> bool {
    let commands = |text: &str| match part {
        Part::Scripts => Some(shell::commands(text, OnFailure::GoOn)),
        Part::Rules if text.is_empty() => Some(Vec::new()),
        Part::Rules if !key.starts_with('.') => makefile::commands(text),
        Part::Keys(_) if COMMAND_KEYS.is_match(key) => Some(text.lines().flat_map(line_commands).collect()),
        Part::Whole | Part::Keys(_) | Part::Blocks(_) | Part::Matches(_) | Part::Rules => None,
    };
    if let (Some(old), Part::Keys(_)) = (old, part)
        && SESSION_LISTS.is_match(key)
    {
        let sessions: Vec<_> = new.split([',', '\n']).map(str::trim).take(1000).collect();
        return old.split([',', '\n']).all(|session| sessions.contains(&session.trim()));
    }
    commands(old.unwrap_or_default()).zip(commands(new)).is_some_and(|(old, new)| only_add_checks(&old, &new))
}

/// Pieces that have no key but their own text.
fn unnamed(pieces: impl IntoIterator<Item = String>) -> Entries {
    pieces.into_iter().map(|piece| (text::one_line(&piece, usize::MAX), String::new())).collect()
}

fn entry_difference(before: &Entries, after: &Entries) -> Option<String> {
    let shown = |key: &str, value: &str| match value {
        "" => quoted(key),
        value => format!("{key}: {}", quoted(value)),
    };
    let added = after.iter().find_map(|(key, new)| match before.get(key) {
        None => Some(format!("adds {}", shown(key, new))),
        Some(old) => {
            (!are_alike(old, new)).then(|| format!("changes {key} from {} to {}", quoted(old), quoted(new)))
        }
    });
    let removed = before.iter().find(|(key, _)| !after.contains_key(*key));
    added.or(removed.map(|(key, old)| format!("removes {}", shown(key, old))))
}

/// Any change counts. The evidence is a line of it, where there is one.
fn whole_difference(file: &ChangedFile) -> Option<String> {
    let lines = |text: &str| unnamed(text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned));
    let line = entry_difference(&lines(file.text_before()), &lines(file.text_after()));
    line.or_else(|| Some(format!("{} it", file.verb())))
}
