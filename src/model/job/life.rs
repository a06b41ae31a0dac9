//! How a job moves between its phases.

use crate::model::{
    Attention, Exit, Failure, FailureKind, Job, JobState, Phase, QueuedMessage, Repair, Result, Start, Time,
    job::{
        Handover, MergeRecord, MergeStatus, OpenQuestion, Opening, QuestionKind, WayOut, WorktreeRemoval,
        auto_cleanup::set_worktree_removal, handover, objection::Objection, report::ReportStatus,
        sleep::is_falling_asleep,
    },
    machine::{MAX_RESTARTS, Shortage},
    refuse, text,
};

/// The exit statuses after SIGTERM and SIGKILL.
const TERMINATED: i32 = 143;
const KILLED: i32 = 137;

impl Job {
    /// Refuses a move that the table of states does not allow.
    pub(in crate::model) fn enter(&mut self, phase: Phase, now: Time) -> Result<()> {
        let (state, next) = (self.state(), phase.state());
        if !state.may_become(next) {
            refuse!(WrongState, "job \"{}\" is {state}, and cannot become {next}", self.name);
        }
        self.set_phase(phase, now);
        Ok(())
    }

    /// Every move ends here. A rule calls it directly, for a move that the job's phase is known to allow.
    pub(in crate::model) fn set_phase(&mut self, phase: Phase, now: Time) {
        let next = phase.state();
        if self.state() != next {
            self.state_since = now;
        }
        if next.is_in_train() || next == JobState::Canceled {
            self.work.way_out.trial_asked = None;
        }
        if next != JobState::Running {
            self.attempts.note(|attempt| attempt.ended = attempt.ended.or(Some(now)));
            self.agent.end_attempt();
            self.spending.cap = None;
            let keeps_messages = matches!(next, JobState::Completed | JobState::Queued);
            let keeps_all = phase == Phase::Queued(Start::Message);
            self.agent.outbox.retain(|message| keeps_all || keeps_messages && !message.automatic);
        }
        if !phase.is_with_agent() {
            self.agent.restarts = 0;
        }
        if self.failure().is_some() || self.review().is_some() {
            self.notice = None;
        }
        if matches!(next, JobState::Stopped | JobState::Canceled) {
            self.notice = None;
            self.work.withdraw_request();
            // A run that never got its pane is over at once.
            if let Some(run) = self.agent.run.as_mut().filter(|run| run.is_starting()) {
                run.exit = Some(Exit::Stopped);
            }
        }
        self.phase = phase;
    }

    /// Asks that its agent be set to work. It leaves the train, and waits until `rules::capacity` grants the start.
    pub fn queue_for(&mut self, start: Start, now: Time) {
        if let Some(repair) = start.repair() {
            self.attempts.note(|attempt| attempt.failure = Some(repair.failure.clone()));
        }
        if let Some(failure) = start.repair().map(|repair| &repair.failure).or(self.failure()).cloned() {
            self.work.note_repair(&failure);
        }
        self.set_phase(Phase::Queued(start), now);
        self.notice = None;
    }

    /// Begins what the job is queued for. Only `rules::capacity` calls this.
    pub(in crate::model) fn begin_attempt(&mut self, now: Time) {
        let Some(start) = self.phase.start().cloned() else { return };
        self.set_phase(start.repair().cloned().map_or(Phase::Running, Phase::AwaitingRepair), now);
        if let Start::Handover { handover, .. } = &start {
            self.attempts.begin(start.cause(), &handover.to.name, None, now);
        } else {
            self.attempts.begin(start.cause(), &self.spec.agent.name, self.spec.options.model.clone(), now);
        }
        self.backlog.moved_up = None;
        self.backlog.landed.clear();
        self.work.way_out.needs_review = None;
        if let Some(submission) = &mut self.work.review.submission {
            submission.waived.retain(|waived| !matches!(waived, Objection::Asked(_) | Objection::Crashed(_)));
        }
        match start {
            Start::Launch => self.agent.begin_run(Opening::Task, now),
            Start::Resume(message) if self.agent.live_run().is_some() => self.agent.queue_message(message),
            Start::Resume(message) => self.agent.begin_run(Opening::Resume(message), now),
            Start::Message if self.agent.has_exited() => self.agent.go_on(now),
            Start::Handover { handover, .. } => self.agent.handover = Some(handover),
            Start::Message | Start::Repair(_) => {}
        }
    }

