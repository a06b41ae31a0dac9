//! Follows the gate's commands through package scripts, make rules and shell scripts, to learn what they run.

use std::collections::BTreeSet;

use super::{
    file::{ChangedFile, Texts},
    gate_files::{
        FOLDER_OPTIONS, GATE_FILES, GateFile, RULE_RUNNERS, RUNNER_SCRIPTS, SCRIPT_RUNNERS, SHELLS,
    },
    makefile::{FIRST_RULE, Makefile},
};
use crate::model::{
    formats::{self, Entries},
    paths::follow,
    pattern::{Pattern, pattern},
};

const MAX_FOLDERS: usize = 64;
const MAX_WORDS: usize = 200;
/// A file is parsed again for each command that uses it. No more than this many bytes are, in all.
const MAX_READ: usize = 16 << 20;

#[derive(Default)]
pub struct Trace {
    /// The gate's commands, a line each.
    pub(super) command: String,
    /// The files of the base that it was given.
    pub(super) texts: Texts,
    words: BTreeSet<String>,
    /// Names of package scripts. One may end in `*`.
    scripts: BTreeSet<String>,
    rules: BTreeSet<String>,
    /// The root, and the folders that it changes to. Each file that it names is looked for in all of them.
    folders: BTreeSet<String>,
    /// The paths of the scripts that it runs.
    programs: BTreeSet<String>,
    bytes_read: usize,
    /// Files that it leads to, and that `of` was not given. Trace again with them.
    pub unread: BTreeSet<String>,
}

impl Trace {
    /// `texts` are files as they were before the change.
    pub fn of(command: &str, texts: &Texts) -> Self {
        let mut trace = Self { command: command.to_owned(), texts: texts.clone(), ..Self::default() };
        trace.folders.insert(String::new());
        trace.follow_all(texts);
        trace
    }

    /// What the commands run before or after the change.
    pub(super) fn across(&self, files: &[&ChangedFile]) -> Self {
        let mut texts = self.texts.clone();
        let changed = files.iter().filter(|file| !file.is_too_large_to_compare());
        texts.extend(changed.map(|file| (file.path.clone(), file.text_after().to_owned())));
        let mut trace = Self::of(&self.command, &self.texts);
        trace.follow_all(&texts);
        trace
    }

    fn follow_all(&mut self, texts: &Texts) {
        let mut followed = BTreeSet::new();
        let mut waiting = vec![self.command.clone()];
        while let Some(script) = waiting.pop() {
            if followed.insert(script.clone()) {
                for command in script.split([';', '&', '|', '\n']) {
                    waiting.extend(self.follow(command, texts));
                }
            }
        }
    }

    /// Takes in one simple command, and returns the shell code that it runs in turn.
    fn follow(&mut self, command: &str, texts: &Texts) -> Vec<String> {
        let words = command.split_whitespace().take(MAX_WORDS).take_while(|word| !word.starts_with('#'));
        let mut words: Vec<_> =
            words.map(|word| word.trim_matches(['"', '\'', '@', '$', '(', ')'])).collect();
        if let Some(place) = words.iter().position(|word| *word == "cd" || FOLDER_OPTIONS.contains(word))
            && place + 1 < words.len()
        {
            self.enter(words.remove(place + 1));
        }
        words.retain(|word| !word.contains('=') && !word.starts_with('-'));
        self.words.extend(words.iter().map(|word| (*word).to_owned()));
        let mut further = Vec::new();
        for (place, word) in words.iter().enumerate() {
            let arguments = &words[place + 1..];
            if SCRIPT_RUNNERS.contains(word) {
                for name in arguments.iter().map(|name| name.trim_start_matches("npm:")) {
                    self.scripts.extend(["", "pre", "post"].map(|prefix| format!("{prefix}{name}")));
                }
                for manifest in self.read("package.json", texts) {
                    further.extend(self.scripts_in(manifest).into_values());
                }
            }
            for file in RULE_RUNNERS.iter().filter(|(runner, _)| runner == word).flat_map(|(_, files)| *files)
            {
                let named = if arguments.is_empty() { &[FIRST_RULE] } else { arguments };
                self.rules.extend(named.iter().map(|name| (*name).to_owned()));
                for rules in self.read(file, texts) {
                    further
                        .extend(self.rules_in(rules).into_values().map(|rule| rule.replacen(':', "\n", 1)));
                }
            }
            let is_run = match place.checked_sub(1) {
                None => word.contains('/'),
                Some(before) => SHELLS.contains(&words[before]) && word.contains(['/', '.']),
            };
            // A script finds its neighbours with `$(dirname "$0")/name`, or through a variable.
            let computed = word.rsplit_once(")/").or(word.rsplit_once("}/")).map(|(_, name)| name);
            let path = computed.unwrap_or(word);
            if (is_run || computed.is_some_and(|name| name.ends_with(".sh")) || RUNNER_SCRIPTS.is_match(path))
                && !path.starts_with(['/', '~'])
            {
                self.programs.extend(self.places(path));
                further.extend(self.read(path, texts).into_iter().map(str::to_owned));
            }
        }
        further
    }

