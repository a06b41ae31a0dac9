//! A person's uncommitted work at a launch, which `--with-changes` copies into the job.

use crate::{
    config::{REPOSITORY_FILE, template::EXAMPLE_PLAN_FILE},
    engine::{Caller, Engine, owners::workspaces::WorkspaceRequest},
    git::{Git, Status},
    model::{Env, Job, Reason, Result, job::Snapshot, refuse, text},
};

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

pub(super) async fn checkout_of(engine: &Engine, caller: &Caller, env: &Env) -> Result<Git> {
    Ok(Git::new(&engine.repositories.place(&caller.dir).await?.root, env))
}

/// The untracked paths that are no part of the person's work: mission's own files, and what the job gets anyway.
pub(super) fn not_work(job: &Job) -> Vec<String> {
    let setup = &job.settings().setup;
    let provided = job.workspace.iter().flat_map(|workspace| &workspace.provided);
    let own = [REPOSITORY_FILE, EXAMPLE_PLAN_FILE].map(str::to_owned);
    own.iter().chain(&setup.copy).chain(&setup.link).chain(provided).cloned().collect()
}
