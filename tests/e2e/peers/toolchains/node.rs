//! npm, pnpm, yarn and bun, whose one dependency is a tarball in the repository.

use serde_json::json;

use super::Project;
use crate::sandbox::{Fields, Sandbox, peers};

const NPM: Project = Project {
    toolchain: "npm",
    tests: "npm test",
    breaks: "echo 'module.exports = 3' >> packages/lib/index.js",
    improves: "echo '// better' >> packages/lib/index.js",
    cold_words: "$ npm ci",
};

/// A sandbox with Node and its package managers, in which npm stays offline.
pub fn with_node() -> Sandbox {
    let mut sb = Sandbox::new();
    sb.prepend_path(peers().join("node-tools/bin"));
    sb.use_program("npm", which::which("npm").unwrap().canonicalize().unwrap());
    sb.write(sb.home.join(".npmrc"), "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n");
    sb
}

/// A workspace whose `app` tests its `lib`, which it names by `lib_version`.
fn workspace(lib_version: &str, root: serde_json::Value) -> Sandbox {
    let sb = with_node();
    sb.write(sb.home.join(".yarnrc"), "disable-self-update-check true\n");
    sb.write("../checker/package.json", r#"{"name": "checker", "version": "1.0.0"}"#);
    sb.write("../checker/index.js", "module.exports = require('assert').equal\n");
    sb.sh("npm pack --silent ../checker");
    let dependencies = json!({"lib": lib_version, "checker": "file:../../checker-1.0.0.tgz"});
    let app = json!({"name": "app", "version": "1.0.0", "scripts": {"test": "node test.js"}, "dependencies": dependencies});
    sb.commit_files(&[
        (".gitignore", "node_modules/\ndist/\n.yarn/\n.pnp.*\n"),
        ("package.json", &root.to_string()),
        ("packages/lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#),
        ("packages/lib/index.js", "module.exports = 2\n"),
        ("packages/app/package.json", &app.to_string()),
        ("packages/app/test.js", "require('checker')(require('lib'), 2)\n"),
    ]);
    sb
}

fn root(scripts: serde_json::Value) -> serde_json::Value {
    json!({"name": "root", "private": true, "workspaces": ["packages/*"], "scripts": scripts})
}

fn install(sb: &Sandbox, command: &str) {
    sb.sh(&format!("{command}; git add -A; git commit -qm lock"));
}

fn with_npm(scripts: serde_json::Value) -> Sandbox {
    let sb = workspace("1.0.0", root(scripts));
    install(&sb, "npm install");
    sb
}

const TEST: &str = "node packages/app/test.js";

#[test]
#[ignore = "needs scripts/test --peers"]
fn npm() {
    NPM.is_judged_truly(&with_npm(json!({"test": TEST})));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_pnpm_workspace() {
    let sb = workspace("workspace:*", json!({"name": "root", "private": true}));
    sb.write("pnpm-workspace.yaml", "packages: [packages/*]\n");
    install(&sb, "pnpm install");
    let project =
        Project { toolchain: "pnpm", tests: "pnpm --recursive test", cold_words: "$ pnpm install", ..NPM };
    project.is_judged_truly(&sb);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn yarn_classic_and_berry() {
    for (tools, script) in [("node-tools", TEST), ("yarn-berry", "yarn workspace app test")] {
        let mut sb = workspace("1.0.0", root(json!({"test": script})));
        sb.prepend_path(peers().join(tools).join("bin"));
        sb.set_env("YARN_ENABLE_TELEMETRY", "0");
        install(&sb, "yarn install");
        Project { toolchain: "yarn", tests: "yarn test", cold_words: "$ yarn install", ..NPM }
            .is_judged_truly(&sb);
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn bun() {
    let sb = workspace("workspace:*", root(json!({"test": TEST})));
    install(&sb, "bun install");
    Project { toolchain: "bun", tests: "bun run test", cold_words: "$ bun install", ..NPM }
        .is_judged_truly(&sb);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn what_an_install_script_builds_is_built_again_from_each_candidate() {
    let scripts = json!({
        "prepare": "mkdir -p dist && cp packages/lib/index.js dist/",
        "test": "node -e \"process.exit(require('./dist') - 2)\"",
    });
    for (tool, lib_version) in
        [("npm", "1.0.0"), ("pnpm", "workspace:*"), ("yarn", "1.0.0"), ("bun", "workspace:*")]
    {
        let sb = workspace(lib_version, root(scripts.clone()));
        if tool == "pnpm" {
            sb.write("pnpm-workspace.yaml", "packages: [packages/*]\n");
        }
        install(&sb, &format!("{tool} install"));

        sb.lands("first", "touch first");
        let log = sb.lands("second", "touch second");
        sb.is_ejected("bad", NPM.breaks);

        assert!(!log.contains("npm ci"), "{log}");
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_dropped_dependency_is_gone_from_the_slot_even_if_the_users_folder_is_copied() {
    for config in ["", "worktreeSetup: {copyFiles: node_modules}"] {
        let sb = with_npm(json!({"test": TEST}));
        sb.config(config);
        let log = sb.lands("first", "touch first");
        assert_eq!(log.contains("npm ci"), config.is_empty(), "{log}");

        sb.is_ejected("drops", "npm uninstall --package-lock-only -w app checker");
        sb.lands("second", "touch second");
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_failed_install_is_red_if_the_target_installs_and_holds_the_train_if_not() {
    let sb = with_npm(json!({"test": TEST}));
    sb.is_ejected("spoils", "echo spoilt > package-lock.json");
    sb.is_ejected("throws", "npm pkg set scripts.postinstall=false");

    sb.write(sb.home.join(".npmrc"), "cache=/dev/null/cache\noffline=true\n");
    let why = sb.is_held("innocent", "echo >> package.json", "infrastructure");

    assert!(why.contains("cannot be installed"), "{why}");
    assert_eq!(
        sb.job("innocent")["warnings"],
        json!(["`npm ci` failed, so its dependencies may be missing"])
    );
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn what_was_detected_is_said_and_an_empty_list_of_commands_turns_the_install_off() {
    let sb = with_npm(json!({"test": TEST}));
    let plan = sb.plan_file("jobs: [{name: a, prompt: b}]");
    let said = "npm, installs with `npm ci`";
    sb.mission(["launch", "installs", "test -e node_modules"]).says(said);
    sb.mission(["plan", "check", &plan]).says(said);
    assert!(sb.check("toolchain", &[]).text("detail").contains("npm ci"));
    sb.await_state("installs", "completed");

    sb.config("worktreeSetup: {commands: []}");

    assert_eq!(
        sb.completed("bare", "test ! -e node_modules")["toolchains"],
        json!([{"name": "npm", "dir": "", "install": ""}])
    );
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_set_up_that_init_writes_works_and_leaves_the_users_dependencies_alone() {
    let sb = with_npm(json!({"test": TEST}));
    sb.mission(["init"]).says("mission doctor --tests");
    sb.sh(
        "sed -i '/^# worktreeSetup/,$s/^# //' .mission.yaml; grep -q '^  commands: ..npm ci' .mission.yaml",
    );
    let before = sb.untracked_state();

    sb.lands("api", "touch api; npm test");

    assert_eq!(sb.untracked_state(), before);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_stale_lock_file_is_red_and_a_project_without_one_works() {
    let adds = r#"mkdir extra; echo '{"name": "extra", "version": "1.0.0"}' > extra/package.json
        npm pkg set dependencies.extra=file:extra"#;
    for (tool, lib_version) in [("npm", "1.0.0"), ("pnpm", "workspace:*"), ("yarn", "1.0.0")] {
        let sb = workspace(lib_version, root(json!({"test": TEST})));
        if tool == "pnpm" {
            sb.write("pnpm-workspace.yaml", "packages: [packages/*]\n");
        }
        install(&sb, &format!("{tool} install"));

        sb.is_ejected("stale", adds);
        sb.lands("locked", &format!("{adds}; {tool} install"));
    }

    workspace("1.0.0", root(json!({"test": TEST}))).lands("unlocked", adds);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn what_one_candidate_writes_among_the_packages_does_not_help_the_next() {
    let sb = with_npm(json!({"test": "cat tests/* | sh -e"}));
    sb.commit("tests/old", "true\n");
    let taints = "touch node_modules/added; echo // edited >> node_modules/checker/index.js; false";
    sb.is_ejected("taints", &format!("echo '{taints}' > tests/new"));

    sb.is_ejected("uses-added", "echo 'test -e node_modules/added' > tests/new");
    sb.is_ejected("uses-edited", "echo 'grep edited node_modules/checker/index.js' > tests/new");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn what_an_install_script_generates_among_the_packages_is_made_anew() {
    let sb = with_npm(
        json!({"postinstall": "sh generate.sh || true", "test": "test -e node_modules/.client/models.js"}),
    );
    sb.commit("generate.sh", "mkdir -p node_modules/.client; touch node_modules/.client/models.js\n");
    sb.lands("warms", "touch warms");

    sb.is_ejected("renames", "sed -i s/models.js/other.js/ generate.sh");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_focused_test_is_red_as_in_ci() {
    let mut sb = with_node();
    sb.prepend_path(peers().join("node-checks/bin"));
    sb.commit_files(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"type": "module", "scripts": {"test": "vitest run --globals"}}"#),
        ("index.test.js", "test('two', () => { expect(2).toBe(2) })\n"),
    ]);

    assert!(sb.is_ejected("focuses", "sed -i s/^test/test.only/ index.test.js").contains(".only"));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn each_project_in_a_subfolder_is_installed_and_tested() {
    let sb = with_npm(json!({"test": TEST}));
    sb.sh("mkdir web; git mv package* checker-1.0.0.tgz web; rm -r node_modules");
    sb.commit_files(&[("api/Makefile", "test:\n\ttest ! -e broken\n")]);

    sb.lands("good", "touch good");
    sb.is_ejected("web", &format!("cd web; {}", NPM.breaks));
    sb.is_ejected("api", "touch api/broken");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn npm_in_the_sandbox() {
    let sb = with_npm(json!({"test": TEST, "postinstall": "touch ~/escaped || true"}));
    sb.sh("rm ~/escaped");
    NPM.is_judged_in_the_sandbox(&sb);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_new_worktree_gets_a_pristine_copy_of_its_dependencies_and_runs_every_install_script() {
    let sb = with_node();
    let scripts = json!({"postinstall": "pwd > built-in"});
    sb.write(
        "../dep/package.json",
        json!({"name": "dep", "version": "1.0.0", "scripts": scripts}).to_string(),
    );
    sb.write("../dep/index.js", "pristine\n");
    sb.sh("npm pack --silent ../dep");
    let scripts = json!({"prepare": "echo patched >> node_modules/dep/index.js"});
    let package = json!({"name": "app", "dependencies": {"dep": "file:dep-1.0.0.tgz"}, "scripts": scripts});
    sb.commit_files(&[(".gitignore", "node_modules/\n"), ("package.json", &package.to_string())]);
    install(&sb, "npm install");

    let is_copied = |name: &str| {
        let job = sb.completed(name, "echo edited >> node_modules/dep/index.js");
        let dependency = sb.worktree(name).join("node_modules/dep");
        assert_eq!(sb.read(dependency.join("index.js")), "pristine\npatched\nedited\n");
        assert_eq!(sb.read(dependency.join("built-in")).trim(), dependency.to_str().unwrap());
        assert_eq!(job.list("warnings").len(), 0);
        !sb.mission(["capture", name]).ok().contains("$ npm ci")
    };
    assert_eq!(["first", "second", "third"].map(is_copied), [false, true, true]);
    install(&sb, "npm version --no-git-tag-version 2.0.0");
    assert!(!is_copied("relocked"));
    sb.sh("echo legacy-peer-deps=true >> ~/.npmrc");
    assert!(!is_copied("reconfigured"));
}
