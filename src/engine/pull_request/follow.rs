//! Acts on what a poll has found in a pull request that is followed. `model::pull_request::next` decides.

use super::{answer::answer_reviewers, propose::require_tip, round::begin_round};
use crate::{
    engine::Engine,
    forge::{self, DropOut, Forge, Refusal},
    git::Git,
    model::{
        Attention, CommitId, Job, Reason, Repo, Result, World,
        pull_request::{
            discussion::Discussion,
            following::{Following, Occasion, Waiver},
            next::Next,
            poll::PollResult,
        },
        text,
    },
    system::clock,
};

/// One pull request at one poll.
struct Follower<'a> {
    engine: &'a Engine,
    repo: &'a Repo,
    git: &'a Git,
    url: &'a str,
    seen: PollResult,
}

pub(super) async fn act_on(
    engine: &Engine,
    repo: &Repo,
    git: &Git,
    url: &str,
    seen: PollResult,
) -> Result<(), Refusal> {
    let mut follower = Follower { engine, repo, git, url, seen };
    let world = engine.state.world();
    if follower.current(&world).is_none() {
        return Ok(());
    }
    if let Some(job) = world.job_at_work_on(url) {
        let wait =
            format!("waits until the work of {} has landed in it, or that job is cleaned up", job.name);
        follower.edit(Following::give_up_turn).await?;
        return Ok(follower
            .set_wait((world.has_ended(job) && job.removal.is_none()).then_some(wait), None)
            .await?);
    }
    follower.edit(|following| following.observe(&follower.seen, clock::now())).await?;
    follower.read_drop_out().await?;

    let mut next = follower.decide(false).await?;
    // Someone may have objected since the poll.
    if matches!(next, Some(Next::Merge(_))) {
        next = follower.decide(true).await?;
    }
    match next {
        Some(next) => follower.perform(next).await,
        None => Ok(()),
    }
}

