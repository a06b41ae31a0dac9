//! The recipes of a justfile.

use super::{Body, Expansion, Task, block};
use crate::{
    checks::words::Arguments,
    model::{
        paths,
        pattern::{Pattern, pattern},
    },
    toolchain::tree::Tree,
};

const FILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

/// A recipe's name, parameters and dependencies.
static HEAD: Pattern = pattern(r#"^@?([\w-]+)((?:[^:"']|"[^"]*"|'[^']*')*):([^=].*|$)"#);
static INTERPOLATION: Pattern = pattern(r"\{\{(.*?)\}\}");
static STRING: Pattern = pattern(r#"\{ *"([^"]+)" *\}"#);

pub fn expand(tree: &Tree, words: &[String], dir: &str) -> Expansion {
    let mut paths = paths::upwards(dir).flat_map(|dir| FILES.map(|name| paths::join(dir, name)));
    let (file, text) = paths.find_map(|path| Some((path.clone(), tree.text(&path)?))).ok_or("justfile")?;
    let text = text.replace("\\\n", " ");
    let dir = paths::folder_of(&file);
    let first = text.lines().find_map(recipe_name);
    let operands = Arguments::read_until(words, "", 0).rest;
    let mut names = operands.iter().map(String::as_str).filter(|word| !word.contains('='));
    let mut tasks = Vec::new();
    let mut next = names.next().or(first);
    while let Some(name) = next {
        let (task, has_parameters) = recipe(&text, name, dir).ok_or(format!("recipe `{name}` in {file}"))?;
        tasks.push(task);
        next = names.next().filter(|_| !has_parameters);
    }
    Ok(tasks)
}

fn recipe_name(line: &str) -> Option<&str> {
    Some(HEAD.captures(line)?.get(1)?.as_str())
}

/// Also says whether the recipe takes the words that follow its name.
fn recipe(text: &str, name: &str, dir: &str) -> Option<(Task, bool)> {
    let (head, lines) = block(text, |line| recipe_name(line) == Some(name))?;
    let (_, [_, parameters, dependencies]) = HEAD.captures(head)?.extract();
    let dependencies = dependencies.split('#').next().unwrap_or_default().split([' ', '(', ')', '&']);
    let is_recipe = |word: &&str| text.lines().any(|line| recipe_name(line) == Some(word));
    let mut scripts: Vec<_> = dependencies.filter(is_recipe).map(|name| format!("just {name}")).collect();
    let lines: Vec<_> =
        lines.iter().map(|line| interpolated(text, line.trim())).filter(|line| !line.is_empty()).collect();
    match lines.first().filter(|line| line.starts_with("#!")) {
        Some(line) if line.contains("sh") => scripts.push(lines.join("\n")),
        Some(_) => return None,
        None => scripts.extend(lines.iter().map(|line| line.trim_start_matches(['@', '-']).to_owned())),
    }
    Some((Task::new(name, dir, None, Body::Shell(scripts)), !parameters.trim().is_empty()))
}

/// A plain variable gives its value. A choice that stands for a whole command gives each command that it may be.
fn interpolated(text: &str, line: &str) -> String {
    let value = |found: &regex::Captures| {
        let expression = found[1].trim();
        let assigned = text.lines().find_map(|line| {
            line.trim_start_matches("export ").strip_prefix(expression)?.trim_start().strip_prefix(":=")
        });
        match assigned.map(str::trim) {
            Some(literal) if literal.starts_with(['"', '\'']) => literal.trim_matches(['"', '\'']).to_owned(),
            _ if found[0] == *line => {
                let commands = STRING
                    .captures_iter(expression)
                    .map(|string| string[1].trim_start_matches('@').to_owned());
                commands.collect::<Vec<_>>().join("; ")
            }
            _ => String::new(),
        }
    };
    INTERPOLATION.replace_all(line, value).into_owned()
}
