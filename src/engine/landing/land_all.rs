//! Lands every job whose work is finished. It takes none that a person was asked to look at first.

use super::land::{Queued, land};
use crate::{
    engine::{
        Engine, Permit, Skipped,
        job::{batch::Jobs, recover::lock_recovered, refresh::fresh_world},
        landing::request::{LandOptions, choose_land_as},
        train::target::require_target,
    },
    model::{
        Consent, Job, JobState, LandAs, Reason, Result, World, job::objection::describe_objections, refuse,
        rules::reviewers::review_requests,
    },
};

/// Also returns the finished jobs that it left out.
pub async fn land_all(
    engine: &Engine,
    permit: &Permit,
    options: LandOptions,
) -> Result<(Queued, Vec<Skipped>)> {
    if options.accept || options.commit.is_some() || options.message.is_some() {
        refuse!(BadRequest, "`accept`, `commit` and `message` are for jobs that you name");
    }
    fresh_world(engine, Some(&engine.repositories.repo(&permit.dir).await?.git_dir)).await;
    let mut ids = Vec::new();
    let mut skipped = Vec::new();
    for job in Jobs::All.find(engine, permit, is_finished).await? {
        match may_land_unseen(engine, &job, &options).await {
            Ok(()) => ids.push(job.id.to_string()),
            Err(error) => skipped.push(Skipped { name: job.name.to_string(), error }),
        }
    }
    let queued = if ids.is_empty() { Queued::default() } else { land(engine, permit, &ids, options).await? };
    Ok((queued, skipped))
}

/// Its own work is finished, and nothing is taking it anywhere.
fn is_finished(world: &World, job: &Job) -> bool {
    let has_work =
        matches!(job.state(), JobState::Completed | JobState::NeedsRebase) && !world.is_proposed(job);

    let is_on_its_way =
        world.live_plan_of(job).is_some() || job.work.request().is_some() && !world.has_ended(job);
    has_work && job.role.delivers() && !is_on_its_way
}

/// What would refuse this job alone must not refuse the others too.
async fn may_land_unseen(engine: &Engine, job: &Job, options: &LandOptions) -> Result<()> {
    let requests = review_requests(job);
    let asked = (!requests.is_empty()).then(|| describe_objections(&requests));
    if let Some(why) = job.review().or(asked.as_deref()) {
        let error = Reason::WrongState.because(format!("it waits for a review: {why}"));
        return Err(error.hint(format!("run `mission review {}`", job.quoted())));
    }
    if job.is_worktree_removed() {
        lock_recovered(engine, job.id).await?;
    }
    let land_as = choose_land_as(engine, job, options).await?;
    if options.into.is_none() {
        let target = engine.state.world().may_land(job, None, Consent::Named)?;
        if land_as == LandAs::Local {
            require_target(&engine.repositories.git(&job.repo), &target).await?;
        }
    }
    Ok(())
}
