//! End-to-end tests: the real binary against real tmux, git and SQLite, one module for each area.

mod sandbox;

mod isolation;
