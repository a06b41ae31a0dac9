//! The real Claude Code, Codex, OpenCode and Gemini CLIs, against the mock model.

mod bench;
mod dialogs;
mod lead;
mod night;
mod reviewer;
mod worker;

use serde_json::Value;

/// A marker that makes the mock report its job as completed.
const REPORT: &str = r#"MCP<<mc_report {"status": "completed", "message": "all done"}>>"#;

/// A marker that makes the mock call a tool. Markers inside the arguments are escaped, so that they
/// take effect only for the agent that later reads those arguments.
fn call(tool: &str, arguments: Value) -> String {
    format!("MCP<<{tool} {}>>", arguments.to_string().replace('<', "\\u003c").replace('>', "\\u003e"))
}

/// Makes a test of a scenario for each of these agents.
macro_rules! for_agents {
    ($scenario:ident: $($agent:ident)+) => {
        mod $scenario {
            $(
                #[test]
                #[ignore = "needs scripts/test --peers"]
                fn $agent() {
                    super::$scenario(stringify!($agent));
                }
            )+
        }
    };
}
use for_agents;
