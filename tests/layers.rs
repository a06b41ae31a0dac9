//! Imports point one way: front ends, then `api`, `engine`, the adapters, and `model` with its floors.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

use regex::Regex;
use walkdir::WalkDir;

const FRONT_ENDS: &[&str] = &["cli", "mcp", "dash"];
const ADAPTERS: &[&str] = &[
    "agent",
    "checks",
    "config",
    "forge",
    "git",
    "isolation",
    "reports",
    "runner",
    "sandbox",
    "screen",
    "services",
    "store",
    "system",
    "tmux",
    "toolchain",
];

/// Every `a::b` path in the source, with `use` groups spelled out.
fn paths(source: &str) -> Vec<String> {
    let tokens = Regex::new(r#"//.*|"(?s:\\.|[^"\\])*"|'\\?.'|\w+|::|\S"#).unwrap();
    let mut found = Vec::new();
    let mut groups = Vec::new();
    let mut path = String::new();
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

/// Where each item is defined that a layer exports from its root: `crate::model::Job` is `crate::model::job::Job`.
static EXPORTS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let mut exports = BTreeMap::new();
    for layer in ["engine", "model", "system"] {
        let root = &sources_within(layer)[layer];
        for statement in EXPORT.find_iter(root) {
            for path in paths(statement.as_str()) {
                let path = path.trim_start_matches("self::");
                let name = path.rsplit("::").next().unwrap();
                exports.insert(format!("crate::{layer}::{name}"), format!("crate::{layer}::{path}"));
            }
        }
    }
    exports
});

static EXPORT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^pub(\(crate\))? use [^;]*;").unwrap());

/// The paths that a file's code names, each leading to where the item is defined.
fn used_paths(source: &str) -> Vec<String> {
    let code = EXPORT.replace_all(without_unit_tests(source), "");
    let defined = |path: String| {
        let item = path.split("::").take(3).collect::<Vec<_>>().join("::");
        EXPORTS.get(&item).cloned().unwrap_or(path)
    };
    paths(&code).into_iter().map(defined).collect()
}

/// Unit tests come last in a file, and may import what they like.
fn without_unit_tests(source: &str) -> &str {
    source.split("#[cfg(test)]\nmod tests {").next().unwrap()
}

fn is_under(path: &str, roots: &[&str]) -> bool {
    roots
        .iter()
        .any(|root| path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with("::")))
}

/// Fails for each path that a file of these modules names, and that `allowed` refuses.
fn check(modules: &[&str], allowed: impl Fn(&str) -> bool) {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut unseen = modules.to_vec();
    let mut faults = Vec::new();
    for file in WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = file.strip_prefix(&src).unwrap().to_str().unwrap();
        let Some(place) = name.strip_suffix(".rs").map(|name| name.trim_end_matches("/mod")) else {
            continue;
        };
        let place: Vec<_> = place.split('/').collect();
        if modules.contains(&place[0]) {
            unseen.retain(|module| *module != place[0]);
            let source = fs::read_to_string(&file).unwrap();
            let to_root = "super::".repeat(place.len());
            let absolute = |path: String| {
                path.strip_prefix(&to_root).map_or(path.clone(), |rest| format!("crate::{rest}"))
            };
            let refused = used_paths(&source).into_iter().map(absolute).filter(|path| !allowed(path));
            faults.extend(refused.map(|path| format!("src/{name} uses {path}")));
        }
    }
    assert!(unseen.is_empty(), "no such modules: {unseen:?}");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Whether the path is in another crate, or under one of these parts of ours.
fn within(path: &str, parts: &[&[&str]]) -> bool {
    path.strip_prefix("crate::")
        .is_none_or(|ours| is_under(ours, &["VERSION"]) || is_under(ours, &parts.concat()))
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

/// The text of each file under `folder` that is no test, by its module path, such as `model::job::life`.
fn sources_within(folder: &str) -> BTreeMap<String, String> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for file in WalkDir::new(src.join(folder)).into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = file.strip_prefix(&src).unwrap().to_str().unwrap();
        if let Some(name) = name.strip_suffix(".rs").filter(|name| !name.contains("tests")) {
            sources
                .insert(name.trim_end_matches("/mod").replace('/', "::"), fs::read_to_string(&file).unwrap());
        }
    }
    sources
}

/// For each of those files, the files there that it imports from.
fn imports_within(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let sources = sources_within(folder);
    let imports = |(module, source): (&String, &String)| {
        let files = used_paths(source).into_iter().filter_map(|path| {
            let path = resolve(module, &path)?;
            // The longest module that the path starts with defines the item. Outside `folder` the path stands.
            Some(sources.keys().rfind(|file| is_under(&path, &[file])).cloned().unwrap_or(path))
        });
        (module.clone(), files.filter(|file| file != module).collect())
    };
    sources.iter().map(imports).collect()
}

