//! Tests against outside programs. `scripts/test --peers` runs them.

mod agents;
mod clients;
mod github;
mod install;
mod slurm;
mod tmux_versions;
mod toolchains;
mod tools;
