//! The lock that makes a daemon the only one for its state folder, on this host and on any other.
//!
//! The file has three lines: the daemon's version, its process id and its host. A daemon that is
//! stopped on purpose empties it.

use std::{
    fs::{
        File, TryLockError, {self},
    },
    io::Write,
    os::unix::{fs::MetadataExt, net::UnixStream},
    path::Path,
    time::{Duration, Instant},
};

use crate::{
    model::{Context, Error, Reason, Result},
    system::Home,
};

/// How long a daemon that no longer listens may take to exit.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Lock(File);

impl Lock {
    pub fn take(home: &Home) -> Result<Self> {
        let path = home.daemon_lock();
        let mut file =
            File::options().create(true).append(true).open(&path).or_fail(Reason::Storage, path.display())?;
        let started = Instant::now();
        while let Err(error) = file.try_lock() {
            if let TryLockError::Error(error) = error {
                return Err(error).or_fail(Reason::Storage, path.display());
            }
            if let Some(host) = other_host(&path) {
                return Err(held_elsewhere(home, &host));
            }
            if UnixStream::connect(home.socket()).is_ok() {
                let error = Reason::AlreadyExists
                    .because(format!("a daemon is already running for {}", home.state.display()));
                return Err(error.hint("`mission daemon stop` ends it"));
            }
            if started.elapsed() > PATIENCE {
                let error = Reason::AlreadyExists.because(format!(
                    "a daemon is running, but does not answer at {}",
                    home.socket().display()
                ));
                return Err(error.hint(format!(
                    "`kill {}` ends it; agents keep running",
                    line_of(&path, 1).as_deref().unwrap_or("PID")
                )));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        // Some network file systems keep each host's locks to itself. On a local one, the lock was
        // free because that daemon is dead, and this host has only changed its name.
        if is_on_network(&path)
            && let Some(host) = other_host(&path)
        {
            let hint = format!("if it no longer runs there, delete {}", path.display());
            return Err(held_elsewhere(home, &host).hint(hint));
        }
        let record = format!("{}\n{}\n{}\n", crate::VERSION, std::process::id(), this_host());
        #[expect(clippy::let_underscore_must_use, reason = "on a full disk, reads must still be served")]
        let _ = file.set_len(0).and_then(|()| file.write_all(record.as_bytes()));
        Ok(Self(file))
    }

    /// False once the locked file has been deleted, even if another has taken its place.
    pub fn is_at(&self, path: &Path) -> bool {
        match (self.0.metadata(), fs::metadata(path)) {
            (Ok(ours), Ok(there)) => ours.ino() == there.ino(),
            (_, Err(error)) => error.kind() != std::io::ErrorKind::NotFound,
            (Err(_), _) => true,
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A panic is no stop on purpose.
        if std::thread::panicking() {
            return;
        }
        #[expect(
            clippy::let_underscore_must_use,
            reason = "if this fails, another host is told which file to delete"
        )]
        let _ = self.0.set_len(0);
    }
}

fn held_elsewhere(home: &Home, host: &str) -> Error {
    let state = home.state.display();
    Reason::AlreadyExists.because(format!("a daemon on the host {host} holds the state folder {state}")).hint(
        "use mission on that host, or set XDG_STATE_HOME or MISSION_HOME to a folder on this host's own disk",
    )
}

fn line_of(path: &Path, number: usize) -> Option<String> {
    fs::read_to_string(path).ok()?.lines().nth(number).map(str::to_owned)
}

fn other_host(path: &Path) -> Option<String> {
    line_of(path, 2).filter(|host| *host != this_host())
}

fn this_host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[cfg(target_os = "linux")]
fn is_on_network(path: &Path) -> bool {
    /// What statfs calls NFS, CIFS, SMB2, Lustre, GPFS, BeeGFS and Ceph.
    const NETWORK_TYPES: [u32; 7] =
        [0x6969, 0xFF53_4D42, 0xFE53_4D42, 0x0BD0_0BD0, 0x4750_4653, 0x1983_0326, 0x00C3_6400];
    rustix::fs::statfs(path).is_ok_and(|disk| NETWORK_TYPES.contains(&(disk.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_on_network(_path: &Path) -> bool {
    false
}
