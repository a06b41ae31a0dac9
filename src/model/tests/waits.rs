//! What a wait takes, and what replaces the agent that it waits for.

use super::*;
use crate::model::{
    Start,
    view::{
        event,
        wait::{Baseline, Until},
    },
};

fn is_replaced_by(known: Option<&str>, change: impl FnOnce(&mut Job)) -> bool {
    let mut before = running(settings());
    fire(&mut before, &[Hook::Start]);
    before.agent.run.as_mut().unwrap().signals.session = known.map(Into::into);
    let mut after = before.clone();
    change(&mut after);
    let events = event::between(&world_of(before), &world_of(after));
    events.iter().any(|event| event.kind == event::Kind::JobReplaced)
}

#[test]
fn the_first_session_is_no_replacement_but_the_second_is() {
    let learn = |job: &mut Job| job.agent.run.as_mut().unwrap().signals.learn_session("one");
    assert_eq!(
        [None, Some("one"), Some("two")].map(|known| is_replaced_by(known, learn)),
        [false, false, true]
    );
}

#[test]
fn an_exit_is_no_replacement() {
    assert!(!is_replaced_by(None, |job| job.exited(Exit::Code(1), true, "", NOW).unwrap()));
}

#[test]
fn a_resume_is_a_replacement() {
    assert!(is_replaced_by(None, |job| {
        job.exited(Exit::Code(1), true, "", NOW).unwrap();
        job.queue_for(Start::Resume(String::new()), NOW);
        job.begin_attempt(NOW);
    }));
}

#[test]
fn a_malformed_baseline_is_refused() {
    for text in ["nonsense", "b1.", "b1.x.1"] {
        assert_eq!(reason(text.parse::<Baseline>()), Some(Reason::BadRequest), "{text}");
    }
}

#[test]
fn an_unknown_outcome_is_refused_with_the_nearest() {
    assert_has(&Until::parse(&["dome".into()]).err().unwrap().message, "\"done\"");
}
