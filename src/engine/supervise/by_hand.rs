//! Marks the pane of an agent that a person has started by hand. It is no job, so tmux alone keeps its state.

use crate::{
    agent::hook::Payload,
    config::usual_meaning,
    engine::{Caller, Engine},
    model::Hook,
    tmux::{AgentMark, Tmux},
};

pub(super) async fn mark_pane(engine: &Engine, caller: &Caller, payload: &Payload) {
    let (Some(socket), Some(pane)) = (&caller.tmux_socket, &caller.pane) else { return };
    // A server that has not loaded the plugin is left alone.
    if !engine.state.world().tmux_servers.contains(socket) {
        return;
    }
    let Some(mark) = mark_after(payload) else { return };
    // The agent waits for its hook's output, and a mark is not worth failing that.
    if let Err(error) = Tmux::new(socket, engine.environments.own()).mark_agent(pane, mark).await {
        tracing::warn!(%error, "could not mark an agent's pane");
    }
}

/// `None` if the hook changes nothing.
fn mark_after(payload: &Payload) -> Option<AgentMark> {
    if payload.name() == "SessionEnd" {
        return Some(AgentMark::Gone);
    }
    match usual_meaning(payload.name())? {
        Hook::Start if payload.is_compaction() => None,
        Hook::Stop | Hook::Error if payload.subagent().is_some() => None,
        Hook::Start | Hook::Interrupt => Some(AgentMark::Idle),
        Hook::Prompt | Hook::Work => Some(AgentMark::Working),
        Hook::Permission | Hook::Question => Some(AgentMark::AtDialog),
        Hook::Stop | Hook::Error | Hook::Limit => Some(AgentMark::TurnEnded),
    }
}
