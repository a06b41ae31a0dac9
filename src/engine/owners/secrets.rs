//! Gathers the secrets that a job or a test run is given: in its environment, its copied files and its commands.

use std::path::{Path, PathBuf};

use super::environments::Environments;
use crate::{
    git::provide,
    model::{
        Env, Job, Owner, Recipe, Result,
        concerns::suspect::{self, MAX_SECRET},
        secrets::{SecretSources, Secrets},
        services::Server,
    },
    system::blocking,
};

const MAX_PROVIDED: usize = 1000;

impl Environments {
    pub async fn secrets(&self, job: &Job) -> Result<Secrets> {
        let envs = [self.of(Owner::Job(job.id)).await?, self.own().clone()];
        let job = job.clone();
        blocking(move || {
            let mut sources = sources_of(&envs, job.recipe(), &job.repo.checkout, provided_to(&job));
            sources.add_text("a set-up command", &job.settings().setup.commands.join("\n"));
            for agent in [&job.spec.agent].into_iter().chain(&job.spec.reviewer).chain(&job.spec.fallback) {
                agent.env.iter().for_each(|(name, value)| sources.add_variable(name, value));
                sources
                    .add_text("its agent's command", &[&agent.wrap[..], &agent.command].concat().join(" "));
            }
            Ok(sources.finish())
        })
        .await
    }
}

/// It blocks.
pub fn of_test_run(env: Env, recipe: &Recipe, checkout: &Path) -> Secrets {
    let patterns = recipe.setup.copy.iter().chain(&recipe.setup.link);
    sources_of(
        &[env],
        recipe,
        checkout,
        patterns.flat_map(|pattern| provide::matches(checkout, pattern)).collect(),
    )
    .finish()
}

fn sources_of(envs: &[Env], recipe: &Recipe, checkout: &Path, mut provided: Vec<PathBuf>) -> SecretSources {
    let mut sources = SecretSources::default();
    envs.iter().flat_map(Env::iter).for_each(|(name, value)| sources.add_variable(name, value));
    sources.add_text("the test command", &recipe.command_line());
    sources.add_text("a teardown command", &recipe.setup.teardown.join("\n"));
    for service in recipe.setup.services.iter().flatten() {
        if let Server::Own(own) = &service.server {
            own.env.iter().for_each(|(name, value)| sources.add_variable(name, value));
            sources.add_text("a service's command", &own.run);
        }
    }
    sources.add_text("`train.wrap`", &recipe.wrap.join(" "));
    sources.add_text("a set-up command", &recipe.setup.commands.join("\n"));
    // An agent can read the checkout's, even if it was given no copy.
    provided.push(".env".into());
    for (path, text) in texts(checkout, provided, suspect::is_for_secrets) {
        sources.add_text(&path, &text);
    }
    sources
}

pub fn provided_to(job: &Job) -> Vec<PathBuf> {
    job.workspace.iter().flat_map(|workspace| &workspace.provided).map(PathBuf::from).collect()
}

/// The path and the text of each small file under these paths of the checkout, if `is_wanted` takes its path. It blocks.
pub fn texts(checkout: &Path, mut roots: Vec<PathBuf>, is_wanted: fn(&str) -> bool) -> Vec<(String, String)> {
    roots.retain(|path| suspect::dependency_folder(&path.to_string_lossy()).is_none());
    let files = roots
        .into_iter()
        .flat_map(|path| walkdir::WalkDir::new(checkout.join(path)).into_iter().take(MAX_PROVIDED));
    // What cannot be read as text now is not recognised in a copy.
    let read = |file: walkdir::DirEntry| {
        let path = Some(file.path().strip_prefix(checkout).ok()?.display().to_string())
            .filter(|path| is_wanted(path))?;
        let is_small = file.path().metadata().is_ok_and(|facts| facts.is_file() && facts.len() <= MAX_SECRET);
        let text = is_small.then(|| std::fs::read_to_string(file.path()))?.ok()?;
        (!text.trim().is_empty()).then_some((path, text))
    };
    files.flatten().filter_map(read).collect()
}
