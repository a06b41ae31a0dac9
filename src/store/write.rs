//! Writes the difference between two worlds, with its events, in one transaction.

use std::sync::Arc;

use rusqlite::{Connection, Transaction, params};
use serde_json::to_string as json;

use super::Fallible;
use crate::model::{
    Agent, Env, Job, JobId, Owner, Plan, Scope, TestRun, TestRunId, TrashId, World,
    job::{Attempts, trash::TrashEntry},
    view::event::Event,
    world::jobs::differs,
};

const KEPT_EVENTS: u64 = 100_000;
/// Old events are deleted once in this many new ones.
const PRUNE_EVERY: u64 = 1000;

/// What is stored beside the world.
pub enum Write {
    Prompt(JobId, String),
    Env(Owner, Env),
    TestRun(Box<TestRun>),
    ForgetTestRun(TestRunId),
    /// Keeps the job's prompt with it.
    Trash(Box<TrashEntry>),
    ForgetTrash(TrashId),
}

pub fn key(owner: Owner) -> String {
    match owner {
        Owner::Job(id) => id.to_string(),
        Owner::Plan(id) => id.to_string(),
    }
}

/// Whether the two worlds agree in all that is stored.
pub fn stores_alike(before: &World, after: &World) -> bool {
    before.jobs.len() == after.jobs.len()
        && before.plans.len() == after.plans.len()
        && before.tmux_servers == after.tmux_servers
        && before.pull_requests == after.pull_requests
        && after.jobs.changed_since(&before.jobs).next().is_none()
        && changed_plans(before, after).next().is_none()
}

fn changed_plans<'a>(before: &'a World, after: &'a World) -> impl Iterator<Item = &'a Arc<Plan>> {
    after.plans.values().filter(|plan| differs(before.plans.get(&plan.id), plan))
}

pub fn commit(
    connection: &mut Connection,
    before: &World,
    after: &World,
    events: &[Event],
    writes: &[Write],
) -> Fallible<()> {
    let tx = connection.transaction()?;
    for write in writes {
        apply(&tx, write)?;
    }
    for job in after.jobs.changed_since(&before.jobs) {
        save_job(&tx, job.before, job.after)?;
    }
    for plan in changed_plans(before, after) {
        run(&tx, "REPLACE INTO plans VALUES (?, ?)", params![plan.id.to_string(), json(plan)?])?;
    }
    for (url, known) in
        after.pull_requests.iter().filter(|(url, known)| differs(before.pull_requests.get(*url), known))
    {
        run(&tx, "REPLACE INTO pull_requests VALUES (?, ?)", params![url, json(known)?])?;
    }
    for url in before.pull_requests.keys().filter(|url| !after.pull_requests.contains_key(*url)) {
        run(&tx, "DELETE FROM pull_requests WHERE url = ?", [url])?;
    }
    let removed: Vec<_> = after.jobs.removed_since(&before.jobs).collect();
    let jobs = removed.iter().map(|job| job.id.to_string());
    let plans = before.plans.keys().filter(|id| !after.plans.contains_key(id)).map(|id| id.to_string());
    // A plan that is remembered only for its branch has no more use for its secrets.
    let emptied = changed_plans(before, after).filter(|plan| plan.jobs.is_empty());
    let gone: Vec<_> = jobs.chain(plans).collect();
    for id in &gone {
        for sql in [
            "DELETE FROM jobs WHERE id = ?",
            "DELETE FROM attempts WHERE job = ?",
            "DELETE FROM plans WHERE id = ?",
            "DELETE FROM prompts WHERE owner = ?",
        ] {
            run(&tx, sql, [id])?;
        }
    }
    let is_used = |agent: &Arc<Agent>| after.jobs.values().any(|job| job.spec.agent == *agent);
    if removed.iter().any(|job| !is_used(&job.spec.agent)) {
        run(&tx, "DELETE FROM agents WHERE id NOT IN (SELECT doc ->> '$.spec.agent' FROM jobs)", [])?;
    }
    let mut wiped = 0;
    for id in gone.into_iter().chain(emptied.map(|plan| plan.id.to_string())) {
        wiped += run(&tx, "DELETE FROM environments WHERE owner = ?", [id])?;
    }
    for socket in after.tmux_servers.difference(&before.tmux_servers) {
        run(&tx, "REPLACE INTO tmux_servers VALUES (?)", [socket.to_string_lossy()])?;
    }
    for socket in before.tmux_servers.difference(&after.tmux_servers) {
        run(&tx, "DELETE FROM tmux_servers WHERE socket = ?", [socket.to_string_lossy()])?;
    }
    for event in events {
        run(&tx, "INSERT INTO events VALUES (?, ?)", params![i64::try_from(event.seq)?, json(event)?])?;
    }
    if before.seq / PRUNE_EVERY != after.seq / PRUNE_EVERY {
        run(
            &tx,
            "DELETE FROM events WHERE seq <= ?",
            [i64::try_from(after.seq.saturating_sub(KEPT_EVENTS))?],
        )?;
    }
    tx.commit()?;
    if wiped > 0 {
        // The write-ahead log still holds the old pages. The change itself is safe either way.
        if let Err(error) = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)") {
            tracing::warn!(%error, "could not empty the write-ahead log");
        }
    }
    Ok(())
}

