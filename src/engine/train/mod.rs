//! Runs the merge train that `model::train` schedules.

mod advance;
mod drive;
mod knowledge;
mod land;
pub mod log;
mod slot;
mod test;
