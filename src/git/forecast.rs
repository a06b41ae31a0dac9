//! Merges jobs' work in memory to see what would conflict. All of it blocks.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use super::{Scratch, objects::Objects};
use crate::model::{
    id::{Branch, CommitId},
    job::Job,
    touch_set::TouchSet,
    world::finding::{Against, Finding},
};

/// A job's worktree at one moment.
pub struct Work {
    pub head: CommitId,
    /// The id of its files: a tree, or `head` itself.
    pub files: String,
    /// Holds that tree.
    pub scratch: Option<Scratch>,
}

type Paths = Arc<BTreeSet<String>>;

/// Remembers the answers that the last round used, so that a round costs only what has changed.
#[derive(Default)]
pub struct Forecaster {
    last: HashMap<[String; 3], Paths>,
    this: HashMap<[String; 3], Paths>,
}

impl Forecaster {
    pub fn findings(
        &mut self,
        shared: PathBuf,
        jobs: &[(Arc<Job>, Arc<Work>)],
        tips: &HashMap<Branch, CommitId>,
    ) -> Vec<Finding> {
        let scratch = jobs.iter().filter_map(|(_, work)| work.scratch.as_ref().map(Scratch::objects));
        let Some(objects) = Objects::open(&[shared].into_iter().chain(scratch).collect::<Vec<_>>()) else {
            return Vec::new();
        };
        let mut findings = Vec::new();
        let mut earlier: Vec<(&Job, &Work, Paths)> = Vec::new();
        for (job, work) in jobs {
            let Some(workspace) = &job.workspace else { continue };
            let target = workspace.target.as_ref().and_then(|branch| Some((branch, tips.get(branch)?)));
            let known = [
                target.map(|(_, tip)| tip),
                Some(&workspace.base),
                workspace.target.as_ref().and_then(|target| job.taken_by(target)),
            ];
            let bases =
                known.into_iter().flatten().filter_map(|commit| objects.merge_base(&work.head, commit));
            let latest = |a: String, b: String| if objects.reaches(&b, &a) == Some(true) { b } else { a };
            let Some(base) = bases.reduce(latest) else { continue };
            let own = self.changed(&objects, &base, &work.files);
            let mut report = |job, against, paths: Vec<String>| {
                findings.extend((!paths.is_empty()).then_some(Finding { job, against, paths }))
            };

            if let Ok(set) = TouchSet::parse(&job.spec.options.touch_set) {
                report(
                    job.id,
                    Against::TouchSet,
                    set.violations(
                        own.iter().filter(|path| !job.accepted.contains(path)).map(String::as_str),
                    ),
                );
            }
            if let Some((branch, tip)) = target {
                let theirs = self.changed(&objects, &base, tip);
                report(
                    job.id,
                    Against::Target(branch.clone()),
                    self.conflicts(&objects, [&base, &work.files, tip], &own, &theirs),
                );
            }
            for (other, its, theirs) in &earlier {
                let rivals = other.workspace.as_ref().is_some_and(|its| its.target == workspace.target)
                    && !own.is_disjoint(theirs);
                if let Some(base) = rivals.then(|| objects.merge_base(&work.head, &its.head)).flatten() {
                    report(
                        other.id,
                        Against::Job(job.id),
                        self.conflicts(&objects, [&base, &its.files, &work.files], &own, theirs),
                    );
                }
            }
            earlier.push((job, work, own));
        }
        self.last = std::mem::take(&mut self.this);
        findings
    }

    fn changed(&mut self, objects: &Objects, from: &str, to: &str) -> Paths {
        self.recall([from, to, ""], || objects.changed_paths(from, to))
    }

    fn conflicts(
        &mut self,
        objects: &Objects,
        [base, ours, theirs]: [&str; 3],
        a: &Paths,
        b: &Paths,
    ) -> Vec<String> {
        let shared: Vec<_> = a.intersection(b).cloned().collect();
        if shared.is_empty() {
            return shared;
        }
        self.recall([base, ours, theirs], || objects.conflicts(base, ours, theirs, &shared))
            .iter()
            .cloned()
            .collect()
    }

    /// An answer that git2 cannot give is no finding.
    fn recall(&mut self, key: [&str; 3], answer: impl FnOnce() -> Option<Vec<String>>) -> Paths {
        let key = key.map(str::to_owned);
        let known = self.last.remove(&key);
        let fresh = || Arc::new(answer().into_iter().flatten().collect());
        self.this.entry(key).or_insert_with(|| known.unwrap_or_else(fresh)).clone()
    }
}