    /// Records the current run's end. Only the first witness counts.
    pub fn exited(&mut self, exit: Exit, set_up: bool, screen: &str, now: Time) -> Result<()> {
        // The status of a process that we have ended says nothing about its work.
        let was_ended_by_us = is_agent_unneeded(self) && matches!(exit.code(), Some(TERMINATED | KILLED));
        let Some(run) = self.agent.run.as_mut().filter(|run| run.exit.is_none()) else { return Ok(()) };
        run.exit = Some(match () {
            () if run.is_falling_asleep => Exit::Asleep,
            () if was_ended_by_us => Exit::Stopped,
            () => exit.clone(),
        });
        run.set_up |= set_up;
        run.signals.dialog = None;
        // The next process takes the message.
        if run.is_falling_asleep || self.phase == Phase::Queued(Start::Message) {
            return Ok(());
        }
        let unread = std::mem::take(&mut self.agent.outbox);
        if self.is_at_work() && !self.is_suspended() {
            judge_exit(self, exit, screen, now)?;
        }
        if let Some(lost) = unread.iter().find(|message| !message.automatic) {
            let start = text::one_line(&lost.text, 200);
            self.raise(
                Attention::Warning,
                format!("its agent exited without a queued message: {start}"),
                now,
            );
        }
        Ok(())
    }

    /// The same for a process that has died of a shortage. The job waits for room, and then goes on. It spends no round of repair.
    pub fn starved(
        &mut self,
        shortage: &Shortage,
        exit: Exit,
        set_up: bool,
        screen: &str,
        now: Time,
    ) -> Result<()> {
        let was_working =
            self.is_at_work() && self.agent.has_process() && !self.is_suspended() && !is_falling_asleep(self);
        if !was_working {
            return self.exited(exit, set_up, screen, now);
        }
        if self.agent.restarts >= MAX_RESTARTS {
            let why = format!("{exit} again, as {shortage}");
            return self.exited(Exit::Infrastructure(why), set_up, screen, now);
        }
        let Some(run) = self.agent.run.as_mut() else { return Ok(()) };
        let warning = format!("it starts again once there is room: {exit}, as {shortage}");
        run.exit = Some(exit);
        run.set_up |= set_up;
        run.signals.dialog = None;
        // A new process in a new session must hear again what this one was told.
        let message = match &run.opening {
            Opening::Feedback(told) | Opening::Resume(told) => told.clone(),
            Opening::Task | Opening::Visit => String::new(),
        };
        self.agent.restarts += 1;
        self.queue_for(Start::Resume(message), now);
        self.raise(Attention::Warning, warning, now);
        Ok(())
    }

    /// It goes on with a new process, whatever becomes of this one.
    fn is_suspended(&self) -> bool {
        self.agent.parking.is_some() || self.spending.cap.is_some() || self.agent.handover.is_some()
    }

    pub fn complete(&mut self, needs_review: Option<String>, now: Time) -> Result<()> {
        self.enter(Phase::Completed, now)?;
        self.notice = None;
        match &needs_review {
            // The job that it reviews shows what has come of it.
            _ if self.role.reviews().is_some() => {}
            Some(why) => self.raise(Attention::InputRequired, format!("needs review: {why}"), now),
            None => self.raise(Attention::Unread, "completed", now),
        }
        self.work.way_out.needs_review = needs_review;
        // What was meant for a dialog that is long closed must not reopen the job.
        if let Some(stale) = self.agent.outbox.iter().find(|message| message.at_dialog) {
            let start = text::one_line(&stale.text, 200);
            let warning = format!("it has finished without a message that was queued at a dialog: {start}");
            self.raise(Attention::Warning, warning, now);
        }
        self.agent.outbox.retain(|message| !message.at_dialog);
        // Inspect the work again: it may have changed since the agent was idle.
        self.work.review.read_after = (0, 0);
        Ok(())
    }

    pub fn fail(&mut self, failure: Failure, now: Time) -> Result<()> {
        self.enter(Phase::Failed(failure.clone()), now)?;
        self.work.note_failure(&failure);
        self.raise(Attention::Error, &failure.message, now);
        self.attempts.note(|attempt| attempt.failure = Some(failure));
        Ok(())
    }

    /// Hands the failure back to the agent while automatic rounds are left, and then to the next agent.
    /// A fault of the machine is nothing that the agent could mend, so it spends no round.
    pub fn fail_or_repair(&mut self, failure: Failure, now: Time) -> Result<()> {
        if failure.kind == FailureKind::Infrastructure {
            return self.fail(failure, now);
        }
        if self.work.way_out.repair_rounds < self.settings().repair {
            self.work.way_out.repair_rounds += 1;
            self.work.repairs += 1;
            self.queue_for(Start::Repair(Repair::of(failure, String::new())), now);
            return Ok(());
        }
        let Some(to) = handover::successors(self).next().cloned() else { return self.fail(failure, now) };
        let handover = Handover { to, why: "its repair rounds ran out".to_owned(), note: String::new() };
        let repair = Some(Repair::of(failure, String::new()));
        self.queue_for(Start::Handover { handover, repair, has_room: false }, now);
        Ok(())
    }

