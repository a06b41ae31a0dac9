//! The rules that span jobs and plans: what starts, what queues, what is allowed, and what is due.

pub mod admission;
mod branches;
pub mod checkpoint;
mod decisions;
mod permits;
pub mod queue;
pub mod radar;
pub mod repairs;
pub mod reviewers;
mod schedule;
mod steps;
