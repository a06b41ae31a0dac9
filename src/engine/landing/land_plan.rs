//! `mission land` for the result of a plan. The plan finishes once more, to the branch that was asked for.

use std::sync::Arc;

use super::request::{LandOptions, named_commit};
use crate::{
    engine::{
        Engine, Permit,
        job::refresh::fresh_world,
        plan::result::own_work_of_plan,
        pull_request::propose::fetch_base,
        train::target::{named_branch, require_target, seize_landing_lock},
    },
    forge::{self, Forge},
    git::Git,
    model::{Branch, CommitId, Finish, LandAs, Owner, Plan, PlanId, PlanState, Reason, Result, refuse},
    store::Write,
};

pub async fn land_plan(
    engine: &Engine,
    permit: &Permit,
    plan: &Plan,
    options: LandOptions,
) -> Result<Arc<Plan>> {
    if options.message.is_some() || options.history.is_some() {
        refuse!(
            BadRequest,
            "a plan lands with the commits that its jobs have made, so it takes no message and no history style"
        );
    }
    let id = plan.id;
    let _lock = engine.locks.plan(id).await;
    let world = fresh_world(engine, Some(&plan.repo.git_dir)).await;
    let plan = world.plan(id)?;
    let env = engine.environments.of_caller(permit).await?;
    let git = Git::of(&plan.repo, &env);
    let target = world.may_land_plan(plan, named_branch(&git, options.into.as_deref()).await?)?;
    let land_as = if options.follow { LandAs::Pr } else { options.land_as.unwrap_or(plan.settings.land_as) };
    let tip = git.require_tip(&plan.branch).await?.commit;
    if let Some(named) = named_commit(&git, options.commit.as_deref()).await?.filter(|named| *named != tip) {
        let error = Reason::WrongState.because(format!(
            "{} has moved on from {} to {}",
            plan.branch,
            named.short(),
            tip.short()
        ));
        return Err(error.hint(format!("look again with `mission review {id}`")));
    }
    let mut newer_base = None;
    if land_as == LandAs::Pr {
        forge::of(&git).require()?;
        let _remote = engine.locks.remote(&plan.repo).await;
        let base = fetch_base(&git, &Forge::base(&git.remotes().await?, &target)?).await?;
        newer_base = (!git.is_ancestor(&base, &tip).await?).then_some(base);
    } else {
        require_target(&git, &target).await?;
        if has_landed(engine, &git, plan, &target, &tip).await? {
            return Ok(plan.clone());
        }
    }
    let _queue = engine.locks.landing(&plan.repo).await;
    let record = engine.state.update(|tx| {
        let now = tx.now;
        tx.may_land_plan(tx.plan(id)?, Some(target.clone()))?;
        tx.write(Write::Env(Owner::Plan(id), env));
        tx.land_plan_result(id, target, land_as, tip, now)?;
        tx.plan_mut(id)?.settings.pr.follow |= options.follow;
        // A pull request is tested as it would merge, so its base goes into the plan's branch first.
        newer_base.map_or(Ok(()), |base| tx.queue_sync(id, base, now))
    });
    record.await?;
    engine.state.world().plan(id).cloned()
}

/// It refuses a result that was reverted there.
async fn has_landed(
    engine: &Engine,
    git: &Git,
    plan: &Plan,
    target: &Branch,
    tip: &CommitId,
) -> Result<bool> {
    if plan.state != PlanState::Completed || plan.landing.as_ref().is_none_or(|part| part.target != *target) {
        return Ok(false);
    }
    let work = own_work_of_plan(engine, git, plan, tip).await?;
    if work.repeats == [tip.clone()] {
        let error =
            Reason::WrongState.because(format!("the plan \"{}\" was reverted on {target}", plan.name));
        return Err(error.hint(
            "`mission revert` of the job that reverted it, or `git revert` of that commit, brings it back",
        ));
    }
    Ok(work.is_empty())
}

pub async fn cancel_plan_landing(engine: &Engine, _permit: &Permit, id: PlanId) -> Result<Arc<Plan>> {
    // This waits for a pull request that is being opened.
    let _lock = engine.locks.plan(id).await;
    let _queue = seize_landing_lock(engine, &engine.state.world().plan(id)?.repo).await;
    engine.state.apply(|world, now| world.cancel_plan_landing(id, now)).await?;
    engine.state.world().plan(id).cloned()
}

/// Says where the plan's result is going, or where it is.
pub fn describe_plan_landing(plan: &Plan) -> String {
    let (name, base) = (&plan.name, plan.base_branch.as_deref().unwrap_or_default());
    match &plan.landing {
        _ if plan.state.is_live() && plan.finish == Finish::Pr => {
            format!("queued the plan {name} for a pull request to {base}")
        }
        _ if plan.state.is_live() => format!("queued the plan {name} for {base}"),
        Some(part) => format!("the plan {name} has landed on {}", part.target),
        None => format!("the result of the plan {name} stays on {}", plan.branch),
    }
}
