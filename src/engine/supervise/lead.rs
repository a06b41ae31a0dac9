//! A lead agent: what it is told of the jobs, and which model its workers default to.

use std::{collections::HashMap, path::PathBuf, sync::Mutex};

use crate::{
    agent::hook::{Payload, model_in},
    engine::{Caller, Engine, owners::locks::enter},
    model::{error::Result, id::PaneId},
    process::blocking,
};

const REMEMBERED: usize = 1000;

/// Its hooks and its MCP bridge share a pane, or outside tmux a folder.
type LeadKey = (PathBuf, Option<PaneId>);

#[derive(Clone, Default)]
struct Lead {
    model: Option<String>,
    transcript: Option<PathBuf>,
    told: String,
}

#[derive(Default)]
pub struct Leads(Mutex<HashMap<LeadKey, Lead>>);

fn lead_key(caller: &Caller) -> LeadKey {
    (caller.tmux_socket.clone().unwrap_or_else(|| caller.dir.clone()), caller.pane.clone())
}

/// It hears the summary when its session starts or is compacted, and with a prompt if that has changed.
pub(super) async fn lead_hook(engine: &Engine, caller: &Caller, payload: &Payload) -> Result<String> {
    let starts = payload.name() == "SessionStart";
    if !starts && !matches!(payload.name(), "UserPromptSubmit" | "BeforeAgent") {
        return Ok(String::new());
    }
    // The user's agent also runs outside repositories.
    let Ok(repo) = engine.repositories.repo(&caller.dir).await else { return Ok(String::new()) };
    let summary = engine.store.world().summary(&repo.git_dir);
    let mut leads = enter(&engine.supervision.leads.0);
    if leads.len() >= REMEMBERED {
        leads.clear();
    }
    let lead = leads.entry(lead_key(caller)).or_default();
    if starts && lead.transcript != payload.transcript() {
        *lead = Lead::default();
    }
    lead.model = payload.model().map(str::to_owned).or(lead.model.take());
    lead.transcript = payload.transcript();
    let is_news = std::mem::replace(&mut lead.told, summary.clone()) != summary || starts;
    Ok(if is_news && !summary.is_empty() { payload.context(&summary) } else { String::new() })
}

/// The transcript comes first, as it follows a change of model within a session.
pub(in crate::engine) async fn lead_model(engine: &Engine, caller: &Caller) -> Result<Option<String>> {
    let lead = enter(&engine.supervision.leads.0).get(&lead_key(caller)).cloned();
    match lead.filter(|_| caller.agent.is_some() && caller.model.is_none()) {
        Some(lead) => {
            blocking(move || Ok(lead.transcript.as_deref().and_then(model_in).or(lead.model))).await
        }
        None => Ok(caller.model.clone()),
    }
}
