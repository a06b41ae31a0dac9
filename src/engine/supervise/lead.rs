//! A lead agent: what it is told of the jobs, whether it is idle, and which model its workers default to.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Mutex,
};

use tokio::sync::Notify;

use crate::{
    agent::hook::{Payload, model_in},
    engine::{Caller, Engine},
    model::{
        error::Result,
        id::{Owner, PaneId},
        repo::Terminal,
        view::news::News,
        world::World,
    },
    system::process::{blocking, lock_ignoring_poison},
    tmux::{Occupant, Tmux},
};

const REMEMBERED: usize = 1000;

/// Its hooks and its MCP bridge share a pane, or outside tmux a folder.
type LeadKey = (PathBuf, Option<PaneId>);

#[derive(Clone, Default)]
struct Lead {
    model: Option<String>,
    transcript: Option<PathBuf>,
    told: String,
    /// The program in its pane, from the end of its turn until its next prompt.
    idle: Option<Occupant>,
    /// The news that it has had.
    knows: HashSet<News>,
}

/// A lead that waits for a prompt, and has news to hear.
pub(super) struct IdleLead {
    pub pane: Terminal,
    pub program: Occupant,
    pub news: Vec<News>,
}

#[derive(Default)]
pub struct Leads {
    known: Mutex<HashMap<LeadKey, Lead>>,
    pub(super) went_idle: Notify,
}

impl Leads {
    pub(super) fn with_news(&self, world: &World) -> Vec<IdleLead> {
        let with_news = |((socket, pane), lead): (&LeadKey, &Lead)| {
            let program = lead.idle.clone()?;
            let pane = Terminal { socket: socket.clone(), beside: pane.clone() };
            let mut news = world.news_for(&pane);
            news.retain(|item| !lead.knows.contains(item));
            (!news.is_empty()).then_some(IdleLead { pane, program, news })
        };
        lock_ignoring_poison(&self.known).iter().filter_map(with_news).collect()
    }

    /// It is not woken again before another turn of its has ended.
    pub(super) fn mark_woken(&self, woken: IdleLead) {
        if let Some(lead) = lock_ignoring_poison(&self.known).get_mut(&(woken.pane.socket, woken.pane.beside))
        {
            lead.idle = None;
            lead.knows.extend(woken.news);
        }
    }
}

fn news_for(engine: &Engine, caller: &Caller) -> Vec<News> {
    let (socket, beside) = lead_key(caller);
    engine.state.world().news_for(&Terminal { socket, beside })
}

/// The caller has just been shown how these stand, so that is no reason to wake it.
pub fn note_shown(engine: &Engine, caller: &Caller, shown: &[Owner]) {
    if let Some(lead) = lock_ignoring_poison(&engine.supervision.leads.known).get_mut(&lead_key(caller)) {
        lead.knows.extend(news_for(engine, caller).into_iter().filter(|item| shown.contains(&item.owner)));
    }
}

async fn note_idle(engine: &Engine, caller: &Caller) -> Result<()> {
    let (Some(socket), Some(pane)) = (&caller.tmux_socket, &caller.pane) else { return Ok(()) };
    let program = Tmux::new(socket, engine.environments.own()).program_in(pane).await?;
    let leads = &engine.supervision.leads;
    let mut known = lock_ignoring_poison(&leads.known);
    let lead = known.entry(lead_key(caller)).or_default();
    lead.idle = program;
    // An ending during its own turn is most often its own doing.
    lead.knows.extend(news_for(engine, caller).into_iter().filter(|item| !item.is_open));
    leads.went_idle.notify_one();
    Ok(())
}

fn lead_key(caller: &Caller) -> LeadKey {
    (caller.tmux_socket.clone().unwrap_or_else(|| caller.dir.clone()), caller.pane.clone())
}

/// It hears the summary when its session starts or is compacted, and with a prompt if that has changed.
pub(super) async fn lead_hook(engine: &Engine, caller: &Caller, payload: &Payload) -> Result<String> {
    let starts = payload.name() == "SessionStart";
    if matches!(payload.name(), "Stop" | "AfterAgent") {
        return note_idle(engine, caller).await.map(|()| String::new());
    }
    // OpenCode's last word on usage comes after its turn.
    if payload.name() != "Usage"
        && let Some(lead) = lock_ignoring_poison(&engine.supervision.leads.known).get_mut(&lead_key(caller))
    {
        lead.idle = None;
    }
    if !starts && !matches!(payload.name(), "UserPromptSubmit" | "BeforeAgent") {
        return Ok(String::new());
    }
    // The user's agent also runs outside repositories.
    let Ok(repo) = engine.repositories.repo(&caller.dir).await else { return Ok(String::new()) };
    let summary = engine.state.world().context_for_lead(&repo.git_dir);
    let mut leads = lock_ignoring_poison(&engine.supervision.leads.known);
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
    let lead = lock_ignoring_poison(&engine.supervision.leads.known).get(&lead_key(caller)).cloned();
    match lead {
        Some(lead) if caller.agent.is_some() && caller.model.is_none() => {
            blocking(move || Ok(lead.transcript.as_deref().and_then(model_in).or(lead.model))).await
        }
        _ => Ok(caller.model.clone()),
    }
}
