//! Reads the state and the checks of many pull requests in one query, and the log of a check that failed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{
    Forge,
    address::Repository,
    api::{PAGE_INFO, Page},
};
use crate::{
    forge::{PollResult, Refusal},
    model::{
        Branch, CommitId, Result,
        pull_request::{Approval, Checks, Facts, ForgeWords, Mergeability, Status, feedback::FailedCheck},
        test_log::TestLog,
        text,
    },
};

/// GitHub ends a query that takes over ten seconds.
const PER_QUERY: usize = 25;

const CHECK: &str = "
    ... on CheckRun {
        databaseId name conclusion detailsUrl title summary
        checkSuite { app { slug } workflowRun { event workflow { name } } }
    }
    ... on StatusContext { context state targetUrl description }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    state: String,
    is_draft: bool,
    head_ref_oid: CommitId,
    base_ref_name: Branch,
    mergeable: String,
    merge_state_status: String,
    merge_commit: Option<Commit>,
    updated_at: String,
    total_comments_count: Option<u64>,
    /// These two may be null, but not missing: a reply that is silent on checks is no proof of none.
    #[serde(deserialize_with = "Option::deserialize")]
    review_decision: Option<String>,
    #[serde(deserialize_with = "Option::deserialize")]
    status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
struct Commit {
    oid: CommitId,
}

#[derive(Deserialize)]
struct Rollup {
    id: String,
    contexts: Page<Check>,
}

/// A check run has a `conclusion` once it is complete. A commit status has the other names.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    /// A later run has a higher one.
    database_id: Option<u64>,
    #[serde(alias = "context")]
    name: String,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(alias = "targetUrl")]
    details_url: Option<String>,
    #[serde(alias = "description")]
    title: Option<String>,
    summary: Option<String>,
    #[serde(default)]
    check_suite: serde_json::Value,
}

impl Check {
    fn of_suite(&self, pointer: &str) -> &str {
        self.check_suite.pointer(pointer).and_then(|value| value.as_str()).unwrap_or_default()
    }

    fn full_name(&self) -> String {
        match self.of_suite("/workflowRun/workflow/name") {
            "" => self.name.clone(),
            workflow => format!("{workflow} / {}", self.name),
        }
    }

    fn has_found_a_fault(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE"))
    }

    fn outcome(&self) -> Checks {
        match self.conclusion.as_deref() {
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => Checks::Passing,
            Some("CANCELLED" | "ACTION_REQUIRED") => Checks::Failing,
            _ if self.has_found_a_fault() => Checks::Failing,
            _ => Checks::Pending,
        }
    }

    fn as_failed(&self) -> FailedCheck {
        let said: Vec<_> = [&self.title, &self.summary].into_iter().flatten().map(|part| &**part).collect();
        FailedCheck {
            name: self.full_name(),
            url: self.details_url.clone().unwrap_or_default(),
            summary: text::start(&said.join("\n"), 4 << 10).to_owned(),
            log_id: if self.of_suite("/app/slug") == "github-actions" { self.database_id } else { None },
            log: String::new(),
        }
    }
}

/// GitHub also lists the runs that a later one has replaced.
fn latest_runs(mut checks: Vec<Check>) -> Vec<Check> {
    checks.sort_by_key(|check| check.database_id);
    let identity = |check: &Check| {
        (check.full_name(), ["/workflowRun/event", "/app/slug"].map(|part| check.of_suite(part).to_owned()))
    };
    checks
        .into_iter()
        .map(|check| (identity(&check), check))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect()
}

impl Node {
    fn facts(self, checks: &[Check]) -> Facts {
        let review = self.review_decision.unwrap_or_default();
        Facts {
            status: match &*self.state {
                "MERGED" => Status::Merged,
                "CLOSED" => Status::Closed,
                _ => Status::Open,
            },
            head: self.head_ref_oid,
            draft: self.is_draft,
            mergeability: match (&*self.mergeable, &*self.merge_state_status) {
                ("CONFLICTING", _) | (_, "DIRTY") => Mergeability::Conflicts,
                ("MERGEABLE", "CLEAN" | "HAS_HOOKS") => Mergeability::Clear,
                _ => Mergeability::NotYet,
            },
            checks: checks.iter().map(Check::outcome).max().unwrap_or(Checks::None),
            approval: match &*review {
                "APPROVED" | "" => Approval::GivenOrNotNeeded,
                "CHANGES_REQUESTED" => Approval::ChangesRequested,
                _ => Approval::Awaited,
            },
            base: Some(self.base_ref_name),
            merged_as: self.merge_commit.map(|commit| commit.oid),
            words: ForgeWords {
                state: self.state,
                mergeable: self.mergeable,
                merge_state: self.merge_state_status,
                review,
            },
        }
    }
}

