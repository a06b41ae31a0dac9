//! `mission pr`: a request without tests, which pushes a job's branch as it is and opens its pull request.

use std::sync::Arc;

use super::land::land;
use crate::{
    engine::{
        Engine, Operation, Permit,
        job::{recover::lock_recovered, turn::await_turn_if_finished},
        landing::{
            open::{Description, open_on_forge, with_template},
            request::LandOptions,
            take::take_at_once,
        },
        owners::workspaces::require_worktree,
        pull_request::{
            bases::check_bases,
            propose::{current_settings, follow_pushed},
        },
    },
    forge,
    git::Git,
    model::{
        Consent, History, Job, LandAs, LandRequest, OwnWork, Owner, Reason, RemoteBranch, Result,
        job::{Delivery, Tests, commit_messages},
        rules::gate::Admitted,
        view::proposal,
    },
};

pub struct OpenOptions {
    pub title: Option<String>,
    pub body: Option<String>,
    pub draft: bool,
    pub follow: bool,
}

pub struct Opened {
    pub job: Arc<Job>,
    pub warnings: Vec<String>,
}

pub async fn open_pull_request(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    options: OpenOptions,
) -> Result<Opened> {
    let job = permit.job(engine, name).await?;
    let follow = options.follow;
    if follow {
        permit.allows(Operation::Land)?;
    }
    let world = engine.state.world();
    // A plan's job has no pull request of its own, and stands for the plan's.
    if follow
        && job.work.pull_request().is_none()
        && let Some(of_plan) = world.pull_request_of(&job)
    {
        let settings = world.plan_of(&job).map_or(job.settings(), |plan| &plan.settings).pr.clone();
        let record = engine.state.update(|tx| {
            tx.follow(&of_plan.url, settings);
            Ok(())
        });
        return record.await.map(|()| Opened { job, warnings: Vec::new() });
    }
    // A job that is back from the trash has lost its proposal, and its branch may not fit the pull request's.
    if job.work.proposal().is_some() || job.work.was_proposed() && world.open_pull_request(&job).is_some() {
        return go_through_train(engine, permit, &job, follow).await;
    }
    await_turn_if_finished(engine, &job).await;
    let (lock, job) = lock_recovered(engine, job.id).await?;
    engine.state.world().may_push_as_it_is(&job, permit.job)?;
    let env = engine.environments.of_caller(permit).await?;
    let git = engine.workspaces.git_with(&job, &env);
    let remotes = git.remotes().await?;
    let head = remotes.push_destination(&require_worktree(&job)?.branch)?;
    forge::of(&git).require()?;
    // Every commit of its branch is pushed, as in a merge.
    let request = LandRequest {
        into: job.target().cloned(),
        tests: Tests::Skip,
        history: Some(History::Merge),
        ..LandRequest::to(LandAs::Pr)
    };
    let anyway = format!("`mission land {} --pr --accept` takes it anyway", job.quoted());
    let (work, version) = take_at_once(engine, &lock, &git, &job, request, Consent::AtOnce, &anyway).await?;
    let own = work.work().clone();
    require_parent_pushed(engine, &git, &job, &own).await?;
    check_bases(engine, &git, &remotes, &job.repo, &own, job.target()).await.map_err(|error| match error
        .hints[..]
    {
        [] => error.hint(format!("run `mission sync {}`", job.quoted())),
        _ => {
            error.hint(format!("or run `mission land {} --pr`, which takes only the job's own", job.quoted()))
        }
    })?;
    push(engine, &git, &job, &head, &work).await?;
    let url = match engine.state.world().open_pull_request(&job) {
        Some(known) => known.url.clone(),
        None => {
            let description = describe(&git, &job, &own, options).await?;
            open_on_forge(
                engine,
                &git,
                &[&job],
                &head,
                job.target(),
                job.work.pushed().is_some(),
                description,
            )
            .await?
        }
    };
    engine.home.failpoint("pr.created");
    let record = engine.state.update(|tx| {
        let now = tx.now;
        version.record(tx.job_mut(job.id)?);
        engine.environments.adopt(tx, Owner::Job(job.id), env.clone());
        tx.deliver(job.id, Delivery::of(own.head.clone()), &url, now)?;
        tx.note_whole_push(&url, own.head.clone());
        Ok(())
    });
    record.await?;
    let settings = current_settings(engine, &job).await;
    // A worker's own `pr` must not set off rounds and a merge that nobody has asked for.
    let may_follow = permit.allows(Operation::Land).is_ok() && job.member.is_none() && job.target().is_some();
    if may_follow && (follow || settings.follow) {
        follow_pushed(engine, &git, &job, &own, &remotes, &url, settings).await?;
    }
    Ok(Opened { job: engine.state.job(job.id)?, warnings: Vec::new() })
}

