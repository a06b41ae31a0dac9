//! Merges jobs' work on trial, to see what would conflict. All of it blocks.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use super::{KeptTree, lookout::Lookout};
use crate::model::{
    Branch, CommitId, Job, Result, TouchSet,
    world::finding::{Against, BlindSpot, Finding, Forecast},
};

/// A job's worktree at one moment.
pub struct Work {
    pub head: CommitId,
    /// `None` if all is committed.
    pub uncommitted: Option<KeptTree>,
}

impl Work {
    /// The id of a tree or a commit.
    fn files(&self) -> &str {
        self.uncommitted.as_ref().map_or(&self.head, |files| &files.tree)
    }
}

/// A job to forecast for.
#[derive(Clone)]
pub struct Subject {
    pub job: Arc<Job>,
    pub work: Arc<Work>,
    /// Its own changes are those from this commit.
    pub base: CommitId,
    /// Its target, and where that is now.
    pub target: Option<(Branch, CommitId)>,
}

type Paths = Arc<BTreeSet<String>>;

/// Remembers the answers that the last round used, so that a round costs only what has changed.
#[derive(Default)]
pub struct Forecaster {
    last: HashMap<Vec<String>, Paths>,
    this: HashMap<Vec<String>, Paths>,
}

impl Forecaster {
    pub fn forecast(&mut self, lookout: &Lookout, subjects: &[Subject]) -> Forecast {
        let mut forecast = Forecast::default();
        let mut earlier = Vec::new();
        for subject in subjects {
            match self.examine(lookout, subject, &earlier, &mut forecast.findings) {
                Ok(own) => earlier.push((subject, own)),
                Err(error) => forecast.blind_spots.push(BlindSpot::new(subject.job.id, error.message)),
            }
        }
        forecast.findings.retain(|finding| !finding.paths.is_empty());
        self.last = std::mem::take(&mut self.this);
        forecast
    }

    /// Compares a job with its touch set, its target and the `earlier` jobs. Returns the paths that it changes.
    fn examine(
        &mut self,
        lookout: &Lookout,
        subject: &Subject,
        earlier: &[(&Subject, Paths)],
        findings: &mut Vec<Finding>,
    ) -> Result<Paths> {
        let Subject { job, work, base, target } = subject;
        let own = self.changed(lookout, base, work.files())?;

        let accepted = job.work.accepted_paths();
        let unaccepted = own.iter().filter(|path| !accepted.contains(path)).map(String::as_str);
        let paths = TouchSet::parse(&job.spec.options.touch_set)?.violations(unaccepted);
        findings.push(Finding { job: job.id, against: Against::TouchSet, paths });

        if let Some((branch, tip)) = target {
            let theirs = self.changed(lookout, base, tip)?;
            let paths = self.conflicts(lookout, subject, [base, tip, work.files()], [&own, &theirs])?;
            findings.push(Finding { job: job.id, against: Against::Target(branch.clone()), paths });
        }
        for (other, theirs) in earlier {
            if other.target != *target || own.is_disjoint(theirs) {
                continue;
            }
            let common = lookout.merge_base(&work.head, &other.work.head)?.unwrap_or_else(|| base.clone());
            let merge = [&common, other.work.files(), work.files()];
            let paths = self.conflicts(lookout, subject, merge, [&own, theirs])?;
            findings.push(Finding { job: other.job.id, against: Against::Job(job.id), paths });
        }
        Ok(own)
    }

    fn changed(&mut self, lookout: &Lookout, from: &str, to: &str) -> Result<Paths> {
        self.recall(vec![from.to_owned(), to.to_owned()], || lookout.changed_paths(from, to))
    }

    /// `changed` has the paths that each side of the merge changes.
    fn conflicts(
        &mut self,
        lookout: &Lookout,
        subject: &Subject,
        merge: [&str; 3],
        changed: [&Paths; 2],
    ) -> Result<Vec<String>> {
        let shared: Vec<_> = changed[0].intersection(changed[1]).cloned().collect();
        if shared.is_empty() {
            return Ok(shared);
        }
        let attributes_of = subject.target.as_ref().map_or(&subject.base, |(_, tip)| tip);
        let answer = || lookout.conflicts(merge, &shared, attributes_of, &subject.job.settings().resolve);
        Ok(self.recall(lookout.fingerprint(merge, &shared), answer)?.iter().cloned().collect())
    }

    fn recall(
        &mut self,
        question: Vec<String>,
        answer: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<Paths> {
        let paths = match self.this.get(&question).or(self.last.get(&question)) {
            Some(known) => known.clone(),
            None => Arc::new(answer()?.into_iter().collect()),
        };
        self.this.insert(question, paths.clone());
        Ok(paths)
    }
}
