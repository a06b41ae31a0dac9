//! What one queue has found out so far: its merges, and the test runs on their trees.

use std::collections::{HashMap, HashSet};

use super::gate::TargetGate;
use crate::{
    engine::Engine,
    git::{Git, merge::Merger},
    model::{
        CommitId, CommitMessages, Gate, Point, Result, TargetMove, TestRun, Time, TreeId, refuse,
        rules::queue::QueueEntry,
        train::{Candidate, Merged, Verdict, suspects::Suspicion},
    },
};

#[derive(Default)]
pub struct Results {
    pub merges: HashMap<(CommitId, CommitId), Merged>,
    /// By tree and recipe, newest first. It has all that the store remembers of those.
    runs: HashMap<(TreeId, u64), Vec<TestRun>>,
    /// The run behind each verdict that was last given out.
    deciding: HashMap<TreeId, TestRun>,
    pub suspicion: Suspicion,
    /// How the merges of each queued commit were worded.
    messages: HashMap<CommitId, CommitMessages>,
    /// For those merges that resolved conflicts by rule: the files.
    resolved: HashMap<(CommitId, CommitId), Vec<String>>,
    /// For those that failed as a rule's command did: why.
    complaints: HashMap<(CommitId, CommitId), String>,
    /// With the attributes of this tip.
    merger: Option<(CommitId, Merger)>,
}

impl Results {
    /// Forgets what concerns nobody in the queue.
    pub fn keep_to(&mut self, tip: &Point, entries: &[QueueEntry]) {
        self.forget_reworded(entries);
        let queued: HashSet<_> = entries.iter().map(|entry| &entry.ticket.commit).collect();
        self.merges.retain(|(_, commit), _| queued.contains(commit));
        self.resolved.retain(|(_, commit), _| queued.contains(commit));
        self.complaints.retain(|(_, commit), _| queued.contains(commit));
        self.suspicion.keep_to(&queued.into_iter().cloned().collect::<Vec<_>>());
        let trees = self.trees(tip);
        self.runs.retain(|(tree, _), _| trees.contains(tree));
    }

    pub fn points(&self) -> impl Iterator<Item = &Point> {
        self.merges.values().filter_map(|merged| match merged {
            Merged::Clean(point) => Some(point),
            _ => None,
        })
    }

    fn trees(&self, tip: &Point) -> HashSet<TreeId> {
        self.points().chain([tip]).map(|point| point.tree.clone()).collect()
    }

    pub fn learn(&mut self, run: TestRun) {
        self.runs.entry((run.tree.clone(), run.recipe)).or_default().insert(0, run);
    }

    pub fn run_on(&self, tree: &TreeId) -> Option<&TestRun> {
        self.deciding.get(tree)
    }

    /// A red verdict lapses when a person asks to try again, and a timeout also once all who
    /// waited for it have left.
    pub async fn verdicts(
        &mut self,
        engine: &Engine,
        tip: &Point,
        gate: &TargetGate,
        entries: &[QueueEntry],
    ) -> Result<HashMap<TreeId, Verdict>> {
        let first = &entries[0];
        let mut verdicts = HashMap::new();
        let retried = entries.iter().filter_map(|entry| entry.ticket.retried).max().unwrap_or(Time(0));
        let recipe = first.recipe.fingerprint();
        self.deciding.clear();
        for tree in self.trees(tip) {
            let required = gate.required(&tree);
            if required.is_empty() {
                verdicts.insert(tree, Verdict::Green);
                continue;
            }
            let key = (tree.clone(), recipe);
            if !self.runs.contains_key(&key) {
                self.runs
                    .insert(key.clone(), engine.state.remembered(&first.repo.git_dir, &tree, recipe).await?);
            }
            let Some((run, verdict)) =
                self.runs[&key].iter().find_map(|run| Some((run, run.verdict_on(required)?)))
            else {
                continue;
            };
            let red_holds = run.started >= retried
                && (run.result.is_remembered() || run.finished >= Some(first.ticket.since));
            // What was left out on an earlier tip may count on this one.
            let green_holds =
                run.left_out().is_empty() || tree == tip.tree || run.started >= first.ticket.since;
            let holds = if verdict == Verdict::Green { green_holds } else { red_holds };
            if holds {
                self.deciding.insert(tree.clone(), run.clone());
                verdicts.insert(tree, verdict);
            }
        }
        Ok(verdicts)
    }

