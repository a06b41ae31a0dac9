//! A pull request's life: opening it, polling it, its rounds of feedback, and its end.

pub(super) mod bases;
pub(super) mod conclude;
mod follow;
pub(super) mod intake;
pub mod open;
pub mod poll;
pub(super) mod propose;
pub(super) mod push;
pub(super) mod round;

use crate::{forge::Forge, git::Git};

/// The forge, asked from the folder and with the environment that this git has.
pub(super) fn forge_of(git: &Git) -> Forge<'_> {
    Forge { dir: git.dir(), env: git.env() }
}
