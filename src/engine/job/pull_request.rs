//! Opens a job's pull request, and keeps what `gh` says of any pull request fresh.

use std::{sync::Arc, time::Duration};

use futures::StreamExt;

use crate::{
    clock,
    engine::{
        Caller, Engine,
        access::Permit,
        job::{lock::lock_recovered, pin::await_turn_if_finished},
        owners::workspaces::{WorkError, require_worktree},
    },
    forge::{Forge, Proposal, TEMPLATES},
    git::{Git, carry::OwnWork},
    model::{
        env::Env,
        error::{Reason, Result},
        id::{Branch, Owner},
        job::Job,
        pull_request::PullRequest,
        repo::Repo,
        world::World,
    },
    refuse,
};

/// Well inside the time for which facts count as fresh. GitHub tells us nothing by itself.
const REFRESH: Duration = Duration::from_mins(2);
const AT_ONCE: usize = 4;

pub async fn open_pull_request(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    title: &str,
    body: &str,
    draft: bool,
) -> Result<Arc<Job>> {
    let job = permit.job(engine, name).await?;
    await_turn_if_finished(engine, &job).await;
    let (lock, job) = lock_recovered(engine, job.id).await?;
    job.require_author()?;
    job.require_rest(permit.job)?;
    let workspace = require_worktree(&job)?;
    let env = engine.environments.of_caller(permit).await?;
    let git = engine.workspaces.git_with(&job, &env).within(&workspace.path);
    let forge = Forge { dir: &workspace.path, env: &env };
    git.require_origin().await?;
    forge.require()?;
    let taken = engine.workspaces.take_work(&lock, &git, &job, None).await.map_err(WorkError::into_error)?;
    let sync = format!("run `mission sync {}`", job.quoted());
    let target = workspace.target.as_ref();
    require_published_bases(engine, &git, &job.repo, &taken.work, target)
        .await
        .map_err(|error| error.hint(&sync))?;
    if let Some(revived) = engine.workspaces.revived_commit(&git, &job, &taken.work).await? {
        return Err(Reason::WrongState.because(revived).hint("take that commit out of the job's branch"));
    }
    let summary = job.summary(&git.own_messages(&taken.work).await?);
    let commit = taken.work.head;

    // Only our own last push may be replaced.
    let pushed = git.on_origin(&workspace.branch).await?.filter(|there| Some(there) == job.pushed.as_ref());
    engine.home.failpoint("pr.pushing");
    git.push(&workspace.branch, &commit, pushed.as_ref()).await?;
    engine.home.failpoint("pr.pushed");
    engine.store.edit_job(job.id, |job| job.pushed = Some(commit.clone())).await?;

    let mut url = job.pull_request.as_ref().filter(|known| known.is_open()).map(|known| known.url.clone());
    if url.is_none() && job.pushed.is_some() {
        url = forge.find(&workspace.branch).await?;
    }
    let url = match url {
        Some(url) => url,
        None => {
            let report = job.account().or(job.report.as_ref()).map(|report| report.message.clone());
            let parts: Vec<_> =
                report.into_iter().chain(git.read_first(&commit, &TEMPLATES).await?).collect();
            let default = parts.join("\n\n");
            let (title, body) = (
                if title.is_empty() { &summary.subject } else { title },
                if body.is_empty() { &default } else { body },
            );
            forge
                .create(&Proposal {
                    head: &workspace.branch,
                    base: workspace.target.as_ref(),
                    title,
                    body,
                    draft,
                })
                .await?
        }
    };
    engine.home.failpoint("pr.created");

    engine
        .store
        .update(|tx| {
            tx.job_mut(job.id)?.pull_request = Some(PullRequest::new(url, tx.now));
            engine.environments.adopt(tx, Owner::Job(job.id), env.clone());
            Ok(())
        })
        .await?;
    engine.store.job(job.id)
}

