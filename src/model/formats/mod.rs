//! Reads settings of any of the usual formats as one kind of tree.

mod skim;
mod yaml;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::model::{paths::name_of, text};

/// Values by their dotted keys.
pub type Entries = BTreeMap<String, String>;

/// `None` if the file cannot be parsed. Its name tells the format.
pub fn tree(path: &str, text: &str) -> Option<Value> {
    let name = name_of(path);
    match name.rsplit('.').next().unwrap_or_default() {
        "json" | "jsonc" => json(text),
        "toml" => toml_edit::de::from_str(text).ok(),
        "config" if path.ends_with(".cargo/config") => tree("config.toml", text),
        "yml" | "yaml" => yaml::parse(text),
        // NEON is close to YAML, but may be indented with tabs, and names parameters as `%name%`.
        "neon" => yaml::parse(&text.replace('\t', "    ").replace('%', "")),
        "dist" => tree(path.strip_suffix(".dist")?, text),
        "eslintrc" | "stylelintrc" | "prettierrc" => json(text).or_else(|| yaml::parse(text)),
        "js" | "cjs" | "mjs" | "ts" | "cts" | "mts" => skim::javascript(text),
        "xml" | "props" | "csproj" => skim::xml(text),
        ending if ending.ends_with("ignore") => {
            let patterns =
                text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            Some(Value::from_iter([("ignore", Value::from_iter(patterns))]))
        }
        _ => Some(ini(text)),
    }
}

/// A file that cannot be parsed has no entries.
pub fn entries(path: &str, text: &str) -> Entries {
    let mut entries = Entries::new();
    if let Some(tree) = tree(path, text) {
        add_entries(&mut entries, "", &tree);
    }
    entries
}

/// The items of a list. Any other value stands for a list of one, and null for none.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        Value::Bool(_) | Value::Number(_) | Value::String(_) | Value::Object(_) => {
            std::slice::from_ref(value)
        }
    }
}

pub fn dotted<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    key.split('.').try_fold(value, |value, part| value.get(part))
}

/// Those of its `items` that are texts.
pub fn strings(value: &Value) -> Vec<&str> {
    items(value).iter().filter_map(Value::as_str).collect()
}

/// The keys and values of a mapping. Any other value has none.
pub fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (&**key, value))
}

/// A value as text, with a line for each item of a list.
pub fn written(value: &Value) -> String {
    let line = |item: &Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
    items(value).iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn nested(prefix: &str, key: &str) -> String {
    text::joined([prefix, key], ".")
}

fn add_entries(entries: &mut Entries, key: &str, value: &Value) {
    match value {
        Value::Object(_) => {
            fields(value).for_each(|(name, value)| add_entries(entries, &nested(key, name), value))
        }
        Value::Array(tables)
            if !tables.is_empty() && tables.iter().all(|table| table["name"].is_string()) =>
        {
            tables
                .iter()
                .for_each(|table| add_entries(entries, &nested(key, &written(&table["name"])), table));
        }
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) | Value::Array(_) => {
            _ = entries.insert(key.to_owned(), written(value))
        }
    }
}

fn json(text: &str) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()
}

/// Sections with keys. Each value is a list of its lines.
fn ini(text: &str) -> Value {
    let mut sections = BTreeMap::<&str, BTreeMap<&str, Vec<&str>>>::new();
    let mut section = "";
    let mut open_key = None;
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(['#', ';'])) {
        let indent = line.len() - line.trim_start().len();
        let (key, value) = match open_key {
            _ if line.starts_with('[') => {
                section = line.trim().trim_matches(['[', ']']);
                open_key = None;
                continue;
            }
            Some((key, key_indent)) if indent > key_indent => (key, line),
            _ => {
                let Some((key, value)) = line.split_once(['=', ':']) else { continue };
                open_key = Some((key.trim(), indent));
                (key.trim(), value)
            }
        };
        let lines = sections.entry(section).or_default().entry(key).or_default();
        lines.extend(Some(value.trim()).filter(|value| !value.is_empty()));
    }
    let sections = sections.into_iter().map(|(name, keys)| (name.to_owned(), Value::from_iter(keys)));
    Map::from_iter(sections).into()
}
