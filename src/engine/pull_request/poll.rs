//! Keeps the facts of a repository's open pull requests fresh. The forge tells us nothing by itself.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    time::Duration,
};

use super::follow::act_on;
use crate::{
    engine::{Caller, Engine},
    forge,
    forge::Refusal,
    git::Git,
    model::{Env, Owner, PullRequest, Repo, Result, World, pull_request::poll::PollResult, text},
    system::clock,
};

/// Well inside the time for which facts count as fresh.
const UNFOLLOWED: Duration = Duration::from_mins(2);
/// After failures the interval doubles, up to this many times.
const MAX_DOUBLINGS: u32 = 4;
const PUSH_WAIT: Duration = Duration::from_secs(5);

pub(in crate::engine) async fn poll_step(engine: &Engine, git_dir: &Path) -> Result<()> {
    let mut failures = 0;
    let mut failures_by_url = HashMap::<String, u32>::new();
    loop {
        let world = engine.state.world();
        let open = open_in(&world, git_dir);
        let Some((owner, _)) = open.last() else { return Ok(()) };
        let env = engine.environments.of(*owner).await?;
        let Some(repo) = repo_of(&world, *owner) else { return Ok(()) };
        let urls: Vec<_> = open.iter().map(|(_, known)| known.url.clone()).collect();
        let answers = refresh(engine, repo, &env, &urls).await?;
        let has_answer = answers.iter().any(|(_, answer)| answer.is_ok());
        let refused = answers.iter().filter(|(_, answer)| answer.is_err());
        let mut troubled: Vec<_> = refused.map(|(url, _)| url.clone()).collect();
        let mut pause = answers.iter().filter_map(|(_, answer)| answer.as_ref().err()?.pause).max();
        for (url, result) in answers.into_iter().filter_map(|(url, answer)| Some((url, answer.ok()?))) {
            if pause.is_none()
                && let Err(refusal) = act_on(engine, repo, &Git::of(repo, &env), &url, result).await
            {
                pause = refusal.pause;
                troubled.push(url.clone());
                let error = Some(refusal.error.to_string());
                engine.state.update(|tx| Ok(tx.edit_pull_request(&url, |known| known.error = error))).await?;
            }
        }

        failures = if has_answer && pause.is_none() { 0 } else { MAX_DOUBLINGS.min(failures + 1) };
        failures_by_url.retain(|url, _| troubled.contains(url));
        troubled.into_iter().for_each(|url| *failures_by_url.entry(url).or_default() += 1);
        if pause.is_none() {
            let lasting = failures_by_url.iter().filter(|(_, count)| **count >= MAX_DOUBLINGS);
            tell_of_failures(engine, lasting.map(|(url, _)| url)).await?;
        }
        let interval = interval_of(&engine.state.world(), git_dir);
        let due = interval * (1 << failures);
        if let Some(pause) = pause {
            clock::sleep(pause.max(due)).await;
            continue;
        }
        let has_news = |world: &World| {
            let open = open_in(world, git_dir);
            let is_unknown = |known: &PullRequest| known.facts.is_none() && known.error.is_none();
            open.is_empty()
                || open.iter().any(|(_, known)| is_unknown(known))
                || interval_of(world, git_dir) < interval
        };
        // Either a push or the time calls for the next look.
        clock::at_most(due, engine.state.until(has_news)).await;
    }
}

async fn tell_of_failures(engine: &Engine, urls: impl Iterator<Item = &String>) -> Result<()> {
    let record = engine.state.apply(|world, now| {
        for url in urls {
            let followed = world.pull_request(url).filter(|known| known.following.is_some());
            if let Some(error) = followed.and_then(|known| known.error.as_ref()) {
                world.set_wait(
                    url,
                    Some(format!("cannot be followed: {}", text::one_line(error, 300))),
                    now,
                )?;
            }
        }
        Ok(())
    });
    record.await
}

/// Asks about each pull request in the repository, or with `None` in all. A failure shows in that pull request.
pub async fn refresh_pull_requests(engine: &Engine, caller: &Caller, git_dir: Option<&Path>) -> Result<()> {
    let env = engine.environments.of_caller(caller).await?;
    // One that is being opened or pushed to would be listed without facts.
    let is_pushing = |world: &World| world.jobs_in(git_dir).iter().any(|job| job.work.awaits_push());
    clock::at_most(PUSH_WAIT, engine.state.until(|world| !is_pushing(world))).await;
    let world = engine.state.world();
    let all = world.pull_requests_in(git_dir);
    let repos = all.values().filter_map(|(owner, _)| repo_of(&world, *owner));
    let mut seen = BTreeSet::new();
    for repo in repos.filter(|repo| seen.insert(&repo.git_dir)).collect::<Vec<_>>() {
        let urls: Vec<_> =
            world.pull_requests_in(Some(&repo.git_dir)).into_keys().map(str::to_owned).collect();
        refresh(engine, repo, &env, &urls).await?;
    }
    Ok(())
}

async fn refresh(
    engine: &Engine,
    repo: &Repo,
    env: &Env,
    urls: &[String],
) -> Result<Vec<(String, Result<PollResult, Refusal>)>> {
    let asked = clock::now();
    let answers = forge::of(&Git::of(repo, env)).poll(urls).await;
    let record = engine.state.update(|tx| {
        for (url, answer) in &answers {
            let facts =
                answer.as_ref().map(|seen| seen.facts.clone()).map_err(|refusal| refusal.error.to_string());
            tx.take_facts(url, facts, asked);
        }
        Ok(())
    });
    record.await.map(|()| answers)
}

fn open_in<'a>(world: &'a World, git_dir: &Path) -> Vec<(Owner, &'a PullRequest)> {
    world.pull_requests_in(Some(git_dir)).into_values().filter(|(_, known)| known.is_open()).collect()
}

fn interval_of(world: &World, git_dir: &Path) -> Duration {
    let own = |known: &PullRequest| known.following.as_ref().map_or(UNFOLLOWED, |it| it.settings.interval);
    open_in(world, git_dir).into_iter().map(|(_, known)| own(known)).min().unwrap_or(UNFOLLOWED)
}

pub(super) fn repo_of(world: &World, owner: Owner) -> Option<&Repo> {
    match owner {
        Owner::Job(id) => world.jobs.get(&id).map(|job| &job.repo),
        Owner::Plan(id) => world.plans.get(&id).map(|plan| &plan.repo),
    }
}
