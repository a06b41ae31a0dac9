//! The code generated from proto/: messages, their JSON, and the clients and servers.

#![allow(clippy::all, reason = "generated code")]

include!(concat!(env!("OUT_DIR"), "/mission.v1.rs"));
include!(concat!(env!("OUT_DIR"), "/mission.v1.serde.rs"));

pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The largest message that either side takes.
pub const MAX_MESSAGE: usize = 64 << 20;

impl Toolchain {
    /// "npm, installs with `npm ci`".
    pub fn describe(&self) -> String {
        match self.install.as_str() {
            "" => self.name.clone(),
            install => format!("{}, installs with `{install}`", self.name),
        }
    }
}

impl AttentionItem {
    /// Its job's id, or else its plan's.
    pub fn id(&self) -> &str {
        if self.job_id.is_empty() { &self.plan_id } else { &self.job_id }
    }
}
