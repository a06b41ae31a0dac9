//! Turns a worktree's files into a tree, and back, without touching its index.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{Copies, Git, NO_SPARSE_CHECKOUT, NO_SPLIT_INDEX, Status, fields, nul_terminated};
use crate::{
    model::{CommitId, Context, Reason, Result, TreeId, job::Snapshot, text},
    system::blocking,
};

/// A private index, and a private object store on top of the repository's.
pub struct Scratch(TempDir);

impl Scratch {
    pub async fn new(under: &Path, git_dir: &Path) -> Result<Self> {
        Self::on_top_of(under, &[git_dir.join("objects")]).await
    }

    /// With the objects of all these stores.
    pub async fn on_top_of(under: &Path, stores: &[PathBuf]) -> Result<Self> {
        let stores: Vec<_> = stores.iter().map(|store| store.as_os_str().as_bytes()).collect();
        let alternates = stores.join(&b'\n');
        let under = under.to_owned();
        let make = move || {
            let dir = TempDir::new_in(under)?;
            fs::create_dir_all(dir.path().join("objects/info"))?;
            fs::write(dir.path().join("objects/info/alternates"), alternates)?;
            std::io::Result::Ok(Self(dir))
        };
        blocking(|| make().or_fail(Reason::Storage, "cannot make a scratch folder")).await
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn objects(&self) -> PathBuf {
        self.path().join("objects")
    }

    pub(super) fn index(&self) -> PathBuf {
        self.path().join("index")
    }
}

impl Git {
    /// git whose new objects go to the scratch store, and vanish with it.
    pub fn writing_to(&self, scratch: &Scratch) -> Git {
        self.with("GIT_OBJECT_DIRECTORY", scratch.objects().display())
    }

    pub(super) async fn write_tree(&self) -> Result<TreeId> {
        self.git_with(&[NO_SPLIT_INDEX], ["write-tree"]).text().await.map(TreeId)
    }

    /// The files as they are now, untracked ones included, ignored and provided ones not.
    pub async fn working_tree(&self, status: &Status, scratch: &Scratch) -> Result<TreeId> {
        let git = self.on_index_copy(scratch).await?;
        git.stage(status).await?;
        git.write_tree().await
    }

    /// What `status` has found uncommitted on top of `head`, in a form that `unpack` takes.
    pub async fn uncommitted_work(
        &self,
        status: &Status,
        head: &CommitId,
        scratch: &Scratch,
    ) -> Result<Snapshot> {
        let git = self.on_index_copy(scratch).await?;
        git.unstage_provided(status).await?;
        let index = git.write_tree().await?;
        git.stage(status).await?;
        let files = git.write_tree().await?;
        let commit =
            self.plain_commit(&files, std::slice::from_ref(head), "mission: uncommitted work").await?;
        Ok(Snapshot { commit, head: head.clone(), index: Some(index), autostash: None })
    }

    /// Saves the index and the files in a commit that also keeps `tips` alive. It refuses unless that
    /// commit has the content of every file that removing the worktree would lose.
    pub async fn snapshot(
        &self,
        copies: &Copies,
        head: &CommitId,
        tips: &[CommitId],
        scratch: &Scratch,
    ) -> Result<Snapshot> {
        let status = self.status(&copies.provided).await?;
        let at_risk = self.files_at_risk(&status, copies).await?;
        let git = self.on_index_copy(scratch).await?;
        git.unstage_provided(&status).await?;
        let index = if status.unmerged.is_empty() { Some(git.write_tree().await?) } else { None };
        git.stage(&status).await?;
        let files = git.with_content_of(&at_risk, scratch).await?;

        let mut parents: Vec<_> = [head].into_iter().chain(tips).cloned().collect();
        if index.as_ref() == Some(&files) && files == self.tree_of(head).await? {
            return self.keep(head, &parents).await;
        }
        if let Some(index) = &index {
            parents.push(self.plain_commit(index, &[], "mission: the index").await?);
        }
        let commit = self.plain_commit(&files, &parents, "mission: saved work").await?;
        Ok(Snapshot { commit, head: head.clone(), index, autostash: None })
    }

    async fn unstage_provided(&self, status: &Status) -> Result<()> {
        self.stage(&Status { staged_provided: status.staged_provided.clone(), ..Status::default() }).await
    }

