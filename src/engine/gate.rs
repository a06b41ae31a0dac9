//! The gate of the caller's last commit: `mission test` lists it, or runs it.

use std::sync::Arc;

use tokio::sync::mpsc::{
    UnboundedReceiver, {self},
};
use tokio_util::sync::DropGuard;

use crate::{
    engine::{
        Caller, Engine, Permit,
        owners::test_runs::{Progress, TestJob, log},
    },
    git::Git,
    model::{Branch, Gate, OnIdle, Point, Recipe, Repo, Result, Scope, TestRun, refuse, train::Verdict},
};

/// The caller's last commit, and the gate that judges it.
pub(super) struct Head {
    pub repo: Repo,
    pub git: Git,
    pub recipe: Recipe,
    pub commit: Point,
    /// The commit that the gate comes from. In a job's worktree that is the job's base, and elsewhere `commit`.
    pub tip: Point,
    pub branch: Option<Branch>,
    pub gate: Gate,
}

impl Head {
    pub async fn read(engine: &Engine, caller: &Caller) -> Result<Self> {
        let place = engine.repositories.place(&caller.dir).await?;
        let repo = engine.repositories.repo(&caller.dir).await?;
        let git = Git::new(&caller.dir, &engine.environments.of_caller(caller).await?);
        let ((commit, mut branch), config) =
            tokio::try_join!(git.base("HEAD"), engine.repositories.config(&repo))?;
        let mut recipe = config.settings(OnIdle::Ask).recipe;
        let mut base = commit.clone();
        if let Some(job) = engine.repositories.job_at(&place) {
            let workspace = job.require_workspace()?;
            (recipe, base, branch) = (job.recipe().clone(), workspace.base.clone(), job.target().cloned());
            recipe.is_confined = engine.state.world().has_sandboxed_code(&job);
        }
        let gate = engine.repositories.detect(&git, &repo, &recipe, &base, branch.as_ref()).await?.gate;
        let commit = Point { tree: git.tree_in(&repo.git_dir, &commit).await?, commit };
        let tip = Point { tree: git.tree_in(&repo.git_dir, &base).await?, commit: base };
        Ok(Self { repo, git, recipe, commit, tip, branch, gate })
    }

    pub async fn shown_gate(&self, engine: &Engine) -> Result<Gate> {
        as_shown(engine, &self.repo, &self.tip, self.gate.clone()).await
    }
}

/// The gate without the checks that earlier runs on `tip` have left out.
pub(super) async fn as_shown(engine: &Engine, repo: &Repo, tip: &Point, gate: Gate) -> Result<Gate> {
    if gate.is_written {
        return Ok(gate);
    }
    Ok(engine.test_runs.history(repo, tip, &gate).await?.applied_to(gate))
}

/// It runs nothing.
pub async fn list_checks(engine: &Engine, caller: &Caller) -> Result<Gate> {
    Head::read(engine, caller).await?.shown_gate(engine).await
}

/// A run that someone follows. Dropping it stops the run.
pub struct FollowedRun {
    engine: &'static Engine,
    progress: UnboundedReceiver<Progress>,
    ended: UnboundedReceiver<TestRun>,
    _stop: DropGuard,
}

pub enum RunNews {
    Progress(Progress),
    /// With the lines of its log that tell why, unless it is green.
    Ended(Box<TestRun>, String),
}

pub async fn test_head(engine: &'static Engine, permit: &Permit) -> Result<FollowedRun> {
    let head = Head::read(engine, permit).await?;
    head.gate.require_checks()?;
    if head.gate.is_untested() {
        refuse!(NoTestCommand, "`testCommand` is empty, so there is nothing to run");
    }
    let (follower, progress) = mpsc::unbounded_channel();
    let (ends, ended) = mpsc::unbounded_channel();
    let job = TestJob {
        env: head.git.env().clone(),
        repo: head.repo,
        target: head.branch.unwrap_or_else(|| Branch("HEAD".to_owned())),
        tip: head.tip,
        candidate: head.commit,
        entries: Vec::new(),
        plan: None,
        recipe: head.recipe,
        checks: head.gate.required(None).into(),
        gate: Arc::new(head.gate),
        scope: Scope::Whole,
        only_guides: false,
        is_trial: false,
        progress: Some(follower),
    };
    let (_, stop) = engine.test_runs.start_tests(job, ends);
    Ok(FollowedRun { engine, progress, ended, _stop: stop })
}

impl FollowedRun {
    /// `None` once the run's end has been told.
    pub async fn next(&mut self) -> Option<Result<RunNews>> {
        if let Some(progress) = self.progress.recv().await {
            return Some(Ok(RunNews::Progress(progress)));
        }
        let run = self.ended.recv().await?;
        let log = self.engine.home.test_log(run.id);
        let evidence = match run.result.verdict() {
            Some(Verdict::Green) => Ok(String::new()),
            _ => log::parsed(&log).await.map(|log| log.excerpt()),
        };
        Some(evidence.map(|evidence| RunNews::Ended(Box::new(run), evidence)))
    }
}
