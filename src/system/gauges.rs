//! Reads how much memory and disk the machine has left. Each reading takes microseconds.

use std::{
    fs,
    path::Path,
    sync::{LazyLock, Mutex},
    time::{Duration, Instant},
};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use super::lock_ignoring_poison;
use crate::model::machine::{Disk, Supply};

/// A container's limits take longer to read, and the daemon asks at every change.
const FRESH_FOR: Duration = Duration::from_millis(100);

/// As many as this process may use, in a container too.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// `None` on a system that does not tell.
pub fn memory() -> Option<Supply> {
    static LAST: Mutex<Option<(Instant, Supply)>> = Mutex::new(None);
    let mut last = lock_ignoring_poison(&LAST);
    if last.is_none_or(|(read, _)| read.elapsed() > FRESH_FOR) {
        *last = read_memory().map(|supply| (Instant::now(), supply));
    }
    last.map(|(_, supply)| supply)
}

fn read_memory() -> Option<Supply> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let host = Supply { total: system.total_memory(), free: system.available_memory() };

    let own = sysinfo::Pid::from_u32(std::process::id());
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    let container = system.process(own).and_then(|process| process.cgroup_limits());
    let Some(container) = container.filter(|container| container.total_memory < host.total) else {
        return (host.total > 0).then_some(host);
    };
    // The library's `free_memory` counts cached files as used, though the kernel gives those up first.
    let free = container.total_memory.saturating_sub(container.rss).min(host.free);
    Some(Supply { total: container.total_memory, free })
}

/// The disk that holds the folder, or would once that is made.
pub fn disk(folder: &Path) -> Option<Disk> {
    let facts = folder.ancestors().find_map(|above| rustix::fs::statvfs(above).ok())?;
    let bytes = |blocks: u64| blocks.saturating_mul(facts.f_frsize);
    Some(Disk {
        folder: folder.to_owned(),
        bytes: Supply { total: bytes(facts.f_blocks), free: bytes(facts.f_bavail) },
        inodes: Supply { total: facts.f_files, free: facts.f_favail },
    })
}

/// Tells whether the kernel has killed a process for lack of memory since this was made. Only Linux counts those.
pub struct OomKills(Option<u64>);

impl OomKills {
    pub fn so_far() -> Self {
        let counters = fs::read_to_string("/proc/vmstat").unwrap_or_default();
        Self(counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok()))
    }

    pub fn have_grown(&self) -> bool {
        Self::so_far().0 > self.0
    }
}
