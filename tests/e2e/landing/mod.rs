//! What follows a first landing, and what must not be lost or leaked on the way.

mod again;
mod approvals;
mod plan_result;
mod secrets;
mod sequences;
mod shared_git;
mod slips;

use crate::sandbox::{Fields, Sandbox};

const COMMIT: &str = "git add -A && git commit -qm work";

fn sandbox() -> Sandbox {
    let sb = Sandbox::new();
    sb.config("testCommand: 'test ! -e red'");
    sb
}

impl Sandbox {
    /// Runs the script in the job's worktree, as its agent would, and commits.
    fn goes_on(&self, name: &str, script: &str) {
        self.sh_in(self.worktree(name), &format!("{script} && {COMMIT}"));
    }

    /// Whether `mission land` with these arguments ends with the job merged.
    fn tries_to_land(&self, args: &[&str]) -> bool {
        self.mission([&["land", "--wait"], args].concat()).code == 0
    }

    /// Lands the job, which must be held. Returns its concerns of this kind.
    #[track_caller]
    fn held_for(&self, name: &str, kind: &str) -> String {
        assert!(!self.tries_to_land(&[name]), "{name} has landed");
        let job = self.job(name);
        let concerns = job["concerns"].as_array().unwrap().iter().filter(|concern| concern["kind"] == kind);
        let said: Vec<_> =
            concerns.map(|concern| format!("{} {}", concern.text("path"), concern.text("message"))).collect();
        assert!(!said.is_empty(), "{job:#}");
        said.join("\n")
    }

    fn has(&self, branch: &str, path: &str) -> bool {
        self.files(branch).contains(path)
    }
}
