//! A reviewer agent's part: when it is called for, and what follows from its verdict or its silence.

use crate::model::{
    Attention, Blocker, Job, JobId, JobState, Phase, Result, Time, TreeId, World,
    job::{
        objection::Objection,
        review::{Assignment, Comment, ReviewOutcome, Submission, send_review},
    },
    refuse,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Approve,
    RequestChanges,
}

/// The reviewer's assignment for the work as it stands.
pub fn assignment_of(job: &Job) -> Option<&Assignment> {
    assignment_for(job, job.submission()?)
}

fn assignment_for<'a>(job: &'a Job, work: &Submission) -> Option<&'a Assignment> {
    job.work.review.assignment.as_ref().filter(|assignment| assignment.tree == work.version.tree)
}

/// `None` if its reviewer has approved this version, or it needs no reviewer, or a person has waived that.
pub(super) fn objection_of_reviewer(job: &Job, work: &Submission) -> Option<Objection> {
    if job.settings().review.by.is_none() || work.is_empty() || work.waived.contains(&Objection::Unreviewed) {
        return None;
    }
    match assignment_for(job, work).and_then(|assignment| assignment.outcome.as_ref()) {
        None => Some(Objection::Unreviewed),
        Some(ReviewOutcome::Approved(_)) => None,
        Some(outcome) => Some(Objection::Reviewer(outcome.describe())),
    }
}

/// Its work has been read, and goes no further until a reviewer has answered.
pub fn awaits_reviewer(job: &Job) -> bool {
    let is_open = |work: &Submission| objection_of_reviewer(job, work) == Some(Objection::Unreviewed);
    job.phase == Phase::Completed && job.submission().is_some_and(is_open)
}

/// The calls for a person's review that the finished job's agent and reviewer have made, and nobody has answered.
pub fn review_requests(job: &Job) -> Vec<Objection> {
    if job.state() != JobState::Completed {
        return Vec::new();
    }
    let asked = job.work.way_out.needs_review.clone().map(Objection::Asked);
    let refused = job.submission().and_then(|work| objection_of_reviewer(job, work));
    let waived = job.work.review.submission.as_ref().map_or(&[][..], |work| &work.waived);
    asked
        .into_iter()
        .chain(refused)
        .filter(|request| *request != Objection::Unreviewed && !waived.contains(request))
        .collect()
}

/// `reviewer` is the job that reviews this tree, or says why none could be made.
pub fn assign_reviewer(job: &mut Job, tree: TreeId, reviewer: Result<JobId, String>, now: Time) {
    job.work.review.assignment = Some(Assignment { tree, reviewer: reviewer.clone().ok(), outcome: None });
    if let Err(why) = reviewer {
        conclude_review(job, ReviewOutcome::NoVerdict(why), now);
    }
}

/// Only an approval lets it go on without a person.
fn conclude_review(job: &mut Job, outcome: ReviewOutcome, now: Time) {
    if !matches!(outcome, ReviewOutcome::Approved(_)) {
        job.raise(
            Attention::InputRequired,
            format!("needs review: its reviewer {}", outcome.describe()),
            now,
        );
    }
    if let Some(assignment) = &mut job.work.review.assignment {
        assignment.outcome = Some(outcome);
    }
}

impl World {
    /// How the job's review by an agent stands, for people.
    pub fn review_status(&self, job: &Job) -> Option<String> {
        let agent = job.settings().review.by.as_ref()?;
        if let Some(blocker @ Blocker::Reviewer(_)) = self.blocker_for_person(job) {
            return Some(blocker.describe(job.state_since));
        }
        match assignment_of(job).and_then(|assignment| assignment.outcome.as_ref()) {
            Some(outcome) => Some(format!("{agent} {}", outcome.describe())),
            None => awaits_reviewer(job).then(|| format!("{agent} is reviewing it")),
        }
    }

    /// The reviewer whose verdict the job waits for.
    pub fn reviewer_of(&self, job: &Job) -> Option<&Job> {
        let reviewer = self.jobs.get(&assignment_of(job)?.reviewer?)?;
        awaits_reviewer(job).then_some(reviewer)
    }

    /// The job that still waits for this reviewer's verdict.
    pub fn author_for(&self, reviewer: &Job) -> Option<&Job> {
        let author = self.jobs.get(&reviewer.role.reviews()?)?;
        let is_assigned = assignment_of(author)?.reviewer == Some(reviewer.id);
        (is_assigned && awaits_reviewer(author)).then_some(author)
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
        let comments = [std::mem::take(&mut reviewer.work.review.drafts), comments].concat();
        reviewer.complete(None, now)?;
        let author = self.job_mut(author)?;
        if verdict == Verdict::Approve {
            conclude_review(author, ReviewOutcome::Approved(message.to_owned()), now);
        } else if author.work.way_out.review_rounds < author.settings().review.rounds {
            author.work.way_out.review_rounds += 1;
            // Work that comes back unchanged is reviewed again too.
            author.work.review.assignment = None;
            send_review(author, "a reviewer", message, &comments, now);
        } else {
            // The person can send them on, or drop them.
            author.work.review.drafts.extend(comments);
            conclude_review(author, ReviewOutcome::ChangesRequested(message.to_owned()), now);
        }
        Ok(())
    }

    /// Ends the reviews that have lost their reviewer, or their subject.
    pub(super) fn end_lapsed_reviews(&mut self, now: Time) {
        let lapsed: Vec<_> =
            self.jobs.awake().filter_map(|job| Some((job.id, self.lapse_of(job)?))).collect();
        for (id, why) in lapsed {
            self.jobs.change(id, |job| conclude_review(job, ReviewOutcome::NoVerdict(why), now));
        }
        let is_unneeded = |job: &Job| {
            job.role.reviews().is_some() && job.phase.is_with_agent() && self.author_for(job).is_none()
        };
        self.jobs.edit_each(self.jobs.awake_where(is_unneeded), |job| job.set_phase(Phase::Canceled, now));
    }

    /// Why the verdict that the job waits for will never come.
    fn lapse_of(&self, author: &Job) -> Option<String> {
        let id = assignment_of(author)?.reviewer?;
        if !awaits_reviewer(author) {
            return None;
        }
        let Some(reviewer) = self.jobs.get(&id) else { return Some("it is gone".to_owned()) };
        match self.blocker_for_person(reviewer) {
            // A person can answer these, and the review then goes on.
            Some(Blocker::Dialog(_) | Blocker::Stall(_)) => None,
            Some(Blocker::Question(_))
                if !reviewer.is_idle() && !reviewer.attempts.has_reported_blocked() =>
            {
                None
            }
            Some(blocker) => Some(blocker.describe(reviewer.state_since)),
            None if reviewer.phase.is_with_agent() => None,
            None => Some(format!("\"{}\" is {}", reviewer.name, reviewer.state())),
        }
    }
}
