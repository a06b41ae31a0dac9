//! What is known about a job's work for its review: the version that was read, who has seen it, and what they said.

use serde::{Deserialize, Serialize};

use super::{Job, Repair, state::JobState};
use crate::{
    model::{
        agent::signals::Activity,
        concerns::concern::{Concern, ConcernKind},
        error::Result,
        failure::{Failure, FailureKind},
        id::{CommitId, JobId, Time, TreeId},
        text,
    },
    refuse,
};

pub const MAX_COMMENTS: usize = 100;
const MAX_COMMENT: usize = 4 << 10;

/// A job's own changes at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// If files were uncommitted and have not been taken, this commit holds them, and is on no branch.
    pub commit: CommitId,
    pub tree: TreeId,
    /// The commit against whose files it is a change.
    pub base: CommitId,
}

/// A version of the work, and what reading it has found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub version: Version,
    /// The files that the agent had left uncommitted.
    pub uncommitted: Vec<String>,
    pub concerns: Vec<Concern>,
    /// Set if a person has approved another version, and is being asked again.
    pub difference: Option<Difference>,
    /// A person has waived its concerns.
    pub is_accepted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub since: CommitId,
    pub files: Vec<String>,
    /// The start of the patch.
    pub patch: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub path: String,
    pub line: u32,
    /// The line is one that the job has removed, and has its number in the old file.
    pub is_on_old_side: bool,
    pub code: String,
    pub text: String,
}

/// A version of the work that is with a reviewer agent, or has been.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub tree: TreeId,
    /// `None` if it could not be started.
    pub reviewer: Option<JobId>,
    pub outcome: Option<ReviewOutcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ReviewOutcome {
    Approved(String),
    ChangesRequested(String),
    NoVerdict(String),
}

/// A person has opened a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastLook {
    pub version: Version,
    pub attempt: u32,
    /// They have asked for changes to it, so no later approval is of this version.
    pub is_rejected: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewRecord {
    pub submission: Option<Submission>,
    /// The version before that one, which a dialog may still show.
    pub earlier: Option<Version>,
    /// The attempt and the agent's turn after which the work was last read.
    pub read_after: (u32, u32),
    pub last_look: Option<LastLook>,
    /// The work whose tests were red when its repair began.
    pub red: Option<Version>,
    pub drafts: Vec<Comment>,
    pub assignment: Option<Assignment>,
    /// How often a reviewer's requests have gone back to the author.
    pub rounds: u32,
}

impl Submission {
    pub fn is_empty(&self) -> bool {
        self.concerns.iter().any(|concern| concern.kind == ConcernKind::NoChanges)
    }

    /// Work with no changes has no commit of its own.
    pub fn own_commit(&self) -> Option<&CommitId> {
        (!self.is_empty()).then_some(&self.version.commit)
    }
}

impl ReviewRecord {
    pub fn version_of(&self, commit: &CommitId) -> Option<&Version> {
        let submitted = self.submission.iter().map(|submission| &submission.version);
        submitted.chain(&self.earlier).chain(self.looked_at()).find(|version| version.commit == *commit)
    }

    pub fn looked_at(&self) -> Option<&Version> {
        self.last_look.as_ref().map(|look| &look.version)
    }
}

impl Comment {
    pub fn validate_text(text: &str) -> Result<()> {
        if text.trim().is_empty() || text.len() > MAX_COMMENT {
            refuse!(BadRequest, "a comment is 1 byte to 4 KiB of text, and this one is {} bytes", text.len());
        }
        Ok(())
    }

    /// As the author reads it.
    pub fn describe(&self) -> String {
        let side = if self.is_on_old_side { " (a line that you removed)" } else { "" };
        format!("{}:{}{side}\n    {}\n{}", self.path, self.line, self.code, self.text)
    }
}

impl ReviewOutcome {
    pub fn describe(&self) -> String {
        let (what, words) = match self {
            Self::Approved(words) => ("approved", words),
            Self::ChangesRequested(words) => ("requested changes", words),
            Self::NoVerdict(why) => ("gave no verdict", why),
        };
        if words.is_empty() { what.to_owned() } else { format!("{what}: {}", text::one_line(words, 300)) }
    }
}

impl Job {
    /// Its agent has ended a turn without finishing, and nothing is about to start another.
    pub fn is_idle(&self) -> bool {
        let rests = matches!(self.activity(), Activity::Idle | Activity::Done | Activity::Failed);
        self.is_at_work() && rests && self.outbox.is_empty()
    }

    /// What was last read of its work, unless its agent has been at work since.
    pub fn submission(&self) -> Option<&Submission> {
        let (attempt, turn) = self.review_record.read_after;
        let is_current = attempt == self.attempt
            && (self.state() != JobState::Running || self.is_idle() && turn == self.turns());
        if is_current { self.review_record.submission.as_ref() } else { None }
    }

