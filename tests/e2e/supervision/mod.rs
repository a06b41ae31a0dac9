//! Supervising agents, with scripted ones: activity, waits, events, sending, answering and resuming.

mod acceptance;
mod activity;
mod answer;
mod auto;
mod events;
mod flood;
mod idle;
mod lead;
mod report;
mod resume;
mod screens;
pub mod scripted;
mod send;
mod telling;
mod wait;
mod workers;
