//! Work that was saved before something was removed or rewritten.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::model::{
    Branch, Exit, Job, JobId, Name, Phase, Repo, RequestKey, Spec, Terminal, Time, TrashId, job::AgentState,
    name::slug, words,
};

pub const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

words! {
    pub enum Cause { Cleanup, AutoCleanup, Sync, Plan }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrashEntry {
    pub id: TrashId,
    pub name: Name,
    pub cause: Cause,
    pub repo: Repo,
    pub branch: Branch,
    pub snapshot: Snapshot,
    /// `None` for a plan's branch.
    pub job: Option<Job>,
    pub saved: Time,
}

impl TrashEntry {
    pub fn reference(&self) -> String {
        format!("refs/mission/trash/{}-{}", slug(&self.name), self.id)
    }

    pub fn expires(&self) -> Time {
        self.saved.plus(KEPT)
    }
}

/// The job as it comes back from the trash: in no plan or queue, with no process, and yet to be set up.
pub fn restored(old: &Job, id: JobId, name: Name, terminal: Terminal) -> Job {
    let spec = Arc::new(Spec { request: RequestKey::default(), ..Spec::clone(&old.spec) });
    let agent = AgentState { run: old.agent.run.clone(), ..AgentState::default() };
    let mut job = Job { id, name, terminal, spec, agent, member: None, notice: None, ..old.clone() };
    if job.phase.is_with_agent() || job.ticket().is_some() {
        job.phase = Phase::Stopped(None);
    }
    // A request that waits for a person stands, so that their next `land` goes where it was to go.
    if job.failure().is_none() && job.review().is_none() {
        job.work.way_out.request = None;
    }
    job.work.proposal = None;
    job.work.merging = None;
    job.spending.cap = None;
    if let Some(run) = &mut job.agent.run {
        run.pane = None;
        run.set_up = false;
        run.signals.transcript = None;
        run.signals.dialog = None;
        run.exit.get_or_insert(Exit::Stopped);
    }
    job
}
