//! How much room the machine has, and when that is too little.

use std::{fmt, path::PathBuf, time::Duration};

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// What an agent or a test run is expected to take. An idle coding agent holds 280 to 670 MB.
const MEMORY_OF_A_START: u64 = 400 * MIB;

/// For this long, what has started counts as still to take its memory.
pub const WARM_UP: Duration = Duration::from_secs(5);

/// How often work is started again after it has died of a shortage. Beyond that, it is likely the cause itself.
pub const MAX_RESTARTS: u32 = 3;

/// From this restart on, the work waits for the shortage to pass even if nothing else runs.
pub const FIRST_PATIENT_RESTART: u32 = 2;

/// How much there is of something, and how much of that is unused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Supply {
    pub total: u64,
    pub free: u64,
}

impl Supply {
    /// Whether less is free than this percentage of the whole, and also less than `enough`.
    fn is_below(self, percent: u64, enough: u64) -> bool {
        self.free < (self.total / 100 * percent).min(enough)
    }

    /// For memory: how many more starts it takes, with some left for the person.
    pub fn starts_that_fit(self) -> usize {
        let kept = (self.total / 8).clamp(256 * MIB, GIB);
        (self.free.saturating_sub(kept) / MEMORY_OF_A_START) as usize
    }
}

/// A file system that does not count bytes or inodes has a total of 0, and so never lacks them.
#[derive(Clone, Debug)]
pub struct Disk {
    /// A folder of ours on it.
    pub folder: PathBuf,
    pub bytes: Supply,
    pub inodes: Supply,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiskShortage {
    pub folder: PathBuf,
    pub lacks_inodes: bool,
    /// Otherwise it is only low.
    pub is_full: bool,
}

impl Disk {
    pub fn shortage(&self) -> Option<DiskShortage> {
        let levels = [
            (self.bytes.is_below(2, 32 * MIB), false, true),
            (self.inodes.is_below(2, 200), true, true),
            (self.bytes.is_below(5, 2 * GIB), false, false),
            (self.inodes.is_below(5, 50_000), true, false),
        ];
        let (_, lacks_inodes, is_full) = levels.into_iter().find(|(is_reached, ..)| *is_reached)?;
        Some(DiskShortage { folder: self.folder.clone(), lacks_inodes, is_full })
    }

    /// Whether one install could fill it.
    pub fn has_little_room(&self) -> bool {
        self.bytes.is_below(100, GIB) || self.inodes.is_below(100, 50_000)
    }

    /// The shortage of which a command has most likely died, going by its last output. One that complains of a full
    /// disk may have deleted its files since.
    pub fn shortage_behind(&self, output: &str) -> Option<DiskShortage> {
        let output = output.to_lowercase();
        let complains = ["no space left on device", "enospc"].iter().any(|words| output.contains(words));
        let believed = DiskShortage { folder: self.folder.clone(), lacks_inodes: false, is_full: true };
        let present = self.shortage().filter(|shortage| shortage.is_full);
        present.or((complains && self.has_little_room()).then_some(believed))
    }
}

impl fmt::Display for DiskShortage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let state = match (self.is_full, self.lacks_inodes) {
            (true, false) => "is full",
            (true, true) => "is full: it has no inodes left",
            (false, false) => "is low on space",
            (false, true) => "is low on inodes",
        };
        write!(f, "the disk that holds {} {state}", self.folder.display())
    }
}

/// What an agent or a test has died of, through no fault of its own.
#[derive(Clone, Debug, PartialEq)]
pub enum Shortage {
    Memory,
    Disk(DiskShortage),
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Memory => write!(f, "the machine ran out of memory"),
            Self::Disk(disk) => disk.fmt(f),
        }
    }
}

/// The machine at the start of a change.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub cores: usize,
    /// How many more starts its free memory takes.
    pub starts_that_fit: usize,
    /// How many of those are spoken for by what has only just started. `rules::capacity` keeps this.
    pub warming_up: usize,
    /// The worst among the disks that we write to.
    pub disk: Option<DiskShortage>,
}

impl Default for Machine {
    fn default() -> Self {
        Self { cores: 1, starts_that_fit: usize::MAX, warming_up: 0, disk: None }
    }
}

impl Machine {
    pub fn is_short_of_memory(&self) -> bool {
        self.starts_that_fit == 0
    }

    /// Whether a start would now have to wait, if other work is running.
    pub fn holds_starts_back(&self) -> bool {
        self.disk.is_some() || self.warming_up >= self.starts_that_fit
    }

    /// A suite mostly uses several cores. Two runs are always allowed, so that one that hangs holds up no other repository.
    pub fn default_max_tests(&self) -> usize {
        (self.cores / 2).max(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn disk(free_bytes: u64, free_inodes: u64) -> Disk {
        let bytes = Supply { total: 500 * GIB, free: free_bytes };
        Disk { folder: "/data".into(), bytes, inodes: Supply { total: 10_000_000, free: free_inodes } }
    }

    #[test]
    fn a_disk_is_low_and_then_full_by_its_bytes_or_its_inodes() {
        let said = |disk: Disk| disk.shortage().map(|shortage| shortage.to_string()).unwrap_or_default();
        assert_eq!(said(disk(3 * GIB, 60_000)), "");
        assert_eq!(said(disk(GIB, 60_000)), "the disk that holds /data is low on space");
        assert_eq!(said(disk(3 * GIB, 900)), "the disk that holds /data is low on inodes");
        assert_eq!(said(disk(MIB, 900)), "the disk that holds /data is full");
        assert_eq!(said(disk(GIB, 3)), "the disk that holds /data is full: it has no inodes left");
        let uncounted = Supply { total: 0, free: 0 };
        assert_eq!(said(Disk { folder: "/".into(), bytes: uncounted, inodes: uncounted }), "");
    }

    #[test]
    fn a_complaint_of_a_full_disk_is_believed_only_where_there_is_little_room() {
        let complaint = "write: No space left on device";
        assert!(disk(GIB / 2, 60_000).shortage_behind(complaint).is_some());
        assert!(disk(GIB / 2, 60_000).shortage_behind("assertion failed").is_none());
        assert!(disk(3 * GIB, 60_000).shortage_behind(complaint).is_none());
    }
}
