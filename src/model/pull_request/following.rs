//! What mission remembers of a pull request that it follows. Each failure and comment is acted on once.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    discussion::{Discussion, Objection},
    facts::Mergeability,
    feedback::{Comment, FailedCheck, Feedback, MAX_COMMENTS},
    merge_test::{MergeTest, Outcome},
    poll::{MergeQueue, PollResult},
};
use crate::model::{Branch, CommitId, FailureKind, Time, settings::PullRequestSettings, text};

/// How many comments are kept for the person to read.
const MAX_WITHHELD: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Following {
    pub settings: PullRequestSettings,
    /// Rounds begun since the person last asked to follow it.
    pub rounds: u32,
    pub(super) handled: BTreeSet<Occasion>,
    /// The forge's mark for the state of its discussion, when nothing in that was left to forward.
    pub comments_read_at: Option<String>,
    /// What stood against a merge at that reading.
    pub(super) objection: Option<Objection>,
    /// The latest comments that were not forwarded, as their authors are not trusted.
    pub withheld: Vec<Comment>,
    /// Why it waits for the person.
    pub wait: Option<String>,
    /// What the person lets pass by asking to follow it again.
    pub(super) waivable: Option<Waiver>,
    /// The round whose reviewers have yet to hear what came of it.
    pub open_round: Option<OpenRound>,
    /// How the latest polls have found it, and since when.
    pub(super) unchanged: Option<(String, Time)>,
    /// The rule that blocks it, if that has been found since.
    rule: Option<String>,
    /// The checks that have run on any of its heads.
    pub(super) known_checks: BTreeSet<String>,
    /// It has the turn among our pull requests to this base.
    pub turn: Option<Branch>,
    pub test: Option<MergeTest>,
    /// The head with which it has entered the merge queue.
    pub(super) queued: Option<CommitId>,
    /// A request that the forge has refused, and its words.
    pub(super) refusal: Option<(Occasion, String)>,
}

