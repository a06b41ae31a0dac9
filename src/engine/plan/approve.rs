//! A person's decisions on a plan and its checkpoints.

use std::sync::Arc;

use crate::{
    engine::{
        Caller, Engine, Permit,
        find::{find_job, require_live_plan},
        job::{recover::lock_recovered, refresh::fresh_world, repair::order_repair},
        landing::{pin::requeue, request::named_commit},
        review::printed::note_printed,
        supervise::budget::set_budget,
        train::target::seize_landing_lock,
    },
    model::{
        Budget, CommitId, Consent, Env, Error, FailureKind, Job, JobId, Owner, Plan, PlanId, PlanState,
        Reason, Result, Time, World,
        concerns::concern::summarise,
        job::agent_never_ran,
        refuse,
        rules::{
            checkpoint::{Checkpoint, CheckpointKind},
            gate::Approval,
            permits,
        },
        text,
        view::action::next_commands,
    },
};

pub enum Decision {
    /// Every checkpoint that a person's word can clear, or only those that fit these.
    Approve {
        kind: Option<CheckpointKind>,
        job: Option<String>,
        /// The commit that the person has seen. `None`: the one that each checkpoint shows.
        commit: Option<String>,
    },
    /// The caps to change in the budget of the whole plan.
    Budget(Budget),
    Retry(String),
    Repair {
        job: String,
        note: String,
    },
    /// A repair, which is refused unless the job went outside its touch set.
    Relaunch {
        job: String,
        note: String,
    },
    Skip(String),
}

impl Decision {
    fn job(&self) -> Option<&str> {
        match self {
            Self::Approve { job, .. } => job.as_deref(),
            Self::Budget(_) => None,
            Self::Retry(job) | Self::Repair { job, .. } | Self::Relaunch { job, .. } | Self::Skip(job) => {
                Some(job)
            }
        }
    }
}

/// Returns the plan, and says what was done. The plan takes the caller's environment with each
/// decision, but not with one that is refused.
pub async fn approve_plan(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    decision: Decision,
) -> Result<(PlanId, String)> {
    let plan = match (name, decision.job()) {
        ("", Some(job)) => plan_holding(engine, permit, job).await?,
        _ => require_live_plan(engine, permit, name).await?,
    };
    let env = engine.environments.of_caller(permit).await?;
    let world = fresh_world(engine, Some(&plan.repo.git_dir)).await;
    let member = |name: &str| {
        let job = world.find_job(&plan.repo.git_dir, name)?;
        if job.plan() != Some(plan.id) {
            refuse!(JobNotFound, "job \"{}\" is not in the plan \"{}\"", job.name, plan.name);
        }
        Ok(job)
    };
    let done = match decision {
        Decision::Approve { kind, job, commit } => {
            let only = job.as_deref().map(member).transpose()?.map(|job| job.id);
            let seen = named_commit(&engine.repositories.git(&plan.repo), commit.as_deref()).await?;
            approve_checkpoints(engine, plan.id, kind, only, seen, env).await?
        }
        Decision::Budget(budget) => {
            set_budget(engine, permit, Owner::Plan(plan.id), budget).await?;
            format!("set its budget to {budget}")
        }
        Decision::Retry(job) => retry(engine, &plan, member(&job)?, env).await?,
        Decision::Repair { job, note } => hand_back(engine, member(&job)?, note, env).await?,
        Decision::Relaunch { job, note } => {
            require_touch_set_failure(member(&job)?)?;
            hand_back(engine, member(&job)?, note, env).await?
        }
        Decision::Skip(job) => skip(engine, &plan, member(&job)?.id, env).await?,
    };
    Ok((plan.id, done))
}

/// A job's name tells which plan is meant. One that is unknown is reported once the plan is found.
async fn plan_holding(engine: &Engine, caller: &Caller, job: &str) -> Result<Arc<Plan>> {
    let plan = find_job(engine, caller, job).await.ok().and_then(|job| job.plan());
    require_live_plan(engine, caller, &plan.map(String::from).unwrap_or_default()).await
}

async fn approve_checkpoints(
    engine: &Engine,
    id: PlanId,
    kind: Option<CheckpointKind>,
    only: Option<JobId>,
    seen: Option<CommitId>,
    env: Env,
) -> Result<String> {
    let world = engine.state.world();
    let plan = world.plan(id)?;
    if plan.state == PlanState::Pending {
        decide(engine, id, &env, |world, now| world.approve_plan(id, now)).await?;
        return Ok("started".to_owned());
    }
    let mut open = world.checkpoints(plan);
    open.retain(|open| kind.is_none_or(|kind| kind == open.kind));
    open.retain(|open| only.is_none() || only == open.job.map(|job| job.id));
    if open.len() > 1
        && let Some(seen) = &seen
    {
        open.retain(|open| open.commit == Some(seen));
        if open.is_empty() {
            let error = Reason::WrongState.because(format!("no open checkpoint is of {}", seen.short()));
            return Err(error.hint("`mission plan status` shows them"));
        }
    }
    if !open.iter().any(Checkpoint::can_be_approved) {
        return Err(cannot_approve(&world, plan, open.first()));
    }
    let mut done = Vec::new();
    let mut refused = None;
    for checkpoint in open.iter().filter(|open| open.can_be_approved()) {
        match approve_checkpoint(
            engine,
            plan,
            checkpoint,
            Approval::of(seen.clone(), checkpoint.commit),
            &env,
        )
        .await
        {
            Ok(said) => done.push(said),
            Err(error) => {
                done.push(error.message.clone());
                refused.get_or_insert(error);
            }
        }
    }
    // One refusal stops no other approval, and the error tells of them all.
    let message = done.join("; ");
    match refused {
        Some(error) => Err(Error { message, ..error }),
        None => Ok(message),
    }
}

