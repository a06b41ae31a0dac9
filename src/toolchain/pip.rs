//! What pip installs. It has no one manifest, so the list comes from CI, or else from the usual files.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Condition::{self, *},
    Install, Project,
};
use crate::model::{
    Script,
    formats::strings,
    gate::CiInstall,
    paths,
    pattern::{Pattern, pattern},
    text,
};

const PYPROJECT: &str = "pyproject.toml";
const TEST_EXTRAS: [&str; 3] = ["test", "tests", "testing"];
/// These import the project, so another environment's copy would lend it that environment's packages.
const TEST_RUNNERS: [&str; 3] = ["pytest", "coverage", "nose2"];
static REQUIREMENTS: Pattern = pattern(
    r"^(requirements[-_/](dev|test|tests|testing)|(dev|test)[-_]requirements|requirements|tests/requirements)\.txt$",
);

/// Without any of these, the project is run from its folder, and only its dependencies are installed.
pub const IS_PACKAGE: Condition = Any(&[
    Exists("setup.py"),
    HasKey(PYPROJECT, "build-system"),
    All(&[HasKey(PYPROJECT, "project"), Exists("src")]),
]);

/// The arguments that install the project and what it declares for its tests.
pub fn declared(project: &Project) -> Vec<String> {
    let manifest = project.value(PYPROJECT);
    let of_extra = |name: &&str| strings(&manifest["project"]["optional-dependencies"][name]);
    let mut extras = TEST_EXTRAS.to_vec();
    extras.retain(|name| !of_extra(name).is_empty());
    if extras.is_empty() && !of_extra(&"dev").is_empty() {
        extras.push("dev");
    }
    let mut arguments = Vec::new();
    if !project.meets(&IS_PACKAGE) {
        let dependencies = strings(&manifest["project"]["dependencies"]);
        arguments.extend(dependencies.into_iter().chain(extras.iter().flat_map(of_extra)).map(str::to_owned));
    } else if extras.is_empty() {
        arguments.extend(["-e".to_owned(), ".".to_owned()]);
    } else {
        arguments.extend(["-e".to_owned(), format!(".[{}]", extras.join(","))]);
    }
    let groups = &manifest["dependency-groups"];
    let group = TEST_EXTRAS.into_iter().chain(["dev"]).find(|name| groups[name].is_array());
    add_group(groups, group.unwrap_or_default(), &mut BTreeSet::new(), &mut arguments);
    let files = project.sources.tree.files_in(&project.dir).filter(|path| path.ends_with(".txt"));
    for file in files.filter(|path| REQUIREMENTS.is_match(path)) {
        arguments.extend(["-r".to_owned(), file.to_owned()]);
    }
    arguments
}

fn add_group<'a>(
    groups: &'a Value,
    name: &'a str,
    seen: &mut BTreeSet<&'a str>,
    arguments: &mut Vec<String>,
) {
    if !seen.insert(name) {
        return;
    }
    for entry in groups[name].as_array().into_iter().flatten() {
        arguments.extend(entry.as_str().map(str::to_owned));
        if let Some(included) = entry["include-group"].as_str() {
            add_group(groups, included, seen, arguments);
        }
    }
}

/// CI's own commands where it has some, and then any test runner that `commands` name and that is still missing.
pub fn as_ci_does(project: &Project, ci: &[CiInstall], commands: &str) -> Option<Install> {
    let program = project.first(project.toolchain.install)?;
    let is_for_project = |install: &&CiInstall| {
        let mut named = install.arguments.iter().filter_map(|word| paths::resolve(&install.dir, word));
        let names_it =
            !project.dir.is_empty() && named.any(|path| paths::within(&project.dir, &path).is_some());
        install.toolchain == "pip" && (install.dir == project.dir || names_it)
    };
    let from_ci: Vec<_> = ci.iter().filter(is_for_project).collect();
    let line = |install: &CiInstall| {
        let command = format!("{program} {}", text::shell_line(&install.arguments));
        let up = "../".repeat(project.dir.split('/').count());
        let dir = if install.dir == project.dir { String::new() } else { format!("{up}{}", install.dir) };
        Script::new(&dir, &command).line_from_root()
    };
    let mut steps = Vec::new();
    let usual = declared(project);
    if !usual.is_empty() && !from_ci.iter().any(|install| reads_projects_files(install)) {
        steps.push(format!("{program} {}", text::shell_line(usual)));
    }
    for install in &from_ci {
        // A tool that cannot be installed may be on PATH. If it is not, its check says so.
        let line = line(install);
        steps.push(if reads_projects_files(install) { line } else { format!("{{ {line} || true; }}") });
    }
    if steps.is_empty() {
        return None;
    }
    let words: BTreeSet<_> = commands.split(|c: char| !c.is_alphanumeric()).collect();
    for runner in TEST_RUNNERS.iter().filter(|runner| words.contains(*runner)) {
        steps.push(format!("{{ test -x \"$VIRTUAL_ENV/bin/{runner}\" || {program} {runner}; }}"));
    }
    let copies: Vec<_> = from_ci.into_iter().filter(|install| copies_sources(install)).map(line).collect();
    let command = steps.join(" && ");
    let reads_sources = !copies.is_empty();
    let rerun = if reads_sources { copies.join(" && ") } else { command.clone() };
    Some(Install { command, rerun, reads_sources, has_scripts: false })
}

/// Whether it installs more than packages that it names.
fn reads_projects_files(install: &CiInstall) -> bool {
    const STARTS: [&str; 6] = [".", "-r", "-e", "--requirement", "--editable", "--group"];
    install.arguments.iter().any(|word| STARTS.iter().any(|start| word.starts_with(start)))
}

/// `pip install .` leaves a copy of the code, which only holds what the project's packaging names.
fn copies_sources(install: &CiInstall) -> bool {
    let before = [""].into_iter().chain(install.arguments.iter().map(String::as_str));
    install.arguments.iter().zip(before).any(|(word, flag)| {
        word.starts_with('.')
            && !["-e", "--editable", "-r", "--requirement", "-c", "--constraint"].contains(&flag)
    })
}
