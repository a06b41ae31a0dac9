//! What the use cases work with. Each owner looks after one kind of resource, and keeps how it does
//! that to itself. None of them knows the `Engine` or a use case.

pub mod caller;
pub mod environments;
mod failpoint;
pub mod file_events;
pub mod interrupts;
pub mod leads;
pub mod locks;
pub mod machine;
pub mod own_program;
pub mod panes;
pub mod radar;
pub mod repositories;
mod reserve;
pub mod secrets;
pub mod state;
pub mod test_runs;
pub mod waiting_hooks;
pub mod workspaces;
