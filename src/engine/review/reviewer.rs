//! Starts a reviewer agent on a finished job's commit, as a child job that has no target.

use std::sync::Arc;

use crate::{
    config::{JobDraft, JobFile},
    engine::{
        Caller, Engine,
        job::create::{JobFactory, free_name, lineage_under},
        owners::workspaces::WorkspaceRequest,
    },
    model::{
        Job, JobId, OnIdle, Owner, Result, Role, Spec,
        job::{Relationship, review::Submission},
        rules::reviewers::{assign_reviewer, assignment_of, awaits_reviewer},
        settings::ReviewSettings,
        view::prompt,
    },
    store::Write,
    system::blocking,
};

/// The new job is queued, and starts like any other.
pub async fn assign_step(engine: &Engine, id: JobId) -> Result<()> {
    let Ok(author) = engine.state.job(id) else { return Ok(()) };
    let Some(work) = author.submission() else { return Ok(()) };
    let made = make_reviewer(engine, &author, work).await;
    let env = engine.environments.of(Owner::Job(id)).await?;
    let record = engine.state.update(|tx| {
        let is_due = |job: &Arc<Job>| {
            awaits_reviewer(job) && assignment_of(job).is_none() && job.submission() == Some(work)
        };
        if !tx.jobs.get(&id).is_some_and(is_due) {
            return Ok(());
        }
        let now = tx.now;
        let reviewer = made.as_ref().map(|(job, ..)| job.id).map_err(|error| error.message.clone());
        assign_reviewer(tx.job_mut(id)?, work.version.tree.clone(), reviewer, now);
        let Ok((mut job, task, workspace)) = made else { return Ok(()) };
        let reviewer = job.id;
        job.set_workspace(Some(workspace.choose(tx, &job)?));
        tx.add_jobs(vec![job])?;
        tx.write(Write::Prompt(reviewer, task));
        tx.write(Write::Env(Owner::Job(reviewer), env));
        Ok(())
    });
    record.await
}

async fn make_reviewer(
    engine: &Engine,
    author: &Job,
    work: &Submission,
) -> Result<(Job, String, WorkspaceRequest)> {
    let caller = Caller { dir: author.repo.checkout.clone(), job: Some(author.id), ..Caller::default() };
    let mut factory = JobFactory::new(engine, &caller).await?;
    let world = engine.state.world();
    let task = prompt::review_task(author, &engine.state.prompt(author.id).await?, work);
    let file = JobFile {
        name: Some(free_name(&world, &author.repo, &format!("review-{}", author.name))),
        agent: author.settings().review.by.clone(),
        prompt: Some(task.clone()),
        ..JobFile::default()
    };
    let mut settings = author.settings().clone();
    settings.review = ReviewSettings::default();
    settings.on_idle = OnIdle::Nudge;
    settings.repair = 0;
    settings.unattended.fallback.clear();
    // A plan may define the agent, and the plan's file is not read again.
    factory.adopt_agents(&author.spec.reviewer);
    let lineage = Some(lineage_under(author, Relationship::Subagent));
    let role = Role::Reviewer(author.id);
    let made = blocking(move || {
        let draft = JobDraft::new(file, settings)?;
        let spec = Spec { lineage, ..factory.spec(&draft, false)? };
        Ok(factory.job_of(draft.name, spec, role))
    });
    let job = made.await?;
    let branches = engine.repositories.git(&author.repo).branches().await?;
    let commit = work.version.commit.clone();
    Ok((job, task, WorkspaceRequest::new(engine.home, &author.repo, commit, None, branches).await?))
}
