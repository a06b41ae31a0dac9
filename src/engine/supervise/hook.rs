//! Takes in an agent's hooks, and a person's word that they have seen a job.

use std::sync::Arc;

use crate::{
    agent::hook::Payload,
    engine::{Caller, Engine},
    model::{activity::Hook, error::Result, id::RunId, job::Job},
};

impl Engine {
    /// Returns what the hook is to print. A permission hook may wait here for its answer.
    pub async fn hook(&self, caller: &Caller, payload: &str, integrated: bool) -> Result<String> {
        let payload = Payload::parse(payload)?;
        let Some(job) = self.worker(caller) else { return self.lead_hook(caller, &payload).await };
        let agent = &job.spec.agent;
        // An agent that is wired at launch also runs the user's own hooks, and would be heard twice.
        let is_echo = integrated && (agent.mentions("$MISSION_BIN") || agent.mentions("{mission"));
        let Some(hook) = agent.hooks.get(payload.name()).filter(|_| !is_echo) else {
            return Ok(String::new());
        };
        let (hook, text) = payload.meaning(*hook);
        let request = (hook == Hook::Permission && agent.answers_by_hook)
            .then(|| self.supervision.requests.open(job.id, &text));
        let heard = self.store.update_job(job.id, |job, now| {
            if let (Some(run), Some(session)) =
                (job.run.as_mut().filter(|run| run.exit.is_none()), payload.session())
            {
                run.signals.learn_session(session);
            }
            job.hear(payload.name(), hook, text, now);
            Ok(job.dialog().cloned())
        });
        let Some((dialog, answer)) = heard.await?.zip(request) else { return Ok(String::new()) };
        Ok(tokio::select! {
            biased;
            answer = answer => answer.map(|allow| payload.decision(allow)).unwrap_or_default(),
            () = self.dialog_closes(job.id, &dialog) => String::new(),
        })
    }

    pub async fn seen(&self, caller: &Caller, name: &str) -> Result<Arc<Job>> {
        let id = self.controlled_job(caller, name).await?.id;
        self.store.edit_job(id, |job| job.notice = None).await?;
        self.store.job(id)
    }

    pub async fn pane_viewed(&self, run: RunId) -> Result<()> {
        match self.store.job(run.job) {
            Ok(job) if job.run_id() == Some(run) && job.notice.is_some() => {
                self.store.edit_job(job.id, |job| job.notice = None).await
            }
            _ => Ok(()),
        }
    }
}
