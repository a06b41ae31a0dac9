//! The one gate that all work passes on its way out of a worktree: `land`, `merge`, `pr`, a plan's jobs and its finish.
//!
//! Only this file makes an `Admitted`. A place in the train, a merge without tests and a push all need one.

use crate::model::{
    Branch, CommitId, CommitMessages, Error, Failure, FailureKind, Job, Phase, PlanId, PlanMode, PrePr,
    Reason, Result, Ticket, Time, World,
    concerns::concern::{Concern, ConcernKind},
    job::{
        has_crashed,
        objection::{Objection, Stray, describe_objections, strayed_paths},
        review::{Submission, set_submission},
    },
    rules::reviewers::objection_of_reviewer,
    text,
};

/// The commit that holds a job's work, and what reading it has found.
pub struct CheckedWork {
    pub commit: CommitId,
    /// The commits under it that are not the job's own.
    pub bases: Vec<CommitId>,
    pub messages: CommitMessages,
    /// Why landing it may bring more, or less, than the person expects.
    pub doubts: Vec<String>,
    pub strays: Vec<Stray>,
    pub submission: Submission,
}

/// What a person has said about the work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Consent {
    /// The job goes on by itself.
    Nobody,
    /// `plan approve --retry`, after the job's failure was shown.
    Retry,
    /// `merge` or `pr` names the job. Neither answers a checkpoint.
    AtOnce,
    /// `land` names the job.
    Named,
    /// `plan approve` answers the job's open checkpoint.
    Checkpoint,
    /// An approval with `--accept` from a review, which shows concerns and not the touch set.
    AcceptReview,
    /// `land --accept`.
    Accept,
    /// `merge --accept`. A refused `merge` opens no checkpoint, so this has to cover doubts too.
    AcceptAll,
}

impl Consent {
    /// `was_shown` says that the job's open checkpoint shows this objection.
    fn waives(self, objection: &Objection, was_shown: bool) -> bool {
        use Consent::*;
        let accepts = matches!(self, AcceptReview | Accept | AcceptAll);
        let names_the_job = accepts || self == Named;
        match objection {
            Objection::Changed(_) => false,
            _ if self == Checkpoint && was_shown => true,
            Objection::Crashed(_) => accepts || self == Retry,
            Objection::Strayed(_) => matches!(self, Accept | AcceptAll) || accepts && was_shown,
            Objection::Concern(_) | Objection::Unreviewed => accepts,
            // A doubt is known only once the commit is taken, so no first request can have seen it.
            Objection::Doubt(_) => self == AcceptAll || names_the_job && was_shown,
            // Landing a job by name answers its `needs_review`.
            Objection::Asked(_) => names_the_job || self == AtOnce,
            Objection::Reviewer(_) => accepts || names_the_job && was_shown,
            Objection::Supervisor => names_the_job || matches!(self, AtOnce | Checkpoint),
        }
    }

    pub fn takes_crashed_work(self) -> bool {
        self.waives(&Objection::Crashed(String::new()), false)
    }
}

/// Proof that a commit may leave.
pub struct Admitted {
    commit: CommitId,
    bases: Vec<CommitId>,
    messages: CommitMessages,
}

impl Admitted {
    pub fn commit(&self) -> &CommitId {
        &self.commit
    }

    pub fn bases(&self) -> &[CommitId] {
        &self.bases
    }

    pub fn messages(&self) -> &CommitMessages {
        &self.messages
    }

    fn into_ticket(self, target: Branch, place: u64, now: Time) -> Ticket {
        Ticket {
            bases: self.bases,
            messages: Some(self.messages),
            ..Ticket::new(target, self.commit, place, now)
        }
    }
}

/// The gate's answer about one version of a job's work.
pub struct Ruling {
    pub version: Judged,
    /// The error lists the objections that stand.
    pub verdict: Result<Admitted, Vec<Objection>>,
}

/// A version of the work, with all that has been waived for it by now.
pub struct Judged(Submission);

/// It changes nothing.
pub fn gate(world: &World, job: &Job, mut work: CheckedWork, consent: Consent) -> Ruling {
    if let Some(earlier) = &job.work.review.submission {
        work.submission.inherit(earlier);
    }
    let mut objections = objections_to(world, job, &work);
    let CheckedWork { commit, bases, messages, mut submission, .. } = work;
    objections.retain(|objection| !submission.waived.contains(objection));
    // An approval of another commit counts for nothing.
    if submission.difference.is_none() {
        let is_waived = |objection: &mut Objection| consent.waives(objection, was_shown(job, objection));
        submission.waived.extend(objections.extract_if(.., is_waived));
    }
    let verdict =
        if objections.is_empty() { Ok(Admitted { commit, bases, messages }) } else { Err(objections) };
    Ruling { version: Judged(submission), verdict }
}

