//! Imports point one way: front ends, then `api`, `engine`, the adapters, and `model`.

use std::{fs, path::Path};

use regex::Regex;
use walkdir::WalkDir;

const FRONT_ENDS: &[&str] = &["cli", "mcp", "dash"];
const ADAPTERS: &[&str] = &[
    "agent",
    "clock",
    "config",
    "forge",
    "git",
    "home",
    "isolation",
    "leftovers",
    "ports",
    "process",
    "runner",
    "screen",
    "store",
    "tmux",
    "toolchain",
];

/// Every `a::b` path in the source, with `use` groups spelled out.
fn paths(source: &str) -> Vec<String> {
    let tokens = Regex::new(r#"//.*|"(?s:\\.|[^"\\])*"|'\\?.'|\w+|::|\S"#).unwrap();
    let (mut found, mut groups, mut path) = (Vec::new(), Vec::new(), String::new());
    for token in tokens.find_iter(source).map(|token| token.as_str()) {
        let is_word = token.chars().all(|c| c.is_alphanumeric() || c == '_');
        match token {
            "::" => path.push_str(token),
            _ if is_word && path.ends_with("::") => path.push_str(token),
            "{" if path.ends_with("::") => groups.push(path.clone()),
            _ => {
                found.push(std::mem::take(&mut path));
                match token {
                    "," => path = groups.last().cloned().unwrap_or_default(),
                    "}" => drop(groups.pop()),
                    _ if is_word => path = token.to_owned(),
                    _ => {}
                }
            }
        }
    }
    found.retain(|path| path.contains("::") && !path.ends_with("::"));
    found
}

fn is_under(path: &str, roots: &[&str]) -> bool {
    roots
        .iter()
        .any(|root| path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with("::")))
}

/// Fails for each path that a file of these modules names, and that `allowed` refuses.
fn check(modules: &[&str], allowed: impl Fn(&str) -> bool) {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut unseen, mut faults) = (modules.to_vec(), Vec::new());
    for file in WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = file.strip_prefix(&src).unwrap().to_str().unwrap();
        let Some(place) = name.strip_suffix(".rs").map(|name| name.trim_end_matches("/mod")) else {
            continue;
        };
        let place: Vec<_> = place.split('/').collect();
        if modules.contains(&place[0]) {
            unseen.retain(|module| *module != place[0]);
            let source = fs::read_to_string(&file).unwrap();
            // Unit tests come last, and may use what they like.
            let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let to_root = "super::".repeat(place.len());
            let absolute = |path: String| {
                path.strip_prefix(&to_root).map_or(path.clone(), |rest| format!("crate::{rest}"))
            };
            let refused = paths(code).into_iter().map(absolute).filter(|path| !allowed(path));
            faults.extend(refused.map(|path| format!("src/{name} uses {path}")));
        }
    }
    assert!(unseen.is_empty(), "no such modules: {unseen:?}");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Whether the path is in another crate, or under one of these parts of ours.
fn within(path: &str, parts: &[&[&str]]) -> bool {
    path.strip_prefix("crate::")
        .is_none_or(|ours| is_under(ours, &["refuse", "VERSION"]) || is_under(ours, &parts.concat()))
}

#[test]
fn grouped_imports_are_spelled_out() {
    let source = "use crate::{a::{b, c}, d}; // crate::no\nfn f() { std::fs::read(\"x::y\") }";
    assert_eq!(paths(source), ["crate::a::b", "crate::a::c", "crate::d", "std::fs::read"]);
}

#[test]
fn the_model_knows_no_other_layer_no_io_and_no_clock() {
    let std_io = ["std::fs", "std::io", "std::env", "std::net", "std::os", "std::process", "std::thread"];
    let others =
        ["tokio", "tonic", "rusqlite", "git2", "rustix", "nix", "notify", "walkdir", "which", "tempfile"];
    check(&["model"], |path| {
        within(path, &[&["model"]])
            && !is_under(path, &std_io)
            && !is_under(path, &others)
            && !path.ends_with("::now")
    });
}

#[test]
fn adapters_know_only_each_other_and_the_model() {
    check(ADAPTERS, |path| within(path, &[ADAPTERS, &["model"]]));
}

#[test]
fn the_engine_knows_nothing_of_grpc_or_front_ends() {
    check(&["engine"], |path| within(path, &[ADAPTERS, &["model", "engine"]]) && !is_under(path, &["tonic"]));
}

#[test]
fn the_api_knows_no_front_end() {
    check(&["api"], |path| within(path, &[ADAPTERS, &["model", "engine", "api", "proto"]]));
}

#[test]
fn front_ends_know_only_the_client() {
    let shared = &["client", "proto", "model::text", "model::error"];
    check(&["mcp", "dash"], |path| within(path, &[FRONT_ENDS, shared]));
    check(&["cli"], |path| within(path, &[FRONT_ENDS, shared, &["daemon"]]));
}

#[test]
fn only_config_reads_yaml() {
    let rest = ADAPTERS
        .iter()
        .chain(FRONT_ENDS)
        .chain(&["model", "engine", "api"])
        .filter(|name| **name != "config");
    check(&rest.copied().collect::<Vec<_>>(), |path| !is_under(path, &["serde_yaml"]));
}
