//! Each agent as the lead, in the person's own pane, after `mission integrate`.

use serde_json::json;

use super::{bench::Bench, call, for_agents};
use crate::sandbox::{Fields, eventually, eventually_shows};

const PANE: &str = "person:";

/// Starts the lead on a model that is not its default, and gives that model.
fn start(sb: &Bench, prompt: &str) -> &'static str {
    sb.user_config("testCommand: 'true'");
    sb.mission(["integrate", sb.agent]).ok();
    sb.write(sb.home.join("prompt"), prompt);
    // A person would allow our tools when first asked.
    let (model, flags) = match sb.agent {
        "claude" => ("claude-lead-9", "--allowedTools mcp__mission -- "),
        "codex" => ("lead-9", "--no-daemon -c mcp_servers.mission.default_tools_approval_mode=approve -- "),
        "opencode" => ("mock/m2", "--prompt="),
        _ => ("gemini-lead-9", "--prompt-interactive="),
    };
    let line = format!("{} --model {model} {flags}\"$(cat ~/prompt)\"", sb.agent);
    sb.tmux(["send-keys", "-t", PANE, &line, "Enter"]);
    if sb.agent == "codex" {
        sb.trust_hooks(PANE);
    }
    model
}

/// Types as a person would, and presses Enter until the screen shows that it was taken.
fn submit(sb: &Bench, text: &str, taken: impl Fn() -> bool) {
    sb.tmux(["send-keys", "-t", PANE, "-l", text]);
    eventually_shows(text, || sb.screen(PANE));
    eventually("the lead takes it", || {
        taken() || {
            sb.tmux(["send-keys", "-t", PANE, "Enter"]);
            false
        }
    });
}

/// The first request to the model that holds these words and offers tools, as text.
fn request_with(sb: &Bench, words: &str) -> Option<String> {
    let turns = sb.requests().into_iter().filter(|request| request["body"]["tools"].get(0).is_some());
    turns.map(|request| request.to_string()).find(|request| request.contains(words))
}

fn ask(sb: &Bench, question: &str) -> String {
    submit(sb, question, || request_with(sb, question).is_some());
    request_with(sb, question).unwrap()
}

for_agents!(runs_a_plan_on_its_own_model_and_keeps_track_of_its_jobs: claude codex opencode gemini);
fn runs_a_plan_on_its_own_model_and_keeps_track_of_its_jobs(agent: &'static str) {
    let sb = Bench::new(agent, true);
    let task = r#"MCP<<mc_report {"status": "completed", "message": "nothing to do"}>>"#;
    let job =
        json!({"name": "worker-one", "prompt": task, "worktreeSetup": {"commands": ["touch made.txt"]}});
    let plan = json!({"name": "chores", "finish": "merge", "wait": true, "jobs": [job]});
    let model = start(&sb, &format!("{} SAY<<plan is over>>", call("mc_plan", plan)));
    eventually("the plan starts", || !sb.jobs().is_empty());
    if agent == "codex" {
        sb.trust_hooks(sb.await_dialog("worker-one", "review mission's hooks").text("paneId"));
    }
    sb.await_plan("completed");
    let worker = sb.job("worker-one");
    assert_eq!([&worker["agent"], &worker["model"]], [agent, model]);
    let briefed = |request: &&serde_json::Value| request.to_string().contains("You are the job");
    assert!(sb.requests().iter().filter(briefed).any(|request| model.ends_with(request.text("model"))));
    eventually("the lead hears of the end", || {
        sb.screen(PANE).lines().any(|line| line.trim_end().ends_with(" plan is over"))
    });

    let stuck = format!("mission report blocked 'which colour'; {}", sb.gate());
    sb.mission(["launch", "painter", &stuck, "--agent", "shell"]).ok();
    sb.await_job("painter", "attention", "input_required");
    assert!(ask(&sb, "any news").contains("which colour"));

    // Gemini compacts only a conversation that is long enough to shrink.
    if agent != "gemini" {
        let compacted = || sb.requests().iter().any(|request| is_compaction(&request.to_string()));
        submit(&sb, "/compact", compacted);
        eventually("compaction ends", || {
            sb.screen(PANE).to_lowercase().contains(if agent == "opencode" {
                "worth keeping"
            } else {
                "compacted"
            })
        });
        let request = ask(&sb, "what is running");
        assert!(request.contains("nothing worth keeping") && request.contains("painter"));
    }
}

fn is_compaction(request: &str) -> bool {
    let request = request.to_lowercase();
    ["a detailed summary of", "a new anchored summary", "context checkpoint compaction"]
        .iter()
        .any(|words| request.contains(words))
}
