//! Merges. The train's need no checkout; a job's own happen in its worktree.

use std::path::{Path, PathBuf};

use tokio::sync::OnceCell;

use super::{
    Git, Scratch,
    drivers::MergeFolder,
    fields,
    keep_both::Allowed,
    lossy,
    objects::Objects,
    unmerged::{Unmerged, parse_unmerged},
};
use crate::{
    model::{
        Branch, CommitId, Failure, Result, TreeId, refuse,
        resolve::{Remedy, Resolver},
    },
    system::Program,
};

pub type MergeResult = Result<MergedFiles, Conflict>;

pub struct MergedFiles {
    pub tree: TreeId,
    /// The files whose conflicts were resolved by rule.
    pub resolved: Vec<String>,
}

#[derive(Clone)]
pub struct Conflict {
    /// Those that no rule resolves.
    pub files: Vec<String>,
    /// Why a rule's command did not resolve them. Empty if none was tried.
    pub complaint: String,
}

impl Conflict {
    pub fn with(self, target: &Branch) -> Failure {
        Failure::conflict(self.files, target).with_log(&self.complaint)
    }
}

/// Merges and commits in memory, with one commit's attributes, signing if the user signs.
pub struct Merger {
    pub(super) git: Git,
    pub(super) git_dir: PathBuf,
    attributes_of: CommitId,
    pub(super) rules: Vec<Resolver>,
    pub(super) allowed: Allowed,
    folder: OnceCell<MergeFolder>,
    signs: OnceCell<bool>,
    pub(super) scratch: Scratch,
}

impl Merger {
    pub fn new(git: &Git, git_dir: &Path, attributes_of: &CommitId, scratch: Scratch) -> Self {
        Self {
            git: git.clone(),
            git_dir: git_dir.to_owned(),
            attributes_of: attributes_of.clone(),
            rules: Vec::new(),
            allowed: Allowed::Additions,
            folder: OnceCell::new(),
            signs: OnceCell::new(),
            scratch,
        }
    }

    pub fn resolving(self, rules: &[Resolver]) -> Self {
        Self { rules: rules.to_vec(), ..self }
    }

    /// With only those of the rules that run no command.
    pub fn keeping_both(self, rules: &[Resolver]) -> Self {
        Self { rules: rules.iter().filter(|rule| rule.remedy == Remedy::KeepBoth).cloned().collect(), ..self }
    }

    /// Lets a merge take an entry out of a changelog from beside later ones.
    pub fn for_revert(self) -> Self {
        Self { allowed: Allowed::Removals, ..self }
    }

    pub fn resolves_like(&self, rules: &[Resolver], git: &Git) -> bool {
        self.rules == rules && self.git.is_confined() == git.is_confined()
    }

    /// `ours` is the target's side.
    pub async fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<MergeResult> {
        let pair = (ours.clone(), theirs.clone());
        if let Some(tree) =
            Objects::read(&self.git_dir, move |objects| objects.fast_forward(&pair.0, &pair.1)).await?
        {
            return Ok(Ok(MergedFiles { tree, resolved: Vec::new() }));
        }
        self.merge_and_resolve(ours, theirs).await
    }

    async fn merge_and_resolve(&self, ours: &CommitId, theirs: &CommitId) -> Result<MergeResult> {
        let (tree, unmerged) = self.merge_tree(ours, theirs).await?;
        // Some conflicts, such as those of folders that were renamed, name no file.
        if unmerged.as_ref().is_some_and(Unmerged::is_empty) {
            return Ok(Err(Conflict { files: Vec::new(), complaint: String::new() }));
        }
        let mut unmerged = unmerged.unwrap_or_default();
        unmerged.extend(self.misplaced_entries(&tree, ours, theirs, &unmerged).await?);
        if unmerged.is_empty() {
            return Ok(Ok(MergedFiles { tree, resolved: Vec::new() }));
        }
        self.resolve(tree, &unmerged, ours).await
    }

