//! Fixes the one commit of a job that is checked, tested and merged.

use std::time::Duration;

use super::changes::own_base;
use crate::{
    config::REPOSITORY_FILE,
    engine::Engine,
    git::{Commit, Git, objects::Objects},
    model::{
        checkpoint::{Failure, FailureKind},
        error::Result,
        id::{Branch, CommitId, JobId, Time},
        job::{Job, Ticket},
        plan::PlanMode,
        state::JobState,
        step::Step,
        text,
        touch::TouchSet,
        world::World,
    },
};

/// Agents often commit just after they report, but a turn may also never end.
const TURN_LIMIT: Duration = Duration::from_secs(60);

pub struct Work {
    pub commit: CommitId,
    changes_settings: bool,
}

pub(super) struct Committed {
    pub commit: CommitId,
    /// Its only parent, if it was made just now, and so cannot be part of any target.
    under: Option<CommitId>,
}

/// What a person has already agreed to.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Waiver {
    Nothing,
    /// That the job goes on, which is all that a supervisor plan asks.
    Approval,
    /// Also whatever it was held for review over.
    Review,
}

/// A job on its way into a queue, or back out with a failure.
pub struct Boarding {
    pub work: Result<Work, Failure>,
    pub target: Branch,
    pub waiver: Waiver,
}

impl Boarding {
    pub fn apply(self, world: &mut World, read: &Job, now: Time) -> Result<()> {
        let supervised = world.live_plan_of(read).is_some_and(|plan| plan.mode == PlanMode::Supervisor);
        let place = world.next_place();
        let job = world.same_job(read)?;
        let tried_before = job.failure.is_some() || job.ticket.is_some();
        if job.state.is_in_train() {
            job.move_to(JobState::Stopped, now)?;
        }
        job.move_to(JobState::Completed, now)?;
        let work = match self.work {
            Ok(work) => work,
            Err(failure) => return job.fail_or_repair(failure, now),
        };
        // One approval waives them all, so all are shown.
        let doubts = [
            work.changes_settings.then(|| format!("it changes {REPOSITORY_FILE}")),
            job.needs_review.clone(),
        ];
        let doubt = doubts.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"));
        let routine =
            (supervised && self.waiver == Waiver::Nothing).then(|| "approve to merge it".to_owned());
        match doubt.filter(|_| self.waiver < Waiver::Review).or(routine) {
            Some(why) => job.await_review(why, now),
            None => {
                job.needs_review = None;
                let retried = tried_before.then_some(now);
                job.enqueue(
                    Ticket {
                        target: self.target,
                        commit: work.commit,
                        since: now,
                        place,
                        retried,
                        hold: None,
                    },
                    now,
                )
            }
        }
    }
}

impl Engine {
    pub(crate) async fn pin_step(&self, id: JobId) -> Result<()> {
        self.await_turn(id).await;
        let Some((_lock, job)) = self.lock_for(&Step::Pin(id), id).await else { return Ok(()) };
        let boarding = self.prepare_boarding(&job, job.target_or(None), Waiver::Nothing).await;
        self.store
            .apply(|world, now| if world.still_has(&job) { boarding.apply(world, &job, now) } else { Ok(()) })
            .await
    }

    pub(crate) async fn await_turn(&self, id: JobId) {
        let over = self.store.until(|world| !world.jobs.get(&id).is_some_and(|job| job.is_mid_turn()));
        // Past the limit we take what is there.
        let _ = tokio::time::timeout(TURN_LIMIT, over).await;
    }

    /// The job's lock must be held until the result is applied.
    pub(crate) async fn prepare_boarding(
        &self,
        job: &Job,
        target: Result<Branch>,
        waiver: Waiver,
    ) -> Boarding {
        match target {
            Ok(target) => Boarding { work: self.take_work(job, &target).await, target, waiver },
            Err(error) => Boarding { work: Err(error.into()), target: Branch(String::new()), waiver },
        }
    }

