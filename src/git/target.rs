//! Moves a target branch forward without harming anyone who has it checked out.
//!
//! A move is all or nothing: only the named branch moves, and a failure leaves the checkout as it was.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::{Change, Git, fields, listed_paths, lossy};
use crate::{
    model::{Branch, CommitId, Result, text},
    system::blocking,
};

/// Updates the checkout while git holds the branch's lock.
const MOVE_HOOK: &str = include_str!("reference-transaction.sh");

/// The move of a branch from one commit to a descendant.
#[derive(Clone, Copy)]
pub struct FastForward<'a> {
    pub git_dir: &'a Path,
    pub branch: &'a Branch,
    pub from: &'a CommitId,
    pub to: &'a CommitId,
}

pub enum Moved {
    Done {
        /// The checkout that has changed, if it has a post-merge hook. That is the caller's to run.
        hook_due_in: Option<Git>,
    },
    /// Someone else moved it first, or checked out another branch.
    Raced,
    Held(Blocker),
}

/// What keeps a branch from moving.
#[derive(Default)]
pub struct Blocker {
    pub why: String,
    /// The checkout that is in the way.
    pub checkout: Option<PathBuf>,
    /// The lock file that is in the way.
    pub lock: Option<PathBuf>,
    /// The try had changed files in the checkout, and they were put back.
    pub was_undone: bool,
}

fn held(why: String) -> Moved {
    Moved::Held(Blocker { why, ..Blocker::default() })
}

impl Git {
    /// Writes the hooks that `advance` needs. A git that outlived the last daemon may be running them.
    pub fn install_move_hooks(folder: &Path, scratch: &Path) -> io::Result<()> {
        let next = scratch.join("reference-transaction");
        fs::write(&next, MOVE_HOOK)?;
        fs::set_permissions(&next, fs::Permissions::from_mode(0o700))?;
        fs::rename(next, folder.join("reference-transaction"))
    }

    pub async fn advance(&self, step: &FastForward<'_>, move_hooks: &Path) -> Result<Moved> {
        let FastForward { git_dir, branch, .. } = *step;
        // In this order, so that a rebase which starts or ends meanwhile is seen by one check or the other.
        let before = operation_on(git_dir, branch).await?;
        let mut checkouts = self.checkouts_of(branch).await?;
        // git does not know where the checkout of a --separate-git-dir is, but we may be in it.
        if checkouts == [git_dir] && self.own_git_dir().await? == git_dir {
            checkouts = vec![self.dir.clone()];
        }
        if let Some(operation) = before.or(operation_on(git_dir, branch).await?) {
            return Ok(held(format!("{branch} is being {operation}")));
        }
        let checkout = match &checkouts[..] {
            [] => return self.move_ref(step).await,
            [checkout] => checkout,
            _ => return Ok(held(format!("{branch} is checked out in several worktrees"))),
        };
        let place = checkout.display();
        if !checkout.exists() {
            return Ok(held(format!(
                "{branch} is checked out in {place}, which is missing; run `git worktree prune`"
            )));
        }
        let there = self.within_checkout(checkout);
        if *checkout != self.dir && there.locate().await?.git_dir != git_dir {
            return Ok(held(format!(
                "git has {branch} checked out in {place}, but another repository is there now; move that \
                 away and run `git worktree prune`"
            )));
        }
        there.move_checkout(step, move_hooks).await
    }

    /// For a branch that nobody has checked out.
    async fn move_ref(&self, step: &FastForward<'_>) -> Result<Moved> {
        let update =
            self.git(["update-ref", "-m", "mission: landed", &step.branch.full(), step.to, step.from]);
        let Err(error) = update.interrupted_by(self.interrupt.clone()).run().await else {
            return Ok(Moved::Done { hook_due_in: None });
        };
        Ok(match self.tip(step.branch).await?.map(|tip| tip.commit) {
            Some(tip) if tip == *step.to => Moved::Done { hook_due_in: None },
            Some(tip) if tip == *step.from => {
                Moved::Held(blocker(step, None, first_lock(step, None), &error.message))
            }
            _ => Moved::Raced,
        })
    }

