//! Reads what CI has made of a commit: its checks, the workflow runs that have yet to make any, and a failure's log.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;

use super::{
    Forge,
    address::Repository,
    api::{Nodes, PAGE_INFO, Page, nodes},
};
use crate::{
    forge::Refusal,
    model::{
        CommitId, Context, Reason, Result,
        pull_request::{Checks, feedback::FailedCheck},
        test_log::TestLog,
        text,
    },
};

const CHECK: &str = "
    ... on CheckRun {
        databaseId name conclusion detailsUrl title summary
        checkSuite { app { slug } workflowRun { event workflow { name } } }
    }
    ... on StatusContext { context state targetUrl description }";

const ACTIONS: &str = "github-actions";

/// The fields of a commit that `Forge::ci_of` reads.
pub fn rollup_fields() -> String {
    format!("statusCheckRollup {{ id state contexts(first: 100) {{ {PAGE_INFO} nodes {{ {CHECK} }} }} }}")
}

pub const SUITES: &str =
    "checkSuites(last: 100) { nodes { status conclusion workflowRun { url event workflow { name } } } }";

#[derive(Deserialize)]
pub struct Rollup {
    id: String,
    state: Option<String>,
    contexts: Option<Page<Option<Check>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Suite {
    status: String,
    conclusion: Option<String>,
    /// GitHub makes a suite for each app, which need never use it. So only those of workflows count.
    workflow_run: Option<serde_json::Value>,
}

/// One run of a workflow. It has no check until a runner has taken it, and none at all if it cannot start.
#[derive(Deserialize)]
struct WorkflowRun {
    name: String,
    event: String,
    status: String,
    conclusion: Option<String>,
    html_url: String,
}

/// What CI has made of one commit.
pub struct Ci {
    pub checks: Checks,
    pub names: BTreeSet<String>,
    pub failed: Vec<FailedCheck>,
    pub has_workflow_runs: bool,
    pub awaits_approval: bool,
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
            log_id: if self.of_suite("/app/slug") == ACTIONS { self.database_id } else { None },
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

impl WorkflowRun {
    fn of(suite: Suite) -> Option<Self> {
        let run = suite.workflow_run?;
        let text =
            |pointer| run.pointer(pointer).and_then(|value| value.as_str()).unwrap_or_default().to_owned();
        Some(Self {
            name: text("/workflow/name"),
            event: text("/event"),
            html_url: text("/url"),
            status: suite.status,
            conclusion: suite.conclusion,
        })
    }

    /// The REST API has its words in lower case.
    fn has_ended_in(&self, conclusion: &str) -> bool {
        self.conclusion.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(conclusion))
    }

    fn awaits_approval(&self) -> bool {
        self.has_ended_in("ACTION_REQUIRED") || self.status.eq_ignore_ascii_case("WAITING")
    }

    fn as_check(&self) -> Check {
        Check {
            database_id: None,
            name: self.name.clone(),
            conclusion: self.conclusion.as_ref().map(|word| word.to_uppercase()),
            details_url: Some(self.html_url.clone()),
            title: None,
            summary: None,
            check_suite: serde_json::Value::Null,
        }
    }
}

impl Ci {
    /// `runs` come oldest first.
    fn of(mut checks: Vec<Check>, runs: &[WorkflowRun]) -> Self {
        let is_under_way = runs.iter().any(|run| !run.status.eq_ignore_ascii_case("COMPLETED"));
        let latest: BTreeMap<_, _> = runs.iter().map(|run| ((&run.name, &run.event), run)).collect();
        let awaits_approval = latest.values().any(|run| run.awaits_approval());
        let names = checks.iter().map(Check::full_name).collect();
        // A run stands for its checks where it has made none, or they cannot be read.
        let has_checks = |run: &WorkflowRun| {
            checks.iter().any(|check| check.of_suite("/workflowRun/workflow/name") == run.name)
        };
        let bare = latest.values().filter(|run| !has_checks(run) && !run.awaits_approval());
        let bare: Vec<_> = bare.map(|run| run.as_check()).collect();
        checks.extend(bare);
        let outcomes = checks
            .iter()
            .map(Check::outcome)
            .chain((is_under_way || awaits_approval).then_some(Checks::Pending));
        Self {
            checks: outcomes.max().unwrap_or(Checks::None),
            names,
            failed: checks.iter().filter(|check| check.has_found_a_fault()).map(Check::as_failed).collect(),
            has_workflow_runs: !runs.is_empty()
                || checks.iter().any(|check| check.of_suite("/app/slug") == ACTIONS),
            awaits_approval,
        }
    }
}

impl Forge<'_> {
    pub(super) async fn ci_of(
        &self,
        at: &Repository,
        rollup: Option<Rollup>,
        suites: Option<Nodes<Suite>>,
    ) -> Result<Ci, Refusal> {
        let runs: Vec<_> = nodes(suites).filter_map(WorkflowRun::of).collect();
        Ok(Ci::of(self.checks_in(at, rollup).await?, &runs))
    }

    /// For a token that may not read checks. It needs only the permission for Actions, and the rollup's own state tells of other apps.
    pub(super) async fn ci_without_checks(
        &self,
        at: &Repository,
        rollup: Option<Rollup>,
        head: &CommitId,
    ) -> Result<Ci, Refusal> {
        #[derive(Deserialize)]
        struct Listed {
            workflow_runs: Vec<WorkflowRun>,
        }
        let overall = match rollup.as_ref().and_then(|rollup| rollup.state.as_deref()) {
            None => Checks::None,
            Some("SUCCESS") => Checks::Passing,
            Some("FAILURE" | "ERROR") => Checks::Failing,
            Some(_) => Checks::Pending,
        };
        let said = self.get(at, &format!("actions/runs?per_page=100&head_sha={head}"), &[]).await?;
        let mut listed: Listed =
            serde_json::from_str(&said).or_fail(Reason::GhFailed, "GitHub gave a malformed reply")?;
        listed.workflow_runs.reverse();
        let mut ci = Ci::of(self.checks_in(at, rollup).await?, &listed.workflow_runs);
        ci.checks = ci.checks.max(overall);
        ci.names.extend(listed.workflow_runs.into_iter().map(|run| run.name));
        Ok(ci)
    }

    async fn checks_in(&self, at: &Repository, rollup: Option<Rollup>) -> Result<Vec<Check>, Refusal> {
        let Some(Rollup { id, contexts: Some(first), .. }) = rollup else { return Ok(Vec::new()) };
        let query = format!(
            "query MissionChecks($id: ID!, $after: String) {{ node(id: $id) {{ ... on StatusCheckRollup {{
                contexts(first: 100, after: $after) {{ {PAGE_INFO} nodes {{ {CHECK} }} }}
            }} }} }}"
        );
        let all = self.pages(at, &query, "/node/contexts", json!({"id": id}), first).await?;
        Ok(latest_runs(all.into_iter().flatten().collect()))
    }

    /// The failing part of a check's log.
    pub async fn failing_log(&self, url: &str, log_id: u64) -> Result<String> {
        let (at, _) = Repository::of_pull_request(url)?;
        let path = format!("actions/jobs/{log_id}/logs");
        // A log has colours, which newer versions of gh print only with a flag that older ones refuse.
        let log = match self.get(&at, &path, &["--allow-escape-sequences"]).await {
            Ok(log) => log,
            Err(_) => self.get(&at, &path, &[]).await?,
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
