//! A pull request's life: opening it, polling it, its rounds of feedback, and its end.

mod answer;
pub(super) mod bases;
pub(super) mod catch_up;
pub(super) mod conclude;
mod follow;
pub(super) mod intake;
pub(super) mod merge_test;
pub mod poll;
pub(super) mod propose;
pub(super) mod round;
