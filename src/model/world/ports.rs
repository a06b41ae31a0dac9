//! The blocks of ports that jobs and test runs get.

use std::{collections::BTreeSet, sync::Arc};

use crate::model::{Job, JobId, Reason, Result, World, services::PORTS_IN_A_BLOCK};

impl World {
    /// Gives the job a block of ports. It keeps its old one unless a running job has that now.
    /// `is_held` says whether some process is using the block that starts at a port.
    pub fn assign_port(&mut self, id: JobId, is_held: impl Fn(u16) -> bool) -> Result<()> {
        let old = self.job_mut(id)?.agent.port.take();
        let has_process = |job: &&Arc<Job>| job.agent.has_process();
        let in_use: BTreeSet<_> =
            self.jobs.values().filter(has_process).filter_map(|job| job.agent.port).collect();
        let given_out: BTreeSet<_> = self.jobs.values().filter_map(|job| job.agent.port).collect();
        // A finished job may be resumed, so its block is taken only when no other is left.
        let unused = blocks(JOB_PORTS).filter(|port| !given_out.contains(port));
        let idle = given_out.difference(&in_use).copied();
        let own = old.filter(|port| !in_use.contains(port));
        let free = own.or_else(|| unused.chain(idle).find(|port| !is_held(*port)));
        self.job_mut(id)?.agent.port =
            Some(free.ok_or_else(|| Reason::TooManyJobs.because("every port for jobs is taken"))?);
        Ok(())
    }

    /// The blocks that no test run has, and no process is using.
    pub fn free_test_ports(&self, is_held: impl Fn(u16) -> bool) -> impl DoubleEndedIterator<Item = u16> {
        let unused = blocks(TEST_PORTS).filter(|port| self.testing.values().all(|run| run.port != *port));
        unused.filter(move |port| !is_held(*port))
    }
}

/// The first port of each block in the range.
fn blocks(ports: std::ops::Range<u16>) -> impl DoubleEndedIterator<Item = u16> {
    ports.step_by(PORTS_IN_A_BLOCK.into())
}

/// Both ranges lie below the ports that the kernel hands out by itself.
const JOB_PORTS: std::ops::Range<u16> = 20_000..30_000;
const TEST_PORTS: std::ops::Range<u16> = 30_000..32_700;
