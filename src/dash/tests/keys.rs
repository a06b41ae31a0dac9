//! What keys ask of the daemon, and what they must not.

use super::*;
use crate::dash::{
    action::{Finished, Response},
    keys::{ACTING, LOOKING},
    sizes::Sizes,
};

fn act(action: proto::Action) -> Request {
    with_words(action, "", &[])
}

fn launch(request: proto::LaunchRequest) -> Request {
    Request::Launch(proto::LaunchRequest { dir: "/src/shop".into(), derive_name: true, ..request }.into())
}

fn offer_choices(app: &mut App, choices: proto::ChoicesReply) {
    let action = Request::Choices { dir: "/src/shop".into() };
    app.finish(Finished { action, result: Ok(Response::Choices(choices)) });
}

fn with_question(name: &str, multiple: bool) -> Job {
    let option = |label: &str| proto::DialogOption { label: label.into(), description: "a colour".into() };
    let options = vec![option("Red"), option("Blue")];
    let dialog = proto::Dialog { text: "Which?".into(), options, multiple, ..Default::default() };
    Job {
        dialog: Some(dialog),
        actions: vec![answer(name, Kind::Answer, "Which?")],
        ..asking(name, "Which?")
    }
}

fn with_words(action: proto::Action, text: &str, options: &[u32]) -> Request {
    let request = action.to_request("/src/shop");
    Request::Act(proto::ActRequest { text: text.into(), options: options.into(), ..request }.into())
}

#[test]
fn the_footer_names_the_daemons_best_actions_and_their_keys_ask_for_them() {
    let labelled = |(kind, label): (Kind, &str)| proto::Action { label: label.into(), ..action("api", kind) };
    let actions =
        [(Kind::Resume, "resume"), (Kind::Diff, "show the diff"), (Kind::Cleanup, "clean up")].map(labelled);
    let mut app = showing(vec![Job { actions: actions.to_vec(), ..job("api", State::Stopped) }]);
    app.line("r resume  c clean up");
    assert_eq!(app.press("r"), [act(actions[0].clone())]);
}

#[test]
fn a_key_whose_action_is_not_on_offer_says_why() {
    let mut app = showing(vec![job("api", State::Stopped)]);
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
    let jump = Request::Jump((&job("b", State::Running)).into());
    assert_eq!(app.press("3\n1\n"), [jump.clone(), jump]);
}

#[test]
fn the_filter_needs_every_word_in_a_name_or_state_in_any_case() {
    let mut app =
        showing(vec![job("API", State::Running), job("api-2", State::Failed), job("ui", State::Failed)]);
    app.press("/api\n");
    assert_eq!(app.listed(), ["* api-2", "* API"]);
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
    app.press("none\n");
    app.input(Event::Paste("two\r\n\x1b[31mthree\rfour".into()));
    let sent = app.press("\t api \tmine\x13\x13\n");
    let prompt = "one\ntwo\nthree\nfour".into();
    let launch = launch(proto::LaunchRequest {
        name: "api".into(),
        prompt,
        agent: "mine".into(),
        ..Default::default()
    });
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
    let mut sizes = Sizes::default();
    let running = job("api", State::Running);
    sizes.record(&running, None, clock(0));
    let is_stale = |job: &Job, at| sizes.stale([job].into_iter(), clock(at)).is_some();
    assert!(!is_stale(&running, 9_999) && is_stale(&running, 10_000));
    assert!(is_stale(&job("api", State::Completed), 1) && !is_stale(&job("old", State::Merged), 1));
}

#[test]
fn the_form_steps_through_what_the_daemon_offers() {
    let mut app = showing(Vec::new());
    app.press("nFix it");
    let agent =
        |name: &str, model: &str| proto::AgentChoice { name: name.into(), models: vec![model.into()] };
    let agents = vec![agent("claude", "opus"), agent("codex", "mini")];
    offer_choices(
        &mut app,
        proto::ChoicesReply { agents, branches: vec!["release".into()], ..Default::default() },
    );
    assert!(app.line("Agent").contains("claude"));
    let expected = proto::LaunchRequest {
        prompt: "Fix it".into(),
        agent: "codex".into(),
        model: "mini".into(),
        base: "release".into(),
        sandbox: true,
        land: true,
        land_as: proto::land_as::Enum::Pr.into(),
        with_changes: true,
        ..Default::default()
    };
    assert_eq!(app.press("\t\t \t \t \t x\t  \t \n"), [launch(expected)]);
}

