//! `TrainService`.

use std::{path::Path, sync::Arc};

use futures::stream;
use tonic::Request;

use super::{
    Api, Replies, Reply, caller,
    convert::{self, word},
    given,
};
use crate::{
    clock,
    engine::Engine,
    model::{self, radar::Against, step::Step, world::World},
    proto::{train_service_server::TrainService, *},
};

const VERDICTS: i64 = 20;

fn test_run(engine: &Engine, run: &model::test_run::TestRun) -> TestRun {
    TestRun {
        id: run.id.to_string(),
        target: run.target.to_string(),
        slot: convert::count(run.slot),
        commit: run.commit.to_string(),
        jobs: run.names(),
        result: word!(run_result, run.result),
        started_at: Some(convert::time(run.started)),
        duration: Some(run.finished.unwrap_or_else(clock::now).since(run.started).into()),
        log_path: convert::path(&engine.home.test_log(run.id)),
    }
}

fn trains(engine: &Engine, world: &World, scope: Option<&Path>) -> Vec<Train> {
    let train = |step| {
        let stall = world.stalls.get(&step);
        let Step::Train(track) = step else { return None };
        let riders = world.riders(&track);
        let first = riders.first().filter(|_| scope.is_none_or(|dir| track.git_dir == dir))?;
        let mut runs: Vec<_> = world
            .testing
            .values()
            .filter(|run| run.repo.git_dir == track.git_dir && run.target == track.target)
            .collect();
        runs.sort_by_key(|run| run.slot);
        Some(Train {
            repository: convert::path(&first.repo.checkout),
            target: track.target.to_string(),
            queue: riders.iter().map(|rider| rider.name.clone()).collect(),
            slot_count: convert::count(first.recipe.slots),
            slots: runs.into_iter().map(|run| test_run(engine, run)).collect(),
            held: convert::text(
                riders
                    .iter()
                    .find_map(|rider| rider.ticket.hold.as_ref())
                    .map(|hold| &hold.message)
                    .or(stall.map(|stall| &stall.message)),
            ),
        })
    };
    let mut trains: Vec<_> = world.steps().into_iter().filter_map(train).collect();
    trains.sort_by(|a, b| (&a.repository, &a.target).cmp(&(&b.repository, &b.target)));
    trains
}

#[tonic::async_trait]
impl TrainService for Api {
    async fn land(&self, request: Request<LandRequest>) -> Reply<LandReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let (caller, into) = (caller(request.dir, request.caller), given(request.into));
            let (jobs, message) =
                engine.land(&caller, &request.names, into.as_deref(), request.accept).await?;
            Ok(LandReply {
                jobs: convert::jobs(&engine.store.world(), jobs.iter().map(Arc::as_ref)),
                message,
            })
        })
        .await
    }

    async fn get_trains(&self, request: Request<GetTrainsRequest>) -> Reply<GetTrainsReply> {
        let engine = self.engine;
        self.read(async {
            let scope = engine.scope(&request.get_ref().dir).await?;
            let trains = trains(engine, &engine.store.world(), scope.as_deref());
            let verdicts = engine.store.test_runs(scope.as_deref(), 0, VERDICTS).await?;
            Ok(GetTrainsReply {
                trains,
                verdicts: verdicts.iter().map(|run| test_run(engine, run)).collect(),
            })
        })
        .await
    }

    type TestLogStream = Replies<TextChunk>;

    async fn test_log(&self, request: Request<TestLogRequest>) -> Reply<Self::TestLogStream> {
        let request = request.into_inner();
        self.read(async {
            let log = self
                .engine
                .test_log(&caller(request.dir, request.caller), &request.name, &request.run)
                .await?;
            Ok(self.stream(stream::unfold(log, |mut log| async {
                Some((Ok(TextChunk { text: log.next().await? }), log))
            })))
        })
        .await
    }

    async fn radar(&self, request: Request<RadarRequest>) -> Reply<RadarReply> {
        // A look that was cut short would lose the file events that it had taken.
        self.change(|engine| async move {
            let ((world, findings), mut reply) =
                (engine.radar(&request.get_ref().dir).await?, RadarReply::default());
            for finding in findings {
                let jobs: Vec<_> = finding
                    .jobs()
                    .iter()
                    .filter_map(|id| world.jobs.get(id))
                    .map(|job| job.name.to_string())
                    .collect();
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
