//! Tests one job on its target as the train would, and moves nothing.

use std::sync::Arc;

use super::{decide::Decision, driver::Driver};
use crate::{
    engine::{
        Engine, Permit,
        job::{recover::lock_recovered, refresh::fresh_job},
        owners::file_events::ref_folders,
        review::inspect,
    },
    git::Git,
    model::{
        Failure, Job, JobId, JobState, Owner, Point, Reason, Result, TestRunId, Time, World,
        concerns::concern::ConcernKind,
        job::trial::Trial,
        refuse,
        rules::{
            queue::QueueEntry,
            trials::{Finding, changes_the_gate},
        },
    },
    system::clock,
};

type Conclusion = (Finding, Option<TestRunId>);

/// A trial that a person has asked for. It goes on if they leave.
pub struct AskedTrial {
    job: Arc<Job>,
    asked: Time,
}

pub async fn ask_for_trial(engine: &Engine, permit: &Permit, name: &str) -> Result<AskedTrial> {
    let job = fresh_job(engine, permit.job(engine, name).await?).await?;
    let env = engine.environments.of_caller(permit).await?;
    let record = engine.state.update(|tx| {
        tx.may_try(tx.job(job.id)?)?;
        engine.environments.adopt(tx, Owner::Job(job.id), env);
        let now = tx.now;
        tx.job_mut(job.id)?.ask_for_trial(now);
        Ok(now)
    });
    Ok(AskedTrial { asked: record.await?, job })
}

impl AskedTrial {
    pub async fn outcome(self, engine: &Engine) -> Result<Trial> {
        let is_open = |job: &Arc<Job>| job.work.way_out().trial_asked.is_some();
        let world = engine.state.until(|world| !world.jobs.get(&self.job.id).is_some_and(is_open)).await;
        let job = world.job(self.job.id)?;
        let trial = job.work.way_out().trial.clone().filter(|trial| trial.finished > self.asked);
        trial.ok_or_else(|| {
            Reason::WrongState.because(format!(
                "job \"{}\" became {} before its trial was over",
                job.name,
                job.state()
            ))
        })
    }
}

pub(in crate::engine) async fn trial_step(engine: &'static Engine, id: JobId) -> Result<()> {
    let Ok(mut job) = engine.state.job(id) else { return Ok(()) };
    let entry = read_entry(engine, &job).await;
    // Reading may have given the job another submission.
    job =
        engine.state.job(id).ok().filter(|now| now.attempts.number() == job.attempts.number()).unwrap_or(job);
    let concluded = match entry {
        Ok(entry) => judge(engine, &job, entry).await,
        Err(error) => Err(error),
    };
    let (finding, run) = match concluded {
        Ok(Some(conclusion)) => conclusion,
        Ok(None) => return Ok(()),
        Err(error) if error.reason == Reason::Storage => return Err(error),
        Err(error) => (Finding::Unknown(Failure::infrastructure(error)), None),
    };
    if matches!(finding, Finding::Failed(_)) && job.state() == JobState::Completed {
        commit_for_repair(engine, &job).await;
    }
    let conclude = |world: &mut World, now| {
        if is_wanted(world, &job) {
            world.conclude_trial(id, job.trial_subject(), finding, run, now)
        } else {
            Ok(())
        }
    };
    engine.state.apply(conclude).await?;
    // The files may have changed while the tests ran.
    match engine.state.job(id) {
        Ok(job) => engine.workspaces.check_trial(&job).await,
        Err(_) => Ok(()),
    }
}

/// A person who has asked gets the answer even if the agent has gone on since.
fn is_wanted(world: &World, read: &Job) -> bool {
    world.jobs.get(&read.id).is_some_and(|job| {
        let asked = job.work.way_out().trial_asked;
        let is_same = asked == read.work.way_out().trial_asked
            && (asked.is_some() || job.trial_subject() == read.trial_subject());
        is_same && job.removal.is_none() && world.awaits_trial(job)
    })
}

async fn read_entry(engine: &Engine, job: &Job) -> Result<QueueEntry> {
    let (submission, work) = engine.workspaces.inspect_with_work(job).await?;
    inspect::record(engine, job, Some(submission.clone())).await?;
    if submission.is_empty() {
        refuse!(NothingToMerge, "it has no changes");
    }
    if job.work.way_out().trial_asked.is_none() && changes_the_gate(job, &submission) {
        refuse!(WrongState, "it changes the gate, so it is tested only if you ask");
    }
    engine.state.world().trial_entry(job, work, clock::now())
}

