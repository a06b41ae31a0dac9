//! Acts on what a poll has found in a pull request that is followed: a round, a merge, or a call for the person.

use super::round::begin_round;
use crate::{
    engine::Engine,
    forge,
    forge::{PollResult, Refusal},
    git::Git,
    model::{
        Attention, Env, Repo, Result,
        pull_request::{Stage, feedback::Comment, following::Next},
        text,
    },
    system::clock,
};

pub(super) async fn act_on(
    engine: &Engine,
    repo: &Repo,
    env: &Env,
    url: &str,
    seen: &PollResult,
) -> Result<(), Refusal> {
    let world = engine.state.world();
    let known = world.pull_request(url).filter(|known| known.is_open() && known.has_facts(&seen.facts));
    let Some((known, following)) = known.and_then(|known| Some((known, known.following.as_ref()?))) else {
        return Ok(());
    };
    if let Some(job) = world.job_at_work_on(url) {
        let wait =
            format!("waits until the work of {} has landed in it, or that job is cleaned up", job.name);
        let wait = (world.has_ended(job) && job.removal.is_none()).then_some(wait);
        return Ok(engine.state.apply(|world, now| world.set_wait(url, wait, now)).await?);
    }
    let git = Git::of(repo, env);
    let forge = forge::of(&git);
    let mut comments = Vec::new();
    if following.comments_read_at.as_ref() != Some(&seen.comments_mark) {
        comments = forge.comments(url).await?;
        show_withheld(engine, url, &comments).await?;
    }
    let news = following.news(&seen.facts, &seen.failed, &comments);
    // Comments that wait are read at each poll, as the mark does not tell when their threads are resolved.
    let comments_read_at = news.comments.is_empty().then(|| seen.comments_mark.clone());
    let is_ready = known.stage(clock::now()) == Stage::ReadyToMerge;
    let wait = match following.next(&seen.facts, is_ready, news, clock::now()) {
        Next::Round(feedback) => match begin_round(engine, &git, url, seen.head(), feedback).await {
            Ok(()) => return Ok(()),
            Err(error) => Some(format!("has feedback, and no round can begin: {}", error.message)),
        },
        Next::Merge => match forge.merge(url, seen).await {
            Ok(()) => return Ok(note_merge_request(engine, url, seen).await?),
            Err(error) => Some(format!("is ready, and could not be merged: {}", error.message)),
        },
        Next::AskPerson(why) => Some(why),
        Next::Nothing => None,
    };
    let record = engine.state.apply(|world, now| {
        // The person may have asked for more rounds meanwhile.
        let is_current = world.edit_following(url, |current| {
            let is_current = current.rounds == following.rounds && current.settings == following.settings;
            if is_current {
                current.note_readiness(seen.head(), is_ready, now);
                current.comments_read_at = comments_read_at;
            }
            is_current
        });
        if is_current == Some(true) { world.set_wait(url, wait, now) } else { Ok(()) }
    });
    Ok(record.await?)
}

async fn show_withheld(engine: &Engine, url: &str, comments: &[Comment]) -> Result<()> {
    let record = engine.state.apply(|world, now| {
        let authors = world.edit_following(url, |following| following.withhold(comments)).unwrap_or_default();
        if authors.is_empty() {
            return Ok(());
        }
        let authors = text::list(&Vec::from_iter(authors));
        let news = format!("has comments by {authors} that were not forwarded; `mission prs` shows them");
        world.announce(url, Attention::Warning, &news, now)
    });
    record.await
}

/// Forgetting the facts has them read again at once.
async fn note_merge_request(engine: &Engine, url: &str, seen: &PollResult) -> Result<()> {
    engine.home.failpoint("pr.merged");
    let record = engine.state.apply(|world, now| {
        world.edit_following(url, |following| following.note_merge_request(seen.head()));
        world.edit_pull_request(url, |known| known.forget_facts(now));
        Ok(())
    });
    record.await
}
