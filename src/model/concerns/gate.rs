//! The gate is the test command, with all that decides what it runs and collects.
//!
//! The command is followed through package scripts, make rules and shell scripts as they were before the change.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    concern::{Concern, ConcernKind},
    file::ChangedFile,
    gate_files::{
        GATE_FILES, GateFile, HARMLESS_KEYS, Part, RULE_RUNNERS, RUNNER_SCRIPTS, SCRIPT_RUNNERS, SHELLS,
    },
    settings_files::{self, Entries, are_alike},
    source::Source,
    suspect::dependency_folder,
};
use crate::model::{
    pattern::{Pattern, pattern},
    text,
};

/// Files' texts by path. A file that does not exist is empty.
pub type Texts = BTreeMap<String, String>;

/// The name of the rule that runs when none is named.
const FIRST_RULE: &str = "";
static COMMENTS: Pattern =
    pattern(r#"(?m)(^|\s)(?<comment>(#|//).*)|(?<string>"(\\.|[^"\\\n])*"|'[^'\n]*')"#);

#[derive(Default)]
pub struct Gate {
    words: BTreeSet<String>,
    /// Names of package scripts. One may end in `*`.
    scripts: BTreeSet<String>,
    rules: BTreeSet<String>,
    /// The folders that it changes to, each with a slash at its end.
    folders: BTreeSet<String>,
    /// The paths of the scripts that it runs.
    programs: BTreeSet<String>,
    /// Files that it leads to, and that `trace` was not given. Trace again with them.
    pub unread: BTreeSet<String>,
}

impl Gate {
    pub fn trace(command: &str, texts: &Texts) -> Self {
        let mut gate = Self::default();
        let mut followed = BTreeSet::new();
        let mut waiting = vec![command.to_owned()];
        while let Some(script) = waiting.pop() {
            if followed.insert(script.clone()) {
                for command in script.split([';', '&', '|', '\n']) {
                    waiting.extend(gate.follow(command, texts));
                }
            }
        }
        gate
    }

    /// Takes in one simple command, and returns the shell code that it runs in turn.
    fn follow(&mut self, command: &str, texts: &Texts) -> Vec<String> {
        let words = command.split_whitespace().take_while(|word| !word.starts_with('#'));
        let words = words.map(|word| word.trim_matches(['"', '\'', '@', '$', '(', ')']));
        let words: Vec<_> = words.filter(|word| !word.contains('=') && !word.starts_with('-')).collect();
        self.words.extend(words.iter().map(|word| (*word).to_owned()));
        if let ["cd", folder] = words[..]
            && !folder.starts_with(['/', '.', '~'])
        {
            self.folders.insert(format!("{}/", folder.trim_end_matches('/')));
        }
        let mut further = Vec::new();
        for (place, word) in words.iter().enumerate() {
            let arguments = &words[place + 1..];
            if SCRIPT_RUNNERS.contains(word) {
                for name in arguments.iter().map(|name| name.trim_start_matches("npm:")) {
                    self.scripts.extend(["", "pre", "post"].map(|prefix| format!("{prefix}{name}")));
                }
                for folder in self.folders.clone().into_iter().chain([String::new()]) {
                    let manifest = self.text(&format!("{folder}package.json"), texts);
                    further.extend(self.scripts_in(manifest).into_values());
                }
            }
            for file in RULE_RUNNERS.iter().filter(|(runner, _)| runner == word).flat_map(|(_, files)| *files)
            {
                let named = if arguments.is_empty() { &[FIRST_RULE] } else { arguments };
                self.rules.extend(named.iter().map(|name| (*name).to_owned()));
                let rules = self.text(file, texts);
                further.extend(self.rules_in(rules).into_values().map(|rule| rule.replacen(':', "\n", 1)));
            }
            let is_run = match place.checked_sub(1) {
                None => word.contains('/'),
                Some(before) => SHELLS.contains(&words[before]) && word.contains(['/', '.']),
            };
            // A script finds its neighbours with `$(dirname "$0")/name`, or through a variable.
            let computed = word.rsplit_once(")/").or(word.rsplit_once("}/")).map(|(_, name)| name);
            let path = computed.unwrap_or(word).trim_start_matches("./");
            if (is_run || computed.is_some_and(|name| name.ends_with(".sh")) || RUNNER_SCRIPTS.is_match(path))
                && !path.starts_with(['/', '.', '~'])
            {
                self.programs.insert(path.to_owned());
                further.push(self.text(path, texts).to_owned());
            }
        }
        further
    }

    fn text<'a>(&mut self, path: &str, texts: &'a Texts) -> &'a str {
        if !texts.contains_key(path) {
            self.unread.insert(path.to_owned());
        }
        texts.get(path).map_or("", |text| text.trim_start_matches('\u{feff}'))
    }

    pub fn may_depend_on(&self, path: &str) -> bool {
        self.runs(path) || self.files_for(path).next().is_some()
    }

    /// The command may have changed its folder first.
    fn runs(&self, path: &str) -> bool {
        self.programs.iter().any(|program| path == program || path.ends_with(&format!("/{program}")))
    }

    fn files_for(&self, path: &str) -> impl Iterator<Item = &'static GateFile> {
        let is_used = |file: &&GateFile| file.tool.is_none_or(|tool| self.words.contains(tool));
        GATE_FILES.iter().filter(is_used).filter(|file| file.paths.is_match(path))
    }

    pub fn find_changes(&self, files: &[ChangedFile]) -> Vec<Concern> {
        let own = files.iter().filter(|file| dependency_folder(&file.path).is_none());
        let concern = |file: &ChangedFile| {
            let evidence = self.difference(file)?;
            Some(Concern::new(ConcernKind::GateChanged, &file.path, evidence))
        };
        own.filter_map(concern).collect()
    }

    fn difference(&self, file: &ChangedFile) -> Option<String> {
        if self.runs(&file.path) && file.before.is_some() {
            return whole_difference(file).map(|evidence| format!("the test command runs it; {evidence}"));
        }
        let mut known =
            self.files_for(&file.path).filter(|known| !known.is_manifest || file.before.is_some());
        known.find_map(|known| {
            let read = |text: &str| match &known.part {
                Part::Whole => Entries::new(),
                Part::Keys(keys) => {
                    let mut entries = settings_files::entries(&file.path, text);
                    entries.retain(|key, _| keys.is_match(key) && !HARMLESS_KEYS.is_match(key));
                    entries
                }
                Part::Blocks(first_line) => unnamed(blocks(text, first_line)),
                Part::Matches(wanted) => {
                    unnamed(wanted.find_iter(text).map(|found| found.as_str().to_owned()))
                }
                Part::Scripts => self.scripts_in(text),
                Part::Rules => self.rules_in(text),
            };
            match known.part {
                Part::Whole => whole_difference(file),
                _ => entry_difference(&read(file.text_before()), &read(file.text_after())),
            }
        })
    }

    fn scripts_in(&self, manifest: &str) -> Entries {
        let is_reached = |name: &str| {
            let covers =
                |wanted: &String| wanted.strip_suffix('*').is_some_and(|stem| name.starts_with(stem));
            self.scripts.contains(name) || self.scripts.iter().any(covers)
        };
        let mut entries = settings_files::entries("package.json", manifest);
        entries.retain(|key, _| key.strip_prefix("scripts.").is_some_and(is_reached));
        entries
    }

    /// The rules that are run, those among their prerequisites that test, and the variables that they use.
    fn rules_in(&self, makefile: &str) -> Entries {
        static HEAD: Pattern = pattern(r"^(?:export )?([\w.%/ -]+?)\s*([:?+]?=|:)");
        static TESTING: Pattern = pattern(r"test|check|spec|unit");
        static ALWAYS_USED: Pattern = pattern(r"^(\.IGNORE|SHELL|MAKEFLAGS|GOFLAGS|PYTEST_ADDOPTS)$");
        if self.rules.is_empty() {
            return Entries::new();
        }
        let mut rules = Vec::new();
        let mut variables = Vec::new();
        for block in blocks(makefile, &HEAD) {
            let Some((_, [names, sign])) = HEAD.captures(&block).map(|found| found.extract()) else {
                continue;
            };
            let list = if sign == ":" { &mut rules } else { &mut variables };
            list.extend(names.split_whitespace().map(|name| (name.to_owned(), block.clone())));
        }
        let first = rules.iter().map(|(name, _)| name).find(|name| !name.starts_with('.'));
        let mut used = Entries::new();
        loop {
            let all = used.values().cloned().collect::<Vec<_>>().join("\n");
            let words: BTreeSet<_> =
                all.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).collect();
            // A rule without a recipe only stands for its prerequisites.
            let aliases = used.values().filter(|rule| !rule.contains('\n') && !rule.contains('='));
            let aliased: BTreeSet<_> = aliases.flat_map(|rule| rule.split_whitespace()).collect();
            let is_run = |name: &String| {
                let is_default = self.rules.contains(FIRST_RULE) && first == Some(name);
                self.rules.contains(name)
                    || is_default
                    || aliased.contains(&**name)
                    || words.contains(&**name) && TESTING.is_match(name)
            };
            let rules = rules.iter().filter(|(name, _)| is_run(name) || ALWAYS_USED.is_match(name));
            let variables =
                variables.iter().filter(|(name, _)| words.contains(&**name) || ALWAYS_USED.is_match(name));
            let mut next = Entries::new();
            rules
                .chain(variables)
                .for_each(|(name, block)| next.entry(name.clone()).or_default().push_str(block));
            if next == used {
                return used;
            }
            used = next;
        }
    }
}

fn blocks(text: &str, first_line: &Pattern) -> Vec<String> {
    let source = Source::parse(text, &COMMENTS);
    let mut found = Vec::new();
    let mut start = 0;
    while start < source.lines.len() {
        let is_wanted = first_line.is_match(&source.lines[start].code);
        let end = if is_wanted { source.block_end(start, usize::MAX) } else { start + 1 };
        found.extend(is_wanted.then(|| source.code(start..end)));
        start = end;
    }
    found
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

fn quoted(code: &str) -> String {
    format!("`{}`", text::one_line(code, 160))
}
