//! Migrations, the stored form, and rows that cannot be read.

use std::{collections::BTreeSet, fs, path::PathBuf};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use strum::VariantArray;

use super::*;
use crate::model::{
    Dialog, Exit, Integration, JobState, Owner, PrePr, PullRequest, QueuedMessage, Repair, Start,
    agent::screen_rules::Rule,
    job::{Opening, Removal},
    rules::apply_rules,
};

/// A database made from a dump, after this SQL has run on it.
fn database(dump: &str, change: &str) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mission.db");
    let connection = Connection::open(&path).unwrap();
    connection.execute_batch(dump).unwrap();
    connection.execute_batch(change).unwrap();
    (folder, path)
}

/// It has a job in every state.
fn format_1(change: &str) -> (tempfile::TempDir, PathBuf) {
    database(include_str!("../../tests/fixtures/format-1-states.sql"), change)
}

fn documents(path: &Path, table: &str) -> Vec<Value> {
    let connection = Connection::open(path).unwrap();
    let mut select = connection.prepare(&format!("SELECT doc FROM {table} ORDER BY id")).unwrap();
    let texts = select.query_map([], |row| row.get::<_, String>(0)).unwrap();
    texts.map(|text| serde_json::from_str(&text.unwrap()).unwrap()).collect()
}

async fn change(store: &Store, edit: impl FnOnce(&mut World, Time)) {
    let mut tx = store.begin().await;
    let now = tx.now;
    edit(&mut tx, now);
    store.commit(tx).await.unwrap();
}

fn named(world: &World, name: &str) -> Arc<Job> {
    world.jobs.values().find(|job| *job.name == *name).unwrap().clone()
}

/// A job's document with its parts laid flat, under the names that formats 1 and 2 had.
fn flattened(job: &Value) -> Value {
    let mut flat = job.as_object().unwrap().clone();
    for part in ["agent", "spending", "work", "way_out"] {
        if let Some(Value::Object(fields)) = flat.remove(part) {
            flat.extend(fields);
        }
    }
    flat.into()
}

/// The places that only `new` has, and with a `-` those where it lacks or has changed a value of `old`.
fn differences(old: &Value, new: &Value, place: &str) -> BTreeSet<String> {
    if let (Some(old), Some(new)) = (old.as_array(), new.as_array())
        && old.len() == new.len()
    {
        return old.iter().zip(new).flat_map(|(old, new)| differences(old, new, place)).collect();
    }
    let (Some(old), Some(new)) = (old.as_object(), new.as_object()) else {
        return BTreeSet::from_iter((old != new).then(|| format!("-{place}")));
    };
    let at_key = |key: &String| match (old.get(key), new.get(key)) {
        (Some(before), Some(after)) => differences(before, after, &format!("{place}.{key}")),
        (Some(_), None) => BTreeSet::from([format!("-{place}.{key}")]),
        (None, _) => BTreeSet::from([format!("{place}.{key}")]),
    };
    old.keys().chain(new.keys()).flat_map(at_key).collect()
}

/// Opens the database, and lists what the migrations have changed in its documents.
///
/// If a list changes after a rename in Rust, keep the stored name with `#[serde(rename)]`. If it changes
/// after a new field, add a format, so that an older version cannot drop that field.
async fn migrate(path: &Path) -> (Store, String) {
    let old = ["jobs", "plans", "trash", "test_runs"].map(|table| (table, documents(path, table)));
    let store = Store::open(path).unwrap();
    let world = store.world();
    assert!(world.unreadable.is_empty());
    let new = [
        world.jobs.values().map(|job| flattened(&json!(job))).collect(),
        json!(world.plans.values().collect::<Vec<_>>()),
        json!(store.trash().await.unwrap()),
        json!(store.test_runs(None, 0, 100).await.unwrap()),
    ];
    let mut changed = BTreeSet::new();
    for ((table, old), new) in old.iter().zip(&new) {
        assert_eq!(old.len(), new.as_array().unwrap().len(), "{table}");
        for before in old {
            let after = new.as_array().unwrap().iter().find(|after| after["id"] == before["id"]).unwrap();
            changed.extend(differences(before, after, table));
        }
    }
    changed.retain(|place| !place.contains("trash.job."));
    (store, Vec::from_iter(changed).join("\n"))
}

