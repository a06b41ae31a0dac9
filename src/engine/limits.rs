//! Keeps the limits as the config has it now, for `rules::capacity`.

use std::{path::Path, time::Duration};

use super::owners::file_events::Files;
use crate::{
    engine::Engine,
    model::{Result, settings::REPOSITORY_FILE},
};

/// An editor may empty a file before it writes it.
const QUIET: Duration = Duration::from_millis(150);

pub(super) async fn read_limits_step(engine: &Engine, git_dir: &Path) -> Result<()> {
    let queue_ends = || engine.state.until(|world| !world.repositories_with_queues().contains(git_dir));
    // A test run that belongs to no job has read them as it asked for its turn.
    let Some(repo) = engine.state.world().jobs_in(Some(git_dir)).last().map(|job| job.repo.clone()) else {
        queue_ends().await;
        return Ok(());
    };
    let paths = [engine.home.config.clone(), repo.checkout.join(REPOSITORY_FILE)];
    let paths = paths.map(|path| path.canonicalize().unwrap_or(path));
    let folders = paths.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect();
    let files = Files::new(move |path| paths.iter().any(|own| own == path));
    files.watch(folders).await?;

    loop {
        files.take();
        engine.repositories.read_limits(&repo).await?;
        tokio::select! {
            () = files.changed() => files.await_quiet(QUIET).await,
            _ = queue_ends() => return Ok(()),
        }
    }
}
