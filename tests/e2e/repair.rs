//! Failures go back to the job's own agent, with their evidence.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, first_and_repair};
use crate::workflow::github::GitHub;

/// A script that does `first`, and in each repair saves its feedback and does `mend`.
fn agent(first: &str, mend: &str) -> String {
    let save = r#"cat "$MISSION_FEEDBACK" >> "$TMPDIR/feedback""#;
    first_and_repair(first, &format!("{save}; {mend}"))
}

#[test]
fn a_plan_with_a_conflict_a_clash_and_a_violation_completes_by_itself() {
    let sb = Sandbox::new();
    let referee =
        sb.referee("if [ -e call ] && ! cmp call name; then echo call has the old name; exit 1; fi", "");
    sb.commit("name", "old\n");
    let later = sb.gate();
    let plan = sb.run_plan(json!({"repair": 2, "maxParallel": 5, "jobs": [
        {"name": "left", "prompt": "echo left > README.md"},
        {"name": "rename", "prompt": "echo new > name"},
        {"name": "right", "prompt": agent(
            &format!("echo right > README.md; {later}"),
            "grep -q '^<<<<<<<' README.md && echo left right > README.md",
        )},
        {"name": "caller", "prompt": agent(&format!("cp name call; {later}"), "cp name call")},
        {"name": "stray", "touchSet": "mine", "prompt": agent("touch mine outside", "rm outside")},
    ]}));
    sb.await_state("left", "merged");
    sb.await_state("rename", "merged");
    later.open();

    sb.mission(["plan", "wait"]).ok();

    let branch = plan.text("integrationBranch");
    assert_eq!(
        sb.git(["show", &format!("{branch}:README.md"), &format!("{branch}:call")]),
        "left right\nnew"
    );
    assert!(!sb.files(branch).contains("outside"));
    let feedback = sb.read("../tmp/feedback");
    for evidence in ["README.md", "left", "call has the old name", "outside"] {
        assert!(feedback.contains(evidence), "{evidence} is not in:\n{feedback}");
    }
    assert_eq!(["right", "caller", "stray"].map(|name| sb.job(name)["repairs"].take()), [1; 3]);
    referee.approves(&sb, branch);
}

#[test]
fn a_conflict_leaves_its_worktree_only_once_the_markers_are_gone() {
    let sb = Sandbox::new();
    sb.referee("true", "repair: 1");
    let github = GitHub::new(&sb);
    let careless = [
        ("untouched", "true"),
        ("staged", "git add -A"),
        ("committed", "git commit -qam 'as it is'"),
        ("moved", "git mv -f README.md x; git add -A; git mv README.md moved; true"),
    ];
    for (name, mend) in careless {
        sb.completed(name, &agent(&format!("echo {name} > README.md"), mend));
    }
    sb.mission(["launch", "by-hand", "echo mine > README.md", "--repair", "0"]).ok();
    sb.await_state("by-hand", "completed");
    sb.lands("winner", "echo winner > README.md");
    let before = sb.git(["rev-parse", "main"]);

    for (name, _) in careless {
        sb.land(&[name], 3);
        if name == "committed" {
            sb.mission(["pr", name]).refused("MERGE_CONFLICT");
        }
        sb.land(&[name], 3);
        assert_eq!(sb.git(["rev-parse", "main"]), before, "{name}");
    }
    assert_eq!(sb.git_in(&github.origin, ["for-each-ref", "--format=%(refname:short)"]), "main");

    sb.land(&["by-hand"], 3);
    assert_eq!(sb.job("by-hand")["state"], "conflict");
    assert_eq!(sb.git_in(sb.worktree("by-hand"), ["status", "--porcelain"]), "");
    sb.sh_in(
        sb.worktree("by-hand"),
        "git merge main || true; echo both > README.md; git commit -qam resolved",
    );
    sb.land(&["by-hand"], 0);
    assert_eq!(sb.read("README.md"), "both\n");
}
