//! Checks how a project's worktrees will be set up, without making one.

use super::Check;
use crate::{
    config::Config,
    git::{Git, INCLUDE_FILE},
    model::{
        error::Result,
        repo::Repo,
        settings::{Detected, Setup},
        text,
    },
    toolchain::{Project, Toolchain},
};

/// One check for each toolchain.
pub fn toolchains(checkout: Project, config: &Config, setup: &Setup) -> Vec<Check> {
    setup.toolchains.iter().map(|detected| toolchain(checkout, config, detected)).collect()
}

fn toolchain(checkout: Project, config: &Config, detected: &Detected) -> Check {
    let name = &detected.name;
    let possible = Toolchain::named(name).and_then(|row| row.install_command(checkout));
    match (&detected.install, possible) {
        (Some(install), _) => Check::ok("toolchain", format!("{name}; jobs and slots run `{install}`")),
        (None, None) => Check::ok("toolchain", name),
        (None, Some(_)) if config.sets_commands() => {
            Check::ok("toolchain", format!("{name}; `worktreeSetup.commands` takes the place of its install"))
        }
        (None, Some(install)) => Check::warning(
            "toolchain",
            format!("{name}, but your checkout has no dependencies installed, so worktrees get none"),
            format!("if it needs any, install them here (`{install}`), or set `worktreeSetup.commands`"),
        ),
    }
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
