//! A job's life, from its launch to the trash.

pub mod attach;
pub mod batch;
pub mod carry;
pub mod cleanup;
pub(super) mod clear;
pub(super) mod create;
pub mod enter;
pub mod kill;
pub mod launch;
pub mod launch_notes;
pub mod launch_options;
pub(super) mod lock;
mod prepare_repair;
pub(super) mod recover;
pub mod refresh;
pub(super) mod remove;
pub mod repair;
pub mod report;
pub mod revert;
pub(super) mod start;
mod starting_point;
pub mod sync;
pub mod trash;
pub(super) mod turn;
pub mod wait;
