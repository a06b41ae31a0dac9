//! The `git` program, and git2 for reading objects in bulk.
//!
//! Only machine-readable output is parsed, and no read takes a lock in an agent's worktree.

pub mod carry;
mod changes;
pub mod confined;
mod contents;
mod copy;
mod drivers;
pub mod forecast;
mod history;
mod ignored;
mod index;
mod inventory;
mod keep_both;
mod locate;
pub mod lookout;
pub mod marks;
pub mod merge;
mod nested;
pub mod objects;
pub mod patch;
pub mod provide;
mod refs;
pub mod remote;
mod resolve;
pub mod shared;
mod slot;
mod snapshot;
mod standing;
mod stash;
mod status;
mod submodule;
mod target;
mod undo_move;
mod unmerged;
pub mod whereabouts;
mod worktree;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use changes::{Change, Diff};
pub use history::OwnCommit;
pub use ignored::{INCLUDE_FILE, Ignore};
pub use index::{KeptIndex, KeptTree, MAX_UNTRACKED};
pub use inventory::Copies;
pub use locate::Place;
pub use refs::Tip;
pub use slot::{EntryKind, TreeEntry};
pub use snapshot::Scratch;
pub use status::{Commit, Status, count_markers};
pub use target::{Blocker, FastForward, Moved};
use tokio_util::sync::CancellationToken;
pub use worktree::CheckoutConfig;

use crate::{
    model::{Env, Reason, Repo, Result},
    sandbox::Confinement,
    system::Program,
};

const NO_HOOKS: &str = "core.hooksPath=/dev/null";
const NO_SPARSE_CHECKOUT: &str = "core.sparseCheckout=false";
/// A split index would put a new shared file into the agent's git directory.
const NO_SPLIT_INDEX: &str = "core.splitIndex=false";

/// git, run in one folder with one environment.
#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    env: Arc<Env>,
    /// Ends the commands that wait for the user's hooks.
    interrupt: Option<CancellationToken>,
    /// For work with code of a sandboxed job's.
    confinement: Option<Arc<Confinement>>,
    /// `core.hooksPath=`, and where git finds hooks in place of the user's.
    hooks: Option<String>,
}

impl Git {
    pub fn new(dir: &Path, env: &Env) -> Self {
        Self {
            dir: dir.to_owned(),
            env: Arc::new(env.clone()),
            interrupt: None,
            confinement: None,
            hooks: None,
        }
    }

    /// In the user's checkout, so that relative hook paths work, while that still exists.
    pub fn of(repo: &Repo, env: &Env) -> Self {
        Self::new(if repo.checkout.is_dir() { &repo.checkout } else { &repo.git_dir }, env)
    }

    /// In a worktree. Should its `.git` be gone, git must not find some repository above it.
    pub fn within(&self, worktree: &Path) -> Self {
        let ceiling = worktree.parent().unwrap_or(worktree);
        let hooks = self
            .confinement
            .as_ref()
            .map(|confinement| format!("core.hooksPath={}", confinement.hooks.display()))
            .or(self.hooks.clone());
        Self { dir: worktree.to_owned(), hooks, ..self.with("GIT_CEILING_DIRECTORIES", ceiling.display()) }
    }

    /// In a checkout of the user's own, whose hooks need no sandbox.
    pub fn within_checkout(&self, checkout: &Path) -> Self {
        Self { hooks: None, ..self.within(checkout) }
    }

    /// For a slot, where a relative `core.hooksPath` would lead to the candidate's own files.
    pub fn without_hooks(self) -> Self {
        Self { hooks: Some(NO_HOOKS.to_owned()), ..self }
    }

    pub fn interrupted_by(self, token: CancellationToken) -> Self {
        Self { interrupt: Some(token), ..self }
    }

    /// Waits for something, but not past an interruption.
    pub async fn unless_interrupted<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        let done = self.interrupt.clone().unwrap_or_default().run_until_cancelled(wait).await;
        done.ok_or_else(|| Reason::GitFailed.because("it was interrupted"))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    fn with(&self, key: &str, value: impl ToString) -> Self {
        let mut env = Env::clone(&self.env);
        env.set(key, value);
        Self { env: Arc::new(env), ..self.clone() }
    }

