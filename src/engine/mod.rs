//! The daemon's use cases, one to a file.
//!
//! A request records what is wanted, and `reconcile` runs the steps that the state then calls for.
//! A request that must answer for its effect runs that step itself, under the same lock.

mod caller;
mod environment;
pub mod events;
mod failpoint;
mod files;
mod housekeeping;
pub mod job;
mod locks;
mod notify;
pub mod plan;
mod radar;
mod reconcile;
pub mod setup;
mod status_line;
pub mod supervise;
pub mod train;

use std::path::PathBuf;

pub use caller::Caller;
use tokio::sync::watch;

use crate::{
    home::Home,
    model::{
        env::Env,
        error::{Error, Result},
        id::RunId,
    },
    runner::folder::Folder,
    store::Store,
};

pub struct Engine {
    pub home: Home,
    pub store: Store,
    /// This program, which is also the runner and the guard.
    exe: PathBuf,
    /// The daemon's own environment, for reads that belong to no job.
    env: Env,
    locks: locks::Locks,
    places: caller::Places,
    checked: job::Checked,
    radars: radar::Radars,
    supervision: supervise::Supervision,
    /// Changes whenever a tmux server registers, which may be a new one on an old socket.
    registrations: watch::Sender<()>,
}

/// One item of a batch that was left alone.
pub struct Skipped {
    pub name: String,
    pub error: Error,
}

impl Engine {
    /// The engine lives as long as the process, so tasks borrow it freely.
    pub fn open(home: Home, exe: PathBuf, env: Env) -> Result<&'static Self> {
        let store = Store::open(&home.database())?;
        housekeeping::make_folders(&home, &exe)?;
        Ok(Box::leak(Box::new(Self {
            home,
            store,
            exe,
            env,
            locks: Default::default(),
            places: Default::default(),
            checked: Default::default(),
            radars: Default::default(),
            supervision: Default::default(),
            registrations: watch::Sender::new(()),
        })))
    }

    /// Starts everything that the daemon does unasked.
    pub fn start_work(&'static self) {
        tokio::spawn(self.reconcile());
        tokio::spawn(self.keep_status_lines());
        tokio::spawn(self.send_notifications(self.store.world()));
        tokio::spawn(self.tidy_up());
    }

    fn folder(&self, run: RunId) -> Folder {
        Folder::new(self.home.run(run))
    }
}
