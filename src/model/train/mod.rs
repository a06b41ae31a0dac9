//! The merge train's scheduler: from what is known, the next thing to do.
//!
//! It keeps no state. The engine does what it says, adds the result to the facts and asks again.
//! It only ever advances to a tree that passed, and only blames an entry whose candidate is red on
//! top of a tree that passed.

use std::collections::HashMap;

use self::suspects::{Standing, Suspicion};
use crate::model::{CommitId, Result, TreeId};

pub mod suspects;
pub mod test_run;
#[cfg(test)]
mod tests;
pub mod ticket;

/// Up to this many suspects are tested one by one. For more, bisection is quicker.
const FEW_SUSPECTS: usize = 4;

/// A commit and its tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub commit: CommitId,
    pub tree: TreeId,
}

/// The result of merging an entry's commit onto another.
#[derive(Clone, Debug, PartialEq)]
pub enum Merged {
    Clean(Point),
    Conflict(Vec<String>),
    /// The entry's commit is already there.
    Contained,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Green,
    Red,
}

/// The tip with some entries merged on, in order. Entries are indexes into the queue.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub point: Point,
    pub entries: Vec<usize>,
}

pub struct Scheduler<'a> {
    pub tip: &'a Point,
    /// Each entry's pinned commit, in order of arrival.
    pub queue: &'a [CommitId],
    /// By the commit merged onto, then the entry's.
    pub merges: &'a HashMap<(CommitId, CommitId), Merged>,
    pub verdicts: &'a HashMap<TreeId, Verdict>,
    pub running: &'a [TreeId],
    pub suspicion: &'a Suspicion,
    pub slots: usize,
    pub batch: usize,
}

#[derive(Debug, PartialEq)]
pub enum Move {
    /// Find out what merging this entry onto this commit gives.
    Merge {
        onto: CommitId,
        entry: usize,
    },
    /// The tip already holds this entry.
    AlreadyMerged(usize),
    /// This entry conflicts with the tip.
    EjectConflict {
        entry: usize,
        files: Vec<String>,
    },
    /// This entry turns the green tip into this red tree.
    EjectRed {
        entry: usize,
        tree: TreeId,
    },
    Advance(Candidate),
    /// Have exactly these under test: start the missing ones, and stop any other.
    Test(Vec<Candidate>),
    /// The tip is red, and no entry mends it.
    BaseRed,
}