    /// The tree of the scratch index, with each of `files` read afresh.
    async fn with_content_of(&self, files: &[Vec<u8>], scratch: &Scratch) -> Result<TreeId> {
        let staged = self.write_tree().await?;
        // A new index has no flags and no file times, by which git would take a file for unchanged.
        tokio::fs::remove_file(scratch.index()).await.or_fail(Reason::Storage, "the scratch index")?;
        let settings = [NO_SPARSE_CHECKOUT, NO_SPLIT_INDEX, "core.fsmonitor=false", "core.safecrlf=false"];
        let plainly = |args: &[&'static str]| self.git_with(&settings, args.iter().copied());
        plainly(&["read-tree"]).args([&*staged]).run().await?;
        plainly(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"])
            .input(nul_terminated(files))
            .run()
            .await?;

        // git passes over paths that look like its own. Others may only be spelled differently by the file system.
        let listed = plainly(&["ls-files", "-z"]).bytes().await?;
        let saved: HashSet<_> = fields(&listed).collect();
        let unsaved = files.iter().filter(|path| !saved.contains(&path[..])).map(|path| super::lossy(path));
        let unsaved: Vec<_> = unsaved.filter(|path| path.to_lowercase().contains(".git")).collect();
        if !unsaved.is_empty() {
            let error = Reason::UnsavedWork.because(format!("git cannot save {}", text::list(&unsaved)));
            return Err(error.hint(format!("move or delete that in {}", self.dir.display())));
        }
        self.write_tree().await
    }

    /// Saves the commits and the index that git still has of a worktree whose folder is gone.
    pub async fn snapshot_of_record(
        &self,
        record: &Path,
        tips: &[CommitId],
        scratch: &Scratch,
    ) -> Result<Option<Snapshot>> {
        let git = self.with_work_tree(record, scratch.path());
        let Some(head) = git.resolve("HEAD").await?.or(tips.first().cloned()) else { return Ok(None) };
        let autostash = git.autostash().await?;
        let mut parents =
            [std::slice::from_ref(&head), tips, &git.held_commits().await?, autostash.as_slice()].concat();
        let mut seen = HashSet::new();
        parents.retain(|parent| seen.insert(parent.clone()));
        // An index with a conflict has no tree.
        let index = async { git.on_index_copy(scratch).await?.write_tree().await }.await.ok();
        let head_tree = self.tree_of(&head).await?;
        let Some(index) = index.filter(|index| *index != head_tree) else {
            return Ok(Some(Snapshot { autostash, ..self.keep(&head, &parents).await? }));
        };
        let commit = self.plain_commit(&index, &parents, "mission: saved work").await?;
        Ok(Some(Snapshot { commit, head, index: Some(index), autostash }))
    }

    pub async fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.git(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text().await.map(TreeId)
    }

    /// The files whose edits `git status` does not show, for assume-unchanged or skip-worktree.
    pub async fn overlooked(&self) -> Result<Vec<Vec<u8>>> {
        let listed = self.git(["ls-files", "-z", "-v"]).bytes().await?;
        let root = self.dir.clone();
        blocking(move || {
            let flagged = fields(&listed).filter(|entry| matches!(entry[0], b'S' | b's' | b'h'));
            let present = |path: &&[u8]| root.join(OsStr::from_bytes(path)).is_file();
            Ok(flagged.map(|entry| &entry[2..]).filter(present).map(<[u8]>::to_vec).collect())
        })
        .await
    }

    /// A snapshot that keeps these commits alive, and has no uncommitted files.
    pub async fn keep(&self, head: &CommitId, tips: &[CommitId]) -> Result<Snapshot> {
        let commit = match tips.iter().all(|tip| tip == head) {
            true => head.clone(),
            false => self.plain_commit(&format!("{head}^{{tree}}"), tips, "mission: saved work").await?,
        };
        Ok(Snapshot { commit, head: head.clone(), index: None, autostash: None })
    }

    /// For our own bookkeeping: unsigned, and in our name.
    pub(super) async fn plain_commit(
        &self,
        tree: &str,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        self.as_mission()
            .git(["commit-tree", "--no-gpg-sign", "-m", message, tree])
            .args(parents)
            .text()
            .await
            .map(CommitId)
    }

    /// Puts a snapshot's files and index into this clean worktree.
    pub async fn unpack(&self, snapshot: &Snapshot) -> Result<()> {
        // An edit may lie outside a sparse checkout's cone, so every file is written first.
        self.git(["read-tree", "-u", "--reset", "--no-sparse-checkout", &snapshot.commit]).run().await?;
        let is_sparse = self.is_enabled("core.sparseCheckout").await?;
        if is_sparse {
            self.git(["checkout-index", "--all", "--force", "--ignore-skip-worktree-bits"]).run().await?;
        }
        self.restore_index(snapshot).await?;
        if is_sparse {
            // If this fails, the next command takes touched files for edited ones, which is safe.
            self.git(["update-index", "-q", "--refresh"]).output().await?;
            self.git(["sparse-checkout", "reapply"]).run().await?;
        }
        if let Some(autostash) = &snapshot.autostash {
            self.with_identity().await?.git(["stash", "store", "-m", "autostash", autostash]).run().await?;
        }
        Ok(())
    }

    /// Takes back what was committed since the snapshot, and leaves the files as they are.
    pub async fn uncommit(&self, snapshot: &Snapshot) -> Result<()> {
        self.git(["reset", "-q", "--soft", &snapshot.head]).run().await?;
        self.restore_index(snapshot).await
    }

    async fn restore_index(&self, snapshot: &Snapshot) -> Result<()> {
        self.git(["read-tree", "--reset", snapshot.index.as_deref().unwrap_or(&snapshot.head)]).run().await
    }

    /// Commits that were made in this worktree and that neither HEAD nor a ref reaches, such as work on a detached
    /// HEAD that was since left. They would vanish with the worktree's reflog.
    pub(super) async fn stray_commits(&self) -> Result<Vec<CommitId>> {
        let log = self.git(["rev-list", "--walk-reflogs", "HEAD"]).output().await?;
        // Mostly HEAD holds them all, which is quicker to learn than what every branch holds.
        let beyond_head = self.git(["rev-list", "-1", "--ignore-missing", "--stdin", "--not", "HEAD", "--"]);
        if beyond_head.input(log.stdout.clone()).text().await?.is_empty() {
            return Ok(Vec::new());
        }
        let list = self.git(["rev-list", "--topo-order", "--parents", "--stdin"]);
        let stray = list.args(["--not", "--branches", "--tags", "--remotes"]);
        let listed = stray.input(log.stdout).text().await?;
        let parents: HashSet<_> = listed.lines().flat_map(|line| line.split(' ').skip(1)).collect();
        let tips = listed
            .lines()
            .filter_map(|line| line.split(' ').next())
            .filter(|commit| !parents.contains(commit));
        Ok(tips.map(|commit| CommitId(commit.to_owned())).collect())
    }
}
