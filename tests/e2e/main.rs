//! End-to-end tests: the real binary against real tmux, git and SQLite, one module for each area.

mod sandbox;

mod actions;
mod api;
mod attempts;
mod cleanup;
mod cli;
mod compatibility;
mod crashes;
mod daemon;
mod dash;
mod edges;
mod history;
mod hostile_text;
mod isolation;
mod jobs;
mod land;
mod launch;
mod limits;
mod panes;
mod peers;
mod pinning;
mod plans;
mod plugin;
mod radar;
mod refusals;
mod repair;
mod repositories;
mod spares;
mod stalls;
mod storage;
mod supervision;
mod target;
mod train;
mod verdicts;
mod workflow;
