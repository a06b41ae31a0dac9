//! What one config file asks of one linter, and whether another version of it asks less.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::table::{GENERATED, LEVELS, Linter, NEUTRAL, Sense, TARGET_KEYS};
use crate::model::{
    concerns::{file::includes, source::quoted},
    formats::{self, fields, items, nested, written},
    pattern::{Pattern, pattern},
    text,
};

/// An override for more files or modules than this is read as one for all of them together.
const MAX_TARGETS: usize = 32;
const MAX_KEY: usize = 300;
/// A longer list is compared item by item, without asking whether one item takes in another.
const MAX_SEARCHED: usize = 500;

#[derive(Default)]
pub struct Settings {
    /// The file has something for the linter, even if nothing that bears on strictness.
    pub exist: bool,
    /// It builds on another config.
    pub extend: bool,
    values: BTreeMap<SettingName, Values>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct SettingName {
    /// Its place in `Linter::settings`. `None` for a key that no row knows.
    row: Option<usize>,
    key: String,
    /// The files or module of the override that it stands in.
    target: String,
}

#[derive(Default)]
struct Values {
    all: Vec<String>,
    /// Without the later items of lists. In `["error", 0]` only the first is a level.
    leading: Vec<String>,
}

/// What a plain value is to its key.
#[derive(Clone, Copy, PartialEq)]
enum ValueRole {
    /// It stands alone, or first in its list.
    Leading,
    Later,
    /// It names the files or module of an override, and shows in the `target` of the keys beside it.
    Target,
}

/// Whether a setting that the new version does not mention is gone, or still holds from the old one.
#[derive(Clone, Copy, PartialEq)]
pub enum Unmentioned {
    Gone,
    Inherited,
}

impl Settings {
    /// `None` if the file cannot be parsed.
    pub fn read(linter: &Linter, path: &str, text: &str) -> Option<Self> {
        let is_own = linter.files.is_match(path);
        let mut settings = Self { exist: is_own, ..Self::default() };
        let mut add = |key: &str, target: &str, value: String, role: ValueRole| {
            if is_own || linter.section.is_match(key) {
                settings.add(linter, key, target, value, role);
            }
        };
        visit(&formats::tree(path, text)?, "", "", ValueRole::Leading, &mut add);
        Some(settings)
    }

    fn add(&mut self, linter: &Linter, key: &str, target: &str, value: String, role: ValueRole) {
        self.exist = true;
        self.extend |= key.ends_with("extend") || key.ends_with("extends");
        let name = |row, key: &str| SettingName { row, key: key.to_owned(), target: target.to_owned() };
        let known = linter.settings.iter().enumerate().filter_map(|(row, setting)| {
            let found = setting.0.find(key)?.as_str();
            Some(name(Some(row), found.trim_start_matches('.').trim_end_matches(".level")))
        });
        let mut names: Vec<_> = known.collect();
        if names.is_empty() && role != ValueRole::Target && !NEUTRAL.is_match(key) {
            names.push(name(None, linter.own_key(key)));
        }
        for name in names {
            let values = self.values.entry(name).or_default();
            values.leading.extend((role == ValueRole::Leading).then(|| value.to_lowercase()));
            values.all.push(value.clone());
        }
    }

