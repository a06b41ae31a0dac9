//! The rules that span jobs and plans: what starts, what queues, what is allowed, and what is due.

pub mod accounts;
pub mod admission;
mod branches;
mod budgets;
pub mod checkpoint;
mod decisions;
mod permits;
pub mod pull_requests;
pub mod queue;
pub mod radar;
pub mod repairs;
pub mod reviewers;
mod schedule;
mod steps;
mod waiting;
