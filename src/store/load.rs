//! Reads the world when the store opens, and sets aside each row that cannot be read.

use std::{collections::HashMap, sync::Arc};

use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Fallible, read::number};
use crate::model::{
    CheckResult, Env, Job, Plan, TestRun, Time, World,
    job::{
        Attempt, Attempts,
        trash::{KEPT, TrashEntry},
    },
    world::unreadable::UnreadableRow,
};

pub fn world(connection: &mut Connection, now: Time) -> Fallible<World> {
    let tx = connection.transaction()?;
    let rows = Rows { connection: &tx, now };
    let agents: HashMap<_, _> = rows.read("agents", "id", parse::<Value>)?.into_iter().collect();
    let mut attempts = HashMap::<_, Vec<_>>::new();
    for (job, attempt) in rows.read("attempts", "job", parse::<Arc<Attempt>>)? {
        attempts.entry(job).or_default().push(attempt);
    }
    let with_attempts = |(id, job): (String, Job)| Job {
        attempts: Attempts::of(attempts.remove(&id).unwrap_or_default()),
        ..job
    };
    let jobs = rows.read("jobs", "id", |text| job(text, &agents))?.into_iter().map(with_attempts).collect();
    let plans = rows.read("plans", "id", parse::<Arc<Plan>>)?;
    // These are read only when they are needed, and one bad row would then fail a whole listing.
    rows.read("trash", "id", |text| parse::<TrashEntry>(text).map(drop))?;
    rows.read("test_runs", "id", |text| parse::<TestRun>(text).map(drop))?;
    rows.read("check_results", "run", |text| parse::<CheckResult>(text).map(drop))?;
    // The parser's error could quote a secret.
    rows.read("environments", "owner", |text| parse::<Env>(text).map(drop).or(Err("it is damaged".into())))?;

    let mut servers = tx.prepare("SELECT socket FROM tmux_servers")?;
    let world = World {
        seq: number(&tx, "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'")?,
        jobs,
        pull_requests: rows.read("pull_requests", "url", parse)?.into_iter().collect(),
        plans: plans.into_iter().map(|(_, plan)| (plan.id, plan)).collect(),
        tmux_servers: servers
            .query_map([], |row| row.get::<_, String>(0).map(Into::into))?
            .collect::<Result<_, _>>()?,
        unreadable: Arc::new(rows.set_aside()?),
        ..World::default()
    };
    drop(servers);
    tx.commit()?;
    Ok(world)
}

/// The time of the latest event. New changes get later times, even if the clock has been set back.
pub fn last_stamp(connection: &Connection) -> Time {
    let sql = "SELECT doc ->> 'time' FROM events WHERE json_valid(doc) ORDER BY seq DESC LIMIT 1";
    // A new journal has none.
    Time(connection.query_row(sql, [], |row| row.get(0)).unwrap_or_default())
}

fn parse<T: DeserializeOwned>(text: &[u8]) -> Fallible<T> {
    Ok(serde_json::from_slice(text)?)
}

/// A job's document names its agent by a row of `agents`.
fn job(text: &[u8], agents: &HashMap<String, Value>) -> Fallible<Job> {
    let mut document: Value = parse(text)?;
    let agent = document.pointer_mut("/spec/agent").ok_or("it names no agent")?;
    *agent = agents.get(&agent.to_string()).ok_or("its agent's definition is missing")?.clone();
    Ok(serde_json::from_value(document)?)
}

struct Rows<'a> {
    connection: &'a Connection,
    now: Time,
}

impl Rows<'_> {
    /// Each readable document of a table, with the value of its column `key`. The rest move to `unreadable`.
    fn read<T>(
        &self,
        table: &str,
        key: &str,
        parse: impl Fn(&[u8]) -> Fallible<T>,
    ) -> Fallible<Vec<(String, T)>> {
        let sql = format!("SELECT rowid, CAST({key} AS TEXT), CAST(doc AS BLOB) FROM {table}");
        let mut select = self.connection.prepare(&sql)?;
        let rows = select.query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let mut readable = Vec::new();
        for (row, id, text) in rows.collect::<Result<Vec<(i64, String, Vec<u8>)>, _>>()? {
            match parse(&text) {
                Ok(document) => readable.push((id, document)),
                Err(cause) => {
                    tracing::error!(table, id, %cause, "setting an unreadable row aside");
                    // What is left of an environment is still secret.
                    let kept = (table != "environments").then_some(text);
                    let values = params![table, id, kept, cause.to_string(), self.now.0];
                    self.connection.execute("INSERT INTO unreadable VALUES (?, ?, ?, ?, ?)", values)?;
                    self.connection.execute(&format!("DELETE FROM {table} WHERE rowid = ?"), [row])?;
                }
            }
        }
        Ok(readable)
    }

    /// The unreadable rows to report. They stay in their table for good, but are reported only for as long as
    /// the trash keeps work.
    fn set_aside(&self) -> Fallible<Vec<UnreadableRow>> {
        let mut select = self.connection.prepare("SELECT source, id, cause, since FROM unreadable")?;
        let rows = select.query_map([], |row| {
            Ok(UnreadableRow::new(row.get(0)?, row.get(1)?, &row.get::<_, String>(2)?, Time(row.get(3)?)))
        })?;
        let mut rows = rows.collect::<Result<Vec<_>, _>>()?;
        rows.retain(|row| row.since.plus(KEPT) > self.now);
        Ok(rows)
    }
}
