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
    refuse,
};

/// A merged tree, or the files in conflict.
pub type Outcome = Result<TreeId, Vec<String>>;

/// Merges and commits in memory, with one commit's attributes, signing if the user signs.
pub struct Merger {
    pub(super) git: Git,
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
        let (tree, conflicts) = self.merge_tree(&ours, theirs).await?;
        Ok(conflicts.map_or(Ok(tree), Err))
    }

    /// The merged tree, and the files in conflict if it is not clean. Those have markers in the tree.
    pub(super) async fn merge_tree(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
    ) -> Result<(TreeId, Option<Vec<String>>)> {
        let args = [
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            "--allow-unrelated-histories",
            ours,
            theirs,
        ];
        let mut program = self.merging.get_or_try_init(|| self.among_attributes()).await?.git(args);
        let output = program.output().await?;
        let mut answer = fields(&output.stdout).map(lossy);
        match (output.status.code(), answer.next()) {
            (Some(0), Some(tree)) => Ok((TreeId(tree), None)),
            (Some(1), Some(tree)) => Ok((TreeId(tree), Some(answer.collect()))),
            _ => Err(program.failure(&output)),
        }
    }

    /// Merges the change from `base` to `theirs` into `ours`, however the three are related. Each is a
    /// commit or a tree.
    pub async fn three_way(&self, base: &str, ours: &str, theirs: &str) -> Result<Outcome> {
        // git before 2.40 takes no merge base, so stand-in commits give it one.
        let stand_in = async |files: &str, parents: &[CommitId]| {
            self.git.plain_commit(&format!("{files}^{{tree}}"), parents, "mission").await
        };
        let base = [stand_in(base, &[]).await?];
        let (ours, theirs) = tokio::try_join!(stand_in(ours, &base), stand_in(theirs, &base))?;
        let (tree, conflicts) = self.merge_tree(&ours, &theirs).await?;
        Ok(conflicts.map_or(Ok(tree), Err))
    }

    /// Runs no hooks.
    pub async fn commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        self.commit_by(&[], tree, parents, message).await
    }

    /// `author` holds git's variables for the author's name, address and date.
    pub(super) async fn commit_by(
        &self,
        author: &[(&str, String)],
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let commit = |sign: Option<&'static str>| {
            self.git.commit_with(move |git| {
                let git = author.iter().fold(git.clone(), |git, (key, value)| git.with(key, value));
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

    /// Moves this worktree's branch from one commit to another. It writes only the files that differ
    /// between the two, and refuses if one of those is edited. An agent may go on writing the others.
    pub async fn move_branch_here(&self, from: &CommitId, to: &CommitId, reason: &str) -> Result<()> {
        if self.resolve("HEAD").await?.as_ref() != Some(from) {
            refuse!(AgentBusy, "its branch got a new commit meanwhile");
        }
        self.git(["update-index", "-q", "--refresh"]).output().await?;
        let reset = self
            .git(["reset", "-q", "--keep", "--no-recurse-submodules", to])
            .env("GIT_REFLOG_ACTION", reason);
        reset.interrupted_by(self.interrupt.clone()).run().await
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
