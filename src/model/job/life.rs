//! How a job moves between its phases. Every move goes through `enter`.

use std::sync::Arc;

use super::{
    Attempt, AttemptCause, Exit, Job, Landing, Opening, Repair, Run, message::QueuedMessage, phase::Phase,
    report::ReportStatus, state::JobState, workspace::MergeStatus,
};
use crate::{
    model::{
        agent::signals::Signals,
        error::Result,
        failure::{Failure, FailureKind},
        id::{JobId, RequestKey, Time},
        notice::Attention,
        repo::Terminal,
        train::ticket::Ticket,
    },
    refuse,
};

/// The exit statuses after SIGTERM and SIGKILL.
const TERMINATED: i32 = 143;
const KILLED: i32 = 137;

impl Job {
    /// Refuses a move that the table of states does not allow.
    fn enter(&mut self, phase: Phase, now: Time) -> Result<()> {
        let state = self.state();
        let next = phase.state();
        if !state.may_become(next) {
            refuse!(WrongState, "job \"{}\" is {state}, and cannot become {next}", self.name);
        }
        if state != next {
            self.state_since = now;
        }
        if next != JobState::Running {
            self.end_attempt(now);
            self.parking = None;
            self.handover = None;
            self.cap = None;
            self.outbox.retain(|message| next == JobState::Completed && !message.automatic);
        }
        if self.failure().is_some() || self.review().is_some() {
            self.notice = None;
        }
        self.phase = phase;
        Ok(())
    }

    /// Has its plan start it, once its dependencies have merged.
    pub fn await_dependencies(&mut self, now: Time) -> Result<()> {
        self.enter(Phase::WaitingForDependencies, now)
    }

    /// Its dependencies have merged, so it waits only for room among the running jobs.
    pub fn await_room(&mut self, now: Time) -> Result<()> {
        self.enter(Phase::Queued, now)
    }

    /// The job is running again: out of the queue, and free to report anew.
    pub fn begin_attempt(&mut self, cause: AttemptCause, now: Time) -> Result<()> {
        if let Some(failure) = self.failure().cloned() {
            self.note_red_run(&failure);
        }
        self.enter(Phase::Running, now)?;
        self.end_attempt(now);
        self.attempt += 1;
        self.attempts.push(Arc::new(Attempt {
            number: self.attempt,
            cause,
            agent: self.spec.agent.name.clone(),
            model: self.spec.options.model.clone(),
            started: now,
            ended: None,
            report: None,
            failure: None,
            commit: None,
            usage: None,
            limits: 0,
            faults: 0,
        }));
        self.parking = None;
        self.setbacks = None;
        self.open_prompts.clear();
        self.mark_answered();
        self.report = None;
        self.needs_review = None;
        self.notice = None;
        self.nudged = false;
        Ok(())
    }

    /// Changes the record of the latest attempt, if there has been one.
    pub(in crate::model) fn note_attempt(&mut self, change: impl FnOnce(&mut Attempt)) {
        if let Some(attempt) = self.attempts.last_mut() {
            change(Arc::make_mut(attempt));
        }
    }

    fn end_attempt(&mut self, now: Time) {
        self.note_attempt(|attempt| attempt.ended = attempt.ended.or(Some(now)));
    }

    /// Asks for a new process. The one before must have ended.
    pub fn begin_run(&mut self, opening: Opening, now: Time) {
        self.parking = None;
        let last = self.run.take();
        self.run = Some(Run {
            number: last.as_ref().map_or(1, |last| last.number + 1),
            opening,
            started: now,
            pane: None,
            exit: None,
            set_up: last.as_ref().is_some_and(|last| last.set_up),
            signals: Signals::new(last.as_ref().and_then(|last| last.signals.session.clone()), now),
            typing: None,
            last_hook_id: None,
        });
    }

    pub fn start(&mut self, now: Time) -> Result<()> {
        self.begin_attempt(AttemptCause::Launch, now)?;
        self.begin_run(Opening::Task, now);
        Ok(())
    }

    /// Its work has landed, or its review is given, so its agent is stopped once it is at rest.
    pub fn is_unneeded(&self) -> bool {
        let has_reviewed = self.reviews.is_some() && self.state() == JobState::Completed;
        self.state().has_merged() || has_reviewed
    }

