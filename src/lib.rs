//! mission runs coding agents in git worktrees and tmux panes, and lands their work through a
//! tested merge train. docs/architecture.md has the map.

pub mod agent;
pub mod api;
pub mod cli;
pub mod client;
pub mod clock;
pub mod config;
pub mod daemon;
pub mod dash;
pub mod editor;
pub mod engine;
pub mod forge;
pub mod git;
pub mod home;
pub mod isolation;
pub mod leftovers;
pub mod mcp;
pub mod model;
pub mod platform;
pub mod ports;
pub mod process;
pub mod proto;
pub mod runner;
pub mod screen;
pub mod store;
pub mod tmux;
pub mod toolchain;
pub mod wildcards;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
