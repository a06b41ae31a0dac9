//! The tools. Each turns its parameters into one request, and the reply into text.

mod inspect;
mod launch;
mod plan;
mod review;
mod steer;
mod survey;
mod take;
mod wait;

use super::tool::AnyTool;

pub fn all() -> Vec<AnyTool> {
    vec![
        AnyTool::of::<launch::LaunchTool>(),
        AnyTool::of::<wait::Wait>(),
        AnyTool::of::<survey::Overview>(),
        AnyTool::of::<survey::Summary>(),
        AnyTool::of::<survey::Jobs>(),
        AnyTool::of::<survey::Attention>(),
        AnyTool::of::<survey::Radar>(),
        AnyTool::of::<survey::PullRequests>(),
        AnyTool::of::<inspect::Status>(),
        AnyTool::of::<inspect::Capture>(),
        AnyTool::of::<inspect::Diff>(),
        AnyTool::of::<inspect::Attach>(),
        AnyTool::of::<steer::Report>(),
        AnyTool::of::<steer::SendText>(),
        AnyTool::of::<steer::Resume>(),
        AnyTool::of::<steer::Kill>(),
        AnyTool::of::<steer::Cleanup>(),
        AnyTool::of::<steer::Restore>(),
        AnyTool::of::<review::Review>(),
        AnyTool::of::<take::Land>(),
        AnyTool::of::<take::Revert>(),
        AnyTool::of::<take::Merge>(),
        AnyTool::of::<take::SyncJob>(),
        AnyTool::of::<take::PullRequest>(),
        AnyTool::of::<plan::Plan>(),
        AnyTool::of::<plan::Status>(),
        AnyTool::of::<plan::Approve>(),
        AnyTool::of::<plan::Cancel>(),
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