    /// git on the repository at `git_dir`, with `root` as its worktree.
    fn with_work_tree(&self, git_dir: &Path, root: &Path) -> Self {
        let git = self.with("GIT_DIR", git_dir.display()).with("GIT_WORK_TREE", root.display());
        Self { dir: root.to_owned(), ..git }
    }

    pub async fn has_identity(&self) -> Result<bool> {
        Ok(self.git(["var", "GIT_COMMITTER_IDENT"]).output().await?.status.success())
    }

    /// Commits must be possible on a machine where nobody has told git their name.
    pub async fn with_identity(&self) -> Result<Self> {
        if self.has_identity().await? {
            return Ok(self.clone());
        }
        Ok(self.as_mission())
    }

    /// Runs a command that commits, and again in our own name if it has failed for lack of an identity.
    /// Unlike `with_identity`, this usually starts no extra process. A failed command must have changed nothing.
    async fn commit_with(&self, command: impl Fn(&Self) -> Program) -> Result<String> {
        match command(self).text().await {
            Err(_) if !self.has_identity().await? => command(&self.as_mission()).text().await,
            outcome => outcome,
        }
    }

    fn as_mission(&self) -> Self {
        let name = "mission";
        let email = "mission@localhost";
        let author = self.with("GIT_AUTHOR_NAME", name).with("GIT_AUTHOR_EMAIL", email);
        author.with("GIT_COMMITTER_NAME", name).with("GIT_COMMITTER_EMAIL", email)
    }

    fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Program {
        let args: Vec<_> = args.into_iter().collect();
        let verb = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('=')).unwrap_or(&"");
        Program::new("git", &self.env, Reason::GitFailed)
            .label(format!("git {verb}"))
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_EDITOR", "true")
            .args([OsStr::new("-C"), self.dir.as_os_str()])
            // A job's code may have made a repository in its worktree, whose config names a command there.
            .args(self.hooks.iter().flat_map(|setting| ["-c", setting, "-c", "core.fsmonitor=false"]))
            .args(args)
    }

    /// The same, with `settings` in git's config for this one command.
    fn git_with<'a>(&self, settings: &[&'a str], args: impl IntoIterator<Item = &'a str>) -> Program {
        self.git(settings.iter().flat_map(|setting| ["-c", *setting]).chain(args))
    }

    /// Whether a switch in git's config is on.
    async fn is_enabled(&self, key: &str) -> Result<bool> {
        Ok(self.git(["config", "--type=bool", key]).answer().await?.as_deref() == Some("true"))
    }

    /// The keys in git's config that match the pattern, with their values, in git's order.
    async fn settings_matching(&self, keys: &str) -> Result<Vec<(String, String)>> {
        let listed = self.git(["config", "-z", "--get-regexp", keys]).answer().await?.unwrap_or_default();
        let pairs = listed.split('\0').filter_map(|entry| entry.split_once('\n'));
        Ok(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    /// "2.47.3", and the like.
    pub async fn version(&self) -> Result<String> {
        Ok(self.git(["version"]).text().await?.split_whitespace().nth(2).unwrap_or_default().to_owned())
    }
}

/// The fields of `-z` output.
fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// Runs a command that lists paths with `-z`.
async fn listed_paths(list: Program) -> Result<Vec<String>> {
    Ok(fields(&list.bytes().await?).map(lossy).collect())
}

/// The input for a command that reads paths with `-z --stdin`.
fn nul_terminated(paths: &[impl AsRef<[u8]>]) -> Vec<u8> {
    paths.iter().flat_map(|path| path.as_ref().iter().copied().chain([0])).collect()
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Whether `path` is one of `roots`, or lies inside one.
pub fn is_under(path: &[u8], roots: &[String]) -> bool {
    roots.iter().any(|root| matches!(path.strip_prefix(root.as_bytes()), Some([] | [b'/', ..])))
}
