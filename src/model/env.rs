//! Environments. They hold secrets, so they never print, and never reach an event or a reply.

use std::{collections::BTreeMap, fmt, path::Path};

use serde::{Deserialize, Serialize};

/// Holds the client's umask, in octal, so that it is stored and passed on with the rest.
const UMASK: &str = "MISSION_UMASK";

/// Variables of the client's own terminal, shell, git invocation or job.
#[rustfmt::skip]
const NOT_INHERITED: &[&str] = &[
    "TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID", "COLUMNS", "LINES",
    "STY", "WINDOWID", "GPG_TTY", "SSH_TTY", "PWD", "OLDPWD", "SHLVL", "_",
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_NAMESPACE", "GIT_EXEC_PATH",
    "GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_QUARANTINE_PATH", "GIT_REFLOG_ACTION",
    "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE", "GIT_ATTR_SOURCE", "GIT_DIFF_OPTS", "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
    "AI_AGENT", "AGENT",
    "MISSION_JOB", "MISSION_JOB_ID", "MISSION_PLAN", "MISSION_SOCKET", "MISSION_PORT", "MISSION_FEEDBACK",
    "MISSION_BIN", "MISSION_MODEL", "MISSION_PROMPT_FILE", "MISSION_WORKTREE", "MISSION_EXEC", "MISSION_GIT_DIR", "MISSION_GIT_HOME", UMASK,
];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Env(BTreeMap<String, String>);

impl Env {
    /// What work started by a client gets of that client's environment. Agents' variables are for
    /// `config::profiles::inherit` to drop.
    pub fn inherit(vars: impl IntoIterator<Item = (String, String)>) -> Self {
        let usable = |(key, value): &(String, String)| {
            !key.is_empty()
                && !key.contains(['=', '\0'])
                && !value.contains('\0')
                && !NOT_INHERITED.contains(&&**key)
        };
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

    pub fn temporary_folder(&self) -> &std::path::Path {
        self.get("TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or("/tmp").as_ref()
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    pub fn variables(&self) -> &BTreeMap<String, String> {
        &self.0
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
