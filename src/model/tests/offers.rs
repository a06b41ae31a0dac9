//! Carries out each offered action as its use case would, and checks that none is refused.
//! `machine` calls this for every world that it reaches. An end-to-end test does the same with a daemon.

use super::*;
use crate::model::{
    Budget, Consent,
    job::{agent_never_ran, outbox::drop_queued},
    rules::{decisions::Resumption, permits},
    view::action::{Action, ActionKind, Subject},
};

/// Returns the kinds that were on offer.
pub fn check_offers(world: &World, now: Time) -> Vec<ActionKind> {
    let offers = world.offers();
    let mut actions: Vec<_> = world.jobs.values().flat_map(|job| offers.for_job(job)).collect();
    for item in world.attention(None) {
        let offered = offers.for_item(&item);
        assert!(!offered.is_empty(), "nothing deals with {:?}", item.notice);
        actions.extend(offered);
    }
    let plan = &world.plans[&plan_id()];
    for open in world.checkpoints(plan) {
        let offered = offers.for_checkpoint(&open, Some(plan));
        assert!(offered.iter().any(|action| !action.kind.is_read_only()), "nothing decides {open:?}");
        actions.extend(offered);
    }
    for action in actions.iter().filter(|action| !action.kind.is_read_only()) {
        if let Err(error) = perform(&mut world.clone(), action, now) {
            panic!("`{}` was offered, and refused: {error}", action.command());
        }
    }
    actions.iter().map(|action| action.kind).collect()
}

fn perform(world: &mut World, action: &Action, now: Time) -> Result<()> {
    use ActionKind::*;
    let (job, plan) = match action.subject {
        subject if action.kind == Mend => {
            assert!(subject.mending().is_some());
            return Ok(());
        }
        Subject::Plan(plan) if action.kind == RaiseBudget => {
            return world.set_budget(Owner::Plan(plan.id), action.raised_budget(), now);
        }
        Subject::Plan(plan) if action.kind == Sync => return plan.may_sync().map(drop),
        Subject::Plan(plan) => return world.approve_plan(plan.id, now),
        Subject::Job(job, plan) => (job, plan),
    };

    match action.kind {
        Retry if plan.is_some() && agent_never_ran(job) => world.same_job(job)?.await_dependencies(now),
        Approve | Accept | Retry | Land => {
            let consent = if action.kind == Accept { Consent::Accept } else { Consent::Named };
            if plan.is_none() {
                world.may_land(job, None, consent)?;
            }
            if job.phase.is_with_agent() {
                Ok(())
            } else {
                world.admit(job, Ok(checked("work", false)), consent, now)
            }
        }
        Take => {
            world.may_land(job, None, Consent::Accept)?;
            world.same_job(job)?.complete(None, now)
        }
        CancelLanding => world.cancel_landing(job.id, now),
        Repair => permits::may_repair(job).map(drop),
        Send if !job.agent.has_exited() => permits::may_send(job),
        Send | Resume => world.resume(
            job.id,
            Resumption { message: String::new(), successor: None, budget: Budget::default() },
            now,
        ),
        RaiseBudget => world.set_budget(Owner::Job(job.id), action.raised_budget(), now),
        Sync => permits::may_sync(job, None).map(drop),
        Kill => world.stop(job.id, now).map(drop),
        Skip => world.skip(job.id, now).map(drop),
        Cleanup => world.may_clean_up(job),
        Allow | Deny => permits::may_answer(job).map(drop),
        AllowAlways => permits::may_allow_always(job).map(drop),
        Answer => permits::may_reply(job).map(drop),
        DropMessages => drop_queued(world.same_job(job)?, None, now),
        Test => world.may_try(job),
        Mend | Seen | Attach | Capture | Diff | TestLog | Doctor => Ok(()),
    }
}

fn kinds(world: &World) -> Vec<ActionKind> {
    let job = &world.jobs[&id(0)];
    let open = job.checkpoint().or(job.hold()).unwrap();
    world.offers().for_checkpoint(&open, None).iter().map(|action| action.kind).collect()
}

#[test]
fn a_standalone_failure_leads_with_what_can_mend_it() {
    let cases = [
        (FailureKind::MergeConflict, ActionKind::Repair),
        (FailureKind::TestFailure, ActionKind::Repair),
        (FailureKind::Touchset, ActionKind::Accept),
        (FailureKind::Infrastructure, ActionKind::Retry),
    ];
    for (kind, best) in cases {
        let mut world = world_of(running(settings()));
        let entry = queue_up(&mut world, 0);
        world.eject(&entry, failure(kind), None, NOW).unwrap();
        assert_eq!(kinds(&world)[0], best, "{kind}");
    }
}

#[test]
fn a_job_that_is_held_by_a_red_base_is_not_offered_a_repair() {
    let mut world = world_of(running(settings()));
    let entry = queue_up(&mut world, 0);
    world.hold(&entry, failure(FailureKind::BaseRed), None, NOW).unwrap();
    assert_eq!(kinds(&world), [ActionKind::Mend, ActionKind::Retry]);
}
