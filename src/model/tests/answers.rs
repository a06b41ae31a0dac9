//! Which dialogs take which answers.

use super::*;
use crate::model::{
    DialogKind, Look,
    agent::screen_rules::{Evidence, Rules},
    rules::permits::*,
};

fn at_dialog(kind: DialogKind) -> Job {
    let mut job = running(settings());
    agent(&mut job).allow_keys = vec!["y".into()];
    job.apply_screen(&Look::Dialog { kind, text: "Go on?".into(), always: None }, NOW, true, NOW);
    job
}

#[test]
fn a_trust_dialog_is_never_answered_for_the_person() {
    let error = may_answer(&at_dialog(DialogKind::Trust)).unwrap_err();
    assert_eq!(error.reason, Reason::NoPermissionRequest);
    assert_has(&error.to_string(), "mission attach j0");
}

#[test]
fn a_trust_dialog_calls_a_person_until_the_prompt_shows() {
    let mut job = at_dialog(DialogKind::Trust);
    assert_eq!(standing(&job).1, Attention::InputRequired);
    job.apply_screen(&Look::Idle, NOW, true, NOW);
    assert_eq!(standing(&job).1, Attention::None);
}

#[test]
fn without_a_dialog_there_is_nothing_to_answer() {
    assert_eq!(reason(may_answer(&running(settings()))), Some(Reason::NoPermissionRequest));
}

#[test]
fn a_request_without_an_offer_to_stop_asking_is_only_allowed_once() {
    assert_has(&may_allow_always(&at_dialog(DialogKind::Permission)).unwrap_err().message, "allowed once");
}

#[test]
fn a_permission_request_takes_no_option() {
    assert_eq!(reason(may_reply(&at_dialog(DialogKind::Permission))), Some(Reason::BadRequest));
}

#[test]
fn a_rules_advice_takes_the_place_of_the_dialogs_text() {
    let rule = r#"{"id": "t", "state": "blocked", "match": ["^Trust"], "advice": "Answer it yourself."}"#;
    let rules = Rules::compile(&[serde_json::from_str(rule).unwrap()]).unwrap();
    let look = rules.look(&Evidence { screen: "Trust this folder?".into(), ..Evidence::default() });
    assert!(matches!(look, Look::Dialog { text, .. } if text == "Answer it yourself."));
}
