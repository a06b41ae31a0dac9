//! The tools. Each turns its parameters into one request, and the reply into text.

mod inspect;
mod launch;
mod plan;
mod review;
mod steer;
mod survey;
mod take;
mod wait;

use super::tool::{
    Effect::{Adds, Alters, Reads},
    Tool,
};

pub fn all() -> Vec<Tool> {
    vec![
        Tool::new("mc_launch", Adds, launch::launch),
        Tool::new("mc_wait", Reads, wait::wait),
        Tool::new("mc_overview", Reads, survey::overview),
        Tool::new("mc_summary", Reads, survey::summary),
        Tool::new("mc_jobs", Reads, survey::jobs),
        Tool::new("mc_attention", Reads, survey::attention),
        Tool::new("mc_radar", Reads, survey::radar),
        Tool::new("mc_prs", Reads, survey::pull_requests),
        Tool::new("mc_status", Reads, inspect::status),
        Tool::new("mc_capture", Reads, inspect::capture),
        Tool::new("mc_diff", Reads, inspect::diff),
        Tool::new("mc_attach", Reads, inspect::attach),
        Tool::new("mc_report", Adds, steer::report),
        Tool::new("mc_send", Adds, steer::send),
        Tool::new("mc_resume", Adds, steer::resume),
        Tool::new("mc_kill", Alters, steer::kill),
        Tool::new("mc_cleanup", Alters, steer::cleanup),
        Tool::new("mc_restore", Adds, steer::restore).not_for_workers(),
        Tool::new("mc_review", Alters, review::review),
        Tool::new("mc_land", Alters, take::land).not_for_workers(),
        Tool::new("mc_revert", Alters, take::revert).not_for_workers(),
        Tool::new("mc_merge", Alters, take::merge).not_for_workers(),
        Tool::new("mc_sync", Alters, take::sync),
        Tool::new("mc_pr", Alters, take::pull_request),
        Tool::new("mc_plan", Adds, plan::plan).not_for_workers(),
        Tool::new("mc_plan_status", Reads, plan::status),
        Tool::new("mc_plan_approve", Alters, plan::approve).not_for_workers(),
        Tool::new("mc_plan_cancel", Alters, plan::cancel).not_for_workers(),
    ]
}

/// Declares a tool's parameters. Any may be left out, unless the schema lists it as `required`. Unknown ones
/// are refused, as a slip must not pass for a default.
macro_rules! parameters {
    ($($item:item)*) => {$(
        #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        $item
    )*};
}
use parameters;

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
