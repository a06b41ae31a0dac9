//! What is particular to the bundled agents, with scripts in place of their programs.

use crate::sandbox::Sandbox;

#[test]
fn codex_keeps_the_users_writable_roots() {
    let sb = Sandbox::new();
    sb.stand_in("codex", r#"printf '%s\n' "$@" > ~/arguments"#);
    let config = "\u{feff}[sandbox_workspace_write]\r\nwritable_roots = ['/var/my \"cache\"', '~/.npm']\r\n";
    sb.write(sb.home.join(".codex/config.toml"), config);
    sb.mission(["launch", "api", "Work.", "--agent", "codex"]).ok();
    sb.await_state("api", "completed");
    let given = sb.read(sb.home.join("arguments"));
    assert!(given.contains(r#"writable_roots=["/var/my \"cache\"","~/.npm","/"#), "{given}");
}

#[test]
fn ignored_instructions_reach_the_worktree_and_a_draft_does_not() {
    let sb = Sandbox::new();
    sb.commit(".gitignore", "CLAUDE.local.md\nAGENTS.override.md\n");
    sb.sh("touch CLAUDE.local.md AGENTS.override.md GEMINI.md");
    sb.completed("api", "true");
    let has = |file| sb.exists(sb.worktree("api").join(file));
    assert_eq!(["CLAUDE.local.md", "AGENTS.override.md", "GEMINI.md"].map(has), [true, true, false]);
}

#[test]
fn an_agent_that_is_too_old_is_named_by_its_failed_start_and_by_doctor() {
    let sb = Sandbox::new();
    sb.user_config("{agent: codex, repair: 2}");
    let old = r#"[ "$1" = --version ] && exec echo codex-cli 0.150.1
        echo "error: unexpected argument '--no-daemon' found" >&2; exit 2"#;
    sb.stand_in("codex", old);
    sb.mission(["launch", "api", "Work."]).ok();
    assert_eq!(sb.await_state("api", "failed")["attempt"], 1);
    sb.mission(["status", "api"]).says("it does not know --no-daemon; codex 0.150.1 is older than 0.177.3");
    sb.mission(["doctor"]).says("codex 0.150.1 is older than 0.177.3");
}
