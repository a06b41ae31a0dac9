//! What a plan file changes in a plan that is live. A key that the file leaves out stays as it is.

use super::file::ConfigFile;
use crate::model::{PlanMode, Settings};

pub struct Revision {
    pub(super) keys: ConfigFile,
    pub mode: Option<PlanMode>,
}

impl Revision {
    pub fn serializes(&self, old: &Settings) -> bool {
        self.keys.serialize_overlaps.unwrap_or(old.serialize_overlaps)
    }

    /// Copies each setting that the file has, and that can change under way, from `new` to `own`.
    /// `old` are the plan's settings until now. Where a job's differ from those, it has chosen for itself.
    pub fn apply(&self, old: &Settings, new: &Settings, own: &mut Settings) {
        let keys = &self.keys;
        let train = keys.train.clone().unwrap_or_default().merged();
        macro_rules! copy {
            ($($key:expr => $($field:ident).+,)*) => {$(
                if $key.is_some() && own.$($field).+ == old.$($field).+ {
                    own.$($field).+.clone_from(&new.$($field).+);
                }
            )*};
        }
        copy! {
            keys.auto_commit => auto_commit,
            keys.back_off => unattended.back_off,
            keys.commit_message => commit_message,
            keys.fallback => unattended.fallback,
            keys.idle_threshold => idle_threshold,
            keys.max_jobs => max_jobs,
            keys.max_parallel => max_parallel,
            keys.max_waiting => unattended.max_waiting,
            keys.merge_strategy => merge_strategy,
            keys.on_idle => on_idle,
            keys.placement => placement,
            keys.pr => pr,
            keys.radar => radar,
            keys.radar => radar_tells,
            keys.repair => repair,
            keys.resolve => resolve,
            keys.review => review,
            keys.serialize_overlaps => serialize_overlaps,
            keys.silence_threshold => silence,
            keys.spares => spares,
            keys.test_timeout => recipe.timeout,
            keys.wake_lead => unattended.wakes_lead,
            train.batch => recipe.batch,
            train.history => history,
            train.retries => recipe.retries,
            train.slots => recipe.slots,
        }
    }
}
