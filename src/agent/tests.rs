//! The bundled definitions, against screens captured from the real programs.

use std::{fs, path::Path};

use super::bundled::BUNDLED;
use crate::{
    config::agents::Library,
    model::{
        Look,
        agent::{
            Invocation,
            screen_rules::{Evidence, Rules},
        },
    },
};

fn look(agent: &str, evidence: &Evidence) -> &'static str {
    match Rules::compile(&Library::default().get(agent).unwrap().rules).unwrap().look(evidence) {
        Look::Unclear => "unclear",
        Look::Idle => "idle",
        Look::Working => "working",
        Look::Failed { .. } => "failed",
        Look::Dialog { kind, .. } => kind.into(),
    }
}

/// Each capture is named AGENT-LOOK[-VARIANT].txt, and its first line is the pane's title.
fn captures() -> Vec<(String, String, Evidence)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/screens");
    let read = |path: &Path| {
        let words: Vec<_> = path.file_stem().unwrap().to_str().unwrap().split('-').collect();
        let text = fs::read_to_string(path).unwrap();
        let (title, screen) = text.split_once('\n').unwrap();
        let evidence = Evidence { title: title.into(), screen: screen.into(), ..Default::default() };
        (words[0].to_owned(), words[1].to_owned(), evidence)
    };
    let captures: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect();
    assert!(captures.len() >= 30);
    captures
}

#[test]
fn each_captured_screen_is_read_rightly_with_or_without_its_title() {
    for (agent, expected, evidence) in captures() {
        assert_eq!(look(&agent, &evidence), expected, "{agent}:\n{}", evidence.screen);
        let untitled = Evidence { title: String::new(), ..evidence };
        assert_eq!(look(&agent, &untitled), expected, "{agent}, untitled:\n{}", untitled.screen);
    }
}

#[test]
fn a_dialog_that_the_transcript_quotes_does_not_block() {
    let captures = captures();
    for (agent, _, idle) in captures.iter().filter(|(_, look, _)| look == "idle") {
        let dialogs =
            captures.iter().filter(|(a, look, _)| a == agent && look != "idle" && look != "working");
        for (_, _, dialog) in dialogs {
            let quoted = Evidence { screen: format!("{}\n{}", dialog.screen, idle.screen), ..idle.clone() };
            assert_eq!(look(agent, &quoted), "idle", "{}", quoted.screen);
        }
    }
}

#[test]
fn grok_is_blocked_before_working_and_working_before_idle() {
    for (title, progress, screen, expected) in [
        ("grok", "", "⣿⣿⣿ ⠋ splash", "idle"),
        ("fix the bug - grok", "4;0", "> ", "idle"),
        ("⠋ fix the bug - grok", "", "> ", "unclear"),
        ("not grok", "", "> ", "unclear"),
        ("grok", "", "⠋ Thinking [stop]\n> ", "working"),
        ("grok", "", "Running tests [stop]  \n> ", "working"),
        ("grok", "", "the [stop] button\n> ", "idle"),
        ("grok", "4;1;-1", "> ", "working"),
        ("grok", "4;1;50", "> ", "idle"),
        ("Action Required - grok", "4;1;-1", "Running [stop]", "permission"),
    ] {
        let (title, progress, screen) = (title.into(), progress.into(), screen.into());
        let evidence = Evidence { title, progress, screen, ..Default::default() };
        assert_eq!(look("grok", &evidence), expected, "{evidence:?}");
    }
}

#[test]
fn one_agents_rules_say_nothing_of_another_program() {
    let evidence = Evidence { progress: "4;1;-1".into(), screen: "x [stop]".into(), ..Default::default() };
    for (name, _) in BUNDLED.iter().filter(|(name, _)| *name != "grok") {
        assert_eq!(look(name, &evidence), "unclear", "{name}");
    }
}

#[test]
fn wiring_stays_well_formed_with_awkward_paths() {
    let path = r#"/my "app".v2/it's\here"#;
    let values = ["mission", "dir", "gitDir", "worktreeGitDir"].map(|key| (key, path));
    let invocation = Invocation {
        values: values.into_iter().chain([("writableRoots", "")]).collect(),
        ..Default::default()
    };
    let get = |name| Library::default().get(name).unwrap();
    for text in get("claude").files.values().chain(get("opencode").env.values()) {
        serde_json::from_str::<serde_json::Value>(&invocation.fill(text)).unwrap();
    }
    let argv = get("codex").argv(&invocation);
    let settings: Vec<_> = argv.iter().filter_map(|arg| arg.strip_prefix("--config=")).collect();
    let config: toml_edit::DocumentMut = settings.join("\n").parse().unwrap();
    assert_eq!(config["mcp_servers"]["mission"]["command"].as_str(), Some(path));
    assert!(get("opencode").files["plugin.js"].contains("{mission|json}"));
}

#[test]
fn no_confirmation_flags_come_only_with_auto_and_survive_a_resume() {
    for (name, flags, resume) in [
        ("claude", "--dangerously-skip-permissions", "claude --resume S "),
        ("codex", "--dangerously-bypass-approvals-and-sandbox", "codex resume S "),
        ("opencode", "--auto", "opencode -s S "),
        ("gemini", "-y", "gemini --resume S "),
        ("agy", "--dangerously-skip-permissions --mode accept-edits", "agy --conversation S "),
        ("cursor-agent", "--force", "cursor-agent --resume S "),
    ] {
        let agent = Library::default().get(name).unwrap();
        let line = |auto, session| {
            let invocation = Invocation { auto, values: [("session", session)].into(), ..Default::default() };
            agent.argv(&invocation).join(" ")
        };
        assert!(!line(false, "").contains(flags) && line(true, "").ends_with(flags), "{name}");
        assert!(line(true, "S").starts_with(resume) && line(true, "S").ends_with(flags), "{name}");
    }
}

#[test]
fn a_permission_menu_gives_the_key_that_stops_the_asking() {
    let mut offers = Vec::new();
    for (agent, _, evidence) in captures() {
        let rules = Rules::compile(&Library::default().get(&agent).unwrap().rules).unwrap();
        if let Look::Dialog { always: Some(always), .. } = rules.look(&evidence) {
            offers.push(format!("{agent} {} {}", always.key.unwrap(), always.grants));
        }
    }
    offers.sort();
    insta::assert_snapshot!(offers.join("\n"), @r"
    codex 2 Allow for this session Run the tool and remember this choice for this session
    codex 2 Yes, and don't ask again for commands that start with `git add a.txt` (p)
    gemini 2 Allow for this session
    gemini 2 Allow tool for this session
    ");
}
