//! Moving a job's work without the train: `sync`, `merge`, `pr` and `prs`.

use std::collections::BTreeSet;

use clap::Args;

use super::{
    input::{JobName, choice},
    outcome::CliResult,
    output,
    session::Session,
    view::{self, Table, job::name_of},
};
use crate::{
    client::{once, persist},
    proto::{
        ListPullRequestsRequest, MergeRequest, OpenPullRequestRequest, SyncRequest, merge_strategy,
        sync_source, sync_strategy,
    },
};

/// Bring the target branch's new commits into a job. On a conflict nothing changes
#[derive(Args)]
#[command(after_help = "Examples:
  mission sync api
  mission sync api --strategy merge --source origin")]
pub struct Sync {
    #[command(flatten)]
    name: JobName,
    /// How to bring them in
    #[arg(long, default_value = "rebase", value_parser = choice(sync_strategy::Enum::as_str_name))]
    strategy: i32,
    /// The local target branch, or origin's after a fetch
    #[arg(long, default_value = "local", value_parser = choice(sync_source::Enum::as_str_name))]
    source: i32,
}

pub async fn sync(args: Sync, session: &Session) -> CliResult {
    let request = SyncRequest {
        name: args.name.get(),
        strategy: args.strategy,
        source: args.source,
        ..session.request()
    };
    session.show(&once!(session, jobs.sync(request))?, |reply| {
        let target = reply.job.as_ref().map(|job| view::line(&job.target_branch)).unwrap_or_default();
        match reply.already_up_to_date {
            true => format!("{} is already up to date with {target}.", name_of(&reply.job)),
            false => format!("Synced {} with {target}.", name_of(&reply.job)),
        }
    })
}

/// Merge a job without running the tests. `land` tests first
#[derive(Args)]
#[command(after_help = "Examples:
  mission merge docs --cleanup
  mission merge api --strategy merge --into release -m 'Add search'")]
pub struct Merge {
    #[command(flatten)]
    name: JobName,
    /// Default: the mergeStrategy setting, or else squash
    #[arg(long, value_parser = choice(merge_strategy::Enum::as_str_name))]
    strategy: Option<i32>,
    /// The commit message
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// The branch to merge into. Default: the one that the job started from
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Take the work even if it has concerns, is outside its touch set, or its agent failed
    #[arg(long)]
    accept: bool,
    /// Then clean the job up and delete its branch
    #[arg(long)]
    cleanup: bool,
}

pub async fn merge(args: Merge, session: &Session) -> CliResult {
    let request = MergeRequest {
        name: args.name.get(),
        strategy: args.strategy.unwrap_or_default(),
        message: args.message.unwrap_or_default(),
        into: args.into.unwrap_or_default(),
        cleanup: args.cleanup,
        accept: args.accept,
        ..session.request()
    };
    let reply = once!(session, jobs.merge(request))?;
    let exit = session.show(&reply, |reply| {
        format!(
            "Merged {} into {} as {}{}.\nNo tests were run; `mission land` tests before it merges.",
            name_of(&reply.job),
            view::line(&reply.into),
            view::commit(&reply.commit),
            if reply.cleaned_up { ", and cleaned it up" } else { "" },
        )
    });
    if !reply.cleanup_error.is_empty() {
        output::warn(&format!("the merge stands, but the cleanup failed: {}", reply.cleanup_error));
    }
    exit
}

/// Push a job's branch as it is, and open or update its pull request. `land --pr` tests first.
/// Work that `land` would hold is refused; `land --pr --accept` takes it
#[derive(Args)]
#[command(after_help = "Examples:
  mission pr api --title 'Add search' --draft")]
pub struct Pr {
    #[command(flatten)]
    name: JobName,
    /// Default: the subject of the job's first commit
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// Default: the job's report, then the repository's pull request template
    #[arg(long, allow_hyphen_values = true)]
    body: Option<String>,
    /// Open it as a draft
    #[arg(long)]
    draft: bool,
    /// Hand its failed checks, review comments and conflicts back to the agent. Asking again renews the rounds
    #[arg(long)]
    follow: bool,
}

pub async fn pr(args: Pr, session: &Session) -> CliResult {
    let request = OpenPullRequestRequest {
        name: args.name.get(),
        title: args.title.unwrap_or_default(),
        body: args.body.unwrap_or_default(),
        draft: args.draft,
        follow: args.follow,
        ..session.request()
    };
    let reply = once!(session, jobs.open_pull_request(request))?;
    reply.warnings.iter().for_each(|warning| output::warn(warning));
    session.show(&reply, |reply| view::line(&reply.url))
}

/// List the jobs' pull requests, and how ready each is
#[derive(Args)]
#[command(after_help = "Examples:
  mission prs --refresh")]
pub struct Prs {
    /// Ask gh first
    #[arg(long)]
    refresh: bool,
}

pub async fn prs(args: Prs, session: &Session) -> CliResult {
    let request = ListPullRequestsRequest { refresh: args.refresh, ..session.request() };
    session.show(&persist!(session, jobs.list_pull_requests(request))?, |reply| {
        let mut table = Table::new(&["NAME", "STAGE", "URL", "REFRESHED", "FACTS"]);
        for (job, pr) in reply.jobs.iter().filter_map(|job| Some((job, job.pull_request.as_ref()?))) {
            table.row([
                view::name(&job.name),
                job.stage().title().to_lowercase(),
                view::line(&pr.url),
                view::time::relative(pr.refreshed_at),
                view::job::pull_request(pr),
            ]);
        }
        let pull_requests = reply.jobs.iter().filter_map(|job| job.pull_request.as_ref());
        let withheld: BTreeSet<_> = pull_requests.flat_map(|pr| pr.withheld_comments.clone()).collect();
        view::paragraphs([
            table.or("No pull requests. `mission land NAME --pr` opens one."),
            view::section("Comments not forwarded", withheld),
        ])
    })
}
