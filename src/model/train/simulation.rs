//! Drives the scheduler against a simulated repository, in which a tree is the set of entries in it.

use std::{collections::BTreeSet, ops::Range};

use super::{
    evidence::{Evidence, Failed},
    *,
};
use crate::model::{
    TestId,
    gate::{check::CheckKey, test_report::Runner},
};

pub type Entries = BTreeSet<usize>;

/// The suite has this many tests. The first ones fail with the breaks of the same number.
const TESTS: usize = 100;
const FLAKY_TEST: usize = 50;
const TEST_OF_BASE: usize = 60;
const TEST_OF_OUTAGE: usize = 70;

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub entries: usize,
    /// A tree is red if it holds all of one of these sets.
    pub breaks: Vec<Entries>,
    pub conflicts: Vec<(usize, usize)>,
    /// The base is red until this entry is in. It may be one that never arrives.
    pub mender: Option<usize>,
    pub log: Log,
    pub report: Report,
    pub has_several_checks: bool,
    /// How often one test fails by chance.
    pub flakiness: f64,
    pub is_flake_known: bool,
    /// The runs that finish in these places fail, whatever their tree.
    pub outage: Range<usize>,
    pub seed: u64,
    pub slots: usize,
    pub batch: usize,
    /// They all arrive before anything runs.
    pub is_one_request: bool,
    /// Chooses between the next arrival and the running tests. When used up, arrivals come first.
    pub dice: Vec<usize>,
}

/// Whom the log of a red run names.
#[derive(Clone, Debug, Default)]
pub enum Log {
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

/// What the runner says of each test.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Report {
    #[default]
    None,
    True,
    /// Its tests cannot be run alone.
    JunitOnly,
    /// One test pollutes another, so alone they all pass.
    PassesAlone,
    /// They depend on their order, so alone they all fail.
    FailsAlone,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub landed: Entries,
    pub ejected: Entries,
    /// Those of the ejected that would have passed.
    pub wronged: Entries,
    pub held: Entries,
    pub runs: usize,
    pub suites: f64,
    /// The most entries that one move of the target took.
    pub longest_step: usize,
}

/// A commit is the entries in order, as "3,1,"; its tree is the same, sorted.
fn entries_in(id: &str) -> Entries {
    id.split_terminator(',').map(|entry| entry.parse().unwrap()).collect()
}

fn point(commit: String) -> Point {
    let tree = entries_in(&commit).iter().map(|entry| format!("{entry},")).collect();
    Point { commit: CommitId(commit), tree: TreeId(tree) }
}

fn commit(entry: &usize) -> CommitId {
    CommitId(format!("{entry},"))
}

impl Scenario {
    pub fn passes(&self, tree: &Entries) -> bool {
        self.broken_tests(tree).is_empty()
    }

    fn broken_tests(&self, tree: &Entries) -> Vec<usize> {
        let broken = (0..self.breaks.len()).filter(|test| self.breaks[*test].is_subset(tree));
        broken.chain(self.mender.filter(|mender| !tree.contains(mender)).map(|_| TEST_OF_BASE)).collect()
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
    pub fn run(&self) -> Outcome {
        let mut train = Train {
            scenario: self,
            outcome: Outcome::default(),
            random: fastrand::Rng::with_seed(self.seed),
            now: 0,
            finished: 0,
            tip: point(String::new()),
            waiting: Vec::new(),
            merges: HashMap::new(),
            record: Record::new(),
            running: Vec::new(),
            suspicion: Suspicion::default(),
        };
        let mut arrivals = 0..self.entries;
        if self.is_one_request {
            train.waiting.extend(arrivals.by_ref().map(|entry| (entry, Time(0))));
        }
        let mut dice = self.dice.iter();
        while train.outcome.runs < 2000 {
            train.make_moves();
            let roll = dice.next().copied().unwrap_or(0);
            if (roll % 3 != 2 || train.running.is_empty())
                && let Some(entry) = arrivals.next()
            {
                let since = train.tick();
                train.waiting.push((entry, since));
            } else if train.running.is_empty() {
                return Outcome {
                    held: train.waiting.iter().map(|(entry, _)| *entry).collect(),
                    ..train.outcome
                };
            } else {
                train.finish(roll / 3 % train.running.len());
            }
        }
        panic!("the train never came to rest");
    }
}

struct Train<'a> {
    scenario: &'a Scenario,
    outcome: Outcome,
    random: fastrand::Rng,
    now: i64,
    /// How many runs have.
    finished: usize,
    tip: Point,
    waiting: Vec<(usize, Time)>,
    merges: HashMap<(CommitId, CommitId), Merged>,
    record: Record,
    running: Vec<((TreeId, Scope), Time)>,
    suspicion: Suspicion,
}

