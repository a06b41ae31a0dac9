//! Format 2 keeps a job's attempts, stores each agent's definition once, says who raised a notice, and has a pull
//! request's facts in words of its own.
//!
//! Format 1 knew only a job's latest attempt, so its history starts with that one.

use rusqlite::{Transaction, params};
use serde_json::{Value, json};

use super::{Fallible, rewrite_documents};

const TABLES: &str = "
    -- A definition has several kilobytes, and a job's document is written at each of its hooks.
    CREATE TABLE agents (id INTEGER PRIMARY KEY, doc TEXT NOT NULL UNIQUE);
    CREATE TABLE attempts (job TEXT NOT NULL, number INTEGER NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (job, number));
    CREATE TABLE unreadable (source TEXT NOT NULL, id TEXT NOT NULL, doc BLOB, cause TEXT NOT NULL, since INTEGER NOT NULL);

    ALTER TABLE trash ADD COLUMN saved INTEGER;
    UPDATE trash SET saved = doc ->> 'saved' WHERE json_valid(doc);
    CREATE INDEX trash_by_age ON trash (saved);
";

pub fn migrate(tx: &Transaction) -> Fallible<()> {
    tx.execute_batch(TABLES)?;
    rewrite_documents(tx, "jobs", |job| {
        name_notice_source(job);
        translate_facts(job);
        let attempt = latest_attempt(job);
        let id = job["id"].as_str().map(str::to_owned);
        let (Some(id), Some(agent)) = (id, job.pointer_mut("/spec/agent")) else { return Ok(None) };
        let definition = agent.to_string();
        tx.execute("INSERT OR IGNORE INTO agents (doc) VALUES (?)", [&definition])?;
        *agent = tx
            .query_row("SELECT id FROM agents WHERE doc = ?", [definition], |row| row.get::<_, i64>(0))?
            .into();
        if let Some(attempt) = attempt {
            let row = params![id, attempt["number"].as_i64(), attempt.to_string()];
            tx.execute("INSERT INTO attempts VALUES (?, ?, ?)", row)?;
        }
        Ok(Some(()))
    })?;
    rewrite_documents(tx, "plans", |plan| Ok(translate_facts(plan)))?;
    // A job in the trash keeps its agent and its attempts in its own document.
    rewrite_documents(tx, "trash", |entry| {
        let Some(job) = entry.get_mut("job").filter(|job| job.is_object()) else { return Ok(None) };
        name_notice_source(job);
        translate_facts(job);
        job["attempts"] = latest_attempt(job).into_iter().collect();
        Ok(Some(()))
    })
}

/// In format 1, only a notice's first words told who had raised it.
fn name_notice_source(job: &mut Value) {
    let Some(notice) = job.get_mut("notice").filter(|notice| notice.is_object()) else { return };
    let source = match notice["reason"].as_str().unwrap_or_default() {
        reason if reason.starts_with("radar: ") => "radar",
        reason if reason.starts_with("it has shown no sign of life") => "silence",
        _ => "job",
    };
    notice["source"] = source.into();
}

/// Format 1 had only GitHub's words for them. `None` if there are no facts.
fn translate_facts(owner: &mut Value) -> Option<()> {
    let facts = owner.pointer_mut("/pull_request/facts/0").filter(|facts| facts.is_object())?;
    let word = |key: &str| facts[key].as_str().unwrap_or_default();
    let status = match word("state") {
        "MERGED" => "merged",
        "CLOSED" => "closed",
        _ => "open",
    };
    let mergeability = match (word("mergeable"), word("merge_state")) {
        ("CONFLICTING", _) | (_, "DIRTY") => "conflicts",
        ("MERGEABLE", "CLEAN") => "clear",
        _ => "not_yet",
    };
    let approval = match word("review") {
        "APPROVED" | "" => "given_or_not_needed",
        "CHANGES_REQUESTED" => "changes_requested",
        _ => "awaited",
    };
    facts["status"] = status.into();
    facts["mergeability"] = mergeability.into();
    facts["approval"] = approval.into();
    Some(())
}

/// `None` for a job that has not started.
fn latest_attempt(job: &Value) -> Option<Value> {
    let number = job["attempt"].as_u64().filter(|number| *number > 0)?;
    let opening = &job["run"]["opening"];
    let cause = if number == 1 {
        "launch"
    } else if opening.get("Feedback").is_some() || !job["repair"].is_null() {
        "repair"
    } else if opening.get("Resume").is_some() {
        "resume"
    } else {
        "message"
    };
    let commits = [&job["ticket"]["commit"], &job["landing"]["taken"]];
    let is_running = job["state"] == "running";
    Some(json!({
        "number": number,
        "cause": cause,
        "agent": job["spec"]["agent"]["name"],
        "model": job["spec"]["model"],
        "started": job["run"].get("started").unwrap_or(&job["state_since"]),
        "ended": (!is_running).then_some(&job["state_since"]),
        "report": job["report"],
        "failure": job["failure"],
        "commit": commits.into_iter().find(|commit| !is_running && !commit.is_null()),
    }))
}
