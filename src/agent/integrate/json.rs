//! Our entries in an agent's JSON config, edited in place so that comments and layout stay.

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::part::{HOOK, may_edit_server};
use crate::model::{Context, Error, Reason, Result};

/// Returns an empty text once nothing is left in the file.
pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let source = if text.trim().is_empty() { "{}\n" } else { text };
    let root =
        CstRootNode::parse(source, &Default::default()).or_fail(Reason::BadConfig, "it is not JSON")?;
    change(&root.object_value_or_create().ok_or_else(|| misshapen("the whole"))?)?;
    let edited = root.to_string();
    Ok(match edited.split_whitespace().collect::<String>() {
        _ if edited == source => text.to_owned(),
        bare if bare == "{}" => String::new(),
        _ => edited,
    })
}

/// Keys that the user added to our entry, such as one that disables it, are kept.
pub fn server(root: &CstObject, key: &str, server: &Value, remove: bool) -> Result<()> {
    let existing = root.object_value(key).and_then(|servers| servers.get("mission"));
    if let Some(existing) = &existing {
        let entry = existing.to_serde_value().unwrap_or_default();
        let parts = [&entry["command"], &entry["args"]].into_iter();
        let words = parts.flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
        if !may_edit_server(&words.filter_map(Value::as_str).collect::<Vec<_>>(), remove)? {
            return Ok(());
        }
    }
    if remove {
        if let Some(existing) = existing {
            existing.remove();
            prune(root, key);
        }
        return Ok(());
    }
    let entry =
        root.object_value_or_create(key).and_then(|servers| servers.object_value_or_create("mission"));
    update(&entry.ok_or_else(|| misshapen(key))?, server);
    Ok(())
}

pub fn hooks(root: &CstObject, events: &[String], handler: &Value, remove: bool) -> Result<()> {
    if remove {
        remove_hooks(root);
        return Ok(());
    }
    let hooks = root.object_value_or_create("hooks").ok_or_else(|| misshapen("hooks"))?;
    for event in events {
        let groups = hooks.array_value_or_create(event).ok_or_else(|| misshapen(event))?;
        match groups.elements().iter().flat_map(our_handlers).next() {
            Some(ours) => update(&ours, handler),
            None => drop(groups.append(input(&serde_json::json!({"hooks": [handler]})))),
        }
    }
    Ok(())
}

fn remove_hooks(root: &CstObject) {
    let Some(hooks) = root.object_value("hooks") else { return };
    for event in hooks.properties() {
        let Some(groups) = event.array_value() else { continue };
        let mut emptied = false;
        for group in groups.elements() {
            let ours = our_handlers(&group);
            if !ours.is_empty() && ours.len() == handlers(&group).len() {
                group.remove();
                emptied = groups.elements().is_empty();
            } else {
                ours.into_iter().for_each(CstObject::remove);
            }
        }
        if emptied {
            event.remove();
            prune(root, "hooks");
        }
    }
}

fn handlers(group: &CstNode) -> Vec<CstNode> {
    group
        .as_object()
        .and_then(|group| group.array_value("hooks"))
        .map(|all| all.elements())
        .unwrap_or_default()
}

fn our_handlers(group: &CstNode) -> Vec<CstObject> {
    let ours = |handler: &CstObject| {
        handler.to_serde_value().unwrap_or_default()["command"]
            .as_str()
            .is_some_and(|line| line.ends_with(HOOK))
    };
    handlers(group).iter().filter_map(CstNode::as_object).filter(ours).collect()
}

/// Adds the keys that are missing. Of the rest only `command` is ours to change: mission may have moved.
fn update(entry: &CstObject, wanted: &Value) {
    for (key, value) in wanted.as_object().into_iter().flatten() {
        match entry.get(key) {
            Some(old) if key == "command" && old.to_serde_value().as_ref() != Some(value) => {
                old.set_value(input(value))
            }
            Some(_) => {}
            None => drop(entry.append(key, input(value))),
        }
    }
}

pub fn prune(root: &CstObject, key: &str) {
    let empty = root.object_value(key).is_some_and(|object| object.properties().is_empty());
    if empty && let Some(property) = root.get(key) {
        property.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => CstInputValue::Object(map.iter().map(|(k, v)| (k.clone(), input(v))).collect()),
    }
}

pub fn misshapen(what: &str) -> Error {
    Reason::BadConfig.because(format!("{what} does not have the shape that the agent expects"))
}
