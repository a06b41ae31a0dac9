//! Who is in a train's queue, and what becomes of them when it decides.

use super::{
    checkpoint::{Failure, FailureKind},
    error::Result,
    id::{CommitId, PlanId, TestRunId, Time},
    job::{Job, Landing, Repo, Ticket},
    plan::Plan,
    settings::Recipe,
    state::{JobState, PlanState},
    step::{Owner, Track},
    world::World,
};

/// A job, or a plan's branch, in a queue.
#[derive(Clone, Debug, PartialEq)]
pub struct Rider {
    pub owner: Owner,
    pub name: String,
    pub repo: Repo,
    pub plan: Option<PlanId>,
    pub ticket: Ticket,
    pub recipe: Recipe,
    /// Its earlier commit that the target holds already, perhaps as a squash.
    pub taken: Option<CommitId>,
    /// For its merge commit.
    pub message: String,
}

impl Rider {
    /// What makes it the same request. A hold is the train's answer, and no part of that.
    pub fn request(&self) -> (Owner, CommitId, Time) {
        (self.owner, self.ticket.commit.clone(), self.ticket.retried.unwrap_or(self.ticket.since))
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
            message: job.commit_message(&format!("Merge job '{}'", job.name)),
        }
    }

    fn of_plan(plan: &Plan, ticket: &Ticket) -> Self {
        let message = match &plan.base_branch {
            Some(base) if plan.is_syncing() => format!("Merge {base} into {}", plan.branch),
            _ => format!("Merge plan '{}'", plan.name),
        };
        Self {
            owner: Owner::Plan(plan.id),
            name: plan.name.to_string(),
            repo: plan.repo.clone(),
            plan: Some(plan.id),
            ticket: ticket.clone(),
            recipe: plan.settings.recipe.clone(),
            taken: None,
            message,
        }
    }
}

impl Job {
    /// The subject, with the agent's final report as the body.
    pub fn commit_message(&self, subject: &str) -> String {
        let body = self.final_report().map(|report| super::text::plain(&report.message)).unwrap_or_default();
        format!("{subject}\n\n{body}").trim_end().to_owned()
    }
}

impl Ticket {
    pub fn retry(&mut self, now: Time) {
        (self.retried, self.hold) = (Some(now), None);
    }
}

impl World {
    /// Behind everyone who waits.
    pub fn next_place(&self) -> u64 {
        let tickets =
            self.jobs.values().map(|job| &job.ticket).chain(self.plans.values().map(|plan| &plan.ticket));
        tickets.flatten().map(|ticket| ticket.place + 1).max().unwrap_or(0)
    }

    /// In order of arrival.
    pub fn riders(&self, track: &Track) -> Vec<Rider> {
        let on_track =
            |repo: &Repo, ticket: &Ticket| repo.git_dir == track.git_dir && ticket.target == track.target;
        let jobs = self.jobs.values().filter_map(|job| {
            let ticket = job.ticket.as_ref().filter(|ticket| on_track(&job.repo, ticket))?;
            Some(Rider::of_job(job, ticket, self.live_plan_of(job)))
        });
        let plans = self.plans.values().filter_map(|plan| {
            let ticket = plan.ticket.as_ref().filter(|ticket| on_track(&plan.repo, ticket))?;
            Some(Rider::of_plan(plan, ticket))
        });
        let mut riders: Vec<_> = jobs.chain(plans).collect();
        riders.sort_by_key(|rider| rider.ticket.place);
        riders
    }

    /// Those that are tested together next: the first that is not held, and all with its recipe.
    pub fn boarding(&self, track: &Track) -> Vec<Rider> {
        let mut riders = self.riders(track);
        let first = riders.iter().find(|rider| rider.ticket.hold.is_none()).or(riders.first());
        let recipe = first.map(|rider| rider.recipe.clone());
        riders.retain(|rider| recipe.as_ref().is_some_and(|recipe| recipe.tests_like(&rider.recipe)));
        riders
    }

    /// The rider's ticket, unless it has left the queue since it was read.
    pub fn ticket_of(&self, rider: &Rider) -> Option<&Ticket> {
        let ticket = match rider.owner {
            Owner::Job(id) => &self.jobs.get(&id)?.ticket,
            Owner::Plan(id) => &self.plans.get(&id)?.ticket,
        };
        ticket
            .as_ref()
            .filter(|ticket| (ticket.since, &ticket.commit) == (rider.ticket.since, &rider.ticket.commit))
    }

    /// A verdict on a request that has since been made anew no longer counts.
    fn is_waiting(&self, rider: &Rider) -> bool {
        self.ticket_of(rider).is_some_and(|ticket| ticket.retried == rider.ticket.retried)
    }

    pub fn land(&mut self, rider: &Rider, landed: CommitId, by: Option<TestRunId>, now: Time) -> Result<()> {
        match rider.owner {
            _ if self.ticket_of(rider).is_none() => {}
            Owner::Job(id) => {
                let job = self.job_mut(id)?;
                job.decided_by = by;
                job.merged(
                    Landing {
                        target: rider.ticket.target.clone(),
                        taken: rider.ticket.commit.clone(),
                        landed,
                    },
                    now,
                )?;
            }
            Owner::Plan(id) => match self.plan_mut(id)? {
                plan if plan.is_syncing() => (plan.ticket, plan.failure) = (None, None),
                plan => plan.enter(PlanState::Completed, now),
            },
        }
        Ok(())
    }

    pub fn eject(&mut self, rider: &Rider, failure: Failure, by: Option<TestRunId>, now: Time) -> Result<()> {
        match rider.owner {
            _ if !self.is_waiting(rider) => {}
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

    /// Keeps the rider in the queue, through no fault of its own.
    pub fn hold(&mut self, rider: &Rider, failure: Failure, by: Option<TestRunId>, now: Time) -> Result<()> {
        let ticket = match rider.owner {
            _ if !self.is_waiting(rider) => return Ok(()),
            // Someone waits for the answer to a sync.
            Owner::Plan(id) if self.plan(id)?.is_syncing() => return self.eject(rider, failure, by, now),
            Owner::Plan(id) => &mut self.plan_mut(id)?.ticket,
            Owner::Job(id) => {
                let job = self.job_mut(id)?;
                job.decided_by = by.or(job.decided_by);
                job.move_to(JobState::ReadyToMerge, now)?;
                &mut job.ticket
            }
        };
        ticket.iter_mut().for_each(|ticket| ticket.hold = Some(failure.clone()));
        Ok(())
    }

    /// The train moves again. `tested` says whether the rider is in a candidate under test.
    pub fn carry(&mut self, rider: &Rider, tested: bool, now: Time) -> Result<()> {
        let Some(held) = self.ticket_of(rider).map(|ticket| ticket.hold.is_some()) else { return Ok(()) };
        let state = if tested { JobState::Merging } else { JobState::ReadyToMerge };
        let ticket = match rider.owner {
            Owner::Plan(id) if held => &mut self.plan_mut(id)?.ticket,
            Owner::Job(id) if held || self.job(id)?.state != state => {
                let job = self.job_mut(id)?;
                job.move_to(state, now)?;
                &mut job.ticket
            }
            _ => return Ok(()),
        };
        ticket.iter_mut().for_each(|ticket| ticket.hold = None);
        Ok(())
    }
}
