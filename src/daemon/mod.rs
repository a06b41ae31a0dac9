//! The daemon's process: one for each home, serving the API until it is told to stop.

mod lock;
mod log;
#[cfg(debug_assertions)]
mod test_control;

use std::{
    fs::{
        File, {self},
    },
    io::{
        Write, {self},
    },
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use futures::StreamExt;
use tokio::{
    net::UnixListener,
    signal::unix::{SignalKind, signal},
};
use tokio_stream::wrappers::UnixListenerStream;

use crate::{
    api::{
        Api, {self},
    },
    config::profiles,
    engine::{Engine, doctor, owners::file_events::Files},
    model::{Context, Env, Reason, Result},
    proto,
    system::{Home, leftovers},
};

/// For changes under way to end. The next daemon finishes any that are cut short.
const GRACE: Duration = Duration::from_secs(5);

/// `detached` says that a client started us, and reads our output until we listen.
pub fn run(detached: bool) -> Result<()> {
    let outcome = serve(detached);
    if detached && let Err(error) = &outcome {
        #[expect(
            clippy::let_underscore_must_use,
            reason = "the client may have gone, and then nobody is left to tell"
        )]
        let _ = writeln!(io::stdout(), "{error}");
    }
    outcome
}

/// For `doctor`, when no daemon can start.
pub async fn salvage(dir: &Path, cause: &str) -> Result<proto::DoctorReply> {
    Ok(api::diagnosis(doctor::salvage(dir, &own_env(), &Home::from_env()?, cause).await))
}

fn own_env() -> Env {
    profiles::inherit(crate::system::platform::own_variables())
}

fn serve(detached: bool) -> Result<()> {
    if detached {
        detach().or_fail(Reason::Internal, "cannot detach")?;
    }
    // A job may be the first to need a daemon.
    leftovers::unmark();
    let home = Home::from_env()?;
    let exe = crate::system::platform::own_program().or_fail(Reason::Internal, "cannot find this program")?;
    home.create()?;
    let lock = lock::Lock::take(&home)?;
    log::start(&home.log(), !detached);
    if let Err(error) = crate::system::platform::raise_open_file_limit() {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = runtime.or_fail(Reason::Internal, "cannot start the runtime")?;
    #[cfg(debug_assertions)]
    test_control::listen(&home, runtime.metrics()).or_fail(Reason::Internal, "cannot listen for tests")?;
    let outcome = runtime.block_on(async {
        let engine = Engine::open(home, exe, own_env(), crate::api::attention_as_json)
            .inspect_err(|error| tracing::error!(%error, "cannot start"))?;
        let api = Api { engine, stopping: Default::default(), changes: Default::default() };
        listen(api, &lock, detached).await
    });
    runtime.shutdown_background();
    outcome
}

fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    let open: Vec<i32> =
        fs::read_dir("/dev/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for inherited in open.into_iter().filter(|descriptor| *descriptor > 2) {
        #[expect(clippy::let_underscore_must_use, reason = "one of them was the listing's own")]
        let _ = nix::unistd::close(inherited);
    }
    Ok(())
}

/// Returns if the state folder is deleted. The next command then starts another daemon.
async fn await_deletion(home: &Home, lock: &lock::Lock) -> Result<()> {
    // Nothing else changes in this folder while a daemon runs.
    let files = Files::new(|_| true);
    files.watch(vec![home.bin()]).await?;
    while lock.is_at(&home.daemon_lock()) {
        files.changed().await;
        files.await_quiet(Duration::from_secs(1)).await;
        files.take();
    }
    Ok(())
}

/// Serves the API until the daemon is stopped, and then lets the changes under way finish.
async fn listen(api: Api, lock: &lock::Lock, detached: bool) -> Result<()> {
    let socket = api.engine.home.socket();
    let routes = api.routes().await?;
    let open = || {
        #[expect(clippy::let_underscore_must_use, reason = "only a dead daemon can have left one")]
        let _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)?;
        fs::set_permissions(&socket, fs::Permissions::from_mode(0o600))?;
        if detached {
            rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
        }
        io::Result::Ok((listener, signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    };
    let (listener, mut terminate, mut interrupt) =
        open().or_fail(Reason::Storage, format!("cannot listen on {}", socket.display()))?;
    tracing::info!(version = crate::VERSION, pid = std::process::id(), "started");

    let pause_if_failed = async |accepted: io::Result<_>| {
        if accepted.is_err() {
            // With no descriptors left, it would fail again at once.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        accepted
    };
    let incoming = UnixListenerStream::new(listener).then(pause_if_failed);
    let incoming = Box::pin(incoming.take_until(api.stopping.clone().cancelled_owned()));
    let server = tonic::transport::Server::builder().serve_with_incoming_shutdown(
        routes,
        incoming,
        api.stopping.clone().cancelled_owned(),
    );
    let server = tokio::spawn(server);
    tokio::select! {
        () = api.stopping.cancelled() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        // The socket may be the next daemon's by now.
        Ok(()) = await_deletion(api.engine.home, lock) => return Ok(()),
    }
    // With the socket gone, a client starts the next daemon, which waits for our lock.
    if let Err(error) = fs::remove_file(&socket) {
        tracing::warn!(%error, "could not remove the socket");
    }
    api.stopping.cancel();
    api.changes.close();
    let finished = tokio::time::timeout(GRACE, api.changes.wait()).await.is_ok();
    #[expect(
        clippy::let_underscore_must_use,
        reason = "replies need a moment to leave, but an idle client must not keep us"
    )]
    let _ = tokio::time::timeout(Duration::from_millis(300), server).await;
    tracing::info!(finished, "stopped");
    Ok(())
}