    pub fn has_no_changes(&self) -> bool {
        self.submission().is_some_and(Submission::is_empty) && self.state() != JobState::NeedsRebase
    }

    /// Whether it has work at rest that no checkpoint or ticket has fixed to a commit.
    pub fn has_loose_work(&self) -> bool {
        let is_loose = self.is_idle() || self.state() == JobState::Completed && self.review().is_none();
        is_loose && !self.is_mid_turn() && self.ready_workspace().is_some() && self.reviews.is_none()
    }

    pub fn is_read(&self) -> bool {
        self.review_record.read_after == (self.attempt, self.turns())
    }

    pub fn turns(&self) -> u32 {
        self.run.as_ref().map_or(0, |run| run.signals.turns)
    }

    /// `None` if its work could not be read. What is known about the same files carries over.
    pub fn record_submission(&mut self, mut submission: Option<Submission>) {
        if let (Some(new), Some(old)) = (&mut submission, &self.review_record.submission)
            && new.version.tree == old.version.tree
        {
            new.is_accepted =
                old.is_accepted && new.concerns.iter().all(|concern| old.concerns.contains(concern));
            if new.uncommitted.is_empty() && new.version.commit == old.version.commit {
                new.uncommitted = old.uncommitted.clone();
            }
        }
        let earlier =
            std::mem::replace(&mut self.review_record.submission, submission).map(|old| old.version);
        if earlier.as_ref() != self.review_record.submission.as_ref().map(|new| &new.version) {
            self.review_record.earlier = earlier;
        }
        self.review_record.read_after = (self.attempt, self.turns());
    }

    /// The concerns that keep it out of the train until a person waives them.
    pub fn holding<'a>(&self, concerns: &'a [Concern]) -> Vec<&'a Concern> {
        let holds = |kind: ConcernKind| match &self.settings().review.hold {
            Some(kinds) => kinds.contains(&kind),
            None => self.spec.agent.brief || kind == ConcernKind::GateChanged,
        };
        concerns.iter().filter(|concern| holds(concern.kind)).collect()
    }

    /// Whether a concern is among the reasons for which it waits for a person.
    pub fn is_held_by_concerns(&self) -> bool {
        let holds = |work: &Submission| !work.is_accepted && !self.holding(&work.concerns).is_empty();
        self.review().is_some() && self.submission().is_some_and(holds)
    }

    /// The commit that its open checkpoint shows, if a person's word can clear that.
    pub fn commit_under_review(&self) -> Option<&CommitId> {
        let has_strayed = self.failure().is_some_and(|failure| failure.kind == FailureKind::Touchset);
        if self.review().is_none() && !has_strayed {
            return None;
        }
        Some(&self.submission()?.version.commit)
    }

    /// The commit that a person who approves from the review has in mind.
    pub fn commit_last_shown(&self) -> Option<&CommitId> {
        let look = self.review_record.last_look.as_ref().filter(|look| !look.is_rejected);
        let looked_at = look.map(|look| &look.version.commit);
        let asked_again_since = self.submission().and_then(|work| Some(&work.difference.as_ref()?.since));
        match self.commit_under_review() {
            Some(open) if looked_at.is_none() || looked_at == asked_again_since => Some(open),
            _ => looked_at,
        }
    }

    /// Our own commit of its uncommitted files, if that holds a suspect file and has gone nowhere yet.
    pub fn suspect_auto_commit(&self) -> Option<&CommitId> {
        let work = self.review_record.submission.as_ref()?;
        let is_suspect = work.concerns.iter().any(|concern| concern.kind == ConcernKind::SuspectFile);
        let commit = &work.version.commit;
        let has_left =
            self.pushed.is_some() || self.attempts.iter().any(|one| one.commit.as_ref() == Some(commit));
        (is_suspect && !work.uncommitted.is_empty() && !has_left).then_some(commit)
    }

    pub fn add_draft(&mut self, comment: Comment) -> Result<()> {
        if self.review_record.drafts.len() >= MAX_COMMENTS {
            refuse!(TooLarge, "a review has at most {MAX_COMMENTS} comments");
        }
        self.review_record.drafts.push(comment);
        Ok(())
    }

    /// Sends a review back to its agent, as one round.
    pub fn request_changes(
        &mut self,
        by: &str,
        message: &str,
        comments: &[Comment],
        now: Time,
    ) -> Result<()> {
        let failure = Failure::new(FailureKind::ChangesRequested, format!("{by} has requested changes"));
        let parts = [message.to_owned()].into_iter().chain(comments.iter().map(Comment::describe));
        let note = text::paragraphs(parts);
        self.begin_repair(Repair::of(failure, note), now)
    }
}
