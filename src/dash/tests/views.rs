//! What each view shows.

use ratatui::style::Color;

use super::*;
use crate::{
    dash::{preview::Content, sizes::Size},
    proto::{PullRequest, Report, TestRun, Train, run_result},
};

/// The views, and each dialog over one of them.
const EVERY_SCREEN: [&str; 11] = ["1", "2", "3", "1z", "2z", "?", "a", "s", "n", "x", "/j"];

fn crowd() -> Vec<Job> {
    let states = [State::Running, State::Completed, State::Merging, State::WaitingDeps, State::Merged];
    let one = |number: usize| Job {
        stage: number as i32 % 5 + 1,
        ..member(
            &format!("job-{number:03}"),
            states[number % 5],
            &[&*format!("job-{:03}", number / 3)][..number.min(1)],
        )
    };
    (0..199).map(one).chain([Job { plan_id: "plan".into(), ..asking("job-199", "rm -rf build") }]).collect()
}

#[test]
fn each_view_says_so_when_it_is_empty() {
    let mut app = showing(Vec::new());
    for (key, words) in
        [("1", "No jobs yet"), ("2", "No active plan"), ("2", "Nothing is queued"), ("3", "Waiting 0")]
    {
        app.press(key);
        app.line(words);
        assert_eq!(app.press("jklhGaxy\nsLycy"), []);
    }
}

#[test]
fn of_200_jobs_the_one_that_needs_a_person_is_first_and_only_those_on_screen_are_measured() {
    let mut app = showing(crowd());
    assert!(app.screen().lines().nth(3).unwrap().contains("▌◆ job-199"), "{}", app.screen());
    app.line("1 of 200");
    assert_eq!(app.draw(80, 24).1.len(), app.screen().matches(" 4m ").count());
    app.press("G");
    app.line("▌✓ job-194");
    app.line("200 of 200");
}

#[test]
fn every_one_of_200_jobs_can_be_reached_in_the_plan_and_on_the_board() {
    for (view, columns) in [("2g", 1), ("3hhhhg", 5)] {
        let (mut app, mut reached) = (showing(crowd()), std::collections::HashSet::new());
        app.press(view);
        for _ in 0..columns {
            for _ in 0..=200 / columns + 1 {
                if let Some(name) = app.selected_job().map(|job| job.name.clone()) {
                    let screen = app.screen();
                    assert!(
                        screen.lines().any(|line| line.contains(&name) && line.contains(['▌', '┃'])),
                        "{screen}"
                    );
                    reached.insert(name);
                }
                app.press("j");
            }
            app.press("lg");
        }
        assert_eq!(reached.len(), 200);
    }
}

#[test]
fn a_row_has_state_activity_progress_size_radar_and_age_at_80_columns() {
    let report = Report { message: "adding routes".into(), progress: Some(60), ..Report::default() };
    let api = Job {
        report: Some(report),
        radar: vec!["will conflict with main".into()],
        ..job("api", State::Running)
    };
    let mut app = showing(vec![api.clone()]);
    app.sizes.record(&api, Some(Size { files: 2, added: 120, removed: 7 }), clock(0));
    let words = app.line("▌").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words, "│▌● api working adding routes 60% +120 -7 ▲ 4m │");
    app.line("▲ will conflict with main");
}

#[test]
fn a_family_stays_together_and_rises_with_its_most_urgent_member() {
    let child = |of: &str, job: Job| Job { parent: format!("id-{of}"), ..job };
    let app = showing(vec![
        job("other", State::Running),
        job("lead", State::Running),
        child("lead", job("first", State::Running)),
        child("lead", job("second", State::Running)),
        child("second", asking("grandchild", "ls")),
        child("gone", job("orphan", State::Running)),
    ]);
    assert_eq!(
        app.listed(),
        ["* lead", "├─* second", "│ ╰─* grandchild", "╰─* first", "* other", "* orphan"]
    );
}

#[test]
fn the_graph_joins_each_job_to_all_that_it_depends_on() {
    let needs: [(&str, &[&str]); 5] = [
        ("e2e", &["api", "ui"]),
        ("schema", &[]),
        ("api", &["schema"]),
        ("ui", &["schema"]),
        ("docs", &["api"]),
    ];
    let mut app = showing(needs.map(|(name, needs)| member(name, State::Queued, needs)).into());
    app.press("2");
    assert_eq!(app.listed(), ["*     schema", "├─*   api", "│ ├─* docs", "* │   ui", "*─╯   e2e"]);
}

