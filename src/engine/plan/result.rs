//! A plan's result: the work on its branch, and whether that has reached its base.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use crate::{
    engine::Engine,
    git::Git,
    model::{Branch, CommitId, Integration, Job, OwnWork, Part, Plan, PlanState, Result, own_work::Standing},
};

/// The commits under `head` that the plan has to bring to its base branch.
pub(in crate::engine) async fn own_work_of_plan(
    engine: &Engine,
    git: &Git,
    plan: &Plan,
    head: &CommitId,
) -> Result<OwnWork> {
    let mut known = [std::slice::from_ref(&plan.base_commit), &plan.synced].concat();
    let mut repeats = Vec::new();
    if let Some(base) = &plan.base_branch
        && let Some(tip) = git.tip(base).await?
    {
        match &plan.landing {
            Some(part) if standing(engine, plan, part, base, &tip.commit).await? != Standing::Held => {
                repeats.push(part.work.head.clone())
            }
            landed => known.extend(landed.iter().map(|part| part.work.head.clone()).chain([tip.commit])),
        }
    }
    Ok(OwnWork { bases: git.merge_bases(head, &known).await?, head: head.clone(), repeats })
}

/// All that the plan has done, up to `head`.
pub(in crate::engine) fn whole_work(plan: &Plan, head: &CommitId) -> OwnWork {
    OwnWork::new(head.clone(), vec![plan.synced.last().unwrap_or(&plan.base_commit).clone()])
}

pub(in crate::engine) async fn standing(
    engine: &Engine,
    plan: &Plan,
    part: &Part,
    branch: &Branch,
    tip: &CommitId,
) -> Result<Standing> {
    let answers =
        engine.repositories.standings(&plan.repo, Some(branch), tip, vec![vec![part.clone()]]).await?;
    Ok(answers.into_iter().flatten().next().unwrap_or(Standing::Unknown))
}

/// Takes in what the person has done with the results of these jobs' plans: merged one by hand, taken it off its base
/// again, or deleted its branch. Returns whether any of that has happened.
pub(in crate::engine) async fn follow_results(
    engine: &Engine,
    jobs: &[Arc<Job>],
    tips: &HashMap<Branch, CommitId>,
) -> Result<bool> {
    let world = engine.state.world();
    let ids: BTreeSet<_> = jobs.iter().filter_map(|job| job.plan()).collect();
    let mut has_news = false;
    for plan in
        ids.iter().filter_map(|id| world.plans.get(id)).filter(|plan| plan.state == PlanState::Completed)
    {
        let head = tips.get(&plan.branch).or(plan.tip.as_ref());
        let by_hand = plan
            .base_branch
            .clone()
            .zip(head)
            .map(|(target, head)| Part::new(target, whole_work(plan, head), head.clone()));
        let mut is_there = plan.landing.is_some();
        let part = plan.landing.clone().or(by_hand);
        if let Some(part) = &part
            && let Some(tip) = tips.get(&part.target)
        {
            is_there = !standing(engine, plan, part, &part.target, tip).await?.is_absent();
        }
        let is_deleted = plan.awaits_landing() && !tips.contains_key(&plan.branch);
        if is_there == plan.landing.is_some() && !is_deleted {
            continue;
        }
        has_news = true;
        let record = engine.state.update(|tx| {
            match part {
                _ if tx.plans.get(&plan.id) != Some(plan) => {}
                Some(part) if is_there => tx.record_plan_landing(plan.id, part),
                _ if is_deleted => tx.edit_plan(plan.id, |plan| plan.integration = Integration::Gone),
                _ => tx.lose_plan_landing(plan.id),
            }
            Ok(())
        });
        record.await?;
    }
    Ok(has_news)
}
