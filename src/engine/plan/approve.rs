//! A person's decisions on a plan and its checkpoints.

use std::sync::Arc;

use crate::{
    engine::{Caller, Engine, job::pin::Waiver},
    model::{
        checkpoint::{Checkpoint, CheckpointKind, FailureKind},
        env::Env,
        error::{Reason, Result},
        id::{JobId, PlanId},
        job::Job,
        plan::Plan,
        state::{JobState, PlanState},
        step::Owner,
        text,
    },
    refuse,
    store::Write,
};

pub enum Decision {
    /// Whatever can be waved through, or only what fits these.
    Approve {
        kind: Option<CheckpointKind>,
        job: Option<String>,
    },
    Retry(String),
    Repair {
        job: String,
        note: String,
        touch_set_only: bool,
    },
    Skip(String),
}

impl Engine {
    /// Also says what was done.
    pub async fn approve_plan(
        &self,
        caller: &Caller,
        name: &str,
        decision: Decision,
    ) -> Result<(PlanId, String)> {
        self.refuse_workers(caller, "decide for plans")?;
        let plan = match (name, decision.job()) {
            ("", Some(job)) => self.plan_holding(caller, job).await?,
            _ => self.require_live_plan(caller, name).await?,
        };
        // The plan takes the caller's environment with each decision, and not with a refusal.
        let env = self.env_from(caller).await?;
        let world = self.fresh_world(Some(&plan.repo.git_dir)).await;
        let member = |name: &str| match world.find_job(&plan.repo.git_dir, name)? {
            job if job.plan() == Some(plan.id) => Ok(job.id),
            job => Err(Reason::JobNotFound
                .because(format!("job \"{}\" is not in the plan \"{}\"", job.name, plan.name))),
        };
        let done = match decision {
            Decision::Approve { kind, job } => {
                self.wave_through(plan.id, kind, job.as_deref().map(member).transpose()?, &env).await?
            }
            Decision::Retry(job) => self.retry(&plan, member(&job)?, &env).await?,
            Decision::Repair { job, note, touch_set_only } => {
                self.order_repair(member(&job)?, note, touch_set_only, Some(env)).await?;
                format!("handed the failure back to {job:?}")
            }
            Decision::Skip(job) => self.skip(&plan, member(&job)?, env).await?,
        };
        Ok((plan.id, done))
    }

    /// A job's name tells which plan is meant. One that is unknown is reported once the plan is found.
    async fn plan_holding(&self, caller: &Caller, job: &str) -> Result<Arc<Plan>> {
        let plan = self.find_job(caller, job).await.ok().and_then(|job| job.plan());
        self.require_live_plan(caller, &plan.map(String::from).unwrap_or_default()).await
    }

