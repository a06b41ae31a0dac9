//! Reads settings of any of the usual formats as dotted keys with values, so that two versions can be compared.

use std::collections::BTreeMap;

use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::source::tokens;

pub type Entries = BTreeMap<String, String>;

/// A file that cannot be parsed has no entries.
pub fn entries(path: &str, text: &str) -> Entries {
    let mut entries = Entries::new();
    if path.ends_with(".json") {
        add_json(&mut entries, "", &serde_json::from_str(text).unwrap_or_default());
    } else if path.ends_with(".toml") || path.ends_with(".cargo/config") {
        add_toml(&mut entries, "", text.parse::<DocumentMut>().unwrap_or_default().as_item());
    } else {
        add_ini(&mut entries, text);
    }
    entries
}

/// Whether two values differ in nothing but their layout.
pub fn are_alike(a: &str, b: &str) -> bool {
    tokens(a) == tokens(b)
}

fn nested(prefix: &str, key: &str) -> String {
    if prefix.is_empty() { key.to_owned() } else { format!("{prefix}.{key}") }
}

fn add_json(entries: &mut Entries, key: &str, value: &Value) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, value)| add_json(entries, &nested(key, name), value));
        }
        Value::String(text) => _ = entries.insert(key.to_owned(), text.clone()),
        other => _ = entries.insert(key.to_owned(), other.to_string()),
    }
}

fn add_toml(entries: &mut Entries, key: &str, item: &Item) {
    if let Some(table) = item.as_table_like() {
        table.iter().for_each(|(name, item)| add_toml(entries, &nested(key, name), item));
    } else if let Some(tables) = item.as_array_of_tables() {
        for table in tables {
            let own = nested(key, table.get("name").and_then(Item::as_str).unwrap_or_default());
            table.iter().for_each(|(name, item)| add_toml(entries, &nested(&own, name), item));
        }
    } else if let Some(value) = item.as_value() {
        entries.insert(key.to_owned(), value.clone().decorated("", "").to_string());
    }
}

fn add_ini(entries: &mut Entries, text: &str) {
    let mut section = "";
    let mut key = String::new();
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(['#', ';'])) {
        if line.starts_with('[') {
            section = line.trim().trim_matches(['[', ']']);
        } else if line.starts_with([' ', '\t']) {
            entries.entry(key.clone()).or_default().push_str(line);
        } else if let Some((name, value)) = line.split_once(['=', ':']) {
            key = nested(section, name.trim());
            entries.insert(key.clone(), value.trim().to_owned());
        }
    }
}
