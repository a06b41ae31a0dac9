//! Reads the machine for the rules: its memory, and the disks on which our work takes room.

use std::path::{Path, PathBuf};

use crate::{
    model::{
        World,
        machine::{Disk, Machine, Shortage, Supply},
    },
    system::{Home, gauges},
};

pub struct MachineReader {
    home: Home,
    temporary_folder: PathBuf,
}

impl MachineReader {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), temporary_folder: std::env::temp_dir() }
    }

    pub fn read(&self, world: &World) -> Machine {
        let of_tests = world.test_turns.iter().map(|turn| turn.temporary_folder.as_path());
        let shortages = self.disks(of_tests).into_iter().filter_map(|disk| disk.shortage());
        Machine {
            cores: gauges::cores(),
            starts_that_fit: self.memory().map_or(usize::MAX, Supply::starts_that_fit),
            disk: shortages.min_by_key(|shortage| !shortage.is_full),
            ..world.machine
        }
    }

    /// Ours, and those of these folders.
    pub fn disks<'a>(&self, more: impl IntoIterator<Item = &'a Path>) -> Vec<Disk> {
        let own = self.home.work_folders().into_iter().chain([self.temporary_folder.clone()]);
        own.chain(more.into_iter().map(Path::to_owned)).filter_map(|folder| gauges::disk(&folder)).collect()
    }

    pub fn memory(&self) -> Option<Supply> {
        // Tests run side by side on one machine, so each says here how many MiB are free, of 8 GiB.
        #[cfg(debug_assertions)]
        if let Ok(text) = std::fs::read_to_string(self.home.state.join("test-memory")) {
            return text.trim().parse::<u64>().ok().map(|free| Supply { total: 8 << 30, free: free << 20 });
        }
        gauges::memory()
    }

    /// The shortage of which a command has most likely died, if any.
    pub fn shortage_behind(&self, death: &Death) -> Option<Shortage> {
        let disks = self.disks(death.folders.iter().copied());
        let on_disk = disks.iter().find_map(|disk| disk.shortage_behind(death.output));
        let is_short = || self.memory().is_some_and(|memory| memory.starts_that_fit() == 0);
        let lacked_memory = death.saw_oom_kill || death.was_killed && is_short();
        on_disk.map(Shortage::Disk).or(lacked_memory.then_some(Shortage::Memory))
    }
}

/// What is known of a command that has failed.
pub struct Death<'a> {
    /// Where it wrote.
    pub folders: &'a [&'a Path],
    pub output: &'a str,
    pub was_killed: bool,
    /// The kernel has killed a process for lack of memory meanwhile. It may have been one of the command's children.
    pub saw_oom_kill: bool,
}
