//! Starts the daemon. Clients take turns on a lock, so any number at once make one daemon.

use std::{fs::File, io, path::Path, process::Stdio};

use tokio::{io::AsyncReadExt, net::UnixStream, process::Command};

use crate::{
    config::profiles,
    model::{Context, Reason, Result},
    system::{Home, blocking},
};

pub async fn reach(home: &Home, socket: &Path) -> Result<UnixStream> {
    let unreachable = |error: io::Error| {
        Reason::Internal.because(format!("cannot reach the daemon at {}: {error}", socket.display()))
    };
    match UnixStream::connect(socket).await {
        Ok(stream) => return Ok(stream),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let hint = "inside an agent's sandbox, use the MCP tools, such as mc_report";
            return Err(unreachable(error).hint(hint));
        }
        // Another socket than the home's is a forward, whose daemon is not ours to start.
        Err(error) if socket != home.socket() => return Err(unreachable(error)),
        Err(_) => {}
    }
    let place = home.clone();
    let _turn = blocking(move || {
        place.create()?;
        let lock = File::create(place.start_lock()).and_then(|file| file.lock().map(|()| file));
        lock.or_fail(Reason::Storage, place.start_lock().display())
    })
    .await?;
    if let Ok(stream) = UnixStream::connect(socket).await {
        return Ok(stream);
    }
    let complaint = spawn(home).await.or_fail(Reason::Internal, "cannot start the daemon")?;
    UnixStream::connect(socket).await.map_err(|error| match complaint.trim() {
        "" => unreachable(error).hint(format!("see {}", home.log().display())),
        complaint => Reason::Storage.because(complaint),
    })
}

/// The daemon closes its output once it listens. What it printed before that is why it could not.
async fn spawn(home: &Home) -> io::Result<String> {
    let mut command = Command::new(crate::system::platform::own_program()?);
    command.args(["daemon", "run", "--detached"]).current_dir("/");
    command
        .env_clear()
        .envs(profiles::inherit(crate::system::platform::own_variables()).iter())
        .envs(home.root.iter().map(|root| ("MISSION_HOME", root)));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut complaint = String::new();
    if let Some(mut output) = child.stdout.take() {
        output.read_to_string(&mut complaint).await?;
    }
    Ok(complaint)
}
