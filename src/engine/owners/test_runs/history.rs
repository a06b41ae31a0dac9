//! Reads what earlier runs tell of a gate's checks.

use std::collections::BTreeSet;

use super::TestRuns;
use crate::{
    git::objects::Objects,
    model::{
        Check, CheckOutcome, Gate, Point, Repo, Result,
        gate::standing::{CheckHistory, GateHistory},
    },
};

impl TestRuns {
    pub async fn history(&self, repo: &Repo, tip: &Point, gate: &Gate) -> Result<GateHistory> {
        let projects = gate.checks.iter().flat_map(|check| &check.projects);
        let installs = projects.map(|project| Check::install_of(project).key);
        // One check of the user's has no order, and always counts.
        let checks = gate.checks.iter().filter(|_| !gate.is_written || gate.checks.len() > 1);
        let keys: BTreeSet<_> = checks.map(|check| check.key).chain(installs).collect();
        if keys.is_empty() {
            return Ok(GateHistory::default());
        }
        let rows = self.state.check_results(&repo.git_dir, Vec::from_iter(keys)).await?;
        let passes = rows.iter().filter(|(_, result)| result.outcome == CheckOutcome::Passed);
        let passed: BTreeSet<_> = passes.map(|(point, _)| point.commit.clone()).collect();
        let from = tip.commit.clone();
        let under_tip =
            Objects::read(&repo.git_dir, move |objects| objects.find_under(&from, &Vec::from_iter(passed)));
        let under_tip = under_tip.await?.unwrap_or_default();
        let mut history = GateHistory::default();
        for (point, result) in rows {
            let known: &mut CheckHistory = history.0.entry(result.key).or_default();
            // A red run says little of how long a check takes.
            if result.outcome == CheckOutcome::Passed {
                known.took = result.took;
                known.has_passed |= point.tree == tip.tree || under_tip.contains(&point.commit);
            }
            if point.tree == tip.tree {
                known.on_tip = Some(result);
            }
        }
        Ok(history)
    }
}
