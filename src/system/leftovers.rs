//! Finds and ends the processes that a job or a test run left in its folder, however they detached.
//!
//! A process is a leftover if it carries the folder's mark and still stands in that folder. So a
//! person's shell or editor there is none, and neither is a shared daemon that has moved elsewhere.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use rustix::{
    io::Errno,
    process::{Pid, Signal, WaitOptions, kill_process, wait},
};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::model::{Env, id::stable_hash};

pub const VARIABLE: &str = "MISSION_WORKTREE";
/// Set by `mission exec`. What a person runs there has the job's variables, and is still their own.
pub const PERSONS_OWN: &str = "MISSION_EXEC";
/// No event tells of the end of a process that is not our child.
const POLL: Duration = Duration::from_millis(5);
/// A process that waits for a dead network file system outlives even SIGKILL.
const GIVE_UP: Duration = Duration::from_secs(5);

/// Marks all that this process starts with `env` from now on as belonging to `folder`.
pub fn mark(folder: &Path, env: &mut Env) {
    env.set(VARIABLE, folder.display());
    set_lasting_mark(Some(folder));
}

/// For a process that may have been started by a job, and is no part of it.
pub fn unmark() {
    set_lasting_mark(None);
}

/// Makes this process the parent of all that its children leave behind. Where the system can do that,
/// `may_have_descendants` can spare it the search for leftovers.
pub struct Adoption(bool);

impl Adoption {
    pub fn begin() -> Self {
        #[cfg(target_os = "linux")]
        return Self(rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok());
        #[cfg(not(target_os = "linux"))]
        Self(false)
    }

    pub fn may_have_descendants(&self) -> bool {
        !self.0 || !matches!(wait(WaitOptions::NOHANG), Err(Errno::CHILD))
    }
}

/// Asks the folder's leftovers to end, kills those that are still there after `grace`, and waits
/// until they are gone. It blocks.
pub fn end(folder: &Path, grace: Duration) {
    let started = Instant::now();
    let mut asked = HashSet::new();
    loop {
        let found = find(folder);
        if found.is_empty() || started.elapsed() > grace + GIVE_UP {
            return;
        }
        let signal = if started.elapsed() >= grace { Signal::KILL } else { Signal::TERM };
        for pid in found.into_iter().filter(|pid| signal == Signal::KILL || asked.insert(*pid)) {
            #[expect(clippy::let_underscore_must_use, reason = "the process may have ended meanwhile")]
            let _ = kill_process(pid, signal);
        }
        thread::sleep(POLL);
    }
}

/// The ids of the folder's leftovers. It blocks.
pub fn ids(folder: &Path) -> HashSet<i32> {
    find(folder).into_iter().map(|pid| pid.as_raw_nonzero().get()).collect()
}

/// Whether the agent under this runner has a command in the background. That has a session of its own, or has
/// no input. The agent's servers, such as those for MCP, read from the agent. `helpers` and their children
/// were there before the agent. It blocks.
pub fn has_background_work(folder: &Path, runner: i32, helpers: &HashSet<i32>) -> bool {
    let Ok(mut system) = System::new() else { return false };
    let found = find_with(&mut system, folder);
    let number = |pid: sysinfo::Pid| pid.as_u32().cast_signed();
    let mut processes = found
        .iter()
        .filter_map(|pid| system.process(sysinfo::Pid::from_u32(pid.as_raw_pid().cast_unsigned())));
    processes.any(|process| {
        let mut lineage = std::iter::successors(Some(process), |process| system.process(process.parent()?));
        let is_helper = lineage.any(|process| helpers.contains(&number(process.pid())));
        let has_own_session = process.session_id().is_some_and(|session| number(session) != runner);
        let input = fs::read_link(format!("/proc/{}/fd/0", process.pid()));
        !is_helper && (has_own_session || input.is_ok_and(|input| input == Path::new("/dev/null")))
    })
}

/// Whether any process stands in the folder, such as a person's shell or editor. It blocks.
pub fn is_in_use(folder: &Path) -> bool {
    System::new().is_ok_and(|mut system| !standing_in(&mut system, folder).is_empty())
}

fn standing_in(system: &mut System, folder: &Path) -> Vec<sysinfo::Pid> {
    let basics = ProcessRefreshKind::nothing().without_tasks();
    let places = basics.with_cwd(UpdateKind::Always).with_exe(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, places);
    let stands_there = |process: &&Process| {
        let mut places = process.cwd().into_iter().chain(process.exe());
        process.pid().as_u32() != std::process::id() && places.any(|place| place.starts_with(folder))
    };
    system.processes().values().filter(stands_there).map(Process::pid).collect()
}

fn find(folder: &Path) -> Vec<Pid> {
    // It fails only on a system that the library does not support.
    System::new().map(|mut system| find_with(&mut system, folder)).unwrap_or_default()
}

fn find_with(system: &mut System, folder: &Path) -> Vec<Pid> {
    let there = standing_in(system, folder);
    let environments = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&there), true, environments);
    let variable = OsString::from(format!("{VARIABLE}={}", folder.display()));
    let persons_own = OsString::from(format!("{PERSONS_OWN}=1"));
    let is_marked = |process: &&Process| {
        let has_variable = process.environ().contains(&variable) && !process.environ().contains(&persons_own);
        has_variable || has_lasting_mark(process.pid().as_u32(), folder)
    };
    let marked = there.iter().filter_map(|pid| system.process(*pid)).filter(is_marked);
    marked.filter_map(|process| Pid::from_raw(process.pid().as_u32().try_into().ok()?)).collect()
}

/// The variable is lost to `env -i`, and to servers that overwrite their environment with a title. A
/// resource limit is inherited all the same, and Linux has one that it no longer enforces.
#[cfg(target_os = "linux")]
fn set_lasting_mark(folder: Option<&Path>) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Locks).maximum;
    #[expect(
        clippy::let_underscore_must_use,
        reason = "under a low hard limit this fails, and the variable is the only mark"
    )]
    let _ = setrlimit(Resource::Locks, Rlimit { current: folder.map(number_of).or(maximum), maximum });
}

#[cfg(not(target_os = "linux"))]
fn set_lasting_mark(_folder: Option<&Path>) {}

/// Other systems than Linux have no such file.
fn has_lasting_mark(pid: u32, folder: &Path) -> bool {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
    let line = limits.lines().find_map(|line| line.strip_prefix("Max file locks"));
    line.and_then(|values| values.split_whitespace().next()?.parse().ok()) == Some(number_of(folder))
}

fn number_of(folder: &Path) -> u64 {
    stable_hash(folder.as_os_str().as_encoded_bytes()) >> 2
}
