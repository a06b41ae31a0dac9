//! What one queue has found out so far: its merges, and the test runs on their trees.

use std::collections::{HashMap, HashSet};

use crate::{
    engine::Engine,
    git::{Git, carry::OwnWork, merge::Merger},
    model::{
        error::{Reason, Result},
        id::{CommitId, Time, TreeId},
        rules::queue::QueueEntry,
        settings::Recipe,
        train::{Candidate, Merged, Point, Verdict, test_run::TestRun},
    },
};

#[derive(Default)]
pub struct Results {
    pub merges: HashMap<(CommitId, CommitId), Merged>,
    /// By tree and recipe. `None`: the store remembers no verdict either.
    runs: HashMap<(TreeId, u64), Option<TestRun>>,
    /// With the attributes of this tip.
    merger: Option<(CommitId, Merger)>,
}

impl Results {
    /// Forgets what concerns nobody in the queue.
    pub fn keep_to(&mut self, tip: &Point, entries: &[QueueEntry]) {
        let queued: HashSet<_> = entries.iter().map(|entry| &entry.ticket.commit).collect();
        self.merges.retain(|(_, commit), _| queued.contains(commit));
        let trees = self.trees(tip);
        self.runs.retain(|(tree, _), _| trees.contains(tree));
    }

    fn points(&self) -> impl Iterator<Item = &Point> {
        self.merges.values().filter_map(|merged| match merged {
            Merged::Clean(point) => Some(point),
            _ => None,
        })
    }

    fn trees(&self, tip: &Point) -> HashSet<TreeId> {
        self.points().chain([tip]).map(|point| point.tree.clone()).collect()
    }

    pub fn learn(&mut self, run: TestRun) {
        self.runs.insert((run.tree.clone(), run.recipe), Some(run));
    }

    pub fn run_on(&self, tree: &TreeId, recipe: &Recipe) -> Option<&TestRun> {
        self.runs.get(&(tree.clone(), recipe.fingerprint()))?.as_ref()
    }

    /// A red verdict lapses when a person asks to try again, and a timeout also once all who
    /// waited for it have left.
    pub async fn verdicts(
        &mut self,
        engine: &Engine,
        tip: &Point,
        entries: &[QueueEntry],
    ) -> Result<HashMap<TreeId, Verdict>> {
        let (first, mut verdicts) = (&entries[0], HashMap::new());
        if first.recipe.is_untested() {
            return Ok(self.trees(tip).into_iter().map(|tree| (tree, Verdict::Green)).collect());
        }
        let retried = entries.iter().filter_map(|entry| entry.ticket.retried).max().unwrap_or(Time(0));
        let recipe = first.recipe.fingerprint();
        for tree in self.trees(tip) {
            let key = (tree.clone(), recipe);
            if !self.runs.contains_key(&key) {
                self.runs
                    .insert(key.clone(), engine.store.remembered(&first.repo.git_dir, &tree, recipe).await?);
            }
            let Some(run) = &self.runs[&key] else { continue };
            let holds = run.started >= retried
                && (run.result.is_remembered() || run.finished >= Some(first.ticket.since));
            verdicts.extend(
                run.result
                    .verdict()
                    .filter(|verdict| *verdict == Verdict::Green || holds)
                    .map(|verdict| (tree, verdict)),
            );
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
        let under =
            self.points().chain([tip]).find(|point| point.commit == onto).map(|point| point.tree.clone());
        let merger = match &mut self.merger {
            Some((of, merger)) if *of == tip.commit => merger,
            stale => {
                let merger = engine.repositories.merger(git, &entry.repo, &tip.commit).await?;
                &stale.insert((tip.commit.clone(), merger)).1
            }
        };
        let work = OwnWork { head: entry.ticket.commit.clone(), bases: entry.ticket.bases.clone() };
        let commit = &work.head;
        let is_plain = engine.repositories.merges_plainly(&entry.repo, &work, &onto).await?;
        let taken = entry.taken.as_ref();
        // The commit to merge, and the tree that results.
        let outcome = if is_plain {
            merger.merge(&onto, commit, taken).await?.map(|tree| Point { commit: commit.clone(), tree })
        } else {
            merger.carry(&work, &onto, &entry.name).await?
        };
        let merged = match outcome {
            Err(files) => Merged::Conflict(files),
            Ok(merged)
                if under.as_ref() == Some(&merged.tree)
                    && (!is_plain || taken == Some(commit) || git.is_ancestor(commit, &onto).await?) =>
            {
                Merged::Contained
            }
            Ok(Point { commit, tree }) => Merged::Clean(Point {
                commit: merger.commit(&tree, &[&onto, &commit], &entry.message).await?,
                tree,
            }),
        };
        self.merges.insert((onto, work.head), merged);
        Ok(())
    }

    /// Each of the candidate's entries, with its own merge commit.
    pub fn landings<'a>(
        &self,
        tip: &Point,
        candidate: &Candidate,
        entries: &'a [QueueEntry],
    ) -> Result<Vec<(&'a QueueEntry, CommitId)>> {
        let mut onto = tip.commit.clone();
        let land = |at: &usize| match self.merges.get(&(onto.clone(), entries[*at].ticket.commit.clone())) {
            Some(Merged::Clean(point)) => {
                onto = point.commit.clone();
                Ok((&entries[*at], onto.clone()))
            }
            _ => Err(Reason::Internal.because("a candidate holds a merge that was never made")),
        };
        candidate.entries.iter().map(land).collect()
    }
}