/// `None` if the trial is no longer wanted.
async fn judge(engine: &'static Engine, job: &Job, entry: QueueEntry) -> Result<Option<Conclusion>> {
    let queue_id = entry.ticket.queue_id(&entry.repo);
    let (mut driver, mut ends) = Driver::new(engine, &queue_id, true);
    let refs = driver.target_files();
    loop {
        refs.watch(ref_folders(&queue_id.git_dir, &queue_id.target)).await?;
        refs.take();
        let entries = std::slice::from_ref(&entry);
        let git = driver.git_for(entries).await?;
        if let Some(conclusion) =
            driver.trial_round(&git, &git.require_tip(&queue_id.target).await?, entries).await?
        {
            return Ok(Some(conclusion));
        }
        tokio::select! {
            Some(run) = ends.recv() => driver.hear(run),
            () = refs.changed() => {}
            _ = engine.state.until(|world| !is_wanted(world, job)) => break,
        }
    }
    // If the job has entered the train, that waits for the run which has begun.
    let is_of_use = |world: &World| {
        let is_queued = world.jobs.get(&job.id).is_some_and(|job| job.ticket().is_some());
        is_queued && driver.running.iter().any(|running| world.testing.contains_key(&running.run.id))
    };
    engine.state.until(|world| !is_of_use(world)).await;
    Ok(None)
}

/// The same on a commit that is no branch here. Dropping it stops the tests.
pub(in crate::engine) async fn try_on(
    engine: &'static Engine,
    tip: &Point,
    entry: QueueEntry,
) -> Result<Finding> {
    let queue_id = entry.ticket.queue_id(&entry.repo);
    let (mut driver, mut ends) = Driver::new(engine, &queue_id, true);
    let entries = [entry];
    let git = driver.git_for(&entries).await?;
    loop {
        match driver.trial_round(&git, tip, &entries).await {
            Ok(Some((finding, _))) => return Ok(finding),
            Ok(None) => ends.recv().await.into_iter().for_each(|run| driver.hear(run)),
            // Work that is to merge untested, or that changes nothing, can break nothing that we test.
            Err(error)
                if entries[0].recipe.written().is_some_and(<[_]>::is_empty)
                    && error.reason == Reason::NoTestCommand
                    || error.reason == Reason::NothingToMerge =>
            {
                return Ok(Finding::Passed(error.message));
            }
            Err(error) => return Err(error),
        }
    }
}

impl Driver<'_> {
    /// `None` while tests run.
    async fn trial_round(
        &mut self,
        git: &Git,
        tip: &Point,
        entries: &[QueueEntry],
    ) -> Result<Option<Conclusion>> {
        let target = &self.queue_id.target;
        let mut gate = self.catch_up(git, tip, entries).await?;
        if gate.gate.is_untested() {
            refuse!(NoTestCommand, "`testCommand` is empty, so there is nothing to run");
        }
        let conclusion = match self.decide(git, tip, false, &mut gate, entries).await? {
            Decision::Green(candidate) => {
                let run = self.known.pass_on(&candidate.point.tree).map(|run| run.id);
                Some((Finding::Passed(format!("on {target} at {}", tip.commit.short())), run))
            }
            Decision::AlreadyMerged(_) | Decision::Reread => {
                refuse!(NothingToMerge, "it has nothing that {target} lacks")
            }
            Decision::Eject { failure, by, .. } => Some((Finding::Failed(failure), by)),
            Decision::Hold { failure, by } => Some((Finding::Unknown(failure), by)),
            Decision::Test(orders) => {
                self.have_running(tip, &orders, &gate, entries, git.env());
                None
            }
        };
        self.gate = Some(gate);
        Ok(conclusion)
    }
}

/// A repair merges the target into the worktree, which takes committed work. If that fails, the agent is told to merge.
async fn commit_for_repair(engine: &Engine, job: &Job) {
    // A key that the agent then deletes would stay in that commit.
    let mut concerns = job.submission().into_iter().flat_map(|work| &work.concerns);
    if concerns.any(|concern| concern.kind == ConcernKind::SuspectFile) {
        return;
    }
    let commit = async {
        let (lock, job) = lock_recovered(engine, job.id).await?;
        let git = engine.workspaces.git_in(&job).await?;
        engine.workspaces.commit_work(&lock, &git, &job).await.map_err(|error| error.into_error())
    };
    if let Err(error) = commit.await {
        tracing::debug!(%error, "could not commit the work of a red trial");
    }
}
