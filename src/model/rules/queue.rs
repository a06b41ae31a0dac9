//! Who is in a train's queue, and what becomes of them when it decides.

use crate::model::{
    commit_message::merge_subject,
    error::Result,
    failure::{Failure, FailureKind},
    id::{CommitId, JobId, Owner, PlanId, TestRunId, Time},
    job::{Delivery, Job, Landing, state::JobState},
    plan::{Plan, PlanState},
    repo::Repo,
    resolve::Resolver,
    settings::{History, Recipe},
    train::ticket::{CommitMessages, QueueId, TargetMove, Ticket},
    world::World,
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
    /// Its earlier commit that the target holds already, perhaps as a squash.
    pub taken: Option<CommitId>,
    pub messages: CommitMessages,
    pub resolve: Vec<Resolver>,
}

impl QueueEntry {
    /// What makes it the same request. A hold is the train's answer, and no part of that.
    pub fn request(&self) -> (Owner, CommitId, Time) {
        (self.owner, self.ticket.commit.clone(), self.ticket.asked_at())
    }

    fn of_job(job: &Job, ticket: &Ticket, plan: Option<&Plan>) -> Self {
        Self {
            owner: Owner::Job(job.id),
            name: job.name.to_string(),
            repo: job.repo.clone(),
            plan: plan.map(|plan| plan.id),
            ticket: ticket.clone(),
            recipe: plan.map_or(job.settings(), |plan| &plan.settings).recipe.clone(),
            taken: job.taken_by(&ticket.target).cloned(),
            messages: ticket
                .messages
                .clone()
                .unwrap_or_else(|| job.messages(History::Merge, &ticket.target, &[])),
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
            taken: None,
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

    /// In order of arrival.
    pub fn entries(&self, queue_id: &QueueId) -> Vec<QueueEntry> {
        let is_here = |repo: &Repo, ticket: &Ticket| {
            repo.git_dir == queue_id.git_dir && ticket.target == queue_id.target
        };
        let jobs = self.jobs.awake().filter_map(|job| {
            let ticket = job.ticket().filter(|ticket| is_here(&job.repo, ticket))?;
            Some(QueueEntry::of_job(job, ticket, self.live_plan_of(job)))
        });
        let plans = self.plans.values().filter_map(|plan| {
            let ticket = plan.ticket.as_ref().filter(|ticket| is_here(&plan.repo, ticket))?;
            Some(QueueEntry::of_plan(plan, ticket))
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
        entries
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

    /// Puts on record what the move of the target that is about to be tried would bring.
    pub fn expect_arrival(&mut self, entry: &QueueEntry, target_move: TargetMove) -> Result<()> {
        let ticket = match entry.owner {
            _ if self.ticket_of(entry).is_none() => None,
            Owner::Job(id) => self.job_mut(id)?.ticket_mut(),
            Owner::Plan(id) => self.plan_mut(id)?.ticket.as_mut(),
        };
        if let Some(ticket) = ticket {
            ticket.target_move = Some(target_move);
        }
        Ok(())
    }

    pub fn land(
        &mut self,
        entry: &QueueEntry,
        landed: CommitId,
        by: Option<TestRunId>,
        now: Time,
    ) -> Result<()> {
        match entry.owner {
            _ if self.ticket_of(entry).is_none() => {}
            Owner::Job(id) if self.job(id)?.proposal_on(&entry.ticket.target).is_some() => {
                let job = self.job_mut(id)?;
                job.decided_by = by;
                job.pass_for_proposal(Delivery { work: entry.ticket.commit.clone(), head: landed }, now)?;
            }
            Owner::Job(id) => {
                if let Some(plan) = entry.plan {
                    self.plan_mut(plan)?.tip = Some(landed.clone());
                }
                let expected = self.ticket_of(entry).and_then(|ticket| ticket.target_move.clone());
                let landing = Landing {
                    target: entry.ticket.target.clone(),
                    taken: entry.ticket.commit.clone(),
                    moves: expected.into_iter().filter(|target_move| target_move.to == landed).collect(),
                    landed,
                    onward: None,
                    reverted_by: None,
                    pull_request: None,
                };
                let job = self.job_mut(id)?;
                job.decided_by = by;
                job.merged(landing, now)?;
                self.note_revert(id)?;
            }
            Owner::Plan(id) => match self.plan_mut(id)? {
                plan if plan.is_syncing() => {
                    plan.synced.push(entry.ticket.commit.clone());
                    plan.tip = Some(landed);
                    plan.ticket = None;
                    plan.failure = None;
                }
                plan => {
                    plan.enter(PlanState::Completed, now);
                    for id in plan.jobs.clone() {
                        if let Some(landing) = self.job_mut(id).ok().and_then(|job| job.landing.as_mut()) {
                            landing.onward = Some(entry.ticket.target.clone());
                        }
                    }
                }
            },
        }
        Ok(())
    }

    /// If this job has reverted another, records that on the other. A revert of a revert clears the first one's record.
    pub(super) fn note_revert(&mut self, id: JobId) -> Result<()> {
        let mut reverter = self.job(id)?.clone();
        let mut takes_out = true;
        while let Some(reverted) = reverter.reverts.and_then(|id| self.jobs.get(&id).cloned()) {
            if let Some(landing) = &mut self.job_mut(reverted.id)?.landing {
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
                job.decided_by = by.or(job.decided_by);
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
        let ticket = match entry.owner {
            _ if !self.is_waiting(entry) => return Ok(()),
            // Someone waits for the answer to a sync.
            Owner::Plan(id) if self.plan(id)?.is_syncing() => return self.eject(entry, failure, by, now),
            Owner::Plan(id) => self.plan_mut(id)?.ticket.as_mut(),
            Owner::Job(id) => {
                let job = self.job_mut(id)?;
                job.decided_by = by.or(job.decided_by);
                job.set_under_test(false, now)?;
                job.ticket_mut()
            }
        };
        if let Some(ticket) = ticket {
            ticket.hold = Some(failure);
        }
        Ok(())
    }

    /// The train moves again. `tested` says whether the entry is in a candidate under test.
    pub fn carry(&mut self, entry: &QueueEntry, tested: bool, now: Time) -> Result<()> {
        let Some(held) = self.ticket_of(entry).map(|ticket| ticket.hold.is_some()) else { return Ok(()) };
        let state = if tested { JobState::Merging } else { JobState::ReadyToMerge };
        let ticket = match entry.owner {
            Owner::Plan(id) if held => self.plan_mut(id)?.ticket.as_mut(),
            Owner::Job(id) if held || self.job(id)?.state() != state => {
                let job = self.job_mut(id)?;
                job.set_under_test(tested, now)?;
                job.ticket_mut()
            }
            _ => return Ok(()),
        };
        if let Some(ticket) = ticket {
            ticket.hold = None;
        }
        Ok(())
    }
}
