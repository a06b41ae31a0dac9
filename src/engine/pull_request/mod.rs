//! A pull request's life: opening it, polling it, its rounds of feedback, and its end.

pub(super) mod bases;
pub(super) mod conclude;
mod follow;
pub(super) mod intake;
pub mod poll;
pub(super) mod propose;
pub(super) mod round;
