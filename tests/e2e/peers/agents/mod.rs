//! The real Claude Code, Codex, OpenCode and Gemini CLIs, against the mock model.

mod bench;
mod dialogs;
mod lead;
mod night;
mod reviewer;
mod worker;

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
