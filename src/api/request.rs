//! What many requests share: who asks, a timeout, an id, and keys that a config file has too.

use std::{path::PathBuf, time::Duration};

use serde_json::{Map, Value};

use crate::{
    config::profiles,
    engine::{Caller, job::batch::Jobs},
    model::{Context, Error, PaneId, Reason, RequestKey, Result, id::stable_hash, refuse},
    proto::{self, HasCaller},
};

/// proto3 has no other way to leave a text out.
pub fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

/// `name` is the field that a request had before it took several.
pub fn jobs(name: String, more: Vec<String>, all: bool) -> Result<Jobs> {
    let names: Vec<_> = given(name).into_iter().chain(more).collect();
    if all && !names.is_empty() {
        refuse!(BadRequest, "give names or `all`, not both");
    }
    Ok(if all { Jobs::All } else { Jobs::Named(names) })
}

/// The one choice that a request has made, if any. `fields` names them all, for the refusal.
pub fn at_most_one<T>(choices: impl IntoIterator<Item = Option<T>>, fields: &str) -> Result<Option<T>> {
    let mut chosen = choices.into_iter().flatten();
    let first = chosen.next();
    if chosen.next().is_some() {
        refuse!(BadRequest, "give only one of {fields}");
    }
    Ok(first)
}

/// Takes the caller out of a request.
pub fn unpack<T: HasCaller>(request: tonic::Request<T>) -> (Caller, T) {
    let mut request = request.into_inner();
    let (dir, sender) = request.dir_and_caller();
    (caller(dir.clone(), sender.take()), request)
}

pub fn caller(dir: String, caller: Option<proto::Caller>) -> Caller {
    let caller = caller.unwrap_or_default();
    let mut env = (!caller.env.is_empty()).then(|| profiles::inherit(caller.env));
    if let (Some(env), Some(umask)) = (&mut env, caller.umask) {
        env.set_umask(umask);
    }
    Caller {
        dir: dir.into(),
        env,
        tmux_socket: given(caller.tmux_socket).map(PathBuf::from).filter(|socket| socket.is_absolute()),
        pane: given(caller.tmux_pane).map(PaneId),
        job: caller.job.parse().ok(),
        agent: given(caller.agent),
        model: given(caller.model),
    }
}

/// `request` must be without its caller, whose environment may differ from one try to the next.
pub fn request_key(id: &str, request: &impl prost::Message) -> RequestKey {
    let hash = (!id.is_empty()).then(|| stable_hash(&request.encode_to_vec()));
    RequestKey { id: id.to_owned(), hash }
}

/// The fields of a message that are set, under the keys that a plan file has for them.
pub fn file_keys(message: &impl serde::Serialize) -> Result<Map<String, Value>> {
    let value = serde_json::to_value(message).or_fail(Reason::BadRequest, "an enum has an unknown value")?;
    let Value::Object(mut keys) = value else { refuse!(Internal, "a message is no JSON object") };
    drop_unset(&mut keys);
    Ok(keys)
}

fn drop_unset(keys: &mut Map<String, Value>) {
    // In these fields "unspecified" means not set. Any other may hold that word as text.
    const ENUMS: [&str; 4] = ["mode", "placement", "finish", "onIdle"];
    keys.retain(|key, value| {
        let is_unspecified = ENUMS.contains(&key.as_str()) && value == "unspecified";
        !is_unspecified && !value.as_array().is_some_and(Vec::is_empty)
    });
    for value in keys.values_mut() {
        match value {
            Value::Object(inner) => drop_unset(inner),
            Value::Array(items) => items.iter_mut().filter_map(Value::as_object_mut).for_each(drop_unset),
            _ => {}
        }
    }
}

/// How long a request may wait. `None`: for ever.
#[derive(Clone, Copy)]
pub struct Timeout(Option<Duration>);

impl Timeout {
    pub fn parse(timeout: Option<pbjson_types::Duration>) -> Result<Self> {
        let Some(timeout) = timeout else { return Ok(Self(None)) };
        let (Ok(seconds), Ok(nanos)) = (u64::try_from(timeout.seconds), u64::try_from(timeout.nanos)) else {
            refuse!(BadRequest, "a timeout cannot be negative");
        };
        Ok(Self(Some(Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanos)))))
    }

    /// Ends with the error `TIMEOUT`, or never.
    pub async fn expiry(self) -> Error {
        let Some(span) = self.0 else { return std::future::pending().await };
        tokio::time::sleep(span).await;
        Reason::Timeout.because(format!("timed out after {}", humantime::format_duration(span)))
    }

    /// Work that is done at once never times out, even with a timeout of zero.
    pub async fn bound<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            outcome = work => outcome,
            error = self.expiry() => Err(error),
        }
    }
}
