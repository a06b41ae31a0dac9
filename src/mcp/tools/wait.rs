//! Blocking until jobs or a plan need the caller. A wait keeps its deadline across a daemon restart.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error as _};
use tonic::{Code, Status};

use super::parameters;
use crate::{
    client::Client,
    mcp::{
        describe::{self, Lines},
        tool::{ToolResult, reply},
    },
    proto::{Job, WaitRequest},
};

/// How long to block.
#[derive(Clone, Copy, JsonSchema)]
#[schemars(with = "String")]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_mins(10))
    }
}

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = serde_json::Value::deserialize(deserializer)?;
        let span = given.as_str().and_then(|text| humantime::parse_duration(text).ok());
        span.map(Self)
            .ok_or_else(|| D::Error::custom("expected a duration with a unit, such as \"90s\" or \"10m\""))
    }
}

/// `None` if time ran out. A call that has started something must not then look as if it had failed.
pub fn in_time<T>(outcome: Result<T, Status>) -> Result<Option<T>, Status> {
    match outcome {
        Err(status) if status.code() == Code::DeadlineExceeded => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Jobs as a wait leaves them, with the evidence for those that went wrong.
pub fn summary(headline: impl Into<String>, jobs: &[Job]) -> Lines {
    let asking = jobs.iter().filter(|job| job.report.is_none() && !job.last_message.is_empty());
    Lines::new(headline)
        .section("Jobs", jobs.iter().map(describe::job_line))
        .section("Last messages", asking.map(|job| format!("{}: {}", job.name, job.last_message)))
        .section("Checkpoints", jobs.iter().flat_map(|job| &job.checkpoint).map(describe::checkpoint))
}

parameters! {
    /// Block until jobs have finished or need someone, and show how each stands. Use this instead of sleeping
    /// or polling. If time runs out, the jobs go on: call it again. For a plan, use mc_plan_status with `wait`.
    pub struct Wait {
        /// The jobs' names.
        names: Vec<String>,
        /// One job's name, in place of `names`.
        name: Option<String>,
        /// Wait for any of these statuses instead: error, waiting, done, working, idle, parked, merging, queued,
        /// merged, stopped. States (completed, failed), activities (blocked) and attention levels
        /// (input_required, permission_required) work too.
        until: Vec<String>,
        /// Return at the first job that matches, not the last.
        any: bool,
        /// For one job: count only what happens after this wait baseline, from mc_status or mc_send.
        after_baseline: String,
        /// The longest wait, such as 90s. Default 10m.
        timeout: Timeout,
    }
}

pub async fn wait(client: Client, args: Wait) -> ToolResult {
    let Wait { mut names, name, until, any, after_baseline, timeout } = args;
    names.extend(name.filter(|name| !name.is_empty()));
    let request = WaitRequest { names, until, any, after_baseline, ..client.request() };
    let ended = client.wait(request, Some(timeout.0)).await?;
    let name = ended.job.as_ref().map_or("", |job| &job.name);
    let verdict = if ended.ok { "" } else { " Not all went well." };
    reply(summary(format!("{name} reached {}.{verdict}", ended.outcome), &ended.jobs), &ended)
}
