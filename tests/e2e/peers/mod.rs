//! Tests against outside programs. `scripts/test --peers` runs them.

mod slurm;
mod tools;
