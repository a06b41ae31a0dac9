//! What a reviewer's verdict, or the lack of one, does to the author.

use super::*;
use crate::model::{
    Consent,
    job::{objection::describe_objections, review::Comment},
    rules::{gate::gate, reviewers::*},
};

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

#[test]
fn a_request_for_changes_goes_back_to_the_author_while_rounds_are_left() {
    let mut world = under_review(1);
    world.give_verdict(id(9), Verdict::RequestChanges, "No", Vec::new(), NOW).unwrap();
    assert_eq!(world.jobs[&id(0)].phase.coming_repair().unwrap().note, "No");
}

#[test]
fn after_its_rounds_the_person_decides_and_has_its_comments() {
    let mut world = under_review(0);
    let comment =
        Comment { path: "a".into(), line: 1, is_on_old_side: false, code: "x".into(), text: "y".into() };
    world.give_verdict(id(9), Verdict::RequestChanges, "No", vec![comment.clone()], NOW).unwrap();
    assert_eq!(objections(&world), "its reviewer requested changes: No");
    assert_eq!(world.jobs[&id(0)].work.review.drafts, [comment]);
}

#[test]
fn a_reviewers_approval_waives_no_concern() {
    let mut world = under_review(1);
    world.give_verdict(id(9), Verdict::Approve, "", Vec::new(), NOW).unwrap();
    assert!(gate(&world, &world.jobs[&id(0)], checked("work", true), Consent::Named).verdict.is_err());
}

#[test]
fn a_reviewer_that_rests_after_its_reminder_gives_no_verdict() {
    let mut world = under_review(1);
    spec(edit(&mut world, 9)).settings.on_idle = OnIdle::Nudge;
    fire(edit(&mut world, 9), &[Hook::Prompt, Hook::Stop]);
    assert_has(&edit(&mut world, 9).agent.outbox.remove(0).text, "mc_review");
    fire(edit(&mut world, 9), &[Hook::Prompt, Hook::Stop]);
    apply_rules(&mut world, NOW);
    assert_has(&objections(&world), "gave no verdict");
}
