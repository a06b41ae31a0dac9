//! Queries for what is not held in memory, on a connection of their own.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Params};
use serde::de::DeserializeOwned;

use super::{Fallible, Store, write::key};
use crate::{
    model::{
        CheckResult, CommitId, Context, Env, Owner, Point, Reason, Result, TestRun, TestRunId, Time, TreeId,
        gate::check::CheckKey, job::trash::TrashEntry, view::event::Event,
    },
    system::blocking,
};

const PAGE: i64 = 500;
/// Selects test runs, each with the results of its checks.
const TEST_RUNS: &str = "SELECT iif(doc ->> '$.scope' = 'Whole', json_set(doc, '$.checks', json((
    SELECT json_group_array(json(result.doc) ORDER BY result.rowid) FROM check_results result WHERE result.run = id
))), doc) FROM test_runs";

pub fn number(connection: &Connection, sql: &str) -> Fallible<u64> {
    Ok(connection.query_row(sql, [], |row| row.get::<_, i64>(0))?.try_into()?)
}

fn documents<T: DeserializeOwned>(
    connection: &Connection,
    sql: &str,
    params: impl Params,
) -> Fallible<Vec<T>> {
    let mut statement = connection.prepare_cached(sql)?;
    let rows = statement.query_map(params, |row| row.get::<_, String>(0))?;
    rows.map(|doc| Ok(serde_json::from_slice(doc?.as_bytes())?)).collect()
}

fn last_pruned(connection: &Connection) -> Fallible<u64> {
    number(
        connection,
        "SELECT coalesce((SELECT min(seq) - 1 FROM events), (SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0)",
    )
}

impl Store {
    async fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Fallible<T> + Send + 'static,
    ) -> Result<T> {
        let connection = self.reader.clone().lock_owned().await;
        blocking(move || query(&connection).or_fail(Reason::Storage, "cannot read the database")).await
    }

    /// The prompt of a job or of a trash entry.
    pub async fn prompt(&self, owner: impl ToString) -> Result<String> {
        let sql = "SELECT text FROM prompts WHERE owner = ?";
        let owner = owner.to_string();
        self.query(move |db| Ok(db.query_row(sql, [owner], |row| row.get(0)).optional()?.unwrap_or_default()))
            .await
    }

    pub async fn env(&self, owner: Owner) -> Result<Option<Env>> {
        self.query(move |db| {
            Ok(documents(db, "SELECT doc FROM environments WHERE owner = ?", [key(owner)])?.pop())
        })
        .await
    }

    /// The cursor from which all retained events follow.
    pub async fn journal_start(&self) -> Result<u64> {
        self.query(last_pruned).await
    }

    /// The next events after `cursor`, up to `limit`. `None` if they are older than what is retained.
    /// A missing or unreadable one is an error.
    pub async fn events(&self, cursor: u64, limit: u64) -> Result<Option<Vec<Event>>> {
        self.query(move |db| {
            let sql = "SELECT doc FROM events WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?";
            let events: Vec<Event> = documents(db, sql, [cursor.try_into()?, limit.try_into()?, PAGE])?;
            let whole = events.iter().zip(cursor + 1..).all(|(event, seq)| event.seq == seq);
            match whole && (cursor >= limit || !events.is_empty()) {
                true => Ok(Some(events)),
                false if cursor < last_pruned(db)? => Ok(None),
                false => Err("the journal has a hole".into()),
            }
        })
        .await
    }

    /// Whether every event after `cursor`, up to `limit`, is there and readable.
    pub async fn journal_is_whole(&self, cursor: u64, limit: u64) -> Result<bool> {
        self.query(move |db| {
            let sql = "SELECT count(*) FROM events WHERE seq > ? AND seq <= ? AND json_valid(doc)";
            let found: i64 =
                db.query_row(sql, [i64::try_from(cursor)?, limit.try_into()?], |row| row.get(0))?;
            Ok(u64::try_from(found)? == limit - cursor)
        })
        .await
    }

    /// Finished runs, newest first. `None` means every repository.
    pub async fn test_runs(&self, git_dir: Option<&Path>, skip: i64, limit: i64) -> Result<Vec<TestRun>> {
        let git_dir = git_dir.map(|dir| dir.to_string_lossy().into_owned());
        let sql =
            format!("{TEST_RUNS} WHERE ?1 IS NULL OR git_dir = ?1 ORDER BY rowid DESC LIMIT ?2 OFFSET ?3");
        self.query(move |db| documents(db, &sql, rusqlite::params![git_dir, limit, skip])).await
    }

    pub async fn test_run(&self, id: TestRunId) -> Result<Option<TestRun>> {
        self.query(move |db| Ok(documents(db, &format!("{TEST_RUNS} WHERE id = ?"), [id.to_string()])?.pop()))
            .await
    }

    /// The runs on this tree with this recipe that came to a result, oldest first.
    pub async fn runs_on(&self, git_dir: &Path, tree: &TreeId, recipe: u64) -> Result<Vec<TestRun>> {
        let key = [git_dir.to_string_lossy().into_owned(), tree.0.clone()];
        let sql = format!("{TEST_RUNS} WHERE git_dir = ? AND tree = ? ORDER BY rowid");
        let runs: Vec<TestRun> = self.query(move |db| documents(db, &sql, key)).await?;
        Ok(runs.into_iter().filter(|run| run.recipe == recipe && run.result.verdict().is_some()).collect())
    }

    /// The runs that have shown a test to be flaky, newest first. `None` means every repository.
    pub async fn flaky_runs(&self, git_dir: Option<&Path>) -> Result<Vec<TestRun>> {
        let git_dir = git_dir.map(|dir| dir.to_string_lossy().into_owned());
        let sql = "SELECT doc FROM test_runs WHERE (?1 IS NULL OR git_dir = ?1) \
            AND iif(json_valid(doc), json_array_length(doc, '$.flaky_tests'), 0) > 0 ORDER BY rowid DESC";
        self.query(move |db| documents(db, sql, [git_dir])).await
    }

    /// The results of these checks that are still on record, each check's oldest first, with what they were run on.
    pub async fn check_results(
        &self,
        git_dir: &Path,
        keys: Vec<CheckKey>,
    ) -> Result<Vec<(Point, CheckResult)>> {
        let git_dir = git_dir.to_string_lossy().into_owned();
        let sql = "SELECT json_array(candidate, tree, json(doc)) FROM check_results WHERE git_dir = ? AND key = ? ORDER BY rowid";
        self.query(move |db| {
            let mut results = Vec::new();
            for key in keys {
                let rows: Vec<(CommitId, TreeId, CheckResult)> =
                    documents(db, sql, [&git_dir, &key.0.to_string()])?;
                results
                    .extend(rows.into_iter().map(|(commit, tree, result)| (Point { commit, tree }, result)));
            }
            Ok(results)
        })
        .await
    }

    pub async fn trash_saved_before(&self, time: Time) -> Result<Vec<TrashEntry>> {
        self.query(move |db| documents(db, "SELECT doc FROM trash WHERE saved <= ?", [time.0])).await
    }

    /// Newest first.
    pub async fn trash(&self) -> Result<Vec<TrashEntry>> {
        self.query(|db| documents(db, "SELECT doc FROM trash ORDER BY rowid DESC", [])).await
    }
}
