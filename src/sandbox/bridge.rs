//! Carries connections between the host's network and a sandbox's own, through Unix sockets in a folder that both see.
//!
//! A bridge lasts as long as the process that has opened it.

use std::{
    fs::File,
    io::{self, Read, Write},
    net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream},
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::{UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use rustix::net::{Shutdown, shutdown};
use serde::{Deserialize, Serialize};

use crate::system::home::own_dir;

/// No event tells that a port has begun to accept.
const POLL: Duration = Duration::from_millis(5);

/// Tells this process's sockets from those that an earlier one has left.
static PROCESS: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| fastrand::u64(..));

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bridges {
    /// Each port in the sandbox, and the socket that it leads to.
    pub reaches: Vec<(u16, PathBuf)>,
    pub serves: Option<Served>,
}

/// The port of a server in a sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Served {
    pub port: u16,
    /// Its socket appears there once the port accepts.
    pub folder: PathBuf,
    /// The server must not see itself as root.
    pub refuses_root: bool,
}

impl Bridges {
    /// Lets a sandbox reach the host's port `outside` as its own port `inside`. It must be able to read `folder`.
    pub fn reach(&mut self, inside: u16, outside: u16, folder: &Path) -> io::Result<()> {
        let socket = folder.join(format!("{outside}-{:x}", *PROCESS));
        if !socket.exists() {
            own_dir(folder)?;
            let listener = bind(&socket)?;
            thread::spawn(move || {
                listener.incoming().flatten().for_each(|near| carry(near, connect_to_port(outside)))
            });
        }
        self.reaches.push((inside, socket));
        Ok(())
    }

    pub(super) fn open_inside(self) -> io::Result<()> {
        for (port, socket) in self.reaches {
            forward(port, move || connect(&socket))?;
        }
        if let Some(served) = self.serves {
            thread::spawn(move || {
                while connect_to_port(served.port).is_err() {
                    thread::sleep(POLL);
                }
                let listener = bind(&served.socket())?;
                listener.incoming().flatten().for_each(|near| carry(near, connect_to_port(served.port)));
                io::Result::Ok(())
            });
        }
        Ok(())
    }
}

impl Served {
    fn socket(&self) -> PathBuf {
        self.folder.join("socket")
    }

    /// Opens the same port on the host. Returns false while the server is not there yet.
    pub fn open_outside(&self) -> io::Result<bool> {
        let socket = self.socket();
        if connect(&socket).is_err() {
            return Ok(false);
        }
        forward(self.port, move || connect(&socket)).map(|()| true)
    }
}

/// Makes `port` on this machine lead to `other`.
pub fn alias(port: u16, other: u16) -> io::Result<()> {
    forward(port, move || connect_to_port(other))
}

pub fn connect_to_port(port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))
        .or_else(|_| TcpStream::connect((Ipv6Addr::LOCALHOST, port)))?;
    stream.set_nodelay(true).map(|()| stream)
}

fn forward<Far: Stream>(
    port: u16,
    far: impl Fn() -> io::Result<Far> + Clone + Send + 'static,
) -> io::Result<()> {
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    // Not every machine has IPv6.
    for listener in [first].into_iter().chain(TcpListener::bind((Ipv6Addr::LOCALHOST, port))) {
        let far = far.clone();
        let accepted = move || {
            listener
                .incoming()
                .flatten()
                .filter(|near| near.set_nodelay(true).is_ok())
                .for_each(|near| carry(near, far()))
        };
        thread::spawn(accepted);
    }
    Ok(())
}

trait Stream: Read + Write + AsFd + From<std::os::fd::OwnedFd> + Send + 'static {}
impl Stream for TcpStream {}
impl Stream for UnixStream {}

/// If the far side cannot be had, the near one is closed.
fn carry<Near: Stream, Far: Stream>(near: Near, far: io::Result<Far>) {
    fn pour(mut from: impl Stream, mut to: impl Stream) {
        thread::spawn(move || {
            let how = if io::copy(&mut from, &mut to).is_ok() { Shutdown::Write } else { Shutdown::Both };
            shutdown(&to, how)
        });
    }
    let Ok(far) = far else { return };
    if let (Ok(near_too), Ok(far_too)) = (near.as_fd().try_clone_to_owned(), far.as_fd().try_clone_to_owned())
    {
        pour(Near::from(near_too), Far::from(far_too));
        pour(far, near);
    }
}

/// A socket's path holds only about 100 bytes, so it goes through an open file.
fn short_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn bind(socket: &Path) -> io::Result<UnixListener> {
    let folder = File::open(socket.parent().unwrap_or(socket))?;
    UnixListener::bind(short_path(&folder).join(socket.file_name().unwrap_or_default()))
}

/// It follows no link, as a command in a sandbox could make one that leads to the daemon.
fn connect(socket: &Path) -> io::Result<UnixStream> {
    #[cfg(target_os = "linux")]
    let file = {
        use rustix::fs::{Mode, OFlags};
        File::from(rustix::fs::open(
            socket,
            OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            Mode::empty(),
        )?)
    };
    #[cfg(not(target_os = "linux"))]
    let file = File::open(socket)?;
    UnixStream::connect(short_path(&file))
}
