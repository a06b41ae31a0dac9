//! Everything that the daemon knows at one moment. Cloning it is cheap, as jobs and plans are shared.

pub mod finding;
pub mod jobs;
pub mod ports;
pub mod step;
pub mod unreadable;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use self::{
    finding::Finding,
    jobs::JobTable,
    step::{Stall, Step},
    unreadable::UnreadableRow,
};
use super::text;
use crate::model::{
    Job, JobId, Limits, Plan, PlanId, PullRequest, Reason, RequestKey, Result, TestRun, TestRunId, Time,
    machine::Machine, refuse,
};

#[derive(Clone, Debug, Default)]
pub struct World {
    /// The last event's sequence number.
    pub seq: u64,
    pub jobs: JobTable,
    pub plans: BTreeMap<PlanId, Arc<Plan>>,
    /// By URL. One is kept for as long as a job or a plan has it, in the trash too.
    pub pull_requests: BTreeMap<String, Arc<PullRequest>>,
    /// By git directory, as the config was last read. A new daemon reads it again.
    pub limits: BTreeMap<PathBuf, Limits>,
    pub machine: Machine,
    /// The time of day, less the time for which the machine has been awake. It moves on by the length of each sleep.
    pub clock_origin: Time,
    /// The workers that are waiting for other jobs or for a test run, each once for every such call.
    pub waiting_workers: Vec<JobId>,
    /// The test runs that have a turn or wait for one, oldest first. They end with the daemon.
    pub test_turns: Vec<TestTurn>,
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

/// A test run's claim to one of its repository's slots.
#[derive(Clone, Debug, PartialEq)]
pub struct TestTurn {
    pub id: TestRunId,
    pub git_dir: PathBuf,
    /// How many runs its recipe allows at once.
    pub slots: usize,
    pub is_trial: bool,
    /// Its checks run on a cluster, and take little of this machine.
    pub is_remote: bool,
    /// Where its checks put temporary files.
    pub temporary_folder: PathBuf,
    /// How often it has died of a shortage.
    pub restarts: u32,
    pub granted: Option<Time>,
}

impl World {
    /// Whether the two agree in all that a daemon keeps only in memory.
    pub fn remembers_alike(&self, other: &Self) -> bool {
        self.limits == other.limits
            && self.test_turns == other.test_turns
            && self.machine == other.machine
            && self.waiting_workers == other.waiting_workers
            && self.testing == other.testing
            && self.radar == other.radar
            && self.stalls == other.stalls
    }

    pub fn job(&self, id: JobId) -> Result<&Arc<Job>> {
        self.jobs
            .get(&id)
            .ok_or_else(|| Reason::JobNotFound.because(format!("job {id} not found: it was cleaned up")))
    }

    pub fn job_mut(&mut self, id: JobId) -> Result<&mut Job> {
        self.job(id)?;
        self.jobs.edit(id).ok_or_else(|| Reason::Internal.because("a job vanished"))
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

    pub fn jobs_of<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = &'a Job> + Clone {
        plan.jobs.iter().filter_map(|id| self.jobs.get(id)).map(Arc::as_ref)
    }

    /// Those of the plan's jobs that are awake, in no order.
    pub fn awake_jobs_of(&self, plan: &Plan) -> impl Iterator<Item = &Job> + Clone {
        let id = plan.id;
        self.jobs.awake().filter(move |job| job.plan() == Some(id))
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

    /// The live plan whose limits and budget the job counts against. A reviewer goes by its author's.
    pub fn paying_plan_of(&self, job: &Job) -> Option<&Plan> {
        let author = job.role.reviews().and_then(|author| self.jobs.get(&author));
        self.live_plan_of(author.map_or(job, Arc::as_ref))
    }

    pub fn edit_plan(&mut self, id: PlanId, change: impl FnOnce(&mut Plan)) {
        if let Some(plan) = self.plans.get_mut(&id) {
            change(Arc::make_mut(plan));
        }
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
                let error = Reason::PlanNotFound.because(format!("plan {name:?} not found"));
                return Err(error.hint("`mission overview` lists the plans"));
            }
        }
        let live: Vec<_> = plans.iter().copied().filter(|plan| plan.state.is_live()).collect();
        if live.len() > 1 {
            let names: Vec<_> = live.iter().map(|plan| format!("{} ({})", plan.name, plan.id)).collect();
            refuse!(BadRequest, "several plans are live, so name one: {}", text::list(&names));
        }
        Ok(live.first().or(plans.last()).copied())
    }

