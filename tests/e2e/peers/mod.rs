//! Tests against outside programs. `scripts/test --peers` runs them.

mod clients;
mod gh;
mod slurm;
mod tools;
