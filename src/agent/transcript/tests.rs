use std::{fs, io::Write};

use serde_json::{Value, json};

use super::*;

fn append(path: &Path, entries: &[Value]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    entries.iter().for_each(|entry| writeln!(file, "{entry}").unwrap());
}

fn reply(id: &str, output: u64) -> Value {
    let usage = json!({"input_tokens": 100, "output_tokens": output, "cache_read_input_tokens": 7});
    json!({"type": "assistant", "message": {"id": id, "usage": usage}})
}

#[test]
fn a_reply_counts_once_and_a_sub_agents_counts_too() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.jsonl");
    let mut transcript = Transcript::new(TranscriptFormat::Claude, path.clone(), &Env::default());
    assert_eq!(transcript.read(Time(0)), Reading::default());

    let huge = json!({"type": "user", "image": "x".repeat(5 << 20)});
    append(&path, &[reply("a", 1), reply("a", 5), huge, reply("b", 10)]);
    let error = json!({"type": "assistant", "isApiErrorMessage": true, "error": "server_error"});
    append(&folder.path().join("s/subagents/agent-1.jsonl"), &[reply("a", 5), reply("c", 20), error]);
    let last = reply("d", 1).to_string();
    let mut file = File::options().append(true).open(&path).unwrap();
    write!(file, "{}", &last[..20]).unwrap();
    let usage = Usage { input: 300, output: 35, cache_read: 21, ..Usage::default() };
    assert_eq!(transcript.read(Time(0)), Reading { usage, ..Reading::default() });

    writeln!(file, "{}", &last[20..]).unwrap();
    assert_eq!(transcript.read(Time(0)).usage.input, 400);

    append(&folder.path().join("s/subagents/workflows/run/agent-2.jsonl"), &[reply("e", 1)]);
    assert_eq!(transcript.read(Time(0)).usage.input, 500);
}

#[test]
fn a_codex_limit_takes_its_reset_from_the_window_that_is_spent_and_ends_with_the_next_turn() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("2026/12/28/own.jsonl");
    let event = |payload| json!({"type": "event_msg", "payload": payload});
    let used = |id| {
        let usage = json!({"input_tokens": 30, "cached_input_tokens": 20, "output_tokens": 1});
        json!({"type": "token_usage_record", "payload": {"response_id": id, "usage": usage}})
    };
    let windows = json!({
        "primary": {"used_percent": 100.0, "window_minutes": 300, "resets_at": 50},
        "secondary": {"used_percent": 40.0, "window_minutes": 10080, "resets_at": 900},
    });
    let error =
        json!({"message": "You’ve hit your usage limit.", "codex_error_info": "usage_limit_exceeded"});
    append(&path, &[json!({"payload": {"id": "own"}}), used("a")]);
    append(&path, &[event(json!({"type": "token_count", "rate_limits": windows}))]);
    append(&path, &[event(json!({"type": "task_complete", "error": error}))]);
    let child = json!({"payload": {"source": {"subagent": {"thread_spawn": {"parent_thread_id": "own"}}}}});
    append(&folder.path().join("2026/12/29/child.jsonl"), &[child, used("a"), used("b")]);
    append(&folder.path().join("2026/12/29/other.jsonl"), &[json!({"payload": {"id": "other"}}), used("c")]);

    let mut transcript = Transcript::new(TranscriptFormat::Codex, path.clone(), &Env::default());
    let reading = transcript.read(Time(0));
    assert_eq!(reading.error.unwrap().fault.resets_at, Some(Time(50_000)));
    assert_eq!((reading.usage.input, reading.usage.cache_read), (20, 40));
    assert_eq!(reading.quotas.iter().map(|quota| &quota.window).collect::<Vec<_>>(), ["5h", "7d"]);

    append(&path, &[event(json!({"type": "task_started"}))]);
    assert_eq!(transcript.read(Time(0)).error, None);
}

#[test]
fn a_reset_that_codex_tells_only_in_words_is_read_in_the_agents_time_zone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("own.jsonl");
    let env = Env::inherit([("TZ".to_owned(), "JST-9".to_owned())]);
    let mut transcript = Transcript::new(TranscriptFormat::Codex, path.clone(), &env);
    for (when, minutes) in [("9:35 PM", 12 * 60 + 36), ("Jan 2nd, 1970 9:00 AM", 24 * 60 + 1)] {
        let error = json!({"message": format!("You’ve hit your usage limit. Try again at {when}.")});
        append(&path, &[json!({"type": "event_msg", "payload": {"type": "task_complete", "error": error}})]);
        assert_eq!(transcript.read(Time(0)).error.unwrap().fault.resets_at, Some(Time(minutes * 60_000)));
    }
}
