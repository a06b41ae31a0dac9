//! Watches the user's git hooks while jobs run, as an install in a worktree may point them at that worktree.

use std::path::Path;

use super::Workspaces;
use crate::{
    engine::owners::file_events::Files,
    git::shared,
    model::{Context, Reason, Result, World},
    system::blocking,
};

impl Workspaces {
    /// Call it before any of a project's code runs in a worktree, and after.
    pub async fn keep_hooks(&self, git_dir: &Path) {
        let world = self.state.world();
        let of_jobs =
            world.jobs.awake().filter(|job| job.repo.git_dir == git_dir).flat_map(|job| &job.workspace);
        let mut ours: Vec<_> = of_jobs.map(|workspace| workspace.path.clone()).collect();
        let slots = self.home.slots(git_dir);
        ours.extend(slots.canonicalize().into_iter().chain([slots]));
        let (git_dir, copies) = (git_dir.to_owned(), self.home.hook_copies(git_dir));
        let kept = blocking(move || {
            shared::keep_hooks(&git_dir, &copies, &ours).or_fail(Reason::Storage, git_dir.display())
        });
        if let Err(error) = kept.await {
            tracing::warn!(%error, "could not look after the hooks");
        }
    }

    /// Lasts while an agent runs in the repository.
    pub async fn watch_hooks(&self, git_dir: &Path) -> Result<()> {
        let hooks = git_dir.join("hooks");
        let folders = vec![hooks.clone(), git_dir.to_owned()];
        let files = Files::new(move |path| path.starts_with(&hooks));
        let is_at_rest = |world: &World| {
            !world.jobs.awake().any(|job| job.repo.git_dir == git_dir && job.agent.live_run().is_some())
        };
        loop {
            files.watch(folders.clone()).await?;
            files.take();
            let is_last_look = is_at_rest(&self.state.world());
            self.keep_hooks(git_dir).await;
            if is_last_look {
                return Ok(());
            }
            tokio::select! {
                () = files.changed() => {}
                _ = self.state.until(is_at_rest) => {}
            }
        }
    }
}