    fn enter(&mut self, folder: &str) {
        if folder.starts_with(['/', '~']) || self.folders.len() >= MAX_FOLDERS {
            return;
        }
        // Only a path that goes up is sure to start somewhere else than in the root.
        let from_root = follow("", folder);
        self.folders.extend(if from_root.starts_with("..") { self.places(folder) } else { vec![from_root] });
    }

    /// Where in the project the path may lead.
    fn places(&self, path: &str) -> Vec<String> {
        let places = self.folders.iter().map(|folder| follow(folder, path));
        places.filter(|place| !place.is_empty() && !place.starts_with("..")).collect()
    }

    fn read<'a>(&mut self, path: &str, texts: &'a Texts) -> Vec<&'a str> {
        let (known, unread): (Vec<_>, Vec<_>) =
            self.places(path).into_iter().partition(|place| texts.contains_key(place));
        self.unread.extend(unread);
        self.bytes_read += known.iter().map(|place| texts[place].len()).sum::<usize>();
        if self.bytes_read > MAX_READ {
            return Vec::new();
        }
        known.iter().map(|place| texts[place].trim_start_matches('\u{feff}')).collect()
    }

    pub fn may_depend_on(&self, path: &str) -> bool {
        self.runs(path) || self.files_for(path).next().is_some()
    }

    /// A script may have changed to a folder that it computes.
    pub(super) fn runs(&self, path: &str) -> bool {
        self.programs.iter().any(|program| path == program || path.ends_with(&format!("/{program}")))
    }

    pub(super) fn names_rule(&self, name: &str) -> bool {
        self.rules.contains(name)
    }

    pub(super) fn files_for(&self, path: &str) -> impl Iterator<Item = &'static GateFile> {
        let is_used = |file: &&GateFile| file.tool.is_none_or(|tool| self.words.contains(tool));
        GATE_FILES.iter().filter(is_used).filter(|file| file.paths.is_match(path))
    }

    pub(super) fn scripts_in(&self, manifest: &str) -> Entries {
        let is_reached = |name: &str| {
            let covers =
                |wanted: &String| wanted.strip_suffix('*').is_some_and(|stem| name.starts_with(stem));
            self.scripts.contains(name) || self.scripts.iter().any(covers)
        };
        let mut entries = formats::entries("package.json", manifest);
        entries.retain(|key, _| key.strip_prefix("scripts.").is_some_and(is_reached));
        entries
    }

    /// The rules that are run, those among their prerequisites that test or lint, and the variables that they use.
    pub(super) fn rules_in(&self, makefile: &str) -> Entries {
        static TESTING: Pattern = pattern(r"test|check|spec|unit|lint");
        static ALWAYS_USED: Pattern = pattern(r"^(\.IGNORE|SHELL|MAKEFLAGS|GOFLAGS|PYTEST_ADDOPTS)$");
        if self.rules.is_empty() {
            return Entries::new();
        }
        let makefile = Makefile::parse(makefile);
        let first = makefile.first_rule();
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
            let is_used = |name: &str| words.contains(name) || ALWAYS_USED.is_match(name);
            let rules = makefile.rules.iter().filter(|(name, _)| is_run(name) || ALWAYS_USED.is_match(name));
            let variables = makefile.variables.iter().filter(|(name, _)| is_used(name));
            let mut next = Entries::new();
            for (name, block) in rules.chain(variables) {
                let text = next.entry(name.clone()).or_default();
                text.push_str(if text.is_empty() { "" } else { "\n" });
                text.push_str(block);
            }
            if next == used {
                return used;
            }
            used = next;
        }
    }
}