/// The path from the crate's root. `None` unless it starts with `crate`, `super` or `self`.
fn resolve(module: &str, path: &str) -> Option<String> {
    match path.split_once("::")? {
        ("crate", rest) => Some(rest.to_owned()),
        ("self", rest) => Some(format!("{module}::{rest}")),
        ("super", rest) => {
            let parent = module.rsplit_once("::")?.0;
            resolve(parent, rest).or_else(|| Some(format!("{parent}::{rest}")))
        }
        _ => None,
    }
}

/// The part of the model that a module is in: its folder, or else the file itself.
fn part(module: &str) -> Option<&str> {
    module.strip_prefix("model::")?.split("::").next()
}

/// The layer of the model that a part is on. A part may import from its own floor and from lower ones.
fn floor(part: &str) -> u8 {
    match part {
        "view" => 4,
        "rules" => 3,
        "world" => 2,
        "agent" | "job" | "plan" | "train" => 1,
        _ => 0,
    }
}

#[test]
fn each_floor_of_the_model_uses_only_itself_and_those_below() {
    let imports = imports_within("model");
    assert!(imports["model::rules::gate"].contains("model::world"));
    for (module, used) in &imports {
        let Some(own) = part(module) else { continue };
        for other in used.iter().filter_map(|other| part(other)) {
            assert!(floor(other) <= floor(own), "{module} uses {other}, which is on a higher floor");
        }
    }
}

#[test]
fn no_folder_has_a_circle_of_imports() {
    // On the model's floors 1 and 2, the files of a folder hold the methods of one type and may import each
    // other. So each such folder counts as one unit.
    let unit = |module: &String| match part(module) {
        Some(folder) if matches!(floor(folder), 1 | 2) => format!("model::{folder}"),
        _ => module.clone(),
    };
    let mut left = BTreeMap::<String, BTreeSet<String>>::new();
    for (module, used) in &imports_within("") {
        let own = unit(module);
        let others = used.iter().map(unit).filter(|other| *other != own);
        left.entry(own.clone()).or_default().extend(others);
    }

    let is_on_no_circle = |left: &BTreeMap<String, BTreeSet<String>>, unit: &String| {
        left[unit].iter().all(|used| !left.contains_key(used))
            || left.values().all(|used| !used.contains(unit))
    };
    while let Some(free) = left.keys().find(|unit| is_on_no_circle(&left, unit)) {
        left.remove(&free.clone());
    }
    assert!(
        left.is_empty(),
        "a circle runs through some of these imports: {:#?}",
        left.iter()
            .map(|(unit, used)| (unit, Vec::from_iter(used.iter().filter(|used| left.contains_key(*used)))))
            .collect::<Vec<_>>()
    );
}

/// Fails for each match of `words` in code outside these folders. Comments, help text and tests are exempt.
fn check_words(words: &str, folders: &[&str]) {
    let words = Regex::new(words).unwrap();
    let tokens =
        Regex::new(r#"//.*|(after_help = |EXAMPLES: &str = )?"(?s:\\.|[^"\\])*"|'\\?.'|\w+"#).unwrap();
    let mut faults = Vec::new();
    for (module, source) in sources_within("").iter().filter(|(module, _)| !is_under(module, folders)) {
        let code = tokens.captures_iter(without_unit_tests(source)).filter(|token| token.get(1).is_none());
        for token in code.filter(|token| !token[0].starts_with("//")) {
            faults.extend(words.find(&token[0]).map(|word| format!("{module} has {}", word.as_str())));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn no_agent_is_named_outside_its_folder() {
    check_words("(?i)claude|codex|gemini|opencode", &["agent"]);
}

#[test]
fn githubs_words_stay_at_the_edge() {
    let words = r#"\bgh\b|GitHub|\b(CONFLICTING|MERGEABLE|APPROVED|CHANGES_REQUESTED|REVIEW_REQUIRED)\b|"(OPEN|MERGED|CLOSED|CLEAN|DIRTY|BLOCKED)""#;
    // The last two read GitHub Actions, which is a format of CI files.
    check_words(words, &["forge", "api", "store::migrations", "checks", "model::concerns"]);
}

#[test]
fn an_owner_knows_neither_the_engine_nor_a_use_case() {
    for (module, used) in imports_within("engine/owners") {
        for path in used.iter().filter(|path| path.starts_with("engine::")) {
            assert!(is_under(path, &["engine::owners"]), "{module} uses {path}");
        }
    }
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
    let for_people = &["system::editor", "system::platform", "model::name"];
    check(&["mcp"], |path| within(path, &[FRONT_ENDS, shared]));
    check(&["dash"], |path| within(path, &[FRONT_ENDS, shared, for_people]));
    check(&["cli"], |path| within(path, &[FRONT_ENDS, shared, for_people, &["daemon"]]));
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

#[test]
fn only_the_model_assigns_a_field_of_a_job() {
    let assignment = Regex::new(r"(\sjob|\.job_mut\([^()]*\)\?)\.[a-z_]+ [-+|]?= ").unwrap();
    for (module, source) in sources_within("engine").iter().chain(&sources_within("store")) {
        assert_eq!(assignment.find(source).map(|found| found.as_str()), None, "{module}");
    }
}
