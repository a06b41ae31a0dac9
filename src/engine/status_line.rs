//! Pushes the status text and window marks to registered tmux servers, when they change.

use crate::model::view::status::JobStatus;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::Duration,
};

use super::Engine;
use crate::{
    model::{Result, RunId, World, refuse},
    system::clock,
    tmux::{Tmux, Watchdog},
};

/// A burst of changes costs no more than one round of tmux calls in this time.
const PACE: Duration = Duration::from_millis(100);

/// What one server shows.
#[derive(Default)]
struct Shown {
    options: Option<HashMap<String, String>>,
    text: Option<String>,
    marks: HashMap<RunId, JobStatus>,
    watchdog: Option<Watchdog>,
}

pub async fn register_tmux(engine: &Engine, socket: PathBuf) -> Result<()> {
    if !socket.is_absolute() {
        refuse!(BadRequest, "a tmux socket is an absolute path, not {socket:?}");
    }
    engine.state.update(|tx| Ok(tx.tmux_servers.insert(socket))).await?;
    engine.registrations.send_replace(());
    Ok(())
}

pub(super) async fn keep_status_lines(engine: &Engine) {
    let mut changes = engine.state.watch();
    let mut registrations = engine.registrations.subscribe();
    let mut servers = HashMap::<PathBuf, Shown>::new();
    loop {
        let world = changes.borrow_and_update().clone();
        for socket in &world.tmux_servers {
            if let Err(error) = show(engine, &world, socket, servers.entry(socket.clone()).or_default()).await
            {
                tracing::warn!(%error, ?socket, "could not update the status line");
            }
        }
        servers.retain(|socket, _| engine.state.world().tmux_servers.contains(socket));
        clock::sleep(PACE).await;
        tokio::select! {
            _ = changes.changed() => {}
            _ = registrations.changed() => {
                for shown in servers.values_mut() {
                    *shown = Shown { watchdog: shown.watchdog.take(), ..Shown::default() };
                }
            }
        }
    }
}

async fn show(engine: &Engine, world: &World, socket: &Path, shown: &mut Shown) -> Result<()> {
    let tmux = Tmux::new(socket, engine.environments.own());
    let pushed = push(&tmux, world, socket, shown).await;
    if pushed.is_err() && !tmux.is_up().await {
        return engine.state.update(|tx| Ok(tx.tmux_servers.remove(socket))).await.map(drop);
    }
    pushed
}

async fn push(tmux: &Tmux<'_>, world: &World, socket: &Path, shown: &mut Shown) -> Result<()> {
    if shown.watchdog.is_none() {
        shown.watchdog = Some(tmux.watch_over_status()?);
    }
    let options = match &mut shown.options {
        Some(options) => options,
        unread => unread.insert(tmux.options().await?),
    };
    let text = world.status_text(options);
    if shown.text.as_ref() != Some(&text) {
        tmux.show_status(&text).await?;
        shown.text = Some(text);
    }
    let jobs = world.jobs.awake().filter(|job| job.terminal.socket == socket);
    let marks: Vec<_> =
        jobs.filter_map(|job| Some((job.agent.pane()?, job.run_id()?, world.status(job)))).collect();
    let fresh = marks.iter().filter(|(_, run, mark)| shown.marks.get(run) != Some(mark));
    let fresh: Vec<_> = fresh.map(|(pane, run, mark)| (pane.id.clone(), *run, *mark)).collect();
    shown.marks = marks.into_iter().map(|(_, run, mark)| (run, mark)).collect();
    tmux.mark_windows(&fresh).await
}
