//! mission runs coding agents in git worktrees and tmux panes, and lands their work through a
//! tested merge train. docs/architecture.md has the map.
//!
//! Only what the binary and the tests use is public, so that the compiler reports any other code that is unused.

mod agent;
mod api;
mod checks;
pub mod cli;
mod client;
mod clock;
mod config;
mod daemon;
mod dash;
mod editor;
mod engine;
mod forge;
mod git;
mod home;
mod isolation;
mod leftovers;
mod mcp;
mod model;
mod platform;
mod ports;
mod process;
pub mod proto;
pub mod runner;
mod screen;
mod store;
mod tmux;
mod toolchain;
mod wildcards;

pub use model::concerns;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
