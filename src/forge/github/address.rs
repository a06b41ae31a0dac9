//! Reads repositories and pull requests out of URLs.

use crate::{
    git::remote::Remotes,
    model::{Reason, Result, refuse},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repository {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl Repository {
    /// `None` for a URL that no GitHub repository has, such as a path.
    pub fn at(url: &str) -> Option<Self> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let (owner, name) = path.trim_matches('/').split_once('/')?;
        let host = authority.rsplit('@').next()?;
        let is_whole = !host.is_empty() && !name.contains('/');
        let name = name.strip_suffix(".git").unwrap_or(name);
        is_whole.then(|| Self { host: host.to_owned(), owner: owner.to_owned(), name: name.to_owned() })
    }

    /// A pull request's repository and number.
    pub fn of_pull_request(url: &str) -> Result<(Self, u32)> {
        let parts = url
            .rsplit_once("/pull/")
            .and_then(|(home, number)| Some((Self::at(home)?, number.parse().ok()?)));
        parts.ok_or_else(|| Reason::GhFailed.because(format!("{url} is not the URL of a pull request")))
    }

    fn is(&self, owner: &str, name: &str) -> bool {
        self.owner.eq_ignore_ascii_case(owner) && self.name.eq_ignore_ascii_case(name)
    }
}

/// The remote for a fork, or else its URL in the manner of the base's.
pub fn remote_for(remotes: &Remotes, base: &str, owner: &str, name: &str) -> Result<String> {
    let repository = |remote: &str| remotes.setting(remote, "url").and_then(Repository::at);
    if let Some(remote) =
        remotes.names().find(|remote| repository(remote).is_some_and(|it| it.is(owner, name)))
    {
        return Ok(remote.to_owned());
    }
    let url = remotes.setting(base, "url").unwrap_or_default();
    match repository(base).and_then(|base| url.rsplit_once(&format!("{}/{}", base.owner, base.name))) {
        Some((before, after)) => Ok(format!("{before}{owner}/{name}{after}")),
        None => refuse!(GitFailed, "no remote is the fork {owner}/{name}; add one with `git remote add`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_url_gives_the_repository_and_a_path_gives_none() {
        let expected = Repository { host: "host".into(), owner: "me".into(), name: "app".into() };
        for url in [
            "https://host/me/app",
            "https://u:p@host/me/app.git/",
            "git@host:me/app.git",
            "ssh://git@host/me/app",
        ] {
            assert_eq!(Repository::at(url).as_ref(), Some(&expected), "{url}");
        }
        assert_eq!(["../me/app.git", "/me/app", "file:///me/app"].map(Repository::at), [None, None, None]);
        assert_eq!(Repository::of_pull_request("https://host/me/app/pull/7").unwrap(), (expected, 7));
    }
}
