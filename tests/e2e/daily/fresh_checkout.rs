//! What a job does to its worktree, beside its work, reaches no later job.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn a_plans_next_job_has_just_what_a_fresh_clone_has() {
    let sb = Sandbox::new();
    sb.commit_files(&["lib/edited", "lib/hidden", "lib/mode", "lib/gone"].map(|path| (path, "old\n")));
    sb.commit(".gitignore", "*.log\n");
    sb.referee("true", "autoCleanup: true");
    let last = sb.gate();
    let untidy = "echo new > lib/edited; rm lib/gone; chmod 600 lib/mode; echo noise > lib/build.log
        git update-index --assume-unchanged lib/hidden; echo bad > lib/hidden; mkdir empty";
    sb.run_plan(json!({"finish": "branch", "jobs": [
        {"name": "first", "prompt": untidy},
        {"name": "last", "prompt": format!("{last}; touch last"), "dependsOn": ["first"]},
    ]}));
    last.reached();
    let worktree = sb.worktree("last");
    let clone = sb.root.join("clone");
    sb.git_in(&worktree, ["clone", "-q", ".", clone.to_str().unwrap()]);
    let inventory = "find . -name .git -prune -o -printf '%M %p\\n' | sort; cksum lib/*";
    assert_eq!(sb.sh_in(&worktree, inventory), sb.sh_in(&clone, inventory));
    last.open();
    sb.await_plan("completed");
}
