//! Lands every job whose work is finished. It takes none that a person was asked to look at first.

use super::{
    land::{LandOptions, Queued, land},
    route,
    target::require_target,
};
use crate::{
    engine::{
        Engine, Skipped,
        access::Permit,
        job::{batch::Jobs, lock::lock_recovered, refresh::fresh_world},
    },
    model::{
        error::{Reason, Result},
        job::{Job, state::JobState},
        settings::LandAs,
        world::World,
    },
    refuse,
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
    let has_work = matches!(job.state(), JobState::Completed | JobState::NeedsRebase) && !job.is_proposed();
    let is_author = job.reviews.is_none() && !job.drafts_plan;
    let is_on_its_way = world.live_plan_of(job).is_some() || job.lands && world.is_moving(job);
    has_work && is_author && !is_on_its_way
}

/// What would refuse this job alone must not refuse the others too.
async fn may_land_unseen(engine: &Engine, job: &Job, options: &LandOptions) -> Result<()> {
    if let Some(why) = job.review().or(job.needs_review.as_deref()) {
        let error = Reason::WrongState.because(format!("it waits for a review: {why}"));
        return Err(error.hint(format!("run `mission review {}`", job.quoted())));
    }
    if job.is_worktree_removed() {
        lock_recovered(engine, job.id).await?;
    }
    let land_as = route::choose(engine, job, options).await?;
    if options.into.is_none() {
        let target = engine.store.world().may_land(job, None, false)?;
        if land_as == LandAs::Local {
            require_target(&engine.repositories.git(&job.repo), &target).await?;
        }
    }
    Ok(())
}
