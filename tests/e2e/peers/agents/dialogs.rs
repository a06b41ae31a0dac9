//! Each agent's questions and permission requests, answered without going to its pane.

use serde_json::json;

use super::{bench::Bench, for_agents};
use crate::sandbox::{Fields, eventually, eventually_shows};

fn model_was_told(sb: &Bench, words: &str) {
    eventually(&format!("the model is told {words:?}"), || {
        sb.requests().iter().any(|request| request.to_string().contains(words))
    });
}

for_agents!(has_its_questions_answered_in_a_popup_over_another_pane: claude opencode);
fn has_its_questions_answered_in_a_popup_over_another_pane(agent: &'static str) {
    let sb = Bench::new(agent, true);
    sb.tmux(["set", "-g", "assume-paste-time", "0"]);
    sb.mission(["tmux-init"]).ok();
    let terminal = sb.attach("person");
    let home = terminal.client("#{pane_id}");
    let (tool, several) =
        if agent == "claude" { ("AskUserQuestion", "multiSelect") } else { ("question", "multiple") };
    let options = json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}]);
    let questions = json!({"questions": [
        {"question": "Which colour?", "header": "Colour", "options": options, several: false},
        {"question": "Which trim?", "header": "Trim", "options": options, several: true},
    ]});
    sb.start("a", &[&format!("TOOL<<{tool} {questions}>> SAY<<Painted.>>")]);
    sb.await_dialog("a", "Which colour?");

    terminal.keys(["C-b", "g", "a"]);
    terminal.shows("2  Blue: cool");
    terminal.keys(["2"]);
    terminal.shows("Choose that option");
    terminal.keys(["1"]);
    terminal.shows("Answer with 1");
    terminal.keys(["t"]);
    terminal.shows("Enter alone goes back");
    terminal.type_text("or gold\r");

    assert_eq!(sb.await_job("a", "activity", "done").text("lastMessage").trim(), "Painted.");
    model_was_told(&sb, r#"Which colour?\"=\"Blue"#);
    model_was_told(&sb, r#"Which trim?\"=\"Red, or gold"#);
    assert_eq!(terminal.client("#{pane_id}"), home);
}

for_agents!(asks_no_more_after_always_and_hears_the_reason_for_a_denial: claude codex opencode gemini);
fn asks_no_more_after_always_and_hears_the_reason_for_a_denial(agent: &'static str) {
    let sb = Bench::new(agent, true);
    sb.start("a", &["ASK<<mktemp again.XXX>> ASK<<mktemp again.XXX>> ASK<<chmod 600 README.md>>"]);
    sb.await_dialog("a", "mktemp");
    eventually("it offers to stop asking", || !sb.job("a")["dialog"].text("always").is_empty());
    sb.mission(["answer", "a", "always"]).ok();

    sb.await_dialog("a", "chmod");
    assert_eq!(sb.git_in(sb.worktree("a"), ["status", "--porcelain"]).matches("?? ").count(), 2);
    // The manual says that only Codex keeps the rule beyond the session.
    assert_eq!(sb.exists(sb.home.join(".codex/rules/default.rules")), agent == "codex");
    sb.mission(["answer", "a", "deny", "-m", "others must read it"]).ok();
    model_was_told(&sb, "others must read it");
}

for_agents!(shows_an_edit_as_a_diff: claude opencode gemini);
fn shows_an_edit_as_a_diff(agent: &'static str) {
    let sb = Bench::new(agent, true);
    if agent == "opencode" {
        sb.commit("opencode.json", r#"{"permission": {"edit": "ask"}}"#);
    }
    sb.start("a", &[]);
    sb.await_job("a", "activity", "idle");
    let file = sb.worktree("a").join("notes.txt");
    let (tool, path) = match agent {
        "claude" => ("Write", "file_path"),
        "opencode" => ("write", "filePath"),
        _ => ("write_file", "file_path"),
    };
    sb.mission(["send", "a", &format!("TOOL<<{tool} {}>>", json!({path: file, "content": "a new line\n"}))])
        .ok();
    eventually_shows("│ +a new line", || sb.mission(["attention"]).ok());
    sb.mission(["answer", "a", "allow"]).ok();
    eventually("the file is written", || file.exists());
}
