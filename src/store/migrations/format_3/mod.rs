//! Format 3 has a gate of named checks in place of one test command, a result for each check, a job in parts,
//! and a table of pull requests. It also spells out what formats 1 and 2 left to defaults.
//!
//! A command that was detected becomes a detected gate. Earlier runs have no results, so their trees are tested again.

mod job;

use rusqlite::{Transaction, params};
use serde_json::{Value, json};

use super::rewrite_documents;
use crate::store::Fallible;

const TABLES: &str = "
    CREATE TABLE check_results (
        run TEXT NOT NULL, git_dir TEXT NOT NULL, key TEXT NOT NULL, candidate TEXT NOT NULL, tree TEXT NOT NULL,
        doc TEXT NOT NULL
    );
    CREATE INDEX check_results_by_run ON check_results (run);
    CREATE INDEX check_results_by_check ON check_results (git_dir, key);
    CREATE TABLE pull_requests (url TEXT PRIMARY KEY, doc TEXT NOT NULL);
";

const RENAMED: [(&str, &str); 6] = [
    ("allowance", "budget_use"),
    ("arrival", "target_move"),
    ("arrivals", "moves"),
    ("clearance", "removal"),
    ("is_spoilt", "needs_rebuild"),
    ("wording", "messages"),
];

/// The user has chosen the keys under these, so they say nothing about the kind of object.
const FOREIGN: [&str; 5] = ["agent", "reviewer", "fallback", "to", "sessions"];

pub fn migrate(tx: &Transaction) -> Fallible<()> {
    tx.execute_batch(TABLES)?;
    let defaults = defaults();
    let owner = |document: &mut Value, settings_at: &str| -> Fallible<Option<()>> {
        complete(document, &defaults);
        if let Some(url) = document["pull_request"]["url"].as_str().map(str::to_owned) {
            let known = document["pull_request"].to_string();
            tx.execute("REPLACE INTO pull_requests VALUES (?, ?)", params![url, known])?;
            document["pull_request"] = url.into();
        }
        Ok(document.pointer_mut(settings_at).and_then(settings))
    };
    let job = |job: &mut Value| Ok(owner(job, "/spec/settings")?.and_then(|()| job::regroup(job)));
    // The trash comes first, as its copy of a pull request is the oldest.
    rewrite_documents(tx, "trash", |entry| entry.get_mut("job").map_or(Ok(None), job))?;
    rewrite_documents(tx, "jobs", job)?;
    rewrite_documents(tx, "plans", |plan| owner(plan, "/settings"))?;
    rewrite_documents(tx, "attempts", |attempt| {
        complete(attempt, &defaults);
        Ok(Some(()))
    })?;
    rewrite_documents(tx, "test_runs", |run| {
        let added = [("scope", json!("Whole")), ("is_trial", json!(false))].into_iter();
        let lists = ["checks", "failed_tests", "flaky_tests"].map(|key| (key, json!([])));
        Ok(added.chain(lists).try_for_each(|(key, value)| set(run, key, value)))
    })
}

/// For each kind of object: a key that only it has, and the values that it may lack.
fn defaults() -> Value {
    let no_caps = json!({"tokens": null, "cost": null, "time": null});
    let seconds = |count: u64| json!({"secs": count, "nanos": 0});
    let budget_use = json!({"budget": no_caps, "worked": seconds(0)});
    json!({
        "asked": {"pushes": [], "awaits_catch_up": false},
        "automatic": {"at_dialog": false},
        "depends_on": {"plan_name": ""},
        "ended": {"limits": 0, "faults": 0},
        "ended_by_screen": {"bells": 0, "has_left_work": false},
        "from_hook": {"details": {}},
        "integration": {"synced": [], "budget_use": budget_use},
        "log_tail": {"is_about_message": false, "tests": []},
        "nudged": {
            "attempts": [], "ejected_paths": [], "deliveries": [], "open_prompts": [], "budget_use": budget_use,
            "meter": {"sessions": {}, "quotas": [], "quotas_at": 0},
            "review_record": {"read_after": [0, 0], "drafts": [], "rounds": 0},
        },
        "opening": {"is_falling_asleep": false},
        "provided": {"services": [], "virtualenvs": [], "warnings": [], "is_marked": false, "removal": "NotYet"},
        "radar_tells": {
            "history": "merge", "resolve": [], "land_as": "local", "auto_cleanup": false,
            "review": {"paths": [], "rounds": 0},
            "pr": {"follow": false, "rounds": 3, "trust": [], "merge": false, "interval": seconds(60)},
            "unattended": {
                "sandbox": false, "fallback": [], "budget": no_caps, "max_waiting": 0, "back_off": seconds(15),
                "wakes_lead": true,
            },
        },
        "resolved": {"left_out": []},
        "rewordings": {"fast_forwards": false},
        "taken": {"moves": []},
        "touch_set": {"fallback": []},
        "withheld": {"known_checks": []},
    })
}

