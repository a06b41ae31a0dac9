//! Spare worktrees are used up and replaced, and nobody can tell one from a fresh checkout.

use std::path::PathBuf;

use crate::sandbox::{Fields, Sandbox, eventually};

/// Sets `spares`, and waits until there are that many.
pub fn stock(sb: &Sandbox, count: usize) {
    sb.user_config(&format!("agent: shell\nspares: {count}"));
    sb.completed("opener", "true");
    sb.mission(["cleanup", "opener", "--delete-branch"]).ok();
    eventually("the spares are made", || ready(sb).len() == count);
}

/// The folders of the spares that are ready for use.
pub fn ready(sb: &Sandbox) -> Vec<PathBuf> {
    let markers = glob::glob(sb.state.join("spares/*/*.ready").to_str().unwrap()).unwrap();
    markers.map(|marker| marker.unwrap().with_extension("")).collect()
}

fn assert_fresh(sb: &Sandbox, name: &str) {
    sb.git(["worktree", "add", "-q", "--detach", "../fresh", "main"]);
    let listing = "find . ! -name .git -printf '%p %M %l\\n' | sort; git status --porcelain --ignored; find . -type f ! -name .git | sort | xargs cat";
    assert_eq!(sb.sh_in(sb.worktree(name), listing), sb.sh_in("../fresh", listing));
    assert_eq!(sb.git_in(sb.worktree(name), ["branch", "--show-current"]), format!("mc/{name}"));
}

#[test]
fn a_spare_is_brought_to_the_base_and_replaced_for_as_long_as_the_setting_asks() {
    let sb = Sandbox::new();
    sb.commit("old/file", "gone soon\n");
    stock(&sb, 1);
    let spare = ready(&sb).remove(0);
    sb.sh("git rm -qr old; echo more >> README.md; chmod +x README.md; ln -s README.md link; git add -A; git commit -qm on");
    let hooks = sb.counter();
    sb.executable(".git/hooks/post-checkout", &format!("#!/bin/sh\n{hooks}\n"));

    sb.completed("api", "true");

    assert!(
        sb.git_in(sb.worktree("api"), ["rev-parse", "--git-dir"])
            .ends_with(spare.file_name().unwrap().to_str().unwrap())
    );
    eventually("another is made", || ready(&sb).len() == 1);
    assert_eq!(hooks.count(), 1);
    assert_fresh(&sb, "api");

    sb.mission(["cleanup", "api"]).ok();
    sb.git(["worktree", "remove", "../fresh"]);
    stock(&sb, 2);
    stock(&sb, 0);
    eventually("git forgets them", || sb.worktree_count() == 1);
}

#[test]
fn a_spare_with_other_attributes_or_a_broken_one_is_passed_over() {
    for change in [
        "echo '* text eol=crlf' > .gitattributes; git add -A; git commit -qm crlf",
        "rm ../state/spares/*/*/.git",
    ] {
        let sb = Sandbox::new();
        stock(&sb, 1);
        sb.sh(change);
        sb.completed("api", "true");
        assert_fresh(&sb, "api");
    }
}

#[test]
fn a_dependant_is_checked_out_while_its_parent_is_tested() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.referee(&gate.to_string(), "");
    sb.run_plan("jobs: [{name: a, prompt: echo made > a}, {name: b, dependsOn: [a], prompt: cp a b}]");
    eventually("a spare is made", || ready(&sb).len() == 1);
    let spare = ready(&sb).remove(0);
    assert_eq!(sb.read(spare.join("a")), "made\n");

    gate.open();

    let plan = sb.await_plan("completed");
    let git_dir = sb.git_in(sb.worktree("b"), ["rev-parse", "--git-dir"]);
    assert!(git_dir.ends_with(spare.file_name().unwrap().to_str().unwrap()));
    assert_eq!(sb.git(["show", &format!("{}:b", plan.text("integrationBranch"))]), "made");
    assert!(ready(&sb).is_empty());
}
