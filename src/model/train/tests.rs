//! Drives the scheduler against a simulated repository, in which a tree is the set of entries in it.

use std::collections::BTreeSet;

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

type Entries = BTreeSet<usize>;

#[derive(Clone, Debug, Default)]
struct Scenario {
    entries: usize,
    /// A tree is red if it holds all of one of these sets.
    breaks: Vec<Entries>,
    conflicts: Vec<(usize, usize)>,
    /// The base is red until this entry is in. It may be one that never arrives.
    mender: Option<usize>,
    log: Log,
    slots: usize,
    batch: usize,
    /// Chooses between the next arrival and the running tests. When used up, arrivals come first.
    dice: Vec<usize>,
}

/// Whom the log of a red run names.
#[derive(Clone, Debug, Default)]
enum Log {
    #[default]
    Nobody,
    Culprits,
    /// As a runner does that stops at its first failure.
    FirstCulprit,
    /// This many that are innocent, whichever are in the run.
    Innocents(usize),
    /// These, whether or not they are to blame.
    Always(Entries),
}

#[derive(Debug, Default)]
struct Outcome {
    landed: Entries,
    ejected: Entries,
    held: Entries,
    runs: usize,
    /// The most entries that one move of the target took.
    longest_step: usize,
}

/// A commit is the entries in order, as "3,1,"; its tree is the same, sorted.
fn entries_in(id: &str) -> Entries {
    id.split_terminator(',').map(|entry| entry.parse().unwrap()).collect()
}

fn point(commit: String) -> Point {
    let tree = entries_in(&commit).iter().map(|entry| format!("{entry},")).collect();
    Point { commit: CommitId(commit), tree: TreeId(tree) }
}

impl Scenario {
    fn passes(&self, tree: &Entries) -> bool {
        self.mender.is_none_or(|mender| tree.contains(&mender))
            && !self.breaks.iter().any(|set| set.is_subset(tree))
    }

    fn clashes(&self, tree: &Entries, entry: usize) -> bool {
        self.conflicts
            .iter()
            .any(|&(a, b)| a == entry && tree.contains(&b) || b == entry && tree.contains(&a))
    }

    fn named_by_log(&self, riders: &Entries) -> Vec<usize> {
        let is_culprit = |entry: &usize| self.breaks.iter().any(|set| set.contains(entry));
        let (culprits, innocents): (Vec<_>, Vec<_>) = riders.iter().copied().partition(is_culprit);
        match &self.log {
            Log::Nobody => Vec::new(),
            Log::Culprits => culprits,
            Log::FirstCulprit => culprits.into_iter().take(1).collect(),
            Log::Innocents(count) => innocents.into_iter().take(*count).collect(),
            Log::Always(named) => named.intersection(riders).copied().collect(),
        }
    }

    /// Runs to the end, asserting the train's promises at each move.
    fn run(&self) -> Outcome {
        let mut outcome = Outcome::default();
        let mut tip = point(String::new());
        let mut waiting = Vec::<usize>::new();
        let mut arrived = 0;
        let mut merges = HashMap::new();
        let mut verdicts = HashMap::new();
        let mut running = Vec::new();
        let mut dice = self.dice.iter();
        let mut suspicion = Suspicion::default();
        let commit = |entry: &usize| CommitId(format!("{entry},"));
        for _ in 0..100_000 {
            let queue: Vec<_> = waiting.iter().map(commit).collect();
            suspicion.keep_to(&queue);
            let slots = self.slots;
            let batch = self.batch;
            let facts = Scheduler {
                tip: &tip,
                queue: &queue,
                merges: &merges,
                verdicts: &verdicts,
                running: &running,
                suspicion: &suspicion,
                slots,
                batch,
            };
            let wanted = match facts.next() {
                Move::Merge { onto, entry } => {
                    let merged = match self.clashes(&entries_in(&onto), waiting[entry]) {
                        true => Merged::Conflict(Vec::new()),
                        false => Merged::Clean(point(format!("{onto}{}", queue[entry]))),
                    };
                    assert!(merges.insert((onto, queue[entry].clone()), merged).is_none(), "merged twice");
                    continue;
                }
                Move::AlreadyMerged(_) => panic!("no entry is in the tip before it lands"),
                Move::EjectConflict { entry, .. } => {
                    assert!(
                        self.clashes(&outcome.landed, waiting[entry]),
                        "ejected for a conflict with no landed job"
                    );
                    outcome.ejected.insert(waiting.remove(entry));
                    continue;
                }
                Move::EjectRed { entry, .. } => {
                    assert!(self.passes(&outcome.landed), "blamed a job on a red base");
                    assert!(
                        !self.passes(&(&outcome.landed | &[waiting[entry]].into())),
                        "blamed an innocent job"
                    );
                    outcome.ejected.insert(waiting.remove(entry));
                    continue;
                }
                Move::Advance(candidate) => {
                    assert_eq!(
                        verdicts.get(&candidate.point.tree),
                        Some(&Verdict::Green),
                        "took an untested tree"
                    );
                    outcome.landed.extend(candidate.entries.iter().map(|entry| waiting[*entry]));
                    outcome.longest_step = outcome.longest_step.max(candidate.entries.len());
                    assert_eq!(outcome.landed, entries_in(&candidate.point.tree));
                    waiting.retain(|entry| !outcome.landed.contains(entry));
                    tip = candidate.point;
                    continue;
                }
                Move::Test(wanted) => {
                    assert_eq!(wanted.is_empty(), waiting.is_empty(), "stalled with jobs in the queue");
                    wanted
                }
                Move::BaseRed => {
                    assert!(!self.passes(&outcome.landed), "called a green base red");
                    Vec::new()
                }
            };
            assert!(wanted.len() <= self.slots);
            outcome.runs += wanted.iter().filter(|car| !running.contains(&car.point.tree)).count();
            running = wanted.into_iter().map(|car| car.point.tree).collect();

            let roll = dice.next().copied().unwrap_or(0);
            if arrived < self.entries && (roll % 3 != 2 || running.is_empty()) {
                waiting.push(arrived);
                arrived += 1;
            } else if running.is_empty() {
                outcome.held = waiting.into_iter().collect();
                return outcome;
            } else {
                let tree = running.remove(roll / 3 % running.len());
                let verdict = if self.passes(&entries_in(&tree)) { Verdict::Green } else { Verdict::Red };
                let riders = &entries_in(&tree) - &outcome.landed;
                if verdict == Verdict::Red && riders.len() > 1 {
                    let named: Vec<_> = self.named_by_log(&riders).iter().map(commit).collect();
                    suspicion.hear(&riders.iter().map(commit).collect::<Vec<_>>(), &named);
                }
                assert!(verdicts.insert(tree, verdict).is_none(), "tested a tree twice");
            }
        }
        panic!("the train never came to rest");
    }
}

