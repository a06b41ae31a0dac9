//! A pull request, and how ready its facts make its job. Unknown is never ready.

pub mod discussion;
mod facts;
pub mod feedback;
pub mod following;
pub mod merge_test;
pub mod next;
pub mod poll;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::facts::{Approval, Checks, Facts, ForgeWords, Mergeability, Status};
use self::{
    following::{Following, Waiver},
    merge_test::Push,
};
use super::words;
use crate::model::{Result, Time, settings::PullRequestSettings};

const FRESH: Duration = Duration::from_secs(300);

words! {
    pub enum Stage { Queued, Working, NeedsYou, InReview, ReadyToMerge, Done }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub url: String,
    /// The last good facts, and when they were asked for.
    pub facts: Option<(Facts, Time)>,
    /// Why the latest refresh failed.
    pub error: Option<String>,
    /// When the latest refresh that has answered was begun.
    pub asked: Time,
    pub following: Option<Following>,
    /// mission's own, oldest first.
    pub pushes: Vec<Push>,
    /// It has merged, and the target here has yet to be brought level with the remote.
    pub awaits_catch_up: bool,
}

impl PullRequest {
    pub fn new(url: String, now: Time) -> Self {
        Self {
            url,
            facts: None,
            error: None,
            asked: now,
            following: None,
            pushes: Vec::new(),
            awaits_catch_up: false,
        }
    }

    /// After a push, what was known of the old head no longer counts.
    pub fn forget_facts(&mut self, now: Time) {
        self.facts = None;
        self.error = None;
        self.asked = now;
    }

    /// Begins to follow it, or gives it its rounds anew.
    pub fn follow(&mut self, settings: PullRequestSettings) {
        match &mut self.following {
            None => self.following = Some(Following::new(settings)),
            Some(following) => {
                if let Some(Waiver::Concerns(head)) = following.renew(settings) {
                    self.pushes = vec![Push { onto: None, head }];
                }
            }
        }
    }

    pub fn note_push(&mut self, push: Push) {
        self.following.iter_mut().for_each(|following| following.note_push(&push.head));
        self.pushes.push(push);
    }

    pub fn is_open(&self) -> bool {
        self.facts.as_ref().is_none_or(|(facts, _)| facts.status == Status::Open)
    }

    /// False if a push or a later poll has overtaken these.
    pub fn has_facts(&self, facts: &Facts) -> bool {
        self.facts.as_ref().is_some_and(|(own, _)| own == facts)
    }

    /// Takes the answer to a refresh begun at `asked`, unless a later one has answered already.
    pub fn refreshed(&mut self, answer: Result<Facts, String>, asked: Time) {
        if asked < self.asked {
            return;
        }
        self.asked = asked;
        self.error = answer.as_ref().err().cloned();
        if let Ok(facts) = answer {
            self.awaits_catch_up |= facts.status == Status::Merged && self.is_open();
            self.facts = Some((facts, asked));
        }
    }

    /// When its readiness lapses, if its facts make it ready at all.
    pub fn ready_until(&self) -> Option<Time> {
        let (facts, at) = self.facts.as_ref()?;
        let ready = self.error.is_none()
            && facts.status == Status::Open
            && !facts.head.is_empty()
            && !facts.draft
            && facts.mergeability == Mergeability::Clear
            && facts.checks <= Checks::Passing
            && facts.approval == Approval::GivenOrNotNeeded;
        ready.then(|| at.plus(FRESH))
    }

    pub fn stage(&self, now: Time) -> Stage {
        let Some((facts, at)) = &self.facts else { return Stage::InReview };
        let is_stuck = facts.checks == Checks::Failing
            || facts.approval == Approval::ChangesRequested
            || facts.mergeability == Mergeability::Conflicts
            || self
                .following
                .as_ref()
                .is_some_and(|following| following.settings.merge && following.objection.is_some());
        if !self.is_open() {
            Stage::Done
        } else if is_stuck {
            Stage::NeedsYou
        } else if self.ready_until().is_some_and(|until| (*at..until).contains(&now)) {
            Stage::ReadyToMerge
        } else {
            Stage::InReview
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{facts::ready, *};

    fn refreshed_at(millis: i64) -> PullRequest {
        let mut pull_request = PullRequest::new("url".into(), Time(0));
        pull_request.refreshed(Ok(ready()), Time(millis));
        pull_request
    }

    #[test]
    fn readiness_lapses_at_exactly_300_seconds_and_never_comes_from_the_future() {
        let stages = [999, 1000, 300_999, 301_000].map(|now| refreshed_at(1000).stage(Time(now)));
        assert_eq!(stages, [Stage::InReview, Stage::ReadyToMerge, Stage::ReadyToMerge, Stage::InReview]);
    }

    #[test]
    fn a_failed_refresh_keeps_the_facts_and_removes_readiness() {
        let mut pull_request = refreshed_at(1000);
        pull_request.refreshed(Err("offline".into()), Time(2000));
        assert_eq!(pull_request.facts, Some((ready(), Time(1000))));
        assert_eq!(pull_request.stage(Time(2000)), Stage::InReview);
    }

    #[test]
    fn a_late_reply_does_not_replace_a_newer_one() {
        let mut pull_request = refreshed_at(2000);
        pull_request.refreshed(Ok(Facts { draft: true, ..ready() }), Time(1000));
        assert_eq!(pull_request, refreshed_at(2000));
    }

    fn stage_of(facts: Facts) -> Stage {
        PullRequest { facts: Some((facts, Time(0))), ..refreshed_at(0) }.stage(Time(0))
    }

    #[test]
    fn a_draft_or_one_with_pending_checks_is_in_review() {
        assert_eq!(stage_of(Facts { draft: true, ..ready() }), Stage::InReview);
        assert_eq!(stage_of(Facts { checks: Checks::Pending, ..ready() }), Stage::InReview);
    }

    #[test]
    fn a_push_ends_the_readiness_of_the_old_head() {
        let mut pull_request = refreshed_at(0);
        pull_request.forget_facts(Time(1));
        assert_eq!(pull_request.stage(Time(1)), Stage::InReview);
    }
}