async fn approve_checkpoint(
    engine: &Engine,
    plan: &Plan,
    checkpoint: &Checkpoint<'_>,
    approval: Approval,
    env: &Env,
) -> Result<String> {
    let Some(job) = checkpoint.job else {
        return approve_own(engine, plan, checkpoint, approval.commit(), env).await;
    };
    requeue(engine, job, env, Consent::Checkpoint, approval).await?;
    note_printed(engine, &[engine.state.job(job.id)?]).await;
    Ok(match (engine.state.job(job.id)?.review(), checkpoint.failure) {
        (Some(why), _) => format!("\"{}\" waits for another approval: {why}", job.name),
        (None, None) => describe_approval(job),
        (None, Some(strayed)) => {
            format!("accepted the changes of \"{}\" to {}", job.name, text::list(&strayed.files))
        }
    })
}

/// One approval may clear checkpoints that opened after the person last looked, so each is spelled out.
fn describe_approval(job: &Job) -> String {
    let mut text = format!("approved \"{}\"", job.name);
    if let Some(work) = job.submission() {
        text.extend(work.own_commit().map(|commit| format!(" at {}", commit.short())));
        text.extend(summarise(&work.concerns).iter().map(|concern| format!(", though {concern}")));
    }
    text
}

/// For the checkpoint that belongs to no job. If the plan's branch no longer has the files of the approved
/// commit, the checkpoint moves on to its tip, and this says what has changed.
async fn approve_own(
    engine: &Engine,
    plan: &Plan,
    checkpoint: &Checkpoint<'_>,
    approved: Option<&CommitId>,
    env: &Env,
) -> Result<String> {
    let git = engine.repositories.git(&plan.repo);
    let tip = git.tip(&plan.branch).await?.map(|tip| tip.commit).filter(|_| approved.is_some());
    let mut news = None;
    if let Some((approved, tip)) = approved.zip(tip.as_ref()) {
        let files: Vec<_> = git.changes(approved, tip).await?.into_iter().map(|change| change.path).collect();
        let (since, now) = (approved.short(), tip.short());
        let told = format!(
            "{} has changed since {since}, in {}; approve again to finish at {now}",
            plan.branch,
            text::list(&files)
        );
        news = (!files.is_empty()).then_some(told);
    }
    let approve = |world: &mut World, now| {
        world.edit_plan(plan.id, |plan| plan.tip = tip.or(plan.tip.take()));
        if news.is_none() { world.approve_plan(plan.id, now) } else { Ok(()) }
    };
    decide(engine, plan.id, env, approve).await?;
    Ok(news.unwrap_or_else(|| {
        if checkpoint.failure.is_some() { "trying again" } else { "finishing" }.to_owned()
    }))
}

fn cannot_approve(world: &World, plan: &Plan, open: Option<&Checkpoint>) -> Error {
    let Some(open) = open else {
        let error = Reason::WrongState.because(format!(
            "Nothing to approve: the plan \"{}\" is {}, and no such checkpoint is open",
            plan.name, plan.state
        ));
        return world.standstill(plan).into_iter().fold(error, Error::hint);
    };
    let name = open.job.map_or("", |job| &job.name);
    let commands = next_commands(&world.offers().for_checkpoint(open, Some(plan)));
    let error =
        Reason::WrongState.because(format!("this cannot be approved away: job \"{name}\": {}", open.message));
    error.hint(format!("run `{}`", commands.join("`, or `")))
}

async fn retry(engine: &Engine, plan: &Plan, job: &Job, env: Env) -> Result<String> {
    permits::may_retry(job)?;

    if job.ready_workspace().is_some() && !agent_never_ran(job) {
        requeue(engine, job, &env, Consent::Retry, Approval::None).await?;
        return Ok(format!("checked \"{}\" again", job.name));
    }
    let _lock = lock_recovered(engine, job.id).await?;
    decide(engine, plan.id, &env, |world, now| world.same_job(job)?.await_dependencies(now)).await?;
    Ok(format!("\"{}\" will start again", job.name))
}

async fn hand_back(engine: &Engine, job: &Job, note: String, env: Env) -> Result<String> {
    order_repair(engine, job.id, note, Some(env)).await?;
    Ok(format!("handed the failure back to \"{}\"", job.name))
}

fn require_touch_set_failure(job: &Job) -> Result<()> {
    let kind = permits::may_repair(job)?.kind;
    if kind == FailureKind::Touchset {
        return Ok(());
    }
    let message = format!("relaunch is for touch set violations, and \"{}\" has a {kind}", job.name);
    Err(Reason::WrongState.because(message).hint(format!("use --repair {}", job.quoted())))
}

async fn skip(engine: &Engine, plan: &Plan, id: JobId, env: Env) -> Result<String> {
    let _queue = seize_landing_lock(engine, &plan.repo).await;
    let dropped = decide(engine, plan.id, &env, |world, now| world.skip(id, now)).await?;
    Ok(format!("skipped {}", text::list(&dropped)))
}

/// The plan takes the environment only together with the change.
async fn decide<T>(
    engine: &Engine,
    plan: PlanId,
    env: &Env,
    change: impl FnOnce(&mut World, Time) -> Result<T>,
) -> Result<T> {
    let record = engine.state.update(|tx| {
        engine.environments.adopt(tx, Owner::Plan(plan), env.clone());
        let now = tx.now;
        change(tx, now)
    });
    record.await
}
