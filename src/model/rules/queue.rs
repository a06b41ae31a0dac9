//! Who is in a train's queue, and what becomes of them when it decides.

use std::sync::Arc;

use crate::model::{
    CommitId, CommitMessages, Failure, FailureKind, History, Job, JobId, JobState, Owner, Part, Phase, Plan,
    PlanId, PlanState, QueueId, Recipe, Repo, Result, Role, TargetMove, TestRun, TestRunId, Ticket, Time,
    World,
    commit_message::merge_subject,
    job::{Delivery, MergeRecord, commit_messages},
    resolve::Resolver,
};

/// A job, or a plan's branch, in a queue.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueEntry {
    pub owner: Owner,
    pub name: String,
    pub repo: Repo,
    pub plan: Option<PlanId>,
    pub ticket: Ticket,
    pub recipe: Recipe,
    pub messages: CommitMessages,
    pub resolve: Vec<Resolver>,
}

impl QueueEntry {
    /// What makes it the same request. A hold is the train's answer, and no part of that.
    pub fn request(&self) -> (Owner, CommitId, Time) {
        (self.owner, self.ticket.commit.clone(), self.ticket.asked_at())
    }

    pub(super) fn of_job(job: &Job, ticket: &Ticket, plan: Option<&Plan>) -> Self {
        Self {
            owner: Owner::Job(job.id),
            name: job.name.to_string(),
            repo: job.repo.clone(),
            plan: plan.map(|plan| plan.id),
            ticket: ticket.clone(),
            recipe: plan.map_or(job.recipe(), |plan| &plan.settings.recipe).clone(),

            messages: ticket
                .messages
                .clone()
                .unwrap_or_else(|| commit_messages::for_landing(job, History::Merge, &ticket.target, &[])),
            resolve: job.settings().resolve.clone(),
        }
    }

    fn of_plan(plan: &Plan, ticket: &Ticket) -> Self {
        let message = match &plan.base_branch {
            Some(base) if plan.is_syncing() => merge_subject(base, &plan.branch),
            _ => merge_subject(&plan.branch, &ticket.target),
        };
        Self {
            owner: Owner::Plan(plan.id),
            name: plan.name.to_string(),
            repo: plan.repo.clone(),
            plan: Some(plan.id),
            ticket: ticket.clone(),
            recipe: plan.settings.recipe.clone(),

            messages: ticket
                .messages
                .clone()
                .unwrap_or(CommitMessages { message, ..CommitMessages::default() }),
            resolve: plan.settings.resolve.clone(),
        }
    }
}

impl World {
    /// The place in a queue that is behind every job and plan that waits.
    pub fn next_place(&self) -> u64 {
        let tickets = self
            .jobs
            .awake()
            .map(|job| job.ticket())
            .chain(self.plans.values().map(|plan| plan.ticket.as_ref()));
        tickets.flatten().map(|ticket| ticket.place + 1).max().unwrap_or(0)
    }

    /// The job whose branch this one is queued for, if that job's commit is in the train itself.
    ///
    /// That commit lacks what reaches the branch now. So this job waits, and follows it to its target.
    pub fn parent_in_train(&self, job: &Job) -> Option<&Job> {
        let is_named = job.work.request().is_some_and(|request| request.into.is_some());
        let target = &job.ticket().filter(|_| job.member.is_none() && !is_named)?.target;
        let is_parent = |other: &&Job| {
            let owns_target =
                other.workspace.as_ref().is_some_and(|own| !own.adopted && own.branch == *target);
            owns_target
                && other.repo.git_dir == job.repo.git_dir
                && other.member.is_none()
                && other.work.proposal().is_none()
        };
        self.jobs.awake().filter(|other| other.ticket().is_some()).find(is_parent)
    }

    /// In order of arrival.
    pub fn entries(&self, queue_id: &QueueId) -> Vec<QueueEntry> {
        let is_here = |repo: &Repo, ticket: &Ticket| {
            repo.git_dir == queue_id.git_dir && ticket.target == queue_id.target
        };
        let jobs = self.jobs.awake().filter_map(|job| {
            let ticket = job
                .ticket()
                .filter(|ticket| is_here(&job.repo, ticket) && self.parent_in_train(job).is_none())?;
            let mut entry = QueueEntry::of_job(job, ticket, self.live_plan_of(job));
            entry.recipe.is_confined = self.has_sandboxed_code(job);
            Some(entry)
        });
        let plans = self.plans.values().filter_map(|plan| {
            let ticket = plan.ticket.as_ref().filter(|ticket| is_here(&plan.repo, ticket))?;
            let mut entry = QueueEntry::of_plan(plan, ticket);
            entry.recipe.is_confined = self.jobs_of(plan).any(Job::is_sandboxed);
            Some(entry)
        });
        let mut entries: Vec<_> = jobs.chain(plans).collect();
        entries.sort_by_key(|entry| entry.ticket.place);
        entries
    }

