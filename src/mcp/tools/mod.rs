//! The tools. Each turns its parameters into one request, and the reply into text.

mod inspect;
mod launch;
mod plan;
mod review;
mod steer;
mod survey;
mod take;
mod wait;

use super::tool::Entry;

pub fn all() -> Vec<Entry> {
    vec![
        Entry::of::<launch::Launch>(),
        Entry::of::<wait::Wait>(),
        Entry::of::<survey::Overview>(),
        Entry::of::<survey::Summary>(),
        Entry::of::<survey::Jobs>(),
        Entry::of::<survey::Attention>(),
        Entry::of::<survey::Radar>(),
        Entry::of::<survey::PullRequests>(),
        Entry::of::<inspect::Status>(),
        Entry::of::<inspect::Capture>(),
        Entry::of::<inspect::Diff>(),
        Entry::of::<inspect::Attach>(),
        Entry::of::<steer::Report>(),
        Entry::of::<steer::SendText>(),
        Entry::of::<steer::Resume>(),
        Entry::of::<steer::Kill>(),
        Entry::of::<steer::Cleanup>(),
        Entry::of::<steer::Restore>(),
        Entry::of::<review::Review>(),
        Entry::of::<take::Land>(),
        Entry::of::<take::Revert>(),
        Entry::of::<take::Merge>(),
        Entry::of::<take::SyncJob>(),
        Entry::of::<take::PullRequest>(),
        Entry::of::<plan::Plan>(),
        Entry::of::<plan::Status>(),
        Entry::of::<plan::Approve>(),
        Entry::of::<plan::Cancel>(),
    ]
}

/// Declares a tool's parameters. Unknown ones are refused, as a slip must not pass for a default.
macro_rules! parameters {
    ($($item:item)*) => {$(
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        $item
    )*};
}
use parameters;

/// A request from this client, with the given fields and defaults for the rest.
macro_rules! request {
    ($client:expr, $type:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {{
        #[allow(clippy::needless_update, reason = "some requests have more fields")]
        $crate::proto::$type {
            dir: $client.dir.clone(),
            caller: $client.caller(),
            $($field $(: $value)?,)*
            ..Default::default()
        }
    }};
}
use request;

#[cfg(test)]
mod tests {
    use serde_json::Value;

    /// Every property in a schema, however deep.
    fn properties(schema: &Value) -> Vec<(&String, &Value)> {
        let own = schema["properties"].as_object().into_iter().flatten();
        own.flat_map(|(name, property)| properties(&property["items"]).into_iter().chain([(name, property)]))
            .collect()
    }

    #[test]
    fn every_tool_and_parameter_is_described_in_a_schema_that_any_model_takes() {
        for tool in super::all().into_iter().map(|entry| entry.listing) {
            assert!(tool.description.as_ref().is_some_and(|text| text.len() > 40), "{}", tool.name);
            let schema = tool.schema_as_json_value();
            assert_eq!(schema["type"], "object", "{}", tool.name);
            for (name, property) in properties(&schema) {
                assert!(property["description"].is_string(), "{} {name}", tool.name);
                assert!(property["type"].is_string(), "{} {name}", tool.name);
            }
            for keyword in ["$ref", "anyOf", "oneOf", "allOf", "null"] {
                assert!(!schema.to_string().contains(keyword), "{} has {keyword}", tool.name);
            }
        }
    }
}