    /// The jobs that launched it, nearest first. Past one that was cleaned up, only the first of all is known.
    pub fn launchers_of<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a Job> {
        let launcher = |job: &Job| {
            let lineage = job.spec.lineage.as_ref()?;
            self.jobs.get(&lineage.parent).or(self.jobs.get(&lineage.root)).map(Arc::as_ref)
        };
        std::iter::successors(launcher(job), move |job| launcher(job))
    }

    /// Whether `job` is `ancestor`, or was launched by it at any distance.
    pub fn descends_from(&self, job: &Job, ancestor: JobId) -> bool {
        let parent = |job: &&Job| self.jobs.get(&job.spec.lineage.as_ref()?.parent).map(Arc::as_ref);
        std::iter::successors(Some(job), parent).any(|job| {
            job.id == ancestor || job.spec.lineage.as_ref().is_some_and(|lineage| lineage.root == ancestor)
        })
    }

    /// The unfinished jobs that depend on this one, at any distance.
    pub fn dependants(&self, job: &Job) -> Vec<JobId> {
        let Some(plan) = self.plan_of(job) else { return Vec::new() };
        let mut children = HashMap::<_, Vec<_>>::new();
        for child in self.jobs_of(plan).filter(|child| !child.state().is_done()) {
            child.depends_on().iter().for_each(|parent| children.entry(*parent).or_default().push(child.id));
        }
        let mut reached = HashSet::new();
        let mut next = vec![job.id];
        while let Some(parent) = next.pop() {
            next.extend(
                children.remove(&parent).into_iter().flatten().filter(|child| reached.insert(*child)),
            );
        }
        plan.jobs.iter().copied().filter(|id| reached.contains(id)).collect()
    }

    pub fn next_serial(&self) -> u64 {
        let serials =
            self.jobs.values().map(|job| job.serial).chain(self.plans.values().map(|plan| plan.serial));
        serials.max().unwrap_or(0) + 1
    }

    /// The job that this request created before, if it is a repetition.
    pub fn job_launched_by(&self, request: &RequestKey) -> Result<Option<&Arc<Job>>> {
        let first =
            self.jobs.values().find(|job| !request.id.is_empty() && job.spec.request.id == request.id);
        if let Some(job) = first {
            refuse_reuse(request, &job.spec.request, &format!("the job \"{}\"", job.name))?;
        }
        Ok(first)
    }

    /// The plan that this request started before, if it is a repetition.
    pub fn plan_started_by(&self, request: &RequestKey) -> Result<Option<PlanId>> {
        let first = self.plans.values().find(|plan| !request.id.is_empty() && plan.request.id == request.id);
        if let Some(plan) = first {
            refuse_reuse(request, &plan.request, &format!("the plan \"{}\"", plan.name))?;
        }
        Ok(first.map(|plan| plan.id))
    }

    /// Adds jobs, in order, whose names must be free.
    pub fn add_jobs(&mut self, jobs: Vec<Job>) -> Result<()> {
        let taken: BTreeMap<_, _> =
            self.jobs.values().map(|job| ((&job.repo.git_dir, &job.name), job)).collect();
        if let Some(job) = jobs.iter().find_map(|job| taken.get(&(&job.repo.git_dir, &job.name))) {
            let error = Reason::AlreadyExists.because(format!("job \"{}\" already exists", job.name));
            return Err(error.hint(format!("choose another name, or run `mission cleanup {}`", job.quoted())));
        }
        for (mut job, serial) in jobs.into_iter().zip(self.next_serial()..) {
            job.serial = serial;
            self.jobs.insert(job);
        }
        Ok(())
    }

    /// Whether a job is still the one that was read, in the same state and attempt.
    pub fn still_has(&self, job: &Job) -> bool {
        let mark = |job: &Job| (job.state(), job.attempts.number(), job.removal.is_some());
        self.jobs.get(&job.id).is_some_and(|now| mark(now) == mark(job))
    }

    /// The job to change, unless it has moved on since it was read.
    pub fn same_job(&mut self, job: &Job) -> Result<&mut Job> {
        if !self.still_has(job) {
            refuse!(
                WrongState,
                "job \"{}\" changed meanwhile, and is now {}",
                job.name,
                self.job(job.id)?.state()
            );
        }
        self.job_mut(job.id)
    }
}

fn refuse_reuse(request: &RequestKey, first: &RequestKey, created: &str) -> Result<()> {
    if first.hash.is_none() || first.hash == request.hash {
        return Ok(());
    }
    let reused =
        format!("the request id {:?} was used for another request, which made {created}", request.id);
    Err(Reason::AlreadyExists.because(reused).hint("give each request an id of its own"))
}
