//! Takes in an agent's hooks, and a person's word that they have seen a job.

use std::{sync::Arc, time::Duration};

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::{
    agent::hook::Payload,
    engine::{
        Caller, Engine, Permit,
        supervise::{answer::dialog_closes, by_hand::mark_pane, lead::lead_hook},
    },
    model::{
        Dialog, Hook, Job, JobId, Result, RunId, Time,
        agent::dialog::Decision,
        job::{spending::record_usage, turns},
    },
    system::{blocking, clock},
};

/// Returns what the hook is to print. A permission hook may wait here for its answer, until the daemon
/// is `stopping`. It then ends with no answer, as sending it again would start the daemon again.
pub async fn hook(
    engine: &Engine,
    caller: &Caller,
    payload: &str,
    integrated: bool,
    id: Option<String>,
    stopping: &CancellationToken,
) -> Result<String> {
    let payload = Arc::new(Payload::parse(payload)?);
    let Some(job) = caller.worker(engine.state) else {
        mark_pane(engine, caller, &payload).await;
        return lead_hook(engine, caller, &payload).await;
    };
    let agent = &job.spec.agent;
    // An agent that is wired at launch also runs the user's own hooks, and would be heard twice.
    let is_echo = integrated && agent.is_wired_at_launch();
    if is_echo {
        return Ok(String::new());
    }
    let ends_a_subagent =
        |hook: &&Hook| payload.subagent().is_some() && matches!(hook, Hook::Stop | Hook::Error);
    let Some(hook) = agent.hooks.get(payload.name()).filter(|hook| !ends_a_subagent(hook)) else {
        let record = engine.state.update_job(job.id, |job, now| {
            record_spending(job, &payload, now);
            Ok(())
        });
        record.await?;
        return Ok(String::new());
    };
    let waits = *hook == Hook::Permission && agent.answers_by_hook;
    let (hook, mut text) = payload.meaning(*hook);
    if hook == Hook::Stop {
        text = engine.environments.secrets(&job).await?.redact(&text);
    }
    if waits && hook == Hook::Permission && job.settings().auto && !outlasts_auto_answer(engine, &job).await?
    {
        return Ok(String::new());
    }
    let mut details = None;
    if matches!(hook, Hook::Permission | Hook::Question) {
        let payload = payload.clone();
        details = Some(blocking(move || Ok(payload.dialog_details(waits))).await?);
    }
    let diff = details.as_ref().map_or("", |details| &details.diff);
    let request = waits.then(|| engine.waiting_hooks.open(job.id, &text, diff));
    // It is sent again after a restart of the daemon, and may still be waiting for its answer.
    if id.is_some() && job.agent.run().is_some_and(|run| run.last_hook_id == id) {
        let waiting = job.agent.dialog().cloned().zip(request);
        return Ok(await_decision(engine, job.id, &payload, waiting, stopping).await);
    }
    engine.home.failpoint("hook.received");
    let heard = engine.state.update_job(job.id, |job, now| {
        if let Some(run) = job.agent.run_mut() {
            run.last_hook_id = id;
        }
        learn_session(job, &payload);
        record_spending(job, &payload, now);
        match payload.fault(hook, now) {
            Some(fault) => turns::hear_fault(job, payload.name(), fault, now),
            None if hook == Hook::Stop && payload.has_background_work() => {
                turns::hear_pause(job, payload.name(), text, now)
            }
            None => job.apply_hook(payload.name(), hook, text, now),
        }
        if let (Some(dialog), Some(details)) = (job.agent.dialog_mut(), details) {
            dialog.details = details;
        }
        let reminder = if hook == Hook::Prompt { turns::take_up_prompt(job, payload.prompt()) } else { None };
        Ok((job.agent.dialog().cloned(), reminder))
    });
    let (dialog, reminder) = heard.await?;
    engine.home.failpoint("hook.recorded");
    if let Some(reminder) = reminder {
        return Ok(payload.context(&reminder));
    }
    Ok(await_decision(engine, job.id, &payload, dialog.zip(request), stopping).await)
}

/// With `--auto`, OpenCode still asks, and at once answers by itself. That must call nobody.
async fn outlasts_auto_answer(engine: &Engine, job: &Job) -> Result<bool> {
    const GRACE: Duration = Duration::from_secs(5);
    let last_hook = |job: &Job| job.agent.run().and_then(|run| run.last_hook_id.clone());
    clock::sleep(GRACE).await;
    Ok(last_hook(&*engine.state.job(job.id)?) == last_hook(job))
}

/// Returns the hook's output, which is empty if it does not wait, or if its dialog is answered in the pane.
async fn await_decision(
    engine: &Engine,
    job: JobId,
    payload: &Payload,
    waiting: Option<(Dialog, oneshot::Receiver<Decision>)>,
    stopping: &CancellationToken,
) -> String {
    let Some((dialog, decided)) = waiting else { return String::new() };
    tokio::select! {
        biased;
        decision = decided => decision.map(|decision| payload.decision(&decision)).unwrap_or_default(),
        () = dialog_closes(engine, job, &dialog) => String::new(),
        () = stopping.cancelled() => String::new(),
    }
}

fn learn_session(job: &mut Job, payload: &Payload) {
    let is_readable = job.spec.agent.transcript.is_some();
    let Some(run) = job.agent.run_mut().filter(|run| run.exit.is_none() && payload.subagent().is_none())
    else {
        return;
    };
    if let Some(session) = payload.session() {
        run.signals.learn_session(session);
    }
    if let Some(path) = payload.transcript().filter(|path| is_readable && path.is_absolute()) {
        run.signals.transcript = Some(path);
    }
}

fn record_spending(job: &mut Job, payload: &Payload, now: Time) {
    job.spending.record_quotas(payload.quotas(), now);
    let Some(usage) = payload.usage() else { return };
    let session =
        payload.subagent().or(payload.session()).map_or_else(|| job.agent.session_key(), str::to_owned);
    record_usage(job, &job.spec.agent.name.clone(), &session, usage);
}

pub async fn seen(engine: &Engine, permit: &Permit, name: &str) -> Result<Arc<Job>> {
    let id = permit.job(engine, name).await?.id;
    engine.state.edit_job(id, Job::mark_seen).await?;
    engine.state.job(id)
}

pub async fn pane_viewed(engine: &Engine, run: RunId) -> Result<()> {
    match engine.state.job(run.job) {
        Ok(job) if job.run_id() == Some(run) && job.notice.is_some() => {
            engine.state.edit_job(job.id, Job::mark_seen).await
        }
        _ => Ok(()),
    }
}
