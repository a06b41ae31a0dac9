//! Cleanup saves all work to the trash first, and removes only what is ours.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, eventually};

const ALL_STATE: &str = "git rev-parse HEAD; git status --porcelain -uall; git diff; git diff --cached";

/// Cleans a job up with its branch, prunes all that git can, and restores it.
fn round_trip(sb: &Sandbox, name: &str) -> std::path::PathBuf {
    let worktree = sb.worktree(name);
    sb.mission(["cleanup", name, "--delete-branch"]).ok();
    assert!(!worktree.exists());
    sb.assert_nothing_created();
    sb.sh("git reflog expire --all --expire=now; git gc -q --prune=now");
    let trash = sb.json(["trash"]);
    let saved = trash.list("entries").iter().find(|entry| entry["name"] == name);
    assert!(saved.is_some_and(|entry| entry.text("ref").starts_with("refs/mission/")), "{trash:#}");
    sb.json(["restore", name])["job"].text("worktree").into()
}

#[test]
fn commits_all_kinds_of_uncommitted_files_and_a_half_done_merge_come_back() {
    let sb = Sandbox::new();
    sb.commit("doomed", "x\n");
    let work = "echo 1 > committed; git add committed; git commit -qm work; rm doomed
        echo staged > both; git add both; echo edited >> both; echo more >> README.md
        mkdir -p new/deep; echo untracked > new/deep/file; chmod +x new/deep/file; ln -s both link";
    sb.completed("api", work);
    let before = sb.sh_in(sb.worktree("api"), ALL_STATE);

    let worktree = round_trip(&sb, "api");

    assert_eq!(sb.sh_in(&worktree, ALL_STATE), before);
    assert_eq!(
        sb.sh_in(&worktree, "test -x new/deep/file; cat new/deep/file; readlink link"),
        "untracked\nboth"
    );
    sb.mission(["restore", "api"]).exits(1);

    sb.mission(["cleanup", "api", "--delete-branch"]).ok();
    sb.sh("git switch -qc other; echo theirs > README.md; git commit -qam theirs; git switch -q main");
    sb.completed(
        "web",
        "echo ours > README.md; git commit -qam ours; git merge other; echo notes >> README.md",
    );
    let before = sb.read(sb.worktree("web").join("README.md"));
    sb.git(["branch", "-D", "other"]);

    assert_eq!(sb.read(round_trip(&sb, "web").join("README.md")), before);
}

#[test]
fn a_job_whose_worktree_was_deleted_by_hand_cannot_be_resumed_and_keeps_its_commits() {
    let sb = Sandbox::new();
    for (name, begin) in [("attached", "true"), ("detached", "git switch --detach")] {
        sb.launch(name, &format!("{begin}; echo 1 > work; git add work; git commit -qm work; exit 1"));
        std::fs::remove_dir_all(sb.await_state(name, "failed").text("worktree")).unwrap();

        sb.mission(["resume", name]).exits(1).says("is gone");

        assert_eq!(sb.read(round_trip(&sb, name).join("work")), "1\n", "{name}");
        sb.mission(["cleanup", name, "--delete-branch"]).ok();
    }
}

#[test]
fn no_cleanup_drops_work_that_git_cannot_store() {
    let sb = Sandbox::new();
    sb.completed("unlinked", "echo precious > work; rm .git");
    let worktree = sb.worktree("unlinked");

    let kept = match sb.mission(["cleanup", "unlinked"]).code {
        0 => sb.json(["restore", "unlinked"])["job"].text("worktree").into(),
        _ => worktree,
    };
    assert_eq!(sb.read(kept.join("work")), "precious\n");

    sb.commit("lib/file", "tracked\n");
    let works = [
        (
            "git init -q inner; cd inner; echo 1 > work; git add work; git commit -qm work",
            "inner",
            "inner/work",
        ),
        ("mkdir lib/.git; echo work > lib/.git/notes", "lib/.git/notes", "lib/.git/notes"),
    ];
    for (name, (work, named, kept)) in ["nested", "reserved"].into_iter().zip(works) {
        sb.completed(name, work);
        assert!(sb.mission(["cleanup", name]).refused("UNSAVED_WORK").contains(named));
        assert!(sb.exists(sb.worktree(name).join(kept)));
    }

    sb.commit(".gitattributes", "*.secret filter=crypt\n");
    sb.sh("git config filter.crypt.required true; git config filter.crypt.clean false");
    sb.completed("api", "echo precious > key.secret");

    sb.mission(["cleanup", "api"]).exits(1).says("crypt");
    assert_eq!(sb.read(sb.worktree("api").join("key.secret")), "precious\n");
}

