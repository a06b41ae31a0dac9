//! Adds jobs to a live plan, changes those that have not started, and applies its changed settings.
//! Its tests stay as they were, unless they cannot judge any job. What cannot change is named.

use std::collections::HashMap;

use super::{
    draft::{PlanRequest, add_detected, enrol, make_jobs},
    revise::{revise_settings, revise_started},
};
use crate::{
    config::JobDraft,
    engine::{Engine, Permit, find::require_live_plan, plan::draft::draft},
    git::Git,
    model::{Job, Owner, PlanId, Reason, Result, Settings, Spec, World, plan::graph::Graph, text},
    store::{Tx, Write},
    system::blocking,
};

/// A job as the file has it, and the prompt that the plan has under that name.
struct Entry {
    job: Job,
    draft: JobDraft,
    stored_prompt: Option<String>,
}

/// Returns the plan, what was done, and warnings.
pub async fn update_plan(
    engine: &Engine,
    permit: &Permit,
    file: &PlanRequest,
) -> Result<(PlanId, String, Vec<String>)> {
    let (mut draft, mut factory) = draft(engine, permit, file).await?;
    let plan = match require_live_plan(engine, permit, &draft.name).await {
        // A file with no name of its own was not always saved under the plan's.
        Err(_) if !draft.is_named => require_live_plan(engine, permit, "").await?,
        named => named?,
    };
    let _lock = engine.locks.plan(plan.id).await;
    let auto = file.auto || plan.settings.auto;
    if plan.settings.unattended.sandbox {
        draft.confine();
    }
    let gate =
        add_detected(engine, &mut draft, &factory, &plan.base_commit, plan.base_branch.as_ref()).await?;
    let made = blocking(move || {
        let jobs = make_jobs(&draft, &mut factory, auto)?;
        let named = draft.settings.review.by.iter().chain(&draft.settings.unattended.fallback);
        let agents = named.map(|name| factory.agent(Some(name))).collect::<Result<Vec<_>>>()?;
        Ok((jobs, agents, draft, factory.env))
    });
    let (jobs, agents, mut draft, env) = made.await?;
    let new_base = match &draft.base_branch {
        Some(name) => Git::of(&plan.repo, &env).base(name).await?.1,
        None => None,
    };
    let mut warnings = Vec::new();
    let world = engine.state.world();
    let hold = world.own_checkpoint(&plan).and_then(|held| held.failure);
    let takes_new_tests = hold.is_some_and(|hold| hold.kind.may_lie_in_settings());
    let recipe = if takes_new_tests { &draft.settings.recipe } else { &plan.settings.recipe }.clone();
    if takes_new_tests {
        gate.require_checks()?;
    }
    if !draft.settings.recipe.tests_like(&recipe) {
        warnings.push(format!(
            "a plan keeps the tests that it started with. {}",
            plan.settings.recipe.describe()
        ));
    }
    let mut entries = Vec::new();
    let known: HashMap<_, _> = world.jobs_of(world.plan(plan.id)?).map(|job| (&job.name, job.id)).collect();
    for (mut job, draft) in jobs.into_iter().zip(std::mem::take(&mut draft.jobs)) {
        let settings = Settings { recipe: recipe.clone(), ..job.settings().clone() };
        job.replace_spec(Spec { settings, ..Spec::clone(&job.spec) });
        let stored_prompt = match known.get(&job.name) {
            Some(id) => Some(engine.state.prompt(id).await?),
            None => None,
        };
        entries.push(Entry { job, draft, stored_prompt });
    }
    // New jobs call a finished plan back out of its queue.
    let _queue = engine.locks.landing(&plan.repo).await;
    let done = engine.state.update(|tx| {
        tx.write(Write::Env(Owner::Plan(plan.id), env));
        tx.plan_mut(plan.id)?.settings.recipe = recipe;
        if let Some(base) = new_base {
            tx.plan_mut(plan.id)?.change_base(base);
        }
        let done = revise(tx, plan.id, entries, draft.revision.serializes(&plan.settings), &mut warnings)?;
        let has_new_settings = revise_settings(tx, plan.id, &draft, &agents)?;
        Ok(if has_new_settings { format!("{done}, and applied its new settings") } else { done })
    });
    Ok((plan.id, done.await?, warnings))
}

fn dependency_names(world: &World, job: &Job) -> Vec<String> {
    job.depends_on().iter().filter_map(|id| world.jobs.get(id)).map(|job| job.name.to_string()).collect()
}

fn revise(
    tx: &mut Tx,
    id: PlanId,
    entries: Vec<Entry>,
    keep_apart: bool,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let plan = tx.plan(id)?.clone();
    plan.require_live()?;
    let mut jobs: Vec<_> = tx.jobs_of(&plan).cloned().collect();
    let mut wants: Vec<_> = jobs.iter().map(|job| dependency_names(tx, job)).collect();
    let mut priorities: Vec<_> =
        jobs.iter().map(|job| job.member.as_ref().map_or(0, |member| member.priority)).collect();
    // Each name is taken once, so that a duplicate in the file reaches the graph's check.
    let mut places: HashMap<_, _> = jobs.iter().map(|job| job.name.clone()).zip(0..).collect();
    let old = jobs.len();
    let mut changed = 0;
    for Entry { job, draft, stored_prompt } in entries {
        let Some(at) = places.remove(&job.name) else {
            tx.write(Write::Prompt(job.id, draft.prompt));
            jobs.push(job);
            wants.push(draft.depends_on);
            priorities.push(draft.priority);
            continue;
        };
        let known: &mut Job = &mut jobs[at];
        let same_task = stored_prompt.as_ref() == Some(&draft.prompt)
            && known.spec.options.touch_set == draft.options.touch_set
            && draft.depends_on.iter().all(|name| wants[at].contains(name));
        if known.phase.is_unstarted() {
            changed += usize::from(
                !same_task
                    || known.spec != job.spec
                    || wants[at] != draft.depends_on
                    || priorities[at] != draft.priority,
            );
            tx.write(Write::Prompt(known.id, draft.prompt));
            known.replace_spec(Spec::clone(&job.spec));
            wants[at] = draft.depends_on;
            priorities[at] = draft.priority;
        } else if !same_task {
            let error = Reason::WrongState
                .because(format!("job \"{}\" has started, so its task cannot change", known.name));
            return Err(error.hint("add a job that follows it, or use `mission send`"));
        } else {
            priorities[at] = draft.priority;
            changed += usize::from(revise_started(known, &job, warnings)?);
        }
    }
    let graph = Graph::build(
        &jobs.iter().zip(&wants).map(|(job, wants)| (&job.name, &wants[..])).collect::<Vec<_>>(),
    )?;
    warnings.extend(enrol(&mut jobs, &priorities, &graph, (id, &plan.name), keep_apart)?);
    tx.plan_mut(id)?.jobs = jobs.iter().map(|job| job.id).collect();
    let added = jobs.split_off(old);
    let done = format!("added {} and changed {changed}", text::count(added.len(), "job"));
    jobs.into_iter().for_each(|job| tx.jobs.insert(job));
    tx.add_jobs(added)?;
    tx.refuse_orphans(id).map(|()| done)
}
