//! Ends a review: the work is approved, or the comments go back to its agent.

use std::sync::Arc;

use super::comment::{subject_and_keeper, version_in_mind, with_code};
use crate::{
    engine::{
        Engine, Operation, Permit,
        job::{launch::once_started, recover::lock_recovered},
        landing::{
            land::{describe_landing, land},
            land_plan::{describe_plan_landing, land_plan},
            request::LandOptions,
        },
    },
    model::{
        Job, JobId, Plan, Reason, Result,
        job::review::{Comment, MAX_COMMENTS, commit_last_shown, send_review},
        refuse,
        rules::{permits, reviewers::Verdict},
        text,
    },
};

const MAX_MESSAGE: usize = 64 << 10;

pub struct Decision {
    pub verdict: Verdict,
    pub message: String,
    /// These go with the drafts. They need no code.
    pub comments: Vec<Comment>,
    /// The commit that is approved. `None`: the one that was last shown.
    pub commit: Option<String>,
    /// An approval also waives the concerns of that commit.
    pub accept: bool,
}

/// Returns the job that was reviewed, and says what was done.
pub async fn submit(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    mut decision: Decision,
) -> Result<(Arc<Job>, String)> {
    let (job, keeper) = subject_and_keeper(engine, permit, name).await?;
    decision.message = text::plain(&decision.message);
    if decision.message.len() > MAX_MESSAGE || decision.comments.len() > MAX_COMMENTS {
        refuse!(TooLarge, "a review has a message of at most 64 KiB, and at most {MAX_COMMENTS} comments");
    }
    if !decision.comments.is_empty() {
        let version = version_in_mind(engine, permit, &job).await?;
        for comment in &mut decision.comments {
            *comment = with_code(engine, &job, &version, comment.clone()).await?;
        }
    }
    let has_comments =
        !decision.comments.is_empty() || !engine.state.job(keeper)?.work.review().drafts.is_empty();
    if decision.verdict == Verdict::RequestChanges && decision.message.trim().is_empty() && !has_comments {
        let error = Reason::BadRequest.because("there is no message and no comment to send");
        return Err(error.hint("pass -m TEXT, or draft one with `mission comment`"));
    }
    let done = match decision.verdict {
        _ if keeper != job.id => give_verdict(engine, keeper, decision).await?,
        Verdict::Approve => approve(engine, permit, &job, decision).await?,
        Verdict::RequestChanges => request_changes(engine, job.id, decision).await?,
    };
    Ok((engine.state.job(job.id)?, done))
}

/// Says what was done.
pub async fn submit_for_plan(
    engine: &Engine,
    permit: &Permit,
    plan: &Plan,
    decision: Decision,
) -> Result<String> {
    if decision.verdict == Verdict::RequestChanges {
        let error = Reason::BadRequest.because(format!("the plan \"{}\" has no agent of its own", plan.name));
        return Err(error.hint("ask one of its jobs for the changes"));
    }
    permit.allows(Operation::Land)?;
    let commit = decision.commit.or(plan.looked_at.as_ref().map(ToString::to_string));
    Ok(describe_plan_landing(
        &*land_plan(engine, permit, plan, LandOptions { commit, ..LandOptions::default() }).await?,
    ))
}

async fn give_verdict(engine: &Engine, reviewer: JobId, decision: Decision) -> Result<String> {
    // A quick agent can answer before its pane is on record.
    once_started(engine, &*engine.state.job(reviewer)?).await?;
    let Decision { verdict, message, comments, .. } = decision;
    engine.state.apply(|world, now| world.give_verdict(reviewer, verdict, &message, comments, now)).await?;
    Ok("your verdict is recorded, and your task is finished".to_owned())
}

async fn approve(engine: &Engine, permit: &Permit, job: &Job, decision: Decision) -> Result<String> {
    permit.allows(Operation::Land)?;
    let Decision { accept, commit, .. } = decision;
    // Without a look at the work there is nothing that the approval could be of.
    let accept = accept && (commit.is_some() || commit_last_shown(job).is_some());
    let options = LandOptions { accept, commit, is_approval: true, ..LandOptions::default() };
    let queued = land(engine, permit, &[job.id.to_string()], options).await?;
    Ok(queued.jobs.iter().map(|job| describe_landing(&engine.state.world(), job)).collect())
}

async fn request_changes(engine: &Engine, id: JobId, decision: Decision) -> Result<String> {
    let (lock, job) = lock_recovered(engine, id).await?;
    engine.repositories.read_limits(&job.repo).await?;
    // The train may be moving the target to this job's work.
    let queue = engine.locks.landing(&job.repo).await;
    let sent = engine.state.update_job(id, |job, now| {
        permits::may_request_changes(job)?;
        let comments = [job.work.reject(), decision.comments].concat();
        send_review(job, "a person", &decision.message, &comments, now);
        Ok(comments.len())
    });
    let comments = text::count(sent.await?, "comment");
    drop((queue, lock));
    let job = once_started(engine, &job).await?;
    let afterwards = if job.work.request().is_some() { "; it lands when it completes" } else { "" };
    Ok(format!("sent the review to {}, with {comments}{afterwards}", job.name))
}
