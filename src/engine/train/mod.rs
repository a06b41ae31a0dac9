//! Runs the merge train that `model::train` schedules, and the trials that are judged like it.

mod advance;
mod burst;
mod decide;
pub(super) mod drive;
mod driver;
mod evidence;
mod flakes;
mod gate;
pub(super) mod mend;
mod obstacle;
mod red_target;
mod results;
pub(super) mod target;
pub mod test_log;
pub mod trial;
