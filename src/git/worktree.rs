//! Making, filling and removing worktrees.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{Change, Git, NO_HOOKS, fields, lossy};
use crate::{
    model::{Branch, CommitId, Context, Reason, Repo, Result},
    system::{blocking, files::delete_folder, home::own_dir},
};

const NO_COMMIT: &str = "0000000000000000000000000000000000000000";
/// git-crypt looks for its keys here, in each worktree's own git directory.
const CRYPT_KEYS: &str = "git-crypt/keys";
/// One worker for each core. With fewer files, starting them costs more than they save.
const IN_PARALLEL: [&str; 2] = ["checkout.workers=0", "checkout.thresholdForParallelism=500"];

pub struct Worktree {
    pub path: PathBuf,
    pub branch: Option<Branch>,
    pub locked: bool,
}

/// What git's config says about making a worktree.
pub struct CheckoutConfig {
    /// `core.hooksPath`, if each worktree looks for that among its own files.
    pub hooks_in_worktree: Option<String>,
    /// False if `announce_checkout` would surely do nothing.
    pub may_run_hook: bool,
    /// The user has chosen whether git checks out in parallel.
    sets_parallelism: bool,
}

impl CheckoutConfig {
    fn parse(listed: &str, git_dir: &Path) -> Self {
        let (parallelism, hooks): (Vec<_>, Vec<_>) =
            listed.split_terminator('\0').partition(|setting| setting.starts_with("checkout."));
        let folder = hooks.iter().filter_map(|setting| setting.strip_prefix("core.hookspath\n")).next_back();
        let is_inside = |folder: &&str| {
            let mut parts = Path::new(folder).components();
            !folder.starts_with('~')
                && parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        Self {
            hooks_in_worktree: folder.filter(is_inside).map(str::to_owned),
            may_run_hook: !hooks.is_empty() || git_dir.join("hooks/post-checkout").exists(),
            sets_parallelism: !parallelism.is_empty(),
        }
    }
}

/// The git directory that a linked worktree's `.git` file names. It needs no process, and no repository.
pub(super) fn linked_git_dir(worktree: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(worktree.join(".git")).ok()?;
    Some(worktree.join(link.strip_prefix("gitdir: ")?.trim_end_matches('\n')))
}

pub(super) fn require_linked_git_dir(worktree: &Path) -> io::Result<PathBuf> {
    linked_git_dir(worktree).ok_or_else(|| io::Error::other("it is no linked worktree"))
}

impl Git {
    pub async fn worktrees(&self) -> Result<Vec<Worktree>> {
        let listed = self.git(["worktree", "list", "--porcelain", "-z"]).bytes().await?;
        let mut worktrees = Vec::new();
        for field in fields(&listed) {
            if let Some(path) = field.strip_prefix(b"worktree ") {
                worktrees.push(Worktree {
                    path: OsStr::from_bytes(path).into(),
                    branch: None,
                    locked: false,
                });
            } else if let Some(worktree) = worktrees.last_mut() {
                worktree.locked |= field.starts_with(b"locked");
                if let Some(branch) = field.strip_prefix(b"branch refs/heads/") {
                    worktree.branch = Some(Branch(lossy(branch)));
                }
            }
        }
        Ok(worktrees)
    }

    /// Registers a worktree with no files yet. This short step shares files with other worktrees;
    /// `fill` does not. A branch that `is_new` is checked out nowhere, which spares git a search.
    pub async fn add_worktree(&self, path: &Path, branch: &Branch, is_new: bool) -> Result<()> {
        self.git(["worktree", "add", "-q", "--no-checkout"])
            .args(is_new.then_some("--force"))
            .args([path])
            .args([&**branch])
            .run()
            .await
    }

    /// Checks out the files of a worktree that was registered without them.
    pub async fn fill(&self, repo: &Repo) -> Result<()> {
        self.copy_crypt_keys(repo).await?;
        self.write_head(&[]).await
    }

    /// The same on every core, for a worktree that someone is waiting for.
    pub async fn fill_quickly(&self, repo: &Repo, config: &CheckoutConfig) -> Result<()> {
        self.copy_crypt_keys(repo).await?;
        self.write_head(if config.sets_parallelism { &[] } else { &IN_PARALLEL }).await
    }

    /// Whether a file that both commits have is written alike for each. With other attributes it would not
    /// be, and git sees no reason to write it again.
    pub async fn checks_out_alike(&self, git_dir: &Path, one: &CommitId, other: &CommitId) -> bool {
        let is_attributes = |change: &Change| Path::new(&change.path).ends_with(".gitattributes");
        one == other
            || self
                .changes_in(git_dir, one, other)
                .await
                .is_ok_and(|changes| !changes.iter().any(is_attributes))
    }

    /// Writes every tracked file again, so that each is newer than any build output.
    pub async fn rewrite_files(&self) -> Result<()> {
        self.forget_index().await?;
        self.write_head(&[]).await
    }

    pub(super) async fn forget_index(&self) -> Result<()> {
        let index = self.index().await?;
        tokio::fs::remove_file(&index).await.or_fail(Reason::Storage, index.display())
    }

    /// What `reset --hard` does to the index and the files.
    async fn write_head(&self, settings: &[&str]) -> Result<()> {
        // A file monitor would vouch for files of an index that comes from another worktree.
        let settings = [settings, &["core.fsmonitor=false"]].concat();
        let write = ["read-tree", "-u", "--reset", "--no-recurse-submodules", "HEAD"];
        self.git_with(&settings, write).run().await
    }

