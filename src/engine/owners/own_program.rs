//! The daemon's own program, which it starts again as each runner and guard.

use std::path::{Path, PathBuf};

use crate::model::{Reason, Result};

pub struct OwnProgram(PathBuf);

impl OwnProgram {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// An upgrade may have removed it since the daemon started.
    pub fn path(&self) -> Result<&Path> {
        if self.0.exists() {
            return Ok(&self.0);
        }
        let gone = Reason::Internal.because(format!("the daemon's program {} is gone", self.0.display()));
        Err(gone.hint("run `mission daemon stop`; the next command starts the one that is installed now"))
    }
}
