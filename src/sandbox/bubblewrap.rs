//! The sandbox on Linux.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{
    Network,
    bridge::Bridges,
    inside,
    view::{Access, View},
};
use crate::{
    model::{Env, Reason, Result},
    system::process,
};

/// bubblewrap itself would end at a signal that is meant for the command, and so hide when that has ended.
const DEAF: [&str; 4] = ["/bin/sh", "-c", r#"trap '' INT QUIT TERM; exec "$@""#, "sh"];

pub fn find(env: &Env) -> Result<PathBuf> {
    process::find("bwrap", env, Path::new("/"))
        .ok_or_else(|| Reason::BadConfig.because("`bwrap` is not installed"))
}

/// The words to put before a command.
pub fn words(bwrap: &Path, mut view: View, temporary: &Path, network: &Network) -> Vec<OsString> {
    let mut words: Vec<OsString> = DEAF.iter().map(Into::into).chain([bwrap.into()]).collect();
    let mut add = |options: &str, paths: &[&Path]| {
        words.extend(
            options
                .split(' ')
                .map(OsStr::new)
                .chain(paths.iter().map(|path| path.as_os_str()))
                .map(Into::into),
        );
    };
    add("--unshare-all --cap-drop ALL --ro-bind / / --dev /dev --proc /proc", &[]);
    let served = if let Network::Ports(bridges) = network { bridges.serves.as_ref() } else { None };
    if matches!(network, Network::Outside) {
        add("--share-net", &[]);
    }
    // A command could otherwise type into the pane. A service has a session of its own already.
    if served.is_none() && File::open("/dev/tty").is_ok() {
        add("--new-session", &[]);
    }
    if served.is_some_and(|served| served.refuses_root) && rustix::process::geteuid().is_root() {
        add("--unshare-user --uid 65534 --gid 65534", &[]);
    }
    // A mount that is read-only does not keep a command from connecting to a socket in it.
    let sockets: Vec<_> =
        listening_sockets().into_iter().filter(|socket| view.access_to(socket) == Access::Read).collect();
    let is_ours = |socket: &&PathBuf| temporary.parent().is_some_and(|private| socket.starts_with(private));
    view.add(Access::Hidden, sockets.iter().filter(|socket| !is_ours(socket)));

    let tmp = Path::new("/tmp");
    let mut emptied: Vec<&Path> = Vec::new();
    for (path, access) in view.rules() {
        let outer = view.rules().filter(|(above, _)| path.starts_with(above) && path != *above).last();
        match access {
            _ if path == tmp => add("--bind", &[temporary, tmp]),
            Access::Hidden
                if outer.is_some_and(|(above, access)| access == Access::Hidden && above != tmp) => {}
            Access::Hidden if path.is_dir() => {
                add("--tmpfs", &[path]);
                emptied.push(path);
            }
            Access::Hidden => add("--ro-bind /dev/null", &[path]),
            Access::Read if outer.is_some_and(|(_, access)| access == Access::Read) => {}
            Access::Read => add("--ro-bind-try", &[path, path]),
            Access::Write => add("--bind", &[path, path]),
        }
    }
    emptied.iter().for_each(|folder| add("--remount-ro", &[folder]));
    words
}

fn listening_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths = table.lines().filter_map(|line| Some(Path::new(&line[line.find(" /")? + 1..])));
    let paths: std::collections::BTreeSet<_> = paths.filter(|path| !path.starts_with("/proc")).collect();
    paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}

/// Gives a command a network of its own, and confines nothing else.
pub struct OwnNetwork(Vec<OsString>);

impl OwnNetwork {
    /// `None` if this machine cannot.
    pub fn find(env: &Env) -> Option<Self> {
        let options = ["--dev-bind", "/", "/", "--unshare-net"];
        let bwrap = find(env).ok()?;
        let works =
            Command::new(&bwrap).args(options).arg("true").stderr(Stdio::null()).status().ok()?.success();
        let words = DEAF.iter().map(Into::into).chain([bwrap.into()]).chain(options.map(Into::into));
        works.then(|| Self(words.collect()))
    }

    /// `program` is mission.
    pub fn enclose(&self, command: &Command, bridges: Bridges, program: &Path) -> Result<Command> {
        let inner = inside::Orders { bridges, links: Vec::new() }.words(program)?;
        Ok(super::prefixed([self.0.clone(), inner].concat(), command))
    }
}