    /// The merged tree, and the files in conflict if it is not clean. Those have markers in the tree.
    pub(super) async fn merge_tree(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
    ) -> Result<(TreeId, Option<Unmerged>)> {
        let prepare = || MergeFolder::prepare(&self.git, &self.git_dir, &self.attributes_of, &self.scratch);
        let folder = self.folder.get_or_try_init(prepare).await?;
        let settings: Vec<_> = folder.settings.iter().map(String::as_str).collect();
        let merge = ["merge-tree", "--write-tree", "-z", "--no-messages", "--allow-unrelated-histories"];
        let mut program = folder.git.git_with(&settings, merge).args([&**ours, &**theirs]);
        let output = program.output().await?;
        let mut answer = fields(&output.stdout);
        match (output.status.code(), answer.next().map(lossy)) {
            (Some(0), Some(tree)) => Ok((TreeId(tree), None)),
            (Some(1), Some(tree)) => Ok((TreeId(tree), Some(parse_unmerged(answer)))),
            _ => Err(program.failure(&output)),
        }
    }

    /// Merges the change from `base` to `theirs` into `ours`, however the three are related. Each is a
    /// commit or a tree.
    pub async fn three_way(&self, base: &str, ours: &str, theirs: &str) -> Result<MergeResult> {
        let (ours, theirs) = self.stand_ins([base, ours, theirs]).await?;
        self.merge_and_resolve(&ours, &theirs).await
    }

    /// The files that `three_way` would leave in conflict, supposing that each rule's command works. It runs none.
    pub async fn forecast(&self, merge: [&str; 3]) -> Result<Vec<String>> {
        let (ours, theirs) = self.stand_ins(merge).await?;
        let unmerged = self.merge_tree(&ours, &theirs).await?.1.unwrap_or_default();
        Ok(self.git.plan_resolution(&unmerged, &self.rules, self.allowed).await?.unresolved)
    }

    /// Makes a commit for each side whose parent has the base's files, as git before 2.40 takes no merge base.
    async fn stand_ins(&self, [base, ours, theirs]: [&str; 3]) -> Result<(CommitId, CommitId)> {
        let stand_in = async |files: &str, parents: &[CommitId]| {
            self.git.plain_commit(&format!("{files}^{{tree}}"), parents, "mission").await
        };
        let base = [stand_in(base, &[]).await?];
        tokio::try_join!(stand_in(ours, &base), stand_in(theirs, &base))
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
        let signs = self.signs.get_or_try_init(|| self.git.is_enabled("commit.gpgSign"));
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

    /// Commits the merge in progress as it is staged. Like `merge_here`, it runs no hooks that could refuse.
    pub async fn conclude_merge(&self, message: &str) -> Result<()> {
        let commit = |git: &Self| {
            git.git(["commit", "-q", "--no-verify", "-m", message]).interrupted_by(self.interrupt.clone())
        };
        self.commit_with(commit).await.map(drop)
    }

    /// Moves this worktree's branch from one commit to another. It writes only the files that differ
    /// between the two, and refuses if one of those is edited. An agent may go on writing the others.
    pub async fn move_branch_here(&self, from: &CommitId, to: &CommitId, reason: &str) -> Result<()> {
        if self.resolve("HEAD").await?.as_ref() != Some(from) {
            refuse!(AgentBusy, "its branch got a new commit meanwhile");
        }
        // If this fails, the next command takes touched files for edited ones, which is safe.
        self.git(["update-index", "-q", "--refresh"]).output().await?;
        let reset = self
            .git(["reset", "-q", "--keep", "--no-recurse-submodules", to])
            .env("GIT_REFLOG_ACTION", reason);
        reset.interrupted_by(self.interrupt.clone()).run().await
    }

    async fn conflicts_of(&self, program: Program) -> Result<Vec<String>> {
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
}
