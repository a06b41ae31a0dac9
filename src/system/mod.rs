//! The machine that mission runs on: its clock, memory, disks, folders, ports, processes and programs.

pub mod clock;
pub mod editor;
pub mod files;
pub mod gauges;
pub mod groups;
pub mod home;
pub mod leftovers;
pub mod network;
pub mod platform;
pub mod ports;
pub mod process;
pub mod wildcards;

pub use self::{
    home::Home,
    process::{Program, blocking, lock_ignoring_poison},
};
