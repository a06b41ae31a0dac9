//! The promises, beside a person's own git and tmux, careless agents and a machine in trouble.

mod machine;
mod moved;
mod own_changes;
mod saving;
pub mod typing;