    /// Each way in which these may ask less than `old`.
    pub fn shortfalls(&self, old: &Self, linter: &Linter, unmentioned: Unmentioned) -> Vec<String> {
        let unset = Values::default();
        let mut names: BTreeSet<_> = self.values.keys().collect();
        if unmentioned == Unmentioned::Gone {
            names.extend(old.values.keys());
        }
        let shortfall = |name: &SettingName| {
            let [new, old] = [self, old].map(|side| side.values.get(name).unwrap_or(&unset));
            let sense = name.row.map_or(Sense::Unknown, |row| linter.settings[row].1);
            let change = loosening(sense, old, new)?;
            let target =
                if name.target.is_empty() { String::new() } else { format!(" for {}", quoted(&name.target)) };
            Some(format!("{}{target} {change}", quoted(&name.key)))
        };
        names.into_iter().filter_map(shortfall).take(5).collect()
    }
}

/// Calls `add` with the key, the target, the text and the role of each plain value.
fn visit(
    value: &Value,
    key: &str,
    target: &str,
    role: ValueRole,
    add: &mut impl FnMut(&str, &str, String, ValueRole),
) {
    match value {
        Value::Array(list) if list.is_empty() => add(key, target, String::new(), ValueRole::Later),
        Value::Array(list) => {
            for (place, item) in list.iter().enumerate() {
                let Some(target_key) = TARGET_KEYS.iter().find(|name| item.get(name).is_some()) else {
                    let role = if place == 0 { ValueRole::Leading } else { ValueRole::Later };
                    visit(item, key, target, role, add);
                    continue;
                };
                for named in items(&item[target_key]).iter().flat_map(items) {
                    add(&nested(key, target_key), target, written(named), ValueRole::Target);
                }
                for target in targets(&item[target_key]) {
                    for (name, value) in fields(item).filter(|(name, _)| name != target_key) {
                        visit(value, &inner_key(key, name), &target, ValueRole::Leading, add);
                    }
                }
            }
        }
        Value::Object(_) => fields(value)
            .for_each(|(name, value)| visit(value, &inner_key(key, name), target, ValueRole::Leading, add)),
        Value::String(text) => add(key, target, text.clone(), role),
        Value::Null | Value::Bool(_) | Value::Number(_) => add(key, target, value.to_string(), role),
    }
}

fn inner_key(key: &str, name: &str) -> String {
    text::start(&nested(key, &name.to_lowercase().replace('_', "-")), MAX_KEY).to_owned()
}

fn targets(value: &Value) -> Vec<String> {
    let all: Vec<_> = items(value).iter().flat_map(items).map(written).collect();
    let all = if (1..=MAX_TARGETS).contains(&all.len()) { all } else { vec![all.join(", ")] };
    all.iter().map(|target| text::start(target, 10 * MAX_KEY).to_owned()).collect()
}

/// How the setting has changed, unless it is known to be as strict as before.
fn loosening(sense: Sense, old: &Values, new: &Values) -> Option<String> {
    let is_looser = match sense {
        Sense::Exempts => return uncovered(&new.items(), &old.items()).map(|item| format!("gains {item}")),
        Sense::Covers if new.all.is_empty() => false,
        Sense::Covers => return narrowing(&old.items_or(&["**"]), &new.items()),
        Sense::Selects(unset) => return narrowing(&old.items_or(unset), &new.items_or(unset)),
        // An empty section, as in `rules: {}`, reads as null until it gets keys.
        Sense::Unknown if new.all.is_empty() && old.all == ["null"] => false,
        Sense::Unknown => new.all != old.all,
        Sense::Strict => {
            new.switch() != old.switch() && (old.switch() == Some(true) || new.switch() == Some(false))
        }
        Sense::Enabled => new.switch() == Some(false) && old.switch() != Some(false),
        Sense::Lenient => new.switch() == Some(true) && old.switch() != Some(true),
        // A rule that was asked for may be off by default.
        Sense::Level(_) if new.all.is_empty() => old.level().map_or(!old.all.is_empty(), |level| level > 0),
        Sense::Level(_) if new.level().is_none() => new.all != old.all,
        Sense::Level(unset) => new.level() < old.level().or(level(unset)),
        Sense::Ceiling(unset) => new.number().unwrap_or(unset) > old.number().unwrap_or(unset),
        Sense::Floor(unset) => new.number().unwrap_or(unset) < old.number().unwrap_or(unset),
    };
    is_looser.then(|| {
        if new.all.is_empty() {
            "is gone".to_owned()
        } else {
            format!("is now {}", quoted(&new.all.join(" ")))
        }
    })
}

/// In a list of what to check, an item that starts with `!` is left out.
fn narrowing(old: &BTreeSet<&str>, new: &BTreeSet<&str>) -> Option<String> {
    let mut exceptions = new.difference(old).filter_map(|item| item.strip_prefix('!'));
    let exception = exceptions.find(|item| !GENERATED.is_match(item.trim_start_matches('!')));
    let gain = exception.map(|item| format!("leaves out {}", quoted(item)));
    gain.or_else(|| uncovered(old, new).map(|item| format!("loses {item}")))
}

/// The first of `items` that nothing in `others` takes in.
fn uncovered(items: &BTreeSet<&str>, others: &BTreeSet<&str>) -> Option<String> {
    let mut added =
        items.difference(others).filter(|item| !item.starts_with('!') && !GENERATED.is_match(item));
    let is_covered =
        |item: &str| others.len() <= MAX_SEARCHED && others.iter().any(|other| covers(other, item));
    added.find(|item| !is_covered(item)).map(|item| quoted(item))
}

fn covers(wide: &str, narrow: &str) -> bool {
    /// The code `E` stands for `E501`, and not for `ERA`.
    fn is_family(wide: &str, narrow: &str) -> bool {
        let is_code = wide.starts_with(|first: char| first.is_ascii_uppercase());
        is_code
            && narrow.strip_prefix(wide).is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))
    }
    let is_stricter_preset =
        ["strict", "strictest", "all"].iter().any(|word| narrow.replace("recommended", word) == wide);
    wide.eq_ignore_ascii_case("all")
        || includes(wide, narrow)
        || is_family(wide, narrow)
        || is_stricter_preset
}

fn level(word: &str) -> Option<usize> {
    LEVELS.iter().position(|words| words.contains(&word))
}

impl Values {
    /// One value may hold several, with commas, semicolons, spaces or a regular expression's bars between them.
    fn items(&self) -> BTreeSet<&str> {
        static ITEM: Pattern = pattern(r"#.*|(\{[^{}]*\}|[^\s,;|()])+");
        let all = self.all.iter().flat_map(|value| ITEM.find_iter(value)).map(|item| item.as_str());
        let is_comment = |item: &str| item == "#" || item.starts_with("# ");
        all.filter(|item| !is_comment(item) && *item != "false").collect()
    }

    fn items_or(&self, unset: &[&'static str]) -> BTreeSet<&str> {
        if self.all.is_empty() { unset.iter().copied().collect() } else { self.items() }
    }

    fn switch(&self) -> Option<bool> {
        self.leading.last().map(|value| !["false", "0", "no", "off", "null"].contains(&&**value))
    }

    fn level(&self) -> Option<usize> {
        self.leading.iter().filter_map(|value| level(value)).min()
    }

    fn number(&self) -> Option<f64> {
        let number = |value: &String| if value == "max" { Some(f64::MAX) } else { value.parse().ok() };
        self.all.iter().filter_map(number).reduce(f64::max)
    }
}
