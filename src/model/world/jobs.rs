//! The table of all jobs, which also knows the few that are awake.
//!
//! In a large plan nearly every job is dormant: it has not begun, or is over and cleared away. The rules that
//! run at every change look only at the others, so a change costs little more among 1,000 jobs than among 10.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
    sync::Arc,
};

use crate::model::{Job, JobId, job::auto_cleanup::is_dormant};

/// It reads as a map. Every way to change a job wakes that job.
#[derive(Clone, Debug, Default)]
pub struct JobTable {
    all: BTreeMap<JobId, Arc<Job>>,
    awake: BTreeSet<JobId>,
    edits: u64,
}

/// A job that is new or has changed.
pub struct ChangedJob<'a> {
    pub before: Option<&'a Arc<Job>>,
    pub after: &'a Arc<Job>,
}

/// Whether the later of two shared values is a different one.
pub fn differs<T: PartialEq>(before: Option<&Arc<T>>, after: &Arc<T>) -> bool {
    before.is_none_or(|before| !Arc::ptr_eq(before, after) && before != after)
}

impl Deref for JobTable {
    type Target = BTreeMap<JobId, Arc<Job>>;

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl PartialEq for JobTable {
    fn eq(&self, other: &Self) -> bool {
        self.all == other.all
    }
}

impl FromIterator<Job> for JobTable {
    fn from_iter<Jobs: IntoIterator<Item = Job>>(jobs: Jobs) -> Self {
        let mut table = Self::default();
        for job in jobs {
            table.insert(job);
        }
        table
    }
}

impl JobTable {
    pub fn insert(&mut self, job: Job) {
        self.awake.insert(job.id);
        self.all.insert(job.id, Arc::new(job));
    }

    pub fn remove(&mut self, id: JobId) {
        self.awake.remove(&id);
        self.all.remove(&id);
    }

    pub fn edit(&mut self, id: JobId) -> Option<&mut Job> {
        let job = self.all.get_mut(&id)?;
        self.awake.insert(id);
        self.edits += 1;
        Some(Arc::make_mut(job))
    }

    /// Changes each of these jobs that still exists.
    pub fn edit_each(&mut self, ids: impl IntoIterator<Item = JobId>, change: impl Fn(&mut Job)) {
        for id in ids {
            self.change(id, &change);
        }
    }

    /// Does nothing if the job is gone.
    pub fn change(&mut self, id: JobId, change: impl FnOnce(&mut Job)) {
        if let Some(job) = self.edit(id) {
            change(job);
        }
    }

    /// How often a job has been taken out for editing.
    pub fn edits(&self) -> u64 {
        self.edits
    }

    /// The ids of the awake jobs that pass the test.
    pub fn awake_where(&self, test: impl Fn(&Job) -> bool) -> Vec<JobId> {
        self.awake().filter(|job| test(job)).map(|job| job.id).collect()
    }

    /// Every job that is not dormant, and those that have changed since `forget_dormant`.
    pub fn awake(&self) -> impl Iterator<Item = &Job> + Clone {
        self.awake.iter().map(|id| &*self.all[id])
    }

    /// Takes the dormant jobs out of `awake`. It ends each change.
    pub fn forget_dormant(&mut self) {
        self.awake.retain(|id| !is_dormant(&self.all[id]));
    }

    /// It reads no job that the two tables share.
    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = ChangedJob<'a>> {
        let pairs = self.paired_with(earlier);
        pairs.filter(|(job, old)| differs(*old, job)).map(|(after, before)| ChangedJob { before, after })
    }

    pub fn removed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a Arc<Job>> {
        earlier.paired_with(self).filter(|(_, now)| now.is_none()).map(|(job, _)| job)
    }

    /// Each job, with the one of the same id in the other table. Both are sorted, so one pass finds them.
    fn paired_with<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a Arc<Job>, Option<&'a Arc<Job>>)> {
        let mut others = other.all.iter().peekable();
        self.all.iter().map(move |(id, job)| {
            while others.next_if(|(other_id, _)| *other_id < id).is_some() {}
            (job, others.next_if(|(other_id, _)| *other_id == id).map(|(_, twin)| twin))
        })
    }
}
