//! The code generated from proto/: messages, their JSON, and the clients and servers.

pub mod phrases;

#[allow(clippy::all, clippy::too_many_lines, reason = "generated code")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/mission.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/mission.v1.serde.rs"));
}

pub use generated::*;

pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The largest message that either side takes.
pub const MAX_MESSAGE: usize = 64 << 20;
