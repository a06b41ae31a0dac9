//! Remotes: which one a branch goes to, and fetching and pushing.

use std::{path::Path, time::Duration};

use super::Git;
use crate::{
    model::{Branch, CommitId, Error, Reason, RemoteBranch, Result},
    system::network::patiently,
};

const NETWORK: Duration = Duration::from_mins(10);
const ORIGIN: &str = "origin";

/// The settings about remotes, as pairs of key and value in git's order.
pub struct Remotes(Vec<(String, String)>);

impl Remotes {
    /// The last value counts.
    fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(known, _)| known == key).map(|(_, value)| &**value)
    }

    /// `key` is in lower case.
    pub fn setting(&self, remote: &str, key: &str) -> Option<&str> {
        self.get(&format!("remote.{remote}.{key}"))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url"))
    }

    /// Where a push to the remote goes. git takes a URL in place of a name too.
    pub fn push_url<'a>(&'a self, remote: &'a str) -> &'a str {
        self.setting(remote, "pushurl").or(self.setting(remote, "url")).unwrap_or(remote)
    }

    /// Where `git push` would put the branch.
    pub fn push_destination(&self, branch: &Branch) -> Result<RemoteBranch> {
        let upstream = self.get(&format!("branch.{branch}.remote")).filter(|remote| *remote != ".");
        let chosen =
            self.get(&format!("branch.{branch}.pushremote")).or(self.get("remote.pushdefault")).or(upstream);
        let names: Vec<_> = self.names().collect();
        let remote = match (chosen, &names[..]) {
            (Some(remote), _) | (None, &[remote]) => remote,
            _ if names.contains(&ORIGIN) => ORIGIN,
            _ => return Err(no_origin()),
        };
        Ok(RemoteBranch { remote: remote.to_owned(), branch: branch.clone() })
    }
}

pub fn no_origin() -> Error {
    Reason::GitFailed
        .because("this repository has no remote named origin")
        .hint("add one with `git remote add origin URL`")
}

/// A remote's URL may be a path from the checkout. So all but `push` are for a `Git` that runs there.
impl Git {
    pub async fn remotes(&self) -> Result<Remotes> {
        let keys = r"^(remote\.|branch\..*\.(push)?remote$|checkout\.defaultremote$)";
        self.settings_matching(keys).await.map(Remotes)
    }

    pub async fn fetch_origin(&self) -> Result<()> {
        if !self.remotes().await?.names().any(|name| name == ORIGIN) {
            return Err(no_origin());
        }
        patiently(|| self.git(["fetch", "-q", "--no-write-fetch-head", ORIGIN]).limit(NETWORK).run()).await
    }