    /// For the branch that is checked out here.
    async fn move_checkout(&self, step: &FastForward<'_>, move_hooks: &Path) -> Result<Moved> {
        let (own, hooks) = self.git_dir_and_hooks().await?;
        if let Some(lock) = first_lock(step, Some(&own)) {
            return Ok(Moved::Held(blocker(step, Some(&self.dir), Some(lock), "")));
        }
        let changes = self.changes_in(step.git_dir, step.from, step.to).await?;
        if own.join("MERGE_HEAD").exists() {
            return Ok(Moved::Held(blocker(step, Some(&self.dir), None, "a merge is in progress there")));
        }
        let ignored = self.ignored_in_the_way(&changes).await?;
        if !ignored.is_empty() {
            let why = format!("it would overwrite your ignored {}; move that away", text::list(&ignored));
            return Ok(Moved::Held(blocker(step, Some(&self.dir), None, &why)));
        }
        let before = self.note_files(&changes, &own).await?;
        let outcome = self.move_with_files(step, move_hooks, &hooks).await;
        // In the checkout, a hook that installs or builds would run a sandboxed job's code outside the sandbox.
        let is_hook_due = hooks.join("post-merge").exists() && !self.is_confined();
        let done = || Moved::Done { hook_due_in: is_hook_due.then(|| self.clone()) };
        let Err(error) = outcome else { return Ok(done()) };
        let lock = first_lock(step, Some(&own));
        // git may have been interrupted after the move.
        if self.tip(step.branch).await?.is_some_and(|tip| tip.commit == *step.to) {
            return Ok(done());
        }
        let (head, on_branch) = self.base("HEAD").await?;
        let was_undone = head == *step.from && self.undo_move(step, &before).await?;
        if head != *step.from || on_branch.as_ref() != Some(step.branch) {
            return Ok(Moved::Raced);
        }
        if self.stage_equal_edits(&changes).await? {
            return Ok(Moved::Raced);
        }
        let edited = self.edits_in_the_way(&changes).await?;
        let why = match &edited[..] {
            [] => error.message,
            _ => format!(
                "your uncommitted changes to {} are in the way; commit or stash them",
                text::list(&edited)
            ),
        };
        Ok(Moved::Held(Blocker { was_undone, ..blocker(step, Some(&self.dir), lock, &why) }))
    }

    /// One transaction, which goes on if the daemon dies. Hooks expect ORIG_HEAD as after a merge.
    async fn move_with_files(
        &self,
        step: &FastForward<'_>,
        move_hooks: &Path,
        own_hooks: &Path,
    ) -> Result<()> {
        let FastForward { branch, from, to, .. } = *step;
        let hooks_path = format!("core.hooksPath={}", move_hooks.display());
        self.git_with(&[&hooks_path], ["update-ref", "-m", "mission: landed", "--stdin"])
            .input(format!("update {} {to} {from}\nupdate ORIG_HEAD {from}\n", branch.full()))
            .env("MISSION_MOVE_REF", branch.full())
            .env("MISSION_MOVE_FROM", &**from)
            .env("MISSION_MOVE_TO", &**to)
            .env("MISSION_USER_HOOKS", own_hooks)
            .umask(self.env.umask())
            .interrupted_by(self.interrupt.clone())
            .run()
            .await
    }

