//! The rules of a Makefile. It is read and never run: even `make -n` runs some of it.

use std::collections::BTreeMap;

use super::{Body, Expansion, Task};
use crate::{
    checks::{shell::COMPUTED, words::Arguments},
    model::{
        paths,
        pattern::{Pattern, pattern},
        text,
    },
    toolchain::tree::Tree,
};

const FILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const MAX_NESTING: usize = 8;
const MAX_VALUE: usize = 16 << 10;

static ASSIGNMENT: Pattern = pattern(r"(?s)^(?:(?:export|override)\s+)*([\w.-]+)\s*(:{1,3}=|[?+!]?=)\s*(.*)");
static RULE: Pattern = pattern(r"(?s)^([^:=#]+?)\s*::?([^=].*|$)");

#[derive(Default)]
struct Makefile {
    variables: BTreeMap<String, String>,
    rules: Vec<Rule>,
    /// The commands that make runs while it reads the file, whichever rule is asked for.
    on_reading: Vec<String>,
}

struct Rule {
    targets: Vec<String>,
    prerequisites: String,
    recipe: Vec<String>,
}

pub fn expand(tree: &Tree, words: &[String], dir: &str) -> Expansion {
    let arguments = Arguments::read(words, "-C --directory -f --file");
    let dir = paths::resolve(dir, arguments.value("-C --directory").unwrap_or_default()).unwrap_or_default();
    let names = arguments.value("-f --file").map_or(FILES.to_vec(), |file| vec![file]);
    let file = names.iter().find_map(|name| tree.file_at(&dir, name)).ok_or("Makefile")?;
    let (overrides, mut goals): (Vec<&str>, Vec<&str>) =
        arguments.operands.iter().partition(|word| word.contains('='));
    // The number after `-j`.
    goals.retain(|goal| goal.parse::<u32>().is_err() && *goal != COMPUTED);
    let mut makefile = Makefile::default();
    makefile.read(tree, &dir, &file, 0);
    for (name, value) in overrides.iter().filter_map(|word| word.split_once('=')) {
        makefile.variables.insert(name.to_owned(), value.to_owned());
    }
    let default = makefile.default_goal();
    if goals.is_empty() {
        goals.push(&default);
    }
    let own_file = paths::within(&dir, &file).unwrap_or(&file);
    let again = text::shell_line(["make", "-f", own_file].into_iter().chain(overrides));
    let task = |goal| makefile.task(goal, &dir, &again).ok_or_else(|| format!("rule `{goal}` in {file}"));
    goals.into_iter().map(task).collect()
}

