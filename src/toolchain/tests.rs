use std::fs;

use super::{tree::Tree, *};
use crate::model::{Env, gate::CiInstall, resolve::Remedy, text};

/// Asks about the projects of a commit with these files. Those named `~PATH` are only in the checkout.
fn ask<T>(files: &[(&str, &str)], question: impl FnOnce(&Projects) -> T) -> T {
    let checkout = tempfile::tempdir().unwrap();
    for (name, text) in files.iter().filter_map(|(name, text)| Some((name.strip_prefix('~')?, text))) {
        let path = checkout.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut env = Env::default();
    env.set("PATH", "/nowhere");
    let tree = Tree::of_texts(files);
    question(&Projects::find(Sources { tree: &tree, checkout: checkout.path(), env: &env }))
}

/// Each project as `DIR:TOOLCHAIN`, and a member of a workspace in brackets.
fn found(files: &[(&str, &str)]) -> String {
    let describe = |project: &Project| match project.workspace {
        Some(_) => format!("({})", project.dir),
        None => format!("{}:{}", project.dir, project.toolchain.name),
    };
    ask(files, |projects| text::joined(projects.all.iter().map(describe), " "))
}

fn slots_install(files: &[(&str, &str)], ci: &[(&'static str, &str)], commands: &str) -> Option<Install> {
    let install = |(toolchain, words): &(&'static str, &str)| CiInstall {
        dir: String::new(),
        toolchain,
        arguments: words.split(' ').map(str::to_owned).collect(),
    };
    let ci: Vec<_> = ci.iter().map(install).collect();
    ask(files, |projects| projects.all[0].install(&ci, commands))
}

const PACKAGE: (&str, &str) = ("package.json", "\u{feff}{\r\n\"dependencies\": {\"a\": \"1\"}}");

#[test]
fn projects_are_found_in_every_folder_and_language() {
    let files = [
        ("go.mod", ""),
        ("sdk/go.mod", ""),
        ("web/package.json", "{}"),
        ("web/pnpm-lock.yaml", ""),
        ("api/Gemfile", ""),
        ("php/composer.json", "{}"),
        ("net/App.sln", ""),
        ("net/src/App/App.csproj", ""),
        ("c/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)"),
        ("c/lib/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)"),
    ];
    assert_eq!(found(&files), ":go api:bundler c:cmake net:dotnet php:composer sdk:go web:pnpm");
}

#[test]
fn fixtures_examples_and_vendored_code_are_no_projects() {
    for folder in [
        "examples/a",
        "tests/fixtures/a",
        "vendor/a",
        "third_party/a",
        "x/testdata",
        "react-example",
        ".hidden",
    ] {
        let [go, node] = ["go.mod", "package.json"].map(|name| format!("{folder}/{name}"));
        assert_eq!(found(&[(&go, ""), (&node, "{}")]), "");
    }
}

#[test]
fn a_workspace_installs_its_members_and_nothing_beside_them() {
    let node = [
        ("package.json", r#"{"workspaces": ["packages/*", "!packages/apart"]}"#),
        ("packages/a/package.json", "{}"),
        ("packages/apart/package.json", "{}"),
    ];
    assert_eq!(found(&node), ":npm (packages/a) packages/apart:npm");
    let rust = [
        ("Cargo.toml", "[workspace]\nexclude = ['out']"),
        ("crates/a/Cargo.toml", ""),
        ("out/Cargo.toml", ""),
    ];
    assert_eq!(found(&rust), ":cargo out:cargo");
    let python = [
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['libs/*']"),
        ("uv.lock", ""),
        ("libs/a/pyproject.toml", ""),
        ("tools/requirements.txt", ""),
    ];
    assert_eq!(found(&python), ":uv (libs/a)");
}

#[test]
fn a_job_installs_only_if_the_checkout_has() {
    let jobs_install = |files: &[_]| ask(files, |projects| projects.all[0].detected(&[]).install);
    assert_eq!(jobs_install(&[PACKAGE]), None);
    assert_eq!(jobs_install(&[PACKAGE, ("~node_modules/a", "")]).unwrap(), "npm install --no-package-lock");
}

#[test]
fn a_slot_installs_whenever_there_are_dependencies() {
    assert_eq!(slots_install(&[PACKAGE, ("package-lock.json", "")], &[], "").unwrap().command, "npm ci");
    assert!(slots_install(&[("package.json", "{}")], &[], "").is_none());
}

#[test]
fn an_install_takes_the_flags_that_ci_gives_it() {
    let npm =
        slots_install(&[PACKAGE, ("package-lock.json", "")], &[("npm", "--legacy-peer-deps --silent")], "");
    assert_eq!(npm.unwrap().command, "npm ci --legacy-peer-deps");
    let ci = [("uv", "--frozen --extra a --group=lint"), ("uv", "--all-extras")];
    let uv = slots_install(&[("pyproject.toml", ""), ("uv.lock", "")], &ci, "");
    assert_eq!(uv.unwrap().command, "uv sync --locked --all-extras --group lint");
}

#[test]
fn pip_installs_what_ci_does_or_else_what_the_project_declares() {
    let pyproject = "[build-system]\n[project.optional-dependencies]\ntests = ['pytest']\ndocs = ['sphinx']";
    let files = [("pyproject.toml", pyproject), ("requirements/dev.txt", ""), ("requirements/docs.txt", "")];
    let declared = slots_install(&files, &[], "").unwrap();
    assert_eq!(declared.command, "python -m pip install -e '.[tests]' -r requirements/dev.txt");

    let as_ci = slots_install(&files, &[("pip", ".")], "coverage run x").unwrap();
    assert!(as_ci.command.starts_with("python -m pip install . && "));
    assert!(as_ci.command.contains("install coverage"));
    assert_eq!((as_ci.reads_sources, as_ci.rerun.as_str()), (true, "python -m pip install ."));
}

#[test]
fn of_an_application_pip_installs_only_the_dependencies() {
    let application = [("pyproject.toml", "[project]\ndependencies = ['six']")];
    assert_eq!(slots_install(&application, &[], "").unwrap().command, "python -m pip install six");
}

#[test]
fn a_script_that_only_installs_git_hooks_does_not_make_each_run_install() {
    let has_scripts = |script: &str| {
        let package = format!(r#"{{"scripts": {{"prepare": "{script}"}}}}"#);
        slots_install(&[("package.json", &package)], &[], "").unwrap().has_scripts
    };
    assert_eq!(["husky", "husky && tsc"].map(has_scripts), [false, true]);
}

#[test]
fn a_project_in_a_folder_gets_its_own_lock_file_rule() {
    let files = [("my app/Cargo.toml", ""), ("my app/Cargo.lock", "")];
    let rule = ask(&files, |projects| projects.all[0].lock_file_rule()).unwrap();
    assert_eq!(rule.paths, ["/my app/Cargo.lock"]);
    assert_eq!(rule.remedy, Remedy::Run("cd 'my app' && cargo update --workspace".to_owned()));
}

#[test]
fn every_pattern_in_the_table_is_valid_and_every_row_is_in_the_manual() {
    let manual = include_str!("../../docs/setup.md");
    for row in TOOLCHAINS {
        for pattern in row.ecosystem.manifests.iter().chain(row.ecosystem.lock_files) {
            globset::Glob::new(pattern).unwrap();
        }
        assert!(manual.contains(&format!("| {} |", row.name)), "docs/setup.md lacks {}", row.name);
    }
}

#[test]
fn the_rows_of_one_ecosystem_stand_together() {
    let mut names: Vec<_> = ecosystems().map(|ecosystem| ecosystem.name).collect();
    names.sort_unstable();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "rows of one ecosystem must stand together");
}