fn objections_to(world: &World, job: &Job, work: &CheckedWork) -> Vec<Objection> {
    let submission = &work.submission;
    let changed = submission.difference.iter().map(|difference| {
        let files = text::list(&difference.files);
        Objection::Changed(format!("it has changed since {} was shown, in {files}", difference.since.short()))
    });
    let is_supervised = world.live_plan_of(job).is_some_and(|plan| plan.mode == PlanMode::Supervisor);
    let holds = |concern: &&Concern| match &job.settings().review.hold {
        Some(kinds) => kinds.contains(&concern.kind),
        None => job.spec.agent.brief || concern.kind == ConcernKind::GateChanged,
    };
    let mut objections = Vec::from_iter(crash_of(job));
    objections.extend(changed);
    objections.extend(work.strays.iter().cloned().map(Objection::Strayed));
    objections.extend(submission.concerns.iter().filter(holds).cloned().map(Objection::Concern));
    objections.extend(work.doubts.iter().cloned().map(Objection::Doubt));
    objections.extend(job.work.way_out.needs_review.clone().map(Objection::Asked));
    objections.extend(objection_of_reviewer(job, submission));
    objections.extend(is_supervised.then_some(Objection::Supervisor));
    objections
}

/// It needs no commit, so a request can be refused for it before anything is committed.
pub fn crash_of(job: &Job) -> Option<Objection> {
    job.failure().filter(|_| has_crashed(job)).map(|failure| Objection::Crashed(failure.message.clone()))
}

fn was_shown(job: &Job, objection: &Objection) -> bool {
    match (job.failure(), objection) {
        (Some(failure), Objection::Strayed(stray)) => {
            failure.kind == FailureKind::Touchset && failure.files.contains(&stray.path)
        }
        _ => job.phase.objections().contains(objection),
    }
}

/// The error for a request that cannot wait at a checkpoint.
pub fn refusal(job: &Job, objections: &[Objection]) -> Error {
    let strays = strayed_paths(objections);
    let error = match strays.is_empty() {
        true => Reason::WrongState.because(describe_objections(objections)),
        false => Failure::touchset(strays, &job.spec.options.touch_set).to_error(),
    };
    error.about(format!("job \"{}\"", job.name))
}

impl Judged {
    pub fn record(self, job: &mut Job) {
        if self.0.waived.iter().any(|waived| matches!(waived, Objection::Concern(_))) {
            job.work.way_out.red = None;
        }
        set_submission(job, Some(self.0));
    }
}

impl World {
    /// Takes the work through the gate and into the train. Work that is turned away fails, or waits for an approval.
    ///
    /// `read` is the job as it was when its work was checked. If it has moved on since, this refuses.
    pub fn admit(
        &mut self,
        read: &Job,
        work: Result<CheckedWork, Failure>,
        consent: Consent,
        now: Time,
    ) -> Result<()> {
        let place = self.next_place();
        let current = self.job(read.id)?;
        let ruling = work.map(|work| gate(self, current, work, consent));
        let job = self.same_job(read)?;
        let is_asked_again = consent != Consent::Nobody && job.work.decided_by.is_some();
        let was_tried = job.failure().is_some() || job.ticket().is_some() || is_asked_again;
        job.reconsider(now)?;
        let Ruling { version, verdict } = match ruling {
            Ok(ruling) => ruling,
            Err(failure) => return job.fail_or_repair(failure, now),
        };
        version.record(job);
        let admitted = match verdict {
            Ok(admitted) => admitted,
            Err(objections) => return turn_away(job, objections, now),
        };
        job.attempts.note(|attempt| attempt.commit = Some(admitted.commit.clone()));
        job.notice = None;
        let ticket = admitted.into_ticket(job.queue_branch()?, place, now);
        let ticket = Ticket { retried: was_tried.then_some(now), ..ticket };
        job.enter(Phase::InTrain { ticket, is_under_test: false }, now)
    }

    /// The gate for a plan's branch. Its jobs have passed theirs, so only its supervisor can object.
    ///
    /// If that has approved another commit, they are asked again, and this gives `None`.
    pub fn admit_plan(
        &mut self,
        id: PlanId,
        commit: CommitId,
        bases: Vec<CommitId>,
        messages: CommitMessages,
    ) -> Result<Option<Admitted>> {
        let plan = self.plan_mut(id)?;
        if plan.mode == PlanMode::Supervisor && plan.tip.as_ref().is_some_and(|approved| *approved != commit)
        {
            plan.tip = Some(commit);
            plan.pre_pr = PrePr::Waiting;
            return Ok(None);
        }
        Ok(Some(Admitted { commit, bases, messages }))
    }

    /// Queues a plan's work for its base branch. With no base, the train only tests the plan's own branch.
    pub fn queue_plan(
        &mut self,
        id: PlanId,
        admitted: Admitted,
        base: Option<Branch>,
        now: Time,
    ) -> Result<()> {
        let place = self.next_place();
        let plan = self.plan_mut(id)?;
        let tests_target = base.is_none();
        let ticket = admitted.into_ticket(base.unwrap_or_else(|| plan.branch.clone()), place, now);
        plan.ticket = Some(Ticket { retried: plan.retried, tests_target, ..ticket });
        Ok(())
    }
}

fn turn_away(job: &mut Job, objections: Vec<Objection>, now: Time) -> Result<()> {
    let strays = strayed_paths(&objections);
    if !strays.is_empty() {
        return job.fail_or_repair(Failure::touchset(strays, &job.spec.options.touch_set), now);
    }
    // The reviewer goes first, and the work then comes to the gate again.
    let has_changed = objections.iter().any(|objection| matches!(objection, Objection::Changed(_)));
    if objections.contains(&Objection::Unreviewed) && !has_changed {
        return Ok(());
    }
    job.enter(Phase::InReview { why: describe_objections(&objections), objections }, now)
}
