//! Checks a plan, or starts it and makes its integration branch.

use std::sync::Arc;

use super::{
    draft::{PlanRequest, add_detected, enrol, make_jobs},
    lock_plan_for, no_branch_to_merge_into,
};
use crate::{
    engine::{
        Caller, Engine, Permit,
        plan::draft::draft,
        pull_request::bases::{lag, or_upstream, unpushed},
    },
    forge,
    forge::Forge,
    git::Git,
    model::{
        Branch, CommitId, Env, Failure, FailureKind, Finish, Integration, Job, Limits, Owner, Plan, PlanId,
        PlanMode, PlanState, PrePr, Reason, Result, Step, World, budget::BudgetUse, name::slug,
    },
    store::Write,
    system::{blocking, clock},
};

struct NewPlan {
    plan: Plan,
    jobs: Vec<Job>,
    prompts: Vec<String>,
    env: Env,
    limits: Limits,
    warnings: Vec<String>,
}

#[derive(PartialEq)]
enum Purpose {
    /// It must create nothing.
    Check,
    Run,
}

fn add(world: &mut World, plan: Plan, jobs: Vec<Job>) -> Result<()> {
    world.add_jobs(jobs)?;
    world.plans.insert(plan.id, Arc::new(Plan { serial: world.next_serial(), ..plan }));
    Ok(())
}

/// A world as it would be with the plan in it, and warnings.
pub async fn check_plan(
    engine: &Engine,
    caller: &Caller,
    file: &PlanRequest,
) -> Result<(World, PlanId, Vec<String>)> {
    let NewPlan { plan, jobs, mut warnings, .. } = prepare(engine, caller, file, Purpose::Check).await?;
    let mut world = World::default();
    let id = plan.id;
    let taken = World::clone(&engine.state.world()).add_jobs(jobs.clone()).err();
    warnings.extend(taken.map(|error| {
        format!("it cannot start while {}", [vec![error.message], error.hints].concat().join("; "))
    }));
    add(&mut world, Plan { state: PlanState::Pending, ..plan }, jobs).map(|()| (world, id, warnings))
}

pub async fn run_plan(engine: &Engine, permit: &Permit, file: &PlanRequest) -> Result<(PlanId, Vec<String>)> {
    if let Some(first) = engine.state.world().plan_started_by(&file.key)? {
        return Ok((first, Vec::new()));
    }
    let NewPlan { plan, jobs, prompts, env, limits, warnings } =
        prepare(engine, permit, file, Purpose::Run).await?;
    let recorded = engine.state.update(|tx| {
        if let Some(first) = tx.plan_started_by(&file.key)? {
            return Ok(first);
        }
        let id = plan.id;
        tx.limits.insert(plan.repo.git_dir.clone(), limits);
        jobs.iter().zip(prompts).for_each(|(job, prompt)| tx.write(Write::Prompt(job.id, prompt)));
        tx.write(Write::Env(Owner::Plan(id), env));
        add(tx, plan, jobs).map(|()| id)
    });
    let id = recorded.await?;
    engine.home.failpoint("plan.recorded");
    prepare_step(engine, id).await.map(|()| (id, warnings))
}

pub(in crate::engine) async fn prepare_step(engine: &Engine, id: PlanId) -> Result<()> {
    let Some((_lock, plan)) = lock_plan_for(engine, &Step::Prepare(id), id).await else { return Ok(()) };
    let git = Git::of(&plan.repo, &engine.environments.of(Owner::Plan(id)).await?);
    let made = match git.create_ref(&plan.branch.full(), &plan.base_commit).await {
        // The last daemon may have got that far.
        Err(_) if git.tip(&plan.branch).await.is_ok_and(|tip| tip.is_some()) => Ok(()),
        made => made,
    };
    engine.home.failpoint("plan.branched");
    engine
        .state
        .apply(|world, now| match made {
            Ok(()) => world.plan_mut(id).map(|plan| plan.integration = Integration::Made),
            Err(error) => world.abandon(id, Some(Failure::new(FailureKind::Infrastructure, error)), now),
        })
        .await
}

