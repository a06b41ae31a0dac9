//! `TrainService`.

use std::{future::ready, path::Path, sync::Arc};

use futures::{StreamExt, stream};
use tonic::Request;

use super::{
    Api, Replies, Reply, convert,
    enums::ApiEnum,
    request::{given, jobs, unpack},
    times,
};
use crate::{
    engine::{
        Engine, Operation, Permit,
        find::plan_in_place_of_job,
        gate::{list_checks, test_head},
        job::{
            batch::Jobs,
            revert::{Revert, revert},
        },
        landing::{
            land::{cancel_landing, land},
            land_all::land_all,
            land_plan::{cancel_plan_landing, describe_plan_landing, land_plan},
            request::LandOptions,
        },
        review::printed::note_printed,
        train::{
            test_log::test_log,
            trial::{AskedTrial, ask_for_trial},
        },
    },
    model::{self, Scope, Step, World, gate::test_report::names, train::flaky, world::finding::Against},
    proto::{train_service_server::TrainService, *},
    system::clock,
};

/// How many of the latest test runs a reply has.
pub const VERDICTS: i64 = 20;

pub fn test_run(engine: &Engine, run: &model::train::test_run::TestRun) -> TestRun {
    TestRun {
        id: run.id.to_string(),
        target: run.target.to_string(),
        slot: convert::count(run.slot),
        commit: run.commit.to_string(),
        jobs: run.names(),
        result: run.result.number(),
        started_at: Some(times::time(run.started)),
        duration: Some(run.finished.unwrap_or_else(clock::now).since(run.started).into()),
        log_path: convert::path(&engine.home.test_log(run.id)),
        checks: run.checks.iter().map(super::gate::check_result).collect(),
        failure: if run.result.is_failure() { run.complaint() } else { String::new() },
        failed_tests: names(&run.failed_tests),
        narrow: run.scope != Scope::Whole,
        only_tests: names(run.scope.tests()),
        trial: run.is_trial,
    }
}

async fn trial_reply(engine: &Engine, asked: AskedTrial) -> model::Result<TestReply> {
    let trial = asked.outcome(engine).await?;
    let run = match trial.run {
        Some(id) => engine.state.test_run(id).await?,
        None => None,
    };
    Ok(TestReply {
        check: None,
        run: run.map(|run| test_run(engine, &run)),
        evidence: trial.evidence,
        trial: Some(Trial { result: trial.result.number(), message: trial.account }),
        waits_for: String::new(),
    })
}

pub fn trains(engine: &Engine, world: &World, scope: Option<&Path>) -> Vec<Train> {
    let train = |step| {
        let stall = world.stalls.get(&step);
        let Step::Train(queue_id) = step else { return None };
        if scope.is_some_and(|dir| queue_id.git_dir != dir) {
            return None;
        }
        let entries = world.entries(&queue_id);
        let first = entries.first()?;
        let hold = entries.iter().find_map(|entry| entry.ticket.hold.as_ref());
        let mut runs: Vec<_> = world.testing.values().collect();
        runs.retain(|run| run.repo.git_dir == queue_id.git_dir && run.target == queue_id.target);
        runs.sort_by_key(|run| run.slot);
        Some(Train {
            repository: convert::path(&first.repo.checkout),
            target: queue_id.target.to_string(),
            queue: entries.iter().map(|entry| entry.name.clone()).collect(),
            queue_length: convert::count(entries.len()),
            slot_count: convert::count(first.recipe.slots),
            slots: runs.into_iter().map(|run| test_run(engine, run)).collect(),
            held: convert::text(hold.map(|hold| &hold.message).or(stall.map(|stall| &stall.message))),
        })
    };
    let mut trains: Vec<_> = world.steps().into_iter().filter_map(train).collect();
    trains.sort_by(|a, b| (&a.repository, &a.target).cmp(&(&b.repository, &b.target)));
    trains
}

async fn only_plan(engine: &Engine, permit: &Permit, names: &[String]) -> Option<Arc<model::Plan>> {
    let [name] = names else { return None };
    plan_in_place_of_job(engine, permit, name).await
}

fn plan_reply(engine: &Engine, plan: &model::Plan) -> LandReply {
    LandReply {
        plan: Some(convert::plan(&engine.state.world(), plan)),
        message: describe_plan_landing(plan),
        ..LandReply::default()
    }
}

#[tonic::async_trait]
impl TrainService for Api {
    async fn land(&self, request: Request<LandRequest>) -> Reply<LandReply> {
        self.change(request, Operation::Land, |engine, permit, request| async move {
            let options = LandOptions {
                into: given(request.into),
                accept: request.accept,
                commit: given(request.commit),
                is_approval: false,
                history: super::enums::parse(request.history)?,
                message: given(request.message),
                land_as: super::enums::parse(request.land_as)?,
                follow: request.follow,
            };
            if let Some(plan) = only_plan(engine, &permit, &request.names).await {
                return Ok(plan_reply(engine, &*land_plan(engine, &permit, &plan, options).await?));
            }
            let (queued, skipped) = match jobs(String::new(), request.names, request.all)? {
                Jobs::Named(names) => (land(engine, &permit, &names, options).await?, Vec::new()),
                Jobs::All => land_all(engine, &permit, options).await?,
            };
            note_printed(engine, &queued.jobs).await;
            Ok(LandReply {
                plan: None,
                jobs: convert::jobs(&engine.state.world(), queued.jobs.iter().map(Arc::as_ref)),
                message: queued.message,
                skipped: convert::refusals(skipped),
            })
        })
        .await
    }