    pub async fn merge(
        &mut self,
        engine: &Engine,
        git: &Git,
        tip: &Point,
        onto: CommitId,
        entry: &QueueEntry,
    ) -> Result<()> {
        let Some(under) = self.points().chain([tip]).find(|point| point.commit == onto).cloned() else {
            refuse!(Internal, "a merge was asked for on a candidate that was never made");
        };
        let merger = match &mut self.merger {
            Some((of, merger)) if *of == tip.commit && merger.resolves_like(&entry.resolve, git) => merger,
            stale => {
                let merger = engine.repositories.merger(git, &entry.repo, &tip.commit).await?;
                &stale.insert((tip.commit.clone(), merger.resolving(&entry.resolve))).1
            }
        };
        let work = entry.ticket.work();
        let is_plain = engine.repositories.merges_plainly(&entry.repo, &work, &onto).await?;
        let outcome = merger.land(&work, &under, &entry.messages, is_plain).await?;
        let key = (onto, work.head);
        let merged = match outcome {
            Err(conflict) => {
                self.complaints.insert(key.clone(), conflict.complaint);
                Merged::Conflict(conflict.files)
            }
            Ok(landed) if landed.top == under => Merged::Contained,
            Ok(landed) => {
                self.resolved.insert(key.clone(), landed.resolved);
                Merged::Clean(landed.top)
            }
        };
        self.merges.insert(key, merged);
        Ok(())
    }

    /// Forgets the merges of each entry that has been queued anew, perhaps with other words or in another style.
    fn forget_reworded(&mut self, entries: &[QueueEntry]) {
        // Two jobs may have queued the same commit. The first one's words count.
        let mut seen = HashSet::new();
        for entry in entries.iter().filter(|entry| seen.insert(&entry.ticket.commit)) {
            let commit = &entry.ticket.commit;
            if self.messages.get(commit) != Some(&entry.messages) {
                self.merges.retain(|(_, merged), _| merged != commit);
                self.messages.insert(commit.clone(), entry.messages.clone());
            }
        }
        self.messages.retain(|commit, _| entries.iter().any(|entry| entry.ticket.commit == *commit));
    }

    /// Why a rule's command could not resolve the entry's conflict with the tip. Empty if none was tried.
    pub fn complaint(&self, tip: &Point, entry: &QueueEntry) -> &str {
        self.complaints.get(&(tip.commit.clone(), entry.ticket.commit.clone())).map_or("", String::as_str)
    }

    /// Each of the candidate's entries, with the step that brings it.
    pub fn moves<'a>(
        &self,
        tip: &Point,
        candidate: &Candidate,
        gate: &Gate,
        entries: &'a [QueueEntry],
    ) -> Result<Vec<(&'a QueueEntry, TargetMove)>> {
        let of_run = self.run_on(&candidate.point.tree).map(TestRun::left_out).unwrap_or_default();
        let left_out = [of_run, gate.left_out.clone()].concat();
        let mut from = tip.commit.clone();
        let mut moves = Vec::new();
        for entry in candidate.entries.iter().map(|at| &entries[*at]) {
            let key = (from.clone(), entry.ticket.commit.clone());
            let Some(Merged::Clean(point)) = self.merges.get(&key) else {
                refuse!(Internal, "a candidate holds a merge that was never made");
            };
            let resolved = self.resolved.get(&key).cloned().unwrap_or_default();
            moves.push((
                entry,
                TargetMove { from, to: point.commit.clone(), resolved, left_out: left_out.clone() },
            ));
            from = point.commit.clone();
        }
        Ok(moves)
    }
}