    /// The branch that this one follows on a remote, and where that was at the last fetch or push. Without a
    /// setting, it is the one of the same name on `upstream` or `origin`.
    pub async fn upstream_of(&self, branch: &Branch) -> Result<Option<(String, CommitId)>> {
        let usual = ["upstream", ORIGIN].map(|remote| format!("refs/remotes/{remote}/{branch}"));
        let list =
            self.git(["for-each-ref", "--format=%(refname) %(objectname) %(upstream)", &branch.full()]);
        let listed = list.args(&usual).text().await?;
        let row_of = |name: &str| {
            listed.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_once(' '))
        };
        let configured = row_of(&branch.full())
            .map(|(_, upstream)| upstream)
            .filter(|name| name.starts_with("refs/remotes/"));
        let Some(name) = configured.or(usual.iter().map(String::as_str).find(|name| row_of(name).is_some()))
        else {
            return Ok(None);
        };
        let commit = match row_of(name) {
            Some((commit, _)) => Some(CommitId(commit.to_owned())),
            None => self.resolve(name).await?,
        };
        Ok(commit.map(|commit| (name.trim_start_matches("refs/remotes/").to_owned(), commit)))
    }

    /// The branches that a remote has now, of those that match the pattern.
    pub async fn list_remote(&self, remote: &str, pattern: &str) -> Result<Vec<(Branch, CommitId)>> {
        let pattern = format!("refs/heads/{pattern}");
        let listed =
            patiently(|| self.git(["ls-remote", "--end-of-options", remote, &pattern]).limit(NETWORK).text())
                .await?;
        let branches = listed.lines().filter_map(|line| line.split_once("\trefs/heads/"));
        Ok(branches.map(|(commit, name)| (Branch(name.to_owned()), CommitId(commit.to_owned()))).collect())
    }

    /// Where the remote has the branch now.
    pub async fn remote_tip(&self, of: &RemoteBranch) -> Result<Option<CommitId>> {
        let listed = self.list_remote(&of.remote, &of.branch).await?;
        Ok(listed.into_iter().find(|(branch, _)| *branch == of.branch).map(|(_, tip)| tip))
    }

    /// Fetches the branch, and returns its tip. `None` if the remote has no such branch.
    pub async fn fetch_branch(&self, from: &RemoteBranch) -> Result<Option<CommitId>> {
        let Some(tip) = self.remote_tip(from).await? else { return Ok(None) };
        if self.resolve(&from.tracking_ref()).await?.as_ref() != Some(&tip) {
            self.fetch(&from.remote, &from.branch.full()).await?;
        }
        Ok(Some(tip))
    }

    /// The same for a branch that we push to, which may have a URL of its own for that.
    pub async fn fetch_pushed(&self, from: &RemoteBranch) -> Result<Option<CommitId>> {
        let remotes = self.remotes().await?;
        let remote = remotes.setting(&from.remote, "pushurl").unwrap_or(&from.remote).to_owned();
        self.fetch_branch(&RemoteBranch { remote, branch: from.branch.clone() }).await
    }

    /// Fetches a ref or a commit.
    pub async fn fetch(&self, remote: &str, what: &str) -> Result<()> {
        let quietly = ["fetch", "-q", "--no-write-fetch-head", "--no-tags", "--no-recurse-submodules"];
        patiently(|| self.git(quietly).args(["--end-of-options", remote, what]).limit(NETWORK).run()).await
    }

    /// Pushes exactly `commit`. It replaces nothing on the remote but `replacing`.
    pub async fn push(
        &self,
        checkout: &Path,
        to: &RemoteBranch,
        commit: &CommitId,
        replacing: Option<&CommitId>,
    ) -> Result<()> {
        let remotes = self.remotes().await?;
        let url = remotes.push_url(&to.remote);
        let from_checkout = format!("url.{}.insteadOf={url}", checkout.join(url).display());
        let is_relative = Path::new(url).is_relative() && !url.contains(':');
        let settings = is_relative.then_some(from_checkout.as_str());
        let lease = replacing.map(|old| format!("--force-with-lease={}:{old}", to.branch.full()));
        let push = || {
            self.git_with(settings.as_slice(), ["push", "-q"])
                .args(&lease)
                .args(["--end-of-options", &to.remote, &format!("{commit}:{}", to.branch.full())])
                .interrupted_by(self.interrupt.clone())
                .limit(NETWORK)
                .run()
        };
        patiently(push).await
    }

    /// The remote branch that `git switch NAME` would start from, if NAME means nothing here.
    pub async fn only_on_remote(&self, name: &str) -> Result<Option<RemoteBranch>> {
        if self.resolve(name).await?.is_some() {
            return Ok(None);
        }
        let remotes = self.remotes().await?;
        let mut found = Vec::new();
        for remote in remotes.names() {
            let candidate = RemoteBranch { remote: remote.to_owned(), branch: Branch(name.to_owned()) };
            if self.resolve(&candidate.tracking_ref()).await?.is_some() && !found.contains(&candidate) {
                found.push(candidate);
            }
        }
        if found.len() <= 1 {
            return Ok(found.pop());
        }
        let names: Vec<_> = found.iter().map(ToString::to_string).collect();
        let preferred =
            found.into_iter().find(|one| Some(&*one.remote) == remotes.get("checkout.defaultremote"));
        preferred.map(Some).ok_or_else(|| {
            let error = Reason::BadRequest.because(format!("{name} could be {}", names.join(" or ")));
            error.hint(format!("run `git branch --track {name} {}`, or set checkout.defaultRemote", names[0]))
        })
    }

    /// Makes a local branch for a name that is only on a remote, as `git switch` does.
    pub async fn track_if_remote(&self, name: &str) -> Result<()> {
        let Some(upstream) = self.only_on_remote(name).await? else { return Ok(()) };
        self.git(["branch", "-q", "--track", "--end-of-options", name, &upstream.tracking_ref()]).run().await
    }
}
