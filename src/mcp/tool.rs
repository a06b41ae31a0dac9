//! What a tool is: a function, and a struct of its parameters, whose doc comments are what the model reads.

use futures::future::BoxFuture;
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tonic::Status;

use crate::{
    client::{self, Client},
    model::Reason,
};

pub type ToolResult = Result<Reply, Status>;

/// Clients decide from this whether to ask the user first.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Adds,
    Alters,
}

pub struct Reply {
    pub text: String,
    pub json: Value,
}

/// `message` is the RPC's reply.
pub fn reply(text: impl Into<String>, message: &impl Serialize) -> ToolResult {
    let json =
        serde_json::to_value(message).map_err(|error| client::local(Reason::Internal.because(error)))?;
    Ok(Reply { text: text.into(), json })
}

pub fn bad_request(message: impl std::fmt::Display) -> Status {
    client::local(Reason::BadRequest.because(message))
}

/// Reads an optional parameter such as "90s".
pub fn duration(parameter: &str, given: Option<&str>) -> Result<Option<pbjson_types::Duration>, Status> {
    let Some(given) = given else { return Ok(None) };
    match humantime::parse_duration(given) {
        Ok(span) => Ok(Some(span.into())),
        Err(error) => Err(bad_request(format!("`{parameter}`: {error}"))),
    }
}

/// A tool's function, with the type of its parameters erased.
type Call = dyn Fn(&rmcp::model::Tool, JsonObject, Client) -> BoxFuture<'static, ToolResult> + Send + Sync;

pub struct Tool {
    pub listing: rmcp::model::Tool,
    pub is_for_workers: bool,
    pub call: Box<Call>,
}

impl Tool {
    pub fn new<T, F>(name: &'static str, effect: Effect, run: fn(Client, T) -> F) -> Self
    where
        T: DeserializeOwned + JsonSchema + Send + 'static,
        F: Future<Output = ToolResult> + Send + 'static,
    {
        let settings = SchemaSettings::draft07()
            .with(|settings| {
                settings.inline_subschemas = true;
                settings.meta_schema = None;
            })
            .with_transform(RecursiveTransform(simplify));
        let mut schema = std::mem::take(settings.into_generator().root_schema_for::<T>().ensure_object());
        let description = schema.remove("description").unwrap_or_default();
        schema.entry("properties").or_insert(JsonObject::new().into());
        let hints =
            ToolAnnotations::new().read_only(effect == Effect::Reads).destructive(effect == Effect::Alters);
        let listing =
            rmcp::model::Tool::new(name, description.as_str().unwrap_or_default().to_owned(), schema);
        Self {
            listing: listing.with_annotations(hints),
            is_for_workers: true,
            call: Box::new(move |listing, arguments, client| {
                let parameters = parse(listing, arguments);
                Box::pin(async move { run(client, parameters?).await })
            }),
        }
    }

    /// Keeps it out of a worker's list of tools, as the daemon would refuse every call.
    pub fn not_for_workers(self) -> Self {
        Self { is_for_workers: false, ..self }
    }
}

fn parse<T: DeserializeOwned>(listing: &rmcp::model::Tool, mut arguments: JsonObject) -> Result<T, Status> {
    // Some models fill in every parameter, with null for those that they do not mean.
    arguments.retain(|_, value| !value.is_null());
    let refuse = |why: String| bad_request(format!("bad arguments for {}: {why}", listing.name));
    let required = listing.input_schema.get("required").and_then(Value::as_array).into_iter().flatten();
    let missing = required.filter_map(Value::as_str).find(|name| !arguments.contains_key(*name));
    let tool = serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| refuse(error.to_string()))?;
    missing.map_or(Ok(tool), |name| Err(refuse(format!("missing field `{name}`"))))
}

/// Keeps to the part of JSON Schema that every model's API takes: one type each, and no formats.
fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    for noise in ["title", "default", "format"] {
        schema.remove(noise);
    }
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".into(), first);
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_required_parameters_must_be_given() {
        let tools = crate::mcp::tools::all();
        let named = |name: &str| tools.iter().find(|tool| tool.listing.name == name).unwrap();
        assert_eq!(named("mc_launch").listing.input_schema["required"], json!(["name"]));
        assert_eq!(named("mc_merge").listing.input_schema["required"], json!(["name"]));
        assert_eq!(named("mc_wait").listing.input_schema.get("required"), None);

        let arguments = json!({"name": "api", "text": null}).as_object().unwrap().clone();
        let refusal = parse::<JsonObject>(&named("mc_send").listing, arguments).unwrap_err();
        assert_eq!(refusal.message(), "bad arguments for mc_send: missing field `text`");
    }
}
