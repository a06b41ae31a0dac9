//! For when no daemon can start: says why not, and where git holds the work.

use std::{io::Write, path::Path};

use super::Check;
use crate::{git::Git, model::Env, store, system::Home};

/// `cause` is what the daemon said as it gave up.
pub async fn salvage(dir: &Path, env: &Env, home: &Home, cause: &str) -> Vec<Check> {
    let git = Git::new(dir, env);
    let mut checks = vec![why_no_daemon(home, cause)];
    match tokio::try_join!(git.our_refs(), git.worktrees()) {
        Ok((refs, worktrees)) => {
            for name in refs {
                checks
                    .push(Check::ok(if name.starts_with("refs/heads/") { "branch" } else { "trash" }, name));
            }
            // The first is the repository's own checkout.
            for worktree in worktrees.into_iter().skip(1) {
                if let Some(branch) = worktree.branch {
                    checks.push(Check::ok("worktree", format!("{} on {branch}", worktree.path.display())));
                }
            }
        }
        Err(error) => {
            checks.push(Check::failed("repository", error, "run this inside each repository that had jobs"))
        }
    }
    checks
}

fn why_no_daemon(home: &Home, cause: &str) -> Check {
    let try_to_write = || tempfile::tempfile_in(&home.state).and_then(|mut file| file.write_all(b"x"));
    if home.create().is_err() || try_to_write().is_err() {
        let fix = "make it writable, or set MISSION_HOME to a folder that is";
        return Check::problem("state folder", cause, fix);
    }
    if home.database().exists()
        && let Err(error) = store::check(&home.database())
    {
        let fix = "restore that file, upgrade mission if it is newer, or move it away to start afresh; \
                   the work listed here stays";
        return Check::problem("database", error.message, fix);
    }
    Check::problem("daemon", cause, format!("mend that; {} has more", home.log().display()))
}