    /// Gives the agent the evidence of its repair: typed if it still runs, or else as a new process's prompt.
    pub fn deliver_repair(&mut self, feedback: String, now: Time) {
        // It may have been stopped meanwhile.
        if self.repair().is_none() {
            return;
        }
        match self.agent.live_run() {
            Some(_) => self.agent.tell(QueuedMessage::automatic(feedback)),
            None => self.agent.begin_run(Opening::Feedback(feedback), now),
        }
        self.set_phase(Phase::Running, now);
    }

    /// Its work is to be judged afresh, wherever it stood: failed, in review, or in the train.
    pub fn reconsider(&mut self, now: Time) -> Result<()> {
        self.enter(Phase::Completed, now)
    }

    /// Has its plan start it anew, once its dependencies have merged.
    pub fn await_dependencies(&mut self, now: Time) -> Result<()> {
        self.enter(Phase::WaitingForDependencies, now)
    }

    /// Records what git now says of a job that had merged.
    pub fn correct_merge(&mut self, status: MergeStatus, now: Time) -> Result<()> {
        let Some(landing) = self.work.landing_mut() else { return Ok(()) };
        let MergeStatus::Stands { has_new_work, taken_out_by } = status else {
            landing.is_undone = true;
            let warning = format!("its merge is no longer on {}", landing.branch());
            self.raise(Attention::Warning, warning, now);
            return self.enter(Phase::Completed, now);
        };

        landing.taken_out_by = taken_out_by;
        self.enter(Phase::Merged { has_new_work }, now)
    }

    /// Its commit has reached a branch. An agent that is at work again goes on.
    pub(in crate::model) fn record_merge(&mut self, merge: MergeRecord, now: Time) -> Result<()> {
        if !self.phase.is_with_agent() {
            self.enter(Phase::Merged { has_new_work: false }, now)?;
            self.attempts.note(|attempt| attempt.commit = Some(merge.taken.head.clone()));
            self.work.way_out = WayOut::default();
            self.notice = None;
            // What kept the worktree after an earlier landing may be gone.
            if self.worktree_removal() == WorktreeRemoval::Declined {
                set_worktree_removal(self, WorktreeRemoval::NotYet);
            }
        }
        self.work.merging = None;
        self.work.add_landing(merge);
        Ok(())
    }
}

/// What the exit of an agent that was at work means for its job.
fn judge_exit(job: &mut Job, exit: Exit, screen: &str, now: Time) -> Result<()> {
    let is_unread = job.notice.take().is_some();
    if let Some(fault) = job.agent.fault() {
        let why = format!("{exit}, after {}", fault.describe());
        return job.fail(Failure::new(FailureKind::JobFailed, why).with_log(screen), now);
    }
    let failure = Failure::new(FailureKind::JobFailed, &exit).with_log(screen);
    match exit {
        Exit::Code(0) => {
            let question = job
                .agent
                .question
                .take()
                .filter(|question| question.kind == QuestionKind::Reported && is_unread);
            let doubt = "the agent exited without a report, so it may just have been quit";
            job.complete(job.spec.agent.interactive.then(|| doubt.to_owned()), now)?;
            if let Some(OpenQuestion { text, .. }) = question {
                job.raise(Attention::Warning, format!("it exited after it reported blocked: {text}"), now);
            }
            Ok(())
        }
        Exit::Code(_) | Exit::Signal(_) => job.fail_or_repair(failure, now),
        Exit::Infrastructure(_) => job.fail(Failure { kind: FailureKind::Infrastructure, ..failure }, now),
        Exit::SetupFailed { .. }
        | Exit::CannotStart(_)
        | Exit::Vanished
        | Exit::Stopped
        | Exit::Asleep
        | Exit::Unreadable(_) => job.fail(failure, now),
    }
}

/// Its work has landed, or its review is given, so its agent is stopped once it is at rest.
pub fn is_agent_unneeded(job: &Job) -> bool {
    let has_reviewed = job.role.reviews().is_some() && job.state() == JobState::Completed;
    job.state().has_merged() || has_reviewed
}

/// The agent itself failed, so nothing says that its work is whole.
pub fn has_crashed(job: &Job) -> bool {
    let finished = match job.attempts.final_report() {
        Some(report) => matches!(report.status, ReportStatus::Completed | ReportStatus::NeedsReview),
        None => {
            job.agent.fault().is_none()
                && job.agent.run.as_ref().is_some_and(|run| run.exit == Some(Exit::Code(0)))
        }
    };
    !finished && job.failure().is_some_and(|failure| failure.kind == FailureKind::JobFailed)
}

/// It failed before its agent had the task, so its worktree holds no result.
pub fn agent_never_ran(job: &Job) -> bool {
    let Some(run) = job.agent.run() else { return false };
    let had_no_task = !run.set_up || run.opening == Opening::Task;
    matches!(run.exit, Some(Exit::SetupFailed { .. }))
        || matches!(run.exit, Some(Exit::CannotStart(_))) && had_no_task
}
