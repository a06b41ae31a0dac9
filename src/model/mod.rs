//! The product's rules, as functions of plain data. Nothing here does I/O or reads a clock.

pub mod activity;
pub mod agent;
pub mod attention;
pub mod checkpoint;
pub mod decide;
pub mod env;
pub mod error;
pub mod event;
pub mod graph;
pub mod id;
pub mod job;
pub mod name;
pub mod overview;
pub mod plan;
pub mod prompt;
pub mod pull_request;
pub mod queue;
pub mod radar;
pub mod report;
pub mod rules;
pub mod settings;
pub mod settle;
pub mod stall;
pub mod state;
pub mod step;
pub mod tally;
pub mod test_run;
#[cfg(test)]
mod tests;
pub mod text;
pub mod touch;
pub mod train;
pub mod trash;
pub mod unreadable;
pub mod wait;
pub mod world;

/// Declares an enum whose variants are known to users by their snake_case names: in YAML, in the
/// database, in messages and in the API.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize, schemars::JsonSchema,
            strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
        )]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($body)* }
    };
}
pub(crate) use words;
