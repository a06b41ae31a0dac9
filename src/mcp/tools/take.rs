//! Taking a job's work: through the train, by a plain merge or as a pull request.

use serde::Deserialize;

use super::{
    parameters,
    wait::{self, Timeout},
};
use crate::{
    client::{Client, once},
    mcp::{
        describe::Lines,
        tool::{ToolResult, reply},
    },
    proto::{
        CancelLandingRequest, LandRequest, MergeRequest, OpenPullRequestRequest, RevertRequest, SyncRequest,
        WaitRequest, land_as, merge_strategy, sync_source, sync_strategy,
    },
};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Strategy {
    Squash,
    FfOnly,
    Merge,
}

parameters! {
    /// Merge jobs through the merge train, which moves the target branch only once the tests pass on the merged
    /// result. This is the usual way to take finished work. A job that is still running lands when it completes.
    #[schemars(extend("required" = ["names"]))]
    pub struct Land {
        /// The jobs' names, in the order in which to merge them.
        names: Vec<String>,
        /// The target branch. Default: the one that each job started from.
        into: String,
        /// Take the work even if it has concerns, such as weakened tests; is outside its touch set; or its agent
        /// failed or is idle. Read the concerns first, and ask the user if in doubt. The tests still decide.
        accept: bool,
        /// Land one job only if its work is still this commit.
        commit: String,
        /// Test them on top of the remote's target, and open one pull request. The local target does not move.
        pr: bool,
        /// Land on the local target, whatever the repository's setting.
        local: bool,
        /// Land as a pull request, and hand its failed checks, review comments and conflicts back to the agent.
        follow: bool,
        /// Disarm the jobs' landings, or take them out of the queue.
        cancel: bool,
        /// What lands for each job. Default: the repository's setting.
        #[schemars(with = "String", extend("enum" = ["merge", "squash", "rebase"]))]
        history: crate::proto::history::Enum,
        /// The commit message, for one job. Default: that of its own commits, or else its report.
        message: String,
        /// Block until each has merged or failed.
        wait: bool,
        /// The longest wait, such as 90s. Default 10m.
        timeout: Timeout,
    }

    /// Take a landed job's work out of its target again, also after its cleanup. This starts a job that goes
    /// through the merge train; mc_wait tells its verdict.
    #[schemars(extend("required" = ["name"]))]
    pub struct Revert {
        /// The job's name.
        name: String,
        /// The commit message. Default: as git revert writes it.
        message: String,
    }

    /// Merge one job into its target branch now, without running any tests. Prefer mc_land, which tests
    /// first. On a conflict nothing changes, and the files are named.
    #[schemars(extend("required" = ["name"]))]
    pub struct Merge {
        /// The job's name.
        name: String,
        /// Default: the configured strategy, or squash.
        #[schemars(with = "String", extend("enum" = ["squash", "ff-only", "merge"]))]
        strategy: Option<Strategy>,
        /// The commit message.
        message: String,
        /// The target branch. Default: the one that the job started from.
        into: String,
        /// Then remove the job, its worktree and its branch.
        cleanup: bool,
        /// Take the work even if it has concerns, is outside its touch set, or its agent failed.
        accept: bool,
    }

    /// Bring the target branch's new commits into a job's branch. The target does not change. On a conflict
    /// nothing changes, and the files are named.
    pub struct SyncJob {
        /// The job's name. Default: your own job.
        name: String,
        /// Default rebase.
        #[schemars(with = "String", extend("enum" = ["rebase", "merge"]))]
        strategy: sync_strategy::Enum,
        /// The local target branch (default), or origin's after a fetch.
        #[schemars(with = "String", extend("enum" = ["local", "origin"]))]
        source: sync_source::Enum,
    }

    /// Push a job's branch untested, and open a GitHub pull request for it or update the one that is open.
    /// It refuses work that mc_land would hold; mc_land with `pr` and `accept` takes that. Prefer mc_land
    /// with `pr`, which tests first.
    #[schemars(extend("required" = ["name"]))]
    pub struct PullRequest {
        /// The job's name.
        name: String,
        /// Default: the subject of the job's first commit.
        title: String,
        /// Default: the job's report and the repository's pull request template.
        body: String,
        /// Open it as a draft.
        draft: bool,
        /// Hand its failed checks, review comments and conflicts back to the agent.
        follow: bool,
    }
}