impl Follower<'_> {
    /// `None` once a push or a later poll has overtaken this one.
    fn current<'w>(&self, world: &'w World) -> Option<&'w Following> {
        let known =
            world.pull_request(self.url).filter(|known| known.is_open() && known.has_facts(&self.seen.facts));
        known?.following.as_ref()
    }

    async fn edit<T>(&self, change: impl FnOnce(&mut Following) -> T) -> Result<Option<T>> {
        self.engine.state.apply(|world, _| Ok(world.edit_following(self.url, change))).await
    }

    async fn set_wait(&self, wait: Option<String>, waiver: Option<Waiver>) -> Result<()> {
        let record = self.engine.state.apply(|world, now| {
            let hint = |job: &&Job| format!("; `mission pr {} --follow` lets that pass", job.quoted());
            let hint = world.jobs_in_pull_request(self.url).last().filter(|_| waiver.is_some()).map(hint);
            world.edit_following(self.url, |following| following.offer(waiver));
            world.set_wait(self.url, wait.map(|wait| wait + &hint.unwrap_or_default()), now)
        });
        record.await
    }

    /// A pull request that has dropped out of the merge queue counts as one whose check has failed.
    async fn read_drop_out(&mut self) -> Result<(), Refusal> {
        if !self
            .current(&self.engine.state.world())
            .is_some_and(|following| following.has_left_queue(&self.seen))
        {
            return Ok(());
        }
        let Some(drop_out) = forge::of(self.git).drop_out(self.url).await? else { return Ok(()) };
        self.edit(|following| following.note_drop_out(self.seen.head())).await?;
        if let DropOut::Failed(check) = drop_out {
            self.seen.failed.push(check);
        }
        Ok(())
    }

    async fn decide(&self, reads_afresh: bool) -> Result<Option<Next>, Refusal> {
        let world = self.engine.state.world();
        let Some(following) = self.current(&world) else { return Ok(None) };
        let is_known =
            self.seen.discussion_mark.is_some() && following.comments_read_at == self.seen.discussion_mark;
        let mut discussion = Discussion::default();
        if reads_afresh || !is_known || following.open_round.is_some() {
            let forge = forge::of(self.git);
            discussion = forge.discussion(self.url).await?;
            if let Some(round) = &following.open_round {
                answer_reviewers(&forge, self.url, &self.seen, round, &discussion).await?;
                self.edit(Following::close_round).await?;
            }
            self.take_in(&discussion).await?;
        }

        let world = self.engine.state.world();
        // The person may have asked for more rounds meanwhile, and then the discussion is read again.
        let is_same = |now: &&Following| now.rounds == following.rounds && now.settings == following.settings;
        let Some(following) = self.current(&world).filter(is_same) else { return Ok(None) };
        let is_turn_free = world.is_turn_free(&self.repo.git_dir, self.url, self.seen.facts.base.as_ref());
        let next =
            following.next(&self.seen, following.news(&self.seen, &discussion), is_turn_free, clock::now());
        Ok(world.job_at_work_on(self.url).is_none().then_some(next))
    }

    async fn take_in(&self, discussion: &Discussion) -> Result<()> {
        let record = self.engine.state.apply(|world, now| {
            let read =
                |following: &mut Following| following.read(discussion, self.seen.discussion_mark.clone());
            let authors = Vec::from_iter(world.edit_following(self.url, read).unwrap_or_default());
            if authors.is_empty() {
                return Ok(());
            }
            let news = format!(
                "has comments by {} that were not forwarded; `mission prs` shows them",
                text::list(&authors)
            );
            world.announce(self.url, Attention::Warning, &news, now)
        });
        record.await
    }

    async fn perform(&self, next: Next) -> Result<(), Refusal> {
        let (forge, url, seen) = (forge::of(self.git), self.url, &self.seen);
        let mut waiver = None;
        let wait = match next {
            Next::Wait => None,
            Next::StandAside => self.edit(Following::give_up_turn).await.map(|_| None)?,
            Next::Test => self.edit(|following| following.begin_test(seen)).await.map(|_| None)?,
            Next::AskPerson(why, waivable) => {
                waiver = waivable;
                Some(why)
            }
            Next::NameRule => Some(self.name_rule().await?),
            Next::Round(feedback) => {
                match begin_round(self.engine, self.git, url, seen.head(), feedback).await {
                    Ok(()) => return Ok(()),
                    Err(error) if error.is_passing => return Err(error.into()),
                    Err(error) => Some(format!("has feedback, and no round can begin: {}", error.message)),
                }
            }
            Next::Update => {
                let request = Occasion::Update(seen.head().clone(), seen.base_tip.clone());
                return self.record_answer(request, forge.update_branch(url, seen).await).await;
            }
            Next::Merge(base) => return self.merge(&base).await,
            Next::LeaveQueue => match forge.leave_queue(url, seen).await {
                Ok(()) => {
                    return Ok(self.ask_again(|following| following.note_dequeued(seen.head())).await?);
                }
                Err(refusal) if refusal.error.is_passing => return Err(refusal),
                Err(refusal) => Some(format!(
                    "has new feedback, and cannot leave the merge queue: {}",
                    refusal.error.message
                )),
            },
        };
        Ok(self.set_wait(wait, waiver).await?)
    }

    /// The rules are read only once for as long as the pull request looks the same.
    async fn name_rule(&self) -> Result<String, Refusal> {
        let world = self.engine.state.world();
        if let Some(known) = self.current(&world).and_then(Following::named_rule) {
            return Ok(known.to_owned());
        }
        let why = forge::of(self.git).explain_block(self.url, &self.seen).await?;
        self.edit(|following| following.name_rule(why.clone())).await?;
        Ok(why)
    }

    async fn merge(&self, tested_base: &CommitId) -> Result<(), Refusal> {
        let branch =
            self.seen.facts.base.as_ref().ok_or_else(|| Reason::NoTarget.because("its base is not known"))?;
        let base = Forge::base(&self.git.remotes().await?, branch)?;
        let is_base_as_tested =
            || async { Ok(require_tip(self.git.remote_tip(&base).await?, &base)? == *tested_base) };
        let answer = forge::of(self.git).merge(self.url, &self.seen, is_base_as_tested).await;
        self.engine.home.failpoint("pr.merged");
        match answer {
            Ok(false) => Ok(self.ask_again(|following| following.test = None).await?),
            answer => self.record_answer(Occasion::Merge(self.seen.head().clone()), answer.map(drop)).await,
        }
    }

    /// After a passing error, the next poll shows whether the request has taken effect.
    async fn record_answer(&self, request: Occasion, answer: Result<(), Refusal>) -> Result<(), Refusal> {
        let refusal = match answer {
            Ok(()) => None,
            Err(refusal) if refusal.error.is_passing => return Err(refusal),
            Err(refusal) => Some(text::one_line(&refusal.error.message, 300)),
        };
        Ok(self.ask_again(|following| following.note_answer(request, refusal, &self.seen)).await?)
    }

    /// Forgetting the facts has them read again at once.
    async fn ask_again(&self, change: impl FnOnce(&mut Following)) -> Result<()> {
        let record = self.engine.state.apply(|world, now| {
            world.set_wait(self.url, None, now)?;
            world.edit_following(self.url, change);
            world.edit_pull_request(self.url, |known| known.forget_facts(now));
            Ok(())
        });
        record.await
    }
}