#[tokio::test]
#[expect(clippy::too_many_lines, reason = "it lists every field that changes")]
async fn format_2_migrates_whole() {
    let (_folder, path) = database(include_str!("../../tests/fixtures/format-2.sql"), "");

    let (store, changed) = migrate(&path).await;

    // A job's attempts and agent are not lost: its row only refers to them.
    insta::assert_snapshot!(changed, @r"
    -jobs.accepted
    -jobs.allowance
    -jobs.attempt
    -jobs.attempts
    -jobs.drafts_plan
    -jobs.failure
    -jobs.landing
    -jobs.lands
    -jobs.message
    -jobs.pending
    -jobs.repair
    -jobs.report
    -jobs.reverts
    -jobs.review
    -jobs.review_record
    -jobs.reviews
    -jobs.run.signals.is_unanswered
    -jobs.setbacks
    -jobs.spec.agent
    -jobs.spec.settings.max_jobs
    -jobs.spec.settings.recipe.command
    -jobs.spec.settings.recipe.detected
    -jobs.spec.settings.recipe.setup.toolchains
    -jobs.state
    -jobs.ticket
    -jobs.workspace.clearance
    -plans.allowance
    -plans.settings.max_jobs
    -plans.settings.recipe.command
    -plans.settings.recipe.detected
    -plans.settings.recipe.setup.toolchains
    jobs.approved
    jobs.backlog
    jobs.budget_use
    jobs.landings
    jobs.last_look
    jobs.merging
    jobs.of_removed
    jobs.parts
    jobs.phase
    jobs.question
    jobs.red
    jobs.repair_rounds
    jobs.request
    jobs.restarts
    jobs.retries
    jobs.review_rounds
    jobs.role
    jobs.run.install
    jobs.run.is_falling_asleep
    jobs.run.signals.has_left_work
    jobs.spec.settings.recipe.checks
    jobs.spec.settings.recipe.setup.ci_services
    jobs.spec.settings.recipe.setup.replaces_installs
    jobs.spec.settings.recipe.setup.services
    jobs.spec.settings.recipe.setup.teardown
    jobs.spec.settings.setup.ci_services
    jobs.spec.settings.setup.replaces_installs
    jobs.spec.settings.setup.services
    jobs.spec.settings.setup.teardown
    jobs.spec.settings.setup.toolchains.dir
    jobs.spec.settings.trial
    jobs.spec.settings.unattended.sleep_after
    jobs.strays
    jobs.trial
    jobs.trial_asked
    jobs.was_proposed
    jobs.worded_commit
    jobs.workspace.first_base
    jobs.workspace.former_branches
    jobs.workspace.former_targets
    jobs.workspace.removal
    jobs.workspace.services
    jobs.workspace.stashes
    plans.budget_use
    plans.finish_before_landing
    plans.landing
    plans.looked_at
    plans.settings.recipe.checks
    plans.settings.recipe.setup.ci_services
    plans.settings.recipe.setup.replaces_installs
    plans.settings.recipe.setup.services
    plans.settings.recipe.setup.teardown
    plans.settings.setup.ci_services
    plans.settings.setup.replaces_installs
    plans.settings.setup.services
    plans.settings.setup.teardown
    plans.settings.setup.toolchains.dir
    plans.settings.trial
    plans.settings.unattended.sleep_after
    plans.tested
    test_runs.base_tree
    test_runs.checks
    test_runs.failed_tests
    test_runs.flaky_tests
    test_runs.is_trial
    test_runs.scope
    ");
    assert!(store.trash().await.unwrap()[0].job.is_some());
}

#[tokio::test]
async fn the_test_commands_of_format_2_become_gates() {
    let (_folder, path) = database(include_str!("../../tests/fixtures/format-2.sql"), "");

    let world = migrate(&path).await.0.world();

    let detected = &named(&world, "open").spec.settings.recipe;
    assert_eq!((detected.written(), detected.command_line().as_str()), (None, "npm test"));
    assert!(!detected.setup.replaces_installs);
    let written = &world.plans.values().next().unwrap().settings.recipe;
    assert_eq!(written.written().unwrap()[0].run, "test ! -e worse");
    assert!(written.setup.replaces_installs);
}

#[tokio::test]
async fn format_1_migrates_whole() {
    let (_folder, path) = format_1("");

    let (store, changed) = migrate(&path).await;

    let world = store.world();
    for state in JobState::VARIANTS {
        assert_eq!(named(&world, state.into()).state(), *state);
    }
    let lost: Vec<_> = changed.lines().filter(|place| place.starts_with('-')).collect();
    insta::assert_snapshot!(lost.join("\n"), @r"
    -jobs.accepted
    -jobs.attempt
    -jobs.failure
    -jobs.landing
    -jobs.lands
    -jobs.pending
    -jobs.repair
    -jobs.report
    -jobs.review
    -jobs.review.Waiting
    -jobs.spec.settings.max_jobs
    -jobs.spec.settings.recipe.command
    -jobs.spec.settings.recipe.detected
    -jobs.state
    -jobs.ticket
    -plans.settings.max_jobs
    -plans.settings.recipe.command
    -plans.settings.recipe.detected
    ");
    let merged = &named(&world, "merged").work;
    assert_eq!(merged.parts()[0].landed, merged.landing().unwrap().landed);
    let attempt = named(&world, "failed").attempts[0].clone();
    assert_eq!((attempt.number, attempt.cause.into(), attempt.failure.is_some()), (2, "repair", true));
    assert_eq!(store.trash().await.unwrap()[0].job.as_ref().unwrap().attempts.len(), 1);
    assert_eq!(store.prompt(named(&world, "failed").id).await.unwrap(), "exit 3");
}

#[tokio::test]
async fn format_1_keeps_what_github_said_of_a_pull_request() {
    let facts = json!({
        "state": "OPEN", "head": "abc", "draft": false, "mergeable": "MERGEABLE", "merge_state": "CLEAN",
        "checks": "passing", "review": "APPROVED",
    });
    let stored = json!({"url": "url", "facts": [facts, 1], "error": null, "asked": 1});
    let change =
        |table| format!("UPDATE {table} SET doc = json_set(doc, '$.pull_request', json('{stored}'));");
    let (_folder, path) = format_1(&["jobs", "plans"].map(change).concat());

    let world = Store::open(&path).unwrap().world();

    assert!(world.unreadable.is_empty());
    let known = world.own_pull_request(&named(&world, "completed")).unwrap().clone();
    assert!(known.ready_until().is_some());
    assert_eq!(known.facts.unwrap().0.words.review, "APPROVED");
}

/// The types that the fixture holds no value of, or not every kind of value.
#[test]
fn the_rarer_values_keep_their_stored_form() {
    #[track_caller]
    fn keeps<T: Serialize + DeserializeOwned>(stored: Value) {
        assert_eq!(json!(serde_json::from_value::<Vec<T>>(stored.clone()).unwrap()), stored);
    }
    let failure = json!({"kind": "touchset", "message": "", "files": [], "collides_with": [], "tests": [], "log_tail": "", "is_about_message": false});
    let facts = json!({
        "state": "OPEN", "head": "", "draft": false, "mergeable": "", "merge_state": "", "checks": "none", "review": "",
        "status": "open", "mergeability": "not_yet", "approval": "given_or_not_needed", "base": "", "merged_as": "", "remark": "",
    });
    keeps::<Exit>(json!([
        {"Code": 1}, {"Signal": 9}, {"SetupFailed": {"command": "", "code": 1}}, {"CannotStart": ""}, "Vanished", {"Infrastructure": ""},
        "Stopped", {"Unreadable": ""},
    ]));
    keeps::<Opening>(json!(["Task", {"Feedback": ""}, {"Resume": ""}]));
    keeps::<crate::model::job::Landing>(json!([{
        "target": "", "taken": "", "landed": "", "onward": "", "reverted_by": "", "pull_request": "",
        "taken_out_by": "", "is_undone": false,
        "moves": [{"from": "", "to": "", "resolved": [""], "left_out": [{"name": "", "source": "", "reason": ""}]}],
    }]));
    let handover = json!({"to": crate::model::agent::Agent::default(), "why": "", "note": ""});
    keeps::<Start>(
        json!(["Launch", "Message", {"Resume": ""}, {"Handover": {"handover": handover, "repair": null, "has_room": true}}]),
    );
    keeps::<crate::model::job::objection::Objection>(json!([
        {"Crashed": ""}, {"Strayed": {"path": "", "content": ""}}, {"Changed": ""}, {"Doubt": ""}, {"Asked": ""},
        "Unreviewed", {"Reviewer": ""}, "Supervisor",
    ]));
    keeps::<crate::model::job::LandRequest>(json!([
        {"into": "", "land_as": "pr", "follow": true, "tests": "Own", "history": "squash", "message": ""},
    ]));
    keeps::<crate::model::train::ticket::CommitMessages>(
        json!([{"history": "rebase", "message": "", "rewordings": [["", ""]], "fast_forwards": false}]),
    );
    keeps::<crate::model::resolve::Resolver>(
        json!([{"paths": [""], "remedy": "KeepBoth"}, {"paths": [], "remedy": {"Run": ""}}]),
    );
    keeps::<Repair>(json!([{"failure": failure, "note": "", "round": {"merges_base": true}}]));
    keeps::<QueuedMessage>(json!([{"text": "", "automatic": true, "at_dialog": false}]));
    keeps::<Removal>(json!([{"delete_branch_at": ""}]));
    let question = json!({"text": "", "options": [{"label": "", "description": ""}], "multiple": true});
    let details =
        json!({"diff": "", "always": {"grants": "", "key": ""}, "questions": [question], "replies": [[""]]});
    keeps::<Dialog>(
        json!([{"kind": "trust", "text": "", "since": 1, "from_hook": true, "on_screen": true, "details": details}]),
    );
    let following = json!({
        "settings": {"follow": true, "rounds": 3, "trust": [""], "merge": false, "interval": {"secs": 60, "nanos": 0}},
        "rounds": 1, "comments_read_at": "", "unchanged": ["", 1], "wait": "", "rule": "", "known_checks": [""],
        "objection": {"why": "", "is_remark": true}, "waivable": {"Concerns": ""}, "turn": "", "queued": "",
        "open_round": {"head": "", "comments": [""], "pushed": ""}, "refusal": [{"Merge": ""}, ""],
        "test": {"head": "", "seen_base": "", "outcome": {"Passed": {"base": "", "due_workflow": ""}}},
        "handled": [{"Check": ["", ""]}, {"Conflict": ""}, {"Forwarded": ""}, {"Withheld": ""},
            {"DealtWith": ""}, {"Update": ["", ""]}, {"Merge": ""}, {"DropOut": ""}, {"Unchecked": ""}],
        "withheld": [{"id": "", "author": "", "has_write_access": false, "place": "", "text": "", "url": ""}],
    });
    keeps::<PullRequest>(
        json!([{"url": "", "facts": [facts, 1], "error": "", "asked": 1, "following": following,
            "pushes": [{"onto": "", "head": ""}], "awaits_catch_up": true}]),
    );
    let remote = json!({"remote": "", "branch": ""});
    keeps::<crate::model::job::Proposal>(json!([
        {"branch": "", "base": remote, "head": remote, "builds_on_head": true, "needs_rebuild": false, "tested": {"work": "", "head": ""}},
    ]));
    keeps::<PrePr>(json!(["NotReached", "Waiting", "Cleared"]));
    keeps::<Integration>(json!(["Intended", "Made", "Gone"]));
    keeps::<Owner>(json!([{"Job": "000000000001"}, {"Plan": "00000001"}]));
    keeps::<Rule>(json!([{
        "id": "", "state": "idle", "region": "title", "lines": 1, "match": [], "exclude": [], "priority": 1,
        "dialog": "question", "advice": "",
    }]));
    keeps::<crate::model::job::Attempt>(json!(["launch", "repair", "resume", "message", "handover"].map(
        |cause| json!({
            "number": 1, "cause": cause, "agent": "", "model": "", "started": 1, "ended": 2, "report": null,
            "failure": failure, "commit": "", "usage": null, "limits": 0, "faults": 0,
        })
    )));
    keeps::<crate::model::settings::Detected>(json!([{"name": "", "dir": "", "install": ""}]));
    keeps::<crate::model::view::event::Kind>(json!([
        "JobCreated",
        "JobState",
        "JobActivity",
        "JobAttention",
        "JobReport",
        "JobExited",
        "JobRepair",
        "JobReplaced",
        "JobUpdated",
        "JobRemoved",
        "PlanCreated",
        "PlanState",
        "PlanUpdated",
        "PlanRemoved",
        "CheckpointOpened",
        "CheckpointClosed",
        "TrainStarted",
        "TrainFinished",
        "TrainAdvanced",
        "RadarFound",
        "RadarCleared",
    ]));
}

#[test]
fn the_database_is_copied_before_a_migration_without_its_secrets() {
    let (_folder, path) = format_1("");
    let jobs = documents(&path, "jobs");

    drop(Store::open(&path).unwrap());

    let backup = schema::backup_path(&path, 1);
    assert_eq!(documents(&backup, "jobs"), jobs);
    let format =
        Connection::open(&backup).unwrap().pragma_query_value(None, "user_version", |row| row.get(0));
    assert_eq!(format, Ok(1));
    assert!(!String::from_utf8_lossy(&fs::read(backup).unwrap()).contains("hush"));
}

#[tokio::test]
async fn what_is_written_is_read_back() {
    let (_folder, path) = format_1("");
    let store = Store::open(&path).unwrap();
    let id = named(&store.world(), "conflict").id;
    change(&store, |world, now| {
        let job = world.job_mut(id).unwrap();
        job.queue_for(Start::Resume(String::new()), now);
        world.add_pull_request("url", now);
        world.limits.insert(world.jobs[&id].repo.git_dir.clone(), Default::default());
        apply_rules(world, now);
    })
    .await;
    let written = store.world();
    drop(store);

    let read = Store::open(&path).unwrap().world();

    assert_eq!((&read.jobs, &read.plans, read.seq), (&written.jobs, &written.plans, written.seq));
    assert_eq!((read.jobs[&id].attempts.len(), &read.pull_requests), (2, &written.pull_requests));
}

#[tokio::test]
async fn an_unreadable_row_is_set_aside_and_its_plan_does_not_finish_without_it() {
    let (_folder, path) = format_1(
        "UPDATE jobs SET doc = json_set(doc, '$.state', 'unheard_of') WHERE doc ->> 'name' = 'queued';
         UPDATE jobs SET doc = x'ff00' WHERE doc ->> 'name' = 'stopped';
         UPDATE trash SET doc = '[]';
         UPDATE test_runs SET doc = '{' WHERE rowid = 1;",
    );

    drop(Store::open(&path).unwrap());
    let store = Store::open(&path).unwrap();

    let world = store.world();
    let tables: Vec<_> = world.unreadable.iter().map(|row| &row.table).collect();
    assert_eq!(tables, ["jobs", "jobs", "trash", "test_runs"]);
    assert_eq!(world.jobs.len(), 13);
    assert!(store.trash().await.unwrap().is_empty() && store.test_runs(None, 0, 100).await.is_ok());
    let plan = world.plans.values().next().unwrap();
    assert!(world.own_checkpoint(plan).unwrap().message.contains("could not be read"));

    change(&store, |world, now| world.approve_plan(plan.id, now).unwrap()).await;

    let world = store.world();
    assert_eq!(world.own_checkpoint(&world.plans[&plan.id]), None);
    assert_eq!(named(&world, "waiting_deps").state(), JobState::Canceled);
}

#[tokio::test]
async fn a_write_that_changes_nothing_commits_nothing_and_wakes_nobody() {
    let (_folder, path) = format_1("");
    let store = Store::open(&path).unwrap();
    let id = named(&store.world(), "merged").id;
    let changes = store.watch();
    // While this holds the database, any write would fail.
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    change(&store, |world, _| world.job_mut(id).unwrap().set_removal(None)).await;

    assert!(!changes.has_changed().unwrap());
}

#[tokio::test]
async fn changes_are_stamped_in_order_though_the_clock_is_behind_the_journal() {
    let future = clock::now().0 + 3_600_000;
    let (_folder, path) = format_1(&format!("UPDATE events SET doc = json_set(doc, '$.time', {future})"));
    let store = Store::open(&path).unwrap();

    let first = store.begin().await.now;
    let second = store.begin().await.now;

    assert!(Time(future) < first && first < second);
}
