//! The merge train and the radar.

use super::{Facts, Table, commit, line, name, or, paragraphs, repository, section, time, word};
use crate::{
    model::text,
    proto::{FlakyTest, GetTrainsReply, RadarReply, TestRun, Train, check_outcome},
};

pub fn trains(reply: &GetTrainsReply, with_repository: bool) -> String {
    let queues = match &reply.trains[..] {
        [] => "Nothing is queued. `mission land NAME` queues a job.".to_owned(),
        trains => paragraphs(trains.iter().map(|train| queue(train, with_repository))),
    };
    let mut runs =
        Table::new(&["RUN", "RESULT", "TARGET", "COMMIT", "STARTED", "TOOK", "SCOPE", "FAILED", "JOBS"]);
    for run in reply.trains.iter().flat_map(|train| &train.slots).chain(&reply.verdicts) {
        runs.row([
            line(&run.id),
            word(run.result().as_str_name()),
            line(&run.target),
            commit(&run.commit),
            time::relative(run.started_at),
            run.duration.map(time::duration).unwrap_or_default(),
            scope(run),
            what_failed(run),
            line(or(&text::list(&run.jobs), "(the target alone)")),
        ]);
    }
    let flaky = |test: &FlakyTest| {
        format!(
            "{} ({}, last {})",
            test.name,
            text::count(test.times as usize, "time"),
            time::relative(test.last_seen_at)
        )
    };
    paragraphs([queues, runs.to_string(), section("Flaky tests", reply.flaky_tests.iter().map(flaky))])
}

/// Empty for a landing's whole run.
fn scope(run: &TestRun) -> String {
    let part = match run.only_tests.len() {
        _ if !run.narrow => String::new(),
        0 => "1 check".to_owned(),
        count => text::count(count, "test"),
    };
    text::joined([if run.trial { "trial" } else { "" }, &part], ", ")
}

fn what_failed(run: &TestRun) -> String {
    if let Some((first, others)) = run.failed_tests.split_first() {
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        return line(&(text::one_line(first, 80) + &more));
    }
    let failed = run.checks.iter().find(|check| check.outcome() == check_outcome::Enum::Failed);
    // Such a check has failed on the target, and so does not make the run red.
    let left_out = run
        .checks
        .iter()
        .find(|check| check.outcome() == check_outcome::Enum::LeftOut && check.duration.is_some());
    let left_out = left_out.map(|check| format!("{} (left out)", check.name));
    line(&failed.map(|check| check.name.clone()).or(left_out).unwrap_or_default())
}

fn queue(train: &Train, with_repository: bool) -> String {
    let place =
        if with_repository { format!(" in {}", repository(&train.repository)) } else { String::new() };
    let facts = Facts::default()
        .with("queue", text::list(&train.queue))
        .with("slots", format!("{} of {} testing", train.slots.len(), train.slot_count))
        .with("held", &train.held);
    format!("Train for {}{place}\n{facts}", name(&train.target))
}

pub fn radar(reply: &RadarReply) -> String {
    let mut table = Table::new(&["JOB", "FORECAST", "PATHS"]);
    for conflict in &reply.conflicts {
        let mut sides = conflict.jobs.iter().chain(&conflict.target).map(|side| name(side));
        let (job, other) = (sides.next().unwrap_or_default(), sides.next().unwrap_or_default());
        table.row([job, format!("conflicts with {other}"), line(&text::list(&conflict.paths))]);
    }
    for violation in &reply.violations {
        table.row([
            name(&violation.job),
            "leaves its touch set".to_owned(),
            line(&text::list(&violation.paths)),
        ]);
    }
    for spot in &reply.blind_spots {
        table.row([name(&spot.job), "unknown".to_owned(), line(&spot.reason)]);
    }
    table.or("No conflicts or touch set violations in sight.")
}
