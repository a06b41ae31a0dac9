//! How a job moves between its states. Once it is stored, every change goes through `move_to`.

use std::sync::Arc;

use super::{Attempt, AttemptCause, Exit, Job, Landing, Opening, Repair, Review, Run, Terminal, Ticket};
use crate::{
    model::{
        activity::Signals,
        attention::Attention,
        checkpoint::{Failure, FailureKind},
        error::Result,
        id::{JobId, Time},
        report::ReportStatus,
        state::JobState,
    },
    refuse,
};

impl Job {
    /// Moves to `next`, and drops what belonged to the state before.
    pub fn move_to(&mut self, next: JobState, now: Time) -> Result<()> {
        if !self.state.may_become(next) {
            refuse!(WrongState, "job \"{}\" is {}, and cannot become {next}", self.name, self.state);
        }
        if self.state != next {
            self.state_since = now;
        }
        if next != JobState::Running {
            self.end_attempt(now);
        }
        if !next.is_in_train() {
            self.ticket = None;
        }
        if next != JobState::Running {
            self.outbox.retain(|letter| next == JobState::Completed && !letter.automatic);
        }
        if self.failure.take().is_some() || self.review != Review::NotAsked {
            self.notice = None;
        }
        self.review = Review::NotAsked;
        self.repair = None;
        self.state = next;
        Ok(())
    }

    /// The job is running again: out of the queue, and free to report anew.
    pub fn begin_attempt(&mut self, cause: AttemptCause, now: Time) -> Result<()> {
        self.move_to(JobState::Running, now)?;
        self.end_attempt(now);
        self.attempt += 1;
        self.attempts.push(Arc::new(Attempt {
            number: self.attempt,
            cause,
            agent: self.spec.agent.name.clone(),
            model: self.spec.model.clone(),
            started: now,
            ended: None,
            report: None,
            failure: None,
            commit: None,
        }));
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
        let last = self.run.take();
        self.run = Some(Run {
            number: last.as_ref().map_or(1, |last| last.number + 1),
            opening,
            started: now,
            pane: None,
            exit: None,
            set_up: last.as_ref().is_some_and(|last| last.set_up),
            signals: Signals::new(last.as_ref().and_then(|last| last.signals.session.clone()), now),
        });
    }

    pub fn start(&mut self, now: Time) -> Result<()> {
        self.begin_attempt(AttemptCause::Launch, now)?;
        self.begin_run(Opening::Task, now);
        Ok(())
    }

    /// Records the current run's end. Only the first witness counts.
    pub fn exited(&mut self, exit: Exit, set_up: bool, screen: &str, now: Time) -> Result<()> {
        let Some(run) = self.run.as_mut().filter(|run| run.exit.is_none()) else {
            return Ok(());
        };
        run.exit = Some(exit.clone());
        run.set_up |= set_up;
        run.signals.dialog = None;
        self.outbox.clear();
        if self.state != JobState::Running || self.repair.is_some() {
            return Ok(());
        }
        self.notice = None;
        let failure = Failure::new(FailureKind::JobFailed, &exit).with_log(screen);
        match exit {
            Exit::Code(0) => {
                let doubt = "the agent exited without a report, so it may just have been quit";
                self.complete(self.spec.agent.interactive.then(|| doubt.to_owned()), now)
            }
            Exit::Code(_) | Exit::Signal(_) => self.fail_or_repair(failure, now),
            _ => self.fail(failure, now),
        }
    }

    pub fn complete(&mut self, needs_review: Option<String>, now: Time) -> Result<()> {
        self.move_to(JobState::Completed, now)?;
        match &needs_review {
            Some(why) => self.raise(Attention::InputRequired, format!("needs review: {why}"), now),
            None => self.raise(Attention::Unread, "completed", now),
        }
        self.needs_review = needs_review;
        Ok(())
    }

