//! Asks GitHub's GraphQL API, and tells a rate limit from other failures.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Forge, address::Repository};
use crate::{
    forge::Refusal,
    model::{Context, Error, Reason, Result, Time},
    system::{
        clock,
        network::{self, patiently},
    },
};

/// GitHub asks for this much when a limit comes with no time.
const DEFAULT_PAUSE: Duration = Duration::from_mins(1);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl<T> Page<T> {
    pub fn is_whole(&self) -> bool {
        !self.page_info.has_next_page
    }
}

/// The nodes of a list whose other pages do not matter. One that the token may not read is null.
#[derive(Deserialize)]
pub struct Nodes<T> {
    nodes: Vec<Option<T>>,
}

/// A list that is null has no items.
pub fn nodes<T>(list: Option<Nodes<T>>) -> impl Iterator<Item = T> {
    list.into_iter().flat_map(|list| list.nodes).flatten()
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
    path: Vec<Value>,
}

impl Complaint {
    fn to_error(&self) -> Error {
        let error = Reason::GhFailed.because(&self.message);
        match self.r#type.as_str() {
            "FORBIDDEN" => Error {
                message: format!(
                    "{}: the token needs the permissions Pull requests and Contents, to read and write",
                    error.message
                ),
                ..error
            },
            _ => Error { is_passing: network::passes(&self.message), ..error },
        }
    }
}

impl GraphqlReply {
    /// Whether the token may not read some part below this field of the repository.
    pub fn is_forbidden_under(&self, field: &str) -> bool {
        self.errors.iter().any(|complaint| {
            complaint.r#type == "FORBIDDEN" && complaint.path.get(1).is_some_and(|own| own == field)
        })
    }

    /// The part of the data at this JSON pointer.
    pub fn take<T: DeserializeOwned>(&mut self, pointer: &str) -> Result<T> {
        let part = self.data.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        match self.errors.first() {
            Some(complaint) if part.is_null() => Err(complaint.to_error()),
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
                let error = Error { is_passing: error.is_passing || is_limited, ..error };
                Err(Refusal { error, pause: asked_pause(headers).or(is_limited.then_some(DEFAULT_PAUSE)) })
            }
            _ => Err(Reason::GhFailed.because("GitHub gave a malformed reply").into()),
        }
    }

    /// Makes one change, whose input has this type. It is not tried again here, as it may have taken effect.
    pub(super) async fn mutate(
        &self,
        url: &str,
        name: &str,
        input_type: &str,
        input: Value,
    ) -> Result<(), Refusal> {
        let (at, _) = Repository::of_pull_request(url)?;
        let query = format!(
            "mutation MissionChange($input: {input_type}!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        );
        match self.graphql(&at, &query, json!({"input": input})).await?.errors.first() {
            Some(complaint) => Err(complaint.to_error().into()),
            None => Ok(()),
        }
    }

    /// What the REST API has at this path of the repository.
    pub(super) async fn get(&self, at: &Repository, path: &str, flags: &[&str]) -> Result<String> {
        let path = format!("repos/{}/{}/{path}", at.owner, at.name);
        patiently(|| self.gh(["api", &path]).args(["--hostname", &at.host]).args(flags).text()).await
    }

    /// One part of a pull request. `fields` are asked of it, and `of_repository` beside it.
    pub(super) async fn ask_about<T: DeserializeOwned>(
        &self,
        url: &str,
        of_repository: &str,
        fields: &str,
    ) -> Result<T, Refusal> {
        let (at, number) = Repository::of_pull_request(url)?;
        let query = format!(
            "query MissionDetails($owner: String!, $name: String!, $number: Int!) {{
    repository(owner: $owner, name: $name) {{ {of_repository} pullRequest(number: $number) {{ {fields} }} }}
}}"
        );
        let variables = json!({"owner": at.owner, "name": at.name, "number": number});
        Ok(self.graphql(&at, &query, variables).await?.take("/repository")?)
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
