//! What people, clients and agents read off the state. Nothing here changes it.

pub mod action;
pub mod attention;
pub mod event;
pub mod offers;
pub mod overview;
pub mod prompt;
mod proposal;
mod stage;
mod stall;
pub mod tally;
pub mod wait;
