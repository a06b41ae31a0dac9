//! The forge that hosts a repository's pull requests and issues.
//!
//! These types are all that the rest of mission knows of it. GitHub's own words stay in `github/`.

mod github;

use std::time::Duration;

pub use github::{Forge, TEMPLATES};

use crate::{
    git::Git,
    model::{Branch, Error, RemoteBranch, pull_request::feedback::FailedCheck},
};

/// The forge of the repository that `git` is in. It is reached with the same environment.
pub fn of(git: &Git) -> Forge<'_> {
    Forge { dir: git.dir(), env: git.env() }
}

pub struct NewPullRequest<'a> {
    pub head: &'a RemoteBranch,
    /// `None`: the repository's default branch.
    pub base: Option<&'a Branch>,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

/// An open pull request that someone has named.
pub struct Described {
    pub url: String,
    pub title: String,
    pub base: RemoteBranch,
    pub head: RemoteBranch,
}

/// Why a pull request has left the merge queue without merging.
pub enum DropOut {
    Failed(FailedCheck),
    /// A person has taken it out.
    Removed,
}

/// Why the forge did not answer a poll.
#[derive(Clone)]
pub struct Refusal {
    pub error: Error,
    /// At a rate limit: how long the forge wants to be left alone.
    pub pause: Option<Duration>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, pause: None }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}
