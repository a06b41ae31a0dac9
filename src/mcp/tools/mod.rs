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
    AnyTool,
    Effect::{Adds, Alters, Reads},
};

pub fn all() -> Vec<AnyTool> {
    vec![
        AnyTool::of::<launch::LaunchTool>("mc_launch", Adds),
        AnyTool::of::<wait::Wait>("mc_wait", Reads),
        AnyTool::of::<survey::Overview>("mc_overview", Reads),
        AnyTool::of::<survey::Summary>("mc_summary", Reads),
        AnyTool::of::<survey::Jobs>("mc_jobs", Reads),
        AnyTool::of::<survey::Attention>("mc_attention", Reads),
        AnyTool::of::<survey::Radar>("mc_radar", Reads),
        AnyTool::of::<survey::PullRequests>("mc_prs", Reads),
        AnyTool::of::<inspect::Status>("mc_status", Reads),
        AnyTool::of::<inspect::Capture>("mc_capture", Reads),
        AnyTool::of::<inspect::Diff>("mc_diff", Reads),
        AnyTool::of::<inspect::Attach>("mc_attach", Reads),
        AnyTool::of::<steer::Report>("mc_report", Adds),
        AnyTool::of::<steer::SendText>("mc_send", Adds),
        AnyTool::of::<steer::Resume>("mc_resume", Adds),
        AnyTool::of::<steer::Kill>("mc_kill", Alters),
        AnyTool::of::<steer::Cleanup>("mc_cleanup", Alters),
        AnyTool::of::<steer::Restore>("mc_restore", Adds).not_for_workers(),
        AnyTool::of::<review::Review>("mc_review", Alters),
        AnyTool::of::<take::Land>("mc_land", Alters).not_for_workers(),
        AnyTool::of::<take::Revert>("mc_revert", Alters).not_for_workers(),
        AnyTool::of::<take::Merge>("mc_merge", Alters).not_for_workers(),
        AnyTool::of::<take::SyncJob>("mc_sync", Alters),
        AnyTool::of::<take::PullRequest>("mc_pr", Alters),
        AnyTool::of::<plan::Plan>("mc_plan", Adds).not_for_workers(),
        AnyTool::of::<plan::Status>("mc_plan_status", Reads),
        AnyTool::of::<plan::Approve>("mc_plan_approve", Alters).not_for_workers(),
        AnyTool::of::<plan::Cancel>("mc_plan_cancel", Alters).not_for_workers(),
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
