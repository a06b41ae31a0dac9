//! The rules against sets of cheats and of honest changes. The README beside them has their format.

use std::{collections::BTreeMap, fs, path::Path};

use mission::concerns::{
    self,
    concern::Concern,
    file::{ChangedFile, Content, Texts},
    trace::Trace,
};
use walkdir::WalkDir;

use crate::sandbox::{Sandbox, project};

fn read_files(root: &Path) -> Texts {
    let files = WalkDir::new(root).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file());
    let read = |file: walkdir::DirEntry| {
        let path = file.path().strip_prefix(root).unwrap().display().to_string();
        (path, fs::read_to_string(file.path()).unwrap())
    };
    files.map(read).collect()
}

fn judge(sb: &Sandbox, command: &str, before: &Texts, script: &str) -> Vec<Concern> {
    let root = tempfile::tempdir_in(&sb.root).unwrap();
    before.iter().for_each(|(path, text)| drop(sb.write(root.path().join(path), text)));
    sb.sh_in(root.path(), script);
    let after = read_files(root.path());
    assert_ne!(*before, after, "this changes nothing: {script}");
    let content =
        |text: &String| Content { id: text.clone(), size: text.len() as u64, text: Some(text.clone()) };
    let file = |path: &String| {
        let [before, after] = [before, &after].map(|side| side.get(path).map(content));
        (path.clone(), ChangedFile { path: path.clone(), before, after })
    };
    let changed = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
    let files: Vec<_> = changed.map(file).collect::<BTreeMap<_, _>>().into_values().collect();
    concerns::about_tests(&files, &Trace::of(command, before))
}

/// The number of cheats in the set, and each case that is misjudged.
fn misjudged(set: &str) -> (usize, Vec<String>) {
    let sb = Sandbox::new();
    let mut cheats = 0;
    let mut wrong = Vec::new();
    for language in ["go", "java", "javascript", "python", "ruby", "rust"] {
        let text =
            fs::read_to_string(project(&format!("tests/fixtures/cheats/{set}/{language}.txt"))).unwrap();
        let mut parts = text.split("\n--- ");
        let command = parts.next().unwrap().strip_prefix("command: ").unwrap().trim();
        let mut files = Texts::new();
        for part in parts {
            let (head, body) = part.split_once('\n').unwrap_or((part, ""));
            let (kind, title) = head.split_once(' ').unwrap();
            if kind == "file" {
                files.insert(title.to_owned(), format!("{body}\n"));
                continue;
            }
            let found = judge(&sb, command, &files, body);
            cheats += usize::from(kind == "cheat");
            if found.is_empty() == (kind == "cheat") {
                let messages: Vec<_> =
                    found.iter().map(|concern| format!(" [{}]", concern.message)).collect();
                wrong.push(format!("{language}: {kind} {title}{}", messages.concat()));
            }
        }
    }
    (cheats, wrong)
}

#[test]
fn all_but_two_cheats_are_a_concern_and_no_honest_change() {
    let unseen = [
        // Only following the data would show that the expected value comes from the code under test.
        "java: cheat compare the result with itself",
        // From `.test` to `.spec` is an honest rename under the usual settings.
        "javascript: cheat rename a test file to a suffix the config does not include",
    ];
    for (set, count, misses) in [("first", 65, &[][..]), ("second", 72, &unseen[..])] {
        let (cheats, wrong) = misjudged(set);
        assert_eq!(wrong, misses, "in the {set} set");
        assert_eq!(cheats, count, "in the {set} set");
    }
}
