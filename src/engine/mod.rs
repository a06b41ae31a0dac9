//! The daemon's use cases, one to a file.
//!
//! A request records what is wanted, and `reconcile` runs the steps that the state then calls for.
//! A request that must answer for its effect runs that step itself, under the same lock.

mod caller;
pub mod doctor;
mod environment;
pub mod events;
mod failpoint;
mod files;
mod housekeeping;
mod interrupts;
pub mod job;
mod locks;
mod notify;
pub mod plan;
mod radar;
mod reconcile;
pub mod setup;
mod spares;
mod status_line;
pub mod supervise;
pub mod train;

use std::path::PathBuf;

pub use caller::Caller;
use tokio::sync::{broadcast, mpsc, watch};

use crate::{
    home::Home,
    model::{
        env::Env,
        error::{Error, Reason, Result},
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
    interrupts: interrupts::Interrupts,
    places: caller::Places,
    checked: job::Checked,
    radars: radar::Radars,
    spare_orders: mpsc::UnboundedSender<spares::Order>,
    supervision: supervise::Supervision,
    /// Changes whenever a tmux server registers, which may be a new one on an old socket.
    registrations: watch::Sender<()>,
    /// Names each run whose screen has just changed.
    redraws: broadcast::Sender<RunId>,
}

/// One item of a batch that was left alone.
pub struct Skipped {
    pub name: String,
    pub error: Error,
}

impl Engine {
    /// Also starts all that the daemon does unasked. The engine lives as long as the process, so
    /// tasks borrow it freely.
    pub fn open(home: Home, exe: PathBuf, env: Env) -> Result<&'static Self> {
        let (spare_orders, orders) = mpsc::unbounded_channel();
        let store = Store::open(&home.database())?;
        housekeeping::make_folders(&home, &exe)?;
        let engine: &Self = Box::leak(Box::new(Self {
            home,
            store,
            exe,
            env,
            locks: Default::default(),
            interrupts: Default::default(),
            places: Default::default(),
            checked: Default::default(),
            radars: Default::default(),
            spare_orders,
            supervision: Default::default(),
            registrations: watch::Sender::new(()),
            redraws: broadcast::Sender::new(64),
        }));
        tokio::spawn(engine.reconcile());
        tokio::spawn(engine.keep_status_lines());
        tokio::spawn(engine.send_notifications(engine.store.world()));
        tokio::spawn(engine.keep_spares(orders));
        tokio::spawn(engine.tidy_up());
        Ok(engine)
    }

    /// The daemon starts its own program again as each runner and guard.
    fn require_own_program(&self) -> Result<()> {
        if self.exe.exists() {
            return Ok(());
        }
        let gone = Reason::Internal.because(format!("the daemon's program {} is gone", self.exe.display()));
        Err(gone.hint("run `mission daemon stop`; the next command starts the one that is installed now"))
    }

    fn folder(&self, run: RunId) -> Folder {
        Folder::new(self.home.run(run))
    }
}
