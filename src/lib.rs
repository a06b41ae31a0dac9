//! mission runs coding agents in git worktrees and tmux panes, and lands their work through a
//! tested merge train. docs/architecture.md has the map.
//!
//! Only what the binary and the tests use is public, so that the compiler reports any other code that is unused.

mod agent;
mod api;
mod checks;
pub mod cli;
mod client;
mod config;
mod daemon;
mod dash;
mod engine;
mod forge;
mod git;
mod isolation;
mod mcp;
mod model;
pub mod proto;
mod reports;
pub mod runner;
mod sandbox;
mod screen;
mod services;
mod store;
pub mod subprograms;
mod system;
mod tmux;
mod toolchain;

pub use model::concerns;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
