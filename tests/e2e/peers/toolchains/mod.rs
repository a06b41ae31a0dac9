//! Real projects of each toolchain, with no `.mission.yaml` and no network.

mod compiled;
mod lock_files;
mod node;
mod python;
mod reports;
mod whole_ci;

use crate::sandbox::{Fields, Sandbox};

/// A project that the user has installed and tested in their checkout.
struct Project<'a> {
    toolchain: &'a str,
    /// The detected test command, which agents also run.
    tests: &'a str,
    /// Two jobs' changes. The first breaks code that the tests reach only through the build or an install.
    breaks: &'a str,
    improves: &'a str,
    /// What a test log shows if a dependency is installed or compiled. Empty if there is none.
    cold_words: &'a str,
}

impl Project<'_> {
    /// Good work lands and broken work is ejected, first in a cold slot and then in a warm one.
    #[track_caller]
    fn is_judged_truly(&self, sb: &Sandbox) {
        sb.sh(self.tests);
        assert_eq!(sb.check("tests", &[])["detail"], format!("{} (detected)", self.tests));
        let gate = sb.check("gate", &["--tests"]);
        assert_eq!(gate["severity"], "ok", "{gate:#}");
        let before = (sb.untracked_state(), sb.read(".git/config"));

        // Each agent's own test run must see its own edit.
        let bad = |name: &str| {
            sb.is_ejected(name, &format!("touch {name}; {}; ! {}", self.breaks, self.tests));
            let train = sb.json(["train"]);
            let first = train.list("verdicts").iter().rfind(|run| run["jobs"][0] == name).unwrap();
            sb.read(first.text("logPath"))
        };
        let good = |name: &str| {
            let log = sb.lands(name, &format!("touch {name}; {}; {}", self.improves, self.tests));
            assert_eq!(sb.git(["diff", "--name-only", "--diff-filter=A", "HEAD^"]), name);
            log
        };
        self.assert_slot_was(true, &bad("bad-cold"));
        self.assert_slot_was(false, &good("good-warm"));
        let job = sb.job("good-warm");
        assert_eq!(
            (job["toolchains"][0].text("name"), job.list("warnings").len()),
            (self.toolchain, 0),
            "{job:#}"
        );

        // The slots go with the last job.
        sb.mission(["cleanup", "--all"]).ok();
        crate::sandbox::eventually("the slot goes", || sb.worktree_count() == 1);
        self.assert_slot_was(true, &good("good-cold"));
        self.assert_slot_was(false, &bad("bad-warm"));

        sb.mission(["cleanup", "--all"]).ok();
        assert_eq!((sb.untracked_state(), sb.read(".git/config")), before);
    }

    /// The same verdicts come for sandboxed jobs, whose installs and tests cannot write outside.
    #[track_caller]
    fn is_judged_in_the_sandbox(&self, sb: &Sandbox) {
        sb.user_config("{agent: shell, sandbox: true, agents: {shell: {sandboxArgs: [sh]}}}");

        let log = sb.lands("good", self.improves);
        sb.is_ejected("bad", self.breaks);

        self.assert_slot_was(true, &log);
        assert_eq!(sb.job("good").list("warnings").len(), 0);
        assert!(!sb.exists(sb.home.join("escaped")));
    }

    #[track_caller]
    fn assert_slot_was(&self, cold: bool, log: &str) {
        if !self.cold_words.is_empty() {
            assert_eq!(log.contains(self.cold_words), cold, "{log}");
        }
        assert!(!log.contains("mission: warning"), "{log}");
    }
}
