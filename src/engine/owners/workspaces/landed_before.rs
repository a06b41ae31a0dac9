//! Fits the work of a job that has landed before to what a branch has of that now.
//!
//! The work is the change from its base to its head. So the base must hold exactly those of the job's earlier
//! parts that the branch holds. Then what the branch lacks comes again, and nothing else does.

use super::{Workspaces, changes::Reading};
use crate::{
    git::{Git, Tip},
    model::{Branch, CommitId, Job, OwnWork, Part, Result, own_work::Standing, text},
};

impl Workspaces {
    pub(super) async fn allow_for_landings(
        &self,
        git: &Git,
        job: &Job,
        tip: &Tip,
        reading: &mut Reading,
    ) -> Result<()> {
        let standings = self.repositories.standings_of(job, Some(&tip.branch), &tip.commit).await?;
        let (settled, lacking) = split_at_last_whole(job.work.parts(), &standings);
        reading.work.repeats = lacking.iter().map(|(part, _)| part.work.head.clone()).collect();
        reading.taken_out_by = lacking.iter().find_map(|(_, standing)| standing.taken_out_by()).cloned();

        let last = settled.last();
        for part in last.into_iter().chain(lacking.iter().map(|(part, _)| *part)) {
            for commit in part.work.bases.iter().chain([&part.work.head]) {
                if !git.has_object(&job.repo.git_dir, commit).await? {
                    let doubt = format!(
                        "git has dropped the commits of its earlier landing, so what {} has of that is not known",
                        tip.branch
                    );
                    reading.doubts.push(doubt);
                    return Ok(());
                }
            }
        }
        let lacking_parts: Vec<_> = lacking.iter().map(|(part, _)| *part).collect();
        self.choose_bases(job, &mut reading.work, last, &lacking_parts).await?;
        let needs_adding = match last {
            Some(last) => !self.holds_commit(job, &reading.work.bases, &last.work.head).await?,
            None => false,
        };
        if !needs_adding && lacking.is_empty() {
            return Ok(());
        }

        let base = self.base_of(git, job, &reading.work).await?;
        self.doubt_what_comes_again(job, tip, &lacking, &base, reading).await?;

        match self.adjust(git, job, tip, [&base, &reading.work.head], settled, &lacking_parts).await? {
            Ok(adjusted) if adjusted == base => {}
            Ok(adjusted) => reading.work.bases = vec![adjusted],
            Err(files) => {
                let files = text::list(&files);
                reading.obstacle = Some(format!(
                    "its earlier work in {files} cannot be told from what others have done there since, so what {} lacks of it is not known; carry the changes over in a new job",
                    tip.branch
                ));
            }
        }
        Ok(())
    }

    /// The heads of the job's parts that the branch lacks, as in `OwnWork::repeats`.
    pub async fn lacking_at(&self, job: &Job, branch: &Branch, tip: &CommitId) -> Result<Vec<CommitId>> {
        let standings = self.repositories.standings_of(job, Some(branch), tip).await?;
        let (_, lacking) = split_at_last_whole(job.work.parts(), &standings);
        Ok(lacking.iter().map(|(part, _)| part.work.head.clone()).collect())
    }

    /// Does what real commits can do, so that the job's own keep their messages: it goes back to before the
    /// parts that are `lacking`, and on to the `last` that the branch holds.
    async fn choose_bases(
        &self,
        job: &Job,
        work: &mut OwnWork,
        last: Option<&Part>,
        lacking: &[&Part],
    ) -> Result<()> {
        let reaches =
            async |tip: &CommitId, commit: &CommitId| self.repositories.reaches(&job.repo, tip, commit).await;
        let mut bases = std::mem::take(&mut work.bases);
        for part in lacking.iter().rev() {
            for base in std::mem::take(&mut bases) {
                let is_inside = reaches(&part.work.head, &base).await?
                    && !self.holds_commit(job, &part.work.bases, &base).await?;
                bases.extend(if is_inside { part.work.bases.clone() } else { vec![base] });
            }
        }
        if let Some(last) = last.map(|part| &part.work.head) {
            // After an amend it is no ancestor of the head, and still the right base if it is on top of the others.
            let mut is_on_top = true;
            for base in &bases {
                is_on_top &= reaches(last, base).await?;
            }
            if is_on_top || reaches(&work.head, last).await? {
                bases.push(last.clone());
            }
        }
        while let Some(base) = bases.pop() {
            if !self.holds_commit(job, &[&bases[..], &work.bases].concat(), &base).await? {
                work.bases.insert(0, base);
            }
        }
        Ok(())
    }

