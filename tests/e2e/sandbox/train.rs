//! A test command that keeps its own record, by which the train is judged, and jobs to feed it.

use std::{collections::BTreeSet, path::PathBuf};

use serde_json::Value;

use super::{Counter, Fields, Gate, Sandbox};

/// A script that is red while a file named `bad*` exists.
pub const NO_BAD_FILE: &str =
    r#"for file in bad*; do if [ -e "$file" ]; then echo "found $file"; exit 1; fi; done"#;

/// A job's script that runs `first`, or `repair` once the job has been given feedback.
pub fn first_and_repair(first: &str, repair: &str) -> String {
    format!("if [ -z \"$MISSION_FEEDBACK\" ]; then {first}; else {repair}; fi")
}

/// A test command that counts its runs, and records each tree on which it passed.
pub struct Referee {
    pub runs: Counter,
    passed: PathBuf,
}

impl Sandbox {
    /// Commits a `.mission.yaml` whose test command runs `script`, with further `settings`.
    pub fn referee(&self, script: &str, settings: &str) -> Referee {
        let runs = self.counter();
        let passed = self.write(self.root.join("passed-trees"), "");
        // The recorded tree is made from the files that the tests see, which may differ from HEAD.
        let tree = r#"export GIT_INDEX_FILE="$TMPDIR/index.$$"; git add -A && git write-tree"#;
        let record = format!("echo $tree >> {}", passed.display());
        self.stand_in("referee", &format!("{runs}\ntree=$({tree})\n(\n{script}\n) && {record}"));
        self.config(&format!("testCommand: referee\n{settings}\n"));
        Referee { runs, passed }
    }

    /// Completes a job that adds a file of its own name.
    #[track_caller]
    pub fn adds_file(&self, name: &str) -> Value {
        self.completed(name, &format!("echo {name} > {name}"))
    }

    /// Queues jobs, in order, and expects `land --wait` to end with this status.
    #[track_caller]
    pub fn land(&self, names: &[impl AsRef<str>], status: i32) {
        self.mission(["land", "--wait"].into_iter().chain(names.iter().map(AsRef::as_ref))).exits(status);
    }

    /// Lands a job named `first`, and gives its gate once the tests are waiting at it.
    #[track_caller]
    pub fn busy_train(&self, script: &str, settings: &str) -> (Referee, Gate) {
        let gate = self.gate();
        let referee = self.referee(&format!("{gate}\n{script}"), settings);
        self.adds_file("first");
        self.mission(["land", "first"]).ok();
        gate.reached();
        self.end_burst();
        (referee, gate)
    }

    /// From now on, a job that is queued waits behind the runs that have begun, and restarts none.
    #[track_caller]
    pub fn end_burst(&self) {
        self.move_clock(std::time::Duration::from_secs(1));
    }

    /// Waits until the job has a checkpoint with this kind of failure, and gives the checkpoint.
    #[track_caller]
    pub fn await_failure(&self, name: &str, kind: &str) -> Value {
        let right = |job: &Value| job["checkpoint"]["failureKind"] == kind;
        super::wait::watch(&format!("{kind} of {name}"), || self.job(name), right)["checkpoint"].take()
    }

    /// The paths in a commit.
    #[track_caller]
    pub fn files(&self, revision: &str) -> BTreeSet<String> {
        let listed = self.git(["ls-tree", "-rz", "--name-only", revision]);
        listed.split_terminator('\0').map(str::to_owned).collect()
    }

    /// The results of the latest test runs, newest first.
    #[track_caller]
    pub fn verdicts(&self) -> Vec<String> {
        self.json(["train"]).list("verdicts").iter().map(|run| run.text("result").to_owned()).collect()
    }
}

impl Referee {
    /// Asserts that the train has moved the branch, and only ever to trees on which the tests passed.
    #[track_caller]
    pub fn approves(&self, sb: &Sandbox, branch: &str) {
        let passed = sb.read(&self.passed);
        let moves = sb.git(["log", "-g", "--format=%T %gs", branch, "--"]);
        let landings: Vec<_> = moves.lines().filter(|line| line.contains(" mission: landed")).collect();
        assert!(!landings.is_empty(), "the train never moved {branch}:\n{moves}");
        for landing in landings {
            assert!(passed.contains(&landing[..40]), "{branch} took a tree that never passed: {landing}");
        }
    }
}