impl Train<'_> {
    fn tick(&mut self) -> Time {
        self.now += 1;
        Time(self.now)
    }

    fn next_move(&mut self) -> Move {
        let queue: Vec<_> = self
            .waiting
            .iter()
            .map(|(entry, since)| Queued { commit: commit(entry), since: *since })
            .collect();
        self.suspicion.keep_to(&queue.iter().map(|entry| entry.commit.clone()).collect::<Vec<_>>());
        let scheduler = Scheduler {
            tip: &self.tip,
            queue: &queue,
            merges: &self.merges,
            record: &self.record,
            retried: Time(0),
            running: &self.running.iter().map(|(run, _)| run.clone()).collect::<Vec<_>>(),
            has_several_checks: self.scenario.has_several_checks,
            flaky: &self
                .scenario
                .is_flake_known
                .then(|| TestId::new(Runner::Pytest, "", &FLAKY_TEST.to_string()))
                .into_iter()
                .collect(),
            suspicion: &self.suspicion,
            slots: self.scenario.slots,
            batch: self.scenario.batch,
        };
        scheduler.next()
    }

    /// Until there is only a run or an arrival to wait for.
    fn make_moves(&mut self) {
        let scenario = self.scenario;
        loop {
            match self.next_move() {
                Move::Merge { onto, entry } => {
                    let entry = self.waiting[entry].0;
                    let merged = match scenario.clashes(&entries_in(&onto), entry) {
                        true => Merged::Conflict(Vec::new()),
                        false => Merged::Clean(point(format!("{onto}{entry},"))),
                    };
                    assert!(self.merges.insert((onto, commit(&entry)), merged).is_none(), "merged twice");
                }
                Move::AlreadyMerged(_) => panic!("no entry is in the tip before it lands"),
                Move::EjectConflict { entry, .. } => {
                    let entry = self.waiting.remove(entry).0;
                    assert!(
                        scenario.clashes(&self.outcome.landed, entry),
                        "ejected for a conflict with no landed job"
                    );
                    self.outcome.ejected.insert(entry);
                }
                Move::EjectRed { entry, .. } => {
                    let entry = self.waiting.remove(entry).0;
                    let without = scenario.broken_tests(&self.outcome.landed);
                    let with = scenario.broken_tests(&(&self.outcome.landed | &[entry].into()));
                    self.outcome
                        .wronged
                        .extend(with.iter().all(|test| without.contains(test)).then_some(entry));
                    self.outcome.ejected.insert(entry);
                }
                Move::Advance(candidate) => self.advance(candidate),
                Move::Test(orders) => {
                    assert_eq!(orders.is_empty(), self.waiting.is_empty(), "stalled with jobs in the queue");
                    assert!(orders.len() <= scenario.slots);
                    return self.have_running(orders);
                }
                Move::BaseRed(_) => return self.running.clear(),
            }
        }
    }

    fn advance(&mut self, candidate: Candidate) {
        let is_pass = |run: &Evidence| run.scope == Scope::Whole && run.failed.is_none();
        assert!(self.record[&candidate.point.tree].iter().any(is_pass), "took a tree without a whole pass");
        let outcome = &mut self.outcome;
        outcome.landed.extend(candidate.entries.iter().map(|entry| self.waiting[*entry].0));
        outcome.longest_step = outcome.longest_step.max(candidate.entries.len());
        assert_eq!(outcome.landed, entries_in(&candidate.point.tree));
        assert!(self.scenario.passes(&outcome.landed), "took a red tree");
        self.waiting.retain(|(entry, _)| !outcome.landed.contains(entry));
        self.tip = candidate.point;
    }

    fn have_running(&mut self, orders: Vec<Order>) {
        let before = std::mem::take(&mut self.running);
        for Order { candidate, scope } in orders {
            let run = (candidate.point.tree, scope);
            let started = before.iter().find(|(other, _)| *other == run).map(|(_, started)| *started);
            if started.is_none() {
                self.outcome.runs += 1;
                self.outcome.suites += match run.1.tests().len() {
                    0 => 1.0,
                    count => count as f64 / TESTS as f64,
                };
            }
            let started = started.unwrap_or_else(|| self.tick());
            self.running.push((run, started));
        }
    }

    fn finish(&mut self, at: usize) {
        let scenario = self.scenario;
        let ((tree, scope), started) = self.running.remove(at);
        let tests = self.failed_tests(&entries_in(&tree), &scope);
        let riders = &entries_in(&tree) - &self.outcome.landed;
        let has_names = scenario.report != Report::None;
        if !tests.is_empty() && scope == Scope::Whole && riders.len() > 1 && narrow::sample(&tests).is_empty()
        {
            let named: Vec<_> = scenario.named_by_log(&riders).iter().map(commit).collect();
            self.suspicion.hear(&riders.iter().map(commit).collect::<Vec<_>>(), &named);
        }
        let failed = (!tests.is_empty())
            .then(|| Failed { check: Some(CheckKey(1)), tests: if has_names { tests } else { Vec::new() } });
        self.finished += 1;
        let run = Evidence {
            run: TestRunId::from_bits(self.finished as u64),
            scope,
            started,
            finished: self.tick(),
            failed,
        };
        self.record.entry(tree).or_default().push(run);
    }

    fn failed_tests(&mut self, tree: &Entries, scope: &Scope) -> Vec<TestId> {
        let scenario = self.scenario;
        let mut failed = scenario.broken_tests(tree);
        failed.extend((self.random.f64() < scenario.flakiness).then_some(FLAKY_TEST));
        failed.extend(scenario.outage.contains(&self.finished).then_some(TEST_OF_OUTAGE));
        let runner = if matches!(scenario.report, Report::None | Report::JunitOnly) {
            Runner::Other
        } else {
            Runner::Pytest
        };
        let failed = failed.iter().map(|test| TestId::new(runner, "", &test.to_string()));
        match (scope.tests(), scenario.report) {
            ([], _) => failed.collect(),
            (_, Report::PassesAlone) => Vec::new(),
            (picked, Report::FailsAlone) => picked.to_vec(),
            (picked, Report::None | Report::True | Report::JunitOnly) => {
                failed.filter(|test| picked.contains(test)).collect()
            }
        }
    }
}
