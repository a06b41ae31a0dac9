//! End-to-end tests: the real binary against real tmux, git and SQLite, one module for each area.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]
#![expect(clippy::expect_used, reason = "a panic is how a test fails")]
#![expect(clippy::let_underscore_must_use, reason = "a test checks the state that follows, or is tidying up")]

mod sandbox;

mod actions;
mod agents;
mod api;
mod attempts;
mod blame;
mod capacity;
mod cleanup;
mod cli;
mod compatibility;
mod crashes;
mod daemon;
mod daily;
mod dash;
mod edges;
mod history;
mod hostile_text;
mod isolation;
mod jobs;
mod land;
mod landing;
mod launch;
mod limits;
mod load;
mod night;
mod panes;
mod peers;
mod pinning;
mod plans;
mod plugin;
mod radar;
mod refusals;
mod repair;
mod repositories;
mod review;
mod services;
mod spares;
mod stalls;
mod storage;
mod supervision;
mod target;
mod train;
mod trials;
mod verdicts;
mod ways_out;
mod workflow;
