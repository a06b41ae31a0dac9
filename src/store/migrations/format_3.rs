//! Format 3 has a gate of named checks in place of one test command, projects in folders, and a result for each check.
//!
//! A command that was detected becomes a detected gate. Earlier runs have no results, so their trees are tested again.

use rusqlite::Transaction;
use serde_json::{Value, json};

use super::{Fallible, rewrite_documents};

const TABLES: &str = "
    CREATE TABLE check_results (
        run TEXT NOT NULL, git_dir TEXT NOT NULL, key TEXT NOT NULL, candidate TEXT NOT NULL, tree TEXT NOT NULL,
        doc TEXT NOT NULL
    );
    CREATE INDEX check_results_by_run ON check_results (run);
    CREATE INDEX check_results_by_check ON check_results (git_dir, key);
";

pub fn migrate(tx: &Transaction) -> Fallible<()> {
    tx.execute_batch(TABLES)?;
    rewrite_documents(tx, "jobs", |document| Ok(job(document)))?;
    rewrite_documents(tx, "trash", |entry| Ok(entry.get_mut("job").and_then(job)))?;
    rewrite_documents(tx, "plans", |plan| {
        plan.pointer_mut("/ticket/arrival").and_then(arrival);
        Ok(plan.get_mut("settings").and_then(settings))
    })?;
    rewrite_documents(tx, "test_runs", |run| Ok(set(run, "checks", json!([]))))
}

/// `None` if the value is no object.
fn set(object: &mut Value, key: &str, value: Value) -> Option<()> {
    object.as_object_mut()?.insert(key.to_owned(), value);
    Some(())
}

fn job(job: &mut Value) -> Option<()> {
    job.pointer_mut("/ticket/arrival").and_then(arrival);
    for list in ["/landing/arrivals", "/pending/Merge/arrivals"] {
        for one in job.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            arrival(one);
        }
    }
    settings(job.pointer_mut("/spec/settings")?)
}

fn arrival(arrival: &mut Value) -> Option<()> {
    set(arrival, "left_out", json!([]))
}

fn settings(settings: &mut Value) -> Option<()> {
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
    set(setup, "replaces_installs", (has_commands && !installs).into())
}
