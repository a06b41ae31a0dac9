//! Applies the changed settings of a plan file to a live plan, and to its jobs that have started.

use std::sync::Arc;

use super::no_branch_to_merge_into;
use crate::{
    config::PlanDraft,
    model::{
        Agent, Finish, Job, Owner, PlanId, PlanMode, PlanState, PrePr, Reason, Result, Spec, refuse, text,
    },
    store::Tx,
};

/// `agents` are those that the file's `review.by` and `fallback` name. Returns whether the plan has changed.
pub(super) fn revise_settings(
    tx: &mut Tx,
    id: PlanId,
    draft: &PlanDraft,
    agents: &[Arc<Agent>],
) -> Result<bool> {
    let old = tx.plan(id)?.clone();
    revise_course(tx, id, draft)?;
    draft.revision.apply(&old.settings, &draft.settings, &mut tx.plan_mut(id)?.settings);
    if draft.budget.over(old.budget_use.budget) != old.budget_use.budget {
        let now = tx.now;
        tx.set_budget(Owner::Plan(id), draft.budget, now)?;
    }
    let unfinished: Vec<_> =
        tx.jobs_of(&old).filter(|job| !job.state().is_done()).map(|job| job.id).collect();
    for job in unfinished {
        let job = tx.job_mut(job)?;
        let mut spec = Spec::clone(&job.spec);
        draft.revision.apply(&old.settings, &draft.settings, &mut spec.settings);
        follow_named_agents(&mut spec, agents)?;
        job.replace_spec(spec);
    }
    Ok(*tx.plan(id)? != old)
}

/// The mode and the finish.
fn revise_course(tx: &mut Tx, id: PlanId, draft: &PlanDraft) -> Result<()> {
    let plan = tx.plan_mut(id)?;
    if let Some(finish) = draft.finish.filter(|finish| *finish != plan.finish) {
        if plan.state == PlanState::CreatingPr || plan.ticket.is_some() {
            refuse!(WrongState, "`finish` cannot change while the plan's branch is on its way");
        }
        if finish == Finish::Merge && plan.base_branch.is_none() {
            return Err(no_branch_to_merge_into());
        }
        plan.finish = finish;
        plan.failure = None;
    }
    plan.mode = draft.revision.mode.unwrap_or(plan.mode);
    if plan.mode != PlanMode::Supervisor && plan.pre_pr == PrePr::Waiting {
        plan.pre_pr = PrePr::NotReached;
    }
    Ok(())
}

/// Gives the job the definitions of the agents that its settings now name.
fn follow_named_agents(spec: &mut Spec, agents: &[Arc<Agent>]) -> Result<()> {
    let known: Vec<_> = agents.iter().chain(&spec.reviewer).chain(&spec.fallback).cloned().collect();
    let find = |name: &String| known.iter().find(|agent| agent.name == *name).cloned();
    spec.reviewer = spec.settings.review.by.as_ref().and_then(find);
    spec.fallback = spec.settings.unattended.fallback.iter().filter_map(find).collect();
    if spec.settings.unattended.sandbox {
        spec.reviewer.iter().chain(&spec.fallback).try_for_each(|agent| agent.require_sandbox())?;
    }
    Ok(())
}

/// `wanted` is the job as the file has it now. Returns whether the job has changed.
pub(super) fn revise_started(job: &mut Job, wanted: &Job, warnings: &mut Vec<String>) -> Result<bool> {
    if job.state().is_done() {
        return Ok(false);
    }
    let old = job.spec.clone();
    let new = &wanted.spec;
    if new.settings.unattended.sandbox && !old.settings.unattended.sandbox {
        let error = Reason::WrongState.because(format!("job \"{}\" has started outside a sandbox", job.name));
        return Err(error.hint("set `sandbox: true` on each job that has not started"));
    }
    let first = job.attempts.first();
    let fixed = [
        ("agent", first.is_some_and(|attempt| attempt.agent != new.agent.name)),
        ("model", first.is_some_and(|attempt| attempt.model != new.options.model)),
        ("mode", old.options.mode != new.options.mode && old.agent.name == new.agent.name),
        ("placement", old.settings.placement != new.settings.placement),
        ("worktreeSetup", old.settings.setup != new.settings.setup),
        ("auto", new.settings.auto && !old.settings.auto),
    ];
    let kept: Vec<_> =
        fixed.iter().filter(|(_, differs)| *differs).map(|(key, _)| format!("`{key}`")).collect();
    if !kept.is_empty() {
        warnings.push(format!("job \"{}\" has started, and keeps its {}", job.name, text::list(&kept)));
    }
    let mut spec = Spec::clone(&old);
    spec.options.label.clone_from(&new.options.label);
    spec.fallback.clone_from(&new.fallback);
    spec.settings.repair = new.settings.repair;
    spec.settings.on_idle = new.settings.on_idle;
    spec.settings.idle_threshold = new.settings.idle_threshold;
    spec.settings.unattended.budget = new.settings.unattended.budget;
    spec.settings.unattended.fallback.clone_from(&new.settings.unattended.fallback);
    job.replace_spec(spec);
    Ok(job.spec != old)
}