    pub fn fail(&mut self, failure: Failure, now: Time) -> Result<()> {
        let conflict = failure.kind == FailureKind::MergeConflict;
        self.move_to(if conflict { JobState::Conflict } else { JobState::Failed }, now)?;
        self.note_conflicts(&failure);
        self.raise(Attention::Error, &failure.message, now);
        self.note_attempt(|attempt| attempt.failure = Some(failure.clone()));
        self.failure = Some(failure);
        Ok(())
    }

    /// Hands the failure back to the agent while automatic rounds are left. A fault of the machine
    /// is nothing that the agent could mend, so it spends no round.
    pub fn fail_or_repair(&mut self, failure: Failure, now: Time) -> Result<()> {
        if failure.kind == FailureKind::Infrastructure || self.repairs >= self.settings().repair {
            return self.fail(failure, now);
        }
        self.repairs += 1;
        self.begin_repair(Repair { failure, note: String::new() }, now)
    }

    pub fn begin_repair(&mut self, repair: Repair, now: Time) -> Result<()> {
        self.note_attempt(|attempt| attempt.failure = Some(repair.failure.clone()));
        self.begin_attempt(AttemptCause::Repair, now)?;
        self.note_conflicts(&repair.failure);
        self.repair = Some(repair);
        Ok(())
    }

    fn note_conflicts(&mut self, failure: &Failure) {
        if failure.kind == FailureKind::MergeConflict {
            self.note_conflicted(&failure.files);
        }
    }

    pub fn note_conflicted(&mut self, files: &[String]) {
        self.conflicted.extend_from_slice(files);
        self.conflicted.sort();
        self.conflicted.dedup();
    }

    pub fn await_review(&mut self, why: String, now: Time) -> Result<()> {
        self.move_to(JobState::Completed, now)?;
        self.review = Review::Waiting(why);
        Ok(())
    }

    pub fn enqueue(&mut self, ticket: Ticket, now: Time) -> Result<()> {
        self.move_to(JobState::ReadyToMerge, now)?;
        self.notice = None;
        self.note_attempt(|attempt| attempt.commit = Some(ticket.commit.clone()));
        self.ticket = Some(ticket);
        Ok(())
    }

    pub fn merged(&mut self, landing: Landing, now: Time) -> Result<()> {
        self.move_to(JobState::Merged, now)?;
        self.notice = None;
        self.needs_review = None;
        self.lands = false;
        self.conflicted.clear();
        self.note_attempt(|attempt| attempt.commit = Some(landing.taken.clone()));
        self.landing = Some(landing);
        Ok(())
    }

    /// The agent itself failed, so nothing says that its work is whole.
    pub fn has_crashed(&self) -> bool {
        let finished = match self.final_report() {
            Some(report) => matches!(report.status, ReportStatus::Completed | ReportStatus::NeedsReview),
            None => self.run.as_ref().is_some_and(|run| run.exit == Some(Exit::Code(0))),
        };
        !finished && self.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::JobFailed)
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
        let under_way = self.state == JobState::Running || self.state.is_in_train();
        let mut job = Job {
            id,
            terminal,
            member: None,
            port: None,
            lands: false,
            ticket: None,
            repair: None,
            ..self.clone()
        };
        (job.review, job.notice, job.pending, job.outbox) = Default::default();
        job.state = if under_way { JobState::Stopped } else { self.state };
        Arc::make_mut(&mut job.spec).request_id.clear();
        if let Some(run) = &mut job.run {
            (run.pane, run.set_up, run.signals.dialog) = (None, false, None);
            run.exit.get_or_insert(Exit::Stopped);
        }
        job
    }

    /// Stopped or canceled. A run that never got its pane is over at once.
    pub fn halt(&mut self, state: JobState, now: Time) -> Result<()> {
        self.move_to(state, now)?;
        self.notice = None;
        if let Some(run) = self.run.as_mut().filter(|run| run.is_starting()) {
            run.exit = Some(Exit::Stopped);
        }
        Ok(())
    }
}