/// A job's agent and attempts seldom change, so they have rows of their own.
fn save_job(tx: &Transaction, before: Option<&Arc<Job>>, job: &Job) -> Fallible<()> {
    let id = job.id.to_string();
    for (at, attempt) in job.attempts.iter().enumerate() {
        if differs(before.and_then(|before| before.attempts.get(at)), attempt) {
            run(tx, "REPLACE INTO attempts VALUES (?, ?, ?)", params![id, attempt.number, json(attempt)?])?;
        }
    }
    let mut document = serde_json::to_value(Job { attempts: Attempts::default(), ..job.clone() })?;
    let agent = &mut document["spec"]["agent"];
    let definition = agent.to_string();
    run(tx, "INSERT OR IGNORE INTO agents (doc) VALUES (?)", [&definition])?;
    let mut find = tx.prepare_cached("SELECT id FROM agents WHERE doc = ?")?;
    *agent = find.query_row([definition], |row| row.get::<_, i64>(0))?.into();
    run(tx, "REPLACE INTO jobs VALUES (?, ?)", params![id, document.to_string()]).map(drop)
}

/// The results of its checks have rows of their own, so that they can be looked up by check. A narrow run's say
/// nothing of the whole check, and stay in its document.
fn save_test_run(tx: &Transaction, test: &TestRun) -> Fallible<usize> {
    let id = test.id.to_string();
    let git_dir = test.repo.git_dir.to_string_lossy();
    let (listed, kept) =
        if test.scope == Scope::Whole { (&test.checks[..], &[][..]) } else { (&[][..], &test.checks[..]) };
    for check in listed {
        let row = params![id, git_dir, check.key.0.to_string(), test.commit.0, test.tree.0, json(check)?];
        run(tx, "INSERT INTO check_results VALUES (?, ?, ?, ?, ?, ?)", row)?;
    }
    let document = json(&TestRun { checks: kept.to_vec(), ..test.clone() })?;
    run(tx, "REPLACE INTO test_runs VALUES (?, ?, ?, ?)", params![id, git_dir, test.tree.0, document])
}

fn apply(tx: &Transaction, write: &Write) -> Fallible<usize> {
    match write {
        Write::Prompt(job, text) => {
            run(tx, "REPLACE INTO prompts VALUES (?, ?)", params![job.to_string(), text])
        }
        Write::Env(owner, env) => {
            run(tx, "REPLACE INTO environments VALUES (?, ?)", params![key(*owner), json(env)?])
        }
        Write::TestRun(test) => save_test_run(tx, test),
        Write::ForgetTestRun(id) => {
            run(tx, "DELETE FROM check_results WHERE run = ?", [id.to_string()])?;
            run(tx, "DELETE FROM test_runs WHERE id = ?", [id.to_string()])
        }
        Write::Trash(entry) => {
            if let Some(job) = &entry.job {
                let sql = "REPLACE INTO prompts SELECT ?, text FROM prompts WHERE owner = ?";
                run(tx, sql, [entry.id.to_string(), job.id.to_string()])?;
            }
            run(
                tx,
                "REPLACE INTO trash VALUES (?, ?, ?)",
                params![entry.id.to_string(), json(entry)?, entry.saved.0],
            )
        }
        Write::ForgetTrash(id) => {
            run(tx, "DELETE FROM prompts WHERE owner = ?", [id.to_string()])?;
            run(tx, "DELETE FROM trash WHERE id = ?", [id.to_string()])
        }
    }
}

fn run(tx: &Transaction, sql: &str, params: impl rusqlite::Params) -> Fallible<usize> {
    Ok(tx.prepare_cached(sql)?.execute(params)?)
}
