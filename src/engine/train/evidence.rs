//! What the train can say about a failure: whom a red log points at, and the evidence for whoever is ejected.

use super::{driver::Driver, gate::changed_paths};
use crate::{
    engine::owners::test_runs::log,
    git::{Git, objects::Objects},
    model::{
        Failure, FailureKind, Landing, Point, Result, TestRun, gate::test_report::names,
        rules::queue::QueueEntry, train::suspects::named_by,
    },
    system::blocking,
};

impl Driver<'_> {
    /// Takes in whom the log of a red run points at.
    pub async fn suspect(&mut self, git: &Git, run: &TestRun, entries: &[QueueEntry]) -> Result<()> {
        let carried: Vec<_> = entries.iter().filter(|entry| run.carries(entry.owner)).collect();
        if carried.len() < 2 {
            return Ok(());
        }
        let mut changed = Vec::new();
        for entry in &carried {
            changed.push(changed_paths(git, entry).await?);
        }
        let log = log::parsed(&self.engine.home.test_log(run.id)).await?;
        let named = blocking(move || Ok(named_by(&log.failure_lines(), &changed))).await?;
        let commits: Vec<_> = carried.iter().map(|entry| entry.ticket.commit.clone()).collect();
        let named: Vec<_> = named.into_iter().map(|at| commits[at].clone()).collect();
        self.known.suspicion.hear(&commits, &named);
        Ok(())
    }

    /// `place` says where it failed, if that needs saying.
    pub async fn evidence(&self, kind: FailureKind, run: &TestRun, place: &str) -> Result<Failure> {
        let log_tail = log::parsed(&self.engine.home.test_log(run.id)).await?.excerpt();
        Ok(Failure {
            log_tail,
            tests: names(&run.failed_tests),
            ..Failure::new(kind, run.complaint_about(place))
        })
    }

    /// Names the merged jobs that changed those files since the entry set out.
    pub async fn conflict(&self, tip: &Point, entry: &QueueEntry, files: Vec<String>) -> Result<Failure> {
        let world = self.engine.state.world();
        let queue_id = self.queue_id.clone();
        let commit = entry.ticket.commit.clone();
        let paths = files.clone();
        let others = Objects::read(&self.queue_id.git_dir, move |objects| {
            let collides = |landing: &Landing| {
                let brought = match landing.moves.last() {
                    Some(target_move) => objects.changed_paths(&target_move.from, &target_move.to)?,
                    None => objects.introduced(&landing.landed)?,
                };
                Some(
                    brought.iter().any(|path| paths.contains(path))
                        && !objects.reaches(&commit, &landing.landed)?,
                )
            };
            let jobs = world.jobs_in(Some(&queue_id.git_dir)).into_iter();
            let merged: Vec<_> = jobs
                .filter_map(|job| Some((&job.name, job.work.landing()?)))
                .filter(|(_, landing)| landing.target == queue_id.target)
                .collect();
            // The entry builds on most of them, and one walk finds all of those.
            let landed: Vec<_> = merged.iter().map(|(_, landing)| landing.landed.clone()).collect();
            let built_on = objects.find_under(&commit, &landed).unwrap_or_default();
            let others = merged.iter().filter(|(_, landing)| {
                !built_on.contains(&landing.landed) && collides(landing) == Some(true)
            });
            Some(others.map(|(name, _)| name.to_string()).collect())
        });
        let collides_with = others.await?.unwrap_or_default();
        let conflict =
            Failure::conflict(files, &self.queue_id.target).with_log(self.known.complaint(tip, entry));
        Ok(Failure { collides_with, ..conflict })
    }
}
