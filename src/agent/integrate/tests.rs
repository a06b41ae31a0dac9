use std::{collections::BTreeMap, os::unix::fs::PermissionsExt};

use serde_json::Value;

use super::*;

const AGENTS: [&str; 4] = ["claude", "codex", "opencode", "gemini"];
const PROGRAM: &str = "/opt/my tools/mission";

struct User(tempfile::TempDir, Env);

impl User {
    fn with(files: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = home.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let env = Env::inherit([("HOME".to_owned(), home.path().display().to_string())]);
        Self(home, env)
    }

    fn apply(&self, agent: &str, remove: bool) -> Result<Vec<PathBuf>> {
        apply(agent, &self.1, Path::new(PROGRAM), remove)
    }

    fn files(&self) -> BTreeMap<String, String> {
        let entries =
            walkdir::WalkDir::new(self.0.path()).into_iter().map(|entry| entry.unwrap().into_path());
        let name = |path: &Path| path.strip_prefix(self.0.path()).unwrap().display().to_string();
        entries.filter(|path| path.is_file()).map(|path| (name(&path), read(&path).unwrap())).collect()
    }
}

#[test]
fn a_second_run_changes_nothing_and_removal_leaves_no_file() {
    let user = User::with(&[]);
    for agent in AGENTS {
        assert!(user.apply(agent, true).unwrap().is_empty());
        let written = user.apply(agent, false).unwrap();
        assert_eq!(written.len(), user.files().len());
        assert!(user.apply(agent, false).unwrap().is_empty());
        assert_eq!(user.apply(agent, true).unwrap(), written);
        assert_eq!(user.files(), BTreeMap::new());
    }
}

#[test]
fn the_users_own_entries_come_back_byte_for_byte() {
    let hooks = "{\n  \"z\": 1.50,\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"command\": \"mine\"}]}\n    ]\n  }\n}\n";
    let user = User::with(&[
        (".claude.json", "{\n\t\"mcpServers\": {\n\t\t\"mine\": {\"command\": \"x\"}\n\t}\n}"),
        (".claude/settings.json", hooks),
        (".claude/commands/mc.md", "my own"),
        (".codex/config.toml", "# mine\r\nmodel = 'm'\r\n\r\n[mcp_servers.mine]\r\ncommand = \"x\"\r\n"),
        (".codex/hooks.json", hooks),
        (".config/opencode/opencode.jsonc", "{\n  // mine\n  \"model\": \"a/b\",\n}\n"),
        (".gemini/settings.json", "\u{feff}{\r\n  /* mine */\r\n  \"ui\": {}\r\n}\r\n"),
    ]);
    let before = user.files();
    for agent in AGENTS {
        user.apply(agent, false).unwrap();
        assert!(user.apply(agent, false).unwrap().is_empty(), "{agent}");
    }
    let during = user.files();
    assert_eq!(during[".claude/commands/mc.md"], "my own");
    let settings: Value = serde_json::from_str(&during[".claude/settings.json"]).unwrap();
    assert_eq!(settings["hooks"]["Stop"][0]["hooks"][0]["command"], "mine");
    assert_eq!(settings["hooks"]["Stop"][1]["hooks"][0]["command"], format!("'{PROGRAM}' hook --integrated"));
    assert!(during[".codex/config.toml"].contains("\"TMUX\""));
    assert!(during[".config/opencode/plugins/mission.js"].contains("--integrated"));
    during[".gemini/commands/mc.toml"].parse::<toml_edit::DocumentMut>().unwrap();
    for agent in AGENTS {
        user.apply(agent, true).unwrap();
    }
    assert_eq!(user.files(), before);
}

#[test]
fn a_moved_program_is_followed_and_a_disabled_server_stays_disabled() {
    let user = User::with(&[
        (
            ".codex/config.toml",
            "[mcp_servers.mission]\ncommand = '/old/mission'\nargs = ['mcp']\nenabled = false\n",
        ),
        (
            ".codex/hooks.json",
            r#"{"hooks": {"Stop": [{"hooks": [{"command": "/old/mission hook --integrated"}]}]}}"#,
        ),
        (
            ".config/opencode/opencode.json",
            r#"{"mcp": {"mission": {"command": ["/old/mission", "mcp"], "enabled": false}}}"#,
        ),
    ]);
    user.apply("codex", false).unwrap();
    user.apply("opencode", false).unwrap();
    let files = user.files();
    assert!(files.values().all(|text| !text.contains("/old/")), "{files:#?}");
    assert!(files[".codex/config.toml"].contains("enabled = false"));
    assert!(files[".config/opencode/opencode.json"].contains("\"enabled\": false"));
}

#[test]
fn a_config_that_we_cannot_extend_is_named_and_nothing_changes() {
    for (agent, file, text) in [
        ("claude", ".claude/settings.json", "{\"hooks\": "),
        ("claude", ".claude/settings.json", "{\"hooks\": []}"),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/config.toml", "[mcp_servers.mission]\nurl = 'elsewhere'"),
        ("gemini", ".gemini/settings.json", r#"{"mcpServers": {"mission": {"command": "other"}}}"#),
        ("opencode", ".config/opencode/opencode.json", "[]"),
    ] {
        let user = User::with(&[(file, text)]);
        assert!(user.apply(agent, false).unwrap_err().message.contains(file), "{text}");
        assert_eq!(user.files(), [(file.to_owned(), text.to_owned())].into());
    }
}

#[test]
fn each_agents_own_variable_moves_its_config() {
    let variables = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "GEMINI_CLI_HOME"];
    for (agent, variable) in AGENTS.into_iter().zip(variables) {
        let mut user = User::with(&[]);
        user.1.set(variable, user.0.path().join("elsewhere").display());
        assert!(!user.apply(agent, false).unwrap().is_empty());
        assert!(user.files().keys().all(|name| name.starts_with("elsewhere/")), "{agent}");
    }
}

#[test]
fn a_linked_config_stays_linked_and_keeps_its_mode() {
    let user = User::with(&[("dotfiles/gemini.json", "{}\n"), (".gemini/other", "x")]);
    let (real, link) =
        (user.0.path().join("dotfiles/gemini.json"), user.0.path().join(".gemini/settings.json"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    user.apply("gemini", false).unwrap();
    assert!(link.is_symlink() && read(&real).unwrap().contains("mcpServers"));
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    user.apply("gemini", true).unwrap();
    assert_eq!(read(&link).unwrap(), "{}\n");
}

#[test]
fn writers_at_once_leave_one_entry() {
    let user = User::with(&[]);
    let wrote = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..8).map(|_| scope.spawn(|| user.apply("claude", false).unwrap())).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).filter(|files| !files.is_empty()).count()
    });
    assert_eq!(wrote, 1);
}
