//! A worktree is whole: submodules, included files and hooks. Its links are ignored and warned of.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

/// The submodule `lib` has one of its own, `inner`. Neither's remote can be reached afterwards.
fn with_submodules(tests: &str) -> Sandbox {
    let sb = Sandbox::new();
    sb.init_repo("inner");
    sb.init_repo("lib");
    let add = "git -c protocol.file.allow=always submodule -q";
    sb.sh_in("../lib", &format!("{add} add ../inner; git commit -qm inner"));
    sb.sh(&format!(
        "{add} add ../lib; {add} update --init --recursive; git commit -qm lib; rm -rf ../lib ../inner"
    ));
    sb.config(&json!({"testCommand": tests}).to_string());
    sb
}

#[test]
fn submodules_come_from_the_checkout_and_are_reset_for_each_run() {
    let tests = "set -e; grep -x hello lib/inner/README.md; test ! -e lib/litter
        touch lib/litter; echo spoilt > lib/inner/README.md";
    let sb = with_submodules(tests);
    let config = sb.read(".git/config");

    sb.lands("first", "cp lib/inner/README.md first");
    sb.lands("second", "touch second");
    sb.is_ejected("drops", "git rm -q lib");

    let url = ["config", "remote.origin.url"];
    assert_eq!(sb.git_in(sb.worktree("first").join("lib"), url), sb.git_in("lib", url));
    assert_eq!(sb.check("worktrees", &[])["detail"], "get 1 submodule");
    sb.mission(["cleanup", "first"]).ok();
    assert!(
        sb.exists(format!("{}/lib/inner/README.md", sb.json(["restore", "first"])["job"].text("worktree")))
    );
    assert_eq!(sb.read(".git/config"), config);
}

#[test]
fn a_sync_or_a_repair_does_not_undo_the_targets_newer_submodule() {
    let sb = with_submodules("test ! -e bad");
    sb.completed("synced", "touch synced");
    let script = r#"if [ -n "$MISSION_FEEDBACK" ]; then rm bad; else touch bad repaired; fi"#;
    sb.mission(["launch", "repaired", script, "--repair", "1"]).ok();
    sb.await_state("repaired", "completed");
    sb.lands("warms", "touch warms");
    sb.sh("cd lib; touch newer; git add newer; git commit -qm newer; cd ..; git commit -qam newer");
    let newer = sb.git(["rev-parse", "main:lib"]);

    sb.mission(["sync", "synced"]).ok();
    sb.mission(["land", "synced", "repaired"]).ok();

    for name in ["synced", "repaired"] {
        sb.await_state(name, "merged");
        assert!(sb.exists(sb.worktree(name).join("lib/newer")));
    }
    assert_eq!(sb.git(["rev-parse", "main:lib"]), newer);
}

#[test]
fn jobs_and_slots_get_the_ignored_files_that_worktreeinclude_names() {
    let sb = Sandbox::new();
    let list = "echo $(find . -type f -name '*env*' | sort)";
    sb.commit_files(&[
        (".gitignore", ".env*\nnode_modules/\ncerts/\nlocal/*.env\n"),
        (".worktreeinclude", "\u{feff}# secrets\r\n.env\r\n\r\ncerts/\r\nlocal/\r\nplain.env\r\n"),
        (".mission.yaml", &json!({"testCommand": format!("{list} > $TMPDIR/slot")}).to_string()),
    ]);
    let files =
        [".env", ".env.other", "app/.env", "certs/a.env", "local/a.env", "local/b.env.txt", "plain.env"];
    for file in files.into_iter().chain(["node_modules/x/.env", "node_modules/x/index.js"]) {
        sb.write(file, "");
    }

    sb.lands("api", &format!("{list} > job"));

    let copied = "./.env ./app/.env ./certs/a.env ./local/a.env\n";
    assert_eq!([sb.read("job"), sb.read("../tmp/slot")], [copied; 2]);
}

#[test]
fn an_ignored_hooks_folder_is_there_before_post_checkout_and_judges_the_jobs_commit() {
    let sb = Sandbox::new();
    sb.commit_files(&[
        (".husky/_/.gitignore", "*\n"),
        (".husky/_/post-checkout", "#!/bin/sh\ncp .env seen\n"),
        (".husky/_/pre-commit", "#!/bin/sh\necho the hook refuses; exit 1\n"),
        (".mission.yaml", "testCommand: 'true'\nworktreeSetup: {copyFiles: .env}"),
    ]);
    sb.write(".env", "copied");
    sb.git(["config", "core.hooksPath", ".husky/_"]);

    sb.mission(["launch", "api", "grep copied seen", "--land"]).ok();

    assert!(sb.await_failure("api", "job_failed").text("message").contains("the hook refuses"));
}

#[test]
fn a_link_is_ignored_in_that_worktree_alone_and_warned_of_and_no_copy_is_committed() {
    let sb = Sandbox::new();
    sb.commit_files(&[(".gitignore", "node_modules/\n"), (".mission.yaml", "testCommand: 'true'")]);
    sb.write(sb.home.join(".config/git/ignore"), "*.swp");
    sb.sh("mkdir node_modules 'my [data]'; touch node_modules/lib 'my [data]/set'");
    sb.write(".env", "secret");
    let config = sb.read(".git/config");
    let status = sb.git(["status", "--porcelain"]);

    let script = "cat node_modules/lib && touch api a.swp; git add -A; git commit -qm api";
    let options = ["--touch", "api", "--symlink", "node_modules", "--symlink", "my [data]"];
    let launched = sb.mission(["launch", "api", script].into_iter().chain(options));

    launched.says("node_modules is a link, so writes there reach your checkout");
    sb.land(&["api"], 0);
    assert_eq!(sb.git(["diff", "--name-only", "HEAD^"]), "api");
    assert_eq!(sb.git(["status", "--porcelain"]), status);

    let stages_all = "cat .env && touch web && git add -A";
    sb.mission(["launch", "web", stages_all, "--copy", ".env", "--touch", "web"]).ok();
    sb.land(&["web"], 0);
    assert_eq!(sb.git(["diff", "--name-only", "HEAD^"]), "web");

    sb.mission(["cleanup", "api", "web"]).ok();
    assert_eq!(sb.read(".git/config"), config);
}

#[test]
fn a_folder_that_a_link_would_spoil_is_copied_in_its_place() {
    let sb = Sandbox::new();
    sb.commit_files(&[(".gitignore", "node_modules\ntarget\n"), ("packages/a/index.js", "")]);
    sb.sh("mkdir target node_modules; touch target/old node_modules/lib");
    let copies = |name: &str, folder: &str, flags: &[&str], harm: &str| {
        sb.mission(["launch", name, "true", "--symlink", folder].iter().chain(flags)).says(harm);
        assert!(sb.worktree(name).join(folder).symlink_metadata().unwrap().is_dir());
    };

    copies("builds", "target", &[], "share a build folder");
    copies("installs", "node_modules", &["--run", "true npm ci"], "would install into your checkout");
    sb.sh(r#"mkdir node_modules/@own; ln -s "$PWD/packages/a" node_modules/@own/a"#);
    copies("imports", "node_modules", &[], "lead to your checkout's code");

    let worktree = sb.worktree("imports");
    assert_eq!(worktree.join("node_modules/@own/a").canonicalize().unwrap(), worktree.join("packages/a"));
}
