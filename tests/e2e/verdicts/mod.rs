//! A verdict is the one that a fresh clone of the candidate would get. `peers::toolchains` has the
//! same with real package managers.

mod checks;
mod detected;
mod environment;
mod gate;
mod processes;
mod python;
pub mod random;
mod slots;
mod worktrees;
