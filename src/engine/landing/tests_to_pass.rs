//! Which tests a landing must pass, and how they are told to the person.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use crate::{
    engine::{Engine, gate::as_shown},
    git::Git,
    model::{Branch, Job, OnIdle, Point, Recipe, Result, job::Tests, text},
};

/// What each gate runs and leaves out, by repository, target and recipe. An error if it has no checks.
#[derive(Default)]
pub struct KnownGates(HashMap<(PathBuf, Branch, u64), Result<String>>);

impl KnownGates {
    /// A job keeps the tests that it started with, unless it had none or they cannot judge it.
    /// The person may have mended the settings since, and no job can change their checkout's.
    pub async fn tests_for(
        &mut self,
        engine: &Engine,
        git: &Git,
        job: &Job,
        target: &Branch,
    ) -> Result<Tests> {
        let own = job.recipe();
        let is_in_doubt =
            job.hold().and_then(|held| held.failure).is_some_and(|hold| hold.kind.may_lie_in_settings());
        if !is_in_doubt && self.require(engine, git, job, own, target).await.is_ok() {
            return Ok(job.work.request().map(|request| request.tests.clone()).unwrap_or_default());
        }
        let mut current = engine.repositories.config(&job.repo).await?.settings(OnIdle::Ask).recipe;
        self.require(engine, git, job, &current, target).await?;
        if current.written() == own.written() {
            current.checks = own.checks.clone();
        }
        Ok(Tests::Replaced(Box::new(current)))
    }

    pub fn describe(self) -> String {
        text::joined(self.0.into_values().flatten().collect::<BTreeSet<_>>(), "\n")
    }

    async fn require(
        &mut self,
        engine: &Engine,
        git: &Git,
        job: &Job,
        recipe: &Recipe,
        target: &Branch,
    ) -> Result<()> {
        let key = (job.repo.git_dir.clone(), target.clone(), recipe.fingerprint());
        if !self.0.contains_key(&key) {
            self.0.insert(key.clone(), describe_gate(engine, git, job, recipe, target).await);
        }
        self.0[&key].clone().map(drop)
    }
}

async fn describe_gate(
    engine: &Engine,
    git: &Git,
    job: &Job,
    recipe: &Recipe,
    target: &Branch,
) -> Result<String> {
    if recipe.written().is_some_and(|checks| checks.len() < 2) {
        return Ok(recipe.describe());
    }
    // A pull request's target may be on the remote alone.
    let base = &job.require_workspace()?.base;
    let tip = match git.tip(target).await? {
        Some(tip) => tip,
        None => Point { commit: base.clone(), tree: git.tree_in(&job.repo.git_dir, base).await? },
    };
    let gate = engine.repositories.detect(git, &job.repo, recipe, &tip.commit, Some(target)).await?.gate;
    gate.require_checks()?;
    Ok(as_shown(engine, &job.repo, &tip, gate).await?.describe())
}
