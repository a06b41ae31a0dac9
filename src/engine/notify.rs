//! Notifications: at once for what needs a person, and a summary of the rest now and then.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use serde_json::Value;

use super::Engine;
use crate::{
    config::Config,
    model::{
        Attention, JobId, JobState, Notice, PlanId, PlanState, Reason, Result, World, text,
        view::attention::Item,
    },
    system::{Program, blocking, clock},
    tmux::Tmux,
};

const SUMMARY_INTERVAL: Duration = Duration::from_mins(5);

/// An item as the API shows it, which only the API's layer knows.
pub type ItemAsJson = fn(&World, &Item) -> Value;

struct Notification {
    message: String,
    level: Attention,
    /// Empty unless it is about one job.
    job: String,
    item: Value,
}

/// What tells one call for attention from another, so that each is announced once.
fn identity(item: &Item) -> (Option<JobId>, Option<PlanId>, String) {
    (item.job.map(|job| job.id), item.plan.map(|plan| plan.id), item.notice.reason.clone())
}

/// What has ended and needs nobody, each with the tmux server that it ran on.
fn endings(before: &World, after: &World) -> Vec<(String, PathBuf)> {
    let jobs = after.jobs.changed_since(&before.jobs).filter_map(|changed| {
        let job = changed.after;
        let rests =
            job.state() == JobState::Merged || job.state() == JobState::Completed && !after.awaits_pin(job);
        (rests
            && after.attention_level(job) < Attention::InputRequired
            && changed.before?.state() != job.state())
        .then_some(job)
    });
    let plans = after.plans.values().filter(|plan| {
        matches!(plan.state, PlanState::Completed | PlanState::Failed)
            && before.plans.get(&plan.id).is_some_and(|old| old.state.is_live())
    });
    let plans =
        plans.map(|plan| (format!("plan '{}' {}", plan.name, plan.state), plan.terminal.socket.clone()));
    plans
        .chain(jobs.map(|job| (format!("'{}' {}", job.name, after.status(job)), job.terminal.socket.clone())))
        .collect()
}

pub(super) async fn send_notifications(
    engine: &'static Engine,
    mut before: Arc<World>,
    item_as_json: ItemAsJson,
) {
    let mut changes = engine.state.watch();
    let mut told: HashSet<_> = before.urgent_attention().iter().map(identity).collect();
    let mut news = Vec::<(String, PathBuf)>::new();
    let mut next_summary = clock::instant();
    loop {
        let world = changes.borrow_and_update().clone();
        let items = world.urgent_attention();
        for item in items.iter().filter(|item| !told.contains(&identity(item))) {
            let terminal = item.job.map(|job| &job.terminal).or(item.plan.map(|plan| &plan.terminal));
            let sockets = terminal.map(|terminal| terminal.socket.clone()).into_iter().collect();
            let job = item.job.map(|job| job.name.to_string()).unwrap_or_default();
            let notification = Notification {
                message: item.headline(),
                level: item.notice.level,
                job,
                item: item_as_json(&world, item),
            };
            tokio::spawn(announce(engine, notification, sockets));
        }
        told = items.iter().map(identity).collect();
        news.extend(endings(&before, &world));
        before = world;
        tokio::select! {
            _ = changes.changed() => {}
            () = clock::sleep_until(next_summary), if !news.is_empty() => {
                let (lines, sockets): (Vec<_>, _) = std::mem::take(&mut news).into_iter().unzip();
                tokio::spawn(announce(engine, summarise(&before, &lines, item_as_json), sockets));
                next_summary = clock::instant() + SUMMARY_INTERVAL;
            }
        }
    }
}

fn summarise(world: &World, endings: &[String], item_as_json: ItemAsJson) -> Notification {
    let message = text::list(endings);
    let level = Attention::Unread;
    let item =
        Item { job: None, plan: None, notice: Notice::new(level, &message, clock::now()), holds_up: 0 };
    Notification { message, level, job: String::new(), item: item_as_json(world, &item) }
}

async fn announce(engine: &Engine, notification: Notification, mut sockets: BTreeSet<PathBuf>) {
    sockets.extend(engine.state.world().tmux_servers.iter().cloned());
    for socket in &sockets {
        let tmux = Tmux::new(socket, engine.environments.own());
        if tmux.is_up().await
            && let Err(error) = tmux.notify(&notification.message).await
        {
            tracing::warn!(%error, "could not notify");
        }
    }
    if let Err(error) = run_notify_command(engine, &notification).await {
        tracing::warn!(%error, "notifyCommand failed");
    }
}

/// The text goes in `$1` and in variables, so that no shell reads it as code.
async fn run_notify_command(engine: &Engine, notification: &Notification) -> Result<()> {
    let Notification { message, level, job, item } = notification;
    let path = engine.home.config.clone();
    let config = blocking(move || Config::of_user(&path)).await?;
    let Some(command) = config.notify_command() else { return Ok(()) };
    let shell = Program::new("/bin/sh", engine.environments.own(), Reason::BadConfig)
        .args(["-c", command, "mission", message]);
    let shell = shell
        .env("MISSION_MESSAGE", message)
        .env("MISSION_ATTENTION", level.to_string())
        .env("MISSION_JOB", job);
    shell.input(format!("{item}\n")).limit(Duration::from_secs(30)).run().await
}
