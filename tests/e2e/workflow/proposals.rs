//! `land --pr`: the review gate and the train, on top of the remote's target.

use serde_json::json;

use super::github::{GitHub, URL, flag};
use crate::sandbox::{Fields, NO_BAD_FILE, Sandbox, eventually};

#[test]
fn the_jobs_that_pass_become_one_pull_request_and_the_others_join_it_or_later_open_their_own() {
    let sb = Sandbox::new();
    let referee = sb.referee(NO_BAD_FILE, "");
    let github = GitHub::new(&sb);
    github.push_file("upstream");
    let main = sb.commit("private", "x");
    for name in ["api", "bad", "ui", "bad-too"] {
        sb.adds_file(name);
    }

    sb.mission(["land", "api", "bad", "ui", "bad-too", "--pr", "--wait"])
        .exits(3)
        .says(URL)
        .says("found bad");

    let [call] = &github.creations()[..] else { panic!("{:?}", github.calls()) };
    let head = github.tip(flag(call, "--head"));
    assert_eq!(Vec::from_iter(sb.files(&head)), [".mission.yaml", "README.md", "api", "ui", "upstream"]);
    assert_eq!(sb.git(["log", "--format=%s", &format!("origin/main..{head}")]), "ui\napi");
    assert!(flag(call, "--body").contains(&format!("Passed on the tree of {head}")));
    assert_eq!(sb.git(["rev-parse", "main"]), main);
    referee.approves(&sb, "mc/pr-api");

    sb.sh_in(sb.worktree("bad"), "git mv bad good");
    sb.mission(["land", "bad", "--wait"]).ok();
    assert!(sb.files(&github.tip(flag(call, "--head"))).contains("good"));
    assert_eq!(github.creations().len(), 1);
    github.set_facts(json!({"state": "MERGED", "headRefOid": github.tip(flag(call, "--head"))}));
    sb.mission(["prs", "--refresh"]).ok();
    sb.await_state("api", "merged");
    eventually("the proposal's branch goes", || sb.git(["branch", "--list", "mc/pr-*"]).is_empty());
    github.set_facts(json!({}));
    sb.sh_in(sb.worktree("bad-too"), "git mv bad-too late");
    sb.mission(["land", "bad-too", "--wait"]).ok();
    assert!(sb.files(&github.tip("mc/bad-too")).contains("late"));

    sb.mission(["cleanup", "--all", "--delete-branch"]).ok();
    assert_eq!(sb.git(["branch", "--list", "mc/*"]), "");
}

#[test]
fn the_setting_sends_each_job_to_its_own_unless_it_is_refused_or_a_concern_holds_it() {
    let sb = Sandbox::new();
    sb.referee("true", "landAs: pr");
    let github = GitHub::new(&sb);

    // A refusal for one job leaves no branch and no request for the other.
    sb.git(["branch", "unpublished"]);
    sb.adds_file("fine");
    sb.mission(["launch", "web", "touch web", "--base", "unpublished"]).ok();
    sb.await_state("web", "completed");

    sb.mission(["land", "fine", "web"]).refused("NO_TARGET");

    assert_eq!(
        (sb.git(["branch", "--list", "mc/pr-*"]).as_str(), &sb.job("fine")["lands"]),
        ("", &json!(false))
    );

    sb.mission(["launch", "api", "touch api", "--land"]).ok();
    assert_eq!(sb.await_job("api", "proposed", true)["state"], "completed");
    sb.mission(["land", "api", "--wait"]).says(URL).ok();

    sb.completed("cheat", "echo 'testCommand: \"\"' > .mission.yaml");
    sb.mission(["land", "cheat", "--wait"]).exits(3).says(".mission.yaml");
    assert_eq!(sb.git_in(&github.origin, ["branch", "--list", "mc/*"]).trim(), "mc/api");

    sb.adds_file("here");
    sb.mission(["land", "here", "--local", "--wait"]).ok();
    assert!(sb.exists("here") && !sb.exists("api"));
}

