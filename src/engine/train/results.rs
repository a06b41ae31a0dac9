//! What one queue has found out so far: its merges, and the test runs on their trees.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use super::gate::TargetGate;
use crate::{
    engine::Engine,
    git::{Git, merge::Merger},
    model::{
        CommitId, CommitMessages, Gate, Point, Reason, Result, Scope, TargetMove, TestRun, TestRunId, Time,
        TreeId, refuse,
        rules::queue::QueueEntry,
        train::{
            Candidate, Merged, Verdict,
            evidence::{Evidence, Record},
            suspects::Suspicion,
        },
    },
};

#[derive(Default)]
pub struct Results {
    pub merges: HashMap<(CommitId, CommitId), Merged>,
    /// By tree and recipe, oldest first. It has all that the store remembers of those.
    runs: HashMap<(TreeId, u64), Vec<TestRun>>,
    /// For each tree in the latest record, the last whole run that has passed.
    passes: HashMap<TreeId, TestRun>,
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
        // A run with a culprit that has left may tell of another.
        let is_recent = |run: &TestRun| run.started >= entries[0].ticket.since;
        self.runs.retain(|(tree, _), runs| trees.contains(tree) || runs.iter().any(is_recent));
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

    pub fn is_candidate(&self, tree: &TreeId) -> bool {
        self.points().any(|point| point.tree == *tree)
    }

    pub fn learn(&mut self, run: TestRun) {
        let runs = self.runs.entry((run.tree.clone(), run.recipe)).or_default();
        if runs.iter().all(|known| known.id != run.id) {
            runs.push(run);
        }
    }

    pub fn all_runs(&self) -> impl Iterator<Item = &TestRun> {
        self.runs.values().flatten()
    }

    /// Oldest first.
    pub fn runs_on(&self, tree: &TreeId, recipe: u64) -> &[TestRun] {
        self.runs.get(&(tree.clone(), recipe)).map_or(&[], Vec::as_slice)
    }

    pub fn run(&self, id: TestRunId) -> Result<&TestRun> {
        let run = self.all_runs().find(|run| run.id == id);
        run.ok_or_else(|| Reason::Internal.because("a verdict rests on a run that is not known"))
    }

    pub fn pass_on(&self, tree: &TreeId) -> Option<&TestRun> {
        self.passes.get(tree)
    }

    pub fn has_failure_since(&self, time: Time) -> bool {
        self.all_runs().any(|run| run.started >= time && run.result.is_failure())
    }

    /// The runs that bear on the checks which each tree must pass now.
    pub async fn record(
        &mut self,
        engine: &Engine,
        tip: &Point,
        gate: &TargetGate,
        entries: &[QueueEntry],
    ) -> Result<Record> {
        let first = &entries[0];
        let recipe = first.recipe.fingerprint();
        let mut record = Record::new();
        for tree in self.trees(tip) {
            if gate.required(&tree).is_empty() {
                record.insert(tree, vec![Evidence::of_no_checks()]);
            } else if let Entry::Vacant(unread) = self.runs.entry((tree.clone(), recipe)) {
                unread.insert(engine.state.runs_on(&first.repo.git_dir, &tree, recipe).await?);
            }
        }
        self.passes.clear();
        for run in self.runs.values().flatten().filter(|run| run.recipe == recipe) {
            let required = gate.required(&run.tree);
            let counts = match (&run.scope, run.verdict_on(required)) {
                _ if required.is_empty() => false,
                (Scope::Narrow { .. }, _) => true,
                (Scope::Whole, verdict @ (None | Some(Verdict::Red))) => verdict.is_some(),
                // What was left out on an earlier tip may count on this one.
                (Scope::Whole, Some(Verdict::Green)) => {
                    let is_on_this_tip = run.tree == tip.tree || run.base_tree.as_ref() == Some(&tip.tree);
                    run.left_out().is_empty() || is_on_this_tip || run.started >= first.ticket.since
                }
            };
            if !counts {
                continue;
            }
            if run.scope == Scope::Whole && !run.result.is_failure() {
                self.passes.insert(run.tree.clone(), run.clone());
            }
            record.entry(run.tree.clone()).or_default().push(Evidence::of(run));
        }
        Ok(record)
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
        let of_run = self.pass_on(&candidate.point.tree).map(TestRun::left_out).unwrap_or_default();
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
