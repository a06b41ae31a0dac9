//! Everything that the daemon knows at one moment. Cloning it is cheap, as jobs and plans are shared.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    error::{Reason, Result},
    id::{JobId, PlanId, TestRunId},
    job::Job,
    plan::Plan,
    pull_request::PullRequest,
    radar::Finding,
    stall::Stall,
    step::Step,
    test_run::TestRun,
    text,
    unreadable::UnreadableRow,
};
use crate::refuse;

#[derive(Clone, Debug, Default)]
pub struct World {
    /// The last event's sequence number.
    pub seq: u64,
    pub jobs: BTreeMap<JobId, Arc<Job>>,
    pub plans: BTreeMap<PlanId, Arc<Plan>>,
    /// The tmux servers whose status text we keep current.
    pub tmux_servers: BTreeSet<PathBuf>,
    /// Test runs in progress. They end with the daemon.
    pub testing: BTreeMap<TestRunId, Arc<TestRun>>,
    /// The radar's findings by git directory. They are worked out afresh after a restart.
    pub radar: BTreeMap<PathBuf, Arc<Vec<Finding>>>,
    /// The steps that are stuck. A new daemon tries them afresh.
    pub stalls: HashMap<Step, Stall>,
    pub unreadable: Arc<Vec<UnreadableRow>>,
}

impl World {
    pub fn job(&self, id: JobId) -> Result<&Arc<Job>> {
        self.jobs
            .get(&id)
            .ok_or_else(|| Reason::JobNotFound.because(format!("job {id} not found: it was cleaned up")))
    }

    pub fn job_mut(&mut self, id: JobId) -> Result<&mut Job> {
        self.job(id)?;
        self.jobs.get_mut(&id).map(Arc::make_mut).ok_or_else(|| Reason::Internal.because("a job vanished"))
    }

    pub fn plan(&self, id: PlanId) -> Result<&Arc<Plan>> {
        self.plans
            .get(&id)
            .ok_or_else(|| Reason::PlanNotFound.because(format!("plan {id} not found: it was cleaned up")))
    }

    pub fn plan_mut(&mut self, id: PlanId) -> Result<&mut Plan> {
        self.plan(id)?;
        self.plans.get_mut(&id).map(Arc::make_mut).ok_or_else(|| Reason::Internal.because("a plan vanished"))
    }

    /// Oldest first. `None` means every repository.
    pub fn jobs_in(&self, git_dir: Option<&Path>) -> Vec<&Job> {
        let all = self.jobs.values().map(Arc::as_ref);
        let mut jobs: Vec<_> = all.filter(|job| git_dir.is_none_or(|dir| job.repo.git_dir == dir)).collect();
        jobs.sort_by_key(|job| job.serial);
        jobs
    }

    /// Oldest first, without those that are only remembered for their branch.
    pub fn plans_in(&self, git_dir: Option<&Path>) -> Vec<&Plan> {
        let all = self.plans.values().map(Arc::as_ref).filter(|plan| !plan.jobs.is_empty());
        let mut plans: Vec<_> =
            all.filter(|plan| git_dir.is_none_or(|dir| plan.repo.git_dir == dir)).collect();
        plans.sort_by_key(|plan| plan.serial);
        plans
    }