/// A push takes a commit's whole history along, so it must build on nothing that the target has dropped.
pub(in crate::engine) async fn require_published_bases(
    engine: &Engine,
    git: &Git,
    repo: &Repo,
    work: &OwnWork,
    target: Option<&Branch>,
) -> Result<()> {
    let Some(target) = target else { return Ok(()) };
    let (local, remote) = tokio::try_join!(git.tip(target), git.on_origin(target))?;
    let tips: Vec<_> = local.map(|tip| tip.commit).into_iter().chain(remote).collect();
    for tip in &tips {
        if engine.repositories.merges_plainly(repo, work, tip).await? {
            return Ok(());
        }
    }
    if tips.is_empty() {
        return Ok(());
    }
    refuse!(
        WrongState,
        "it builds on commits that {target} does not hold, and a pull request would carry them"
    )
}

/// Asks `gh` about each pull request in the repository. A failure shows in that pull request.
pub async fn refresh_pull_requests(
    engine: &Engine,
    caller: &Caller,
    git_dir: Option<&std::path::Path>,
) -> Result<()> {
    let (world, env) = (engine.store.world(), &engine.environments.of_caller(caller).await?);
    let jobs = world.jobs_in(git_dir).into_iter().map(|job| Owner::Job(job.id));
    let owners: Vec<_> =
        jobs.chain(world.plans_in(git_dir).into_iter().map(|plan| Owner::Plan(plan.id))).collect();
    let outcomes = futures::stream::iter(owners)
        .map(|owner| refresh_pull_request(engine, owner, env))
        .buffer_unordered(AT_ONCE);
    outcomes.collect::<Vec<_>>().await.into_iter().try_for_each(|outcome| outcome.map(drop))
}

pub(in crate::engine) async fn follow_pull_request(engine: &Engine, owner: Owner) -> Result<()> {
    let mut failures = 0;
    while pull_request(&engine.store.world(), owner).is_some_and(|(_, known)| known.is_open()) {
        failures = if refresh_pull_request(engine, owner, &engine.environments.of(owner).await?).await? {
            0
        } else {
            failures + 1
        };
        let waits = |known: &PullRequest| known.is_open() && (known.facts.is_some() || known.error.is_some());
        let changed =
            engine.store.until(|world| !pull_request(world, owner).is_some_and(|(_, known)| waits(known)));
        // Either a new push or the time calls for the next look.
        let _ = tokio::time::timeout(REFRESH * (1 << failures.min(4)), changed).await;
    }
    Ok(())
}

/// Whether `gh` answered.
async fn refresh_pull_request(engine: &Engine, owner: Owner, env: &Env) -> Result<bool> {
    let (world, asked) = (engine.store.world(), clock::now());
    let Some((repo, known)) = pull_request(&world, owner) else { return Ok(true) };
    let answer = Forge { dir: Git::of(repo, env).dir(), env }
        .facts(&known.url)
        .await
        .map_err(|error| error.to_string());
    let answered = answer.is_ok();
    engine
        .store
        .update(|tx| {
            // One that was cleaned up meanwhile has no use for the answer.
            let stored = match owner {
                Owner::Job(id) => tx.job_mut(id).ok().and_then(|job| job.pull_request.as_mut()),
                Owner::Plan(id) => tx.plan_mut(id).ok().and_then(|plan| plan.pull_request.as_mut()),
            };
            stored.into_iter().for_each(|stored| stored.refreshed(answer.clone(), asked));
            Ok(answered)
        })
        .await
}

fn pull_request(world: &World, owner: Owner) -> Option<(&Repo, &PullRequest)> {
    match owner {
        Owner::Job(id) => world.jobs.get(&id).and_then(|job| Some((&job.repo, job.pull_request.as_ref()?))),
        Owner::Plan(id) => world
            .plans
            .get(&id)
            .filter(|plan| !plan.jobs.is_empty())
            .and_then(|plan| Some((&plan.repo, plan.pull_request.as_ref()?))),
    }
}