    async fn holds_commit(&self, job: &Job, tips: &[CommitId], commit: &CommitId) -> Result<bool> {
        for tip in tips {
            if self.repositories.reaches(&job.repo, tip, commit).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A commit on top of `base` that has the `settled` parts and not the `unwanted` ones, or else the files in conflict.
    async fn adjust(
        &self,
        git: &Git,
        job: &Job,
        tip: &Tip,
        [base, head]: [&CommitId; 2],
        settled: &[Part],
        unwanted: &[&Part],
    ) -> Result<Result<CommitId, Vec<String>>> {
        let mut adjusted = base.clone();
        let wanted =
            settled.iter().filter(|part| settled.last().is_some_and(|last| last.target == part.target));
        let is_settled = |part: &Part| settled.iter().any(|own| own.work.head == part.work.head);
        // The base may be from before a part was landed again, and so hold only what that has repeated.
        let unwanted = unwanted
            .iter()
            .flat_map(|part| part.repeated.iter().filter(|part| !is_settled(part)).chain([*part]));
        let steps: Vec<_> =
            unwanted.rev().map(|part| (part, false)).chain(wanted.map(|part| (part, true))).collect();
        // What has gone out of the base along with a part that repeated it.
        let mut taken_along = Vec::new();
        for (part, is_wanted) in steps {
            let standing = self.standing_at(job, part, Some(tip), &adjusted).await?;
            let is_due = match standing.taken_out_by() {
                _ if !is_wanted => standing == Standing::Held,
                _ if standing.is_absent() || taken_along.contains(&&part.work.head) => true,
                // The job has kept the work, or brought it again, on top of a revert.
                Some(revert) => self.standing_at(job, part, None, head).await?.taken_out_by() != Some(revert),
                None => false,
            };
            if !is_due {
                continue;
            }
            if !is_wanted {
                taken_along.extend(part.repeated.iter().map(|part| &part.work.head));
            }
            let before = self.base_of(git, job, &part.work).await?;
            let merger = self
                .repositories
                .merger(git, &job.repo, &tip.commit)
                .await?
                .keeping_both(&job.settings().resolve);
            let merged = match is_wanted {
                true => merger.three_way(&before, &adjusted, &part.work.head).await?,
                false => merger.for_revert().three_way(&part.work.head, &adjusted, &before).await?,
            };
            match merged {
                Ok(merged) => adjusted = git.loose_commit(&merged.tree, &adjusted).await?,
                Err(conflict) => return Ok(Err(conflict.files)),
            }
        }
        Ok(Ok(adjusted))
    }

    async fn standing_at(
        &self,
        job: &Job,
        part: &Part,
        line: Option<&Tip>,
        commit: &CommitId,
    ) -> Result<Standing> {
        let mut series = job.work.parts_on(&part.target);
        if !series.contains(part) {
            series = vec![part.clone()];
        }
        let at = series.iter().position(|known| known == part).unwrap_or_default();
        let standings =
            self.repositories.standings(&job.repo, line.map(|tip| &tip.branch), commit, vec![series]).await?;
        Ok(standings.concat().get(at).cloned().unwrap_or(Standing::Unknown))
    }

    /// A revert is there to be followed by a mended landing. Any other way in which work has left a branch may be
    /// meant to last.
    async fn doubt_what_comes_again(
        &self,
        job: &Job,
        tip: &Tip,
        lacking: &[(&Part, &Standing)],
        base: &CommitId,
        reading: &mut Reading,
    ) -> Result<()> {
        let branch = &tip.branch;
        let landing = job.work.landing_on(branch);
        for (part, standing) in lacking {
            let doubt = match standing {
                Standing::TakenOut { by, is_revert } => {
                    let is_reverted =
                        *is_revert || landing.is_some_and(|landing| landing.reverted_by.is_some());
                    let by = by.short();
                    if self.standing_at(job, part, None, &reading.work.head).await?.taken_out_by()
                        == standing.taken_out_by()
                    {
                        format!(
                            "{by} took its earlier work out of {branch} and out of its own branch, so that would not land"
                        )
                    } else if is_reverted {
                        continue;
                    } else {
                        format!("it would bring back its earlier work, which {by} took out of {branch}")
                    }
                }
                Standing::Unknown
                    if landing.is_some()
                        && self.standing_at(job, part, Some(tip), base).await? != Standing::Unknown =>
                {
                    format!(
                        "{branch} was rewritten and has only some of its earlier work, so all of that would land again"
                    )
                }
                _ => continue,
            };
            if !reading.doubts.contains(&doubt) {
                reading.doubts.push(doubt);
            }
        }
        Ok(())
    }
}

/// The parts up to the last one at which the branch had all of the job's work, and the later ones that it lacks.
fn split_at_last_whole<'a>(
    parts: &'a [Part],
    standings: &'a [Standing],
) -> (&'a [Part], Vec<(&'a Part, &'a Standing)>) {
    let is_whole_at = |last: &usize| {
        let mut earlier = parts.iter().zip(standings).take(last + 1);
        earlier.all(|(part, standing)| part.target != parts[*last].target || *standing == Standing::Held)
    };
    let settled = (0..parts.len()).rfind(is_whole_at).map_or(0, |last| last + 1);
    let later = parts.iter().zip(standings).skip(settled);
    (&parts[..settled], later.filter(|(_, standing)| **standing != Standing::Held).collect())
}