    /// Records the current run's end. Only the first witness counts.
    pub fn exited(&mut self, exit: Exit, set_up: bool, screen: &str, now: Time) -> Result<()> {
        let is_unneeded = self.is_unneeded();
        let Some(run) = self.run.as_mut().filter(|run| run.exit.is_none()) else {
            return Ok(());
        };
        // The status of a process that we have ended says nothing about its work.
        let was_ended_by_us = is_unneeded && matches!(exit.code(), Some(TERMINATED | KILLED));
        run.exit = Some(if was_ended_by_us { Exit::Stopped } else { exit.clone() });
        run.set_up |= set_up;
        run.signals.dialog = None;
        let fault = run.signals.fault.clone();
        self.outbox.clear();
        // In these cases the job goes on with a new process.
        let is_suspended = self.parking.is_some() || self.cap.is_some() || self.handover.is_some();
        if !self.is_at_work() || is_suspended {
            return Ok(());
        }
        let unseen_question = self.unseen_question();
        self.notice = None;
        if let Some(fault) = fault {
            let why = format!("{exit}, after {}", fault.describe());
            return self.fail(Failure::new(FailureKind::JobFailed, why).with_log(screen), now);
        }
        let failure = Failure::new(FailureKind::JobFailed, &exit).with_log(screen);
        match exit {
            Exit::Code(0) => {
                let doubt = "the agent exited without a report, so it may just have been quit";
                self.complete(self.spec.agent.interactive.then(|| doubt.to_owned()), now)?;
                if let Some(question) = unseen_question {
                    self.raise(
                        Attention::Warning,
                        format!("it exited after it reported blocked: {question}"),
                        now,
                    );
                }
                Ok(())
            }
            Exit::Code(_) | Exit::Signal(_) => self.fail_or_repair(failure, now),
            _ => self.fail(failure, now),
        }
    }

    pub fn complete(&mut self, needs_review: Option<String>, now: Time) -> Result<()> {
        self.enter(Phase::Completed, now)?;
        match &needs_review {
            // The job that it reviews shows what has come of it.
            _ if self.reviews.is_some() => self.notice = None,
            Some(why) => self.raise(Attention::InputRequired, format!("needs review: {why}"), now),
            None => self.raise(Attention::Unread, "completed", now),
        }
        self.needs_review = needs_review;
        self.drop_stale_messages(now);
        // What was read while its agent was idle is not what it has finished with.
        self.review_record.read_after = (0, 0);
        Ok(())
    }

    pub fn fail(&mut self, failure: Failure, now: Time) -> Result<()> {
        self.enter(Phase::Failed(failure.clone()), now)?;
        self.note_failure(&failure);
        self.raise(Attention::Error, &failure.message, now);
        self.note_attempt(|attempt| attempt.failure = Some(failure));
        Ok(())
    }

    /// Hands the failure back to the agent while automatic rounds are left, and then to the next agent.
    /// A fault of the machine is nothing that the agent could mend, so it spends no round.
    pub fn fail_or_repair(&mut self, failure: Failure, now: Time) -> Result<()> {
        if failure.kind == FailureKind::Infrastructure {
            return self.fail(failure, now);
        }
        if self.repairs >= self.settings().repair {
            let successor = self.successors().next().cloned();
            return match successor {
                Some(agent) => self.hand_over_failure(agent, failure, now),
                None => self.fail(failure, now),
            };
        }
        self.repairs += 1;
        self.begin_repair(Repair::of(failure, String::new()), now)
    }

    pub fn begin_repair(&mut self, repair: Repair, now: Time) -> Result<()> {
        self.await_repair(AttemptCause::Repair, repair, now)
    }

    pub(super) fn await_repair(&mut self, cause: AttemptCause, repair: Repair, now: Time) -> Result<()> {
        self.note_attempt(|attempt| attempt.failure = Some(repair.failure.clone()));
        self.note_red_run(&repair.failure);
        self.begin_attempt(cause, now)?;
        self.note_failure(&repair.failure);
        self.enter(Phase::AwaitingRepair(repair), now)
    }

    pub(super) fn add_to_repair(&mut self, note: String, now: Time) -> Result<()> {
        let Some(repair) = self.repair().cloned() else { return Ok(()) };
        self.enter(Phase::AwaitingRepair(Repair { note, ..repair }), now)
    }

    /// Gives the agent the evidence of its repair: typed if it still runs, or else as a new process's prompt.
    pub fn deliver_repair(&mut self, feedback: String, now: Time) -> Result<()> {
        // It may have been stopped meanwhile.
        if self.repair().is_none() {
            return Ok(());
        }
        match self.live_run() {
            Some(_) => self.outbox.push(QueuedMessage::automatic(feedback)),
            None => self.begin_run(Opening::Feedback(feedback), now),
        }
        self.enter(Phase::Running, now)
    }

    /// The agent goes back to work after this failure. What it then does to the tests is watched closely.
    fn note_red_run(&mut self, failure: &Failure) {
        let record = &mut self.review_record;
        if matches!(failure.kind, FailureKind::TestFailure | FailureKind::CheckFailed) && record.red.is_none()
        {
            record.red = record.submission.as_ref().map(|tested| tested.version.clone());
        }
    }

    fn note_failure(&mut self, failure: &Failure) {
        if failure.is_about_message {
            self.message = None;
        }
        if failure.kind == FailureKind::MergeConflict {
            self.note_conflicted(&failure.files);
        }
    }

    pub fn note_conflicted(&mut self, files: &[String]) {
        self.conflicted.extend_from_slice(files);
        self.conflicted.sort();
        self.conflicted.dedup();
    }

    /// Its work is to be judged afresh, wherever it stood: failed, in review, or in the train.
    pub fn reconsider(&mut self, now: Time) -> Result<()> {
        self.enter(Phase::Completed, now)
    }

    pub fn await_review(&mut self, why: String, now: Time) -> Result<()> {
        self.enter(Phase::InReview(why), now)
    }

