//! Keeps what the daemon stores within bounds, and clears what a dead daemon left half made.

use std::{collections::BTreeSet, fs, io, path::Path};

use super::Engine;
use crate::{
    clock,
    git::Git,
    home::{Home, own_dir},
    model::{
        error::{Context, Reason, Result},
        id::Time,
        trash::KEPT,
    },
    store::Write,
    tmux::Tmux,
};

const KEPT_TEST_RUNS: i64 = 500;

pub fn make_folders(home: &Home, exe: &Path) -> Result<()> {
    let make = || -> io::Result<()> {
        // It may not be there yet.
        let _ = fs::remove_dir_all(home.scratch());
        [home.scratch(), home.runs(), home.test_logs(), home.bin()]
            .iter()
            .try_for_each(|dir| own_dir(dir))?;
        // Agents that outlived the last daemon may run the link at any moment.
        let next = home.scratch().join("mission");
        std::os::unix::fs::symlink(exe, &next).and_then(|()| fs::rename(next, home.program()))
    };
    make().or_fail(Reason::Storage, format!("cannot write in {}", home.state.display()))
}

impl Engine {
    pub(super) async fn tidy_up(&self) {
        if let Err(error) = self.close_unrecorded_panes().await.and(self.expire_trash().await) {
            tracing::warn!(%error, "could not tidy up");
        }
    }

    /// A job that was cancelled while its pane opened has no record of that pane.
    async fn close_unrecorded_panes(&self) -> Result<()> {
        let world = self.store.world();
        let sockets: BTreeSet<_> =
            world.jobs.values().filter(|job| job.is_stuck()).map(|job| &job.terminal.socket).collect();
        for socket in sockets {
            for run in Tmux::new(socket, &self.env).panes().await?.into_iter().filter_map(|pane| pane.run) {
                // Another home's daemon may use the same server.
                let Ok((_lock, job)) = self.lock_job(run.job).await else { continue };
                if job.is_stuck() && job.pane().is_none() {
                    self.close_pane(&job, false).await?;
                }
            }
        }
        Ok(())
    }

    pub(super) async fn expire_trash(&self) -> Result<()> {
        let cut_off = Time(clock::now().0 - i64::try_from(KEPT.as_millis()).unwrap_or_default());
        for entry in self.store.trash_saved_before(cut_off).await? {
            // One broken repository must not fail the cleanups of all others.
            if entry.repo.git_dir.exists()
                && let Err(error) = Git::of(&entry.repo, &self.env).delete_ref(&entry.reference(), None).await
            {
                tracing::warn!(%error, entry = %entry.id, "could not expire an entry of the trash");
                continue;
            }
            self.store.write(Write::ForgetTrash(entry.id)).await?;
        }
        Ok(())
    }

    pub(super) async fn forget_old_test_runs(&self) -> Result<()> {
        for run in self.store.test_runs(None, KEPT_TEST_RUNS, 10).await? {
            // A run that was stopped early has no log.
            let _ = tokio::fs::remove_file(self.home.test_log(run.id)).await;
            self.store.write(Write::ForgetTestRun(run.id)).await?;
        }
        Ok(())
    }
}