async fn prepare(engine: &Engine, caller: &Caller, file: &PlanRequest, purpose: Purpose) -> Result<NewPlan> {
    let (mut draft, mut factory) = draft(engine, caller, file).await?;
    let git = Git::new(&caller.dir, &factory.env);
    let ((mut base_commit, base_branch), remotes, blocked) = tokio::try_join!(
        find_base(&git, draft.base_branch.as_deref(), purpose),
        git.remotes(),
        git.resolve("refs/heads/mc")
    )?;
    let forge = forge::of(&git);
    let has_origin = remotes.names().any(|name| name == "origin");
    let finish =
        draft.finish.unwrap_or(if has_origin && forge.is_installed() { Finish::Pr } else { Finish::Branch });
    if let Some(branch) = base_branch.as_ref().filter(|_| finish == Finish::Pr) {
        base_commit = or_upstream(&git, base_commit, branch).await?;
    }
    let gate = add_detected(engine, &mut draft, &factory, &base_commit, base_branch.as_ref()).await?;
    let id = PlanId::from_bits(fastrand::u64(..));
    let auto = file.auto;
    let made = blocking(move || {
        let graph = draft.graph()?;
        let mut jobs = make_jobs(&draft, &mut factory, auto)?;
        let priorities: Vec<_> = draft.jobs.iter().map(|job| job.priority).collect();
        let warnings =
            enrol(&mut jobs, &priorities, &graph, (id, &draft.name), draft.settings.serialize_overlaps)?;
        Ok((draft, factory, jobs, warnings))
    });
    let (mut draft, factory, jobs, mut warnings) = made.await?;

    draft.settings.pr.follow |= file.follow;
    gate.require_checks()?;
    draft.settings.auto |= auto;

    if let Some(branch) = base_branch.as_ref().filter(|_| remotes.names().next().is_some()) {
        warnings.extend(lag(&git, &base_commit, branch).await?);
    }
    match finish {
        Finish::Merge if base_branch.is_none() => return Err(no_branch_to_merge_into()),
        Finish::Pr if remotes.names().next().is_none() || !forge.is_installed() => warnings.push(format!(
            "`finish: pr` needs a remote named origin and `{}`; without them the plan pauses at its end",
            Forge::PROGRAM
        )),
        Finish::Pr if let Some(branch) = &base_branch => {
            let base = Forge::base(&remotes, branch)?;
            if let Some(remote) = git.resolve(&base.tracking_ref()).await? {
                let carried =
                    unpushed(&git, std::slice::from_ref(&base_commit), &remote, &base.to_string()).await?;
                warnings.extend(carried.map(|carried| {
                    format!("{carried}; the plan pauses at its end until you have pushed {branch}")
                }));
            }
        }
        Finish::Merge | Finish::Branch if file.follow => {
            let error =
                Reason::BadRequest.because("this plan ends in no pull request, so there is none to follow");
            return Err(error.hint("set `finish: pr`"));
        }
        _ => {}
    }
    let now = clock::now();
    let stem = slug(&draft.name);
    let plan = Plan {
        id,
        serial: 0,
        name: draft.name,
        repo: factory.repo,
        terminal: factory.terminal,
        mode: draft.mode,
        finish,
        settings: draft.settings,
        base_branch,
        base_commit,
        synced: Vec::new(),
        tip: None,
        // A branch named `mc` forbids all that start with `mc/`.
        branch: Branch(format!("mc{}integration-{stem}-{id}", if blocked.is_some() { '-' } else { '/' })),
        integration: Integration::Intended,
        jobs: jobs.iter().map(|job| job.id).collect(),
        request: file.key.clone(),
        created: now,
        state: if draft.mode == PlanMode::Copilot { PlanState::Pending } else { PlanState::Running },
        state_since: now,
        pre_pr: PrePr::NotReached,
        failure: None,
        ticket: None,
        sync_failure: None,
        retried: None,
        test_runs: 0,
        tested: None,
        landing: None,
        looked_at: None,
        finish_before_landing: None,
        pr_attempted: false,
        pull_request: None,
        budget_use: BudgetUse::new(draft.budget),
    };
    let prompts = draft.jobs.into_iter().map(|job| job.prompt).collect();
    Ok(NewPlan { plan, jobs, prompts, env: factory.env, limits: factory.config.limits(), warnings })
}

async fn find_base(git: &Git, named: Option<&str>, purpose: Purpose) -> Result<(CommitId, Option<Branch>)> {
    let Some(name) = named else { return git.base("HEAD").await };
    if purpose == Purpose::Run {
        git.track_if_remote(name).await?;
    } else if let Some(remote) = git.only_on_remote(name).await? {
        return Ok((git.base(&remote.tracking_ref()).await?.0, Some(remote.branch)));
    }
    git.base(name).await
}
