//! The one path by which work leaves a worktree: request, take the commit, gate, queue and test, deliver, record.
//!
//! `land`, `pin` and `plan` queue work for `train`, which moves the branch or hands it to `push`. `merge` and `pr`
//! are requests without tests, and deliver at once. `model::rules::gate` is the gate for them all.

pub mod land;
pub mod land_all;
pub mod land_plan;
pub mod merge;
mod open;
pub(super) mod pin;
pub(super) mod plan;
pub mod pr;
pub(super) mod push;
pub mod request;
mod route;
mod take;
mod tests_to_pass;
