//! Stops a job's agent, and briefs the one that takes over.

use std::sync::Arc;

use crate::{
    engine::{
        Engine,
        access::Permit,
        job::{
            create::JobFactory,
            launch::once_started,
            lock::{lock_for, lock_recovered},
        },
        owners::{panes::Force, workspaces::require_worktree},
    },
    model::{
        error::{Reason, Result},
        id::{JobId, Owner},
        job::{Handover, Job},
        view::prompt::{
            Progress, {self},
        },
        world::step::Step,
    },
    system::process::blocking,
};

pub async fn hand_over(
    engine: &Engine,
    permit: &Permit,
    id: JobId,
    agent: &str,
    note: &str,
) -> Result<Arc<Job>> {
    prompt::validate(note)?;
    let mut factory = JobFactory::new(engine, permit).await?;
    let env = factory.env.clone();
    let (lock, job) = lock_recovered(engine, id).await?;
    job.may_hand_over(engine.store.world().running_jobs())?;
    require_worktree(&job)?;
    // A plan may define the agent, and the plan's file is not read again.
    factory.adopt_agents(job.spec.fallback.iter().find(|known| known.name == agent));
    let name = agent.to_owned();
    let to = blocking(move || factory.agent(Some(&name))).await?;
    if job.settings().unattended.sandbox {
        to.require_sandbox()?;
    }
    if to.name == "shell" {
        let error = Reason::BadRequest.because("the agent `shell` would run the task as a script");
        return Err(error.hint("choose a coding agent"));
    }
    let handover = Handover { to, why: "it was asked for".to_owned(), note: note.to_owned() };
    let queue = engine.locks.landing(&job.repo).await;
    let record = engine.store.update(|tx| {
        engine.environments.adopt(tx, Owner::Job(id), env);
        let now = tx.now;
        tx.same_job(&job)?.order_handover(handover, now)
    });
    record.await?;
    drop((queue, lock));
    once_started(engine, &job).await
}

pub(in crate::engine) async fn handover_step(engine: &Engine, id: JobId) -> Result<()> {
    let Some((lock, _)) = lock_for(engine, &Step::HandOver(id), id).await else { return Ok(()) };
    engine.panes.stop_agent(&lock, Force::Gently).await?;
    let job = engine.store.job(id)?;
    let Some(handover) = &job.handover else { return Ok(()) };
    let brief = prompt::handover_brief(&job, handover, &progress(engine, &job).await?);
    engine.store.update_job(id, |job, now| job.complete_handover(brief, now)).await
}

async fn progress(engine: &Engine, job: &Job) -> Result<Progress> {
    let screen = match job.run_id() {
        Some(run) => engine.panes.last_screen(run).await?,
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
