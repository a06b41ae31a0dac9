//! The merge train's scheduler: from what is known, the next thing to do.
//!
//! It keeps no state. The engine does what it says, adds the result to the facts and asks again.
//! It only ever advances to a tree that passed a whole run. `blame` says when an entry is guilty.

use std::collections::{HashMap, HashSet};

use self::{
    evidence::Record,
    suspects::{Standing, Suspicion},
    wanted::Wanted,
};
use crate::model::{CommitId, Result, Scope, TestId, TestRunId, Time, TreeId};

mod blame;
pub mod evidence;
pub mod flaky;
pub mod narrow;
pub mod origin;
#[cfg(test)]
mod simulation;
pub mod suspects;
pub mod test_run;
#[cfg(test)]
mod tests;
pub mod ticket;
mod wanted;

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

impl Candidate {
    /// Only the tip itself has none.
    fn last_entry(&self) -> usize {
        self.entries[self.entries.len() - 1]
    }
}

/// One run to have.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub candidate: Candidate,
    pub scope: Scope,
}

pub struct Queued {
    pub commit: CommitId,
    pub since: Time,
}

pub struct Scheduler<'a> {
    pub tip: &'a Point,
    /// In order of arrival.
    pub queue: &'a [Queued],
    /// By the commit merged onto, then the entry's.
    pub merges: &'a HashMap<(CommitId, CommitId), Merged>,
    pub record: &'a Record,
    /// When a person last asked to try again. No earlier failure counts.
    pub retried: Time,
    pub running: &'a [(TreeId, Scope)],
    pub has_several_checks: bool,
    /// The tests that have both failed and passed on some tree.
    pub flaky: &'a HashSet<TestId>,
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
    /// This entry is guilty of the failure in this run.
    EjectRed {
        entry: usize,
        run: TestRunId,
    },
    Advance(Candidate),
    /// Have exactly these under test: start the missing ones, and stop any other.
    Test(Vec<Order>),
    /// The tip has failed this run, and no entry mends it.
    BaseRed(TestRunId),
}

impl Move {
    fn whole(candidate: &Candidate) -> Self {
        Self::Test(vec![Order { candidate: candidate.clone(), scope: Scope::Whole }])
    }
}

impl Scheduler<'_> {
    pub fn next(&self) -> Move {
        self.decide().unwrap_or_else(|first| first)
    }

    /// For an entry that the tip holds already, and that may go on only if the tip passes.
    pub fn test_tip_for(&self, entry: usize) -> Move {
        match self.proof_of_red_tip() {
            _ if self.is(&self.base(), Verdict::Green) => Move::AlreadyMerged(entry),
            Some(proof) => Move::EjectRed { entry, run: proof.run },
            None => Move::whole(&Candidate { point: self.tip.clone(), entries: vec![entry] }),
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
        if self.is(&self.base(), Verdict::Red) {
            if red.is_some_and(|red| red < self.batch) {
                return self.rescue(&line);
            }
        } else if let Some(next) = self.search_narrowly(&line, red) {
            return Ok(next);
        } else if let Some(red) = red.filter(|red| self.may_be_a_flake(&line[*red])) {
            return Ok(Move::whole(&line[red]));
        } else if let Some(wanted) = self.isolate_suspects(&line, red) {
            return Ok(wanted.into());
        }
        Ok(match red {
            None => self.speculate(&line),
            Some(0) => self.judge(&line[0]),
            Some(red) if red > self.batch => self.speculate(&line[..red]),
            Some(red) => {
                let mut wanted = Wanted::new(self, Scope::Whole);
                wanted.bisect(&line[..red]);
                wanted.into()
            }
        })
    }

    /// The tip with no entry.
    fn base(&self) -> Candidate {
        Candidate { point: self.tip.clone(), entries: Vec::new() }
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
        let key = (onto.commit.clone(), self.queue[entry].commit.clone());
        self.merges.get(&key).ok_or(Move::Merge { onto: key.0, entry })
    }

    /// A log has named suspects: test the rest of their batch without them, and then add one at a time.
    fn isolate_suspects(&self, line: &[Candidate], red: Option<usize>) -> Option<Wanted<'_>> {
        let bystanders = self.count(line, Standing::Bystander);
        let suspects = self.count(line, Standing::Suspect);
        let is_of_use =
            self.suspicion.is_believed() && suspects > 0 && (bystanders > 0 || suspects <= FEW_SUSPECTS);
        let end = (bystanders + suspects).min(red.unwrap_or(usize::MAX)).min(self.batch);
        let mut wanted = Wanted::new(self, Scope::Whole);
        line.get(bystanders.saturating_sub(1)..end)?.iter().for_each(|candidate| wanted.add(candidate));
        Some(wanted).filter(|wanted| is_of_use && !wanted.is_empty())
    }

    /// The candidate with all of a red batch but those that its log names.
    fn without_suspects<'l>(&self, line: &'l [Candidate]) -> Option<&'l Candidate> {
        let bystanders = self.count(line, Standing::Bystander);
        line.get(bystanders.checked_sub(1)?).filter(|_| self.suspicion.is_believed())
    }

    fn count(&self, line: &[Candidate], standing: Standing) -> usize {
        line.iter().filter(|candidate| self.standing(candidate.last_entry()) == standing).count()
    }

    fn standing(&self, entry: usize) -> Standing {
        self.suspicion.standing(&self.queue[entry].commit)
    }

    /// Nothing is red: keep what runs, and give each free slot the longest batch on top of it.
    fn speculate(&self, line: &[Candidate]) -> Move {
        let mut wanted = Wanted::new(self, Scope::Whole);
        let mut covered = 0;
        while covered < line.len() {
            let window = &line[covered..line.len().min(covered.saturating_add(self.batch))];
            let known = window.iter().position(|candidate| {
                self.is_running(candidate, &Scope::Whole) || self.is(candidate, Verdict::Green)
            });
            let next = known.unwrap_or(window.len() - 1);
            wanted.add(&window[next]);
            covered += next + 1;
        }
        wanted.into()
    }

    /// The tip has failed, so a red candidate blames nobody. If that repeats, look for one that is green: the whole
    /// batch, then each entry alone.
    fn rescue(&self, line: &[Candidate]) -> Result<Move, Move> {
        let Some(proof) = self.proof_of_red_tip() else { return Ok(Move::whole(&self.base())) };
        let mut wanted = Wanted::new(self, Scope::Whole);
        let mut options = vec![line[line.len().min(self.batch) - 1].clone()];
        for entry in 0..self.queue.len() {
            options.push(self.alone(entry)?);
        }
        if let Some(green) = options.iter().find(|candidate| self.is(candidate, Verdict::Green)) {
            return Ok(Move::Advance(green.clone()));
        }
        options.sort_by_key(|candidate| !self.is_running(candidate, &Scope::Whole));
        options.iter().for_each(|candidate| wanted.add(candidate));
        Ok(if wanted.is_empty() { Move::BaseRed(proof.run) } else { wanted.into() })
    }

    fn is(&self, candidate: &Candidate, verdict: Verdict) -> bool {
        self.verdict(candidate) == Some(verdict)
    }

    fn is_running(&self, candidate: &Candidate, scope: &Scope) -> bool {
        self.running.iter().any(|(tree, running)| *tree == candidate.point.tree && running == scope)
    }
}
