//! How the daemon's state changes: the edit, then the rules, then the events, and last one commit to the store.

use std::{ops::Deref, time::Duration};

use super::machine::MachineReader;
use crate::{
    model::{Job, JobId, Reason, Result, Time, World, rules::apply_rules, view::event},
    store::{Store, Tx, Write},
    system::{Home, clock},
};

/// It reads as the store.
pub struct State {
    store: Store,
    pub machine: MachineReader,
}

impl Deref for State {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl State {
    pub fn open(home: &Home) -> Result<Self> {
        Ok(Self { store: Store::open(&home.database())?, machine: MachineReader::new(home) })
    }

    /// Every change goes through here. One that returns an error changes nothing.
    pub async fn update<T>(&self, change: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut tx = self.store.begin().await;
        let now = tx.now;
        tx.machine = self.machine.read(&tx);
        tx.set_clock_origin(clock::origin(), now);
        let value = change(&mut tx)?;
        apply_rules(&mut tx, now);
        for event in event::between(&self.world(), &tx) {
            tx.emit(event);
        }
        self.store.commit(tx).await?;
        Ok(value)
    }

    /// For the model's own changes, which take the world and the time.
    pub async fn apply<T>(&self, change: impl FnOnce(&mut World, Time) -> Result<T>) -> Result<T> {
        self.update(|tx| {
            let now = tx.now;
            change(tx, now)
        })
        .await
    }

    /// Runs the rules on the machine and the time as they are now.
    pub async fn look_again(&self) -> Result<()> {
        self.update(|_| Ok(())).await
    }

    /// Until the result is dropped, the worker counts as waiting, so that what it waits for can have its room.
    pub async fn lend_room(&'static self, worker: Option<JobId>) -> Result<Option<Loan>> {
        let Some(worker) = worker else { return Ok(None) };
        let lend = |tx: &mut Tx| {
            tx.waiting_workers.push(worker);
            Ok(Some(Loan { state: self, worker }))
        };
        self.update(lend).await
    }

    pub async fn write(&self, write: Write) -> Result<()> {
        self.update(|tx| {
            tx.write(write);
            Ok(())
        })
        .await
    }

    /// For a change to a job that cannot be refused.
    pub async fn edit_job(&self, id: JobId, change: impl FnOnce(&mut Job)) -> Result<()> {
        self.update(|tx| tx.job_mut(id).map(change)).await
    }

    pub async fn update_job<T>(
        &self,
        id: JobId,
        change: impl FnOnce(&mut Job, Time) -> Result<T>,
    ) -> Result<T> {
        self.update(|tx| {
            let now = tx.now;
            change(tx.job_mut(id)?, now)
        })
        .await
    }
}

pub struct Loan {
    state: &'static State,
    worker: JobId,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let Self { state, worker } = *self;
        let end = move |world: &mut World, _| {
            if let Some(at) = world.waiting_workers.iter().position(|id| *id == worker) {
                world.waiting_workers.remove(at);
            }
            Ok(())
        };
        tokio::spawn(until_stored(move || state.apply(end)));
    }
}

/// Repeats a change until the store takes it. No event tells when a full disk has room again.
pub async fn until_stored<T, Change: Future<Output = Result<T>>>(change: impl Fn() -> Change) -> Result<T> {
    loop {
        match change().await {
            Err(error) if error.reason == Reason::Storage => {
                tracing::warn!(%error, "could not record a change")
            }
            outcome => return outcome,
        }
        clock::sleep(Duration::from_secs(1)).await;
    }
}
