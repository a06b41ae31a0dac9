//! Room that is kept back on the state folder's disk. A cleanup must write before it can delete, and
//! it is needed most when the disk is full.

use std::fs;

use crate::system::{Home, gauges};

const SIZE: u64 = 4 << 20;

/// Takes the room back when it is dropped, if there is enough by then.
pub struct FreedReserve<'a>(&'a Home);

impl Home {
    /// Does nothing unless there is plenty of room.
    pub(in crate::engine) fn keep_reserve(&self) {
        let file = self.state.join("reserve");
        if !file.exists() && self.room().is_some_and(|room| room > 2 * SIZE) {
            // A file system that compresses would keep no room for zeros.
            let mut noise = vec![0; SIZE as usize];
            fastrand::fill(&mut noise);
            #[expect(
                clippy::let_underscore_must_use,
                reason = "without the file, only a cleanup on a full disk fails"
            )]
            let _ = fs::write(file, noise);
        }
    }

    pub(in crate::engine) fn free_reserve_if_full(&self) -> Option<FreedReserve<'_>> {
        let is_full = self.room()? < SIZE;
        (is_full && fs::remove_file(self.state.join("reserve")).is_ok()).then(|| FreedReserve(self))
    }

    fn room(&self) -> Option<u64> {
        gauges::disk(&self.state).map(|disk| disk.bytes.free)
    }
}

impl Drop for FreedReserve<'_> {
    fn drop(&mut self) {
        self.0.keep_reserve();
    }
}
