//! People's own tools around mission: git-lfs, ssh signing, other shells and tmux versions, a sandbox.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, eventually, first_and_repair, peers};

#[test]
#[ignore = "needs scripts/test --peers"]
fn lfs_files_are_whole_in_worktrees_and_slots_and_pointers_in_commits() {
    let sb = Sandbox::new();
    sb.sh("git lfs install; git lfs track '*.bin' api; seq 1000 > old.bin; git add -A; git commit -qm lfs");
    let referee = sb.referee("grep -qx 1000 old.bin && ! grep -qs oid new.bin", "");
    sb.completed("big", "grep -qx 1000 old.bin && seq 2000 > new.bin");
    sb.mission(["cleanup", "big"]).ok();
    sb.mission(["restore", "big"]).ok();
    assert!(sb.read(sb.worktree("big").join("new.bin")).ends_with("2000\n"));

    sb.land(&["big"], 0);

    assert!(sb.git(["show", "main:new.bin"]).contains("oid sha256:"));
    assert!(sb.read("new.bin").ends_with("2000\n"));
    referee.approves(&sb, "main");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn every_commit_that_lands_is_signed_and_a_missing_key_blames_no_job() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "");
    let start = sb.git(["rev-parse", "main"]);
    sb.sh(
        r#"ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "tester@example.invalid $(cat ~/key.pub)" > ~/signers
        git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true
        git config gpg.ssh.allowedSignersFile ~/signers"#,
    );
    sb.whole_life(&referee);

    sb.completed("later", "touch later; git add later; git commit -qm later");
    sb.sh("mv ~/key ~/locked");
    sb.land(&["later"], 3);
    sb.await_failure("later", "infrastructure");
    sb.sh("mv ~/locked ~/key");
    sb.land(&["later"], 0);

    assert_eq!(sb.git(["log", "--format=%G?", &format!("{start}..main")]), "G\nG\nG\nG");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn fish_or_zsh_as_the_shell_changes_nothing() {
    for (shell, config) in [("fish", ".config/fish/config.fish"), ("zsh", ".zshenv")] {
        let mut sb = Sandbox::new();
        sb.set_env("SHELL", which::which(shell).expect(shell));
        sb.write(sb.home.join(config), "echo greetings; cd /\n");
        sb.panes_behave();
        let referee = sb.referee("true", "worktreeSetup: {commands: ['posix=1; [ $posix = 1 ]']}");
        sb.mission(["launch", "landed", "touch landed", "--land"]).ok();
        sb.await_state("landed", "merged");
        referee.approves(&sb, "main");
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_oldest_and_the_newest_tmux_work() {
    for version in ["tmux-3.2a", "tmux-newest"] {
        let sb = Sandbox::new();
        sb.use_program("tmux", peers().join(version).join("bin/tmux"));
        sb.panes_behave();
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn an_agent_wrapped_in_bubblewrap_can_write_only_its_worktree_and_still_reports() {
    let sb = Sandbox::new();
    let wrap = "bwrap --ro-bind / / --dev /dev --bind {worktree} {worktree} --unshare-net --die-with-parent";
    let agents = json!({"boxed": {"extends": "shell", "wrap": wrap.split(' ').collect::<Vec<_>>()}});
    sb.referee("true", &format!("agents: {agents}"));
    let script = "touch inside; touch ~/outside; mission report completed boxed";
    sb.mission(["launch", "api", script, "--agent", "boxed", "--land"]).ok();

    assert_eq!(sb.await_state("api", "merged")["report"].text("message"), "boxed");
    assert!(sb.exists("inside") && !sb.exists(sb.home.join("outside")));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn git_crypt_files_are_readable_in_jobs_spares_and_slots_and_encrypted_in_commits() {
    let sb = Sandbox::new();
    sb.sh("git-crypt init");
    sb.commit_files(&[
        (".gitattributes", "vault filter=git-crypt diff=git-crypt\n"),
        ("vault", "plain\n"),
        (".mission.yaml", "testCommand: grep -x plain vault\nspares: 1"),
    ]);
    sb.lands("first", "grep -x plain vault && echo first >> vault");
    eventually("a spare is ready", || !crate::spares::ready(&sb).is_empty());
    sb.lands("second", "grep -x first vault && echo second >> vault");

    assert_eq!(sb.read("vault"), "plain\nfirst\nsecond\n");
    assert!(sb.git(["cat-file", "blob", "main:vault"]).starts_with("\0GITCRYPT"));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn tests_that_fail_on_a_full_disk_blame_no_job() {
    let sb = Sandbox::new();
    // Only the daemon and its children see the small disk.
    let mount = "mount -t tmpfs -o size=4m tmpfs ../state/slots && mission daemon start";
    sb.sh(&format!("mkdir ../state/slots; unshare --mount --map-root-user sh -c '{mount}'"));
    sb.config("testCommand: test ! -e api || head -c 8000000 /dev/zero > output");

    sb.mission(["launch", "api", "touch api", "--land"]).ok();
    crate::sandbox::eventually_shows("slots is full", || sb.mission(["attention"]).text());
    assert_eq!(sb.job("api")["status"], "merging");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn commitlint_accepts_every_commit_that_lands_in_each_style() {
    let checks = crate::sandbox::peers().join("node-checks");
    let rules = checks.join("lib/node_modules/@commitlint/config-conventional/lib/index.js");
    let commitlint = format!("commitlint --config {}", rules.display());
    for style in ["merge", "squash", "rebase"] {
        let mut sb = Sandbox::new();
        sb.prepend_path(checks.join("bin"));
        sb.config(&format!("{{testCommand: 'true', repair: 1, train: {{history: {style}}}}}"));
        let start = sb.git(["rev-parse", "HEAD"]);
        sb.executable(".git/hooks/commit-msg", &format!("#!/bin/sh\nexec {commitlint} --edit \"$1\"\n"));
        let report = "A summary that is much too long for one line of a commit's body. ".repeat(3);
        sb.completed(
            "loose",
            &format!("echo one > shared; mission report completed \"{report}\" --title 'feat: one'"),
        );
        let work = "echo two > shared; git add .; git commit -qsm 'fix: two' -m 'Fixes #12'; touch leftover";
        sb.completed("repaired", &first_and_repair(work, "echo both > shared"));

        sb.land(&["loose", "repaired"], 0);
        sb.mission(["revert", "repaired", "--wait"]).ok();

        sb.sh(&format!("{commitlint} --from {start} --to main"));
    }
}
