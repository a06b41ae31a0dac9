//! Queues standalone jobs, all in one change, so that the train sees them as one batch.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    engine::{
        Caller, Engine,
        job::pin::{Boarding, Waiver},
    },
    git::Git,
    model::{
        checkpoint::FailureKind,
        env::Env,
        error::Result,
        id::{Branch, Time},
        job::{Job, Review},
        settings::{OnIdle, Recipe},
        state::JobState,
        step::Owner,
        world::World,
    },
    refuse,
    store::Write,
    toolchain::Project,
};

struct Request {
    job: Job,
    target: Branch,
    recipe: Recipe,
    /// `None` while it runs, or is on its way already.
    boarding: Option<Boarding>,
}

impl Request {
    fn apply(self, world: &mut World, now: Time) -> Result<()> {
        let unchanged = world.still_has(&self.job);
        let job = world.job_mut(self.job.id)?;
        let taken = job.taken_by(&self.target);
        let pinned =
            self.boarding.as_ref().and_then(|boarding| boarding.work.as_ref().ok()).map(|work| &work.commit);
        if job.state == JobState::Merged
            && (!unchanged || self.boarding.is_none() || pinned == taken)
            && taken.is_some()
        {
            return Ok(());
        }
        (job.lands, job.accepted) = (true, self.job.accepted.clone());
        Arc::make_mut(&mut job.spec).settings.recipe = self.recipe;
        job.workspace.iter_mut().for_each(|workspace| workspace.target = Some(self.target.clone()));
        match self.boarding.filter(|_| unchanged) {
            Some(boarding) => {
                // Naming a job is the review that its agent asked for.
                job.needs_review = None;
                boarding.apply(world, &self.job, now)
            }
            None => Ok(()),
        }
    }
}

impl Engine {
    /// Also says which tests the jobs must pass.
    pub async fn land(
        &self,
        caller: &Caller,
        names: &[String],
        into: Option<&str>,
        accept: bool,
    ) -> Result<(Vec<Arc<Job>>, String)> {
        self.refuse_workers(caller, "land jobs")?;
        let mut ids = Vec::new();
        for name in names.iter().map(String::as_str).chain(names.is_empty().then_some("")) {
            let job = self.fresh_job(self.find_job(caller, name).await?).await?;
            self.await_turn_if_finished(&job).await;
            ids.extend(Some(job.id).filter(|id| !ids.contains(id)));
        }
        let (env, mut locks) = (self.env_from(caller).await?, Vec::new());
        // In one order, so that two requests cannot wait for each other.
        for id in ids.iter().collect::<BTreeSet<_>>() {
            locks.push(self.lock_settled(*id).await?.0);
        }
        let mut requests = Vec::new();
        for id in &ids {
            let job = self.store.job(*id)?;
            let target = self.target_for(&Git::of(&job.repo, &env), &job, into, accept).await?;
            requests.push(self.request(&job, target, &env).await?);
        }
        let keep_env = self.store.update(|tx| {
            ids.iter().for_each(|id| tx.write(Write::Env(self.env_owner(Owner::Job(*id)), env.clone())));
            Ok(())
        });
        keep_env.await?;
        for request in &mut requests {
            self.board(request, accept).await;
        }
        let tests: BTreeSet<_> = requests.iter().map(|request| request.recipe.describe()).collect();
        // Jobs that are named by id may be in several repositories.
        let repos: BTreeMap<_, _> =
            requests.iter().map(|request| (&request.job.repo.git_dir, &request.job.repo)).collect();
        for repo in repos.into_values() {
            locks.push(self.locks.landing(repo).await);
        }
        self.store
            .apply(|world, now| requests.into_iter().try_for_each(|request| request.apply(world, now)))
            .await?;
        let jobs = ids.iter().map(|id| self.store.job(*id)).collect::<Result<_>>()?;
        Ok((jobs, tests.into_iter().collect::<Vec<_>>().join("\n")))
    }

    async fn request(&self, job: &Job, target: Branch, env: &Env) -> Result<Request> {
        if let Some(ticket) =
            job.ticket.as_ref().filter(|ticket| ticket.target != target && ticket.hold.is_none())
        {
            refuse!(
                WrongState,
                "job \"{}\" is queued for {} already\nhint: `mission kill {}` takes it out",
                job.name,
                ticket.target,
                job.quoted()
            );
        }
        let mut recipe = job.settings().recipe.clone();
        // A job keeps the tests that it started with, unless it had none or they cannot judge it.
        // The person may have mended the settings since, and no job can change their checkout's.
        let hold = job.hold().and_then(|held| held.failure);
        if recipe.command.is_none() || hold.is_some_and(|hold| hold.kind.may_lie_in_settings()) {
            let checkout = Project { root: &job.repo.checkout, env };
            recipe = self.config(&job.repo).await?.settings(checkout, OnIdle::Ask).recipe;
        }
        recipe.require_command()?;
        Ok(Request { job: job.clone(), target, recipe, boarding: None })
    }

    async fn board(&self, Request { job, target, boarding, .. }: &mut Request, accept: bool) {
        if job.state == JobState::Running || job.state.is_in_train() && job.hold().is_none() {
            return;
        }
        let seen = matches!(job.review, Review::Waiting(_)) || job.ticket.is_some();
        let waiver = if seen { Waiver::Review } else { Waiver::Approval };
        let mut prepared = self.prepare_boarding(job, Ok(target.clone()), waiver).await;
        if let Some(failure) =
            prepared.work.as_ref().err().filter(|failure| accept && failure.kind == FailureKind::Touchset)
        {
            job.accepted.extend(failure.files.iter().cloned());
            prepared = self.prepare_boarding(job, Ok(target.clone()), waiver).await;
        }
        *boarding = Some(prepared);
    }
}
