//! An agent that has rested for long is closed, to free its memory. It comes back in its session when it is needed.

use std::time::Duration;

use crate::model::{
    Activity, Job, Time,
    job::{Opening, is_agent_unneeded, turns},
    machine::Machine,
};

/// How long an agent may rest while memory is short.
const BRIEF_REST: Duration = Duration::from_secs(10);

/// Since when its agent has rested. `None` if it does not, or could not be brought back as it is.
pub fn rests_since(job: &Job) -> Option<Time> {
    let (agent, run) = (&job.agent, job.agent.live_run()?);
    // An agent saves no session that has never had a prompt.
    let has_history = run.signals.turns > 0 || run.opening != Opening::Task;
    let can_resume = !job.spec.agent.resume_args.is_empty() && run.signals.session.is_some() && has_history;
    let is_at_prompt = matches!(agent.activity(), Activity::Idle | Activity::Done | Activity::Failed);
    let has_more_to_do = !agent.outbox.is_empty()
        || run.signals.has_left_work
        || agent.handover.is_some()
        || job.phase.start().is_some()
        || job.repair().is_some()
        || turns::completes_when_idle(job);
    (can_resume && is_at_prompt && !has_more_to_do && !is_agent_unneeded(job)).then_some(run.signals.since)
}

/// How long its agent may rest before it is closed.
pub fn rest_allowed(job: &Job, machine: &Machine) -> Duration {
    let configured = job.settings().unattended.sleep_after;
    if machine.is_short_of_memory() { configured.min(BRIEF_REST) } else { configured }
}

pub fn is_falling_asleep(job: &Job) -> bool {
    job.agent.live_run().is_some_and(|run| run.is_falling_asleep)
}

/// Comes before the process is ended. It does nothing if the agent has stirred since `rested_since`.
pub fn begin_to_sleep(job: &mut Job, rested_since: Time) {
    if rests_since(job) == Some(rested_since)
        && let Some(run) = job.agent.run_mut()
    {
        run.is_falling_asleep = true;
    }
}

/// Brings a sleeping agent back for a person to look at. The job stays as it is, with its open question.
pub fn wake_for_visit(job: &mut Job, now: Time) {
    if !job.agent.is_asleep() {
        return;
    }
    let question = job.agent.question.take();
    let said = job.agent.run().map(|run| run.signals.last_message.clone()).unwrap_or_default();
    job.agent.begin_run(Opening::Visit, now);
    job.agent.question = question;
    if let Some(run) = job.agent.run_mut() {
        run.signals.last_message = said;
    }
}

pub fn is_waking_for_visit(job: &Job) -> bool {
    job.agent.run().is_some_and(|run| run.is_starting() && run.opening == Opening::Visit)
}
