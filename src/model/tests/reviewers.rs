//! What a reviewer's verdict, or the lack of one, does to the author.

use super::*;
use crate::model::{job::objection::describe_objections, rules::reviewers::*};

/// Job 0 has finished, and job 9 is reviewing it.
fn under_review(rounds: u32) -> World {
    let mut settings = settings();
    settings.review.rounds = rounds;
    let mut world = world_of(running(settings));
    add_reviewer(&mut world);
    apply_rules(&mut world, NOW);
    world
}

fn objections(world: &World) -> String {
    describe_objections(&review_requests(&world.jobs[&id(0)]))
}

#[test]
fn an_approval_is_shown_and_lands_nothing_that_was_not_to_land() {
    let mut world = under_review(1);
    world.give_verdict(id(9), Verdict::Approve, "Good", Vec::new(), NOW).unwrap();
    let author = &world.jobs[&id(0)];
    assert_eq!(world.review_status(author).unwrap(), "critic approved: Good");
    assert!(author.state() == JobState::Completed && !world.awaits_pin(author));
}

#[test]
fn a_reviewer_gives_one_verdict() {
    let mut world = under_review(1);
    let mut approve = || reason(world.give_verdict(id(9), Verdict::Approve, "", Vec::new(), NOW));
    assert_eq!([approve(), approve()], [None, Some(Reason::WrongState)]);
}

#[test]
fn a_reviewer_that_fails_or_just_ends_gives_no_verdict() {
    for code in [0, 1] {
        let mut world = under_review(1);
        exit(&mut world, 9, code);
        assert!(objections(&world).starts_with("its reviewer gave no verdict"), "{code}");
    }
}
