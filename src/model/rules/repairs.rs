//! Repairs that touch the same file take turns. Made at once, all but one would conflict again.

use crate::model::{
    id::Time,
    job::{AttemptCause, Job, state::JobState},
    world::World,
};

impl World {
    /// The job whose repair must land before this job's begins.
    pub fn repair_ahead_of(&self, job: &Job) -> Option<&Job> {
        job.repair()?;
        let target = |job: &'_ Job| job.workspace.as_ref().and_then(|workspace| workspace.target.clone());
        let is_ahead = |other: &&Job| match other.repair() {
            Some(_) => place_in_line(other) < place_in_line(job),
            None => self.is_mending(other),
        };
        let others = self.jobs.awake().filter(|other| other.id != job.id);
        let rivals = others.filter(|other| {
            other.repo.git_dir == job.repo.git_dir
                && (conflicts_with(job, other) || conflicts_with(other, job))
                && target(other) == target(job)
        });
        rivals.filter(is_ahead).min_by_key(|other| (other.repair().is_some(), place_in_line(other)))
    }

    /// Its repair has begun, and is on its way to the target with no person's help.
    fn is_mending(&self, job: &Job) -> bool {
        let is_repair = job.attempts.last().is_some_and(|attempt| attempt.cause == AttemptCause::Repair);
        let is_moving = match job.ticket() {
            Some(ticket) => ticket.hold.is_none(),
            None => job.state() == JobState::Running || self.awaits_pin(job),
        };
        is_repair && is_moving && job.parking.is_none() && job.removal.is_none() && !job.needs_a_person()
    }
}

/// Whether the job has had a conflict in a file that the other changes.
fn conflicts_with(job: &Job, other: &Job) -> bool {
    job.conflicted.iter().any(|path| other.conflicted.contains(path) || other.ejected_paths.contains(path))
}

/// A job that needs a second round keeps the place of its first.
fn place_in_line(job: &Job) -> (Option<Time>, u64) {
    let repairs = job.attempts.iter().rev().take_while(|attempt| attempt.cause == AttemptCause::Repair);
    (repairs.last().map(|first| first.started), job.serial)
}
