//! Pull requests, through the `gh` program.

use std::{path::Path, time::Duration};

use serde::Deserialize;

use crate::{
    model::{
        env::Env,
        error::{Context, Reason, Result},
        id::Branch,
        pull_request::{Checks, Facts},
    },
    process::{self, Program},
    refuse,
};

/// Where GitHub looks for a repository's template, in any letter case.
pub const TEMPLATES: [&str; 3] =
    [".github/pull_request_template.md", "pull_request_template.md", "docs/pull_request_template.md"];

/// GitHub refuses a body of over 65,536 characters.
const MAX_BODY: usize = 65_000;

pub struct Forge<'a> {
    pub dir: &'a Path,
    pub env: &'a Env,
}

pub struct Proposal<'a> {
    pub head: &'a Branch,
    /// `None`: the repository's default branch.
    pub base: Option<&'a Branch>,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

impl Forge<'_> {
    pub fn is_installed(&self) -> bool {
        process::find("gh", self.env, self.dir).is_some()
    }

    pub fn require(&self) -> Result<()> {
        if !self.is_installed() {
            let error =
                Reason::GhFailed.because("pull requests need the GitHub CLI, and `gh` is not on PATH");
            return Err(error.hint("install it, and run `gh auth login`"));
        }
        Ok(())
    }

    fn gh(&self, verb: &str) -> Program {
        let mut gh =
            Program::new("gh", self.env, Reason::GhFailed).label(format!("gh pr {verb}")).args(["pr", verb]);
        gh.command.current_dir(self.dir).env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        gh.env("GH_PROMPT_DISABLED", "1").env("NO_COLOR", "1").limit(Duration::from_mins(2))
    }

    /// The URL of the open pull request from this branch.
    pub async fn find(&self, head: &Branch) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Listed {
            url: String,
        }
        let listed =
            self.gh("list").args(["--head", head, "--state", "open", "--json", "url"]).bytes().await?;
        let listed: Vec<Listed> = serde_json::from_slice(&listed)
            .or_fail(Reason::GhFailed, "`gh pr list` gave a malformed reply")?;
        Ok(listed.into_iter().next().map(|found| found.url))
    }

    /// Returns the URL. If creating fails because the pull request exists, it is that one's.
    pub async fn create(&self, proposal: &Proposal<'_>) -> Result<String> {
        let body = &proposal.body[..proposal.body.floor_char_boundary(MAX_BODY)];
        let create =
            self.gh("create").args(["--head", proposal.head, "--title", proposal.title, "--body", body]);
        let create = create
            .args(proposal.base.iter().flat_map(|base| ["--base", base]))
            .args(proposal.draft.then_some("--draft"));
        let url = create.text().await.and_then(|said| {
            match said.lines().map(str::trim).rfind(|line| line.starts_with("http")) {
                Some(url) => Ok(url.to_owned()),
                None => refuse!(GhFailed, "`gh pr create` printed no URL: {said:?}"),
            }
        });
        match url {
            Ok(url) => Ok(url),
            // The first error says more than that of the look-up would.
            Err(error) => self.find(proposal.head).await.ok().flatten().ok_or(error),
        }
    }

    pub async fn facts(&self, url: &str) -> Result<Facts> {
        let fields = "state,headRefOid,isDraft,mergeable,mergeStateStatus,statusCheckRollup,reviewDecision";
        let said = self.gh("view").args([url, "--json", fields]).bytes().await?;
        let view: View =
            serde_json::from_slice(&said).or_fail(Reason::GhFailed, "`gh pr view` gave a malformed reply")?;
        Ok(Facts {
            state: view.state,
            head: view.head_ref_oid,
            draft: view.is_draft,
            mergeable: view.mergeable,
            merge_state: view.merge_state_status,
            checks: view
                .status_check_rollup
                .iter()
                .flatten()
                .map(Check::outcome)
                .max()
                .unwrap_or(Checks::None),
            review: view.review_decision.unwrap_or_default(),
        })
    }
}

/// The last two may be null, but not missing: a reply that is silent on checks is no proof of none.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct View {
    state: String,
    head_ref_oid: String,
    is_draft: bool,
    mergeable: String,
    merge_state_status: String,
    #[serde(deserialize_with = "Option::deserialize")]
    status_check_rollup: Option<Vec<Check>>,
    #[serde(deserialize_with = "Option::deserialize")]
    review_decision: Option<String>,
}

/// A check run has a `conclusion` once it is complete; a commit status has a `state`.
#[derive(Deserialize)]
struct Check {
    conclusion: Option<String>,
    state: Option<String>,
}

impl Check {
    fn outcome(&self) -> Checks {
        match self.conclusion.as_deref().or(self.state.as_deref()) {
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => Checks::Passing,
            Some("FAILURE" | "ERROR" | "TIMED_OUT" | "CANCELLED" | "ACTION_REQUIRED" | "STARTUP_FAILURE") => {
                Checks::Failing
            }
            _ => Checks::Pending,
        }
    }
}