/// Renames keys and fills in defaults, at any depth.
fn complete(value: &mut Value, defaults: &Value) {
    value.as_array_mut().into_iter().flatten().for_each(|item| complete(item, defaults));
    let Some(object) = value.as_object_mut() else { return };
    for (old, new) in RENAMED {
        if let Some(moved) = object.remove(old) {
            object.insert(new.to_owned(), moved);
        }
    }
    let lacking: Vec<_> = object.keys().filter_map(|key| defaults[key].as_object()).flatten().collect();
    for (key, default) in lacking {
        object.entry(key).or_insert(default.clone());
    }
    // A ticket has no key of its own.
    if object.contains_key("place") && object.contains_key("commit") {
        object.entry("bases").or_insert(json!([]));
        object.insert("repeats".to_owned(), json!([]));
        object.insert("tests_target".to_owned(), json!(false));
    }
    // Nor has a concern.
    if ["kind", "path", "message"].iter().all(|key| object.contains_key(*key)) {
        object.insert("is_secret".to_owned(), false.into());
    }
    for (_, inner) in object.iter_mut().filter(|(key, _)| !FOREIGN.contains(&key.as_str())) {
        complete(inner, defaults);
    }
}

/// `None` if the value is no object.
fn set(object: &mut Value, key: &str, value: Value) -> Option<()> {
    object.as_object_mut()?.insert(key.to_owned(), value);
    Some(())
}

fn settings(settings: &mut Value) -> Option<()> {
    // The limit is now read from the config as it is.
    set(settings, "max_jobs", Value::Null)?;
    set(settings.get_mut("unattended")?, "sleep_after", json!({"secs": 1800, "nanos": 0}))?;
    let recipe = settings.get_mut("recipe")?.as_object_mut()?;
    let command = recipe.remove("command")?;
    let commands = Vec::from_iter(command.as_str().filter(|command| !command.trim().is_empty()));
    let checks = if recipe.remove("detected")? == true {
        json!({"Detected": {"at_start": commands}})
    } else {
        let written = commands.iter().map(|run| json!({"name": "tests", "run": run, "dir": "", "paths": []}));
        json!({"Written": written.collect::<Vec<_>>()})
    };
    recipe.insert("checks".to_owned(), checks);
    // A slot now finds the projects in each candidate.
    setup(recipe.get_mut("setup")?)?;
    set(recipe.get_mut("setup")?, "toolchains", json!([]))?;
    setup(settings.get_mut("setup")?)
}

fn setup(setup: &mut Value) -> Option<()> {
    let has_commands = setup["commands"].as_array().is_some_and(|commands| !commands.is_empty());
    let mut toolchains = setup["toolchains"].as_array().cloned().unwrap_or_default();
    let installs = toolchains.iter().any(|toolchain| toolchain["install"].is_string());
    toolchains.iter_mut().try_for_each(|toolchain| set(toolchain, "dir", json!("")))?;
    set(setup, "toolchains", toolchains.into())?;
    set(setup, "teardown", json!([]))?;
    set(setup, "ci_services", json!([]))?;
    set(setup, "replaces_installs", (has_commands && !installs).into())
}