    /// Without the checkout's keys, git-crypt's filter fails the checkout of a new worktree.
    pub(super) async fn copy_crypt_keys(&self, repo: &Repo) -> Result<()> {
        let places = linked_git_dir(&repo.checkout).into_iter().chain([repo.git_dir.clone()]);
        let Some(keys) = places.map(|git_dir| git_dir.join(CRYPT_KEYS)).find(|keys| keys.is_dir()) else {
            return Ok(());
        };
        let copies = self.own_git_dir().await?.join(CRYPT_KEYS);
        let copy = move || {
            own_dir(&copies)?;
            for key in fs::read_dir(keys)? {
                let key = key?;
                fs::copy(key.path(), copies.join(key.file_name()))?;
            }
            io::Result::Ok(())
        };
        blocking(move || copy().or_fail(Reason::Storage, "cannot copy git-crypt's keys")).await
    }

    pub async fn checkout_config(&self, git_dir: &Path) -> Result<CheckoutConfig> {
        let keys = r"^(hook\.|core\.hookspath$|checkout\.(workers|thresholdforparallelism)$)";
        let listed = self.git(["config", "-z", "--get-regexp", keys]).answer().await?;
        Ok(CheckoutConfig::parse(&listed.unwrap_or_default(), git_dir))
    }

    /// Runs the hook that `git worktree add` would.
    pub async fn announce_checkout(&self, head: &CommitId) -> Result<()> {
        let hook = self.git(["hook", "run", "--ignore-missing", "post-checkout", "--", NO_COMMIT, head, "1"]);
        hook.interrupted_by(self.interrupt.clone()).run().await
    }

    pub async fn add_spare(&self, path: &Path, commit: &CommitId) -> Result<()> {
        self.git(["worktree", "add", "-q", "--no-checkout", "--detach"])
            .args([path])
            .args([&**commit])
            .run()
            .await
    }

    /// Dates the index a second ahead. Otherwise git reads again every file that is no older than the index,
    /// counted in whole seconds, which costs as much as the checkout did.
    /// Only for a worktree that nobody has been able to edit.
    pub async fn trust_index(&self) -> Result<()> {
        let index = self.index().await?;
        blocking(move || {
            let later = SystemTime::now() + Duration::from_secs(1);
            fs::File::open(&index)
                .and_then(|file| file.set_modified(later))
                .or_fail(Reason::Storage, index.display())
        })
        .await
    }

    /// Links these worktrees to the repository again, after that has moved.
    pub async fn repair_worktrees(&self, paths: &[PathBuf]) -> Result<()> {
        // It fails if any one cannot be repaired, and still repairs the rest.
        self.git(["worktree", "repair"]).args(paths).output().await.map(drop)
    }

    pub async fn move_worktree(&self, from: &Path, to: &Path) -> Result<()> {
        self.git(["worktree", "move"]).args([from, to]).run().await
    }

    /// Runs no hooks, and discards any edits to tracked files.
    pub async fn switch_quietly(&self, branch: &Branch) -> Result<()> {
        self.git_with(&[NO_HOOKS], ["switch", "-q", "--force", "--no-recurse-submodules", branch]).run().await
    }

    /// Deletes a worktree's files, following no link. `forget_worktree` comes after.
    pub async fn delete_files(path: &Path) -> Result<()> {
        let path = path.to_owned();
        blocking(move || {
            delete_folder(&path).or_fail(Reason::Storage, format!("cannot remove {}", path.display()))
        })
        .await
    }

    /// Its `.git` goes last, so that a removal which is cut short leaves a folder that is still known for ours.
    pub async fn delete_worktree_files(worktree: &Path) -> Result<()> {
        if !worktree.is_symlink()
            && let Ok(entries) = worktree.read_dir()
        {
            for entry in entries.flatten().filter(|entry| entry.file_name() != ".git") {
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    Self::delete_files(&entry.path()).await?;
                } else {
                    #[expect(
                        clippy::let_underscore_must_use,
                        reason = "if this fails, so does whatever comes next"
                    )]
                    let _ = tokio::fs::remove_file(entry.path()).await;
                }
            }
        }
        Self::delete_files(worktree).await
    }

    /// Drops git's record of this one worktree. `git worktree prune` would also drop the user's.
    pub async fn forget_worktree(&self, path: &Path) -> Result<()> {
        if self.worktrees().await?.iter().any(|worktree| worktree.path == path) {
            self.git(["worktree", "remove", "--force", "--force"]).args([path]).run().await?;
        }
        Ok(())
    }

    pub async fn tracked_files(&self) -> Result<BTreeSet<PathBuf>> {
        let listed = self.git(["ls-files", "-z"]).bytes().await?;
        Ok(fields(&listed).map(|path| OsStr::from_bytes(path).into()).collect())
    }

    /// The folders that hold tracked files or untracked ones that are not ignored.
    pub async fn folders(&self) -> Result<BTreeSet<PathBuf>> {
        let (files, fresh) = tokio::try_join!(
            self.git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).bytes(),
            // Only this form lists new folders that are still empty.
            self.git(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]).bytes()
        )?;
        let path = |field| Path::new(OsStr::from_bytes(field));
        let parents = fields(&files).flat_map(|file| path(file).ancestors().skip(1));
        let empty = fields(&fresh).filter(|field| field.ends_with(b"/")).map(path);
        let unique: BTreeSet<_> = parents.chain(empty).chain([Path::new("")]).collect();
        Ok(unique.into_iter().map(|folder| self.dir.join(folder)).collect())
    }
}