#[test]
fn a_question_is_answered_by_number_or_in_own_words() {
    let reply = |text, options| [with_words(answer("api", Kind::Answer, "Which?"), text, options)];
    let mut app = showing(vec![with_question("api", false)]);
    app.press("a");
    app.line("2  Blue: a colour");
    assert_eq!(app.press("3\n2"), reply("", &[2]));
    // The key for a message leads to the question too, as a message would not answer it.
    assert_eq!(app.press("stgreen\n"), reply("green", &[]));
}

#[test]
fn several_options_are_toggled_and_sent_together() {
    let reply = |text, options| [with_words(answer("api", Kind::Answer, "Which?"), text, options)];
    let mut app = showing(vec![with_question("api", true)]);
    assert_eq!(app.press("a2122\n"), reply("", &[1, 2]));
}

#[test]
fn an_edit_is_shown_as_a_diff_and_can_be_allowed_always_or_denied_with_a_reason() {
    let mut job = asking("api", "Edit: a.rs");
    job.actions.push(answer("api", Kind::AllowAlways, "Edit: a.rs"));
    job.dialog = job.dialog.map(|open| proto::Dialog {
        diff: "-old\n+new".into(),
        always: "all edits".into(),
        ..open
    });
    let mut app = showing(vec![job]);
    app.press("a");
    for words in ["-old", "+new", "Always: all edits"] {
        app.line(words);
    }
    assert_eq!(app.press("aA"), [act(answer("api", Kind::AllowAlways, "Edit: a.rs"))]);
    assert_eq!(
        app.press("arnot there\n"),
        [with_words(answer("api", Kind::Deny, "Edit: a.rs"), "not there", &[])]
    );
}

#[test]
fn after_an_answer_comes_its_next_question_or_the_next_job_that_waits() {
    let mut app = showing(vec![asking("api", "ls"), job("busy", State::Running), asking("ui", "pwd")]);
    let answered = |app: &mut App, job: Job| {
        let result = Ok(Response::Answered { job: job.into(), said: "Allowed".into() });
        app.finish(Finished { action: act(action("api", Kind::Allow)), result });
    };
    answered(&mut app, with_question("api", false));
    app.line("1  Red");
    app.press("\x1b");
    answered(&mut app, job("api", State::Running));
    assert_eq!(app.selected_job().unwrap().name, "ui");
}

#[test]
fn marked_jobs_are_confirmed_once_and_one_that_asks_for_a_review_is_left_out() {
    let done = |name| Job { actions: vec![action(name, Kind::Land)], ..job(name, State::Completed) };
    let mut app = showing(vec![done("a"), done("b"), done("c"), Job { needs_review: true, ..done("d") }]);
    assert_eq!(app.press(" j  L"), []);
    app.line("Land 2 jobs?");
    app.line("Left out: d");
    assert_eq!(
        app.press("y"),
        [Request::ActOnEach(["a", "c"].map(|name| act(action(name, Kind::Land))).into())]
    );
    assert!(app.marked.is_empty());
}

#[test]
fn a_key_of_the_users_own_takes_the_place_of_a_built_in_one() {
    let mut app = showing(vec![job("api", State::Running)]);
    let own = proto::DashboardKey { key: "x".into(), run: "lazygit".into(), window: true };
    offer_choices(&mut app, proto::ChoicesReply { dashboard_keys: vec![own], ..Default::default() });
    let [Request::Enter { command, in_window: true, .. }] = &app.press("x")[..] else {
        panic!("{}", app.screen())
    };
    assert_eq!(command.last().unwrap(), "lazygit");
    app.press("?");
    app.line("x        lazygit");
}

#[test]
fn finished_work_is_listed_above_work_that_is_running() {
    let jobs = [
        ("old", State::Merged),
        ("next", State::Queued),
        ("busy", State::Running),
        ("read", State::Completed),
    ];
    let app = showing(jobs.map(|(name, state)| job(name, state)).into());
    assert_eq!(app.listed(), ["* read", "* busy", "* next", "* old"]);
}