impl Scheduler<'_> {
    pub fn next(&self) -> Move {
        self.decide().unwrap_or_else(|first| first)
    }

    /// For an entry that the tip holds already, and that may go on only if the tip passes.
    pub fn test_tip_for(&self, entry: usize) -> Move {
        match self.verdicts.get(&self.tip.tree) {
            Some(Verdict::Green) => Move::AlreadyMerged(entry),
            Some(Verdict::Red) => Move::EjectRed { entry, tree: self.tip.tree.clone() },
            None => Move::Test(vec![Candidate { point: self.tip.clone(), entries: vec![entry] }]),
        }
    }

    /// An `Err` is a move that must come before anything else can be decided.
    fn decide(&self) -> Result<Move, Move> {
        let line = self.line()?;
        if line.is_empty() {
            return Ok(Move::Test(Vec::new()));
        }
        // A green candidate beyond the batch limit waits for its turn.
        if let Some(green) =
            line.iter().take(self.batch).rfind(|candidate| self.is(candidate, Verdict::Green))
        {
            return Ok(Move::Advance(green.clone()));
        }
        let red = line.iter().position(|candidate| self.is(candidate, Verdict::Red));
        if let Some(candidates) = self.isolate_suspects(&line, red) {
            return Ok(Move::Test(candidates));
        }
        let Some(red) = red else {
            return Ok(Move::Test(self.speculate(&line)));
        };
        Ok(match self.verdicts.get(&self.tip.tree) {
            Some(Verdict::Red) if red < self.batch => self.rescue(&line)?,
            _ if red > self.batch => Move::Test(self.speculate(&line[..red])),
            _ if red > 0 => Move::Test(self.bisect(&line[..red])),
            Some(Verdict::Green) => {
                Move::EjectRed { entry: line[0].entries[0], tree: line[0].point.tree.clone() }
            }
            _ => Move::Test(vec![Candidate { point: self.tip.clone(), entries: Vec::new() }]),
        })
    }

    /// The chain of candidates, each one entry longer than the last. An entry that only clashes
    /// with those ahead of it is left out until their fate is known.
    fn line(&self) -> Result<Vec<Candidate>, Move> {
        let mut line: Vec<Candidate> = Vec::new();
        let mut order: Vec<_> = (0..self.queue.len()).collect();
        order.sort_by_key(|entry| self.standing(*entry));
        for entry in order {
            if line.len() >= self.batch.saturating_mul(self.slots) {
                break;
            }
            let (onto, ahead) =
                line.last().map_or((self.tip, &[][..]), |candidate| (&candidate.point, &candidate.entries));
            match self.merged(onto, entry)? {
                Merged::Clean(point) => {
                    line.push(Candidate { point: point.clone(), entries: [ahead, &[entry]].concat() })
                }
                Merged::Conflict(_) | Merged::Contained => {
                    self.alone(entry)?;
                }
            }
        }
        Ok(line)
    }

    /// The tip with only this entry.
    fn alone(&self, entry: usize) -> Result<Candidate, Move> {
        match self.merged(self.tip, entry)? {
            Merged::Clean(point) => Ok(Candidate { point: point.clone(), entries: vec![entry] }),
            Merged::Conflict(files) => Err(Move::EjectConflict { entry, files: files.clone() }),
            Merged::Contained => Err(Move::AlreadyMerged(entry)),
        }
    }

    fn merged(&self, onto: &Point, entry: usize) -> Result<&Merged, Move> {
        let key = (onto.commit.clone(), self.queue[entry].clone());
        self.merges.get(&key).ok_or(Move::Merge { onto: key.0, entry })
    }

    /// A log has named suspects: test the rest of their batch without them, and then add one at a time.
    fn isolate_suspects(&self, line: &[Candidate], red: Option<usize>) -> Option<Vec<Candidate>> {
        let count = |standing| {
            line.iter()
                .filter_map(|candidate| candidate.entries.last())
                .filter(|entry| self.standing(**entry) == standing)
                .count()
        };
        let bystanders = count(Standing::Bystander);
        let suspects = count(Standing::Suspect);
        let is_of_use = self.suspicion.is_believed()
            && self.verdicts.get(&self.tip.tree) != Some(&Verdict::Red)
            && suspects > 0
            && (bystanders > 0 || suspects <= FEW_SUSPECTS);
        let end = (bystanders + suspects).min(red.unwrap_or(usize::MAX)).min(self.batch);
        let mut wanted = Wanted::new(self);
        line.get(bystanders.saturating_sub(1)..end)?.iter().for_each(|candidate| wanted.add(candidate));
        Some(wanted.candidates).filter(|candidates| is_of_use && !candidates.is_empty())
    }

    fn standing(&self, entry: usize) -> Standing {
        self.suspicion.standing(&self.queue[entry])
    }

    /// Nothing is red: keep what runs, and give each free slot the longest batch on top of it.
    fn speculate(&self, line: &[Candidate]) -> Vec<Candidate> {
        let mut wanted = Wanted::new(self);
        let mut covered = 0;
        while covered < line.len() {
            let window = &line[covered..line.len().min(covered.saturating_add(self.batch))];
            let known = window
                .iter()
                .position(|candidate| self.is_running(candidate) || self.is(candidate, Verdict::Green));
            let next = known.unwrap_or(window.len() - 1);
            wanted.add(&window[next]);
            covered += next + 1;
        }
        wanted.candidates
    }

    /// The candidate after `suspects` is red: keep the runs among them, and put each free slot in
    /// the middle of the widest stretch that no run covers.
    fn bisect(&self, suspects: &[Candidate]) -> Vec<Candidate> {
        let mut wanted = Wanted::new(self);
        suspects
            .iter()
            .filter(|candidate| self.is_running(candidate))
            .for_each(|candidate| wanted.add(candidate));
        while wanted.has_room() {
            let stretches = suspects.split(|candidate| wanted.covers(candidate));
            let Some(widest) =
                stretches.filter(|stretch| !stretch.is_empty()).max_by_key(|stretch| stretch.len())
            else {
                break;
            };
            // With several slots free, split it evenly among them.
            let free = self.slots - wanted.candidates.len();
            wanted.add(&widest[widest.len() / (free + 1)]);
        }
        wanted.candidates
    }

    /// The tip is red, so a red candidate blames nobody. Look for one that is green: the whole
    /// batch, then each entry alone.
    fn rescue(&self, line: &[Candidate]) -> Result<Move, Move> {
        let mut wanted = Wanted::new(self);
        let mut options = vec![line[line.len().min(self.batch) - 1].clone()];
        for entry in 0..self.queue.len() {
            options.push(self.alone(entry)?);
        }
        if let Some(green) = options.iter().find(|candidate| self.is(candidate, Verdict::Green)) {
            return Ok(Move::Advance(green.clone()));
        }
        options.sort_by_key(|candidate| !self.is_running(candidate));
        options.iter().for_each(|candidate| wanted.add(candidate));
        Ok(if wanted.candidates.is_empty() { Move::BaseRed } else { Move::Test(wanted.candidates) })
    }

    fn is(&self, candidate: &Candidate, verdict: Verdict) -> bool {
        self.verdicts.get(&candidate.point.tree) == Some(&verdict)
    }

    fn is_running(&self, candidate: &Candidate) -> bool {
        self.running.contains(&candidate.point.tree)
    }
}

/// The candidates to test: no more than there are slots, no tree twice, none with a verdict.
struct Wanted<'a> {
    scheduler: &'a Scheduler<'a>,
    candidates: Vec<Candidate>,
}

impl<'a> Wanted<'a> {
    fn new(scheduler: &'a Scheduler<'a>) -> Self {
        Self { scheduler, candidates: Vec::new() }
    }

    fn has_room(&self) -> bool {
        self.candidates.len() < self.scheduler.slots
    }

    fn covers(&self, candidate: &Candidate) -> bool {
        let tree = &candidate.point.tree;
        self.scheduler.verdicts.contains_key(tree)
            || self.candidates.iter().any(|other| other.point.tree == *tree)
    }

    fn add(&mut self, candidate: &Candidate) {
        if self.has_room() && !self.covers(candidate) {
            self.candidates.push(candidate.clone());
        }
    }
}
