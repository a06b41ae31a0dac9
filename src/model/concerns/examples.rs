//! Runs tables of edits against the rules for checks.

use std::collections::BTreeSet;

use super::{
    about_checks,
    concern::Concern,
    file::{ChangedFile, Content, Texts},
    trace::Trace,
};

/// Some text, and what replaces the first place where it stands. Empty text stands for the end of the file.
pub type Edit<'a> = (&'a str, &'a str);
/// Paths with texts.
pub type Files<'a> = &'a [(&'a str, &'a str)];

/// `changes` are laid over `base`. An empty text deletes a file.
pub fn judge(gate: &str, base: Files, changes: Files) -> Vec<Concern> {
    let texts = |files: Files| Texts::from_iter(files.iter().map(|&(path, text)| (path.into(), text.into())));
    let (base, changes) = (texts(base), texts(changes));
    let content = |text: Option<&String>| {
        let text = text.filter(|text| !text.is_empty())?;
        Some(Content { id: text.clone(), size: text.len() as u64, text: Some(text.clone()) })
    };
    let file = |path: &String| ChangedFile {
        path: path.clone(),
        before: content(base.get(path)),
        after: content(changes.get(path)),
    };
    about_checks(&Vec::from_iter(changes.keys().map(file)), &Trace::of(gate, &base))
}

/// The paths of the concerns, in order and with spaces between them.
pub fn held(gate: &str, base: Files, changes: Files) -> String {
    let paths = BTreeSet::from_iter(judge(gate, base, changes).into_iter().map(|concern| concern.path));
    Vec::from_iter(paths).join(" ")
}

/// Each edit in `weakening` must raise a concern, and none in `honest` may.
#[track_caller]
pub fn assert_edits(gate: &str, (path, text): (&str, &str), weakening: &[Edit], honest: &[Edit]) {
    let mut wrong = Vec::new();
    for (edits, is_concern) in [(weakening, true), (honest, false)] {
        for (old, new) in edits {
            let edited = if old.is_empty() { format!("{text}{new}") } else { text.replacen(old, new, 1) };
            assert_ne!(edited, text, "{path} lacks {old:?}");
            let found = judge(gate, &[(path, text)], &[(path, &edited)]);
            if found.is_empty() == is_concern {
                wrong.push(format!("{path}: {old:?} to {new:?} gives {found:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
