//! One queue's loop: ask the scheduler, do what it says, and sleep until something changes.
//!
//! Nothing here has to survive a crash. The queue is in the store, the tip in git, and a rider
//! that landed unrecorded is found to be contained in the tip.

use std::collections::BTreeSet;

use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use super::{advance::Obstacle, knowledge::Knowledge, log};
use crate::{
    engine::{
        Engine,
        files::{Files, ref_folders},
    },
    git::{Git, objects::Objects},
    model::{
        checkpoint::{Failure, FailureKind},
        error::{Reason, Result},
        id::{TestRunId, TreeId},
        queue::Rider,
        step::{Owner, Track},
        test_run::{RunResult, TestRun},
        train::{Candidate, Facts, Move, Point},
        world::World,
    },
};

const NEVER_GREEN: &str =
    ". They have never passed in a slot, which may lack some set-up: run `mission doctor --tests`";

/// Whether to ask the scheduler again at once.
#[derive(PartialEq)]
pub enum Then {
    Again,
    Wait,
}

/// Dropping it stops the run.
struct Running {
    id: TestRunId,
    tree: TreeId,
    recipe: u64,
    _stop: DropGuard,
}

pub struct Driver<'a> {
    pub engine: &'static Engine,
    pub track: &'a Track,
    pub known: Knowledge,
    pub obstacle: Option<Obstacle>,
    running: Vec<Running>,
    ended: mpsc::UnboundedSender<TestRun>,
    /// The last run that could not even start the tests.
    broken: Option<TestRun>,
    /// The tip at the start of the latest tests, unless it has been seen to move.
    tested_on: Option<Point>,
}

impl Engine {
    pub(crate) async fn drive_train(&'static self, track: &Track) -> Result<()> {
        let (ended, mut ends) = mpsc::unbounded_channel();
        let mut driver = Driver {
            engine: self,
            track,
            known: Knowledge::default(),
            obstacle: None,
            running: Vec::new(),
            ended,
            broken: None,
            tested_on: None,
        };
        let file = track.git_dir.join(track.target.full());
        let refs = Files::new(move |path| {
            file.starts_with(path) || path.ends_with("packed-refs") || path.ends_with("tables.list")
        });
        let mut has_failed = false;
        loop {
            while let Ok(run) = ends.try_recv() {
                driver.hear(run);
            }
            let world = self.store.world();
            let riders = world.boarding(track);
            if riders.is_empty() {
                return Ok(());
            }
            refs.watch(ref_folders(&track.git_dir, &track.target)).await?;
            let moved = refs.take();
            driver.tested_on.take_if(|_| moved.overflowed || !moved.paths.is_empty());
            let is_second_try = std::mem::take(&mut has_failed);
            match driver.round(&riders).await {
                Ok(Then::Again) => continue,
                Ok(Then::Wait) => {}
                Err(error) if error.reason == Reason::Storage => return Err(error),
                // `git gc` deletes candidates, as no ref holds them. They can be made again.
                Err(_) if !is_second_try => {
                    driver.known.merges.clear();
                    has_failed = true;
                    continue;
                }
                Err(error) => driver
                    .hold(&riders, Failure::new(FailureKind::Infrastructure, error), None)
                    .await
                    .map(drop)?,
            }
            let asked = |world: &World| world.boarding(track).iter().map(Rider::request).collect::<Vec<_>>();
            let (requests, busy) = (asked(&world), runs_on(&world, track));
            let frees_a_slot = |now: &World| !busy.is_subset(&runs_on(now, track));
            tokio::select! {
                Some(run) = ends.recv() => driver.hear(run),
                _ = self.store.until(|now| frees_a_slot(now) || asked(now) != requests) => {}
                () = refs.changed() => {}
                () = Obstacle::shifts(driver.obstacle.as_ref()) => {}
            }
        }
    }
}

