//! Many jobs on one machine: the backlog, shortages, sleep, and a daemon that comes back.

mod backlog;
mod revival;
mod shortages;
mod sleep;
