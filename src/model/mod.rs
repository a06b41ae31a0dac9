//! The product's rules, as functions of plain data. Nothing here does I/O or reads a clock.
//!
//! It is built in floors. Each uses only those below it, which `tests/layers.rs` checks.

#![deny(clippy::wildcard_enum_match_arm)]

// Floor 0: the vocabulary.
pub mod budget;
pub mod changelog;
pub mod commit_message;
pub mod concerns;
pub mod env;
pub mod error;
pub mod failure;
pub mod formats;
pub mod gate;
pub mod id;
pub mod issue;
pub mod lock_file;
pub mod machine;
pub mod name;
pub mod notice;
pub mod own_work;
pub mod paths;
pub mod pattern;
pub mod pull_request;
pub mod repo;
pub mod resolve;
pub mod secrets;
pub mod services;
pub mod settings;
pub mod test_log;
pub mod text;
pub mod touch_set;
pub mod usage;

// Floor 1: the things, each with its own transitions.
pub mod agent;
pub mod job;
pub mod plan;
pub mod train;

// Floor 2: the whole state.
pub mod world;

// Floor 3: the rules over the whole state.
pub mod rules;

// Floor 4: what people, clients and agents read.
pub mod view;

#[cfg(test)]
mod tests;

pub(crate) use error::refuse;

// The types that every layer speaks in.
pub use self::{
    agent::{
        Agent,
        dialog::{Dialog, DialogKind},
        fault::Fault,
        signals::{Activity, Hook, Look},
    },
    budget::Budget,
    commit_message::CommitMessage,
    env::Env,
    error::{Context, Error, Reason, Result},
    failure::{Failure, FailureKind},
    gate::{
        Gate,
        check::{Check, CheckKind, CheckOutcome, CheckResult, Script},
        test_report::{TestId, TestReport},
    },
    id::{
        Branch, CommitId, JobId, Owner, PaneId, PlanId, RemoteBranch, RequestKey, RunId, TestRunId, Time,
        TrashId, TreeId,
    },
    job::{
        Exit, Job, LandRequest, Landing, Phase, QueuedMessage, Repair, Role, Spec, Start, Workspace,
        state::JobState,
    },
    name::Name,
    notice::{Attention, Notice, NoticeSource},
    own_work::{OwnWork, Part},
    plan::{Finish, Integration, Plan, PlanMode, PlanState, PrePr},
    pull_request::PullRequest,
    repo::{Repo, Terminal},
    rules::{blocker::Blocker, gate::Consent},
    settings::{Detected, History, LandAs, Limits, Mode, OnIdle, Recipe, Settings, Setup},
    touch_set::TouchSet,
    train::{
        Point,
        test_run::{RunResult, Scope, TestRun},
        ticket::{CommitMessages, QueueId, TargetMove, Ticket},
    },
    usage::Usage,
    world::{World, step::Step},
};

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
