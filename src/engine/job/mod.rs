//! A job's life, from its launch to the trash.

mod changes;
pub mod cleanup;
mod command;
pub(super) mod create;
mod furnish;
mod halt;
pub mod launch;
pub mod merge;
pub(super) mod pin;
mod pull_request;
mod recover;
mod refresh;
mod remove;
mod repair;
mod report;
mod start;
mod sync;
mod trash;
mod view;
pub mod wait;
mod watch;
mod workspace;

pub(super) use refresh::Checked;
