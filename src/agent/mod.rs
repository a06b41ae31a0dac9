//! What is particular to each agent CLI: the bundled definitions, and the user's own config for them.

pub mod bundled;
mod claude;
mod codex;
mod gemini;
pub mod hook;
pub mod integrate;
mod opencode;
mod permission;

#[cfg(test)]
mod tests;
pub mod transcript;
pub mod version;

pub use self::{claude::users_status_line, codex::users_writable_roots, gemini::is_trusted};