    pub fn jobs_of<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = &'a Job> {
        plan.jobs.iter().filter_map(|id| self.jobs.get(id)).map(Arc::as_ref)
    }

    /// The row of one of its jobs, if that could not be read.
    pub fn lost_job_of(&self, plan: &Plan) -> Option<&UnreadableRow> {
        let is_member = |row: &&UnreadableRow| row.id.parse().is_ok_and(|id| plan.jobs.contains(&id));
        self.unreadable.iter().filter(|row| row.table == "jobs").find(is_member)
    }

    pub fn plan_of(&self, job: &Job) -> Option<&Plan> {
        self.plans.get(&job.plan()?).map(Arc::as_ref)
    }

    pub fn live_plan_of(&self, job: &Job) -> Option<&Plan> {
        self.plan_of(job).filter(|plan| plan.state.is_live())
    }

    /// Its own pull request, or else the one of the plan that it merged into.
    pub fn pull_request_of<'a>(&'a self, job: &'a Job) -> Option<&'a PullRequest> {
        let of_plan = || self.plan_of(job).filter(|_| job.state.has_merged())?.pull_request.as_ref();
        job.pull_request.as_ref().or_else(of_plan)
    }

    pub fn job_named(&self, git_dir: &Path, name: &str) -> Option<&Arc<Job>> {
        self.jobs.values().find(|job| *job.name == *name && job.repo.git_dir == git_dir)
    }

    /// By name in this repository, or by id in any.
    pub fn find_job(&self, git_dir: &Path, name: &str) -> Result<&Arc<Job>> {
        let found = self.job_named(git_dir, name).or_else(|| self.jobs.get(&name.parse().ok()?));
        found.ok_or_else(|| {
            let error = Reason::JobNotFound.because(format!("job {name:?} not found"));
            match text::nearest(name, self.jobs_in(Some(git_dir)).into_iter().map(|job| &*job.name)) {
                Some(nearest) => {
                    error.hint(format!("the nearest name is \"{nearest}\"; `mission jobs` lists them all"))
                }
                None => error.hint("this repository has no jobs; start one with `mission launch`"),
            }
        })
    }

    /// The plan with this name or id. With no name: the only live plan, or else the latest.
    pub fn find_plan(&self, git_dir: &Path, name: &str) -> Result<Option<&Plan>> {
        let mut plans = self.plans_in(Some(git_dir));
        if !name.is_empty() {
            if let Some(plan) = name.parse().ok().and_then(|id| self.plans.get(&id)) {
                return Ok(Some(plan));
            }
            plans.retain(|plan| *plan.name == *name);
            if plans.is_empty() {
                refuse!(PlanNotFound, "plan {name:?} not found\nhint: `mission overview` lists the plans");
            }
        }
        let live: Vec<_> = plans.iter().copied().filter(|plan| plan.state.is_live()).collect();
        if live.len() > 1 {
            let names: Vec<_> = live.iter().map(|plan| format!("{} ({})", plan.name, plan.id)).collect();
            refuse!(BadRequest, "several plans are live, so name one: {}", text::list(&names));
        }
        Ok(live.first().or(plans.last()).copied())
    }

    /// Whether `job` is `ancestor`, or was launched by it at any distance.
    pub fn descends_from(&self, job: &Job, ancestor: JobId) -> bool {
        let parent = |job: &&Job| self.jobs.get(&job.spec.lineage.as_ref()?.parent).map(Arc::as_ref);
        std::iter::successors(Some(job), parent).any(|job| {
            job.id == ancestor || job.spec.lineage.as_ref().is_some_and(|lineage| lineage.root == ancestor)
        })
    }

    pub fn next_serial(&self) -> u64 {
        let serials =
            self.jobs.values().map(|job| job.serial).chain(self.plans.values().map(|plan| plan.serial));
        serials.max().unwrap_or(0) + 1
    }

    /// Adds jobs, in order, whose names must be free.
    pub fn add_jobs(&mut self, jobs: Vec<Job>) -> Result<()> {
        let taken: BTreeMap<_, _> =
            self.jobs.values().map(|job| ((&job.repo.git_dir, &job.name), job)).collect();
        if let Some(job) = jobs.iter().find_map(|job| taken.get(&(&job.repo.git_dir, &job.name))) {
            let error = Reason::AlreadyExists.because(format!("job \"{}\" already exists", job.name));
            return Err(error.hint(format!("choose another name, or run `mission cleanup {}`", job.quoted())));
        }
        for (job, serial) in jobs.into_iter().zip(self.next_serial()..) {
            self.jobs.insert(job.id, Arc::new(Job { serial, ..job }));
        }
        Ok(())
    }

    /// Gives the job a block of ports. It keeps its old one unless a running job has that now.
    /// `is_held` says whether some process is using the block that starts at a port.
    pub fn assign_port(&mut self, id: JobId, is_held: impl Fn(u16) -> bool) -> Result<()> {
        let old = self.job_mut(id)?.port.take();
        let has_process = |job: &&Arc<Job>| job.run.as_ref().is_some_and(|run| run.exit.is_none());
        let in_use: BTreeSet<_> = self.jobs.values().filter(has_process).filter_map(|job| job.port).collect();
        let given_out: BTreeSet<_> = self.jobs.values().filter_map(|job| job.port).collect();
        // A finished job may be resumed, so its block is taken only when no other is left.
        let unused = blocks(JOB_PORTS).filter(|port| !given_out.contains(port));
        let idle = given_out.difference(&in_use).copied();
        let own = old.filter(|port| !in_use.contains(port));
        let free = own.or_else(|| unused.chain(idle).find(|port| !is_held(*port)));
        self.job_mut(id)?.port =
            Some(free.ok_or_else(|| Reason::TooManyJobs.because("every port for jobs is taken"))?);
        Ok(())
    }

    /// The blocks that no test run has, and no process is using.
    pub fn free_test_ports(&self, is_held: impl Fn(u16) -> bool) -> impl DoubleEndedIterator<Item = u16> {
        let unused = blocks(TEST_PORTS).filter(|port| self.testing.values().all(|run| run.port != *port));
        unused.filter(move |port| !is_held(*port))
    }

    /// Whether a job is still the one that was read, in the same state and attempt.
    pub fn still_has(&self, job: &Job) -> bool {
        let mark = |job: &Job| (job.state, job.attempt, job.removal.is_some());
        self.jobs.get(&job.id).is_some_and(|now| mark(now) == mark(job))
    }

    /// The job to change, unless it has moved on since it was read.
    pub fn same_job(&mut self, job: &Job) -> Result<&mut Job> {
        if !self.still_has(job) {
            refuse!(
                WrongState,
                "job \"{}\" changed meanwhile, and is now {}",
                job.name,
                self.job(job.id)?.state
            );
        }
        self.job_mut(job.id)
    }
}

/// The first port of each block in the range.
fn blocks(ports: std::ops::Range<u16>) -> impl DoubleEndedIterator<Item = u16> {
    ports.step_by(PORTS_IN_A_BLOCK.into())
}

pub const PORTS_IN_A_BLOCK: u16 = 10;

/// Both ranges lie below the ports that the kernel hands out by itself.
const JOB_PORTS: std::ops::Range<u16> = 20_000..30_000;
const TEST_PORTS: std::ops::Range<u16> = 30_000..32_700;
