//! Runs the merge train that `model::train` schedules.

mod advance;
mod dependencies;
mod drive;
mod fill;
mod knowledge;
mod land;
pub mod log;
mod slot;
mod slot_record;
mod test;
mod trial;

pub(super) use slot::Slot;
pub(super) use trial::Trial;
