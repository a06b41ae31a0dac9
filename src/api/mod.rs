//! The gRPC services. Each converts a request, calls the engine, and converts the answer.

mod agents;
mod convert;
mod daemon;
mod enums;
mod events;
mod gate;
mod jobs;
mod page;
mod plans;
mod repository;
mod request;
mod review;
mod screen;
mod spending;
mod status;
mod summary;
mod times;
mod train;
mod watch;

use std::pin::Pin;

pub use convert::attention_as_json;
use futures::{Stream, StreamExt, TryStreamExt};
pub use repository::diagnosis;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::{Request, Response, Status, service::Routes};

use crate::{
    engine::{Engine, Operation, Permit},
    model::{Context, Error, Reason, Result},
    proto::{self, HasCaller, MAX_MESSAGE},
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
    pub async fn routes(&self) -> Result<Routes> {
        let (health, health_service) = tonic_health::server::health_reporter();
        macro_rules! serve {
            ($routes:expr; $($module:ident::$server:ident),*) => {{
                $(health.set_serving::<proto::$module::$server<Self>>().await;)*
                $routes$(.add_service(proto::$module::$server::new(self.clone()).max_decoding_message_size(MAX_MESSAGE)))*
            }};
        }
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // With google.rpc.ErrorInfo, a client such as grpcurl can show an error's reason.
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let routes = Routes::new(health_service)
            .add_service(reflection().build_v1().or_fail(Reason::Internal, "reflection")?)
            .add_service(reflection().build_v1alpha().or_fail(Reason::Internal, "reflection")?);
        Ok(serve!(routes;
            agent_service_server::AgentServiceServer,
            daemon_service_server::DaemonServiceServer,
            event_service_server::EventServiceServer,
            job_service_server::JobServiceServer,
            plan_service_server::PlanServiceServer,
            repository_service_server::RepositoryServiceServer,
            review_service_server::ReviewServiceServer,
            train_service_server::TrainServiceServer
        ))
    }

    /// For reads and waits, which end with their client or with the daemon.
    async fn read<T>(&self, work: impl Future<Output = Result<T>>) -> Reply<T> {
        let outcome = self.stopping.run_until_cancelled(work).await;
        outcome.unwrap_or_else(|| Err(shutting_down())).map(Response::new).map_err(status::of)
    }

    /// For the changes that a caller needs a permit for.
    async fn change<R: HasCaller, T, F>(
        &self,
        request: Request<R>,
        operation: Operation,
        work: impl FnOnce(&'static Engine, Permit, R) -> F,
    ) -> Reply<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (caller, request) = request::unpack(request);
        let permit = Permit::request(self.engine, caller, operation).map_err(status::of)?;
        self.to_the_end(|engine| work(engine, permit, request)).await
    }

    /// For work that goes on even if its client leaves.
    async fn to_the_end<T, F>(&self, work: impl FnOnce(&'static Engine) -> F) -> Reply<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        if self.stopping.is_cancelled() {
            return Err(status::of(shutting_down()));
        }
        let outcome =
            self.changes.spawn(work(self.engine)).await.or_fail(Reason::Internal, "the request failed");
        outcome.flatten().map(Response::new).map_err(status::of)
    }

    /// A stream that the daemon's stop cuts short must not look complete.
    fn stream<T: Send + 'static>(&self, items: impl Stream<Item = Result<T>> + Send + 'static) -> Replies<T> {
        let stopping = self.stopping.clone();
        let last =
            futures::stream::once(async move { stopping.is_cancelled().then(|| Err(shutting_down())) })
                .filter_map(std::future::ready);
        let items = items.take_until(self.stopping.clone().cancelled_owned()).chain(last);
        Box::pin(items.map_err(status::of))
    }
}

fn shutting_down() -> Error {
    Reason::ShuttingDown.because("the daemon is stopping").hint("run the command again")
}
