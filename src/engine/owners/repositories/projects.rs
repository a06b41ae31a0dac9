//! Reads a commit's projects and its gate.

use std::{collections::VecDeque, sync::Mutex};

use super::Repositories;
use crate::{
    checks,
    checks::ToolSupply,
    config::Config,
    git::{Git, objects::Objects, provide},
    model::{
        Branch, CommitId, Context, Detected, Gate, Reason, Recipe, Repo, Result, Settings, resolve::Resolver,
        settings::Checks,
    },
    services,
    system::{blocking, lock_ignoring_poison},
    toolchain::{
        Project, Projects, Sources,
        tree::{Listing, MAX_READ, Tree},
    },
};

/// A target's tip and a candidate, for two queues.
const REMEMBERED_LISTINGS: usize = 4;
/// The parsers of shell code and expressions recurse as deep as their input nests.
const STACK_SIZE: usize = 256 << 20;

#[derive(Default)]
pub struct KnownListings(Mutex<VecDeque<(CommitId, Listing)>>);

/// What a commit's files say about how to set it up and check it.
pub struct Detection {
    pub gate: Gate,
    /// As a job's worktree installs them.
    pub toolchains: Vec<Detected>,
    /// How to make each one's lock file anew.
    pub lock_files: Vec<Resolver>,
}

impl Detection {
    /// Completes the settings of work that starts from this commit.
    pub fn add_to(&self, settings: &mut Settings, config: &Config) {
        settings.setup.set_toolchains(&self.toolchains);
        settings.setup.ci_services.clone_from(&self.gate.ci_services);
        if !config.sets_resolve() {
            settings.resolve.extend_from_slice(&self.lock_files);
        }
        if let Checks::Detected { at_start } = &mut settings.recipe.checks {
            *at_start = self.gate.commands();
        }
    }
}

impl Repositories {
    /// For work that goes to `branch`, whose tip is `commit`.
    pub async fn detect(
        &self,
        git: &Git,
        repo: &Repo,
        recipe: &Recipe,
        commit: &CommitId,
        branch: Option<&Branch>,
    ) -> Result<Detection> {
        let written = recipe.written().map(<[_]>::to_vec);
        let branch = branch.map(ToString::to_string).unwrap_or_default();
        let may_bring_tools = !recipe.wrap.is_empty() || !recipe.setup.commands.is_empty();
        let supply = if may_bring_tools { ToolSupply::Hidden } else { ToolSupply::Visible };
        let (setup, is_confined) = (recipe.setup.clone(), recipe.is_confined);
        let included = git.within(&repo.checkout).included_files().await?;
        let detect = move |projects: &Projects| {
            let Sources { checkout, env, .. } = projects.sources;
            let mut gate =
                checks::gate(projects, written.as_deref(), setup.services.as_deref(), &branch, supply);
            // What is left out because it fails in the sandbox still counts outside it.
            gate.checks.iter_mut().for_each(|check| check.tools ^= u64::from(is_confined));
            let copies =
                setup.copy.iter().chain(&included).flat_map(|pattern| provide::matches(checkout, pattern));
            let copies: Vec<_> = copies.map(|path| path.to_string_lossy().into_owned()).collect();
            let in_files = services::named_in(checkout, &services::env_files::among(&copies));
            checks::services::settle(&mut gate, setup.services.as_deref(), &in_files, |service| {
                services::lack(service, env)
            });
            Detection {
                toolchains: projects.roots().map(|project| project.detected(&gate.installs)).collect(),
                lock_files: projects.roots().filter_map(Project::lock_file_rule).collect(),
                gate,
            }
        };
        self.read_projects(git, repo, commit, detect).await
    }

    /// Asks one question of a commit's projects, off the async runtime.
    pub async fn read_projects<T: Send + 'static>(
        &self,
        git: &Git,
        repo: &Repo,
        commit: &CommitId,
        question: impl FnOnce(&Projects) -> T + Send + 'static,
    ) -> Result<T> {
        let listing = self.listing(git, repo, commit).await?;
        let (git, repo) = (git.clone(), repo.clone());
        let runtime = tokio::runtime::Handle::current();
        let answer = move || {
            let env = git.env().clone();
            let objects = std::cell::LazyCell::new(move || Objects::open(&[repo.git_dir.join("objects")]));
            let read = move |id: &str| {
                let known = objects.as_ref().and_then(|objects| objects.content(id, MAX_READ));
                known.or_else(|| runtime.block_on(git.content(id.to_owned(), MAX_READ)).ok())?.text
            };
            let tree = Tree::new(listing, read);
            question(&Projects::find(Sources { tree: &tree, checkout: &repo.checkout, env: &env }))
        };
        blocking(move || {
            let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(answer);
            let ended = thread.or_fail(Reason::Internal, "cannot read the project's files")?.join();
            ended.map_err(|_| Reason::Internal.because("cannot read the project's files"))
        })
        .await
    }

    async fn listing(&self, git: &Git, repo: &Repo, commit: &CommitId) -> Result<Listing> {
        if let Some((_, listing)) =
            lock_ignoring_poison(&self.listings.0).iter().find(|(known, _)| known == commit)
        {
            return Ok(listing.clone());
        }
        let mut files = git.files_of(&repo.git_dir, commit).await?;
        files.sort_unstable();
        let listing = Listing::from(files);
        let mut listings = lock_ignoring_poison(&self.listings.0);
        listings.push_front((commit.clone(), listing.clone()));
        listings.truncate(REMEMBERED_LISTINGS);
        Ok(listing)
    }
}
