//! Getting a repository ready: `init`, `doctor`, the schemas and the examples in the manual.

use serde_json::{Value, json};

use crate::sandbox::{Fields, Sandbox, project};

#[test]
fn init_writes_a_config_and_a_valid_plan_from_what_it_detects_and_overwrites_nothing() {
    let sb = Sandbox::new();
    sb.commit("Makefile", "test:\n\ttrue\n");
    sb.stand_in("codex", "true");
    let made = sb.json(["init"]);
    assert_eq!((&made["testCommand"], &made["agents"]), (&json!("make test"), &json!(["codex"])));
    let [config, plan] = made.list("written") else { panic!("{made:#}") };
    assert!(sb.read(config.as_str().unwrap()).contains("make test"));
    assert_eq!(sb.json(["plan", "check", plan.as_str().unwrap()])["plan"]["testCommand"], "make test");

    sb.write(".mission.yaml", "repair: 1\n");
    assert_eq!(sb.json(["init"])["kept"], made["written"]);
    assert_eq!(sb.read(".mission.yaml"), "repair: 1\n");

    // The style of history is the repository's own.
    let histories = [
        (
            "merge",
            "git switch -qc side$n; git commit -q --allow-empty -m x; git switch -q -; git merge -q --no-ff -m m side$n",
        ),
        ("squash", "git commit -q --allow-empty -m \"Change (#$n)\""),
        ("rebase", "git commit -q --allow-empty -m Change"),
    ];

    for (style, step) in histories {
        let repo = sb.init_repo(style);
        sb.sh_in(&repo, &format!("for n in 1 2 3 4 5; do {step}; done; mission init; mission jobs"));
        assert!(sb.read(repo.join(".mission.yaml")).contains(&format!("  history: {style} ")), "{style}");
    }
}

#[test]
fn doctor_passes_a_sound_repository_and_gives_each_problem_its_fix() {
    let sb = Sandbox::new();
    sb.config("testCommand: 'true'\n");
    assert_eq!(sb.json(["doctor"])["ok"], true);

    sb.write(".mission.yaml", "\ntestComand: make\n");
    sb.write(sb.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n");
    sb.stand_in("tmux", "echo tmux 2.9");
    let report = sb.mission(["--json", "doctor"]).exits(1).json();
    let problems: Vec<&Value> =
        report.list("checks").iter().filter(|check| check["severity"] == "problem").collect();
    assert!(problems.iter().all(|check| !check.text("fix").is_empty()), "{report:#}");
    for words in ["line 2", "testCommand", "user.email", "3.2"] {
        assert!(json!(problems).to_string().contains(words), "no {words} in {report:#}");
    }
}

#[test]
fn the_manual_describes_every_key_of_the_schemas() {
    fn keys(schema: &Value) -> Vec<&String> {
        let own = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        own.chain(schema["$defs"].as_object().into_iter().flat_map(|types| types.values()).flat_map(keys))
            .collect()
    }
    let sb = Sandbox::new();
    let manual = sb.read(project("docs/config.md"));
    for (file, key) in [("config", "testCommand"), ("plan", "dependsOn")] {
        let schema = sb.mission(["schema", file]).exits(0).json();
        assert_eq!(schema["additionalProperties"], false);
        assert!(keys(&schema).iter().any(|known| *known == key));
        for key in keys(&schema) {
            assert!(manual.contains(&format!("{key}`")), "docs/config.md lacks {key}");
        }
    }
}

#[test]
fn the_manuals_examples_are_valid_also_as_windows_saves_them() {
    let sb = Sandbox::new();
    sb.user_config("agent: shell\ntestCommand: 'true'\n");
    sb.stand_in("claude", "true");
    sb.stand_in("codex", "true");
    for page in ["docs/plans.md", "docs/config.md", "src/mcp/guide.md"] {
        let examples = super::examples(page, "yaml");
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            let plan =
                if example.contains("jobs:") { example } else { example + "jobs: [{name: a, prompt: b}]\n" };
            let check = |text: String| {
                let plan = sb.json(["plan", "check", &sb.plan_file(text)])["plan"].take();
                json!([plan["name"], plan["testCommand"], plan["finish"], plan.list("jobs").len()])
            };
            assert_eq!(check(format!("\u{feff}{}", plan.replace('\n', "\r\n"))), check(plan));
        }
    }
}
