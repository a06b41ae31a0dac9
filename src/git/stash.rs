//! The stash, which all of a repository's worktrees share. A job may leave work there, or take someone else's.

use std::{
    path::Path,
    time::{Duration, SystemTime},
};

use super::{
    Git,
    objects::{Objects, oid},
};
use crate::model::{Branch, CommitId, OwnWork, Result, Time, Workspace};

/// git's id for a tree without files.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

pub struct Stashed {
    pub commit: CommitId,
    /// In seconds since 1970.
    made: i64,
    message: String,
}

impl Stashed {
    /// Only its message records the branch of an entry.
    fn was_made_in(&self, workspace: &Workspace) -> bool {
        workspace
            .former_branches
            .iter()
            .chain([&workspace.branch])
            .any(|own| self.branch().as_ref() == Some(own))
    }

    pub fn branch(&self) -> Option<Branch> {
        let rest = self.message.strip_prefix("WIP on ").or(self.message.strip_prefix("On "))?;
        Some(Branch(rest.split_once(": ")?.0.to_owned())).filter(|branch| &**branch != "(no branch)")
    }
}

impl Git {
    pub async fn stash(&self, git_dir: &Path) -> Result<Vec<Stashed>> {
        if !git_dir.join("logs/refs/stash").exists() && !git_dir.join("reftable").exists() {
            return Ok(Vec::new());
        }
        let list = self.git([
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--ignore-missing",
            "--format=%H %ct %s",
            "refs/stash",
            "--",
        ]);
        let read = |line: &str| {
            let [commit, made, message] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
            Some(Stashed {
                commit: CommitId(commit.to_owned()),
                made: made.parse().ok()?,
                message: message.to_owned(),
            })
        };
        Ok(list.text().await?.lines().filter_map(read).collect())
    }

    /// The entries that were made in this workspace since then, and are still there.
    pub async fn left_in_stash(
        &self,
        git_dir: &Path,
        workspace: &Workspace,
        since: Time,
    ) -> Result<Vec<Stashed>> {
        let mut entries = self.stash(git_dir).await?;
        entries.retain(|entry| {
            entry.made >= since.0 / 1000
                && entry.was_made_in(workspace)
                && !workspace.stashes.contains(&entry.commit)
        });
        Ok(entries)
    }

    /// The entries that others have made, and whose changes the work from `base` to `head` has.
    pub async fn taken_from_stash(
        &self,
        git_dir: &Path,
        workspace: &Workspace,
        since: Time,
        work: (&CommitId, &CommitId),
    ) -> Result<Vec<Stashed>> {
        // File times are coarser than the clock.
        let since =
            SystemTime::UNIX_EPOCH + Duration::from_millis(since.0.unsigned_abs()) - Duration::from_secs(1);
        let is_recent =
            move |path: &Path| path.metadata().and_then(|file| file.modified()).is_ok_and(|at| at >= since);
        let was_used =
            ["logs/refs", "logs/refs/stash", "reftable"].iter().any(|path| is_recent(&git_dir.join(path)));
        if !was_used && workspace.stashes.is_empty() {
            return Ok(Vec::new());
        }
        let (store, workspace, base, head) =
            (git_dir.join("objects"), workspace.clone(), work.0.clone(), work.1.clone());
        let search = Objects::read(git_dir, move |objects| {
            // `git stash pop` leaves no trace of an entry but its commit.
            let mut candidates = if was_used { loose_objects(&store, is_recent) } else { Vec::new() };
            candidates.retain(|id| !workspace.stashes.contains(id));
            let entries = workspace.stashes.iter().chain(&candidates).filter_map(|id| objects.stashed(id));
            // The person's changes that were copied into the job are often put in the stash next.
            let carried = workspace
                .carried
                .iter()
                .map(|changes| OwnWork::new(changes.commit.clone(), vec![changes.head.clone()]));
            let carried: Vec<_> = carried.filter_map(|work| objects.marks(&work)).collect();
            let is_taken = |change: &OwnWork| {
                let mut marks = objects.marks(change)?;
                carried.iter().for_each(|own| marks.forget(own));
                objects.brings(&marks, &base, &head)
            };
            let taken = entries.filter(|(entry, changes)| {
                !entry.was_made_in(&workspace) && changes.iter().any(|change| is_taken(change) == Some(true))
            });
            Some(taken.map(|(entry, _)| entry).collect())
        });
        Ok(search.await?.unwrap_or_default())
    }
}

impl Objects {
    /// The entry and its changes to tracked and untracked files. `None` for any other object.
    fn stashed(&self, id: &CommitId) -> Option<(Stashed, Vec<OwnWork>)> {
        let (_, kind) = self.0.odb().ok()?.read_header(oid(id)?).ok()?;
        let commit = (kind == git2::ObjectType::Commit).then(|| self.0.find_commit(oid(id)?).ok())??;
        let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
        let entry = Stashed { commit: id.clone(), made: commit.time().seconds(), message };
        let parents: Vec<_> = commit.parent_ids().map(|parent| CommitId(parent.to_string())).collect();
        let [base, _index, untracked @ ..] = &parents[..] else { return None };
        let untracked =
            untracked.iter().map(|files| OwnWork::new(files.clone(), vec![CommitId(EMPTY_TREE.to_owned())]));
        let changes = untracked.chain([OwnWork::new(id.clone(), vec![base.clone()])]).collect();
        entry.branch().map(|_| (entry, changes))
    }
}

/// The objects that are in no pack, and whose files pass the test. It blocks.
fn loose_objects(store: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<CommitId> {
    let files = walkdir::WalkDir::new(store)
        .max_depth(2)
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || is_wanted(entry.path()));
    let ids = files
        .flatten()
        .filter_map(|file| Some(file.path().strip_prefix(store).ok()?.to_str()?.replace('/', "")));
    ids.filter(|id| id.len() == EMPTY_TREE.len()).map(CommitId).collect()
}