fn runs_on(world: &World, track: &Track) -> BTreeSet<TestRunId> {
    let here =
        world.testing.values().filter(|run| run.repo.git_dir == track.git_dir && run.target == track.target);
    here.map(|run| run.id).collect()
}

impl Driver<'_> {
    fn hear(&mut self, run: TestRun) {
        self.running.retain(|running| running.id != run.id);
        match run.result {
            RunResult::Infrastructure => self.broken = Some(run),
            RunResult::Stopped => {}
            _ => self.known.learn(run),
        }
    }

    async fn round(&mut self, riders: &[Rider]) -> Result<Then> {
        let (engine, first) = (self.engine, &riders[0]);
        let latest = riders.iter().max_by_key(|rider| rider.request().2).unwrap_or(first);
        let git = Git::of(&first.repo, &engine.env_of(latest.owner).await?);
        let (recalled, tip) = match self.tested_on.take() {
            Some(tip) => (true, Some(tip)),
            None => (false, git.tip(&self.track.target).await?),
        };
        let Some(tip) = tip else { return self.lose_target().await };
        let (recipe, queue) =
            (&first.recipe, riders.iter().map(|rider| rider.ticket.commit.clone()).collect::<Vec<_>>());
        recipe.require_command()?;
        if let Some(run) = &self.broken
            && git.resolve(&run.commit).await?.is_none()
        {
            // That run only lacked its candidate, which `git gc` had deleted.
            self.broken = None;
            self.known.merges.clear();
        }
        self.known.keep_to(&tip, riders);
        self.running.retain(|running| running.recipe == recipe.fingerprint());
        let running: Vec<_> = self.running.iter().map(|running| running.tree.clone()).collect();
        loop {
            let verdicts = self.known.verdicts(engine, &tip, riders).await?;
            let facts = Facts {
                tip: &tip,
                queue: &queue,
                merges: &self.known.merges,
                verdicts: &verdicts,
                running: &running,
                slots: recipe.slots,
                batch: recipe.batch,
            };
            return match facts.next() {
                Move::Advance(candidate) => self.advance(&git, &tip, &candidate, riders).await,
                // Only that move checks the tip for itself.
                _ if recalled => Ok(Then::Again),
                Move::Merge { onto, rider } => {
                    self.known.merge(engine, &git, &tip, onto, &riders[rider]).await?;
                    engine.failpoint("train.merged");
                    continue;
                }
                Move::Settle(rider) => engine
                    .store
                    .apply(|world, now| world.land(&riders[rider], tip.commit.clone(), None, now))
                    .await
                    .map(|()| Then::Again),
                Move::EjectConflict { rider, files } => {
                    self.eject(&riders[rider], self.conflict(&riders[rider], files).await?, None).await
                }
                Move::EjectRed { rider, tree } => {
                    let (failure, by) =
                        self.evidence(FailureKind::TestFailure, self.known.run_on(&tree, recipe), "").await;
                    self.eject(&riders[rider], failure, by).await
                }
                Move::BaseRed => {
                    let mut place = format!(" on {} itself, so no job is to blame", self.track.target);
                    if !engine.store.has_passed(&self.track.git_dir, recipe.fingerprint()).await? {
                        place.push_str(NEVER_GREEN);
                    }
                    let (failure, by) = self
                        .evidence(FailureKind::BaseRed, self.known.run_on(&tip.tree, recipe), &place)
                        .await;
                    self.hold(riders, failure, by).await
                }
                Move::Test(_)
                    if self.broken.as_ref().is_some_and(|run| run.started >= latest.request().2) =>
                {
                    let (failure, by) =
                        self.evidence(FailureKind::Infrastructure, self.broken.as_ref(), "").await;
                    self.hold(riders, failure, by).await
                }
                Move::Test(candidates) => {
                    self.tested_on = Some(tip.clone());
                    self.test(&tip, &candidates, riders, latest.owner).await
                }
            };
        }
    }

    async fn test(
        &mut self,
        tip: &Point,
        candidates: &[Candidate],
        riders: &[Rider],
        env_of: Owner,
    ) -> Result<Then> {
        let (engine, recipe) = (self.engine, &riders[0].recipe);
        self.obstacle = None;
        self.running.retain(|running| candidates.iter().any(|wanted| wanted.point.tree == running.tree));
        // A run that is being stopped still counts: it may hold a port or a database.
        let room = recipe.slots.saturating_sub(runs_on(&engine.store.world(), self.track).len());
        let is_running =
            |wanted: &&Candidate| self.running.iter().any(|running| running.tree == wanted.point.tree);
        let (going, mut new): (Vec<_>, Vec<_>) = candidates.iter().partition(is_running);
        new.truncate(room);
        let tested: BTreeSet<_> = going.iter().chain(&new).flat_map(|candidate| &candidate.riders).collect();
        let carried: Vec<_> =
            riders.iter().enumerate().map(|(at, rider)| (rider, tested.contains(&at))).collect();
        for (run, stop) in engine.start_tests(&tip.commit, &new, &carried, env_of, &self.ended).await? {
            self.running.push(Running { id: run.id, tree: run.tree, recipe: run.recipe, _stop: stop });
        }
        Ok(Then::Wait)
    }

    async fn eject(&self, rider: &Rider, failure: Failure, by: Option<TestRunId>) -> Result<Then> {
        self.engine.store.apply(|world, now| world.eject(rider, failure, by, now)).await.map(|()| Then::Again)
    }

    pub async fn hold(&mut self, riders: &[Rider], failure: Failure, by: Option<TestRunId>) -> Result<Then> {
        self.running.clear();
        let hold = |world: &mut World, now| {
            riders.iter().try_for_each(|rider| world.hold(rider, failure.clone(), by, now))
        };
        self.engine.store.apply(hold).await.map(|()| Then::Wait)
    }

    async fn lose_target(&self) -> Result<Then> {
        let (world, track) = (self.engine.store.world(), self.track);
        let plans = world.plans_in(Some(&track.git_dir));
        match plans.into_iter().find(|plan| plan.branch == track.target && plan.state.is_live()) {
            Some(plan) => self
                .engine
                .store
                .apply(|world, now| world.lose_branch(plan.id, now))
                .await
                .map(|()| Then::Again),
            None => Err(Reason::NoTarget.because(format!("the branch {} is gone", track.target))),
        }
    }

    async fn evidence(
        &self,
        kind: FailureKind,
        run: Option<&TestRun>,
        place: &str,
    ) -> (Failure, Option<TestRunId>) {
        let complaint = run.map_or(RunResult::Failed.complaint(), TestRun::complaint);
        let log = match run {
            Some(run) => log::tail(&self.engine.home.test_log(run.id)).await,
            None => String::new(),
        };
        (Failure::new(kind, format!("{complaint}{place}")).with_log(&log), run.map(|run| run.id))
    }

    /// Names the merged jobs that changed those files since the rider set out.
    async fn conflict(&self, rider: &Rider, files: Vec<String>) -> Result<Failure> {
        let (world, track) = (self.engine.store.world(), self.track.clone());
        let (commit, paths) = (rider.ticket.commit.clone(), files.clone());
        let others = Objects::read(&self.track.git_dir, move |objects| {
            let collides = |landed: &str| {
                Some(
                    objects.introduced(landed)?.iter().any(|path| paths.contains(path))
                        && !objects.reaches(&commit, landed)?,
                )
            };
            let jobs = world.jobs_in(Some(&track.git_dir)).into_iter();
            let others = jobs.filter(|job| {
                job.landing.as_ref().is_some_and(|landing| {
                    landing.target == track.target && collides(&landing.landed) == Some(true)
                })
            });
            Some(others.map(|job| job.name.to_string()).collect())
        });
        let collides_with = others.await?.unwrap_or_default();
        Ok(Failure { collides_with, ..Failure::conflict(files, &self.track.target) })
    }
}