fn query_for(numbers: impl Iterator<Item = u32>) -> String {
    let parts: String =
        numbers.map(|number| format!("n{number}: pullRequest(number: {number}) {{ ...Facts }} ")).collect();
    format!(
        "query MissionPoll($owner: String!, $name: String!) {{
            repository(owner: $owner, name: $name) {{ viewerDefaultMergeMethod {parts} }}
        }}
        fragment Facts on PullRequest {{
            state isDraft headRefOid baseRefName mergeable mergeStateStatus reviewDecision
            mergeCommit {{ oid }} updatedAt totalCommentsCount
            statusCheckRollup {{ id contexts(first: 100) {{ {PAGE_INFO} nodes {{ {CHECK} }} }} }}
        }}"
    )
}

impl Forge<'_> {
    /// Gives an answer for each URL. After a rate limit it asks no more.
    pub async fn poll(&self, urls: &[String]) -> Vec<(String, Result<PollResult, Refusal>)> {
        let mut answers = Vec::new();
        let mut by_repository = BTreeMap::<_, Vec<_>>::new();
        for url in urls {
            match Repository::of_pull_request(url) {
                Ok((repository, number)) => by_repository.entry(repository).or_default().push((url, number)),
                Err(error) => answers.push((url.clone(), Err(error.into()))),
            }
        }
        let mut limit = None;
        for (at, all) in &by_repository {
            for batch in all.chunks(PER_QUERY) {
                let query = query_for(batch.iter().map(|(_, number)| *number));
                let mut reply = match limit.take() {
                    Some(refusal) => Err(refusal),
                    None => self.graphql(at, &query, json!({"owner": at.owner, "name": at.name})).await,
                };
                // Without it, a merge makes a merge commit.
                let method: Option<String> = reply
                    .as_mut()
                    .ok()
                    .and_then(|reply| reply.take("/repository/viewerDefaultMergeMethod").ok());
                for (url, number) in batch {
                    let answer = match &mut reply {
                        Ok(reply) => {
                            self.result(at, reply.take(&format!("/repository/n{number}")), method.as_deref())
                                .await
                        }
                        Err(refusal) => Err(refusal.clone()),
                    };
                    answers.push(((*url).clone(), answer));
                }
                limit = reply.err().filter(|refusal| refusal.pause.is_some());
            }
        }
        answers
    }

    async fn result(
        &self,
        at: &Repository,
        node: Result<Node>,
        method: Option<&str>,
    ) -> Result<PollResult, Refusal> {
        let mut node = node?;
        let mut checks = Vec::new();
        if let Some(Rollup { id, contexts }) = node.status_check_rollup.take() {
            let query = format!(
                "query MissionChecks($id: ID!, $after: String) {{ node(id: $id) {{ ... on StatusCheckRollup {{
                    contexts(first: 100, after: $after) {{ {PAGE_INFO} nodes {{ {CHECK} }} }}
                }} }} }}"
            );
            let all = self.pages(at, &query, "/node/contexts", json!({"id": id}), contexts).await?;
            checks = latest_runs(all);
        }
        Ok(PollResult {
            failed: checks.iter().filter(|check| check.has_found_a_fault()).map(Check::as_failed).collect(),
            comments_mark: format!("{} {}", node.updated_at, node.total_comments_count.unwrap_or_default()),
            merge_flag: match method {
                Some("SQUASH") => "--squash",
                Some("REBASE") => "--rebase",
                _ => "--merge",
            },
            facts: node.facts(&checks),
        })
    }

    /// The failing part of a check's log.
    pub async fn failing_log(&self, url: &str, log_id: u64) -> Result<String> {
        let (at, _) = Repository::of_pull_request(url)?;
        let path = format!("repos/{}/{}/actions/jobs/{log_id}/logs", at.owner, at.name);
        let ask = || self.gh(["api", &path]).args(["--hostname", &at.host]);
        // A log has colours, which newer versions of gh print only with a flag that older ones refuse.
        let log = match ask().args(["--allow-escape-sequences"]).text().await {
            Ok(log) => log,
            Err(_) => ask().text().await?,
        };
        Ok(TestLog::parse(&failing_step(&log)).excerpt())
    }
}

/// The output of the first step that failed, without the time that starts each line.
fn failing_step(log: &str) -> String {
    let lines: Vec<_> =
        log.lines().map(|line| line.split_once("Z ").map_or(line, |(_, rest)| rest)).collect();
    let starts_step = |line: &&str| line.starts_with("##[group]Run ") || line.starts_with("Post job cleanup");
    let Some(error) = lines.iter().position(|line| line.starts_with("##[error]")) else {
        return lines.join("\n");
    };
    let start = lines[..error].iter().rposition(starts_step).unwrap_or(0);
    let end = lines[error..].iter().position(starts_step).map_or(lines.len(), |after| error + after);
    lines[start..end].join("\n")
}
