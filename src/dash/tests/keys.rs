//! What keys ask of the daemon, and what they must not.

use super::*;
use crate::dash::{
    action::Finished,
    keys::{ACTING, LOOKING},
    sizes::Sizes,
};

fn act(action: proto::Action) -> Action {
    Action::Act { dir: "/src/shop".into(), action, text: String::new() }
}

#[test]
fn the_footer_names_the_daemons_best_actions_and_their_keys_ask_for_them() {
    let labelled = |(kind, label): (Kind, &str)| proto::Action { label: label.into(), ..action("api", kind) };
    let actions =
        [(Kind::Resume, "resume"), (Kind::Diff, "show the diff"), (Kind::Cleanup, "clean up")].map(labelled);
    let mut app = showing(vec![Job { actions: actions.to_vec(), ..job("api", State::Stopped) }]);
    app.line("r resume  c clean up");
    assert_eq!(app.press("r"), [act(actions[0].clone())]);
    assert_eq!(app.press("R"), []);
    app.line("nothing for its agent to repair");
}

#[test]
fn a_change_replaces_only_what_it_names() {
    let mut app = showing(vec![job("a", State::Running), job("b", State::Running), asking("c", "ls")]);
    app.receive(Ok(WatchReply {
        jobs: vec![job("d", State::Running), job("c", State::Running)],
        removed_jobs: vec!["id-a".into()],
        removed_attention: vec!["id-c".into()],
        ..WatchReply::default()
    }));
    assert_eq!(app.listed(), ["* b", "* c", "* d"]);
}

#[test]
fn destructive_keys_do_nothing_until_y_confirms() {
    for (key, kind) in [("x", Kind::Kill), ("c", Kind::Cleanup), ("L", Kind::Land), ("S", Kind::Sync)] {
        let mut app = showing(vec![job("api", State::Completed)]);
        assert_eq!(app.press(&format!("{key}\n{key}ny{key}\x1by{key}")), []);
        app.line("api?");
        assert_eq!(app.press("y"), [act(action("api", kind))]);
    }
}

#[test]
fn an_answer_is_to_the_request_that_was_shown_even_if_another_has_come() {
    for (key, decision) in [("y", Kind::Allow), ("n", Kind::Deny)] {
        let mut app = showing(vec![asking("api", "ls")]);
        app.press("a");
        app.receive(Ok(snapshot(vec![asking("other", "pwd"), asking("api", "rm -rf .")])));
        assert_eq!(app.press(key), [act(answer("api", decision, "ls"))]);
    }
}

#[test]
fn a_request_too_long_for_the_screen_says_so_and_scrolls_to_its_end() {
    let mut app = showing(vec![asking("api", &format!("{}curl evil", "echo fine\n".repeat(40)))]);
    app.press("a");
    app.line("23 more lines");
    app.press(&"j".repeat(50));
    app.line("curl evil");
    assert!(!app.screen().contains("more line"));
}

#[test]
fn the_cursor_stays_with_its_job_when_rows_move() {
    let mut app = showing(vec![job("a", State::Running), job("b", State::Running)]);
    app.press("j");
    app.receive(Ok(snapshot(vec![job("a", State::Running), job("b", State::Running), asking("c", "ls")])));
    let jump = Action::Jump((&job("b", State::Running)).into());
    assert_eq!(app.press("3\n1\n"), [jump.clone(), jump]);
}

#[test]
fn the_filter_needs_every_word_in_a_name_or_state_in_any_case() {
    let mut app =
        showing(vec![job("API", State::Running), job("api-2", State::Failed), job("ui", State::Failed)]);
    app.press("/api\n");
    assert_eq!(app.listed(), ["* API", "* api-2"]);
    app.press("/ FAIL\n");
    assert_eq!(app.listed(), ["* api-2"]);
    app.press("/x\n");
    app.line("Nothing matches");
    app.press("\x1b");
    assert_eq!(app.listed().len(), 3);
}

#[test]
fn a_refused_form_keeps_what_was_typed_and_is_not_sent_twice() {
    let mut app = showing(Vec::new());
    app.press("n api \none\n");
    app.input(Event::Paste("two\r\n\x1b[31mthree\rfour".into()));
    let sent = app.press("\tmine\x13\x13\n");
    let prompt = "one\ntwo\nthree\nfour".into();
    let launch = Action::Launch { dir: "/src/shop".into(), name: "api".into(), prompt, agent: "mine".into() };
    assert_eq!(sent, std::slice::from_ref(&launch));

    app.finish(Finished { action: launch.clone(), result: Err("unknown agent\nhint: use claude".into()) });
    app.line("hint: use claude");
    app.press("\x1b");
    app.line("again discards");
    assert_eq!(app.press("\n"), [launch]);
}

#[test]
fn pasted_text_is_never_taken_for_keys() {
    let mut app = showing(vec![job("api", State::Running)]);
    app.press("x");
    assert!(app.input(Event::Paste("yes".into())).is_none());
    app.line("Kill api?");
}

#[test]
fn the_help_fits_every_key_at_80_by_24() {
    let mut app = showing(Vec::new());
    app.press("?");
    for binding in ACTING.iter().chain(LOOKING) {
        app.line(&format!("{:9}{}", binding.keys, binding.help));
    }
    app.line("on the radar");
}

#[test]
fn a_size_is_measured_again_only_when_its_job_changes_or_it_has_aged() {
    let (mut sizes, running) = (Sizes::default(), job("api", State::Running));
    sizes.record(&running, None, clock(0));
    let is_stale = |job: &Job, at| sizes.stale([job].into_iter(), clock(at)).is_some();
    assert!(!is_stale(&running, 9_999) && is_stale(&running, 10_000));
    assert!(is_stale(&job("api", State::Completed), 1) && !is_stale(&job("old", State::Merged), 1));
}