    pub(super) async fn take_work(&self, job: &Job, into: &Branch) -> Result<Work, Failure> {
        let git = self.git_in(job).await?;
        let (base, commit) = self.own_commits(&git, job, Some(into)).await?;
        let read = Objects::read(&job.repo.git_dir, {
            let (base, commit) = (base.clone(), commit.clone());
            move |objects| objects.changes(&base, &commit)
        });
        let changes = match read.await? {
            Some(changes) => changes,
            None => git.changes(&base, &commit).await?,
        };
        let mut marked = Vec::new();
        for change in &changes {
            if let Some(inner) = &change.submodule
                && git.exists_only_here(&change.path, inner, &job.repo.checkout).await?
            {
                return Err(cannot_pin(format!(
                    "the submodule {} is at a commit that exists only in this worktree; push it",
                    change.path
                )));
            }
            // Any file may hold them, as the one that was in conflict may have been moved.
            if !job.conflicted.is_empty()
                && git.committed_markers(&commit, &change.path).await?
                && !git.committed_markers(&base, &change.path).await?
            {
                marked.push(change.path.clone());
            }
        }
        if !marked.is_empty() {
            return Err(Failure::unresolved(marked));
        }
        let accepted: std::collections::HashSet<_> = job.accepted.iter().collect();
        let paths =
            changes.iter().filter(|change| !accepted.contains(&change.path)).map(|change| &*change.path);
        let violations = TouchSet::parse(&job.spec.touch_set)?.violations(paths);
        if !violations.is_empty() {
            return Err(Failure::touchset(violations, &job.spec.touch_set));
        }
        Ok(Work { commit, changes_settings: changes.iter().any(|change| change.path == REPOSITORY_FILE) })
    }

    /// Where the job's work starts and ends. None of it may hold what we copied in, such as a secret.
    pub(super) async fn own_commits(
        &self,
        git: &Git,
        job: &Job,
        into: Option<&Branch>,
    ) -> Result<(CommitId, CommitId), Failure> {
        let Committed { commit, under } = self.commit_work(git, job).await?;
        let base = own_base(git, job, under.as_ref().unwrap_or(&commit), into).await?;
        let leaked = git.ever_added(&base, &commit, &job.require_workspace()?.provided).await?;
        if !leaked.is_empty() {
            return Err(cannot_pin(format!(
                "a commit adds {}, which was only copied or linked in; take it out of every commit",
                text::list(&leaked)
            )));
        }
        Ok((base, commit))
    }

    /// The commit that holds all of the job's work, made now if need be.
    pub(super) async fn commit_work(&self, git: &Git, job: &Job) -> Result<Committed, Failure> {
        let workspace = job.require_workspace()?;
        let (status, unfinished) = tokio::try_join!(git.status(&workspace.provided), git.unfinished())?;
        // The merge that a repair began is ours to conclude.
        let concludes = unfinished == Some("merge") && !job.conflicted.is_empty();
        if let Some(operation) = unfinished.filter(|_| !concludes) {
            return Err(cannot_pin(format!(
                "its worktree is in the middle of a {operation}; finish or abort that"
            )));
        }
        if status.branch.as_ref() != Some(&workspace.branch) {
            let place =
                status.branch.map_or("a detached HEAD".to_owned(), |branch| format!("the branch {branch}"));
            return Err(cannot_pin(format!(
                "its worktree is on {place}; bring the work back to {}",
                workspace.branch
            )));
        }
        let unresolved = if concludes { git.unresolved(&status).await? } else { status.unmerged.clone() };
        if !unresolved.is_empty() {
            return Err(Failure::unresolved(unresolved));
        }
        if !status.nested.is_empty() {
            return Err(cannot_pin(format!(
                "{} holds a repository with work that no commit here can take",
                text::list(&status.nested)
            )));
        }
        if let Some(head) = status.head.clone().filter(|_| !status.is_dirty() && !concludes) {
            return Ok(Committed { commit: head, under: None });
        }
        if !job.settings().auto_commit {
            return Err(cannot_pin(
                "it has uncommitted changes, and `autoCommit` is off; commit or remove them",
            ));
        }
        self.failpoint("pin.committing");
        if let Commit::RefusedByHook(refusal) =
            git.commit_all(&status, &job.commit_message(&job.name)).await?
        {
            return Err(cannot_pin(refusal));
        }
        self.failpoint("pin.committed");
        let commit = git.require_tip(&workspace.branch).await?.commit;
        Ok(Committed { commit, under: status.head.filter(|_| !concludes) })
    }
}

fn cannot_pin(why: impl ToString) -> Failure {
    Failure::new(FailureKind::JobFailed, why)
}
