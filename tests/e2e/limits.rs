//! The stated limits: what is under them works, and what is over them is refused or cut with a notice.

use serde_json::json;

use crate::sandbox::Sandbox;

const MIB: usize = 1 << 20;

#[test]
fn a_prompt_arrives_byte_for_byte_as_a_file_and_as_an_argument_or_is_refused() {
    let sb = Sandbox::new();
    sb.config("agents: {save: {command: [cp, '{promptFile}', saved]}}");
    let prompt = "é\"\n".repeat(MIB / 4);
    let launch = ["launch", "api", "--agent", "save", "--prompt-file", "../prompt"];

    sb.write("../prompt", format!("{prompt}!"));
    assert!(sb.mission(launch).refused("TOO_LARGE").contains("1 MiB"));
    sb.assert_nothing_created();

    sb.write("../prompt", &prompt);
    sb.mission(launch).ok();
    sb.await_state("api", "completed");
    assert!(sb.read(sb.worktree("api").join("saved")) == prompt);

    sb.stand_in("save", r#"printf %s "$1" > saved"#);
    sb.config("agents: {save: {command: [save, '{prompt}']}}");
    sb.write("../prompt", format!("# {}\ntouch reached-the-end", "x".repeat(200_000)));

    sb.mission(["launch", "script", "--prompt-file", "../prompt"]).ok();
    sb.await_state("script", "completed");
    assert!(sb.exists(sb.worktree("script").join("reached-the-end")));

    let refusal =
        sb.mission(["launch", "web", "--agent", "save", "--prompt-file", "../prompt"]).refused("TOO_LARGE");
    assert!(refusal.contains("{promptFile}"), "{refusal}");

    sb.stand_in("save", r#"printf %s "$1" > as-argument; cp "$2" as-file"#);
    sb.config("agents: {save: {command: [save, '{prompt}', '{promptFile}']}}");
    let hostile = crate::hostile_text::NAMES.join(" ");
    let prompt = format!("-n {hostile}\r\n\t\x1b[201~ {{promptFile}} {{model}} %s \\n \n\n;");
    sb.mission(["launch", "--agent", "save", "--", "odd", &prompt]).ok();
    sb.await_state("odd", "completed");
    for file in ["as-argument", "as-file"] {
        assert_eq!(sb.read(sb.worktree("odd").join(file)), prompt, "{file}");
    }
    assert!(!sb.exists("../tmp/ran"));
}

#[test]
fn a_violation_of_very_many_files_is_still_shown_and_can_be_accepted() {
    let sb = Sandbox::new();
    let name = "x".repeat(240);
    let prompt = format!("mkdir -p {name}/{name}/{name}; cd {name}/{name}/{name}; seq 7000 | xargs touch");
    sb.run_plan(json!({"testCommand": "", "jobs": [{"name": "api", "prompt": prompt, "touchSet": "src"}]}));
    sb.await_failure("api", "touchset");
    assert!(sb.mission(["plan", "status", "--json"]).ok().len() < 4 * MIB);

    sb.mission(["plan", "approve"]).ok();
    sb.await_plan("completed");
}
