//! With `autoCleanup`, a plan's merged job hands its untouched files on to a later one.

use std::{fs, path::Path, time::SystemTime};

use serde_json::json;

use crate::sandbox::{Gate, Sandbox, eventually};

const FILES: [&str; 6] = ["lib/same", "lib/edited", "lib/hidden", "lib/mode", "lib/gone", "docs/page"];

/// A plan of three jobs, one at a time. The first has been cleared, and the second waits.
struct Relay {
    sb: Sandbox,
    second: Gate,
    last: Gate,
    /// When the first job's `lib/same` was written.
    written: SystemTime,
}

impl Relay {
    fn after(first_script: &str) -> Self {
        let sb = Sandbox::new();
        // Many files after ours, so that the clock ticks before git writes the index.
        sb.sh("mkdir more; for n in $(seq 1000); do echo $n > more/$n; done; git add more");
        sb.commit_files(&FILES.map(|path| (path, "old\n")));
        sb.commit(".gitignore", "*.log\n");
        sb.referee("true", "autoCleanup: true");
        let [first, second, last] = [sb.gate(), sb.gate(), sb.gate()];
        sb.run_plan(json!({"maxParallel": 1, "finish": "branch", "jobs": [
            {"name": "first", "prompt": format!("{first}; {first_script}")},
            {"name": "second", "prompt": format!("{second}; touch second")},
            {"name": "last", "prompt": format!("{last}; touch last")},
        ]}));
        first.reached();
        let worktree = sb.worktree("first");
        let written = modified(&worktree.join("lib/same"));
        first.open();
        sb.await_job("first", "worktree", "");
        eventually("its worktree is gone", || !worktree.exists());
        Self { sb, second, last, written }
    }

    /// Lets the last job start, and checks that it has just what a fresh clone has.
    /// Returns whether it was given the first job's `lib/same`.
    fn last_job_reuses_files(&self) -> bool {
        self.second.open();
        self.last.reached();
        let worktree = self.sb.worktree("last");
        let clone = self.sb.root.join("clone");
        self.sb.git_in(&worktree, ["clone", "-q", ".", clone.to_str().unwrap()]);
        let inventory = "find . -name .git -prune -o -printf '%M %p\\n' | sort; cksum lib/* docs/*";
        assert_eq!(self.sb.sh_in(&worktree, inventory), self.sb.sh_in(&clone, inventory));
        assert_eq!(self.sb.git_in(&worktree, ["status", "--porcelain", "--ignored"]), "");
        modified(&worktree.join("lib/same")) == self.written
    }
}

fn modified(file: &Path) -> SystemTime {
    fs::metadata(file).unwrap().modified().unwrap()
}

#[test]
fn only_the_files_that_a_job_never_touched_reach_the_next_one() {
    let relay = Relay::after(
        "echo new > lib/edited; rm lib/gone; chmod 600 lib/mode; echo noise > lib/build.log; mkdir empty
         git update-index --assume-unchanged lib/hidden
         cp -p lib/hidden stamp.log; echo bad > lib/hidden; touch -r stamp.log lib/hidden",
    );
    assert!(relay.last_job_reuses_files());
    relay.last.open();
    relay.sb.await_plan("completed");
}

#[test]
fn new_attributes_or_a_folder_with_other_permissions_mean_a_fresh_checkout() {
    for script in ["echo 'lib/* text eol=crlf' > .gitattributes", "chmod 711 lib; touch first"] {
        assert!(!Relay::after(script).last_job_reuses_files(), "{script}");
    }
}

#[test]
fn files_for_a_job_that_will_not_start_are_deleted() {
    let Relay { sb, .. } = Relay::after("touch first");
    let waiting = || sb.sh("find \"$MISSION_HOME\" -path '*/files/lib/same'");
    assert_ne!(waiting(), "");
    sb.mission(["plan", "cancel"]).ok();
    eventually("they are deleted", || waiting().is_empty());
}
