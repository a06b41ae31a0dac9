//! The generated gRPC client, connected to this user's daemon, which it starts when needed.
//!
//! Front ends use nothing else, so whatever they can do, any gRPC client can do.

mod resume;
mod start;

use std::{
    env, io,
    path::{Path, PathBuf},
};

use hyper_util::rt::TokioIo;
pub use resume::{countdown, request_id, within};
use tokio::net::UnixStream;
use tonic::{
    Status,
    transport::{Channel, Endpoint},
};
use tonic_types::{ErrorDetails, StatusExt};

use crate::{
    config::profiles::PROFILES,
    model::{Context, Error, Reason},
    proto::{self, Caller, HasCaller, MAX_MESSAGE},
    system::Home,
};

#[derive(Clone)]
pub struct Client {
    channel: Channel,
    home: Home,
    /// The absolute path that names the repository in requests.
    pub dir: String,
    pub caller: Caller,
}

macro_rules! services {
    ($($method:ident: $module:ident::$client:ident,)*) => {
        impl Client {$(
            pub fn $method(&self) -> proto::$module::$client<Channel> {
                proto::$module::$client::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE)
            }
        )*}
    };
}

services! {
    jobs: job_service_client::JobServiceClient,
    plans: plan_service_client::PlanServiceClient,
    train: train_service_client::TrainServiceClient,
    reviews: review_service_client::ReviewServiceClient,
    journal: event_service_client::EventServiceClient,
    agents: agent_service_client::AgentServiceClient,
    repository: repository_service_client::RepositoryServiceClient,
    daemon: daemon_service_client::DaemonServiceClient,
}

impl Client {
    /// Says which agent and model are calling, so that their workers can default to the same. `program` is the
    /// name that the MCP client has given, and `meta` reads a key of the call's `_meta`.
    pub fn for_mcp_call<'a>(
        &self,
        program: &str,
        meta: impl Fn(&str) -> Option<&'a serde_json::Value>,
    ) -> Self {
        let agent = PROFILES.iter().find(|agent| agent.mcp_client == program);
        let model = PROFILES.iter().find_map(|agent| meta(&agent.mcp_metadata)?["model"].as_str());
        let mut client = self.clone();
        client.caller.agent = agent.map_or("", |agent| agent.name).to_owned();
        client.caller.model = model.unwrap_or_default().to_owned();
        client
    }

    /// Starts the daemon if it is down, now and whenever a later call finds it so.
    pub async fn connect(dir: Option<&Path>) -> Result<Self, Status> {
        let client = Self::new(dir, true).map_err(local)?;
        start::reach(&client.home, &socket(&client.home)).await.map_err(local)?;
        Ok(client)
    }

    /// Never starts the daemon.
    pub async fn if_running(dir: Option<&Path>) -> Result<Option<Self>, Status> {
        let client = Self::new(dir, false).map_err(local)?;
        Ok(UnixStream::connect(socket(&client.home)).await.is_ok().then_some(client))
    }

    /// Starts the daemon only if it has died, and not if it was stopped on purpose.
    pub async fn unless_stopped() -> Result<Option<Self>, Status> {
        match Home::from_env().map_err(local)?.daemon_was_stopped() {
            true => Self::if_running(None).await,
            false => Self::connect(None).await.map(Some),
        }
    }

    fn new(dir: Option<&Path>, starts: bool) -> Result<Self, Error> {
        let home = Home::from_env()?;
        let dir = std::path::absolute(dir.unwrap_or(Path::new(".")));
        let dir =
            dir.or_fail(Reason::NotARepository, "the current folder is gone")?.into_os_string().into_string();
        let dir = dir
            .map_err(|dir| Reason::UnsupportedRepository.because(format!("the path {dir:?} is not UTF-8")))?;
        let place = home.clone();
        let connector = tower::service_fn(move |_| {
            let home = place.clone();
            let socket = socket(&home);
            async move {
                let stream = match starts {
                    true => start::reach(&home, &socket).await.map_err(io::Error::other),
                    false => UnixStream::connect(socket).await,
                };
                stream.map(TokioIo::new)
            }
        });
        let channel = Endpoint::from_static("http://localhost").connect_with_connector_lazy(connector);
        Ok(Self { channel, home, dir, caller: caller() })
    }

    /// The value for a request's `caller` field.
    pub fn caller(&self) -> Option<Caller> {
        Some(self.caller.clone())
    }

    /// A request from this caller in this folder. Its other fields are empty.
    pub fn request<T: HasCaller>(&self) -> T {
        let mut request = T::default();
        let (dir, caller) = request.dir_and_caller();
        (*dir, *caller) = (self.dir.clone(), self.caller());
        request
    }

    /// What to tell the user if the daemon is another version than this program.
    pub fn version_mismatch(&self) -> Option<String> {
        let theirs = std::fs::read_to_string(self.home.daemon_lock()).ok()?.lines().next()?.to_owned();
        (!theirs.is_empty() && theirs != crate::VERSION).then(|| {
            format!(
                "the daemon is version {theirs} and this program is {}; run `mission daemon stop`, and the next \
                 command starts the new one. Agents keep running.",
                crate::VERSION
            )
        })
    }
}

/// The stable reason of an error, such as `AGENT_BUSY`. A broken connection has none.
pub fn reason(status: &Status) -> Option<String> {
    status.get_details_error_info().map(|info| info.reason)
}

/// An error that arose on this side, in the form of the daemon's own.
pub fn local(error: Error) -> Status {
    let details = ErrorDetails::with_error_info(error.reason.to_string(), "mission", []);
    Status::with_error_details(tonic::Code::FailedPrecondition, error.to_string(), details)
}

/// `MISSION_SOCKET` counts only if no `MISSION_HOME` is set. In a job it does not count, since there it
/// names the socket of the job's home, and the agent may have chosen another home since.
fn socket(home: &Home) -> PathBuf {
    let named = variable("MISSION_SOCKET");
    let is_job = !variable("MISSION_JOB_ID").is_empty();
    if named.is_empty() || is_job || home.root.is_some() { home.socket() } else { PathBuf::from(named) }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// The umask can be read only by setting it. A file that another thread makes in between is private.
fn umask() -> u32 {
    static UMASK: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| {
        let own = rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
        rustix::process::umask(own);
        own.as_raw_mode() as _
    });
    *UMASK
}

fn caller() -> Caller {
    Caller {
        env: crate::system::platform::own_variables().collect(),
        // $TMUX is "socket,pid,session".
        tmux_socket: variable("TMUX").rsplitn(3, ',').last().unwrap_or_default().to_owned(),
        tmux_pane: variable("TMUX_PANE"),
        job: variable("MISSION_JOB_ID"),
        umask: Some(umask()),
        ..Caller::default()
    }
}

/// Makes a call that is safe to repeat, again if the daemon restarts meanwhile.
macro_rules! persist {
    ($client:expr, $service:ident.$method:ident($request:expr)) => {{
        let request = &$request;
        $crate::client::Client::persist(|| async { $client.$service().$method(request.clone()).await }).await
    }};
}
pub(crate) use persist;

/// Makes a call once, and gives its reply.
macro_rules! once {
    ($client:expr, $service:ident.$method:ident($request:expr)) => {
        $client.$service().$method($request).await.map(tonic::Response::into_inner)
    };
}
pub(crate) use once;
