//! Keeps `maxJobs` as the config has it now, for `rules::capacity`.

use std::{path::Path, time::Duration};

use super::owners::file_events::Files;
use crate::{
    engine::Engine,
    model::{Repo, Result, World, settings::REPOSITORY_FILE},
};

/// An editor may empty a file before it writes it.
const QUIET: Duration = Duration::from_millis(150);

/// A config that cannot be read changes no limit. The commands that need the rest of it say what is wrong.
pub(super) async fn read_limits(engine: &Engine, repo: &Repo) -> Result<()> {
    let limits = engine.repositories.config(repo).await.ok().map(|config| config.job_limits());
    let record = engine.state.apply(|world, _| {
        let known = world.job_limits.entry(repo.git_dir.clone()).or_default();
        *known = limits.unwrap_or(*known);
        Ok(())
    });
    record.await
}

pub(super) async fn read_limits_step(engine: &Engine, git_dir: &Path) -> Result<()> {
    let Some(repo) = engine.state.world().jobs_in(Some(git_dir)).last().map(|job| job.repo.clone()) else {
        return Ok(());
    };
    let paths = [engine.home.config.clone(), repo.checkout.join(REPOSITORY_FILE)];
    let paths = paths.map(|path| path.canonicalize().unwrap_or(path));
    let folders = paths.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect();
    let files = Files::new(move |path| paths.iter().any(|own| own == path));
    files.watch(folders).await?;
    let has_queued_job = |world: &World| {
        world.jobs.values().any(|job| job.phase.start().is_some() && job.repo.git_dir == git_dir)
    };
    loop {
        files.take();
        read_limits(engine, &repo).await?;
        tokio::select! {
            () = files.changed() => files.await_quiet(QUIET).await,
            _ = engine.state.until(|world| !has_queued_job(world)) => return Ok(()),
        }
    }
}
