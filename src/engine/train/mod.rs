//! Runs the merge train that `model::train` schedules.

mod advance;
pub(super) mod drive;
mod driver;
mod evidence;
mod gate;
mod obstacle;
mod results;
pub(super) mod target;
pub mod test_log;
