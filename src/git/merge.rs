//! Merges. The train's need no checkout; a job's own happen in its worktree.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use tokio::sync::OnceCell;

use super::{Git, Scratch, fields, lossy, objects::Objects};
use crate::{
    model::{
        error::{Context, Reason, Result},
        id::{CommitId, TreeId},
    },
    process::blocking,
};

/// A merged tree, or the files in conflict.
pub type Outcome = Result<TreeId, Vec<String>>;

/// Merges and commits in memory, with one commit's attributes, signing if the user signs.
pub struct Merger {
    git: Git,
    git_dir: PathBuf,
    attributes_of: CommitId,
    merging: OnceCell<Git>,
    signs: OnceCell<bool>,
    scratch: Scratch,
}

impl Merger {
    pub fn new(git: &Git, git_dir: &Path, attributes_of: &CommitId, scratch: Scratch) -> Self {
        Self {
            git: git.clone(),
            git_dir: git_dir.to_owned(),
            attributes_of: attributes_of.clone(),
            merging: OnceCell::new(),
            signs: OnceCell::new(),
            scratch,
        }
    }

    /// git in a folder that holds nothing but the `.gitattributes` files, which is where
    /// `merge-tree` reads them from.
    async fn among_attributes(&self) -> Result<Git> {
        let Self { git, git_dir, attributes_of, scratch, .. } = self;
        let files = git.git(["ls-tree", "-r", "-z", "--full-tree", attributes_of]).bytes().await?;
        let root = scratch.path().join("tree");
        let mut attributes = Vec::new();
        for entry in fields(&files).filter(|entry| entry.starts_with(b"100")) {
            let Some((about, path)) =
                entry.iter().position(|byte| *byte == b'\t').map(|tab| (&entry[..tab], &entry[tab + 1..]))
            else {
                continue;
            };
            let path = Path::new(std::ffi::OsStr::from_bytes(path));
            if path.ends_with(".gitattributes")
                && path.components().all(|part| matches!(part, std::path::Component::Normal(_)))
            {
                let blob = lossy(about.rsplit(|byte| *byte == b' ').next().unwrap_or_default());
                attributes.push((root.join(path), git.git(["cat-file", "blob", &blob]).bytes().await?));
            }
        }
        let merging = Git { dir: root.clone(), ..git.with("GIT_DIR", git_dir.display()) }
            .with("GIT_WORK_TREE", root.display())
            .on_index_of(scratch);
        let write = move || {
            fs::create_dir_all(&root)?;
            attributes.iter().try_for_each(|(path, bytes)| {
                fs::create_dir_all(path.parent().unwrap_or(&root)).and(fs::write(path, bytes))
            })
        };
        blocking(move || write().or_fail(Reason::Storage, "cannot write the merge's attributes")).await?;
        Ok(merging)
    }

    /// `taken` is an earlier commit of `theirs` that `ours` holds as a squash, so not as an ancestor.
    pub async fn merge(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
        taken: Option<&CommitId>,
    ) -> Result<Outcome> {
        let (onto, commit) = (ours.clone(), theirs.clone());
        if taken.is_none()
            && let Some(tree) =
                Objects::read(&self.git_dir, move |objects| objects.fast_forward(&onto, &commit)).await?
        {
            return Ok(Ok(tree));
        }
        // A stand-in with both as parents makes git merge from `taken`, also before it had --merge-base.
        let ours = match taken {
            Some(taken) => {
                self.git
                    .plain_commit(&format!("{ours}^{{tree}}"), &[ours.clone(), taken.clone()], "mission")
                    .await?
            }
            None => ours.clone(),
        };
        let args = [
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            "--allow-unrelated-histories",
            &ours,
            theirs,
        ];
        let mut program = self.merging.get_or_try_init(|| self.among_attributes()).await?.git(args);
        let output = program.output().await?;
        let mut answer = fields(&output.stdout).map(lossy);
        match (output.status.code(), answer.next()) {
            (Some(0), Some(tree)) => Ok(Ok(TreeId(tree))),
            (Some(1), Some(_)) => Ok(Err(answer.collect())),
            _ => Err(program.failure(&output)),
        }
    }

    /// Runs no hooks.
    pub async fn commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let commit = |sign: Option<&'static str>| {
            self.git.commit_with(move |git| {
                let parents = parents.iter().flat_map(|parent| ["-p", parent]);
                git.git(["commit-tree", tree])
                    .args(parents)
                    .args(sign)
                    .input(format!("{}\n", message.trim_end()))
            })
        };
        let signs = self.signs.get_or_try_init(|| async {
            let answer = self.git.git(["config", "--type=bool", "commit.gpgSign"]).answer().await?;
            Ok(answer.as_deref() == Some("true"))
        });
        // Few people sign, so the unsigned commit is made while git is asked.
        if self.signs.get() != Some(&true)
            && let (false, unsigned) = tokio::try_join!(signs, commit(None))?
        {
            return Ok(CommitId(unsigned));
        }
        commit(Some("-S")).await.map(CommitId)
    }
}

impl Git {
    /// Merges `commit` into this worktree's branch. On a conflict it names the files, and leaves
    /// the merge in progress.
    pub async fn merge_here(&self, commit: &CommitId, message: &str) -> Result<Vec<String>> {
        let args = [
            "merge",
            "-q",
            "--ff",
            "--commit",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify",
        ];
        let merge =
            self.with_identity().await?.git(args).args(["--no-verify-signatures", "-m", message, commit]);
        self.conflicts_of(merge).await
    }

    /// Replays this worktree's commits after `from` on top of `onto`. On a conflict it names the
    /// files, and leaves the rebase in progress.
    pub async fn rebase_here(&self, onto: &CommitId, from: &CommitId) -> Result<Vec<String>> {
        let args = [
            "rebase",
            "-q",
            "--no-autostash",
            "--no-autosquash",
            "--no-update-refs",
            "--no-fork-point",
            "--onto",
            onto,
            from,
        ];
        self.conflicts_of(self.with_identity().await?.git(args)).await
    }

    async fn conflicts_of(&self, program: crate::process::Program) -> Result<Vec<String>> {
        let mut program = program.interrupted_by(self.interrupt.clone());
        let output = program.output().await?;
        if output.status.success() {
            return Ok(Vec::new());
        }
        match self.status(&[]).await?.unmerged {
            files if files.is_empty() => Err(program.failure(&output)),
            files => Ok(files),
        }
    }

    /// Undoes a merge or rebase in progress, if there is one.
    pub async fn abort(&self) -> Result<()> {
        match self.unfinished().await? {
            Some(operation @ ("merge" | "rebase")) => self.git([operation, "--abort"]).run().await,
            _ => Ok(()),
        }
    }
}