/// Something to act on once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Occasion {
    Check(CommitId, String),
    Conflict(CommitId),
    Forwarded(String),
    Withheld(String),
    /// A commit has followed this comment, or the person has let it pass.
    DealtWith(String),
    /// The head, and the base's tip.
    Update(CommitId, Option<CommitId>),
    Merge(CommitId),
    /// This head has dropped out of the merge queue.
    DropOut(CommitId),
    /// The person has let this head go without checks that should have come.
    Unchecked(CommitId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Waiver {
    Remarks,
    MissingChecks(CommitId),
    /// About what others have pushed, up to this head.
    Concerns(CommitId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenRound {
    head: CommitId,
    pub comments: Vec<String>,
    /// The commit that deals with them.
    pub pushed: Option<CommitId>,
}

impl Following {
    pub fn new(settings: PullRequestSettings) -> Self {
        Self {
            settings,
            rounds: 0,
            handled: BTreeSet::new(),
            comments_read_at: None,
            objection: None,
            withheld: Vec::new(),
            wait: None,
            waivable: None,
            open_round: None,
            unchanged: None,
            rule: None,
            known_checks: BTreeSet::new(),
            turn: None,
            test: None,
            queued: None,
            refusal: None,
        }
    }

    /// The person has asked again, so it gets all its rounds anew. What still fails is news again. Returns what they let pass.
    pub(super) fn renew(&mut self, settings: PullRequestSettings) -> Option<Waiver> {
        let old = std::mem::replace(self, Self::new(settings));
        let waiver = old.waivable.filter(|_| old.wait.is_some());
        for occasion in old.handled {
            match occasion {
                Occasion::Forwarded(ref id) if waiver == Some(Waiver::Remarks) => {
                    self.handled.extend([Occasion::DealtWith(id.clone()), occasion])
                }
                Occasion::Forwarded(_)
                | Occasion::Withheld(_)
                | Occasion::DealtWith(_)
                | Occasion::Unchecked(_) => {
                    self.handled.insert(occasion);
                }
                Occasion::Check(..)
                | Occasion::Conflict(_)
                | Occasion::Update(..)
                | Occasion::Merge(_)
                | Occasion::DropOut(_) => {}
            }
        }
        self.withheld = old.withheld;
        self.open_round = old.open_round;
        match &waiver {
            Some(Waiver::MissingChecks(head)) => drop(self.handled.insert(Occasion::Unchecked(head.clone()))),
            Some(Waiver::Remarks | Waiver::Concerns(_)) | None => self.known_checks = old.known_checks,
        }
        waiver
    }

    fn trusts(&self, comment: &Comment) -> bool {
        let is_author = |login: &String| login.eq_ignore_ascii_case(&comment.author);
        comment.has_write_access || self.settings.trust.iter().any(is_author)
    }

    /// Takes in a fresh reading. It keeps the new comments of untrusted authors for the person, and returns those authors.
    pub fn read(&mut self, discussion: &Discussion, mark: Option<String>) -> BTreeSet<String> {
        self.objection =
            discussion.objection(|remark| self.handled.contains(&Occasion::DealtWith(remark.id.clone())));
        // Comments that wait for a round are read at each poll.
        self.comments_read_at = mark.filter(|_| self.new_comments(discussion).is_empty());
        let mut authors = BTreeSet::new();
        for comment in discussion.comments() {
            if !self.trusts(comment) && self.handled.insert(Occasion::Withheld(comment.id.clone())) {
                authors.insert(comment.author.clone());
                let text = text::one_line(&comment.text, 300);
                self.withheld.push(Comment { text, ..comment.clone() });
            }
        }
        self.withheld.drain(..self.withheld.len().saturating_sub(MAX_WITHHELD));
        authors
    }

    fn new_comments(&self, discussion: &Discussion) -> Vec<Comment> {
        let is_new = |comment: &&Comment| !self.handled.contains(&Occasion::Forwarded(comment.id.clone()));
        let mut size = 0;
        let fits = |comment: &&Comment| {
            size += comment.size();
            size <= MAX_COMMENTS
        };
        discussion
            .comments()
            .filter(|comment| self.trusts(comment))
            .filter(is_new)
            .take_while(fits)
            .cloned()
            .collect()
    }

    /// What no round has dealt with yet. `discussion` is empty if it is as it was last read.
    pub fn news(&self, seen: &PollResult, discussion: &Discussion) -> Feedback {
        let is_new = |occasion| !self.handled.contains(&occasion);
        let failure = self.test.as_ref().and_then(|test| match &test.outcome {
            Some(Outcome::Failed(failure)) => Some(failure),
            Some(Outcome::Passed { .. } | Outcome::Concerns(_) | Outcome::Unknown(_)) | None => None,
        });
        let (conflict, red) = match failure {
            Some(failure) if failure.kind == FailureKind::MergeConflict => (true, None),
            failure => (false, failure.map(FailedCheck::of_merge_test)),
        };
        let is_new_check =
            |check: &FailedCheck| is_new(Occasion::Check(seen.head().clone(), check.name.clone()));
        let red = red.filter(is_new_check);
        let conflicts = (conflict || seen.facts.mergeability == Mergeability::Conflicts)
            && is_new(Occasion::Conflict(seen.head().clone()));
        Feedback {
            // What has failed on the base, or in its queue, may fail only there.
            needs_base: conflicts
                || red.is_some()
                || self.handled.contains(&Occasion::DropOut(seen.head().clone())),
            checks: seen.failed.iter().filter(|check| is_new_check(check)).cloned().chain(red).collect(),
            comments: self.new_comments(discussion),
            conflict: if conflicts { seen.facts.base.clone() } else { None },
        }
    }

    /// Comes first at each poll.
    pub fn observe(&mut self, seen: &PollResult, now: Time) {
        let facts = &seen.facts;
        let look = format!(
            "{} {} {} {:?} {:?} {:?}",
            facts.head,
            facts.checks,
            facts.approval,
            seen.hindrance,
            seen.queue,
            seen.checks.len()
        );
        if self.unchanged.as_ref().is_none_or(|(known, _)| *known != look) {
            self.unchanged = Some((look, now));
            self.rule = None;
        }
        self.known_checks.extend(seen.checks.iter().cloned());
        self.test.take_if(|test| (&test.head, &test.seen_base) != (seen.head(), &seen.base_tip));
        self.queued.take_if(|head| head != seen.head());
        if seen.queue == MergeQueue::Inside {
            self.queued = Some(seen.head().clone());
            // The queue may not run our tests, so the next one is tested on a base that has this one.
            self.turn = facts.base.clone().filter(|_| self.settings.merge);
        }
    }

    pub fn named_rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    pub fn name_rule(&mut self, why: String) {
        self.rule = Some(why);
    }

    /// It was in the merge queue, and is still open.
    pub fn has_left_queue(&self, seen: &PollResult) -> bool {
        self.queued.is_some() && seen.queue != MergeQueue::Inside
    }

    pub fn note_drop_out(&mut self, head: &CommitId) {
        self.handled.insert(Occasion::DropOut(head.clone()));
    }

    /// We have taken it out ourselves, so it may enter again.
    pub fn note_dequeued(&mut self, head: &CommitId) {
        self.queued = None;
        self.handled.remove(&Occasion::Merge(head.clone()));
    }

    pub fn begin_round(&mut self, head: &CommitId, feedback: &Feedback) {
        self.rounds += 1;
        self.wait = None;
        self.unchanged = None;
        self.give_up_turn();
        let ids: Vec<_> = feedback.comments.iter().map(|comment| comment.id.clone()).collect();
        let checks = feedback.checks.iter().map(|check| Occasion::Check(head.clone(), check.name.clone()));
        let conflict = feedback.conflict.as_ref().map(|_| Occasion::Conflict(head.clone()));
        self.handled.extend(checks.chain(ids.iter().cloned().map(Occasion::Forwarded)).chain(conflict));
        self.open_round =
            (!ids.is_empty()).then(|| OpenRound { head: head.clone(), comments: ids, pushed: None });
    }

    /// Our own push has given it this head.
    pub(super) fn note_push(&mut self, head: &CommitId) {
        if let Some(round) = self.open_round.as_mut().filter(|round| round.head != *head) {
            round.pushed = Some(head.clone());
        }
    }

    /// Its reviewers have been told. A round that has changed nothing has dealt with nothing.
    pub fn close_round(&mut self) {
        let dealt_with = self.open_round.take().filter(|round| round.pushed.is_some());
        self.handled.extend(dealt_with.into_iter().flat_map(|round| round.comments).map(Occasion::DealtWith));
        self.comments_read_at = None;
    }

    pub fn begin_test(&mut self, seen: &PollResult) {
        self.turn = seen.facts.base.clone();
        self.test =
            Some(MergeTest { head: seen.head().clone(), seen_base: seen.base_tip.clone(), outcome: None });
    }

    /// The test that has yet to end.
    pub fn running_test(&self) -> Option<&MergeTest> {
        self.test.as_ref().filter(|test| test.outcome.is_none())
    }

    pub fn give_up_turn(&mut self) {
        self.turn = None;
        self.test.take_if(|test| test.outcome.is_none());
    }

    /// The forge has answered a request for an update or a merge. None is made twice.
    pub fn note_answer(&mut self, request: Occasion, refusal: Option<String>, seen: &PollResult) {
        let is_queued =
            refusal.is_none() && matches!(request, Occasion::Merge(_)) && seen.queue != MergeQueue::None;
        if is_queued {
            self.queued = Some(seen.head().clone());
        }
        let goes_on = refusal.is_none() && self.settings.merge;
        self.turn = seen.facts.base.clone().filter(|_| goes_on);
        self.refusal = refusal.map(|words| (request.clone(), words));
        self.handled.insert(request);
    }
}