    /// The ignored files that stand where the changes add something. git would overwrite them.
    async fn ignored_in_the_way(&self, changes: &[Change]) -> Result<Vec<String>> {
        let added = changes.iter().filter(|change| change.is_new).map(|change| change.file.as_path());
        let occupied = added.filter_map(|path| {
            let found = |path: &Path| self.dir.join(path).symlink_metadata().ok();
            let is_no_folder = |above: &&Path| found(above).is_some_and(|found| !found.is_dir());
            let above = path.ancestors().take_while(|above| *above != Path::new("")).find(is_no_folder);
            above.or(found(path).map(|_| path))
        });
        let occupied: BTreeSet<_> = occupied.collect();
        if occupied.is_empty() {
            return Ok(Vec::new());
        }
        let list = self.git(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"]);
        listed_paths(list.env("GIT_LITERAL_PATHSPECS", "1").args(occupied)).await
    }

    /// git refuses to overwrite an unstaged file even with the very same content, which is what a move that
    /// was cut short can leave. Once staged, it is in the way no more. Returns whether there was one.
    /// Nothing is staged while a file that differs would block the move anyway.
    async fn stage_equal_edits(&self, changes: &[Change]) -> Result<bool> {
        let listed = self.short_status().await?;
        let unstaged =
            fields(&listed).filter_map(|entry| entry.strip_prefix(b"?? ").or(entry.strip_prefix(b" M ")));
        let unstaged: BTreeSet<_> = unstaged.map(lossy).collect();
        let mut equal = Vec::new();
        for change in changes.iter().filter(|change| unstaged.contains(&change.path)) {
            let hashed = self.git(["hash-object", "--", &change.path]).output().await?;
            if change.blobs[1].as_ref().is_none_or(|new| new.as_bytes() != hashed.stdout.trim_ascii()) {
                return Ok(false);
            }
            equal.push(&change.path);
        }
        if equal.is_empty() {
            return Ok(false);
        }
        // If someone holds the index, the files are reported as being in the way.
        Ok(self.git(["update-index", "--add", "--"]).args(equal).run().await.is_ok())
    }

    /// The paths that both the changes and the person's uncommitted work touch.
    async fn edits_in_the_way(&self, changes: &[Change]) -> Result<Vec<String>> {
        let listed = self.short_status().await?;
        let edited: BTreeSet<_> = fields(&listed).filter_map(|entry| entry.get(3..)).map(lossy).collect();
        Ok(changes.iter().map(|change| change.path.clone()).filter(|path| edited.contains(path)).collect())
    }

    /// One field for each changed or untracked file: two letters, a space and its path.
    async fn short_status(&self) -> Result<Vec<u8>> {
        self.git(["status", "--porcelain", "-z", "-uall", "--no-renames"]).bytes().await
    }

    /// This worktree's own git directory, and the folder of its hooks.
    async fn git_dir_and_hooks(&self) -> Result<(PathBuf, PathBuf)> {
        let listed = self.git(["rev-parse", "--absolute-git-dir", "--git-path", "hooks"]).text().await?;
        let (own, hooks) = listed.split_once('\n').unwrap_or((&listed, ""));
        Ok((own.into(), self.dir.join(hooks)))
    }

    /// Runs the hook that `git merge` would.
    pub async fn announce_merge(&self) -> Result<()> {
        self.git(["hook", "run", "--ignore-missing", "post-merge", "--", "0"])
            .umask(self.env.umask())
            .run()
            .await
    }

    pub async fn checkouts_of(&self, branch: &Branch) -> Result<Vec<PathBuf>> {
        let worktrees = self.worktrees().await?.into_iter();
        Ok(worktrees
            .filter(|worktree| worktree.branch.as_ref() == Some(branch))
            .map(|worktree| worktree.path)
            .collect())
    }

    /// Whether some worktree has the branch checked out, or is rebasing or bisecting it.
    pub async fn is_in_use(&self, git_dir: &Path, branch: &Branch) -> Result<bool> {
        Ok(!self.checkouts_of(branch).await?.is_empty() || operation_on(git_dir, branch).await?.is_some())
    }
}

/// A lock file that the move needs, and that someone has taken. `own` is the checkout's git directory.
fn first_lock(step: &FastForward, own: Option<&Path>) -> Option<PathBuf> {
    let shared = [format!("{}.lock", step.branch.full()), "reftable/tables.list.lock".to_owned()];
    let private = own
        .into_iter()
        .flat_map(|own| ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|name| own.join(name)));
    shared.into_iter().map(|name| step.git_dir.join(name)).chain(private).find(|lock| lock.exists())
}

fn blocker(step: &FastForward, checkout: Option<&Path>, lock: Option<PathBuf>, complaint: &str) -> Blocker {
    let place = checkout.map(|checkout| format!(" in {}", checkout.display())).unwrap_or_default();
    let cause = match &lock {
        Some(lock) => format!("{} exists; if no git is running there, delete it", lock.display()),
        None => text::one_line(complaint, 600),
    };
    let why = format!("{} cannot move{place}: {cause}", step.branch);
    Blocker { why, checkout: checkout.map(Path::to_owned), lock, was_undone: false }
}

/// "rebased" or "bisected", if some worktree is doing that to the branch. Meanwhile the branch looks checked out
/// nowhere, and the end of the operation would erase a landing.
async fn operation_on(git_dir: &Path, branch: &Branch) -> Result<Option<&'static str>> {
    let git_dir = git_dir.to_owned();
    let branch = branch.clone();
    blocking(move || {
        let linked =
            fs::read_dir(git_dir.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
        let records = [
            ("rebase-merge/head-name", branch.full(), "rebased"),
            ("rebase-merge/update-refs", branch.full(), "rebased"),
            ("rebase-apply/head-name", branch.full(), "rebased"),
            ("BISECT_START", branch.0, "bisected"),
        ];
        Ok(linked.chain([git_dir.clone()]).find_map(|dir| {
            let names = |file: &str, name: &str| {
                fs::read_to_string(dir.join(file)).is_ok_and(|text| text.lines().any(|line| line == name))
            };
            records.iter().find(|(file, name, _)| names(file, name)).map(|(.., operation)| *operation)
        }))
    })
    .await
}
