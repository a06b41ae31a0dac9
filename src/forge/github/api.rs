//! Asks GitHub's GraphQL API, and tells a rate limit from other failures.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Forge, address::Repository};
use crate::{
    forge::Refusal,
    model::{Context, Reason, Result, Time},
    system::clock,
};

/// GitHub asks for this much when a limit comes with no time.
const DEFAULT_PAUSE: Duration = Duration::from_mins(1);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

pub const PAGE_INFO: &str = "pageInfo { hasNextPage endCursor }";

/// A reply may hold data and errors at once, as when one pull request of many is gone.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GraphqlReply {
    data: Value,
    errors: Vec<Complaint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Complaint {
    r#type: String,
    message: String,
}

impl GraphqlReply {
    /// The part of the data at this JSON pointer.
    pub fn take<T: DeserializeOwned>(&mut self, pointer: &str) -> Result<T> {
        let part = self.data.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        match self.errors.first() {
            Some(complaint) if part.is_null() => Err(Reason::GhFailed.because(&complaint.message)),
            _ => serde_json::from_value(part).or_fail(Reason::GhFailed, "GitHub gave a malformed reply"),
        }
    }
}

impl Forge<'_> {
    pub(super) async fn graphql(
        &self,
        at: &Repository,
        query: &str,
        variables: Value,
    ) -> Result<GraphqlReply, Refusal> {
        let request = json!({"query": query, "variables": variables}).to_string();
        let mut gh = self
            .gh(["api", "graphql"])
            .args(["--hostname", &at.host, "--include", "--input", "-"])
            .input(request);
        let output = gh.output().await?;
        let said = String::from_utf8_lossy(&output.stdout);
        let (headers, body) = said.split_once("\r\n\r\n").unwrap_or(("", &said));
        let reply = serde_json::from_str::<GraphqlReply>(body);
        let is_limited = reply
            .as_ref()
            .is_ok_and(|reply| reply.errors.iter().any(|it| it.r#type.starts_with("RATE_LIMIT")));
        match reply {
            Ok(reply) if !reply.data.is_null() && !is_limited => Ok(reply),
            _ if !output.status.success() => {
                let error = gh.failure(&output);
                let is_limited = is_limited || body.contains("rate limit");
                Err(Refusal { error, pause: asked_pause(headers).or(is_limited.then_some(DEFAULT_PAUSE)) })
            }
            _ => Err(Reason::GhFailed.because("GitHub gave a malformed reply").into()),
        }
    }

    /// Every item of a list, from its first page on. The query takes a cursor as `$after`, and has the list at `pointer`.
    pub(super) async fn pages<T: DeserializeOwned>(
        &self,
        at: &Repository,
        query: &str,
        pointer: &str,
        mut variables: Value,
        first: Page<T>,
    ) -> Result<Vec<T>, Refusal> {
        let Page { nodes: mut items, mut page_info } = first;
        while let PageInfo { has_next_page: true, end_cursor: Some(after) } = page_info {
            variables["after"] = after.into();
            let page: Page<T> = self.graphql(at, query, variables.clone()).await?.take(pointer)?;
            page_info = page.page_info;
            items.extend(page.nodes);
        }
        Ok(items)
    }
}

fn asked_pause(headers: &str) -> Option<Duration> {
    let pairs = headers.lines().filter_map(|line| line.split_once(':'));
    let numbers: HashMap<_, u32> =
        pairs.filter_map(|(name, value)| Some((name.to_lowercase(), value.trim().parse().ok()?))).collect();
    if let Some(seconds) = numbers.get("retry-after") {
        return Some(Duration::from_secs((*seconds).into()));
    }
    if numbers.get("x-ratelimit-remaining") != Some(&0) {
        return None;
    }
    Some(Time::of_unix_seconds((*numbers.get("x-ratelimit-reset")?).into()).since(clock::now()))
}
