//! Repairs that touch the same file take turns. Made at once, all but one would conflict again.

use crate::model::{Job, JobState, Start, Time, World, job::AttemptCause};

impl World {
    /// The job whose repair must land before this queued job's begins.
    pub(super) fn repair_ahead_of(&self, job: &Job) -> Option<&Job> {
        job.phase.start()?.repair()?;
        let is_queued = |other: &Job| other.phase.start().and_then(Start::repair).is_some();
        let is_ahead = |other: &&Job| match is_queued(other) {
            true => other.spending.cap.is_none() && place_in_line(other) < place_in_line(job),
            false => self.is_mending(other),
        };
        let rivals = self.jobs.awake().filter(|other| {
            other.id != job.id
                && other.repo.git_dir == job.repo.git_dir
                && (conflicts_with(job, other) || conflicts_with(other, job))
                && other.target() == job.target()
        });
        rivals.filter(is_ahead).min_by_key(|other| (is_queued(other), place_in_line(other)))
    }

    /// Its repair has begun, and is on its way to the target with no person's help.
    fn is_mending(&self, job: &Job) -> bool {
        let is_repair = job.attempts.last().is_some_and(|attempt| attempt.cause == AttemptCause::Repair);
        let is_on_its_way =
            job.state() == JobState::Running || job.ticket().is_some() || self.awaits_pin(job);
        let is_held =
            job.agent.parking.is_some() || job.removal.is_some() || self.blocker_for_person(job).is_some();
        is_repair && is_on_its_way && !is_held
    }
}

/// Whether the job has had a conflict in a file that the other changes.
fn conflicts_with(job: &Job, other: &Job) -> bool {
    job.work.way_out.conflicted.iter().any(|path| {
        other.work.way_out.conflicted.contains(path) || other.work.way_out.ejected_paths.contains(path)
    })
}

/// A job that needs a second round keeps the place of its first.
fn place_in_line(job: &Job) -> (Time, u64) {
    let repairs = job.attempts.iter().rev().take_while(|attempt| attempt.cause == AttemptCause::Repair);
    (repairs.last().map_or(job.state_since, |first| first.started), job.serial)
}
