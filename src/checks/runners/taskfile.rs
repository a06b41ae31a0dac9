//! The tasks of a Taskfile.

use serde_json::Value;

use super::{Body, Expansion, Task};
use crate::{
    checks::words::Arguments,
    model::{
        paths,
        pattern::{Pattern, pattern},
        text,
    },
    toolchain::tree::Tree,
};

const FILES: [&str; 4] = ["Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml"];

static TEMPLATE: Pattern = pattern(r"(?s)\{\{-?\s*\.?(.*?)\s*-?\}\}");

pub fn expand(tree: &Tree, words: &[String], dir: &str) -> Expansion {
    let arguments = Arguments::read(words, "-d --dir");
    let dir = paths::resolve(dir, arguments.value("-d --dir").unwrap_or_default()).unwrap_or_default();
    let file = paths::upwards(&dir).find_map(|dir| file_at(tree, dir)).ok_or("Taskfile")?;
    let mut names: Vec<_> = arguments.operands.into_iter().filter(|word| !word.contains('=')).collect();
    if names.is_empty() {
        names.push("default");
    }
    let task = |name| task(tree, &file, name).ok_or_else(|| format!("task `{name}` in {file}"));
    names.into_iter().map(task).collect()
}

/// `path` is the file itself, or its folder.
fn file_at(tree: &Tree, path: &str) -> Option<String> {
    let in_folder = FILES.iter().map(|name| paths::join(path, name));
    [path.to_owned()].into_iter().chain(in_folder).find(|path| tree.has_file(path))
}

fn task(tree: &Tree, file: &str, name: &str) -> Option<Task> {
    let root = paths::folder_of(file);
    let mut taskfile = tree.value(file);
    let (mut dir, mut namespace, mut own_name) = (root.to_owned(), String::new(), name);
    if taskfile["tasks"].get(name).is_none() {
        let (prefix, rest) = name.split_once(':')?;
        let include = taskfile["includes"][prefix].clone();
        let path = paths::resolve(root, include.as_str().or(include["taskfile"].as_str())?)?;
        taskfile = tree.value(&file_at(tree, &path)?);
        dir = paths::resolve(root, include["dir"].as_str().unwrap_or_default())?;
        (namespace, own_name) = (format!("{prefix}:"), rest);
    }
    let definition = taskfile["tasks"].get(own_name)?;
    let filled = |code: &str| {
        let known = |name: &str| definition["vars"][name].as_str().or(taskfile["vars"][name].as_str());
        let value = |found: &regex::Captures| known(&found[1]).unwrap_or_default();
        TEMPLATE.replace_all(code, value).into_owned()
    };
    let dir = paths::resolve(&dir, &filled(definition["dir"].as_str().unwrap_or_default()))?;
    let back = "../".repeat(paths::within(root, &dir).unwrap_or_default().split_terminator('/').count());
    let call = |other: &str| {
        let full = other.strip_prefix(':').map_or(format!("{namespace}{other}"), str::to_owned);
        format!("task --dir ./{back} {}", text::shell_word(&full))
    };
    let command = |entry: &Value| {
        let code = entry.as_str().or(entry["cmd"].as_str()).or(entry["defer"].as_str());
        code.map(filled).or(entry["task"].as_str().map(call))
    };
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let deps = list(&definition["deps"]);
    let called = deps.iter().filter_map(|dep| dep.as_str().or(dep["task"].as_str()));
    let commands = [list(definition), list(&definition["cmds"]), vec![definition.clone()]].concat();
    let scripts = called.map(call).chain(commands.iter().filter_map(command)).collect();
    Some(Task::new(name, &dir, None, Body::Shell(scripts)))
}