    async fn cancel_landing(&self, request: Request<CancelLandingRequest>) -> Reply<LandReply> {
        self.change(request, Operation::Land, |engine, permit, request| async move {
            if let Some(plan) = only_plan(engine, &permit, &request.names).await {
                return Ok(plan_reply(engine, &*cancel_plan_landing(engine, &permit, plan.id).await?));
            }
            let which = jobs(String::new(), request.names, request.all)?;
            let jobs = cancel_landing(engine, &permit, which).await?;
            let jobs = convert::jobs(&engine.state.world(), jobs.iter().map(Arc::as_ref));
            Ok(LandReply { jobs, ..LandReply::default() })
        })
        .await
    }

    async fn revert(&self, request: Request<RevertRequest>) -> Reply<LandReply> {
        self.change(request, Operation::Land, |engine, permit, request| async move {
            let options = Revert { from: given(request.from), message: given(request.message) };
            let job = revert(engine, &permit, &request.name, options).await?;
            Ok(LandReply {
                jobs: convert::jobs(&engine.state.world(), [&*job]),
                message: job.settings().recipe.describe(),
                ..LandReply::default()
            })
        })
        .await
    }

    async fn get_trains(&self, request: Request<GetTrainsRequest>) -> Reply<GetTrainsReply> {
        let engine = self.engine;
        self.read(async {
            let scope = engine.repositories.scope(&request.get_ref().dir).await?;
            let trains = trains(engine, &engine.state.world(), scope.as_deref());
            let latest = engine.state.test_runs(scope.as_deref(), 0, VERDICTS).await?;
            let verdicts = latest.iter().map(|run| test_run(engine, run)).collect();
            let flaky_tests = flaky::tally(&engine.state.flaky_runs(scope.as_deref()).await?)
                .into_iter()
                .map(|test| FlakyTest {
                    name: test.name,
                    times: convert::count(test.times),
                    last_seen_at: Some(times::time(test.last_seen)),
                });
            Ok(GetTrainsReply { trains, verdicts, flaky_tests: flaky_tests.collect() })
        })
        .await
    }

    type TestLogStream = Replies<TextChunk>;

    async fn test_log(&self, request: Request<TestLogRequest>) -> Reply<Self::TestLogStream> {
        let (caller, request) = unpack(request);
        self.read(async {
            let log = test_log(self.engine, &caller, &request.name, &request.run).await?;
            Ok(self.stream(stream::unfold(log, |mut log| async {
                Some((Ok(TextChunk { text: log.next().await? }), log))
            })))
        })
        .await
    }

    async fn list_checks(&self, request: Request<TestRequest>) -> Reply<Gate> {
        let (caller, _) = unpack(request);
        self.read(async { Ok(super::gate::gate(&list_checks(self.engine, &caller).await?)) }).await
    }

    type TestStream = Replies<TestReply>;

    async fn test(&self, request: Request<TestRequest>) -> Reply<Self::TestStream> {
        let api = self.clone();
        self.change(request, Operation::Test, |engine, permit, request| async move {
            let loan = engine.state.lend_room(permit.job).await?;
            if !request.name.is_empty() {
                let asked = ask_for_trial(engine, &permit, &request.name).await?;
                let reply = async move {
                    let _loan = loan;
                    trial_reply(engine, asked).await
                };
                return Ok(api.stream(stream::once(reply)));
            }
            let news = stream::unfold((test_head(engine, &permit).await?, loan), |(mut run, loan)| async {
                Some((run.next().await?, (run, loan)))
            });
            let reply = move |news: model::error::Result<_>| {
                ready(news.map(|news| super::gate::test_reply(news, |run| test_run(engine, run))).transpose())
            };
            Ok(api.stream(news.filter_map(reply)))
        })
        .await
    }

    async fn radar(&self, request: Request<RadarRequest>) -> Reply<RadarReply> {
        // A look that was cut short would lose the file events that it had taken.
        self.to_the_end(|engine| async move {
            let (world, forecast) = engine.radar.forecast(&request.get_ref().dir).await?;
            let blind_spots = forecast.blind_spots.into_iter().filter_map(|spot| {
                Some(RadarBlindSpot { job: world.jobs.get(&spot.job)?.name.to_string(), reason: spot.reason })
            });
            let mut reply = RadarReply { blind_spots: blind_spots.collect(), ..Default::default() };
            for finding in forecast.findings {
                let jobs = convert::names(&world, &finding.jobs());
                let paths = convert::files(&finding.paths);
                match finding.against {
                    Against::Job(_) => reply.conflicts.push(RadarConflict { jobs, paths, target: None }),
                    Against::Target(target) => {
                        reply.conflicts.push(RadarConflict { jobs, paths, target: Some(target.0) })
                    }
                    Against::TouchSet => reply.violations.push(RadarViolation { job: jobs.concat(), paths }),
                }
            }
            Ok(reply)
        })
        .await
    }
}
