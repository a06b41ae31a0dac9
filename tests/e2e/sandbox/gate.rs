//! Shell commands through which a test holds and counts scripted agents and test runs.
//! Both types print as their command, which is also safe as a plain YAML value.

use std::{
    fmt,
    fs::{self, File},
    path::PathBuf,
    sync::Arc,
};

use super::{Sandbox, eventually};

impl Sandbox {
    pub fn gate(&self) -> Gate {
        let (lock, path) = self.unique_file();
        lock.lock().unwrap();
        let lock = Arc::new(lock);
        self.gates.lock().unwrap().push(lock.clone());
        Gate { lock, path, arrivals: self.counter() }
    }

    pub fn counter(&self) -> Counter {
        Counter(self.unique_file().1)
    }

    fn unique_file(&self) -> (File, PathBuf) {
        tempfile::NamedTempFile::new_in(&self.root).unwrap().keep().unwrap()
    }
}

/// Its command blocks, in any number of scripts, until the test opens it. Then it stays open.
pub struct Gate {
    lock: Arc<File>,
    path: PathBuf,
    pub arrivals: Counter,
}

impl Gate {
    /// Waits until a script has come to the gate.
    #[track_caller]
    pub fn reached(&self) {
        self.arrivals.reaches(1);
    }

    pub fn open(&self) {
        self.lock.unlock().unwrap();
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} && flock -s {} true", self.arrivals, self.path.display())
    }
}

/// Counts how often its command has run.
pub struct Counter(PathBuf);

impl Counter {
    pub fn count(&self) -> usize {
        fs::read(&self.0).unwrap().len()
    }

    #[track_caller]
    pub fn reaches(&self, count: usize) {
        eventually(&format!("a script has come this far {count} times"), || self.count() >= count);
    }
}

impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "echo >> {}", self.0.display())
    }
}
