//! Answers whether a commit has the work of earlier landings, and remembers the answers.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use super::Repositories;
use crate::{
    git::{marks::Marks, objects::Objects},
    model::{Branch, CommitId, Job, OwnWork, Part, Repo, Result, own_work::Standing},
    system::lock_ignoring_poison,
};

const REMEMBERED: usize = 2000;

type HeadAndBases = (CommitId, Vec<CommitId>);

/// The commits that brought a series of parts, and the tip that was asked about.
type Question = (Vec<CommitId>, CommitId);

#[derive(Default)]
pub(super) struct KnownStandings {
    marks: Arc<Mutex<HashMap<HeadAndBases, Marks>>>,
    answers: Mutex<HashMap<Question, Vec<Standing>>>,
}

impl Repositories {
    /// The standing at `tip` of each of the job's parts, in their order. `branch` is the one that `tip` belongs to.
    pub async fn standings_of(
        &self,
        job: &Job,
        branch: Option<&Branch>,
        tip: &CommitId,
    ) -> Result<Vec<Standing>> {
        let parts = job.work.parts();
        let mut targets: Vec<_> = parts.iter().map(|part| &part.target).collect();
        targets.sort();
        targets.dedup();
        let series = targets.iter().map(|target| job.work.parts_on(target)).collect();
        let answers = self.standings(&job.repo, branch, tip, series).await?;
        let mut by_target: HashMap<_, _> =
            targets.into_iter().zip(answers.into_iter().map(Vec::into_iter)).collect();
        Ok(parts.iter().filter_map(|part| by_target.get_mut(&part.target)?.next()).collect())
    }

    /// Each of the `series` is what one job has put on one branch, oldest first.
    pub async fn standings(
        &self,
        repo: &Repo,
        branch: Option<&Branch>,
        tip: &CommitId,
        series: Vec<Vec<Part>>,
    ) -> Result<Vec<Vec<Standing>>> {
        let key = |parts: &[Part]| {
            let carriers = parts.iter().filter_map(|part| part.carried_by.as_deref());
            let commits =
                parts.iter().chain(carriers).flat_map(|part| [part.work.head.clone(), part.landed.clone()]);
            (commits.collect(), tip.clone())
        };
        let known: Vec<_> = {
            let answers = lock_ignoring_poison(&self.standings.answers);
            series.iter().map(|parts| answers.get(&key(parts)).cloned()).collect()
        };
        let asked = series.iter().zip(&known).filter(|(_, known)| known.is_none());
        let mut read = self
            .read(repo, tip, asked.map(|(parts, _)| parts.clone()).collect(), Vec::new())
            .await?
            .into_iter();

        let mut answers = Vec::new();
        for (parts, known) in series.iter().zip(known) {
            if let Some(known) = known {
                answers.push(known);
                continue;
            }
            let answer = self.complete(repo, branch, tip, parts, read.next().flatten()).await?;
            remember(&self.standings.answers, key(parts), answer.clone());
            answers.push(answer);
        }
        Ok(answers)
    }

    /// Asks git for what the content alone has left open.
    async fn complete(
        &self,
        repo: &Repo,
        branch: Option<&Branch>,
        tip: &CommitId,
        parts: &[Part],
        read: Option<Vec<Standing>>,
    ) -> Result<Vec<Standing>> {
        let git = self.git(repo);
        let Some(read) = read else {
            let mut by_ancestry = Vec::new();
            for part in parts {
                let is_there = git.has_object(&repo.git_dir, &part.landed).await?
                    && self.reaches(repo, tip, &part.landed).await?;
                by_ancestry.push(if is_there { Standing::Held } else { Standing::Unknown });
            }
            return Ok(by_ancestry);
        };
        let Some(branch) = branch.filter(|_| read.iter().any(Standing::is_absent)) else { return Ok(read) };
        let former = git.former_tips(branch).await?;
        Ok(self.read(repo, tip, vec![parts.to_vec()], former).await?.pop().flatten().unwrap_or(read))
    }

    /// `None` for a series that git2 cannot read.
    async fn read(
        &self,
        repo: &Repo,
        tip: &CommitId,
        series: Vec<Vec<Part>>,
        former: Vec<CommitId>,
    ) -> Result<Vec<Option<Vec<Standing>>>> {
        if series.is_empty() {
            return Ok(Vec::new());
        }
        let (tip, known) = (tip.clone(), self.standings.marks.clone());
        let read = Objects::read(&repo.git_dir, move |objects| {
            let marks_of = |work: &OwnWork| {
                let key = (work.head.clone(), work.bases.clone());
                let remembered = lock_ignoring_poison(&known).get(&key).cloned();
                remembered
                    .or_else(|| objects.marks(work).inspect(|marks| remember(&known, key, marks.clone())))
            };
            Some(series.iter().map(|parts| read_series(objects, parts, &tip, &former, marks_of)).collect())
        });
        Ok(read.await?.unwrap_or_default())
    }
}

/// A later part may have changed what an earlier one brought. So the latest comes first, and its lines no longer
/// count for those before it.
fn read_series(
    objects: &Objects,
    parts: &[Part],
    tip: &CommitId,
    former: &[CommitId],
    marks_of: impl Fn(&OwnWork) -> Option<Marks>,
) -> Option<Vec<Standing>> {
    let mut held = Vec::new();
    let mut standings = Vec::new();
    for part in parts.iter().rev() {
        let whole = marks_of(&part.work)?;
        let mut marks = whole.clone();
        held.iter().for_each(|later| marks.forget(later));
        part.carries.iter().filter_map(&marks_of).for_each(|others| marks.forget(&others));
        let mut standing = objects.standing_after_any_rewrite(part, &marks, tip, former)?;
        // Later work may have rewritten its lines before this branch ever had them.
        if let Some(carrier) = part.carried_by.as_ref().filter(|_| standing.is_absent()) {
            match objects.standing_after_any_rewrite(carrier, &marks_of(&carrier.work)?, tip, former)? {
                Standing::Held => standing = objects.standing(part, &marks, &carrier.work.head)?,
                taken_out @ Standing::TakenOut { .. } => standing = taken_out,
                Standing::Missing | Standing::Unknown => {}
            }
        }
        if standing == Standing::Held {
            held.push(whole);
        }
        standings.insert(0, standing);
    }
    Some(standings)
}

fn remember<Key: Eq + std::hash::Hash, Value>(known: &Mutex<HashMap<Key, Value>>, key: Key, value: Value) {
    let mut known = lock_ignoring_poison(known);
    if known.len() >= REMEMBERED {
        known.clear();
    }
    known.insert(key, value);
}
