//! What is known of each lead agent: whether it is idle, its model, and the news that it has had.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Mutex,
};

use tokio::sync::Notify;

use crate::{
    model::{Terminal, World, view::news::News},
    system::lock_ignoring_poison,
    tmux::Occupant,
};

#[derive(Clone, Default)]
pub struct Lead {
    pub model: Option<String>,
    pub transcript: Option<PathBuf>,
    pub told: String,
    /// The program in its pane, from the end of its turn until its next prompt.
    pub idle: Option<Occupant>,
    /// The news that it has had.
    pub knows: HashSet<News>,
}

/// A lead that waits for a prompt, and has news to hear.
pub struct IdleLead {
    pub pane: Terminal,
    pub program: Occupant,
    pub news: Vec<News>,
}

#[derive(Default)]
pub struct Leads {
    /// A lead's hooks and its MCP bridge share a pane, or outside tmux a folder.
    pub known: Mutex<HashMap<Terminal, Lead>>,
    pub went_idle: Notify,
}

impl Leads {
    pub fn with_news(&self, world: &World) -> Vec<IdleLead> {
        let with_news = |(pane, lead): (&Terminal, &Lead)| {
            let program = lead.idle.clone()?;
            let mut news = world.news_for(pane);
            news.retain(|item| !lead.knows.contains(item));
            (!news.is_empty()).then(|| IdleLead { pane: pane.clone(), program, news })
        };
        lock_ignoring_poison(&self.known).iter().filter_map(with_news).collect()
    }

    /// It is not woken again before another turn of its has ended.
    pub fn mark_woken(&self, woken: IdleLead) {
        if let Some(lead) = lock_ignoring_poison(&self.known).get_mut(&woken.pane) {
            lead.idle = None;
            lead.knows.extend(woken.news);
        }
    }
}
