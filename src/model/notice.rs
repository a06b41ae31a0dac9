//! News for a person, which is unread until they look. No rule depends on a notice.

use serde::{Deserialize, Serialize};

use super::words;
use crate::model::Time;

words! {
    pub enum Attention { None, Unread, Warning, InputRequired, PermissionRequired, Error }
}

words! {
    /// Who raised a notice. All but the job take their own notices back.
    pub enum NoticeSource { Job, Radar, Silence, Worktree }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub level: Attention,
    pub reason: String,
    pub since: Time,
    pub source: NoticeSource,
}

impl Notice {
    pub fn new(level: Attention, reason: impl ToString, since: Time) -> Self {
        Self { level, reason: reason.to_string(), since, source: NoticeSource::Job }
    }
}
