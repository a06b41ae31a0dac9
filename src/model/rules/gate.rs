//! The one gate that all work passes on its way out of a worktree: `land`, `merge`, `pr`, a plan's jobs and its finish.
//!
//! Only this file makes an `Admitted`. A place in the train, a merge without tests and a push all need one.

use crate::model::{
    Branch, CommitId, CommitMessages, Error, Failure, FailureKind, Job, JobState, OwnWork, Phase, PlanId,
    PlanMode, PrePr, Reason, Result, Ticket, Time, World,
    concerns::{concern::Concern, migrations},
    job::{
        AttemptCause, has_crashed,
        objection::{Objection, Stray, describe_objections, strayed_paths},
        review::{Submission, set_submission},
    },
    rules::reviewers::objection_of_reviewer,
    text,
};

/// The commit that holds a job's work, and what reading it has found.
pub struct CheckedWork {
    pub own: OwnWork,
    /// The commit that has taken the job's earlier work out of the branch that it goes to.
    pub taken_out_by: Option<CommitId>,
    pub approval: Approval,
    pub messages: CommitMessages,
    /// Why landing it may bring more, or less, than the person expects.
    pub doubts: Vec<String>,
    pub strays: Vec<Stray>,
    pub submission: Submission,
}

/// The commit that a request is an approval of.
#[derive(Clone, Debug, Default)]
pub enum Approval {
    #[default]
    None,
    /// The one that the person was last shown, or has approved before.
    Implied(CommitId),
    /// The person has named it, and so vouches for all that is in it.
    Named(CommitId),
}

impl Approval {
    /// `named` goes before `implied`.
    pub fn of(named: Option<CommitId>, implied: Option<&CommitId>) -> Self {
        named.map(Self::Named).or(implied.cloned().map(Self::Implied)).unwrap_or_default()
    }

    pub fn commit(&self) -> Option<&CommitId> {
        match self {
            Self::None => None,
            Self::Implied(commit) | Self::Named(commit) => Some(commit),
        }
    }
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
    /// `--accept`, for `land` or `merge`.
    Accept,
}