fn scenarios() -> impl Strategy<Value = Scenario> {
    use prop::collection::{btree_set, vec};
    (1..20usize).prop_flat_map(|entries| {
        let faults = (vec(btree_set(0..entries, 1..=2), 0..4), vec((0..entries, 0..entries), 0..4));
        let limits = (1..5usize, prop::sample::select(vec![1, 2, 5, 32]));
        let log = prop_oneof![
            Just(Log::Nobody),
            Just(Log::Culprits),
            Just(Log::FirstCulprit),
            (1..6usize).prop_map(Log::Innocents),
            btree_set(0..entries, 1..8).prop_map(Log::Always),
        ];
        (faults, prop::option::weighted(0.2, 0..=entries), log, limits, vec(0..60usize, 0..80)).prop_map(
            move |((breaks, conflicts), mender, log, (slots, batch), dice)| Scenario {
                log,
                entries,
                breaks,
                conflicts,
                mender,
                slots,
                batch,
                dice,
            },
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn only_passed_trees_land_no_innocent_is_ejected_and_all_are_settled(scenario in scenarios()) {
        let outcome = scenario.run();
        prop_assert_eq!(outcome.landed.len() + outcome.ejected.len() + outcome.held.len(), scenario.entries);
        prop_assert!(outcome.longest_step <= scenario.batch);
        // Jobs stay in the queue only on a red base that none of them mends.
        prop_assert!(outcome.held.is_empty() || !scenario.passes(&outcome.landed));
        for entry in outcome.held {
            prop_assert!(!scenario.passes(&(&outcome.landed | &[entry].into())));
        }
    }
}

fn queued_behind_a_test(entries: usize, culprits: &[usize]) -> Scenario {
    let breaks = culprits.iter().map(|culprit| [*culprit].into()).collect();
    Scenario { entries: entries + 1, breaks, slots: 1, batch: 32, ..Default::default() }
}

#[test]
fn green_jobs_behind_a_running_test_share_one_more_run() {
    assert_eq!(queued_behind_a_test(16, &[]).run().runs, 2);
}

#[test]
fn one_culprit_among_sixteen_costs_at_most_six_more_runs() {
    for culprit in 1..=16 {
        let outcome = queued_behind_a_test(16, &[culprit]).run();
        assert_eq!(outcome.ejected, [culprit].into());
        assert!(outcome.runs <= 7, "{} runs for culprit {culprit}", outcome.runs);
    }
}

#[test]
fn a_log_that_names_the_culprits_saves_runs_and_a_misleading_one_costs_few() {
    let mut random = fastrand::Rng::with_seed(1);
    // The most runs for 32 jobs, with one culprit and with three.
    let bounds = [
        (Log::Culprits, [2, 5]),
        (Log::Nobody, [7, 19]),
        (Log::Innocents(1), [9, 22]),
        (Log::Innocents(3), [9, 22]),
    ];
    for (log, bounds) in bounds {
        for (count, bound) in [1, 3].into_iter().zip(bounds) {
            for _ in 0..100 {
                let culprits = random.choose_multiple(1..=32, count);
                let outcome = Scenario { log: log.clone(), ..queued_behind_a_test(32, &culprits) }.run();
                // One run is that of the job which they queue behind.
                assert!(outcome.runs - 1 <= bound, "{} runs for {culprits:?} with {log:?}", outcome.runs - 1);
            }
        }
    }
}

#[test]
fn a_batch_of_one_tests_every_merge_commit_once() {
    assert_eq!(Scenario { entries: 9, slots: 3, batch: 1, ..Default::default() }.run().runs, 9);
}

#[test]
fn the_job_that_mends_a_red_base_lands_from_behind_a_culprit() {
    let outcome = Scenario { mender: Some(2), ..queued_behind_a_test(2, &[0]) }.run();
    assert_eq!((outcome.landed, outcome.ejected), ([1, 2].into(), [0].into()));
}
