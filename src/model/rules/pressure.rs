//! Back-pressure: while memory or a disk is short, nothing new starts.

use super::blocker::{Limit, agent_blocker};
use crate::model::{
    Job, Time, World,
    job::InstallTurn,
    machine::{FIRST_PATIENT_RESTART, WARM_UP},
};

/// What asks to start.
pub(super) struct Newcomer {
    /// Nothing else runs, so nothing would free any room by ending.
    pub is_alone: bool,
    /// How often it has died of a shortage.
    pub restarts: u32,
}

impl World {
    /// `granted` counts the starts that `machine` does not know of yet.
    pub(super) fn pressure_on(&self, newcomer: Newcomer, granted: usize) -> Option<Limit<'_>> {
        let machine = &self.machine;
        let starts_anyway = newcomer.is_alone && newcomer.restarts < FIRST_PATIENT_RESTART;
        if let Some(disk) = machine.disk.as_ref().filter(|disk| disk.is_full || !starts_anyway) {
            return Some(Limit::Disk(disk));
        }
        let fits = machine.warming_up + granted < machine.starts_that_fit;
        (!fits && !starts_anyway).then_some(Limit::Memory)
    }

    /// A process takes a while to reach its size, so the free memory does not yet show all that has started.
    pub(super) fn count_warming_up(&mut self, now: Time) {
        let is_recent = |since: Time| now.since(since) < WARM_UP;
        let is_warming_up = |job: &&Job| match (job.agent.run(), job.agent.install_turn()) {
            (_, Some(InstallTurn::Waiting | InstallTurn::Granted)) => true,
            (_, Some(InstallTurn::Over(since))) => is_recent(since),
            (Some(run), None) if run.exit.is_none() => is_recent(run.started),
            // Its process is about to be asked for.
            (_, None) => job.repair().is_some() || job.agent.handover.is_some(),
        };
        let tests =
            self.test_turns.iter().filter(|turn| !turn.is_remote && turn.granted.is_some_and(is_recent));
        self.machine.warming_up = self.jobs.awake().filter(is_warming_up).count() + tests.count();
    }

    /// Its agent is getting on with its own task, and so will end in time.
    pub(super) fn is_busy(&self, job: &Job) -> bool {
        let waits = self.waits_for_others(job) || job.agent.parking.is_some() || agent_blocker(job).is_some();
        job.is_at_work() && job.agent.has_process() && !waits
    }

    pub(super) fn waits_for_others(&self, job: &Job) -> bool {
        job.is_idle() || self.waiting_workers.contains(&job.id)
    }

    /// Whether an agent, an install or a test run is at work, in a repository that has `keepAwake` on.
    pub fn must_stay_awake(&self) -> bool {
        let is_wanted = |git_dir| !self.limits.get(git_dir).is_some_and(|limits| limits.lets_machine_sleep);
        let is_working = |job: &&Job| {
            self.is_busy(job)
                || job.agent.is_mid_turn() && job.agent.dialog().is_none() && !self.waits_for_others(job)
        };
        let of_jobs = self.jobs.awake().filter(is_working).map(|job| &job.repo.git_dir);
        let of_tests = self.test_turns.iter().filter(|turn| turn.granted.is_some()).map(|turn| &turn.git_dir);
        of_jobs.chain(of_tests).any(is_wanted)
    }
}
