//! How the daemon's state changes: the edit, then the rules, then the events, and last one commit to the store.

use std::{ops::Deref, path::Path};

use crate::{
    model::{Job, JobId, Result, Time, World, rules::apply_rules, view::event},
    store::{Store, Tx, Write},
};

/// It reads as the store.
pub struct State(Store);

impl Deref for State {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}

impl State {
    pub fn open(database: &Path) -> Result<Self> {
        Store::open(database).map(Self)
    }

    /// Every change goes through here. One that returns an error changes nothing.
    pub async fn update<T>(&self, change: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut tx = self.0.begin().await;
        let value = change(&mut tx)?;
        let now = tx.now;
        apply_rules(&mut tx, now);
        for event in event::between(&self.world(), &tx) {
            tx.emit(event);
        }
        self.0.commit(tx).await?;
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
