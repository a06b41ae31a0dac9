//! A reviewer agent's part: when it is called for, and what follows from its verdict or its silence.

use crate::{
    model::{
        error::Result,
        id::{JobId, Time},
        job::{
            Job,
            review::{Assignment, Comment, ReviewOutcome},
            state::JobState,
        },
        notice::Attention,
        world::World,
    },
    refuse,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Approve,
    RequestChanges,
}

impl Job {
    /// The reviewer's assignment for the work as it stands.
    pub fn assignment(&self) -> Option<&Assignment> {
        let tree = &self.submission()?.version.tree;
        self.review_record.assignment.as_ref().filter(|assignment| assignment.tree == *tree)
    }

    /// Its work has been read, and goes no further until a reviewer has answered.
    pub fn awaits_reviewer(&self) -> bool {
        let is_due = self.submission().is_some_and(|work| !work.is_empty() && !work.is_accepted);
        let is_open = self.assignment().is_none_or(|assignment| assignment.outcome.is_none());
        let is_finished = self.state() == JobState::Completed && self.review().is_none();
        self.settings().review.by.is_some() && is_finished && is_due && is_open
    }

    /// Its reviewer has yet to answer, or has not approved, and no person has overruled that.
    pub fn lacks_reviewers_approval(&self) -> bool {
        let outcome = self.assignment().and_then(|assignment| assignment.outcome.as_ref());
        let is_refused = outcome.is_some_and(|outcome| !matches!(outcome, ReviewOutcome::Approved(_)));
        self.awaits_reviewer() || is_refused && self.needs_review.is_some()
    }

    /// Only an approval lets it go on without a person.
    pub fn conclude_review(&mut self, outcome: ReviewOutcome, now: Time) {
        if !matches!(outcome, ReviewOutcome::Approved(_)) {
            let why = format!("its reviewer {}", outcome.describe());
            self.raise(Attention::InputRequired, format!("needs review: {why}"), now);
            self.needs_review =
                Some(self.needs_review.iter().chain([&why]).cloned().collect::<Vec<_>>().join("; "));
        }
        if let Some(assignment) = &mut self.review_record.assignment {
            assignment.outcome = Some(outcome);
        }
    }
}

impl World {
    /// How the job's review by an agent stands, for people.
    pub fn review_status(&self, job: &Job) -> Option<String> {
        let agent = job.settings().review.by.as_ref()?;
        if let Some(reviewer) = self.waiting_reviewer_of(job) {
            return Some(format!("its reviewer needs you: `mission attach {}`", reviewer.quoted()));
        }
        match job.assignment().and_then(|assignment| assignment.outcome.as_ref()) {
            Some(outcome) => Some(format!("{agent} {}", outcome.describe())),
            None => job.awaits_reviewer().then(|| format!("{agent} is reviewing it")),
        }
    }

    /// The job's reviewer, if that is at a dialog.
    pub fn waiting_reviewer_of(&self, job: &Job) -> Option<&Job> {
        let reviewer = self.jobs.get(&job.assignment()?.reviewer?)?;
        (job.awaits_reviewer() && reviewer.dialog().is_some()).then_some(reviewer)
    }

    /// The job that still waits for this reviewer's verdict.
    pub fn author_for(&self, reviewer: &Job) -> Option<&Job> {
        let author = self.jobs.get(&reviewer.reviews?)?;
        let is_assigned = author.assignment()?.reviewer == Some(reviewer.id);
        (is_assigned && author.awaits_reviewer()).then_some(author)
    }

    /// `comments` go with those that the reviewer has drafted.
    pub fn give_verdict(
        &mut self,
        reviewer: JobId,
        verdict: Verdict,
        message: &str,
        comments: Vec<Comment>,
        now: Time,
    ) -> Result<()> {
        let Some(author) = self.author_for(self.job(reviewer)?).map(|author| author.id) else {
            refuse!(WrongState, "no verdict of this reviewer is awaited any more");
        };
        let reviewer = self.job_mut(reviewer)?;
        let comments = [std::mem::take(&mut reviewer.review_record.drafts), comments].concat();
        reviewer.complete(None, now)?;
        let author = self.job_mut(author)?;
        if verdict == Verdict::Approve {
            author.conclude_review(ReviewOutcome::Approved(message.to_owned()), now);
        } else if author.review_record.rounds < author.settings().review.rounds {
            author.review_record.rounds += 1;
            // Work that comes back unchanged is reviewed again too.
            author.review_record.assignment = None;
            author.request_changes("a reviewer", message, &comments, now)?;
        } else {
            // The person can send them on, or drop them.
            author.review_record.drafts.extend(comments);
            author.conclude_review(ReviewOutcome::ChangesRequested(message.to_owned()), now);
        }
        Ok(())
    }

    /// Runs in every transaction. It ends the reviews that have lost their reviewer, or their subject.
    pub fn end_lapsed_reviews(&mut self, now: Time) -> Result<()> {
        let lapsed: Vec<_> =
            self.jobs.awake().filter_map(|job| Some((job.id, self.lapse_of(job)?))).collect();
        for (id, why) in lapsed {
            self.job_mut(id)?.conclude_review(ReviewOutcome::NoVerdict(why), now);
        }
        let is_unneeded = |job: &Job| {
            job.reviews.is_some() && job.state() == JobState::Running && self.author_for(job).is_none()
        };
        for id in self.jobs.awake().filter(|job| is_unneeded(job)).map(|job| job.id).collect::<Vec<_>>() {
            self.job_mut(id)?.cancel(now)?;
        }
        Ok(())
    }

    /// Why the verdict that the job waits for will never come.
    fn lapse_of(&self, author: &Job) -> Option<String> {
        let id = author.assignment()?.reviewer?;
        if !author.awaits_reviewer() {
            return None;
        }
        let Some(reviewer) = self.jobs.get(&id) else { return Some("it is gone".to_owned()) };
        let question = reviewer.notice.as_ref().filter(|notice| notice.level >= Attention::InputRequired);
        if (reviewer.is_idle() || reviewer.has_reported_blocked())
            && let Some(question) = question
        {
            return Some(question.reason.clone());
        }
        if let Some(cap) = &reviewer.cap {
            return Some(cap.describe());
        }
        match reviewer.failure() {
            Some(failure) => Some(failure.message.clone()),
            None if reviewer.state() == JobState::Running => None,
            None => Some(format!("\"{}\" is {}", reviewer.name, reviewer.state())),
        }
    }
}
