//! Checks how a project's worktrees will be set up, without making one.

use super::Check;
use crate::{
    git::{Git, INCLUDE_FILE},
    model::{Gate, Repo, Result, Setup, text},
    toolchain::{Project, Projects},
};

/// One check for each project.
pub fn toolchains(projects: &Projects, gate: &Gate, setup: &Setup) -> Vec<Check> {
    projects.roots().map(|project| toolchain(project, gate, setup)).collect()
}

fn toolchain(project: &Project, gate: &Gate, setup: &Setup) -> Check {
    let place = if project.dir.is_empty() { String::new() } else { format!(" in {}", project.dir) };
    let name = format!("{}{place}", project.toolchain.name);
    let detail = match (project.detected(&gate.installs).install, project.install_command(&gate.installs)) {
        (_, None) => name,
        _ if setup.replaces_installs => {
            format!("{name}; `worktreeSetup.commands` takes the place of its install")
        }
        (Some(install), _) => format!("{name}; jobs and slots run `{install}`"),
        (None, Some(install)) => {
            let detail = format!(
                "{name}; your checkout has no dependencies installed, so only slots get them, and jobs get none"
            );
            let fix = format!("install them here (`{install}`), or set `worktreeSetup.commands`");
            return Check::warning("toolchain", detail, fix);
        }
    };
    Check::ok("toolchain", detail)
}

/// What the gate runs, and a warning for each check that it leaves out. `shown` is the gate as earlier runs have found it.
pub fn gate(gate: &Gate, shown: &Gate) -> Vec<Check> {
    let running = gate.require_checks().map(|()| {
        let description = Gate { left_out: Vec::new(), ..shown.clone() }.describe();
        description.trim_start_matches("Tests: ").trim_start_matches("Checks: ").to_owned()
    });
    let left_out = shown.left_out.iter().map(|one| Check::warning("left out", one.describe(), ""));
    [Check::of("tests", running, "").at_most_a_warning()].into_iter().chain(left_out).collect()
}

/// What each worktree gets beside the tracked files. `None` if that is nothing.
pub async fn worktree(repo: &Repo, git: &Git, setup: &Setup) -> Result<Option<Check>> {
    let checkout = git.within(&repo.checkout);
    let mut gets = Vec::new();
    let submodules = checkout.gitlinks().await?;
    let filled = submodules.iter().filter(|link| repo.checkout.join(&link.path).join(".git").exists());
    match (filled.count(), submodules.len()) {
        (_, 0) => {}
        (filled, all) if filled == all => gets.push(text::count(all, "submodule")),
        (filled, all) => gets.push(format!("the {filled} of {all} submodules that your checkout has")),
    }
    if let Some(folder) = checkout.checkout_config(&repo.git_dir).await?.hooks_in_worktree {
        gets.push(format!("the hooks in {folder}"));
    }
    let included = checkout.included_files().await?;
    if !included.is_empty() {
        gets.push(format!("copies of {} ({INCLUDE_FILE})", text::list(&included)));
    }
    if !setup.copy.is_empty() {
        gets.push(format!("copies of {}", text::list(&setup.copy)));
    }
    if !setup.link.is_empty() {
        gets.push(format!("links to {}, where writes reach your checkout", text::list(&setup.link)));
    }
    Ok((!gets.is_empty()).then(|| Check::ok("worktrees", format!("get {}", gets.join("; ")))))
}