#[test]
fn the_train_shows_its_slots_queue_verdicts_and_log() {
    let run = |id: &str, job: &str| TestRun {
        id: id.into(),
        jobs: vec![job.into()],
        slot: 1,
        started_at: stamp(-12),
        ..TestRun::default()
    };
    let queue = vec!["api".into(), "ui".into()];
    let train = Train {
        target: "main".into(),
        queue,
        queue_length: 2,
        slot_count: 2,
        slots: vec![run("2", "api")],
        ..Train::default()
    };
    let verdicts = vec![TestRun { result: run_result::Enum::Failed.into(), ..run("1", "docs") }];
    let mut app = showing(Vec::new());
    app.receive(Ok(WatchReply {
        trains_changed: true,
        trains: vec![train],
        verdicts,
        ..WatchReply::default()
    }));
    app.press("2");
    app.preview.content = Content::screen(&format!("{}the last line\n", "earlier\n".repeat(100)));
    assert!(app.line("⇢ slot 1  api").contains("12s"));
    for words in ["free    1 slot", "queue   api, ui", "✗ failed  docs", "Test log api", "the last line"] {
        app.line(words);
    }
}

#[test]
fn a_ready_card_goes_back_to_review_at_exactly_300_seconds_with_no_event() {
    let pull_request =
        PullRequest { refreshed_at: stamp(0), ready_until: stamp(300), ..PullRequest::default() };
    let ready = Job {
        stage: Stage::ReadyToMerge.into(),
        pull_request: Some(pull_request),
        ..job("api", State::Completed)
    };
    let mut app = showing(vec![ready]);
    app.press("3");
    let column = |app: &App| app.line("┃⚑ api").chars().position(|c| c == '┃').unwrap() / 16;
    app.advance(clock(299_999));
    assert_eq!((column(&app), app.until_stale()), (3, Duration::from_millis(1)));
    app.advance(clock(300_000));
    assert_eq!((column(&app), app.until_stale()), (2, Duration::from_secs(1)));
    app.line("In review 1");
}

#[test]
fn hostile_text_shows_as_plain_text_on_every_screen() {
    let (name, message) = ("#(id)\x1b[31m'\"#{x}", "#(a)\x1b[2J\x1b]0;t\x07\r\u{9b}31m\x08\u{202e}!");
    let mut hostile = Job { plan_id: "plan".into(), radar: vec![message.into()], ..asking(name, message) };
    (hostile.branch, hostile.agent, hostile.repository) = (message.into(), message.into(), message.into());
    for keys in EVERY_SCREEN {
        let mut news = snapshot(vec![hostile.clone()]);
        news.plans[0].name = message.into();
        let mut app = showing(Vec::new());
        app.receive(Ok(news));
        app.press(keys);
        app.preview.content = Content::screen(message);
        let screen = app.screen_of(120, 40);
        assert!(
            !screen.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
            "{keys}: {screen:?}"
        );
        if ["1", "2", "3", "a", "s", "x"].contains(&keys) {
            assert!(screen.contains("#(id)'\"#{x}") && screen.contains("#(a)"), "{keys}:\n{screen}");
        }
    }
}

#[test]
fn wide_characters_keep_the_columns_in_line() {
    let names = ["plain", "検索機能を追加するためのとても長い名前", "🚀 ship"];
    let mut app = showing(names.map(|name| member(name, State::Running, &[])).into());
    for view in ["1", "2"] {
        app.press(view);
        let start = |name| Span::from(app.line(name).split("working").next().unwrap()).width();
        assert_eq!([start("検索"), start("🚀")], [start("plain"); 2], "{}", app.screen());
        assert!(app.line("検索").contains('…') && app.line("検索").ends_with('│'));
    }
}

#[test]
fn every_screen_draws_at_any_size_in_the_terminals_own_colours() {
    use Color::*;
    for keys in EVERY_SCREEN {
        let mut app = showing(crowd());
        app.press(keys);
        for (columns, rows) in [(0, 0), (1, 1), (9, 4), (30, 7), (5, 40), (200, 3), (80, 24), (250, 70)] {
            for cell in app.draw(columns, rows).0.content {
                assert!(
                    cell.bg == Reset && [Reset, Red, Green, Yellow, Blue, Magenta, Cyan].contains(&cell.fg),
                    "{cell:?}"
                );
            }
        }
    }
}

#[test]
fn the_preview_keeps_a_panes_colours_and_colours_a_diff() {
    let colour_of = |app: &App, symbol| {
        app.draw(80, 24).0.content.iter().find(|cell| cell.symbol() == symbol).unwrap().fg
    };
    let mut app = showing(vec![job("api", State::Running)]);
    app.preview.content = Content::screen("\x1b[38;5;208mα\x1b[m β\n");
    assert_eq!([colour_of(&app, "α"), colour_of(&app, "β")], [Color::Indexed(208), Color::Reset]);
    app.press("d");
    app.preview.content = Content::diff("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- α\n+++ β\n");
    assert_eq!([colour_of(&app, "α"), colour_of(&app, "β")], [Color::Red, Color::Green]);
}

#[test]
fn losing_the_daemon_is_said_and_the_last_state_stays() {
    let mut app = showing(vec![job("api", State::Running)]);
    app.receive(Err("cannot reach the daemon".into()));
    for words in ["reconnecting", "cannot reach the daemon", "● api"] {
        app.line(words);
    }
    app.receive(Ok(snapshot(Vec::new())));
    assert!(!app.screen().contains("reconnecting"));
}