pub async fn land(client: Client, args: Land) -> ToolResult {
    let Land { names, into, accept, commit, pr, local, follow, cancel, history, message, wait, timeout } =
        args;
    if cancel {
        let request = CancelLandingRequest { names, ..client.request() };
        let done = once!(client, train.cancel_landing(request))?;
        let text = wait::summary("They will not land until mc_land is called again.", &done.jobs);
        return reply(text, &done);
    }
    let land_as = land_as::Enum::chosen(pr, local).into();
    let request = LandRequest {
        names,
        into,
        accept,
        commit,
        history: history.into(),
        message,
        land_as,
        follow,
        ..client.request()
    };
    let mut queued = once!(client, train.land(request))?;
    if let Some(plan) = &queued.plan {
        if wait && let Some(ended) = wait::in_time(client.wait_plan(&plan.id, Some(timeout.0)).await)? {
            queued.plan = ended.plan;
            return reply("The plan has come to rest. mc_plan_status tells how it stands.", &queued);
        }
        return reply(queued.message.clone(), &queued);
    }
    let mut headline = "Queued for the merge train. mc_wait returns when they have merged or failed.";
    if queued.jobs.iter().any(|job| job.checkpoint.is_some()) {
        headline = "Not every job is on its way. The checkpoints say why.";
    }
    if wait {
        let names = queued.jobs.iter().map(|job| job.id.clone()).collect();
        let request = WaitRequest { names, ..client.request() };
        if let Some(ended) = wait::in_time(client.wait(request, Some(timeout.0)).await)? {
            headline = match ended.jobs.iter().any(|job| job.proposed) {
                _ if !ended.ok => "Not every job has landed.",
                true => "Tested and pushed. mc_prs tells how the pull request stands.",
                false => "Landed.",
            };
            queued.jobs = ended.jobs;
        }
    }
    reply(wait::summary(format!("{headline} {}", queued.message), &queued.jobs), &queued)
}

pub async fn revert(client: Client, Revert { name, message }: Revert) -> ToolResult {
    let queued = once!(client, train.revert(RevertRequest { name, message, ..client.request() }))?;
    reply(wait::summary(format!("The revert is on its way. {}", queued.message), &queued.jobs), &queued)
}

pub async fn merge(client: Client, args: Merge) -> ToolResult {
    let Merge { name, strategy, message, into, cleanup, accept } = args;
    let strategy = i32::from(match strategy {
        None => merge_strategy::Enum::Unspecified,
        Some(Strategy::Squash) => merge_strategy::Enum::Squash,
        Some(Strategy::FfOnly) => merge_strategy::Enum::FfOnly,
        Some(Strategy::Merge) => merge_strategy::Enum::Merge,
    });
    let request = MergeRequest { name, strategy, message, into, cleanup, accept, ..client.request() };
    let done = once!(client, jobs.merge(request))?;
    let name = done.job.as_ref().map_or("the job", |job| &job.name);
    let text = Lines::new(format!("Merged {name} into {} as {}.", done.into, done.commit))
        .line("No tests were run; mc_land tests before it merges.")
        .line(if done.cleaned_up { "The job is cleaned up." } else { "" })
        .field("The merge stands, but the clean-up failed", &done.cleanup_error);
    reply(text, &done)
}

pub async fn sync(client: Client, SyncJob { name, strategy, source }: SyncJob) -> ToolResult {
    let request = SyncRequest { name, strategy: strategy.into(), source: source.into(), ..client.request() };
    let done = once!(client, jobs.sync(request))?;
    let job = done.job.clone().unwrap_or_default();
    let text = match done.already_up_to_date {
        true => format!("{} is already up to date with {}.", job.name, job.target_branch),
        false => format!("Synced {} with {} by {}.", job.name, job.target_branch, strategy.as_str_name()),
    };
    reply(text, &done)
}

pub async fn pull_request(client: Client, args: PullRequest) -> ToolResult {
    let PullRequest { name, title, body, draft, follow } = args;
    let request = OpenPullRequestRequest { name, title, body, draft, follow, ..client.request() };
    let done = once!(client, jobs.open_pull_request(request))?;
    let text = Lines::new(format!("The pull request is {}", done.url));
    reply(text.section("Warnings", done.warnings.clone()), &done)
}
