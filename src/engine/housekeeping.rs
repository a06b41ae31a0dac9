//! Keeps what the daemon stores within bounds, and clears what a dead daemon left half made.

use std::{
    collections::{BTreeSet, HashSet},
    fs, io,
    path::Path,
};

use super::Engine;
use crate::{
    engine::{job::lock::lock_job, owners::panes::Force},
    git::{Git, confined, shared},
    model::{Context, JobId, Reason, Result, Time, World, job::trash::KEPT},
    store::Write,
    system::{Home, clock, home::own_dir},
};

pub fn make_folders(home: &Home, exe: &Path) -> Result<()> {
    let make = || -> io::Result<()> {
        #[expect(clippy::let_underscore_must_use, reason = "it may not be there yet")]
        let _ = fs::remove_dir_all(home.scratch());
        for folder in [
            home.scratch(),
            home.runs(),
            home.test_logs(),
            home.bin(),
            home.move_hooks(),
            home.git_guard(),
            home.confined_hooks(),
        ] {
            own_dir(&folder)?;
        }
        Git::install_move_hooks(&home.move_hooks(), &home.scratch())?;
        confined::install_hooks(&home.confined_hooks(), &home.scratch())?;
        shared::install_guard(&home.git_guard(), &home.scratch())?;
        // Agents that outlived the last daemon may run the link at any moment.
        let next = home.scratch().join("mission");
        std::os::unix::fs::symlink(exe, &next).and_then(|()| fs::rename(next, home.program()))
    };
    make().or_fail(Reason::Storage, format!("cannot write in {}", home.state.display()))
}

pub(super) async fn tidy_up(engine: &'static Engine) {
    tokio::task::spawn_blocking(|| engine.home.keep_reserve());
    if let Err(error) = close_unrecorded_panes(engine).await.and(expire_trash(engine).await) {
        tracing::warn!(%error, "could not tidy up");
    }
}

/// A job that was cancelled while its pane opened has no record of that pane.
async fn close_unrecorded_panes(engine: &Engine) -> Result<()> {
    let world = engine.state.world();
    let sockets: BTreeSet<_> = world
        .jobs
        .values()
        .filter(|job| job.state().has_ended_badly())
        .map(|job| &job.terminal.socket)
        .collect();
    for socket in sockets {
        for run in engine.panes.runs_on_server(socket).await? {
            // Another home's daemon may use the same server.
            let Ok((lock, job)) = lock_job(engine, run.job).await else { continue };
            if job.state().has_ended_badly() && job.agent.pane().is_none() {
                engine.panes.close(&lock, Force::Gently).await?;
            }
        }
    }
    Ok(())
}

pub(super) async fn expire_trash(engine: &Engine) -> Result<()> {
    let cut_off = Time(clock::now().0 - i64::try_from(KEPT.as_millis()).unwrap_or_default());
    let mut has_forgotten = false;
    for entry in engine.state.trash_saved_before(cut_off).await? {
        // One broken repository must not fail the cleanups of all others.
        if entry.repo.git_dir.exists()
            && let Err(error) =
                engine.repositories.git(&entry.repo).delete_ref(&entry.reference(), None).await
        {
            tracing::warn!(%error, entry = %entry.id, "could not expire an entry of the trash");
            continue;
        }
        engine.state.write(Write::ForgetTrash(entry.id)).await?;
        has_forgotten = true;
        if let Some(job) = &entry.job
            && !is_still_kept(engine, job.id).await?
        {
            Git::delete_files(&engine.home.ignored_files(job.id)).await?;
        }
    }
    if has_forgotten { forget_pull_requests(engine).await } else { Ok(()) }
}

/// Whether a later entry of the trash is of this job.
async fn is_still_kept(engine: &Engine, id: JobId) -> Result<bool> {
    Ok(engine.state.trash().await?.iter().flat_map(|entry| &entry.job).any(|job| job.id == id))
}

/// Drops those that no job or plan has, in the trash or out of it.
async fn forget_pull_requests(engine: &Engine) -> Result<()> {
    let world = engine.state.world();
    let in_use = world.pull_requests_in(None);
    let trash = engine.state.trash().await?;
    let in_trash: HashSet<_> =
        trash.iter().filter_map(|entry| entry.job.as_ref()?.work.pull_request()).collect();
    let of_plans: HashSet<_> = world.plans.values().filter_map(|plan| plan.pull_request.as_deref()).collect();
    let is_unused = |url: &str| {
        world.pull_requests.contains_key(url)
            && !in_use.contains_key(url)
            && !in_trash.contains(url)
            && !of_plans.contains(url)
    };
    let forget = |world: &mut World, _| {
        world.pull_requests.retain(|url, _| !is_unused(url));
        Ok(())
    };
    engine.state.apply(forget).await
}
