//! A lead agent: what it is told of the jobs, whether it is idle, and which model its workers default to.

use crate::{
    agent::hook::{Payload, model_in},
    engine::{Caller, Engine, owners::leads::Lead},
    model::{Owner, Result, Terminal, view::news::News},
    system::{blocking, lock_ignoring_poison},
    tmux::Tmux,
};

const REMEMBERED: usize = 1000;

fn news_for(engine: &Engine, caller: &Caller) -> Vec<News> {
    engine.state.world().news_for(&lead_key(caller))
}

/// The caller has just been shown how these stand, so that is no reason to wake it.
pub fn note_shown(engine: &Engine, caller: &Caller, shown: &[Owner]) {
    if let Some(lead) = lock_ignoring_poison(&engine.leads.known).get_mut(&lead_key(caller)) {
        lead.knows.extend(news_for(engine, caller).into_iter().filter(|item| shown.contains(&item.owner)));
    }
}

async fn note_idle(engine: &Engine, caller: &Caller) -> Result<()> {
    let (Some(socket), Some(pane)) = (&caller.tmux_socket, &caller.pane) else { return Ok(()) };
    let program = Tmux::new(socket, engine.environments.own()).program_in(pane).await?;
    let leads = &engine.leads;
    let mut known = lock_ignoring_poison(&leads.known);
    let lead = known.entry(lead_key(caller)).or_default();
    lead.idle = program;
    // An ending during its own turn is most often its own doing.
    lead.knows.extend(news_for(engine, caller).into_iter().filter(|item| !item.is_open));
    leads.went_idle.notify_one();
    Ok(())
}

fn lead_key(caller: &Caller) -> Terminal {
    let socket = caller.tmux_socket.clone().unwrap_or_else(|| caller.dir.clone());
    Terminal { socket, beside: caller.pane.clone() }
}

/// It hears the summary when its session starts or is compacted, and with a prompt if that has changed.
pub(super) async fn lead_hook(engine: &Engine, caller: &Caller, payload: &Payload) -> Result<String> {
    let starts = payload.name() == "SessionStart";
    if matches!(payload.name(), "Stop" | "AfterAgent") {
        return note_idle(engine, caller).await.map(|()| String::new());
    }
    // OpenCode's last word on usage comes after its turn.
    if payload.name() != "Usage"
        && let Some(lead) = lock_ignoring_poison(&engine.leads.known).get_mut(&lead_key(caller))
    {
        lead.idle = None;
    }
    if !starts && !matches!(payload.name(), "UserPromptSubmit" | "BeforeAgent") {
        return Ok(String::new());
    }
    // The user's agent also runs outside repositories.
    let Ok(repo) = engine.repositories.repo(&caller.dir).await else { return Ok(String::new()) };
    let summary = engine.state.world().context_for_lead(&repo.git_dir);
    let mut leads = lock_ignoring_poison(&engine.leads.known);
    if leads.len() >= REMEMBERED {
        leads.clear();
    }
    let lead = leads.entry(lead_key(caller)).or_default();
    if starts && lead.transcript != payload.transcript() {
        *lead = Lead::default();
    }
    lead.model = payload.model().map(str::to_owned).or(lead.model.take());
    lead.transcript = payload.transcript();
    lead.knows = news_for(engine, caller).into_iter().collect();
    let is_news = std::mem::replace(&mut lead.told, summary.clone()) != summary || starts;
    Ok(if is_news && !summary.is_empty() { payload.context(&summary) } else { String::new() })
}

/// The transcript comes first, as it follows a change of model within a session.
pub(in crate::engine) async fn lead_model(engine: &Engine, caller: &Caller) -> Result<Option<String>> {
    let lead = lock_ignoring_poison(&engine.leads.known).get(&lead_key(caller)).cloned();
    match lead {
        Some(lead) if caller.agent.is_some() && caller.model.is_none() => {
            blocking(move || Ok(lead.transcript.as_deref().and_then(model_in).or(lead.model))).await
        }
        _ => Ok(caller.model.clone()),
    }
}