    async fn wave_through(
        &self,
        id: PlanId,
        kind: Option<CheckpointKind>,
        only: Option<JobId>,
        env: &Env,
    ) -> Result<String> {
        let world = self.store.world();
        let plan = world.plan(id)?;
        if plan.state == PlanState::Pending {
            self.adopt_env(id, env).await?;
            return self.store.apply(|world, now| world.go_on(id, now)).await.map(|()| "started".to_owned());
        }
        let mut open = world.checkpoints(plan);
        open.retain(|open| {
            kind.is_none_or(|kind| kind == open.kind)
                && only.is_none_or(|only| open.job.is_some_and(|job| job.id == only))
        });
        let can_be_approved = |open: &Checkpoint| {
            open.job.is_none() || open.failure.is_none_or(|failure| failure.kind == FailureKind::Touchset)
        };
        if open.iter().any(can_be_approved) {
            self.adopt_env(id, env).await?;
        }
        let mut done = Vec::new();
        for checkpoint in &open {
            match (checkpoint.job, checkpoint.failure) {
                (None, failure) => {
                    self.store.apply(|world, now| world.go_on(id, now)).await?;
                    done.push(if failure.is_some() { "trying again" } else { "finishing" }.to_owned());
                }
                (Some(job), None) => {
                    self.requeue(plan, job, Waiver::Review, &[]).await?;
                    done.push(format!("approved \"{}\"", job.name));
                }
                (Some(job), Some(failure)) if failure.kind == FailureKind::Touchset => {
                    self.requeue(plan, job, Waiver::Approval, &failure.files).await?;
                    done.push(format!(
                        "accepted the changes of \"{}\" to {}",
                        job.name,
                        text::list(&failure.files)
                    ));
                }
                (Some(_), Some(_)) => {}
            }
        }
        match open.first() {
            None => refuse!(
                WrongState,
                "Nothing to approve: the plan \"{}\" is {}, and no such checkpoint is open",
                plan.name,
                plan.state
            ),
            Some(first) if done.is_empty() => {
                let (name, next) =
                    (first.job.map_or("", |job| &job.name), first.next(Some(plan)).join("`, or `"));
                refuse!(
                    WrongState,
                    "this cannot be approved away: job \"{name}\": {}\nhint: run `{next}`",
                    first.message
                )
            }
            Some(_) => Ok(done.join("; ")),
        }
    }

    /// Checks the job's work afresh and queues it. A check that fails is on record, and the error.
    async fn requeue(&self, plan: &Plan, read: &Job, waiver: Waiver, accept: &[String]) -> Result<()> {
        self.await_turn(read.id).await;
        let _lock = self.lock_settled(read.id).await?;
        let mut job = read.clone();
        job.accepted.extend_from_slice(accept);
        let boarding = self.prepare_boarding(&job, Ok(plan.branch.clone()), waiver).await;
        let refusal = boarding
            .work
            .as_ref()
            .err()
            .map(|failure| failure.to_error().about(format!("job \"{}\"", job.name)));
        let _queue = self.locks.landing(&job.repo).await;
        let applied = self.store.apply(|world, now| {
            super::update::require_live(world.plan(plan.id)?)?;
            world.same_job(read)?.accepted = job.accepted.clone();
            boarding.apply(world, read, now)
        });
        applied.await.and(refusal.map_or(Ok(()), Err))
    }

    async fn retry(&self, plan: &Plan, id: JobId, env: &Env) -> Result<String> {
        let job = self.store.job(id)?;
        if job.failure.is_none() && job.hold().is_none() && job.state != JobState::NeedsRebase {
            refuse!(WrongState, "job \"{}\" is {}, so there is nothing to retry", job.name, job.state);
        }
        self.adopt_env(plan.id, env).await?;
        if job.ready_workspace().is_some() && !job.agent_never_ran() {
            self.requeue(plan, &job, Waiver::Approval, &[]).await?;
            return Ok(format!("checked \"{}\" again", job.name));
        }
        let _lock = self.lock_settled(id).await?;
        self.store.apply(|world, now| world.same_job(&job)?.move_to(JobState::WaitingDeps, now)).await?;
        Ok(format!("\"{}\" will start again", job.name))
    }

    async fn skip(&self, plan: &Plan, id: JobId, env: Env) -> Result<String> {
        let _queue = self.locks.landing(&plan.repo).await;
        let dropped = self.store.update(|tx| {
            tx.write(Write::Env(Owner::Plan(plan.id), env));
            let now = tx.now;
            tx.skip(id, now)
        });
        Ok(format!("skipped {}", text::list(&dropped.await?)))
    }

    async fn adopt_env(&self, plan: PlanId, env: &Env) -> Result<()> {
        self.store.write(Write::Env(Owner::Plan(plan), env.clone())).await
    }
}

impl Decision {
    fn job(&self) -> Option<&str> {
        match self {
            Self::Approve { job, .. } => job.as_deref(),
            Self::Retry(job) | Self::Repair { job, .. } | Self::Skip(job) => Some(job),
        }
    }
}