    /// Those that are tested together next: the first that is not held, and all with its recipe.
    pub fn next_batch(&self, queue_id: &QueueId) -> Vec<QueueEntry> {
        let mut entries = self.entries(queue_id);
        let first = entries.iter().find(|entry| entry.ticket.hold.is_none()).or(entries.first());
        let recipe = first.map(|entry| entry.recipe.clone());
        entries.retain(|entry| recipe.as_ref().is_some_and(|recipe| recipe.tests_like(&entry.recipe)));
        let is_confined = entries.iter().any(|entry| entry.recipe.is_confined);
        entries.iter_mut().for_each(|entry| entry.recipe.is_confined = is_confined);
        entries
    }

    /// Whether its branch may have code of a sandboxed job's that has yet to land: its own, its plan's, or a stacked job's.
    pub fn has_sandboxed_code(&self, job: &Job) -> bool {
        let branch = job.workspace.as_ref().map(|own| &own.branch);
        let is_stacked = |other: &Job| {
            other.repo.git_dir == job.repo.git_dir
                && branch.is_some_and(|branch| other.work.landing_on(branch).is_some())
        };
        let shares_code = |other: &Job| {
            other.id == job.id || job.plan().is_some() && other.plan() == job.plan() || is_stacked(other)
        };
        self.jobs.values().any(|other| other.is_sandboxed() && shares_code(other))
    }

    /// The entry's ticket, unless it has left the queue since it was read.
    pub fn ticket_of(&self, entry: &QueueEntry) -> Option<&Ticket> {
        let ticket = match entry.owner {
            Owner::Job(id) => self.jobs.get(&id)?.ticket(),
            Owner::Plan(id) => self.plans.get(&id)?.ticket.as_ref(),
        };
        let read = &entry.ticket;
        ticket.filter(|now| now.since == read.since && now.commit == read.commit && now.target == read.target)
    }

    /// A verdict on a request that has since been made anew no longer counts.
    fn is_waiting(&self, entry: &QueueEntry) -> bool {
        self.ticket_of(entry).is_some_and(|ticket| ticket.retried == entry.ticket.retried)
    }

    /// The entry's ticket to change, unless it has left the queue since it was read.
    fn ticket_to_edit(&mut self, entry: &QueueEntry) -> Option<&mut Ticket> {
        self.ticket_of(entry)?;
        match entry.owner {
            Owner::Job(id) => self.jobs.edit(id)?.phase.ticket_mut(),
            Owner::Plan(id) => Arc::make_mut(self.plans.get_mut(&id)?).ticket.as_mut(),
        }
    }

    /// Puts on record what the move of the target that is about to be tried would bring.
    pub fn expect_move(&mut self, entry: &QueueEntry, target_move: TargetMove) {
        if let Some(ticket) = self.ticket_to_edit(entry) {
            ticket.target_move = Some(target_move);
        }
    }

    /// The entry's work is on its queue's target, in the commit `landed`.
    pub fn land(
        &mut self,
        entry: &QueueEntry,
        landed: CommitId,
        by: Option<TestRunId>,
        now: Time,
    ) -> Result<()> {
        let Some(ticket) = self.ticket_of(entry).cloned() else { return Ok(()) };
        let id = match entry.owner {
            Owner::Plan(id) => return self.land_plan(id, ticket, landed, now),
            Owner::Job(id) => id,
        };
        let job = self.job_mut(id)?;
        job.work.decided_by = by;
        if let Some(proposal) = job.work.proposal.as_mut().filter(|proposal| proposal.branch == ticket.target)
        {
            proposal.tested = Some(Delivery { work: ticket.commit.clone(), head: landed.clone() });
            job.work.add_part(&ticket.target, &ticket.work(), &landed);
            return job.reconsider(now);
        }
        if let Some(plan) = entry.plan {
            self.plan_mut(plan)?.tip = Some(landed.clone());
        }
        let taken = ticket.work();
        let target_move = ticket.target_move.filter(|expected| expected.to == landed);
        let merge = MergeRecord { target: ticket.target, taken, landed, target_move, pull_request: None };
        self.record_merge(id, merge, now)
    }

    fn land_plan(&mut self, id: PlanId, ticket: Ticket, landed: CommitId, now: Time) -> Result<()> {
        let plan = self.plan_mut(id)?;
        if ticket.tests_target {
            plan.tested = Some(landed);
            plan.ticket = None;
        } else if plan.is_syncing() {
            plan.synced.push(ticket.commit);
            plan.tip = Some(landed);
            plan.ticket = None;
            plan.failure = None;
        } else {
            plan.enter(PlanState::Completed, now);
            self.record_plan_landing(id, Part::new(ticket.target.clone(), ticket.work(), landed));
        }
        Ok(())
    }

    /// The plan's result is on a branch. From now on its jobs go by that one.
    pub fn record_plan_landing(&mut self, id: PlanId, part: Part) {
        let Some(plan) = self.plans.get(&id).cloned() else { return };
        self.jobs.edit_each(plan.jobs.iter().copied(), |job| {
            job.work.go_on_with(&plan.branch, &part);
            job.workspace.iter_mut().for_each(|own| own.retarget(&part.target, Some(&part.work.head)));
        });
        self.edit_plan(id, |plan| plan.landing = Some(part));
    }