impl Makefile {
    /// Both branches of a condition are taken, so that nothing is missed.
    fn read(&mut self, tree: &Tree, dir: &str, file: &str, depth: usize) {
        let text = tree.text(file).as_deref().unwrap_or_default().replace("\\\n", " ");
        let mut lines = text.lines();
        let mut is_in_rule = false;
        while let Some(line) = lines.next() {
            if let Some(rule) = self.rules.last_mut().filter(|_| is_in_rule && line.starts_with('\t')) {
                rule.recipe.push(line.to_owned());
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let (keyword, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            if keyword == "define" {
                let body: Vec<_> = lines.by_ref().take_while(|line| line.trim() != "endef").collect();
                self.variables.insert(rest.trim_matches([' ', '=', ':']).to_owned(), body.join("\n"));
            } else if keyword.trim_start_matches(['-', 's']) == "include" && depth < 3 {
                let names = self.expanded(rest);
                for included in names.split_whitespace().filter_map(|name| paths::resolve(dir, name)).take(20)
                {
                    self.read(tree, dir, &included, depth + 1);
                }
            } else if let Some((_, [name, sign, value])) =
                ASSIGNMENT.captures(line).map(|found| found.extract())
            {
                self.assign(name, sign, value);
                is_in_rule = false;
            } else if let Some((_, [targets, rest])) = RULE.captures(line).map(|found| found.extract())
                && !keyword.starts_with("if")
            {
                let (prerequisites, recipe) = rest.split_once(';').unwrap_or((rest, ""));
                // With an `=`, the line sets a variable for these targets.
                let prerequisites =
                    if ASSIGNMENT.is_match(prerequisites.trim()) { "" } else { prerequisites };
                self.rules.push(Rule {
                    targets: self.expanded(targets).split_whitespace().map(str::to_owned).collect(),
                    prerequisites: prerequisites.to_owned(),
                    recipe: vec![recipe.to_owned()],
                });
                is_in_rule = true;
            }
        }
    }

    fn assign(&mut self, name: &str, sign: &str, value: &str) {
        let value = if sign == "!=" { format!("$(shell {value})") } else { value.to_owned() };
        if sign.starts_with([':', '!']) && value.contains("shell ") {
            self.on_reading.push(format!(": {}", self.expanded(&value)));
        }
        let old = self.variables.get(name);
        let new = match (sign, old) {
            ("?=", Some(_)) => return,
            ("+=", Some(old)) => format!("{old} {value}"),
            _ => value,
        };
        self.variables.insert(name.to_owned(), text::start(&new, MAX_VALUE).to_owned());
    }

    fn default_goal(&self) -> String {
        let mut targets = self.rules.iter().flat_map(|rule| &rule.targets);
        let first = targets.find(|name| !name.starts_with('.') && !name.contains('%'));
        self.variables.get(".DEFAULT_GOAL").or(first).cloned().unwrap_or_default()
    }

    /// A goal that only make could work out may be any pattern's.
    fn rules_for(&self, goal: &str) -> Vec<&Rule> {
        let fits = |pattern: &String| match pattern.split_once('%') {
            Some((start, end)) => goal == COMPUTED || goal.starts_with(start) && goal.ends_with(end),
            None => false,
        };
        let named: Vec<_> =
            self.rules.iter().filter(|rule| rule.targets.iter().any(|name| name == goal)).collect();
        let by_pattern = self.rules.iter().filter(|rule| rule.targets.iter().any(fits));
        if named.is_empty() || goal == COMPUTED { by_pattern.chain(named).collect() } else { named }
    }

    /// `again` is the command that runs another rule of this file.
    fn task(&self, goal: &str, dir: &str, again: &str) -> Option<Task> {
        let rules = self.rules_for(goal);
        let mut scripts = self.on_reading.clone();
        for rule in &rules {
            for prerequisite in self.expanded(&rule.prerequisites).split_whitespace() {
                let needed = self.rules_for(prerequisite);
                if prerequisite.contains('$') {
                    scripts.extend(needed.iter().flat_map(|rule| self.recipe(rule)));
                } else if !needed.is_empty() && !prerequisite.contains('%') {
                    scripts.push(format!("{again} {}", text::shell_word(prerequisite)));
                }
            }
            scripts.extend(self.recipe(rule));
        }
        (!rules.is_empty()).then(|| Task::new(goal, dir, None, Body::Shell(scripts)))
    }

    fn recipe(&self, rule: &Rule) -> Vec<String> {
        let expanded: Vec<_> = rule.recipe.iter().map(|line| self.expanded(line)).collect();
        let lines = expanded.iter().flat_map(|line| line.lines());
        let lines = lines.map(|line| line.trim_start_matches(['\t', ' ', '@', '-', '+']));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).map(str::to_owned).collect();
        let has_one_shell =
            self.rules.iter().any(|rule| rule.targets.first().is_some_and(|name| name == ".ONESHELL"));
        if has_one_shell { vec![lines.join("\n")] } else { lines }
    }

    /// The text as the shell gets it. What only make could work out is left as `COMPUTED`.
    fn expanded(&self, text: &str) -> String {
        self.expand_within(text, MAX_NESTING, &mut 2000)
    }

    fn expand_within(&self, mut text: &str, depth: usize, budget: &mut usize) -> String {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            expanded.push_str(before);
            let (reference, rest) = split_reference(after);
            text = rest;
            *budget = budget.saturating_sub(1);
            let mut inner = |text: &str| {
                if depth == 0 || *budget == 0 {
                    COMPUTED.to_owned()
                } else {
                    self.expand_within(text, depth - 1, budget)
                }
            };
            let variable = |name: &str| self.variables.get(name.trim()).map_or("", String::as_str);
            expanded.push_str(&match reference.split_once([' ', '\t']) {
                _ if reference == "$" => "$".to_owned(),
                _ if reference == "MAKE" => "make".to_owned(),
                _ if reference == "CURDIR" || reference == "PWD" => ".".to_owned(),
                Some(("shell", command)) => format!("$({} )", inner(command)),
                Some(("call", arguments)) => inner(variable(arguments.split(',').next().unwrap_or_default())),
                Some(("foreach", arguments)) => inner(arguments.splitn(3, ',').last().unwrap_or_default()),
                Some(("info" | "warning" | "error" | "eval", _)) => String::new(),
                None if self.variables.contains_key(reference) => inner(variable(reference)),
                None if reference.len() > 1 && reference.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                    format!("${{{reference}}}")
                }
                _ => COMPUTED.to_owned(),
            });
        }
        text::start(&(expanded + text), MAX_VALUE).to_owned()
    }
}

/// Splits what follows a `$` into the reference, without its brackets, and the rest.
fn split_reference(text: &str) -> (&str, &str) {
    let (open, close) = match text.chars().next() {
        Some('(') => ('(', ')'),
        Some('{') => ('{', '}'),
        single => return text.split_at(single.map_or(0, char::len_utf8)),
    };
    let mut depth = 0;
    for (at, letter) in text.char_indices() {
        depth += i32::from(letter == open) - i32::from(letter == close);
        if depth == 0 {
            return (&text[1..at], &text[at + 1..]);
        }
    }
    (text, "")
}
