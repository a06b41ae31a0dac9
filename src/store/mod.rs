//! The daemon's state: one `World` in memory, written through to SQLite.
//!
//! Writers take turns. A change and its events are on disk before any reader can see them, and a
//! change that cannot be written is refused. Readers take a snapshot and never wait.

mod load;
mod migrations;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod write;

use std::{
    ops::{Deref, DerefMut},
    path::Path,
    sync::Arc,
};

use rusqlite::Connection;
pub use schema::check;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};
pub use write::Write;

use crate::{
    model::{Context, Job, JobId, Reason, Result, Time, World, view::event::Event},
    system::{blocking, clock},
};

pub struct Store {
    writer: Arc<Mutex<Writer>>,
    reader: Arc<Mutex<Connection>>,
    world: watch::Sender<Arc<World>>,
}

struct Writer {
    connection: Connection,
    /// The time given to the latest change. The next gets a later one even if the clock is set
    /// back, so that these times order changes.
    last_stamp: Time,
}

/// A change in the making. It is the world, to edit freely; nothing counts until it commits.
pub struct Tx {
    world: World,
    pub now: Time,
    events: Vec<Event>,
    writes: Vec<Write>,
    writer: OwnedMutexGuard<Writer>,
}

impl Tx {
    pub fn emit(&mut self, event: Event) {
        self.events.push(event);
    }

    pub fn write(&mut self, write: Write) {
        self.writes.push(write);
    }
}

impl Deref for Tx {
    type Target = World;
    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let mut connection = schema::open(path)?;
        let world =
            load::world(&mut connection, clock::now()).map_err(|cause| schema::damaged(path, cause))?;
        let writer = Writer { last_stamp: load::last_stamp(&connection), connection };
        let reader = Connection::open(path).or_fail(Reason::Storage, path.display())?;
        Ok(Self {
            writer: Arc::new(writer.into()),
            reader: Arc::new(reader.into()),
            world: watch::Sender::new(world.into()),
        })
    }

    pub fn world(&self) -> Arc<World> {
        self.world.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<Arc<World>> {
        self.world.subscribe()
    }

    pub fn job(&self, id: JobId) -> Result<Arc<Job>> {
        self.world().job(id).cloned()
    }

    /// The first world, from now on, of which `test` holds.
    pub async fn until(&self, mut test: impl FnMut(&World) -> bool) -> Arc<World> {
        let mut changes = self.watch();
        loop {
            let world = changes.borrow_and_update().clone();
            if test(&world) {
                return world;
            }
            #[expect(clippy::let_underscore_must_use, reason = "we hold the sender, so this cannot fail")]
            let _ = changes.changed().await;
        }
    }

    /// Waits for the turn to write. A change that is dropped leaves no trace.
    pub async fn begin(&self) -> Tx {
        let mut writer = self.writer.clone().lock_owned().await;
        writer.last_stamp = clock::now().max(Time(writer.last_stamp.0 + 1));
        Tx {
            world: World::clone(&self.world()),
            now: writer.last_stamp,
            events: Vec::new(),
            writes: Vec::new(),
            writer,
        }
    }

    pub async fn commit(&self, tx: Tx) -> Result<()> {
        let before = self.world();
        let Tx { mut world, now, mut events, writes, mut writer } = tx;
        for event in &mut events {
            world.seq += 1;
            event.seq = world.seq;
            event.time = now;
        }
        if events.is_empty() && writes.is_empty() && write::stores_alike(&before, &world) {
            if !before.remembers_alike(&world) {
                self.world.send_replace(Arc::new(world));
            }
            return Ok(());
        }
        // Publishing belongs to the same task as the commit, so a caller that gives up cannot part them.
        let readers = self.world.clone();
        blocking(move || {
            let written = write::commit(&mut writer.connection, &before, &world, &events, &writes);
            written.or_fail(Reason::Storage, "the change was refused, as it could not be saved")?;
            readers.send_replace(Arc::new(world));
            Ok(())
        })
        .await
    }
}

/// Either SQLite's error or that of a document.
type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;
