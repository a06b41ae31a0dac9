//! Reads commits' messages, and has the repository's hook judge new ones.

use std::path::Path;

use super::Git;
use crate::model::{
    CommitId, CommitMessage, Context, Failure, OwnWork, Point, Reason, Result, TreeId, job::OwnMessage,
};

pub struct OwnCommit {
    pub id: CommitId,
    /// `None` for the first commit of a history.
    pub parent: Option<CommitId>,
    is_merge: bool,
    /// git's variables for the author's name, address and date.
    pub author: [(&'static str, String); 3],
    pub message: String,
}

impl Git {
    /// Oldest first, without merges.
    pub async fn own_commits(&self, work: &OwnWork) -> Result<Vec<OwnCommit>> {
        if work.is_empty() {
            return Ok(Vec::new());
        }
        // `--topo-order` reads the whole history unless there is a commit-graph, and only merges call for it.
        let commits = self.list_commits(work, &[]).await?;
        if commits.iter().all(|commit| !commit.is_merge) {
            return Ok(commits);
        }
        self.list_commits(work, &["--topo-order", "--no-merges"]).await
    }

    async fn list_commits(&self, work: &OwnWork, options: &[&str]) -> Result<Vec<OwnCommit>> {
        let format = "--format=%H%x00%P%x00%an%x00%ae%x00%aI%x00%B%x00";
        let list = self.git(["rev-list", "--reverse", "--no-commit-header", "--encoding=UTF-8", format]);
        let bases = work.bases.iter().map(|base| &**base);
        let listed = list.args(options).args([&work.head, "--not"]).args(bases).text().await?;
        let fields: Vec<_> = listed.split('\0').collect();
        let commit = |&[id, parents, name, email, date, message]: &[&str; 6]| OwnCommit {
            id: CommitId(id.trim().to_owned()),
            parent: parents.split_whitespace().next().map(|parent| CommitId(parent.to_owned())),
            is_merge: parents.contains(' '),
            author: [("GIT_AUTHOR_NAME", name), ("GIT_AUTHOR_EMAIL", email), ("GIT_AUTHOR_DATE", date)]
                .map(|(key, value)| (key, value.to_owned())),
            message: message.to_owned(),
        };
        Ok(fields.as_chunks().0.iter().map(commit).collect())
    }

    pub async fn own_messages(&self, work: &OwnWork) -> Result<Vec<OwnMessage>> {
        let commits = self.own_commits(work).await?;
        let read = |commit: &OwnCommit| {
            let [(_, name), (_, address), _] = &commit.author;
            OwnMessage {
                commit: commit.id.clone(),
                author: format!("{name} <{address}>"),
                message: CommitMessage::parse(&commit.message),
            }
        };
        Ok(commits.iter().map(read).collect())
    }

    /// The number of parents and the subject of each of the latest commits on the branch that is checked out.
    pub async fn latest_commits(&self) -> Result<Vec<(usize, String)>> {
        let args =
            ["rev-list", "--first-parent", "--max-count=50", "--no-commit-header", "--format=%P%x00%s"];
        let listed = self.git(args).args(["--ignore-missing", "HEAD", "--"]).text().await?;
        let commits = listed.lines().filter_map(|line| line.split_once('\0'));
        Ok(commits
            .map(|(parents, subject)| (parents.split_whitespace().count(), subject.to_owned()))
            .collect())
    }

    /// The commit and its first parents, newest first, each with its subject.
    pub async fn first_parents(&self, commit: &CommitId, count: usize) -> Result<Vec<(Point, String)>> {
        let args =
            ["rev-list", "--first-parent", "--no-commit-header", "--encoding=UTF-8", "--format=%H %T %s"];
        let listed = self.git(args).args([&format!("--max-count={count}"), &**commit, "--"]).text().await?;
        let read = |line: &str| {
            let mut fields = line.splitn(3, ' ').map(str::to_owned);
            Some((
                Point { commit: CommitId(fields.next()?), tree: TreeId(fields.next()?) },
                fields.next().unwrap_or_default(),
            ))
        };
        Ok(listed.lines().filter_map(read).collect())
    }

    /// Runs the commit-msg hook, if there is one. Returns the message as the hook has left it, or its refusal.
    pub async fn judge_message(&self, message: &str, scratch: &Path) -> Result<Result<String, Failure>> {
        let trouble = "cannot hand a message to the commit-msg hook";
        // A hook in the sandbox cannot see our folders.
        let folder = if self.is_confined() { self.own_git_dir().await? } else { scratch.to_owned() };
        let file = tempfile::NamedTempFile::new_in(folder).or_fail(Reason::Storage, trouble)?;
        tokio::fs::write(&file, format!("{message}\n")).await.or_fail(Reason::Storage, trouble)?;
        let hook = self.git(["hook", "run", "--ignore-missing", "commit-msg", "--"]).args([file.path()]);
        let output = hook.interrupted_by(self.interrupt.clone()).output().await?;
        if !output.status.success() {
            let complaint = super::lossy(&[output.stdout, output.stderr].concat());
            return Ok(Err(Failure::refused_message(message.lines().next().unwrap_or_default(), &complaint)));
        }
        Ok(Ok(super::lossy(&tokio::fs::read(&file).await.or_fail(Reason::Storage, trouble)?)))
    }
}
