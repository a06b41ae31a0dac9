//! Fills a worktree's submodules from those of the user's checkout.
//!
//! Each becomes a local clone, which shares its objects with the checkout's by hard links. Nothing is
//! written to the repository's config.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Git, NO_HOOKS, fields, lossy};
use crate::model::{CommitId, Context, Reason, Result};

const LOCAL: &[&str] = &["protocol.file.allow=always", NO_HOOKS];
const FETCH_LIMIT: Duration = Duration::from_mins(2);

/// A submodule's place, and the commit that the index has for it.
#[derive(PartialEq)]
pub struct Gitlink {
    pub path: PathBuf,
    commit: CommitId,
}

/// The submodules at every depth, by their paths from the worktree's root.
#[derive(Default)]
pub struct Submodules {
    pub filled: Vec<PathBuf>,
    /// Why one could not be brought to its commit.
    pub faults: Vec<String>,
}

impl Submodules {
    fn add(&mut self, link: &Gitlink, inner: Result<Self>) {
        match inner {
            Ok(inner) => {
                self.filled.push(link.path.clone());
                self.filled.extend(inner.filled.iter().map(|path| link.path.join(path)));
                self.faults.extend(inner.faults);
            }
            Err(error) => {
                self.faults.push(format!("cannot check out the submodule {}: {error}", link.path.display()));
            }
        }
    }
}

impl Git {
    /// Every submodule in the index. Unlike `gitlinks`, it includes those in conflict, and needs no `.gitmodules`.
    pub(super) async fn submodule_paths(&self) -> Result<Vec<Vec<u8>>> {
        let staged = self.git(["ls-files", "-z", "--stage"]).bytes().await?;
        let links = fields(&staged).filter(|entry| entry.starts_with(b"160000 "));
        Ok(links
            .filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1))
            .map(<[u8]>::to_vec)
            .collect())
    }

    pub async fn gitlinks(&self) -> Result<Vec<Gitlink>> {
        if !self.dir.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let staged = self.git(["ls-files", "-z", "--stage"]).bytes().await?;
        let parse = |entry: &[u8]| {
            let (commit, rest) = entry.strip_prefix(b"160000 ")?.split_at_checked(40)?;
            // One that is in conflict has other stages than 0.
            let path = OsStr::from_bytes(rest.strip_prefix(b" 0\t")?).into();
            Some(Gitlink { path, commit: CommitId(lossy(commit)) })
        };
        Ok(fields(&staged).filter_map(parse).collect())
    }

    /// Brings a job's submodules to the commits that its index has now. One that is not where the
    /// index had it `before` has been moved by the agent, and stays.
    pub async fn follow_submodules(&self, checkout: &Path, before: &[Gitlink]) -> Result<Submodules> {
        let mut submodules = Submodules::default();
        for link in self.gitlinks().await?.iter().filter(|link| !before.contains(link)) {
            let inner = self.within(&self.dir.join(&link.path));
            let twin = checkout.join(&link.path);
            let follows = match inner.is_repository() {
                true => {
                    let head = inner.resolve("HEAD").await?;
                    before.iter().any(|old| old.path == link.path && Some(&old.commit) == head.as_ref())
                }
                // A sparse checkout leaves some out.
                false => inner.dir.is_dir() && twin.join(".git").exists(),
            };
            if follows {
                let followed = async {
                    let deeper = inner.gitlinks().await?;
                    inner.check_out_from(&twin, &link.commit, &[]).await?;
                    Box::pin(inner.follow_submodules(&twin, &deeper)).await
                };
                submodules.add(link, followed.await);
            }
        }
        Ok(submodules)
    }

    /// Makes each of a slot's submodules hold exactly its commit, and the paths that `keep` names.
    /// One that cannot is left empty.
    pub async fn reset_submodules(&self, checkout: &Path, keep: &[String]) -> Result<Submodules> {
        let mut submodules = Submodules::default();
        for link in &self.gitlinks().await? {
            let inner = self.within(&self.dir.join(&link.path));
            let twin = checkout.join(&link.path);
            if !inner.is_repository() {
                inner.empty_folder().await?;
                if !twin.join(".git").exists() {
                    continue;
                }
            }
            let keep = seen_from(&link.path, keep);
            let reset = async {
                inner.check_out_from(&twin, &link.commit, &["--force"]).await?;
                inner.clean_all_but(&keep).await?;
                Box::pin(inner.reset_submodules(&twin, &keep)).await
            };
            let reset = reset.await;
            if reset.is_err() {
                inner.empty_folder().await?;
            }
            submodules.add(link, reset);
        }
        Ok(submodules)
    }

    fn is_repository(&self) -> bool {
        self.dir.join(".git").exists()
    }

    async fn empty_folder(&self) -> Result<()> {
        Self::delete_files(&self.dir).await?;
        tokio::fs::create_dir_all(&self.dir).await.or_fail(Reason::Storage, self.dir.display())
    }

    /// Checks out `commit` in this submodule, with objects from `twin`, the checkout's own copy of it.
    async fn check_out_from(&self, twin: &Path, commit: &CommitId, flags: &[&str]) -> Result<()> {
        if !self.is_repository() {
            let clone = ["clone", "-q", "--no-checkout", "--origin", "origin", "--"];
            self.git_with(LOCAL, clone).args([twin, Path::new(".")]).run().await?;
            // An agent's push must go where the user's would, and not into the user's checkout.
            match self.within(twin).git(["config", "remote.origin.url"]).answer().await? {
                Some(url) => self.git(["config", "--", "remote.origin.url", &url]).run().await?,
                None => self.git(["config", "remote.origin.pushurl", "no-remote"]).run().await?,
            }
        }
        if self.resolve(commit).await?.is_none() {
            let fetch = ["fetch", "-q", "--no-recurse-submodules", "--"];
            let nearby = self.git_with(LOCAL, fetch).args([twin]).args([&**commit]).run().await;
            // A job may have moved the submodule to a commit that the checkout has not fetched.
            if nearby.is_err() {
                self.git(fetch).args(["origin", commit]).limit(FETCH_LIMIT).run().await?;
            }
        }
        let checkout = ["checkout", "-q", "--detach", "--no-recurse-submodules"];
        self.git_with(LOCAL, checkout).args(flags).args([&**commit]).run().await
    }
}

/// Gitignore patterns from a worktree's root, as they read inside one of its submodules.
fn seen_from(submodule: &Path, patterns: &[String]) -> Vec<String> {
    let prefix = format!("{}/", submodule.display());
    let inside = |pattern: &String| match pattern.trim_start_matches('/').strip_prefix(&prefix) {
        Some(rest) => Some(format!("/{rest}")),
        None => {
            let name = pattern.trim_start_matches('!').trim_end_matches('/');
            let matches_at_any_depth = name.starts_with("**/") || !name.contains('/');
            matches_at_any_depth.then(|| pattern.clone())
        }
    };
    patterns.iter().filter_map(inside).collect()
}
