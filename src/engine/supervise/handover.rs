//! Stops a job's agent, and briefs the one that takes over.

use std::sync::Arc;

use crate::{
    engine::{
        Engine, Permit,
        job::{create::JobFactory, lock::lock_for},
        owners::panes::Force,
    },
    model::{
        Agent, Job, JobId, Reason, Result, Step,
        job::handover,
        view::prompt::{
            Progress, {self},
        },
    },
    system::blocking,
};

/// The agent that is to take the job over. It changes nothing.
pub(super) async fn successor(
    engine: &Engine,
    permit: &Permit,
    job: &Job,
    agent: String,
) -> Result<Arc<Agent>> {
    let mut factory = JobFactory::new(engine, permit).await?;
    // A plan may define the agent, and the plan's file is not read again.
    factory.adopt_agents(job.spec.fallback.iter().find(|known| known.name == agent));
    let to = blocking(move || factory.agent(Some(&agent))).await?;
    if job.settings().unattended.sandbox {
        to.require_sandbox()?;
    }
    if to.name == "shell" {
        let error = Reason::BadRequest.because("the agent `shell` would run the task as a script");
        return Err(error.hint("choose a coding agent"));
    }
    Ok(to)
}

pub(in crate::engine) async fn handover_step(engine: &Engine, id: JobId) -> Result<()> {
    let Some((lock, _)) = lock_for(engine, &Step::HandOver(id), id).await else { return Ok(()) };
    engine.panes.stop_agent(&lock, Force::Gently).await?;
    let job = engine.state.job(id)?;
    let Some(handover) = job.agent.handover() else { return Ok(()) };
    let brief = prompt::handover_brief(&job, handover, &progress(engine, &job).await?);
    engine.state.apply(|world, now| world.job_mut(id).map(|job| handover::complete(job, brief, now))).await
}

async fn progress(engine: &Engine, job: &Job) -> Result<Progress> {
    let screen = match job.run_id() {
        Some(run) => engine.panes.last_screen(job, run).await?,
        None => String::new(),
    };
    let from_git = async {
        let git = engine.workspaces.git_in(job).await?;
        let commits = git.own_messages(&engine.workspaces.work_on_branch(&git, job, None).await?).await?;
        let subjects = commits.into_iter().map(|commit| commit.message.subject).collect();
        Result::<_>::Ok((subjects, engine.workspaces.diff(job, true, &[]).await?.text))
    };
    // The new agent can ask git itself, and may be the one to mend a worktree that cannot be read.
    let (commits, diff_stat) = from_git.await.unwrap_or_default();
    Ok(Progress { commits, diff_stat, screen })
}
