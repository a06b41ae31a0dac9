//! A person's decisions on a plan and its checkpoints.

use std::sync::Arc;

use crate::{
    engine::{
        Caller, Engine,
        access::Permit,
        find::{find_job, require_live_plan},
        job::{lock::lock_recovered, refresh::fresh_world, repair::order_repair, turn::await_turn},
        owners::workspaces::WorkError,
        supervise::budget::set_budget,
        train::{land::named_commit, target::seize_landing_lock},
    },
    model::{
        budget::Budget,
        concerns::concern::summarise,
        env::Env,
        error::{Error, Reason, Result},
        failure::{Failure, FailureKind},
        id::{CommitId, JobId, Owner, PlanId},
        job::Job,
        plan::{Plan, PlanState},
        rules::{
            admission::Consent,
            checkpoint::{Checkpoint, CheckpointKind},
        },
        text,
        view::action::next_commands,
        world::World,
    },
    refuse,
    store::Write,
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
            let seen = match commit {
                Some(commit) => Some(named_commit(&engine.repositories.git(&plan.repo), &commit).await?),
                None => None,
            };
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
    let world = engine.store.world();
    let plan = world.plan(id)?;
    let approve_own = || engine.store.apply(|world, now| world.approve_plan(id, now));
    if plan.state == PlanState::Pending {
        adopt_env(engine, id, env).await?;
        approve_own().await?;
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
    adopt_env(engine, id, env).await?;
    let mut done = Vec::new();
    for checkpoint in open.iter().filter(|open| open.can_be_approved()) {
        let approved = seen.as_ref().or(checkpoint.commit);
        let Some(job) = checkpoint.job else {
            if let Some(news) = ask_again_to_finish(engine, plan, approved).await? {
                done.push(news);
                continue;
            }
            approve_own().await?;
            done.push(if checkpoint.failure.is_some() { "trying again" } else { "finishing" }.to_owned());
            continue;
        };
        let (consent, strayed) = match checkpoint.failure {
            Some(failure) => (Consent::GO_ON, &failure.files[..]),
            None => (Consent::ALL, &[][..]),
        };
        requeue(engine, plan, job, consent, strayed, approved).await?;
        done.push(match engine.store.job(job.id)?.review() {
            Some(why) => format!("\"{}\" waits for another approval: {why}", job.name),
            None if strayed.is_empty() => describe_approval(job),
            None => format!("accepted the changes of \"{}\" to {}", job.name, text::list(strayed)),
        });
    }
    Ok(done.join("; "))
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

/// If the plan's branch no longer has the files of the approved commit, the checkpoint moves on to its
/// tip, and this says what has changed.
async fn ask_again_to_finish(
    engine: &Engine,
    plan: &Plan,
    approved: Option<&CommitId>,
) -> Result<Option<String>> {
    let git = engine.repositories.git(&plan.repo);
    let (Some(approved), Some(tip)) = (approved, git.tip(&plan.branch).await?) else { return Ok(None) };
    let files: Vec<_> =
        git.changes(approved, &tip.commit).await?.into_iter().map(|change| change.path).collect();
    if files.is_empty() {
        return Ok(None);
    }
    let news = format!(
        "{} has changed since {}, in {}; approve again to finish at {}",
        plan.branch,
        approved.short(),
        text::list(&files),
        tip.commit.short()
    );
    engine.store.apply(|world, _| world.plan_mut(plan.id).map(|plan| plan.tip = Some(tip.commit))).await?;
    Ok(Some(news))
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

/// Checks the job's work afresh and queues it. A check that fails goes on record, and is also the error.
async fn requeue(
    engine: &Engine,
    plan: &Plan,
    read: &Job,
    consent: Consent,
    accept: &[String],
    approved: Option<&CommitId>,
) -> Result<()> {
    await_turn(engine, read.id).await;
    let (lock, _) = lock_recovered(engine, read.id).await?;
    let mut job = read.clone();
    job.accepted.extend_from_slice(accept);
    let work = engine
        .workspaces
        .check_work(&lock, &job, &plan.branch, approved)
        .await
        .map_err(WorkError::into_failure);
    let failure = match &work {
        Ok(work) if work.strayed.is_empty() => None,
        Ok(work) => Some(Failure::touchset(work.strayed.clone(), &job.spec.options.touch_set)),
        Err(failure) => Some(failure.clone()),
    };
    let refusal = failure.map(|failure| failure.to_error().about(format!("job \"{}\"", job.name)));
    let _queue = engine.locks.landing(&job.repo).await;
    let record = engine.store.apply(|world, now| {
        world.plan(plan.id)?.require_live()?;
        world.same_job(read)?.accepted = job.accepted;
        world.admit(read, work, consent, now)
    });
    record.await?;
    refusal.map_or(Ok(()), Err)
}

async fn retry(engine: &Engine, plan: &Plan, job: &Job, env: Env) -> Result<String> {
    job.may_retry()?;
    adopt_env(engine, plan.id, env).await?;
    if job.ready_workspace().is_some() && !job.agent_never_ran() {
        requeue(engine, plan, job, Consent::GO_ON, &[], None).await?;
        return Ok(format!("checked \"{}\" again", job.name));
    }
    let _lock = lock_recovered(engine, job.id).await?;
    engine.store.apply(|world, now| world.same_job(job)?.await_dependencies(now)).await?;
    Ok(format!("\"{}\" will start again", job.name))
}

async fn hand_back(engine: &Engine, job: &Job, note: String, env: Env) -> Result<String> {
    order_repair(engine, job.id, note, Some(env)).await?;
    Ok(format!("handed the failure back to \"{}\"", job.name))
}

fn require_touch_set_failure(job: &Job) -> Result<()> {
    let kind = job.may_repair()?.kind;
    if kind == FailureKind::Touchset {
        return Ok(());
    }
    let message = format!("relaunch is for touch set violations, and \"{}\" has a {kind}", job.name);
    Err(Reason::WrongState.because(message).hint(format!("use --repair {}", job.quoted())))
}

async fn skip(engine: &Engine, plan: &Plan, id: JobId, env: Env) -> Result<String> {
    let _queue = seize_landing_lock(engine, &plan.repo).await;
    let dropped = engine.store.update(|tx| {
        engine.environments.adopt(tx, Owner::Plan(plan.id), env);
        let now = tx.now;
        tx.skip(id, now)
    });
    Ok(format!("skipped {}", text::list(&dropped.await?)))
}

async fn adopt_env(engine: &Engine, plan: PlanId, env: Env) -> Result<()> {
    engine.store.write(Write::Env(Owner::Plan(plan), env)).await
}
