//! The rules and variables of a Makefile or justfile.

use std::collections::BTreeMap;

use super::{
    shell::{self, Command, MAY_FAIL, OnFailure},
    source::blocks,
};
use crate::model::pattern::{Pattern, pattern};

/// The name under which the first rule runs, as it does when none is named.
pub const FIRST_RULE: &str = "";
pub static PATHS: Pattern = pattern(r"(^|/)([mM]akefile|GNUmakefile|\.?[jJ]ustfile)$|\.(mk|just)$");
/// The names and the sign of a definition. A recipe of just may have parameters between them.
static HEAD: Pattern =
    pattern(r#"^(?:export )?@?([\w.%/ -]+?)(?: [*+]\w+| [*+]?\w+=["'][^:\n]*)?\s*([:?+]?=|:)"#);
const MAX_NAMES: usize = 32;

/// Each definition is a name, and the whole text that defines it.
#[derive(Default)]
pub struct Makefile {
    pub rules: Vec<(String, String)>,
    pub variables: Vec<(String, String)>,
}

impl Makefile {
    pub fn parse(text: &str) -> Self {
        let mut makefile = Self::default();
        for block in blocks(text, &HEAD) {
            let Some((_, [names, sign])) = HEAD.captures(&block).map(|found| found.extract()) else {
                continue;
            };
            let list = if sign == ":" { &mut makefile.rules } else { &mut makefile.variables };
            let names = names.split_whitespace().take(MAX_NAMES);
            list.extend(names.map(|name| (name.to_owned(), block.clone())));
        }
        makefile
    }

    pub fn first_rule(&self) -> Option<&str> {
        self.rules.iter().map(|(name, _)| &**name).find(|name| !name.starts_with('.'))
    }

    pub fn values(&self) -> BTreeMap<&str, String> {
        let mut values = BTreeMap::<_, String>::new();
        for (name, definition) in &self.variables {
            let Some((head, value)) = definition.split_once('=') else { continue };
            let known = values.entry(&**name).or_default();
            if head.ends_with('+') {
                known.push(' ')
            } else {
                known.clear()
            }
            known.push_str(value.trim().trim_matches('"'));
        }
        values
    }
}

/// A rule with its variables filled in, as far as they are known and short.
pub fn filled_in(rule: &str, values: &BTreeMap<&str, String>) -> String {
    const ROUNDS: usize = 3;
    static REFERENCE: Pattern = pattern(r"\$\((\w+)\)|\$\{(\w+)\}|\{\{ *(\w+) *\}\}");
    let mut room = 1000 + 4 * rule.len();
    let mut fill = |found: &regex::Captures| {
        let (reference, [name]) = found.extract();
        let value = values.get(name).filter(|value| value.len() <= room).map_or(reference, String::as_str);
        room = room.saturating_sub(value.len());
        value.to_owned()
    };
    (0..ROUNDS).fold(rule.to_owned(), |rule, _| REFERENCE.replace_all(&rule, &mut fill).into_owned())
}

/// What a rule runs, with `make NAME` for each prerequisite. `None` if the text defines a variable.
pub fn commands(rule: &str) -> Option<Vec<Command>> {
    let rule = rule.replace("\\\n", " ").replace("$(MAKE)", "make").replace("${MAKE}", "make");
    let head = HEAD.captures(&rule).filter(|head| &head[2] == ":")?;
    let mut lines = rule[head[0].len()..].lines();
    let first = lines.next().unwrap_or_default();
    let (prerequisites, inline) = first.split_once(';').unwrap_or((first, ""));
    let calls = prerequisites.split_whitespace().map(|name| format!("make {name}"));
    let run = |line: String| {
        let code = line.trim_start_matches(['\t', ' ', '@', '+', '-']);
        // Each line has a shell of its own, and a `-` before it tells make to go on if it fails.
        let mut commands = shell::commands(code, OnFailure::GoOn);
        if line[..line.len() - code.len()].contains('-') {
            shell::add_caveat(&mut commands, MAY_FAIL);
        }
        commands
    };
    Some(calls.chain([inline].into_iter().chain(lines).map(str::to_owned)).flat_map(run).collect())
}
