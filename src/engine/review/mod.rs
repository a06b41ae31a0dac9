//! Review: reading a job's work, commenting on it, and deciding about it, by a person or by another agent.

pub mod comment;
pub mod inspect;
pub mod printed;
pub(super) mod reviewer;
pub mod show;
pub mod submit;
