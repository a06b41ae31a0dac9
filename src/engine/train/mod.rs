//! Runs the merge train that `model::train` schedules.

mod advance;
pub(super) mod drive;
mod evidence;
mod gate;
pub mod land;
pub mod land_all;
mod results;
mod route;
pub(super) mod target;
pub mod test_log;
