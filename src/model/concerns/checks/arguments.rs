//! Compares two sets of arguments of one tool.

use std::collections::BTreeSet;

use super::tools::{CEILINGS, FLOORS, LENIENT_OPTIONS, NEUTRAL_OPTIONS, OPTIONS_WITH_VALUE, STRICT_OPTIONS};
use crate::model::{
    concerns::{file::includes, source::quoted},
    pattern::{Pattern, pattern},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arguments {
    /// Names with values. A list such as `--ignore=A,B` gives one for each item.
    pub options: BTreeSet<(String, String)>,
    /// Mostly the paths to check.
    pub operands: Vec<String>,
}

/// How an option bears on a check.
#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    Strict,
    Lenient,
    Ceiling,
    Floor,
    Unknown,
}

impl Arguments {
    pub fn add(&mut self, tool: &str, words: &[String]) {
        static REDIRECTION: Pattern = pattern(r"^(\d*[<>]|&>)");
        /// What the caller passes on, as the shell, tox, hatch, Task and just write it.
        static PASSED_ON: Pattern =
            pattern(r"^(--|run|\$\{?[@*]\}?|\{(posargs|args)\}|\{\{.*(args|ARGS).*\}\})$");
        static JOINED: Pattern = pattern(r"^(-[DWA])([a-z]+(?:::\w+)?)$");
        let words = words.iter().take_while(|word| !REDIRECTION.is_match(word));
        let mut words = words.filter(|word| !PASSED_ON.is_match(word)).peekable();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                self.operands.push(word.clone());
                continue;
            }
            let joined =
                JOINED.captures(word).map(|found| found.extract().1).map(|[name, value]| (name, value));
            let (name, value) = joined.or(word.split_once('=')).unwrap_or_else(|| {
                let takes_value = OPTIONS_WITH_VALUE.is_match(&format!("{tool} {word}"));
                let value = words
                    .next_if(|next| !next.starts_with('-') && (takes_value || next.parse::<f64>().is_ok()));
                (word, value.map_or("", String::as_str))
            });
            let name = match name {
                "--deny" => "-D",
                "--allow" => "-A",
                other => other,
            };
            self.options.extend(value.split(',').map(|item| (name.to_owned(), item.to_owned())));
        }
    }

    /// Why these options make `tool` more lenient than the `old` ones, if they do.
    pub fn shortfall_of_options(&self, old: &Self, tool: &str) -> Option<String> {
        let lost = old.options.difference(&self.options).find(|(name, value)| {
            let now = self.number(name).zip(value.parse::<f64>().ok());
            match effect(tool, name, value) {
                Strictness::Strict => true,
                Strictness::Ceiling => now.is_none_or(|(new, old)| new > old),
                Strictness::Floor => now.is_none_or(|(new, old)| new < old),
                Strictness::Lenient | Strictness::Unknown => false,
            }
        });
        let mut added = self.options.difference(&old.options);
        let lenient = added.find(|(name, value)| effect(tool, name, value) == Strictness::Lenient);
        let shown = |(name, value): &(String, String)| quoted(&format!("{name} {value}"));
        lost.map(|lost| format!("it lacks {}", shown(lost)))
            .or(lenient.map(|new| format!("it has {}", shown(new))))
    }

    /// Why these operands leave out something that the `old` ones took in, if they do.
    pub fn shortfall_of_operands(&self, old: &Self) -> Option<String> {
        // Given no path, nearly every tool checks the whole folder.
        let whole = [".".to_owned()];
        let [new_paths, old_paths] =
            [self, old].map(|side| if side.operands.is_empty() { &whole[..] } else { &side.operands });
        let lost = old_paths.iter().find(|old| !new_paths.iter().any(|new| includes(new, old)))?;
        Some(if lost == "." {
            format!("it is limited to {}", quoted(&new_paths.join(" ")))
        } else {
            format!("it lacks {}", quoted(lost))
        })
    }

    /// Whether they differ from `old` in nothing but more options that are known to be strict.
    pub fn only_tighten(&self, old: &Self, tool: &str) -> bool {
        let tightens = |(name, value): &(String, String)| match effect(tool, name, value) {
            // These replace the rules of the config file.
            Strictness::Strict => !["--select", "--features", "-tags", "--ext"].contains(&&**name),
            Strictness::Ceiling => value == "0",
            Strictness::Lenient | Strictness::Floor | Strictness::Unknown => false,
        };
        let mut added = self.options.difference(&old.options);
        self != old
            && self.operands == old.operands
            && old.options.is_subset(&self.options)
            && added.all(tightens)
    }

    fn number(&self, option: &str) -> Option<f64> {
        self.options.iter().find(|(name, _)| name == option)?.1.parse().ok()
    }
}

fn effect(tool: &str, name: &str, value: &str) -> Strictness {
    let option = format!("{tool} {name}");
    let effects = [
        (&NEUTRAL_OPTIONS, Strictness::Unknown),
        (&CEILINGS, Strictness::Ceiling),
        (&FLOORS, Strictness::Floor),
        (&LENIENT_OPTIONS, Strictness::Lenient),
        (&STRICT_OPTIONS, Strictness::Strict),
    ];
    let found = effects.into_iter().find(|(options, _)| options.is_match(&option));
    let is_negated = value == "false" || name == "-W" && value.starts_with("ignore");
    match found {
        Some((_, Strictness::Strict)) if is_negated => Strictness::Lenient,
        Some((_, Strictness::Lenient)) if is_negated => Strictness::Unknown,
        Some((_, effect)) => effect,
        None => Strictness::Unknown,
    }
}
