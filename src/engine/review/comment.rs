//! Drafts comments on lines. They are kept with the job until a review sends them.

use std::sync::Arc;

use super::show::{find_subject, work_to_review};
use crate::{
    engine::{Engine, Permit},
    model::{
        Job, JobId, Reason, Result,
        job::review::{Comment, Version},
        refuse,
        rules::permits,
        text,
    },
};

const MAX_CODE: usize = 400;

/// `comment` needs no code, which is read from the job's work. Returns all the caller's drafts.
pub async fn draft(engine: &Engine, permit: &Permit, name: &str, comment: Comment) -> Result<Vec<Comment>> {
    let (job, keeper) = subject_and_keeper(engine, permit, name).await?;
    let version = version_in_mind(engine, permit, &job).await?;
    let comment = with_code(engine, &job, &version, comment).await?;
    engine.state.update_job(keeper, |keeper, _| keeper.work.add_draft(comment)).await?;
    Ok(engine.state.job(keeper)?.work.review().drafts.clone())
}

/// Deletes the drafts on a line, and returns the rest.
pub async fn delete(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    path: &str,
    line: u32,
) -> Result<Vec<Comment>> {
    let (_, keeper) = subject_and_keeper(engine, permit, name).await?;
    let change = engine.state.update_job(keeper, |keeper, _| {
        keeper.work.delete_drafts(path, line)?;
        Ok(keeper.work.review().drafts.clone())
    });
    change.await
}

/// The job under review, and the job that keeps the caller's drafts. A reviewer agent keeps its own.
pub(super) async fn subject_and_keeper(
    engine: &Engine,
    permit: &Permit,
    name: &str,
) -> Result<(Arc<Job>, JobId)> {
    let job = find_subject(engine, permit, name).await?;
    if let Some(reviewer) = permit.reviewer().filter(|reviewer| reviewer.role.reviews() == Some(job.id)) {
        return Ok((job, reviewer.id));
    }
    permit.covers(&engine.state.world(), &job)?;
    permits::require_author(&job)?;
    let keeper = job.id;
    Ok((job, keeper))
}

/// The version whose line numbers the caller goes by.
pub(super) async fn version_in_mind(engine: &Engine, permit: &Permit, job: &Arc<Job>) -> Result<Version> {
    match &job.work.way_out().last_look {
        Some(look) if look.attempt == job.attempts.number() && permit.worker(engine.state).is_none() => {
            Ok(look.version.clone())
        }
        _ => Ok(work_to_review(engine, permit, job).await?.version),
    }
}

pub(super) async fn with_code(
    engine: &Engine,
    job: &Job,
    version: &Version,
    mut comment: Comment,
) -> Result<Comment> {
    comment.text = text::plain(&comment.text);
    Comment::validate_text(&comment.text)?;
    comment.path = comment.path.trim_start_matches("./").to_owned();
    let path = &comment.path;
    let line = comment.line;
    let git = engine.repositories.git(&job.repo);
    let had_or_has = if comment.is_on_old_side { "started from" } else { "has" };
    let mut file = None;
    if !comment.is_on_old_side {
        file = git.file_text(&job.repo.git_dir, &version.commit, path).await?;
    }
    if file.is_none() {
        comment.is_on_old_side = true;
        file = git.file_text(&job.repo.git_dir, &version.base, path).await?;
    }
    let Some(file) = file else {
        let error =
            Reason::NotFound.because(format!("the work of \"{}\" {had_or_has} no file {path:?}", job.name));
        return Err(error.hint("give the path from the repository's root"));
    };
    let Some(code) = (line as usize).checked_sub(1).and_then(|place| file.lines().nth(place)) else {
        refuse!(
            BadRequest,
            "{path} has {}, so there is no line {line}",
            text::count(file.lines().count(), "line")
        );
    };
    comment.code = text::plain(text::start(code, MAX_CODE));
    Ok(comment)
}
