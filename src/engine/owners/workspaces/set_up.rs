//! Gives a job's new worktree what git's checkout leaves out: submodules, hooks, copies and links.

use std::{path::Path, time::SystemTime};

use crate::{
    config::profiles::PROFILES,
    engine::owners::workspaces::Workspaces,
    git::{CheckoutConfig, Git, Ignore, provide, provide::Provided, whereabouts::mark_as_jobs},
    isolation::Site,
    model::{Context, Job, Reason, Result, Setup, Time, Workspace, paths, services::choose},
    services::{self, env_files},
    system::blocking,
    toolchain,
};

/// A worktree that is whole.
pub struct SetUp {
    workspace: Workspace,
    /// What went wrong, and does not keep the job from starting.
    pub faults: Vec<String>,
}

impl SetUp {
    pub fn record(self, job: &mut Job, now: Time) {
        job.set_workspace(Some(self.workspace));
        for fault in &self.faults {
            job.warn_of_set_up(fault, now);
        }
    }
}

impl Workspaces {
    /// `inside` is git in the worktree, none of whose files is older than `files_since`.
    pub(super) async fn set_up(
        &self,
        inside: &Git,
        job: &Job,
        workspace: &Workspace,
        config: &CheckoutConfig,
        files_since: SystemTime,
    ) -> Result<SetUp> {
        mark_as_jobs(&workspace.path, job.id).or_fail(Reason::Storage, workspace.path.display())?;
        let checkout = &job.repo.checkout;
        let submodules = inside.follow_submodules(checkout, &[]).await?;
        let setup = with_implied_files(inside, job, config).await?;
        let mut ignores = generated_files(&setup, checkout, &workspace.path);
        let private = self.home.job_files(job.id);
        let site = Site::new(self.home, &job.repo, &workspace.path, private, &setup, inside.env());
        let (provided, services, warnings) = blocking({
            let checkout = checkout.clone();
            let env = inside.env().clone();
            move || {
                let provided = provide::for_job(&checkout, &site.worktree, &setup)?;
                let in_files = services::named_in(&checkout, &env_files::among(&provided.paths));
                let services = choose(setup.services.as_deref(), &[setup.ci_services, in_files].concat());
                let mut warnings = site.warn_of_missing_files(&env);
                warnings.extend(services.iter().filter_map(|service| services::lack(service, &env)));
                Ok((provided, services, warnings))
            }
        })
        .await?;
        // Build tools take output that is newer than its sources for their result.
        if provided.copies.newest.is_some_and(|newest| newest >= files_since) {
            inside.rewrite_files().await?;
        }

        let mut faults = submodules.faults;
        let unlinked = provided.unlinked.iter().map(|(path, _)| path);
        ignores.extend(provided.links.iter().chain(unlinked).map(|path| Ignore::path(path)));
        if let Err(error) = self.ignore_in_worktree(inside, job, ignores).await {
            faults.push(format!("git cannot be told to ignore what was linked or installed: {error}"));
        }
        let stash = inside.stash(&job.repo.git_dir).await?.into_iter().map(|entry| entry.commit);
        let workspace = Workspace {
            stashes: if workspace.ready { workspace.stashes.clone() } else { stash.collect() },
            warnings: link_warnings(&provided).chain(warnings).collect(),
            services,
            provided: provided.paths,
            virtualenvs: provided.copies.virtualenvs,
            is_marked: true,
            ready: true,
            ..workspace.clone()
        };
        Ok(SetUp { workspace, faults })
    }

    async fn ignore_in_worktree(&self, inside: &Git, job: &Job, ignores: Vec<Ignore>) -> Result<()> {
        let patterns = inside.not_yet_ignored(ignores).await?;
        if patterns.is_empty() {
            return Ok(());
        }
        let _shared = self.locks.worktrees(&job.repo).await;
        inside.ignore_here(&patterns).await
    }
}

/// The job's set-up, plus the files that every worktree of this repository needs.
async fn with_implied_files(inside: &Git, job: &Job, config: &CheckoutConfig) -> Result<Setup> {
    let mut setup = job.settings().setup.clone();
    let checkout = inside.within_checkout(&job.repo.checkout);
    setup.copy.extend(checkout.included_files().await?);
    // husky keeps the hooks that git runs in an ignored folder.
    if let Some(folder) = &config.hooks_in_worktree
        && job.repo.checkout.join(".git").exists()
        && job.repo.checkout.join(folder).is_dir()
        && !folder.trim_start_matches("./").starts_with(".git/")
    {
        setup.copy.extend(checkout.untracked_in(folder).await?);
    }
    let is_left_behind =
        |file: &&String| job.repo.checkout.join(file).is_file() && !inside.dir().join(file).exists();
    let instructions: Vec<_> =
        PROFILES.iter().flat_map(|agent| &agent.instructions).filter(is_left_behind).cloned().collect();
    setup.copy.extend(checkout.ignored_among(&instructions).await?);
    let links = PROFILES.iter().flat_map(|agent| &agent.links);
    setup.link.extend(links.filter(|folder| !inside.dir().join(folder).exists()).cloned());
    Ok(setup)
}

/// What installs and builds leave in a worktree, where the project tracks nothing of that name.
fn generated_files(setup: &Setup, checkout: &Path, worktree: &Path) -> Vec<Ignore> {
    let mut ignores = Vec::new();
    for (project, row) in toolchain::rows(&setup.toolchains) {
        let by_install = if project.install.is_some() { row.ecosystem.generated_by_install } else { &[] };
        let generated = row.ecosystem.generated.iter().chain(by_install);
        ignores
            .extend(generated.map(|pattern| Ignore::pattern(&toolchain::pattern_in(&project.dir, pattern))));
        // A lock file that the user has chosen not to commit is none of the job's work either.
        let lock_files = row.ecosystem.lock_files.iter().map(|name| paths::join(&project.dir, name));
        ignores
            .extend(lock_files.filter(|path| checkout.join(path).exists()).map(|path| Ignore::path(&path)));
    }
    ignores.retain(|ignore| !worktree.join(&ignore.sample).exists());
    ignores
}

fn link_warnings(provided: &Provided) -> impl Iterator<Item = String> {
    let linked =
        provided.links.iter().map(|path| format!("{path} is a link, so writes there reach your checkout"));
    let unlinked = provided.unlinked.iter().map(|(path, harm)| format!("{path} is not linked, as {harm}"));
    linked.chain(unlinked)
}
