//! A workflow's or an action's YAML.

use serde_json::Value;

use crate::{config, model::formats::fields, toolchain::tree::Tree};

/// The error says why the file cannot be used.
pub fn read(tree: &Tree, path: &str) -> Result<Value, String> {
    let cause = if tree.has_file(path) { "it is over the limit of 1 MiB" } else { "there is no such file" };
    let text = tree.text(path).ok_or(cause)?;
    let file = config::read_yaml(&text).map_err(|error| format!("it cannot be read: {}", error.message))?;
    let is_usable = file["jobs"].is_object() || file["runs"].is_object();
    if is_usable { Ok(file) } else { Err("it has no `jobs`".to_owned()) }
}

/// The first key of the mapping that is not among those, which have spaces between them.
pub fn unknown_key<'a>(mapping: &'a Value, known: &str) -> Option<&'a str> {
    fields(mapping).map(|(key, _)| key).find(|key| !known.split_whitespace().any(|name| name == *key))
}
