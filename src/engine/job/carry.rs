//! A person's uncommitted work at a launch: it is copied into the job, or they are told that it was not.

use std::{sync::Arc, time::Duration};

use crate::{
    config::{REPOSITORY_FILE, template::EXAMPLE_PLAN_FILE},
    engine::{
        Caller, Engine,
        access::Permit,
        job::launch::{Launch, launch},
        owners::workspaces::WorkspaceRequest,
    },
    git::{Git, Status},
    model::{
        env::Env,
        error::{Reason, Result},
        job::{Job, Snapshot},
        text,
    },
    refuse,
    system::clock,
};

/// In a huge checkout, a launch is not held up for longer than this to say what stayed behind.
const PATIENCE: Duration = Duration::from_secs(1);

/// Launches, and says what the person may not expect.
pub async fn launch_with_notes(
    engine: &Engine,
    permit: &Permit,
    asked: Launch,
) -> Result<(Arc<Job>, Vec<String>)> {
    let leaves_changes = !asked.with_changes && asked.base.is_none() && asked.pull_request.is_none();
    // A checkout that cannot be read is no failure of the launch.
    let checkout = checkout_of(engine, permit, engine.environments.own()).await.ok();
    let glance = if leaves_changes { checkout.map(|checkout| checkout.glance()) } else { None };
    let job = launch(engine, permit, asked).await?;
    if job.workspace.as_ref().is_some_and(|workspace| workspace.carried.is_some()) {
        let note = "your checkout still has the changes; `git stash -u` clears the way for the job to land";
        return Ok((job, vec![note.to_owned()]));
    }
    let Some(glance) = glance else { return Ok((job, Vec::new())) };
    let glance = clock::timeout(PATIENCE, glance).await;
    let has_changes = matches!(glance, Ok(Ok(glance)) if glance.has_work_beside(&not_work(&job)));
    let note = "your uncommitted changes stayed behind; --with-changes copies them into a job";
    Ok((job, Vec::from_iter(has_changes.then(|| note.to_owned()))))
}

/// The caller's uncommitted work, for a job that starts where the caller is. `None` if there is none.
pub(super) async fn uncommitted_work(
    engine: &Engine,
    caller: &Caller,
    env: &Env,
    job: &Job,
    start: &WorkspaceRequest,
) -> Result<Option<Snapshot>> {
    let git = checkout_of(engine, caller, env).await?;
    let status = git.status(&not_work(job)).await?;
    let is_adopted = start.branch.as_ref().is_some_and(|branch| start.existing.contains_key(branch));
    if is_adopted || status.head.as_ref() != Some(&start.base) {
        let error =
            Reason::BadRequest.because("your changes can go only to a job that starts from your HEAD");
        return Err(error.hint("check that commit out first, or leave out --with-changes"));
    }
    refuse_what_cannot_be_copied(&status)?;
    if !status.is_dirty() {
        return Ok(None);
    }
    let scratch = engine.repositories.scratch(&job.repo).await?;
    git.uncommitted_work(&status, &start.base, &scratch).await.map(Some)
}

fn refuse_what_cannot_be_copied(status: &Status) -> Result<()> {
    if !status.unmerged.is_empty() {
        refuse!(
            BadRequest,
            "your changes cannot be copied, as {} is in conflict",
            text::list(&status.unmerged)
        );
    }
    if !status.nested.is_empty() {
        let nested = text::list(&status.nested);
        refuse!(BadRequest, "your changes in {nested} cannot be copied, as that is a repository of its own");
    }
    Ok(())
}

async fn checkout_of(engine: &Engine, caller: &Caller, env: &Env) -> Result<Git> {
    Ok(Git::new(&engine.repositories.place(&caller.dir).await?.root, env))
}

/// The untracked paths that are no part of the person's work: mission's own files, and what the job gets anyway.
fn not_work(job: &Job) -> Vec<String> {
    let setup = &job.settings().setup;
    let provided = job.workspace.iter().flat_map(|workspace| &workspace.provided);
    let own = [REPOSITORY_FILE, EXAMPLE_PLAN_FILE].map(str::to_owned);
    own.iter().chain(&setup.copy).chain(&setup.link).chain(provided).cloned().collect()
}
