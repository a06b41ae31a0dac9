//! The gRPC services. Each converts a request, calls the engine, and converts the answer.

mod agents;
mod convert;
mod daemon;
mod events;
mod jobs;
mod plans;
mod repository;
mod status;
mod train;

use std::{path::PathBuf, pin::Pin, time::Duration};

use futures::{Stream, StreamExt};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::{Response, Status, service::Routes};

pub use repository::diagnosis;

use crate::{
    engine::{Caller, Engine},
    model::{
        env::Env,
        error::{Context, Error, Reason, Result},
        id::PaneId,
    },
    proto::{self, MAX_MESSAGE},
};

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

#[derive(Clone)]
pub struct Api {
    pub engine: &'static Engine,
    pub stopping: CancellationToken,
    /// The changes under way, which a stop waits for.
    pub changes: TaskTracker,
}

impl Api {
    pub fn routes(&self) -> Result<Routes> {
        macro_rules! serve {
            ($routes:expr; $($module:ident::$server:ident),*) => {
                $routes$(.add_service(proto::$module::$server::new(self.clone()).max_decoding_message_size(MAX_MESSAGE)))*
            };
        }
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(proto::DESCRIPTORS);
            builder.register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let routes = Routes::new(tonic_health::server::health_reporter().1)
            .add_service(reflection().build_v1().or_fail(Reason::Internal, "reflection")?)
            .add_service(reflection().build_v1alpha().or_fail(Reason::Internal, "reflection")?);
        Ok(serve!(routes;
            agent_service_server::AgentServiceServer,
            daemon_service_server::DaemonServiceServer,
            event_service_server::EventServiceServer,
            job_service_server::JobServiceServer,
            plan_service_server::PlanServiceServer,
            repository_service_server::RepositoryServiceServer,
            train_service_server::TrainServiceServer
        ))
    }

    /// For reads and waits, which end with their client or with the daemon.
    async fn read<T>(&self, work: impl Future<Output = Result<T>>) -> Reply<T> {
        let outcome = self.stopping.run_until_cancelled(Box::pin(work)).await;
        outcome.unwrap_or_else(|| Err(shutting_down())).map(Response::new).map_err(status::of)
    }

    /// For changes, which are seen through even if their client leaves.
    async fn change<T, F>(&self, work: impl FnOnce(&'static Engine) -> F) -> Reply<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        if self.stopping.is_cancelled() {
            return Err(status::of(shutting_down()));
        }
        let outcome = self
            .changes
            .spawn(Box::pin(work(self.engine)))
            .await
            .or_fail(Reason::Internal, "the request failed");
        outcome.flatten().map(Response::new).map_err(status::of)
    }

    /// A stream that the daemon's stop cuts short must not look complete.
    fn stream<T: Send + 'static>(&self, items: impl Stream<Item = Result<T>> + Send + 'static) -> Replies<T> {
        let stopping = self.stopping.clone();
        let last =
            futures::stream::once(async move { stopping.is_cancelled().then(|| Err(shutting_down())) })
                .filter_map(std::future::ready);
        Box::pin(
            items
                .take_until(self.stopping.clone().cancelled_owned())
                .chain(last)
                .map(|item| item.map_err(status::of)),
        )
    }
}

fn shutting_down() -> Error {
    Reason::ShuttingDown.because("the daemon is stopping").hint("run the command again")
}

/// proto3 has no other way to leave a text out.
fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

fn caller(dir: String, caller: Option<proto::Caller>) -> Caller {
    let caller = caller.unwrap_or_default();
    Caller {
        dir: dir.into(),
        env: (!caller.env.is_empty()).then(|| Env::inherit(caller.env)),
        tmux_socket: given(caller.tmux_socket).map(PathBuf::from).filter(|socket| socket.is_absolute()),
        pane: given(caller.tmux_pane).map(PaneId),
        job: caller.job.parse().ok(),
        agent: given(caller.agent),
        model: given(caller.model),
    }
}

/// Ends with the error `TIMEOUT`, or never.
async fn expiry(timeout: Option<pbjson_types::Duration>) -> Error {
    let Some(timeout) = timeout else { return std::future::pending().await };
    let span = Duration::try_from(timeout).unwrap_or_default();
    tokio::time::sleep(span).await;
    Reason::Timeout.because(format!("timed out after {}", humantime::format_duration(span)))
}

/// What is so already is no timeout, however short that is.
async fn within<T>(
    timeout: Option<pbjson_types::Duration>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        outcome = work => outcome,
        error = expiry(timeout) => Err(error),
    }
}