/// A push takes along the commits of a job that this one builds on. Those must have passed the gate themselves.
async fn require_parent_pushed(engine: &Engine, git: &Git, job: &Job, work: &OwnWork) -> Result<()> {
    let world = engine.state.world();
    let owns_target = |other: &&Job| {
        other.workspace.as_ref().is_some_and(|own| !own.adopted && Some(&own.branch) == job.target())
    };
    let Some(parent) = world.jobs_in(Some(&job.repo.git_dir)).into_iter().find(owns_target) else {
        return Ok(());
    };
    let pushed = parent.work.deliveries().iter().map(|delivery| delivery.work.clone());
    let known: Vec<_> = pushed.chain([parent.require_workspace()?.base.clone()]).collect();
    for base in &work.bases {
        if !git.commits_after(&known, base).await?.is_empty() {
            let error = Reason::WrongState.because(format!(
                "job \"{}\" builds on work of \"{}\" that is in no pull request",
                job.name, parent.name
            ));
            return Err(error.hint(format!("run `mission pr {}` first", parent.quoted())));
        }
    }
    Ok(())
}

async fn push(engine: &Engine, git: &Git, job: &Job, head: &RemoteBranch, work: &Admitted) -> Result<()> {
    // Only our own last push may be replaced.
    let mut ours = None;
    if let Some(pushed) = job.work.pushed() {
        ours = git.fetch_pushed(head).await?.filter(|there| there == pushed);
    }
    engine.home.failpoint("pr.pushing");
    // The pre-push hook may need the network, so for a sandboxed job it is the checkout's own.
    let inside = if git.is_confined() { git.clone() } else { git.within(&require_worktree(job)?.path) };
    inside.push(&job.repo.checkout, head, work.commit(), ours.as_ref()).await?;
    engine.home.failpoint("pr.pushed");
    engine.state.apply(|world, _| world.note_push(job.id, work.commit().clone())).await
}

async fn describe(git: &Git, job: &Job, work: &OwnWork, options: OpenOptions) -> Result<Description> {
    let title = match options.title {
        Some(title) => title,
        None => commit_messages::summary(job, &git.own_messages(work).await?).subject,
    };
    let body = match options.body {
        Some(body) => body,
        None => with_template(git, &work.head, proposal::body(&[job], "")).await?,
    };
    Ok(Description { title, body, draft: options.draft })
}

/// A pull request that the train builds, or that is followed, takes only tested work.
async fn go_through_train(engine: &Engine, permit: &Permit, job: &Job, follow: bool) -> Result<Opened> {
    permit.allows(Operation::Land)?;
    land(
        engine,
        permit,
        &[job.id.to_string()],
        LandOptions { follow, land_as: Some(LandAs::Pr), ..LandOptions::default() },
    )
    .await?;
    let job = engine.state.job(job.id)?;
    let warning = "its new work is pushed once it has passed the review gate and the tests";
    Ok(Opened {
        warnings: (!engine.state.world().is_proposed(&job)).then(|| warning.to_owned()).into_iter().collect(),
        job,
    })
}
