//! Hearing from agents, and speaking to them.

pub mod answer;
pub mod explain;
pub mod hook;
pub(super) mod lead;
pub mod resume;
pub mod send;

#[derive(Default)]
pub struct Supervision {
    requests: answer::Requests,
    leads: lead::Leads,
}
