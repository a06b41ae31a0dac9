//! `mission pr`: pushes a job's branch as it is, and opens its pull request.

use std::sync::Arc;

use super::{bases::check_bases, forge_of, propose::follow_pushed};
use crate::{
    engine::{
        Engine,
        access::{Operation, Permit},
        job::{lock::lock_recovered, turn::await_turn_if_finished},
        owners::workspaces::{WorkError, require_worktree},
        train::land::{LandOptions, land},
    },
    forge::{NewPullRequest, TEMPLATES},
    git::Git,
    model::{
        error::{Reason, Result},
        id::{CommitId, Owner},
        job::{Delivery, Job},
        settings::PullRequestSettings,
        text,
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
    if options.follow {
        permit.allows(Operation::Land)?;
    }
    let world = engine.store.world();
    // A plan's job has no pull request of its own, and stands for the plan's.
    if options.follow
        && job.pull_request.is_none()
        && let Some(of_plan) = world.pull_request_of(&job)
    {
        let settings = world.plan_of(&job).map_or(job.settings(), |plan| &plan.settings).pr.clone();
        let record = engine.store.update(|tx| {
            tx.follow(&of_plan.url, settings);
            Ok(())
        });
        record.await?;
        return Ok(Opened { job, warnings: Vec::new() });
    }
    if job.proposal.is_some() {
        return go_through_train(engine, permit, &job, options.follow).await;
    }
    await_turn_if_finished(engine, &job).await;
    let (lock, job) = lock_recovered(engine, job.id).await?;
    job.require_author()?;
    job.require_rest(permit.job)?;
    let workspace = require_worktree(&job)?;
    let env = engine.environments.of_caller(permit).await?;
    let at_home = engine.workspaces.git_with(&job, &env);
    let git = at_home.within(&workspace.path);
    let forge = forge_of(&at_home);
    let remotes = git.remotes().await?;
    let head = remotes.push_destination(&workspace.branch)?;
    forge.require()?;
    let taken = engine.workspaces.take_work(&lock, &git, &job, None).await.map_err(WorkError::into_error)?;
    let target = workspace.target.as_ref();
    let warning = check_bases(engine, &at_home, &remotes, &job.repo, &taken.work, target).await;
    let warning = warning.map_err(|error| error.hint(format!("run `mission sync {}`", job.quoted())))?;
    if let Some(revived) = engine.workspaces.revived_commit(&git, &job, &taken.work).await? {
        return Err(Reason::WrongState.because(revived).hint("take that commit out of the job's branch"));
    }
    let summary = job.summary(&git.own_messages(&taken.work).await?);
    let commit = taken.work.head;

    // Only our own last push may be replaced.
    let mut ours = None;
    if job.pushed.is_some() {
        ours = at_home.fetch_pushed(&head).await?.filter(|there| Some(there) == job.pushed.as_ref());
    }
    engine.home.failpoint("pr.pushing");
    git.push(&job.repo.checkout, &head, &commit, ours.as_ref()).await?;
    engine.home.failpoint("pr.pushed");
    engine.store.edit_job(job.id, |job| job.note_push(commit.clone())).await?;

    let mut url = job.open_pull_request().map(|known| known.url.clone());
    if url.is_none() && job.pushed.is_some() {
        url = forge.find(&remotes, &head).await?;
    }
    let url = match url {
        Some(url) => url,
        None => {
            let body = match options.body {
                Some(body) => body,
                None => with_template(&git, &commit, proposal::body(&[&job], "")).await?,
            };
            let title = options.title.as_ref().unwrap_or(&summary.subject);
            let new = NewPullRequest { head: &head, base: target, title, body: &body, draft: options.draft };
            forge.create(&remotes, &new).await?
        }
    };
    engine.home.failpoint("pr.created");

    let record = engine.store.update(|tx| {
        let now = tx.now;
        tx.deliver(job.id, Delivery::of(commit), &url, now)?;
        engine.environments.adopt(tx, Owner::Job(job.id), env.clone());
        Ok(())
    });
    record.await?;
    let settings = current_settings(engine, &job).await;
    // A worker's own `pr` must not set off rounds and a merge that nobody has asked for.
    let may_follow = permit.allows(Operation::Land).is_ok() && job.member.is_none() && target.is_some();
    if may_follow && (options.follow || settings.follow) {
        follow_pushed(engine, &at_home, &job, &remotes, &url, settings).await?;
    }
    let hint = |warning| format!("{warning}. `mission land NAME --pr` takes only a job's own");
    Ok(Opened { job: engine.store.job(job.id)?, warnings: warning.map(hint).into_iter().collect() })
}

/// A pull request that the train builds, or that is followed, takes only tested work.
async fn go_through_train(engine: &Engine, permit: &Permit, job: &Job, follow: bool) -> Result<Opened> {
    permit.allows(Operation::Land)?;
    land(engine, permit, &[job.id.to_string()], LandOptions { follow, ..LandOptions::default() }).await?;
    let job = engine.store.job(job.id)?;
    let warning = "its new work is pushed once it has passed the review gate and the tests";
    Ok(Opened { warnings: (!job.is_proposed()).then(|| warning.to_owned()).into_iter().collect(), job })
}

/// The person may have changed these since the launch. If their file cannot be read, the job's own stand.
pub(in crate::engine) async fn current_settings(engine: &Engine, job: &Job) -> PullRequestSettings {
    let own = &job.settings().pr;
    match engine.repositories.config(&job.repo).await.map(|config| config.pull_requests()) {
        Ok(current) => PullRequestSettings { follow: current.follow || own.follow, ..current },
        Err(_) => own.clone(),
    }
}

pub(in crate::engine) async fn with_template(git: &Git, commit: &CommitId, body: String) -> Result<String> {
    let template = git.read_first(commit, &TEMPLATES).await?;
    Ok(text::paragraphs([body, template.unwrap_or_default()]))
}
