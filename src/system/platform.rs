//! This process's own facts and limits, for which Linux and macOS often need a way each.

use std::{io, path::PathBuf, sync::LazyLock};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// macOS refuses a higher limit on open files.
const OPEN_FILES: u64 = 10_240;
const REPLACED: &str = " (deleted)";

/// Whether to take the paths for macOS. `MISSION_LIKE_MACOS` lets tests take them on Linux.
pub fn is_like_macos() -> bool {
    static ANSWER: LazyLock<bool> =
        LazyLock::new(|| cfg!(target_os = "macos") || std::env::var_os("MISSION_LIKE_MACOS").is_some());
    *ANSWER
}

/// This program's own file. On macOS, `current_exe` may be a link to it, such as the one that we
/// put on agents' PATH.
pub fn own_program() -> io::Result<PathBuf> {
    let named = std::env::current_exe()?;
    // Linux marks a file that has been replaced since we started. The new one is the one to run.
    PathBuf::from(named.to_string_lossy().trim_end_matches(REPLACED)).canonicalize()
}

/// The program of this process, if that is an earlier file of our own name. Only Linux can still run it.
pub fn replaced_program_of(pid: u32) -> Option<PathBuf> {
    let link = PathBuf::from(format!("/proc/{pid}/exe"));
    let own = std::env::current_exe().ok()?;
    (link.read_link().ok()?.to_str()?.strip_suffix(REPLACED)? == own.to_str()?).then_some(link)
}

/// This process's variables, without those that are not UTF-8, as the API carries only text.
pub fn own_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(key, value)| key.into_string().ok().zip(value.into_string().ok()))
}

/// macOS starts a program with 256 open files, and allows one file watch for every twelve.
pub fn raise_open_file_limit() -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit })?;
    }
    Ok(())
}