    /// Takes a job out of the queue and back to the gate, as what it has to bring has changed.
    pub fn take_again(&mut self, entry: &QueueEntry, now: Time) -> Result<()> {
        match entry.owner {
            Owner::Job(id) if self.ticket_of(entry).is_some() => self.job_mut(id)?.reconsider(now),
            Owner::Job(_) | Owner::Plan(_) => Ok(()),
        }
    }

    /// Where every way onto a branch ends: the train, `merge`, and a pull request that has merged.
    pub fn record_merge(&mut self, id: JobId, merge: MergeRecord, now: Time) -> Result<()> {
        self.job_mut(id)?.record_merge(merge, now)?;
        self.carry_children(id)?;
        self.note_revert(id)
    }

    /// If this job has reverted another, records that on the other. A revert of a revert clears the first one's record.
    fn note_revert(&mut self, id: JobId) -> Result<()> {
        let mut reverter = self.job(id)?.clone();
        if let Role::RevertPlan(plan) = reverter.role {
            let members = self.plans.get(&plan).map(|plan| plan.jobs.clone()).unwrap_or_default();
            self.jobs.edit_each(members, |job| {
                job.work
                    .landing_mut()
                    .into_iter()
                    .for_each(|landing| landing.reverted_by = Some(reverter.name.to_string()));
            });
        }
        let mut takes_out = true;
        while let Some(reverted) = reverter.role.reverts().and_then(|id| self.jobs.get(&id).cloned()) {
            let branch = reverter.work.landing().map(|landing| landing.target.clone());
            let mut landings = self.job_mut(reverted.id)?.work.landings.iter_mut();
            if let Some(landing) = landings.rfind(|landing| {
                Some(landing.branch()) == branch.as_ref() || Some(&landing.target) == branch.as_ref()
            }) {
                landing.reverted_by = takes_out.then(|| reverter.name.to_string());
            }
            reverter = reverted;
            takes_out = !takes_out;
        }
        Ok(())
    }

    pub fn eject(
        &mut self,
        entry: &QueueEntry,
        failure: Failure,
        by: Option<TestRunId>,
        now: Time,
    ) -> Result<()> {
        match entry.owner {
            _ if !self.is_waiting(entry) => {}
            Owner::Job(id) => {
                let job = self.job_mut(id)?;
                job.work.decided_by = by.or(job.work.decided_by);
                job.fail_or_repair(failure, now)?;
            }
            Owner::Plan(id) => {
                let plan = self.plan_mut(id)?;
                match plan.is_syncing() {
                    true => plan.sync_failure = Some(failure),
                    false => plan.failure = Some(Failure { kind: FailureKind::FinishFailed, ..failure }),
                }
                plan.ticket = None;
            }
        }
        Ok(())
    }

    /// Keeps the entry in the queue, through no fault of its own.
    pub fn hold(
        &mut self,
        entry: &QueueEntry,
        failure: Failure,
        by: Option<TestRunId>,
        now: Time,
    ) -> Result<()> {
        match entry.owner {
            _ if !self.is_waiting(entry) => return Ok(()),
            // Someone waits for the answer to a sync.
            Owner::Plan(id) if self.plan(id)?.is_syncing() => return self.eject(entry, failure, by, now),
            Owner::Plan(_) => {}
            Owner::Job(id) => {
                let job = self.job_mut(id)?;
                job.work.decided_by = by.or(job.work.decided_by);
                set_under_test(job, false, now);
            }
        }
        if let Some(ticket) = self.ticket_to_edit(entry) {
            ticket.hold = Some(failure);
        }
        Ok(())
    }

    /// The train moves again.
    pub fn release_hold(&mut self, entry: &QueueEntry) {
        if self.ticket_of(entry).is_some_and(|ticket| ticket.hold.is_some())
            && let Some(ticket) = self.ticket_to_edit(entry)
        {
            ticket.hold = None;
        }
    }

    /// Adds a run to those in progress. In its queue, exactly the jobs that a run carries are under test.
    pub fn begin_test_run(&mut self, run: TestRun, now: Time) {
        let queue_id = QueueId { git_dir: run.repo.git_dir.clone(), target: run.target.clone() };
        self.testing.insert(run.id, Arc::new(run));
        for entry in self.entries(&queue_id) {
            let Owner::Job(id) = entry.owner else { continue };
            let is_tested = self.testing.values().any(|run| run.carries(entry.owner));
            if is_tested != (self.jobs[&id].state() == JobState::Merging) {
                self.jobs.change(id, |job| set_under_test(job, is_tested, now));
            }
        }
    }
}

fn set_under_test(job: &mut Job, is_under_test: bool, now: Time) {
    if let Some(ticket) = job.ticket().cloned() {
        job.set_phase(Phase::InTrain { ticket, is_under_test }, now);
    }
}