    pub fn enqueue(&mut self, ticket: Ticket, now: Time) -> Result<()> {
        let commit = ticket.commit.clone();
        self.enter(Phase::InTrain { ticket, is_under_test: false }, now)?;
        self.notice = None;
        self.note_attempt(|attempt| attempt.commit = Some(commit));
        Ok(())
    }

    pub fn ticket_mut(&mut self) -> Option<&mut Ticket> {
        match &mut self.phase {
            Phase::InTrain { ticket, .. } => Some(ticket),
            _ => None,
        }
    }

    /// Does nothing to a job that is not in the train.
    pub fn set_under_test(&mut self, is_under_test: bool, now: Time) -> Result<()> {
        match self.ticket().cloned() {
            Some(ticket) => self.enter(Phase::InTrain { ticket, is_under_test }, now),
            None => Ok(()),
        }
    }

    /// Records what git now says of a job that had merged.
    pub fn correct_merge(&mut self, status: MergeStatus, now: Time) -> Result<()> {
        match status {
            MergeStatus::Whole => self.enter(Phase::Merged { has_new_work: false }, now),
            MergeStatus::HasNewWork => self.enter(Phase::Merged { has_new_work: true }, now),
            MergeStatus::Undone => {
                if let Some(landing) = self.landing.take() {
                    self.raise(
                        Attention::Warning,
                        format!("its merge is no longer on {}", landing.target),
                        now,
                    );
                }
                self.enter(Phase::Completed, now)
            }
        }
    }

    pub fn merged(&mut self, mut landing: Landing, now: Time) -> Result<()> {
        self.enter(Phase::Merged { has_new_work: false }, now)?;
        if let Some(earlier) = self.landing.take().filter(|earlier| earlier.target == landing.target) {
            landing.moves.splice(..0, earlier.moves);
        }
        self.forget_way_to_landing();
        self.reconsider_clearance();
        self.note_attempt(|attempt| attempt.commit = Some(landing.taken.clone()));
        self.landing = Some(landing);
        Ok(())
    }

    /// Its work has got through, so its next work starts afresh.
    pub(super) fn forget_way_to_landing(&mut self) {
        self.message = None;
        self.ejected_paths.clear();
        self.review_record.red = None;
        self.review_record.last_look = None;
        self.review_record.rounds = 0;
        self.notice = None;
        self.needs_review = None;
        self.lands = false;
        self.conflicted.clear();
    }

    /// The agent itself failed, so nothing says that its work is whole.
    pub fn has_crashed(&self) -> bool {
        let finished = match self.final_report() {
            Some(report) => matches!(report.status, ReportStatus::Completed | ReportStatus::NeedsReview),
            None => {
                self.fault().is_none() && self.run.as_ref().is_some_and(|run| run.exit == Some(Exit::Code(0)))
            }
        };
        !finished && self.failure().is_some_and(|failure| failure.kind == FailureKind::JobFailed)
    }

    /// It failed before its agent had the task, so its worktree holds no result.
    pub fn agent_never_ran(&self) -> bool {
        self.run.as_ref().is_some_and(|run| match run.exit {
            Some(Exit::SetupFailed { .. }) => true,
            Some(Exit::CannotStart(_)) => !run.set_up || run.opening == Opening::Task,
            _ => false,
        })
    }

    /// The job as it comes back from the trash: in no plan or queue, with no process, and yet to be set up.
    pub fn restored(&self, id: JobId, terminal: Terminal) -> Job {
        let mut job = Job {
            id,
            terminal,
            member: None,
            port: None,
            lands: false,
            proposal: None,
            notice: None,
            pending: None,
            parking: None,
            handover: None,
            cap: None,
            outbox: Vec::new(),
            ..self.clone()
        };
        job.phase = match job.phase {
            Phase::Running | Phase::AwaitingRepair(_) | Phase::InTrain { .. } => Phase::Stopped(None),
            Phase::InReview(_) => Phase::Completed,
            at_rest => at_rest,
        };
        if let Some(known) = &mut job.pull_request {
            known.following = None;
        }
        Arc::make_mut(&mut job.spec).request = RequestKey::default();
        if let Some(run) = &mut job.run {
            run.pane = None;
            run.set_up = false;
            run.signals.transcript = None;
            run.signals.dialog = None;
            run.exit.get_or_insert(Exit::Stopped);
        }
        job
    }

    /// `failure` makes its plan ask what is to become of it.
    pub fn stop(&mut self, failure: Option<Failure>, now: Time) -> Result<()> {
        self.halt(Phase::Stopped(failure), now)
    }

    pub fn cancel(&mut self, now: Time) -> Result<()> {
        self.halt(Phase::Canceled, now)
    }

    /// A run that never got its pane is over at once.
    fn halt(&mut self, phase: Phase, now: Time) -> Result<()> {
        self.enter(phase, now)?;
        self.notice = None;
        if let Some(run) = self.run.as_mut().filter(|run| run.is_starting()) {
            run.exit = Some(Exit::Stopped);
        }
        Ok(())
    }
}
