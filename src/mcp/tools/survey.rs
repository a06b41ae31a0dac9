//! Looking at the whole repository.

use super::parameters;
use crate::{
    client::{Client, persist},
    mcp::{
        describe::{self, Lines, list_or},
        tool::{ToolResult, bad_request, duration, reply},
    },
    model::text,
    proto::{self, ListPullRequestsRequest, job_state, job_status},
};

const NO_JOBS: &str = "No jobs found.";

/// The statuses, and then the states. A word that is both means the state.
fn filters() -> Vec<&'static str> {
    let statuses: Vec<_> = job_status::Enum::all().map(|status| status.as_str_name()).collect();
    let states = (1..).map_while(|number| job_state::Enum::try_from(number).ok());
    let others = states.map(|state| state.as_str_name()).filter(|state| !statuses.contains(state));
    ["all"].into_iter().chain(statuses.clone()).chain(others).collect()
}

parameters! {
    /// Show the whole picture in one call: plans, jobs, alerts and what to do next. Start here when asked how
    /// things stand, or when you have lost track.
    pub struct Overview {}

    /// Tell what needs a person, what landed, what did not and why, and what it all cost. It covers jobs that
    /// were cleaned up. Use it when asked what has happened.
    pub struct Summary {
        /// Leave out jobs that came to rest longer ago, such as 12h. Default 24h, or with `plan` no bound.
        since: Option<String>,
        /// Only this plan's jobs.
        plan: String,
    }

    /// List this repository's jobs, one line each, with state, branch and latest report.
    pub struct Jobs {
        /// Only jobs with this status, such as waiting, error or done, or in this state. Default all.
        #[schemars(extend("enum" = filters()))]
        status: Option<String>,
    }

    /// List only what waits for a decision or an answer, most urgent first: failures, permission dialogs,
    /// questions and checkpoints, each with the way to deal with it.
    pub struct Attention {}

    /// Forecast, from the work so far, which jobs will conflict with each other or with their target branch,
    /// and which have left their touch set. It merges nothing.
    pub struct Radar {}

    /// List the jobs' pull requests, with checks, review and whether each is ready to merge. To open one, use
    /// mc_pr.
    pub struct PullRequests {
        /// Ask GitHub first, instead of showing what was last seen.
        refresh: bool,
    }
}

pub async fn overview(client: Client, _: Overview) -> ToolResult {
    let all = persist!(client, repository.overview(proto::OverviewRequest { dir: client.dir.clone() }))?;
    let running = all.jobs.iter().filter(|job| job.state() == job_state::Enum::Running).count();
    let text = Lines::new(if all.plans.is_empty() { "No active plan." } else { "" })
        .section("Plans", all.plans.iter().map(describe::plan_line))
        .line(if all.jobs.is_empty() { NO_JOBS } else { "" })
        .section(&format!("Jobs ({running} running)"), all.jobs.iter().map(describe::job_line))
        .section("Alerts", all.alerts.iter().cloned())
        .section("Suggested Actions", all.suggested_actions.iter().cloned());
    reply(text, &all)
}

pub async fn summary(client: Client, args: Summary) -> ToolResult {
    let since = duration("since", args.since.as_deref())?;
    let request = proto::SummaryRequest { dir: client.dir.clone(), since, plan: args.plan };
    let told = persist!(client, repository.summary(request))?;
    reply(told.markdown.clone(), &told)
}

pub async fn jobs(client: Client, args: Jobs) -> ToolResult {
    let status = args.status.as_deref().unwrap_or("all");
    if !filters().contains(&status) {
        return Err(bad_request(format!("`status` is one of {}", filters().join(", "))));
    }
    let mut request = proto::ListJobsRequest { dir: client.dir.clone(), ..Default::default() };
    match job_state::Enum::from_str_name(status) {
        Some(state) => request.push_states(state),
        None => request.statuses.extend(job_status::Enum::from_str_name(status).map(i32::from)),
    }
    let listed = persist!(client, jobs.list_jobs(request))?;
    reply(list_or(listed.jobs.iter().map(describe::job_line), NO_JOBS), &listed)
}

pub async fn attention(client: Client, _: Attention) -> ToolResult {
    let request = proto::ListAttentionRequest { dir: client.dir.clone(), ..Default::default() };
    let listed = persist!(client, agents.list_attention(request))?;
    reply(list_or(listed.items.iter().map(describe::attention_item), "Nothing needs attention."), &listed)
}

pub async fn radar(client: Client, _: Radar) -> ToolResult {
    let found = persist!(client, train.radar(proto::RadarRequest { dir: client.dir.clone() }))?;
    let conflicts = found.conflicts.iter().map(|conflict| {
        let sides: Vec<&str> = conflict.jobs.iter().chain(&conflict.target).map(String::as_str).collect();
        format!("{} conflict in {}", sides.join(" and "), text::list(&conflict.paths))
    });
    let violations = (found.violations.iter())
        .map(|stray| format!("{} is outside its touch set in {}", stray.job, text::list(&stray.paths)));
    let unknown =
        (found.blind_spots.iter()).map(|spot| format!("{} is not fully checked: {}", spot.job, spot.reason));
    let lines = conflicts.chain(violations).chain(unknown);
    reply(list_or(lines, "No conflicts or touch set violations in sight."), &found)
}

pub async fn pull_requests(client: Client, args: PullRequests) -> ToolResult {
    let request = ListPullRequestsRequest { refresh: args.refresh, ..client.request() };
    let listed = persist!(client, jobs.list_pull_requests(request))?;
    let lines = listed.jobs.iter().filter_map(|job| {
        Some(format!("{} {}", job.name, describe::pull_request(job, job.pull_request.as_ref()?)))
    });
    reply(list_or(lines, "No pull requests."), &listed)
}
