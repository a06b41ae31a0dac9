//! What people, clients and agents read off the state. Nothing here changes it.

pub mod action;
pub mod attention;
pub mod event;
pub mod news;
pub mod offers;
pub mod overview;
pub mod prompt;
pub mod proposal;
pub mod status;
pub mod summary;
pub mod tally;
pub mod wait;
