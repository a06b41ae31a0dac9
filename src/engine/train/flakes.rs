//! A flaky test is the failure of the entry that has added or changed it.

use super::{driver::Driver, gate::own_changes};
use crate::{
    git::Git,
    model::{
        Failure, FailureKind, Result, RunResult, TestId, TestRun, TestRunId,
        concerns::{self, file::MAX_SIZE},
        gate::test_report::names,
        rules::queue::QueueEntry,
        text,
    },
    system::blocking,
};

pub struct FlakyWork {
    pub entry: usize,
    pub failure: Failure,
    /// One in which the test has failed.
    pub run: TestRunId,
}

impl Driver<'_> {
    pub async fn author_of_flaky_test(&self, git: &Git, entries: &[QueueEntry]) -> Result<Option<FlakyWork>> {
        for (at, entry) in entries.iter().enumerate() {
            for (run, flaky) in self.flaky_with(entry) {
                let own = changed_among(git, entry, flaky).await?;
                // If others' tests have come and gone with it, the cause is something that they share.
                if flaky.iter().any(|test| !own.contains(test)) {
                    continue;
                }
                let tests = names(&own);
                let message = format!(
                    "it adds or changes a flaky test, which both fails and passes on the same files: {}",
                    text::list(&tests)
                );
                let failure =
                    Failure { message, tests, ..self.evidence(FailureKind::TestFailure, run, "").await? };
                return Ok(Some(FlakyWork { entry: at, failure, run: run.id }));
            }
        }
        Ok(None)
    }

    /// The runs with the entry in which flaky tests have failed, and those tests.
    fn flaky_with<'r>(&'r self, entry: &'r QueueEntry) -> Vec<(&'r TestRun, &'r [TestId])> {
        let ticket = &entry.ticket;
        let is_new = |run: &TestRun| run.started >= ticket.since;
        let counts = |run: &&TestRun| {
            run.carries(entry.owner)
                && Some(run.started) >= ticket.retried
                && (is_new(run) || self.known.is_candidate(&run.tree))
        };
        let is_retried = |run: &TestRun| run.result == RunResult::Flaky && !run.flaky_tests.is_empty();
        let mut found = Vec::new();
        for run in
            self.known.all_runs().filter(|run| !run.failed_tests.is_empty() || is_retried(run)).filter(counts)
        {
            // What fails before a repair and passes after it may have been mended outside the tree.
            let others =
                self.known.runs_on(&run.tree, run.recipe).iter().filter(|other| is_new(other) == is_new(run));
            let contradicted = others.map(|other| run.contradicted_by(other)).find(|tests| !tests.is_empty());
            found.extend(
                contradicted.or(is_retried(run).then_some(&run.flaky_tests)).map(|tests| (run, tests)),
            );
        }
        found
    }
}

/// Those of the tests that the entry adds or changes.
async fn changed_among(git: &Git, entry: &QueueEntry, tests: &[TestId]) -> Result<Vec<TestId>> {
    let mut changed = Vec::new();
    for change in
        own_changes(git, entry).await?.into_iter().filter(|change| concerns::may_hold_tests(&change.path))
    {
        let wanted = change.blobs.iter().flatten().map(|id| (id.clone(), MAX_SIZE)).collect();
        let mut contents = git.contents(&entry.repo.git_dir, wanted).await?.into_iter();
        let [before, after] = change.blobs.each_ref().map(|id| id.as_ref().and_then(|_| contents.next()));
        let file = concerns::file::ChangedFile { path: change.path.clone(), before, after };
        let declared = blocking(move || Ok(concerns::changed_tests(&file))).await?;
        changed.extend(
            tests
                .iter()
                .filter(|test| declared.iter().any(|name| test.is_declared_as(&change.path, name)))
                .cloned(),
        );
    }
    Ok(changed)
}
