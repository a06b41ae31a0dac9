//! Jobs that wait for a person, the room that they leave in their plan, and plans that they bring to a stand.

use crate::model::{
    budget::Overrun,
    job::{Job, state::JobState},
    notice::{Attention, NoticeSource},
    plan::{Plan, PlanState},
    text,
    world::World,
};

impl Job {
    /// It is running, and gets no further by itself.
    pub fn waits_for_person(&self) -> bool {
        if self.state() != JobState::Running {
            return false;
        }
        // Without prompts, an agent may announce a request and grant it in the same moment.
        let is_at_dialog = self.dialog().is_some_and(|dialog| dialog.on_screen || !self.settings().auto);
        let has_asked = self.has_called() || self.live_run().is_some_and(|run| run.signals.is_unanswered);
        let has_reply = !self.outbox.is_empty() && !self.waits_for_draft();
        let goes_on = has_reply || self.parking.is_some() || self.completes_when_idle();
        self.cap.is_some() || is_at_dialog || has_asked && !goes_on
    }

    fn has_called(&self) -> bool {
        self.notice.as_ref().is_some_and(|notice| notice.level >= Attention::InputRequired)
            && !self.only_beeps()
    }

    /// A script that rings the bell is worth a look, but is not known to wait.
    pub fn only_beeps(&self) -> bool {
        let has_rung = self.notice.as_ref().is_some_and(|notice| notice.source == NoticeSource::Bell);
        has_rung && !self.spec.agent.interactive && self.dialog().is_none() && self.cap.is_none()
    }
}

impl World {
    /// How many more of its jobs the plan's own limits allow to run.
    pub fn room_in(&self, plan: &Plan) -> usize {
        if plan.budget_use.overrun.is_some() {
            return 0;
        }
        let running = self.awake_jobs_of(plan).filter(|job| job.state() == JobState::Running);
        let waiting = running.clone().filter(|job| job.waits_for_person()).count();
        let uncounted = waiting.min(plan.settings.unattended.max_waiting);
        plan.settings.max_parallel.saturating_sub(running.count() - uncounted)
    }

    /// Why a paused plan does not move, if no checkpoint is the whole cause.
    pub fn standstill(&self, plan: &Plan) -> Option<String> {
        if plan.state != PlanState::Paused {
            return None;
        }
        if let Some(overrun) = self.budget_in_the_way(plan) {
            return Some(format!("nothing can move without you: its budget is spent: {}", overrun.spent));
        }
        let waits = |job: &&Job| job.waits_for_person() || self.waiting_reviewer_of(job).is_some();
        let waiting: Vec<_> = self.jobs_of(plan).filter(waits).map(|job| job.name.to_string()).collect();
        if waiting.is_empty() {
            return None;
        }
        let verb = if waiting.len() == 1 { "waits" } else { "wait" };
        let mut said = format!("nothing can move without you: {} {verb} for an answer", text::list(&waiting));
        let queued = self.jobs_of(plan).filter(|job| job.state() == JobState::Queued).count();
        if queued > 0 && self.room_in(plan) == 0 {
            said += &format!(
                "; set `maxWaiting: {}` and run `mission plan update` to start {} meanwhile",
                waiting.len() + plan.settings.max_parallel,
                text::count(queued, "queued job")
            );
        }
        Some(said)
    }

    /// Its spent budget, if it has jobs that would run otherwise.
    pub fn budget_in_the_way<'a>(&self, plan: &'a Plan) -> Option<&'a Overrun> {
        let overrun = plan.budget_use.overrun.as_ref()?;
        let would_run = |job: &Job| matches!(job.state(), JobState::Queued | JobState::Running);
        (plan.state.is_live() && self.jobs_of(plan).any(would_run)).then_some(overrun)
    }
}
