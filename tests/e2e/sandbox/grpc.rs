//! The daemon's API, called as a generated client calls it.

use hyper_util::rt::TokioIo;
use mission::proto::{
    Caller, agent_service_client::AgentServiceClient, job_service_client::JobServiceClient,
    plan_service_client::PlanServiceClient, repository_service_client::RepositoryServiceClient,
};
use tonic::{
    Response, Status, Streaming,
    transport::{Channel, Endpoint},
};
use tonic_types::StatusExt;

use super::{Sandbox, wait::DEADLINE};

pub struct Grpc {
    runtime: tokio::runtime::Runtime,
    pub channel: Channel,
    pub dir: String,
    pub caller: Option<Caller>,
}

impl Sandbox {
    pub fn grpc(&self) -> Grpc {
        self.mission(["daemon", "start"]).ok();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let socket = self.socket();
        let connector = tower::service_fn(move |_| {
            let socket = socket.clone();
            async move { tokio::net::UnixStream::connect(socket).await.map(TokioIo::new) }
        });
        let channel =
            runtime.block_on(Endpoint::from_static("http://localhost").connect_with_connector(connector));
        let command = self.command("true");
        let text = |text: &std::ffi::OsStr| text.to_str().unwrap().to_owned();
        let caller = Caller {
            env: command.get_envs().filter_map(|(key, value)| Some((text(key), text(value?)))).collect(),
            tmux_socket: text(self.tmux_socket().as_os_str()),
            ..Caller::default()
        };
        Grpc { runtime, channel: channel.unwrap(), dir: text(self.repo.as_os_str()), caller: Some(caller) }
    }
}

impl Grpc {
    pub fn jobs(&self) -> JobServiceClient<Channel> {
        JobServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }

    pub fn plans(&self) -> PlanServiceClient<Channel> {
        PlanServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }

    pub fn agents(&self) -> AgentServiceClient<Channel> {
        AgentServiceClient::new(self.channel.clone())
    }

    pub fn repository(&self) -> RepositoryServiceClient<Channel> {
        RepositoryServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }

    #[track_caller]
    fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime
            .block_on(async { tokio::time::timeout(DEADLINE, work).await })
            .expect("an answer in time")
    }

    /// The reply, or the reason and the message of the refusal.
    #[track_caller]
    pub fn try_call<T>(
        &self,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T, (String, String)> {
        self.finish(call).map(Response::into_inner).map_err(|status| {
            (
                status.get_details_error_info().map(|info| info.reason).unwrap_or_default(),
                status.message().to_owned(),
            )
        })
    }

    #[track_caller]
    pub fn call<T>(&self, call: impl Future<Output = Result<Response<T>, Status>>) -> T {
        self.try_call(call).unwrap()
    }

    /// The reason for which the call is refused.
    #[track_caller]
    pub fn refusal<T: std::fmt::Debug>(
        &self,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> String {
        self.try_call(call).unwrap_err().0
    }

    /// `None` at the stream's end.
    #[track_caller]
    pub fn next<T>(&self, stream: &mut Streaming<T>) -> Option<T> {
        self.finish(stream.message()).unwrap()
    }
}
