//! Hearing from agents, and speaking to them.

pub mod answer;
pub mod budget;
mod by_hand;
pub mod explain;
pub mod handover;
pub mod hook;
mod interrupt;
pub mod lead;
pub mod resume;
pub mod send;
pub mod sleep;
pub(super) mod transcript;
pub(super) mod wake;
pub(super) mod wake_lead;