#[test]
fn a_colleagues_push_is_tested_with_the_work_repaired_in_a_conflict_and_outlives_a_restore() {
    let sb = Sandbox::new();
    let overtake = sb.root.join("overtake");
    let referee =
        sb.referee(&format!("if [ -e {0} ]; then sh {0}; rm {0}; fi", overtake.display()), "repair: 1");
    let github = GitHub::new(&sb);
    sb.completed("api", "touch api; if grep -qs '<<<' shared; then echo both > shared; fi");
    sb.mission(["land", "api", "--pr", "--wait"]).ok();

    let push = "git clone -qb mc/api origin.git other; cd other; touch theirs; git add -A; git commit -qm theirs; git push -q";
    sb.write(&overtake, format!("cd {}; {push}", sb.root.display()));
    sb.write(sb.worktree("api").join("more"), "x");
    sb.mission(["land", "api", "--wait"]).ok();

    let files = sb.files(&github.tip("mc/api"));
    assert!(["api", "more", "theirs"].iter().all(|file| files.contains(*file)), "{files:?}");
    assert_eq!(referee.runs.count(), 3);

    sb.sh("cd ../other; git pull -q; echo theirs > shared; git add -A; git commit -qm theirs; git push -q");
    let theirs = github.tip("mc/api");

    sb.write(sb.worktree("api").join("shared"), "mine\n");
    sb.mission(["land", "api", "--wait"]).ok();
    sb.mission(["cleanup", "api"]).ok();
    sb.mission(["restore", "api"]).ok();
    sb.write(sb.worktree("api").join("last"), "x");
    sb.mission(["land", "api", "--wait"]).ok();

    let head = github.tip("mc/api");
    sb.git(["merge-base", "--is-ancestor", &theirs, &head]);
    assert_eq!(["shared", "last"].map(|file| sb.git(["show", &format!("{head}:{file}")])), ["both", "x"]);
}

#[test]
fn a_long_outage_is_shown_and_outlasted() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let github = GitHub::new(&sb);
    sb.adds_file("api");
    github.before("create", "echo 'HTTP 502' >&2; exit 1");
    sb.mission(["land", "api", "--pr", "--wait"]).exits(3).says("keeps trying").says("HTTP 502");
    github.before("create", "");
    sb.await_job("api", "proposed", true);
}

#[test]
fn a_failed_push_or_gh_call_is_shown_and_can_be_tried_again() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let github = GitHub::new(&sb);
    sb.adds_file("api");
    github.before("create", "echo 'HTTP 401' >&2; exit 1");
    sb.mission(["land", "api", "--pr", "--wait"]).exits(3).says("HTTP 401");
    github.before("create", "");
    github.push_file("upstream");
    sb.mission(["land", "api", "--wait"]).says(URL).ok();
    assert!(sb.files(&github.tip("mc/api")).contains("upstream"));

    sb.adds_file("ui");
    sb.git(["branch", "unpushed"]);
    sb.mission(["land", "ui", "--pr", "--into", "unpushed"]).exits(1).says("origin has no branch unpushed");
}

#[test]
fn a_job_has_merged_only_as_far_as_the_merged_head_holds_its_work() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let github = GitHub::new(&sb);
    sb.adds_file("api");
    sb.mission(["land", "api", "--pr", "--wait"]).ok();
    let first = github.tip("mc/api");
    sb.write(sb.worktree("api").join("late"), "x");
    sb.mission(["land", "api", "--wait"]).ok();

    github.set_facts(json!({"state": "MERGED", "headRefOid": first}));
    sb.mission(["prs", "--refresh"]).ok();

    sb.await_state("api", "needs_rebase");
    sb.mission(["revert", "api"]).exits(1).says("main holds none of the work");
}

#[test]
fn a_head_that_was_rewritten_counts_if_it_has_the_changes() {
    for (rewrite, state) in
        [("git commit -q --amend -m reworded", "merged"), ("git reset -q --hard HEAD~", "completed")]
    {
        let sb = Sandbox::new();
        let github = GitHub::new(&sb);
        sb.adds_file("api");
        sb.mission(["pr", "api"]).ok();
        sb.sh(&format!("git clone -qb mc/api ../origin.git ../other; cd ../other; {rewrite}; git push -qf"));

        github.set_facts(json!({"state": "MERGED", "headRefOid": github.tip("mc/api")}));
        sb.mission(["prs", "--refresh"]).ok();

        if state == "completed" {
            assert!(
                sb.await_job("api", "attention", "warning")
                    .text("attentionReason")
                    .contains("without its work")
            );
        }
        sb.await_state("api", state);
    }
}

#[test]
fn work_that_is_withdrawn_after_its_tests_is_not_pushed() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let github = GitHub::new(&sb);
    let gate = sb.gate();
    sb.adds_file("api");
    sb.adds_file("ui");
    sb.launch("slow", &format!("{gate}; touch slow"));
    sb.mission(["land", "api", "ui", "slow", "--pr"]).ok();
    sb.await_state("api", "completed");

    sb.mission(["land", "api", "--cancel"]).ok();
    gate.open();

    sb.await_job("slow", "proposed", true);
    assert_eq!(
        Vec::from_iter(sb.files(&github.tip("mc/api-and-more"))),
        [".mission.yaml", "README.md", "slow", "ui"]
    );
}
