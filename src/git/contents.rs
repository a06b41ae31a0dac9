//! Reads files out of commits. git is started only for the objects that git2 cannot see.

use std::path::Path;

use super::{EntryKind, Git, lossy, objects::Objects};
use crate::{
    git::objects::oid,
    model::{
        CommitId, Context, Reason, Result, TreeId,
        concerns::file::{Content, MAX_SIZE},
    },
};

/// The most text that one call keeps in memory.
const MAX_TOTAL: u64 = 128 << 20;

impl Git {
    /// For each blob's id and limit: its size, and its text if that is within the limit.
    pub async fn contents(&self, git_dir: &Path, wanted: Vec<(String, u64)>) -> Result<Vec<Content>> {
        let asked = wanted.clone();
        let known = Objects::read(git_dir, move |objects| {
            let mut room = MAX_TOTAL;
            let read = |(id, limit): &(String, u64)| {
                let content = objects.content(id, room.min(*limit))?;
                room -= content.text.as_ref().map_or(0, |_| content.size);
                Some(content)
            };
            Some(asked.iter().map(read).collect::<Vec<_>>())
        });
        let mut known = known.await?.unwrap_or_default().into_iter();
        let mut contents = Vec::new();
        for (id, limit) in wanted {
            contents.push(match known.next().flatten() {
                Some(content) => content,
                None => self.content(id, limit).await?,
            });
        }
        Ok(contents)
    }

    /// What `look` finds in each of these blobs. Only one at a time is in memory, so their size has no limit.
    pub async fn search<T: Send + 'static>(
        &self,
        git_dir: &Path,
        ids: Vec<String>,
        look: impl Fn(&[u8]) -> T + Clone + Send + 'static,
    ) -> Result<Vec<T>> {
        let (asked, own_look) = (ids.clone(), look.clone());
        let known = Objects::read(git_dir, move |objects| {
            Some(
                asked
                    .iter()
                    .map(|id| Some(own_look(objects.0.find_blob(oid(id)?).ok()?.content())))
                    .collect::<Vec<_>>(),
            )
        });
        let mut known = known.await?.unwrap_or_default().into_iter();
        let mut found = Vec::new();
        for id in ids {
            found.push(match known.next().flatten() {
                Some(result) => result,
                None => look(&self.git(["cat-file", "blob", &id]).bytes().await?),
            });
        }
        Ok(found)
    }

    /// Whether any of the commit's files has this line, or part of a line.
    pub async fn has_text(&self, commit: &CommitId, text: &str) -> Result<bool> {
        let search = self.git(["grep", "-q", "--text", "--fixed-strings", "-f", "-", commit, "--", ":/"]);
        Ok(search.input(text).answer().await?.is_some())
    }

    /// The paths that the commit's `.gitmodules` names.
    pub async fn declared_submodules(&self, commit: &CommitId) -> Result<Vec<String>> {
        let list = self.git([
            "config",
            "-z",
            "--blob",
            &format!("{commit}:.gitmodules"),
            "--get-regexp",
            r"^submodule\..*\.path$",
        ]);
        // It fails if there is no such file.
        let listed = list.text().await.unwrap_or_default();
        Ok(listed.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1.to_owned())).collect())
    }

    /// The path and the blob's id of each of the commit's files.
    pub async fn files_of(&self, git_dir: &Path, commit: &CommitId) -> Result<Vec<(String, String)>> {
        let id = commit.clone();
        if let Some(files) = Objects::read(git_dir, move |objects| objects.files(&id)).await? {
            return Ok(files);
        }
        let files =
            self.entries(commit).await?.into_iter().filter(|entry| entry.kind != EntryKind::Submodule);
        Ok(files.map(|entry| (entry.path.to_string_lossy().into_owned(), entry.object)).collect())
    }

    pub async fn content(&self, id: String, limit: u64) -> Result<Content> {
        let size = self.git(["cat-file", "-s", &id]).text().await?;
        let size = size.parse().or_fail(Reason::GitFailed, "git cat-file")?;
        let text = if size <= limit {
            Some(lossy(&self.git(["cat-file", "blob", &id]).bytes().await?))
        } else {
            None
        };
        Ok(Content { id, size, text })
    }

    /// `None` if the commit has no file there, or one that is too large to read.
    pub async fn file_text(&self, git_dir: &Path, commit: &CommitId, path: &str) -> Result<Option<String>> {
        let place = (commit.clone(), path.to_owned());
        let id = match Objects::read(git_dir, move |objects| objects.file_id(&place.0, &place.1)).await? {
            Some(id) => id,
            None => self.git(["rev-parse", "-q", "--verify", &format!("{commit}:{path}")]).answer().await?,
        };
        let Some(id) = id else { return Ok(None) };
        Ok(self.contents(git_dir, vec![(id, MAX_SIZE)]).await?.pop().and_then(|content| content.text))
    }

    /// Whether `git gc` has spared the commit.
    pub async fn has_object(&self, git_dir: &Path, commit: &CommitId) -> Result<bool> {
        let id = commit.clone();
        let known = Objects::read(git_dir, move |objects| objects.tree_id(&id)).await?;
        Ok(known.is_some() || self.resolve(commit).await?.is_some())
    }

    /// Like `tree_of`, but it starts no process if git2 can read the repository.
    pub async fn tree_in(&self, git_dir: &Path, commit: &CommitId) -> Result<TreeId> {
        let id = commit.clone();
        match Objects::read(git_dir, move |objects| objects.tree_id(&id)).await? {
            Some(tree) => Ok(tree),
            None => self.tree_of(commit).await,
        }
    }

    /// A commit of this tree that is on no branch. The same tree and parent always give the same id.
    pub async fn loose_commit(&self, tree: &TreeId, parent: &CommitId) -> Result<CommitId> {
        let date = "@0 +0000";
        let timeless = self.with("GIT_AUTHOR_DATE", date).with("GIT_COMMITTER_DATE", date);
        timeless.plain_commit(tree, std::slice::from_ref(parent), "mission: uncommitted work").await
    }
}
