//! Locks on single jobs, plans and repositories, so that slow work on one holds up no other.
//!
//! They are taken in the order of `Key`'s variants.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::{Mutex as Lock, OwnedMutexGuard};

use crate::{
    model::{JobId, PlanId, Repo},
    system::lock_ignoring_poison,
};

pub type Guard = OwnedMutexGuard<()>;

/// Proof that a job's lock is held. A function that needs the lock takes this.
pub struct JobLock {
    id: JobId,
    _guard: Guard,
}

impl JobLock {
    pub fn id(&self) -> JobId {
        self.id
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Account(String),
    Plan(PlanId),
    AutoCleanup(PathBuf),
    Job(JobId),
    Commits(PathBuf),
    Remote(PathBuf),
    Landing(PathBuf),
    Worktrees(PathBuf),
    PostMerge(PathBuf),
}

#[derive(Default)]
pub struct Locks(Mutex<HashMap<Key, Weak<Lock<()>>>>);

impl Locks {
    async fn take(&self, key: Key) -> Guard {
        let lock = {
            let mut locks = lock_ignoring_poison(&self.0);
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(key, Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    /// Has the jobs of one agent take turns to be woken.
    pub async fn account(&self, agent: &str) -> Guard {
        self.take(Key::Account(agent.to_owned())).await
    }

    pub async fn plan(&self, id: PlanId) -> Guard {
        self.take(Key::Plan(id)).await
    }

    /// Has the removals of `autoCleanup` take turns, so that they leave the machine to the jobs that are at work.
    pub async fn auto_cleanup(&self, repo: &Repo) -> Guard {
        self.take(Key::AutoCleanup(repo.git_dir.clone())).await
    }

    /// For its worktree, its process and its pane's input.
    pub async fn job(&self, id: JobId) -> JobLock {
        JobLock { id, _guard: self.take(Key::Job(id)).await }
    }

    /// Has the commits that we make in a repository's worktrees take turns.
    pub async fn commits(&self, repo: &Repo) -> Guard {
        self.take(Key::Commits(repo.git_dir.clone())).await
    }

    /// Held to fetch or push for a pull request, and to set the branch on which its head is built.
    pub async fn remote(&self, repo: &Repo) -> Guard {
        self.take(Key::Remote(repo.git_dir.clone())).await
    }

    /// Held to move a target, and to take anyone out of a queue: what has left can no longer land.
    pub async fn landing(&self, repo: &Repo) -> Guard {
        self.take(Key::Landing(repo.git_dir.clone())).await
    }

    /// For the short steps in which git's worktrees share files.
    pub async fn worktrees(&self, repo: &Repo) -> Guard {
        self.take(Key::Worktrees(repo.git_dir.clone())).await
    }

    /// Has the user's post-merge hooks take turns, as they would after their own merges.
    pub async fn post_merge(&self, repo: &Repo) -> Guard {
        self.take(Key::PostMerge(repo.git_dir.clone())).await
    }
}
