//! Environments. They hold secrets, so they never print, and never reach an event or a reply.

use std::{collections::BTreeMap, fmt, path::Path};

use serde::{Deserialize, Serialize};

/// Holds the client's umask, in octal, so that it is stored and passed on with the rest.
const UMASK: &str = "MISSION_UMASK";

/// Variables of the client's own terminal, shell, git invocation, agent or job.
#[rustfmt::skip]
const NOT_INHERITED: &[&str] = &[
    "TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID", "COLUMNS", "LINES",
    "STY", "WINDOWID", "GPG_TTY", "SSH_TTY", "PWD", "OLDPWD", "SHLVL", "_",
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_NAMESPACE", "GIT_EXEC_PATH",
    "GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_QUARANTINE_PATH", "GIT_REFLOG_ACTION",
    "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE", "GIT_ATTR_SOURCE", "GIT_DIFF_OPTS", "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
    "AI_AGENT", "AGENT", "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_CI", "OPENCODE", "OPENCODE_PID", "GEMINI_CLI", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD",
    "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_CLI_IN_SHELL", "GEMINI_PLANS_DIR",
    "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
    "CLAUDE_PID", "CLAUDE_EFFORT", "CODEX_SESSION_ID", "CODEX_VERSION", "CODEX_PERMISSION_PROFILE",
    "CODEX_TOOL_CALL_ID", "CODEX_MANAGED_BY_NPM", "CODEX_MANAGED_PACKAGE_ROOT",
    "CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS",
    "MISSION_JOB", "MISSION_JOB_ID", "MISSION_PLAN", "MISSION_SOCKET", "MISSION_PORT", "MISSION_FEEDBACK",
    "MISSION_BIN", "MISSION_MODEL", "MISSION_PROMPT_FILE", "MISSION_WORKTREE", "MISSION_EXEC", UMASK,
];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Env(BTreeMap<String, String>);

impl Env {
    /// What work started by a client gets of that client's environment.
    pub fn inherit(vars: impl IntoIterator<Item = (String, String)>) -> Self {
        let usable = |(key, value): &(String, String)| {
            !key.is_empty()
                && !key.contains(['=', '\0'])
                && !value.contains('\0')
                && !NOT_INHERITED.contains(&&**key)
        };
        let mut vars: BTreeMap<_, _> = vars.into_iter().collect();
        // These two agents also set common variables for their shell commands.
        if vars.contains_key("GEMINI_CLI_IN_SHELL") {
            vars.retain(|key, _| !key.starts_with("GIT_CONFIG_") || key == "GIT_CONFIG_GLOBAL");
        }
        if vars.contains_key("CODEX_CI") {
            vars.retain(|key, _| key != "NO_COLOR" && !key.ends_with("PAGER"));
        }
        Self(vars.into_iter().filter(usable).collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, key: &str, value: impl ToString) {
        self.0.insert(key.to_owned(), value.to_string());
    }

    /// The umask for files that are written in the client's checkout, if it has told us one.
    pub fn umask(&self) -> Option<u32> {
        u32::from_str_radix(self.get(UMASK)?, 8).ok()
    }

    pub fn set_umask(&mut self, umask: u32) {
        self.set(UMASK, format!("{:03o}", umask & 0o777));
    }

    pub fn prepend_to_path(&mut self, folder: &Path) {
        self.set("PATH", format!("{}:{}", folder.display(), self.get("PATH").unwrap_or("/usr/bin:/bin")));
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Env({} variables)", self.0.len())
    }
}
