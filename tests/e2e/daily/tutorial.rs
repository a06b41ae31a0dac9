//! The commands of the README's first example and of the tutorial, exactly as they are written.

use crate::{sandbox::Sandbox, supervision::scripted, workflow::examples};

/// Its turn for `edge-tests` begins with a permission request.
const AGENT: &str = r#"
turn() {
  tell Prompt
  echo "$1" >> "$MISSION_JOB.txt"
  mission report completed "$1"
  tell Stop
}
if [ "$MISSION_JOB" = edge-tests ]; then
  tell PermissionRequest '"tool_name": "Bash", "tool_input": {"command": "make test"}' | grep -q allow || exit 1
fi
turn "$1"
while IFS= read -r message; do turn "$message"; done
"#;

const CONFIG: &str = r#"
agent: worker
agents:
  worker:
    command: [worker, "{prompt}"]
    interactive: true
    answersByHook: true
    hooks: {Prompt: prompt, PermissionRequest: permission, Stop: stop}
"#;

/// A repository whose tests mission can detect.
fn new_user() -> Sandbox {
    let sb = Sandbox::new();
    scripted::install(&sb);
    sb.user_config(CONFIG);
    sb.stand_in("worker", AGENT);
    sb.commit("greet.sh", "echo hello\n");
    sb.commit("Makefile", "test:\n\tsh greet.sh | grep -x hello\n");
    sb
}

#[test]
fn the_readmes_first_example_lands_a_job_after_its_review() {
    let sb = new_user();
    let blocks = examples("README.md", "sh");
    let [_install, start, review] = &blocks[..] else { panic!("{blocks:#?}") };
    let terminal = sb.attach("person");

    terminal.type_text(&format!("cd {}\r{}", sb.repo.display(), start.replace('\n', "\r")));
    terminal.shows("⚑ typos");
    assert!(sb.sh(&format!("set -e\n{review}")).contains("+Fix the typos in the docs."));
    assert_eq!(sb.read("typos.txt"), "Fix the typos in the docs.\n");
}

#[test]
fn the_tutorial_goes_from_the_first_job_to_the_mornings_summary() {
    let sb = new_user();
    sb.write("night.yaml", &examples("docs/tutorial.md", "yaml")[0]);
    let blocks = examples("docs/tutorial.md", "sh");
    let printed: Vec<_> = blocks.iter().map(|block| sb.sh(&format!("set -e\n{block}"))).collect();

    assert_eq!(sb.read("fix-typos.txt"), "Fix typos\n");
    assert_eq!(sb.read("edge-tests.txt"), "Add tests for empty input.\nCover input of only spaces too.\n");
    let summary = printed.last().unwrap();
    for landed in ["fix-typos", "edge-tests", "parser", "manual"] {
        assert_eq!(sb.job(landed)["state"], "merged");
        assert!(summary.contains(landed), "{summary}");
    }
}
