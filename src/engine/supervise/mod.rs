//! Hearing from agents, and speaking to them.

mod answer;
pub mod explain;
mod hook;
mod lead;
mod resume;
pub mod send;

#[derive(Default)]
pub struct Supervision {
    requests: answer::Requests,
    leads: lead::Leads,
}