#[test]
fn running_and_queued_jobs_are_skipped_by_name_and_the_queued_one_lands() {
    let sb = Sandbox::new();
    let (_, tests) = sb.busy_train("true", "");
    sb.adds_file("queued");
    sb.adds_file("idle");
    sb.launch("busy", &sb.gate().to_string());
    sb.mission(["land", "queued"]).ok();
    let elsewhere = sb.init_repo("other");
    sb.mission_call(["launch", "far", "true"]).dir(&elsewhere).run().ok();

    sb.mission(["cleanup", "busy"]).refused("JOB_RUNNING");
    sb.mission(["cleanup", "queued"]).exits(1);
    let reply = sb.mission(["cleanup", "--all", "--json"]).json();

    assert_eq!(reply["cleaned"], json!(["idle"]));
    let skipped: Vec<_> = reply.list("skipped").iter().map(|job| job.text("name")).collect();
    assert_eq!(skipped, ["first", "queued", "busy"]);
    sb.mission_call(["status", "far"]).dir(&elsewhere).run().ok();
    tests.open();
    sb.await_state("queued", "merged");
    assert_eq!(sb.read("queued"), "queued\n");
}

#[test]
fn cleanup_leaves_the_users_own_files_pane_and_branch() {
    let sb = Sandbox::new();
    sb.sh("mkdir node_modules data; echo kept | tee node_modules/lib > data/rows");
    let own_link = format!("ln -s {}/data data", sb.repo.display());
    sb.mission(["launch", "api", &own_link, "--symlink", "node_modules"]).ok();
    sb.await_state("api", "completed");
    sb.mission(["cleanup", "api"]).ok();

    assert_eq!(sb.sh("cat node_modules/lib data/rows"), "kept\nkept");

    sb.completed("seen", "mkdir src");
    let inside = sb.worktree("seen").join("src");
    let gate = sb.gate();
    sb.tmux(["new-session", "-d", "-s", "person", "-c", inside.to_str().unwrap(), &gate.to_string()]);
    gate.reached();

    sb.mission(["cleanup", "seen"]).refused("WORKTREE_IN_USE");
    assert!(inside.exists());

    sb.tmux(["kill-session", "-t", "=person"]);
    sb.mission(["cleanup", "seen"]).ok();

    sb.completed("web", "git commit -q --allow-empty -m work; git switch -q --detach");
    sb.git(["switch", "-q", "mc/web"]);

    assert_eq!(sb.json(["cleanup", "web", "--delete-branch"]).list("keptBranches").len(), 1);
    assert_eq!(sb.git(["log", "-1", "--format=%s"]), "work");
}

#[test]
fn in_a_bare_repository_the_users_worktrees_and_branches_stay() {
    let mut sb = Sandbox::new();
    sb.referee("true", "");
    sb.sh("git clone -q --bare . ../bare.git; cd ../bare.git; git worktree add -q ../trunk main
        git worktree add -qb mc/mine ../mine; git worktree add -qb away ../away; mv ../away ../unplugged");
    sb.repo = sb.root.join("trunk");
    let theirs = || sb.sh("git worktree list --porcelain | grep -v ^HEAD; git branch");
    let before = theirs();

    sb.adds_file("mine");
    sb.land(&["mine"], 0);
    sb.mission(["cleanup", "--all", "--delete-branch"]).ok();

    eventually("only the user's own remain", || theirs() == before);
    assert_eq!(sb.sh("cat mine ../mine/README.md"), "mine\nhello");
}
