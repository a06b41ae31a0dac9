//! Work that was saved before something was removed or rewritten.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Job, Snapshot};
use crate::model::{
    id::{Branch, Time, TrashId},
    name::{Name, slug},
    repo::Repo,
    words,
};

pub const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

words! {
    pub enum Cause { Cleanup, AutoCleanup, Sync, Plan }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrashEntry {
    pub id: TrashId,
    pub name: Name,
    pub cause: Cause,
    pub repo: Repo,
    pub branch: Branch,
    pub snapshot: Snapshot,
    /// `None` for a plan's branch.
    pub job: Option<Job>,
    pub saved: Time,
}

impl TrashEntry {
    pub fn reference(&self) -> String {
        format!("refs/mission/trash/{}-{}", slug(&self.name), self.id)
    }

    pub fn expires(&self) -> Time {
        self.saved.plus(KEPT)
    }
}
