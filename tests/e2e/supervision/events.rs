//! The journal: cursors, declared coverage, filters, and the hand-over from replay to live.

use serde_json::Value;

use super::scripted::{Puppet, sandbox};
use crate::sandbox::{Fields, Sandbox, eventually, eventually_shows};

fn events(sb: &Sandbox, args: &[&str]) -> Vec<Value> {
    sb.mission(["--json", "events"].iter().chain(args)).json_lines()
}

fn seqs(events: &[Value]) -> Vec<u64> {
    let real = events.iter().filter(|event| event["kind"] != "coverage");
    real.map(|event| event.text("seq").parse().unwrap()).collect()
}

fn database(sb: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sb.state.join("mission.db")).unwrap()
}

/// A stream with this cursor declares that coverage, sends nothing else, and closes.
#[track_caller]
fn assert_uncovered(sb: &Sandbox, after: &str, coverage: &str) {
    let output = sb.mission(["--json", "events", "--after", after, "--follow"]);
    let sent: Vec<_> = output.json_lines().iter().map(|event| event["coverage"].clone()).collect();
    assert_eq!((sent, output.code), (vec![coverage.into()], 1));
}

#[test]
fn a_cursor_outlives_a_restart_and_a_history_that_does_not_cover_it_is_declared_first() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Start"]);
    let cursor = *seqs(&events(&sb, &[])).last().unwrap();
    sb.kill_daemon();
    puppet.hooks(["Prompt"]);
    let later = events(&sb, &["--after", &cursor.to_string()]);
    assert_eq!(later[0]["coverage"], "complete");
    assert_eq!(seqs(&later)[0], cursor + 1);
    // The idle job's work is read in the background, and the event for that may come first.
    let activities = later.iter().filter(|event| event["kind"] == "job.activity");
    assert_eq!(activities.map(|event| event.text("value")).collect::<Vec<_>>(), ["working"]);
    puppet.hooks(["Stop"]);

    for damage in ["UPDATE events SET doc = 'x' WHERE seq = 4", "DELETE FROM events WHERE seq = 4"] {
        sb.mission(["daemon", "stop"]).ok();
        database(&sb).execute(damage, []).unwrap();
        assert_uncovered(&sb, "1", "unavailable");
        assert_eq!(events(&sb, &["--after", "4"])[0]["coverage"], "complete", "{damage}");
    }

    sb.mission(["daemon", "stop"]).ok();
    database(&sb).execute("DELETE FROM events WHERE seq <= 3", []).unwrap();
    assert_uncovered(&sb, "1", "history_lost");
    assert_uncovered(&sb, "999999", "cursor_ahead");
    assert_eq!(events(&sb, &["--after", "4"])[0]["coverage"], "complete");

    let last = *seqs(&events(&sb, &[])).last().unwrap();
    sb.mission(["daemon", "stop"]).ok();
    database(&sb).execute("DELETE FROM events", []).unwrap();
    assert_uncovered(&sb, "1", "history_lost");
    puppet.hooks(["Prompt"]);
    assert!(seqs(&events(&sb, &[]))[0] > last);
}

#[test]
fn filters_choose_by_kind_job_and_repository_also_among_the_trains_events() {
    let sb = sandbox();
    for name in ["a", "b"] {
        Puppet::launch(&sb, name).hooks(["Prompt", "Stop"]);
    }
    let elsewhere = sb.init_repo("elsewhere");
    sb.mission_call(["launch", "a", "$ true"]).dir(elsewhere).run().ok();
    let chosen = events(&sb, &["--after", "0", "--kind", "job.a*", "--job", "a"]);
    let values: Vec<_> =
        chosen[1..].iter().map(|event| (event.text("jobName"), event.text("value"))).collect();
    assert_eq!(values, [("a", "working"), ("a", "done"), ("a", "input_required")]);
    sb.mission(["events", "--kind", "job.["]).refused("BAD_REQUEST");

    for name in ["c", "d"] {
        sb.mission(["launch", name, &format!("touch {name}"), "--agent", "shell", "--land"]).ok();
        sb.await_state(name, "merged");
    }

    let about_c = sb.mission(["events", "--json", "--kind", "train.*", "--job", "c"]).json_lines();
    let messages: Vec<_> = about_c.iter().map(|event| event.text("message")).collect();
    assert_eq!(messages, ["c on main", "c on main", "main took c"]);
}

#[test]
fn streams_opened_amid_changes_have_no_gap_and_no_duplicate_across_a_resume_and_a_restart() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    let open = |_| {
        let stream = sb.spawn(["--json", "events", "--after", "0", "--follow"]);
        puppet.hooks(["Prompt", "Stop", "Prompt", "Stop"]);
        stream
    };
    let streams: Vec<_> = (0..5).map(open).collect();
    sb.mission(["kill", "a"]).ok();
    sb.mission(["resume", "a"]).ok();
    sb.kill_daemon();
    puppet.hooks(["Prompt", "Fail"]);
    for stream in streams {
        eventually_shows("turn failed", || stream.stdout());
        eventually("the line is whole", || stream.stdout().ends_with('\n'));
        let got: Vec<Value> =
            stream.stdout().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        // Reading the job's work may add an event at any moment.
        let got = seqs(&got);
        let all = seqs(&events(&sb, &[]));
        assert_eq!(got, all[..got.len()]);
    }
}
