//! What is known about a job's work for its review: the version that was read, who has seen it, and what they said.

use serde::{Deserialize, Serialize};

use crate::model::{
    CommitId, Failure, FailureKind, Job, JobId, JobState, Repair, Result, Start, Time, TreeId,
    concerns::concern::{Concern, ConcernKind},
    job::{Work, objection::Objection},
    refuse, text,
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
    /// What a reader should notice, and what holds nothing.
    pub notes: Vec<String>,
    /// The database migrations that it adds.
    pub migrations: Vec<String>,
    /// Set if a person has approved another version, and is being asked again.
    pub difference: Option<Difference>,
    /// The objections to this version that a person has waived.
    pub waived: Vec<Objection>,
    /// Its concerns and doubts that a command or the dashboard has printed. Only those can be waived.
    pub shown: Vec<Objection>,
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

    pub drafts: Vec<Comment>,
    pub assignment: Option<Assignment>,
}

impl Submission {
    /// With nothing found in it.
    pub fn of(version: Version) -> Self {
        Self {
            version,
            uncommitted: Vec::new(),
            concerns: Vec::new(),
            notes: Vec::new(),
            migrations: Vec::new(),
            difference: None,
            waived: Vec::new(),
            shown: Vec::new(),
        }
    }

    /// Takes over what is known of the version that was read before.
    pub fn inherit(&mut self, old: &Self) {
        let is_same = self.version.tree == old.version.tree;
        // The waiver of a stray file names its content, so it holds for as long as that is unchanged.
        let still_holds = |waived: &&Objection| is_same || matches!(waived, Objection::Strayed(_));
        self.waived = old.waived.iter().filter(still_holds).cloned().collect();
        if is_same {
            self.shown.clone_from(&old.shown);
        }
        if self.uncommitted.is_empty() && self.version.commit == old.version.commit {
            self.uncommitted = old.uncommitted.clone();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.concerns.iter().any(|concern| concern.kind == ConcernKind::NoChanges)
    }

    /// Work with no changes has no commit of its own.
    pub fn own_commit(&self) -> Option<&CommitId> {
        (!self.is_empty()).then_some(&self.version.commit)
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

impl Work {
    pub fn version_of(&self, commit: &CommitId) -> Option<&Version> {
        let submitted = self.review.submission.iter().map(|submission| &submission.version);
        submitted
            .chain(&self.review.earlier)
            .chain(self.looked_at())
            .chain(&self.way_out.approved)
            .find(|version| version.commit == *commit)
    }

    pub fn looked_at(&self) -> Option<&Version> {
        self.way_out.last_look.as_ref().map(|look| &look.version)
    }

    pub fn note_look(&mut self, version: Version, attempt: u32) {
        self.way_out.last_look = Some(LastLook { version, attempt, is_rejected: false });
    }

    /// A person asks for changes. Returns the comments that they have drafted.
    pub fn reject(&mut self) -> Vec<Comment> {
        self.way_out.approved = None;
        self.way_out.last_look.iter_mut().for_each(|look| look.is_rejected = true);
        std::mem::take(&mut self.review.drafts)
    }

    pub fn add_draft(&mut self, comment: Comment) -> Result<()> {
        if self.review.drafts.len() >= MAX_COMMENTS {
            refuse!(TooLarge, "a review has at most {MAX_COMMENTS} comments");
        }
        self.review.drafts.push(comment);
        Ok(())
    }

    pub fn delete_drafts(&mut self, path: &str, line: u32) -> Result<()> {
        let is_there = |draft: &Comment| draft.path == path.trim_start_matches("./") && draft.line == line;
        if !self.review.drafts.iter().any(is_there) {
            refuse!(NotFound, "no comment is drafted on {path}:{line}");
        }
        self.review.drafts.retain(|draft| !is_there(draft));
        Ok(())
    }
}

impl Job {
    /// What was last read of its work, unless its agent has been at work since.
    pub fn submission(&self) -> Option<&Submission> {
        let (attempt, turn) = self.work.review.read_after;
        let is_current = attempt == self.attempts.number()
            && (self.state() != JobState::Running || self.is_idle() && turn == self.agent.turns());
        if is_current { self.work.review.submission.as_ref() } else { None }
    }

    pub fn has_no_changes(&self) -> bool {
        self.submission().is_some_and(Submission::is_empty) && self.state() != JobState::NeedsRebase
    }
}

/// Whether it has work at rest that no checkpoint or ticket has fixed to a commit.
pub fn has_loose_work(job: &Job) -> bool {
    let is_loose = job.is_idle() || job.state() == JobState::Completed && job.review().is_none();
    is_loose && !job.agent.is_mid_turn() && job.ready_workspace().is_some() && job.role.reviews().is_none()
}

pub fn is_inspected(job: &Job) -> bool {
    job.work.review.read_after == (job.attempts.number(), job.agent.turns())
}

/// `None` if its work could not be read. It must have inherited what was known before.
pub(in crate::model) fn set_submission(job: &mut Job, submission: Option<Submission>) {
    let review = &mut job.work.review;
    let earlier = std::mem::replace(&mut review.submission, submission).map(|old| old.version);
    if earlier.as_ref() != review.submission.as_ref().map(|new| &new.version) {
        review.earlier = earlier;
    }
    review.read_after = (job.attempts.number(), job.agent.turns());
}

/// `None` if its work could not be read.
pub fn record_inspection(job: &mut Job, mut submission: Option<Submission>) {
    if let (Some(new), Some(old)) = (&mut submission, &job.work.review.submission) {
        new.inherit(old);
    }
    set_submission(job, submission);
}

/// The commit that its open checkpoint shows, if a person's word can clear that.
pub fn commit_under_review(job: &Job) -> Option<&CommitId> {
    let has_strayed = job.failure().is_some_and(|failure| failure.kind == FailureKind::Touchset);
    if job.review().is_none() && !has_strayed {
        return None;
    }
    Some(&job.submission()?.version.commit)
}

/// The commit that a person who approves from the review has in mind.
pub fn commit_last_shown(job: &Job) -> Option<&CommitId> {
    let look = job.work.way_out.last_look.as_ref().filter(|look| !look.is_rejected);
    let looked_at = look.map(|look| &look.version.commit);
    let asked_again_since = job.submission().and_then(|work| Some(&work.difference.as_ref()?.since));
    match commit_under_review(job) {
        Some(open) if looked_at.is_none() || looked_at == asked_again_since => Some(open),
        _ => looked_at,
    }
}

/// Our own commit of its uncommitted files, if that holds a suspect file and has gone nowhere yet.
pub fn suspect_auto_commit(job: &Job) -> Option<&CommitId> {
    let work = job.work.review.submission.as_ref()?;
    let is_suspect = work.concerns.iter().any(|concern| concern.kind == ConcernKind::SuspectFile);
    let commit = &work.version.commit;
    let has_left = job.work.pushed.is_some() || job.attempts.have_queued(commit);
    (is_suspect && !work.uncommitted.is_empty() && !has_left).then_some(commit)
}

/// Sends a review back to its agent, as one round.
pub fn send_review(job: &mut Job, by: &str, message: &str, comments: &[Comment], now: Time) {
    let failure = Failure::new(FailureKind::ChangesRequested, format!("{by} has requested changes"));
    let parts = [message.to_owned()].into_iter().chain(comments.iter().map(Comment::describe));
    let note = text::paragraphs(parts);
    job.queue_for(Start::Repair(Repair::of(failure, note)), now);
}

/// Whether its open review shows an objection that only `--accept` waives.
pub fn is_held_by_concerns(job: &Job) -> bool {
    job.phase.objections().iter().any(|objection| matches!(objection, Objection::Concern(_)))
}

/// The concerns and doubts that a description of the job has, and that no earlier one has had.
pub fn unshown(job: &Job) -> Vec<Objection> {
    let Some(work) = job.submission() else { return Vec::new() };
    let doubts = job.phase.objections().iter().filter(|objection| matches!(objection, Objection::Doubt(_)));
    let all = work.concerns.iter().cloned().map(Objection::Concern).chain(doubts.cloned());
    all.filter(|objection| !work.shown.contains(objection)).collect()
}

/// A person has been shown the job as it is in `described`.
pub fn note_shown(job: &mut Job, described: &Job) {
    let tree = described.submission().map(|work| &work.version.tree);
    if let Some(work) = job.work.review.submission.as_mut().filter(|work| Some(&work.version.tree) == tree) {
        work.shown.extend(unshown(described));
    }
}