impl Consent {
    /// `was_shown` says that the person has had this objection before them.
    fn waives(self, objection: &Objection, was_shown: bool) -> bool {
        use Consent::*;
        let accepts = matches!(self, AcceptReview | Accept);
        let names_the_job = accepts || self == Named;
        match objection {
            Objection::Changed(_) => false,
            _ if self == Checkpoint && was_shown => true,
            Objection::Crashed(_) => accepts || self == Retry,
            Objection::Strayed(_) => self == Accept || accepts && was_shown,
            Objection::Concern(_) => accepts && was_shown,
            Objection::Unreviewed => accepts,
            Objection::Doubt(_) => names_the_job && was_shown,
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
    work: OwnWork,
    messages: CommitMessages,
}

impl Admitted {
    pub fn work(&self) -> &OwnWork {
        &self.work
    }

    pub fn commit(&self) -> &CommitId {
        &self.work.head
    }

    pub fn messages(&self) -> &CommitMessages {
        &self.messages
    }

    fn into_ticket(self, target: Branch, place: u64, now: Time) -> Ticket {
        Ticket {
            bases: self.work.bases,
            repeats: self.work.repeats,
            messages: Some(self.messages),
            ..Ticket::new(target, self.work.head, place, now)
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
    work.submission.concerns.extend(clashes_in_train(world, job, &work.submission));
    if let Some(earlier) = &job.work.review.submission {
        work.submission.inherit(earlier);
    }
    let mut objections = objections_to(world, job, &work);
    let CheckedWork { own, approval, messages, mut submission, .. } = work;
    objections.retain(|objection| !submission.waived.contains(objection));
    // An approval of another commit counts for nothing.
    if submission.difference.is_none() {
        let is_known = |objection: &Objection| {
            let is_vouched_for =
                matches!((objection, &approval), (Objection::Concern(_), Approval::Named(_)));
            is_vouched_for || was_shown(job, &submission.shown, objection)
        };
        let is_named = matches!(approval, Approval::Named(_));
        let is_unseen = |objection: &Objection| {
            !is_named && objection.stray().is_some_and(|stray| is_rewritten(job, stray))
        };
        let is_waived = |objection: &mut Objection| {
            !is_unseen(objection) && consent.waives(objection, is_known(objection))
        };
        let waived: Vec<_> = objections.extract_if(.., is_waived).collect();
        submission.waived.extend(waived);
    }
    let verdict = if objections.is_empty() { Ok(Admitted { work: own, messages }) } else { Err(objections) };
    Ruling { version: Judged(submission), verdict }
}

/// Jobs that are queued together are read before either has landed, so git cannot show that their migrations clash.
fn clashes_in_train(world: &World, job: &Job, work: &Submission) -> Vec<Concern> {
    if work.migrations.is_empty() {
        return Vec::new();
    }
    let is_ahead = |other: &&Job| {
        let has_just_landed = other.state() == JobState::Merged && other.state_since > job.state_since;
        other.id != job.id && other.target() == job.target() && (other.ticket().is_some() || has_just_landed)
    };
    let ahead = world.jobs_in(Some(&job.repo.git_dir)).into_iter().filter(is_ahead);
    let theirs: Vec<_> = ahead
        .flat_map(|other| &other.work.review.submission)
        .flat_map(|theirs| theirs.migrations.clone())
        .collect();
    let mut clashes = migrations::clashes(&work.migrations, &theirs);
    clashes.retain(|clash| !work.concerns.contains(clash));
    clashes
}

fn objections_to(world: &World, job: &Job, work: &CheckedWork) -> Vec<Objection> {
    let submission = &work.submission;
    let changed = submission.difference.iter().map(|difference| {
        let files = text::list(&difference.files);
        Objection::Changed(format!("it has changed since {} was shown, in {files}", difference.since.short()))
    });
    let is_supervised = world.live_plan_of(job).is_some_and(|plan| plan.mode == PlanMode::Supervisor);

    let mut objections = Vec::from_iter(crash_of(job));
    objections.extend(changed);
    objections.extend(work.strays.iter().cloned().map(Objection::Strayed));
    objections.extend(
        submission.concerns.iter().filter(|concern| holds(job, concern)).cloned().map(Objection::Concern),
    );
    objections.extend(work.doubts.iter().cloned().map(Objection::Doubt));
    objections.extend(job.work.way_out.needs_review.clone().map(Objection::Asked));
    objections.extend(objection_of_reviewer(job, submission));
    objections.extend(is_supervised.then_some(Objection::Supervisor));
    objections
}

/// Whether the concern keeps the job from landing unseen.
pub fn holds(job: &Job, concern: &Concern) -> bool {
    match &job.settings().review.hold {
        _ if concern.always_holds() => true,
        Some(kinds) => kinds.contains(&concern.kind),
        None => job.spec.agent.brief || concern.kind.holds_scripts(),
    }
}

/// It needs no commit, so a request can be refused for it before anything is committed.
pub fn crash_of(job: &Job) -> Option<Objection> {
    job.failure().filter(|_| has_crashed(job)).map(|failure| Objection::Crashed(failure.message.clone()))
}

/// `printed` are the concerns and doubts that a command or the dashboard has printed.
fn was_shown(job: &Job, printed: &[Objection], objection: &Objection) -> bool {
    match (job.failure(), objection) {
        (_, Objection::Concern(_) | Objection::Doubt(_)) => printed.contains(objection),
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
    /// For a request that was refused with these objections. Nothing is waived, and the person has now seen them.
    pub fn record_refusal(mut self, job: &mut Job, objections: Vec<Objection>) {
        let earlier = job.work.review.submission.as_ref().map_or(&[][..], |earlier| &earlier.waived);
        self.0.waived.retain(|waived| earlier.contains(waived));
        self.0.shown.extend(objections);
        set_submission(job, Some(self.0));
    }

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
        let names_commit = work.as_ref().is_ok_and(|work| work.approval.commit().is_some());
        let is_approved = names_commit || matches!(consent, Consent::Accept | Consent::AcceptReview);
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
            Err(objections) => return turn_away(job, objections, consent, now),
        };
        job.attempts.note(|attempt| attempt.commit = Some(admitted.commit().clone()));
        let version = job.work.review.submission.as_ref().map(|submission| submission.version.clone());
        job.work.way_out.approved = version.filter(|_| is_approved);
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
        work: OwnWork,
        messages: CommitMessages,
    ) -> Result<Option<Admitted>> {
        let plan = self.plan_mut(id)?;
        if plan.mode == PlanMode::Supervisor
            && plan.tip.as_ref().is_some_and(|approved| *approved != work.head)
        {
            plan.tip = Some(work.head);
            plan.pre_pr = PrePr::Waiting;
            return Ok(None);
        }
        Ok(Some(Admitted { work, messages }))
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

/// A repair was to get the job out of this file, and has made other changes in it.
fn is_rewritten(job: &Job, stray: &Stray) -> bool {
    let is_repair = job.attempts.last().is_some_and(|attempt| attempt.cause == AttemptCause::Repair);
    is_repair && job.work.way_out.strays.iter().any(|known| known.path == stray.path && known != stray)
}

fn turn_away(job: &mut Job, objections: Vec<Objection>, consent: Consent, now: Time) -> Result<()> {
    let paths = strayed_paths(&objections);
    if !paths.is_empty() {
        let mut failure = Failure::touchset(paths, &job.spec.options.touch_set);
        let strays: Vec<_> = objections.iter().filter_map(Objection::stray).cloned().collect();
        if consent != Consent::Nobody && strays.iter().any(|stray| is_rewritten(job, stray)) {
            failure.message += "; a repair has changed that again, so look at its diff and accept once more";
        }
        if consent != Consent::Nobody || job.work.way_out.strays.is_empty() {
            job.work.way_out.strays = strays;
        }
        return job.fail_or_repair(failure, now);
    }
    // The reviewer goes first, and the work then comes to the gate again.
    let has_changed = objections.iter().any(|objection| matches!(objection, Objection::Changed(_)));
    if objections.contains(&Objection::Unreviewed) && !has_changed {
        return Ok(());
    }
    job.enter(Phase::InReview { why: describe_objections(&objections), objections }, now)
}
