//! GitHub, through the `gh` program: finding and opening pull requests.

mod address;
mod api;
mod checks;
mod comments;
mod issues;
mod merge;
mod poll;
mod rules;

use std::{path::Path, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};

use self::address::Repository;
use super::{Described, NewPullRequest};
use crate::{
    git::remote::{Remotes, no_origin},
    model::{Branch, Context, Env, Reason, RemoteBranch, Result, refuse, text},
    system::{Program, network::patiently, process},
};

/// Where GitHub looks for a repository's template, in any letter case.
pub const TEMPLATES: [&str; 3] =
    [".github/pull_request_template.md", "pull_request_template.md", "docs/pull_request_template.md"];

/// GitHub refuses a body of over 65,536 characters.
const MAX_BODY: usize = 65_000;

/// `gh repo set-default` writes this key. Its value is "base" for the remote's own repository.
const CHOSEN: &str = "gh-resolved";

pub struct Forge<'a> {
    pub(super) dir: &'a Path,
    pub(super) env: &'a Env,
}

#[derive(Deserialize)]
struct Account {
    login: String,
}

impl Forge<'_> {
    /// The program that people need for this forge.
    pub const PROGRAM: &'static str = "gh";

    pub fn is_installed(&self) -> bool {
        process::find(Self::PROGRAM, self.env, self.dir).is_some()
    }

    pub fn require(&self) -> Result<()> {
        if !self.is_installed() {
            let error = Reason::GhFailed
                .because("pull requests and issues need the GitHub CLI, and `gh` is not on PATH");
            return Err(error.hint("install it, and run `gh auth login`"));
        }
        Ok(())
    }

    fn gh(&self, command: [&str; 2]) -> Program {
        let label = format!("gh {}", command.join(" "));
        let mut gh = Program::new(Self::PROGRAM, self.env, Reason::GhFailed).label(label).args(command);
        gh.command.current_dir(self.dir).env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        gh.env("GH_PROMPT_DISABLED", "1").env("NO_COLOR", "1").limit(Duration::from_mins(2))
    }

    async fn json<T: DeserializeOwned>(&self, command: [&str; 2], args: &[&str], fields: &str) -> Result<T> {
        self.require()?;
        let said = patiently(|| self.gh(command).args(args).args(["--json", fields]).bytes()).await?;
        let trouble = format!("`gh {}` gave a malformed reply", command.join(" "));
        serde_json::from_slice(&said).or_fail(Reason::GhFailed, trouble)
    }

    /// The branch on the remote that `gh` opens pull requests on. This is gh's own order of preference.
    pub fn base(remotes: &Remotes, branch: &Branch) -> Result<RemoteBranch> {
        let rank = |name: &&str| {
            let by_name = ["upstream", "github", "origin"].iter().position(|known| known == name);
            (remotes.setting(name, CHOSEN).is_none(), by_name.unwrap_or(usize::MAX))
        };
        let remote = remotes.names().min_by_key(rank).ok_or_else(no_origin)?;
        Ok(RemoteBranch { remote: remote.to_owned(), branch: branch.clone() })
    }

    /// The owner of the fork that holds `head`. `None` if that is in the pull request's own repository.
    fn fork_owner(remotes: &Remotes, head: &RemoteBranch) -> Result<Option<String>> {
        let base = Self::base(remotes, &head.branch)?.remote;
        let base_owner = match remotes.setting(&base, CHOSEN).and_then(|chosen| chosen.rsplit('/').nth(1)) {
            Some(owner) => Some(owner.to_owned()),
            None => remotes.setting(&base, "url").and_then(Repository::at).map(|base| base.owner),
        };
        let urls = [remotes.push_url(&head.remote)].into_iter().chain(remotes.setting(&head.remote, "url"));
        let owner = urls.filter_map(Repository::at).map(|fork| fork.owner).next();
        Ok(owner.filter(|owner| base_owner.is_none_or(|base| !base.eq_ignore_ascii_case(owner))))
    }

    /// The URL of the open pull request from this branch. A branch of the same name in another fork does not count.
    pub async fn find(&self, remotes: &Remotes, head: &RemoteBranch) -> Result<Option<String>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            url: String,
            is_cross_repository: bool,
            head_repository_owner: Option<Account>,
        }
        let fork_owner = Self::fork_owner(remotes, head)?;
        let is_ours = |listed: &Listed| match (&fork_owner, &listed.head_repository_owner) {
            (None, _) => !listed.is_cross_repository,
            (Some(ours), theirs) => {
                theirs.as_ref().is_some_and(|theirs| theirs.login.eq_ignore_ascii_case(ours))
            }
        };
        let args = ["--head", &head.branch, "--state", "open", "--limit", "1000"];
        let listed: Vec<Listed> =
            self.json(["pr", "list"], &args, "url,isCrossRepository,headRepositoryOwner").await?;
        Ok(listed.into_iter().find(is_ours).map(|found| found.url))
    }

    /// Returns the URL of the new pull request, or of the one that is already open from this branch.
    pub async fn create(&self, remotes: &Remotes, new: &NewPullRequest<'_>) -> Result<String> {
        patiently(|| self.create_once(remotes, new)).await
    }

    /// GitHub refuses a second one from the same branch, so a try whose answer was lost does no harm.
    async fn create_once(&self, remotes: &Remotes, new: &NewPullRequest<'_>) -> Result<String> {
        let head = match Self::fork_owner(remotes, new.head)? {
            Some(owner) => format!("{owner}:{}", new.head.branch),
            None => new.head.branch.to_string(),
        };
        let body = text::start(new.body, MAX_BODY);
        let create = self
            .gh(["pr", "create"])
            .args(["--head", &head, "--title", new.title, "--body", body])
            .args(new.base.iter().flat_map(|base| ["--base", base]))
            .args(new.draft.then_some("--draft"));
        let url = create.text().await.and_then(|said| {
            match said.lines().map(str::trim).rfind(|line| line.starts_with("http")) {
                Some(url) => Ok(url.to_owned()),
                None => refuse!(GhFailed, "`gh pr create` printed no URL: {said:?}"),
            }
        });
        let Err(error) = url else { return url };
        // The first error says more than that of the look-up would.
        match self.find(remotes, new.head).await {
            Err(outage) if outage.is_passing => Err(outage),
            found => found.ok().flatten().ok_or(error),
        }
    }

    /// `name` is a number or a URL. A pull request that has ended is refused.
    pub async fn describe(&self, remotes: &Remotes, name: &str) -> Result<Described> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct View {
            url: String,
            title: String,
            state: String,
            base_ref_name: String,
            head_ref_name: String,
            is_cross_repository: bool,
            head_repository_owner: Option<Account>,
            head_repository: Option<Named>,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let fields =
            "url,title,state,baseRefName,headRefName,isCrossRepository,headRepositoryOwner,headRepository";
        let view: View = self.json(["pr", "view"], &[name], fields).await?;
        if view.state != "OPEN" {
            refuse!(WrongState, "the pull request {} is {}", view.url, view.state.to_lowercase());
        }
        let base = Self::base(remotes, &Branch(view.base_ref_name))?;
        let remote = match (view.head_repository_owner, view.head_repository) {
            _ if !view.is_cross_repository => base.remote.clone(),
            (Some(owner), Some(fork)) => {
                address::remote_for(remotes, &base.remote, &owner.login, &fork.name)?
            }
            _ => refuse!(WrongState, "the fork that the pull request {} came from is gone", view.url),
        };
        let head = RemoteBranch { remote, branch: Branch(view.head_ref_name) };
        Ok(Described { url: view.url, title: view.title, base, head })
    }
}
