//! Ending jobs and bringing them back: `kill`, `cleanup`, `trash` and `restore`.

use clap::{ArgGroup, Args};

use super::{
    complete,
    input::JobNames,
    outcome::{CliResult, Exit},
    session::Session,
    view::{self, Table, time},
};
use crate::{
    client::{once, persist},
    model::text,
    proto::{CleanupReply, CleanupRequest, KillReply, KillRequest, ListTrashRequest, RestoreRequest},
};

/// Stop jobs' agents and remove their panes. The worktrees stay
#[derive(Args)]
#[command(after_help = "Examples:
  mission kill api ui
  mission kill --all")]
pub struct Kill {
    #[command(flatten)]
    jobs: JobNames,
    /// Every job of this repository that has an agent, is queued or is in the train
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// SIGKILL at once, without SIGTERM's three seconds of grace
    #[arg(long)]
    force: bool,
}

pub async fn kill(args: Kill, session: &Session) -> CliResult {
    let request =
        KillRequest { names: args.jobs.names, all: args.all, force: args.force, ..session.request() };
    let reply = once!(session, jobs.kill(request))?;
    session.show(&reply, killed)?;
    Ok(Exit::Failed.unless(reply.skipped.is_empty()))
}

fn killed(reply: &KillReply) -> String {
    let summary = match &reply.jobs[..] {
        [] => "Nothing was stopped.".to_owned(),
        [job] if !reply.had_stopped.is_empty() => format!("{} was already stopped.", view::name(&job.name)),
        [job] if job.worktree.is_empty() => format!("Stopped {}.", view::name(&job.name)),
        [job] => format!("Stopped {}. Its worktree is kept.", view::name(&job.name)),
        jobs => {
            let names: Vec<_> = jobs.iter().map(|job| &job.name).collect();
            format!("Stopped {}. Their worktrees are kept.", view::line(&text::list(&names)))
        }
    };
    view::lines([summary].into_iter().chain(view::refusals("Skipped", &reply.skipped)))
}

/// Save jobs' work to the trash, then remove their panes and worktrees
#[derive(Args)]
#[command(group = ArgGroup::new("which").args(["names", "all", "merged", "plan"]), after_help = "Examples:
  mission cleanup api ui
  mission cleanup --merged --delete-branch")]
pub struct Cleanup {
    #[command(flatten)]
    jobs: JobNames,
    /// Every job of this repository that is not running, in the train or in a live plan
    #[arg(long)]
    all: bool,
    /// Every merged job
    #[arg(long)]
    merged: bool,
    /// The jobs of this plan
    #[arg(long, add = complete::plans())]
    plan: Option<String>,
    /// Delete the jobs' branches too
    #[arg(long)]
    delete_branch: bool,
    /// Only drop the jobs, and leave their folders and branches as they are
    #[arg(long, conflicts_with_all = ["all", "merged", "plan", "delete_branch"])]
    forget: bool,
}

pub async fn cleanup(args: Cleanup, session: &Session) -> CliResult {
    let has_names = !args.jobs.names.is_empty();
    let request = CleanupRequest {
        names: args.jobs.names,
        all: args.all,
        merged: args.merged,
        plan: args.plan.unwrap_or_default(),
        delete_branch: args.delete_branch,
        forget: args.forget,
        ..session.request()
    };
    let reply = once!(session, jobs.cleanup(request))?;
    session.show(&reply, cleaned)?;
    // A skipped job is a failure only if it was named.
    Ok(Exit::Failed.unless(reply.skipped.is_empty() || !has_names))
}

fn cleaned(reply: &CleanupReply) -> String {
    let summary = match &reply.cleaned[..] {
        [] => "Nothing was cleaned up.".to_owned(),
        [name] if !reply.notes.is_empty() => format!("Cleaned up {}.", view::name(name)),
        [name] if reply.saved.is_empty() => {
            format!("Cleaned up {}. There was nothing to save.", view::name(name))
        }
        [name] => {
            format!("Cleaned up {}. {} brings it back.", view::name(name), view::command("restore", name))
        }
        names => {
            format!("Cleaned up {}. `mission trash` lists what was saved.", view::line(&text::list(names)))
        }
    };
    let left =
        view::refusals("Skipped", &reply.skipped).chain(view::refusals("Kept branch", &reply.kept_branches));
    view::lines([summary].into_iter().chain(reply.notes.iter().map(|note| view::line(note))).chain(left))
}

/// List the work that was saved before a cleanup, sync or cancel
#[derive(Args)]
#[command(after_help = "Examples:
  mission trash")]
pub struct Trash;

pub async fn trash(session: &Session) -> CliResult {
    let request = ListTrashRequest { dir: session.dir.clone(), ..Default::default() };
    session.show(&persist!(session, jobs.list_trash(request))?, |reply| {
        let mut table = Table::new(&["NAME", "ID", "CAUSE", "BRANCH", "SAVED", "EXPIRES"]);
        for entry in &reply.entries {
            table.row([
                view::name(&entry.name),
                view::line(&entry.id),
                view::line(&entry.cause),
                view::line(&entry.branch),
                time::relative(entry.saved_at),
                time::relative(entry.expires_at),
            ]);
        }
        table.or("The trash is empty.")
    })
}

/// Bring a job back from the trash, with its worktree and uncommitted files
#[derive(Args)]
#[command(after_help = "Examples:
  mission restore api
  mission restore api --as api-old")]
pub struct Restore {
    /// A name, for its newest entry in the trash, or an entry's id
    #[arg(add = complete::trash())]
    name: String,
    /// Restore under another name
    #[arg(long = "as", value_name = "NAME")]
    new_name: Option<String>,
}

pub async fn restore(args: Restore, session: &Session) -> CliResult {
    let request =
        RestoreRequest { name: args.name, new_name: args.new_name.unwrap_or_default(), ..session.request() };
    session.show(&once!(session, jobs.restore(request))?, |reply| match &reply.job {
        Some(job) => format!("Restored {}.\n{}", view::name(&job.name), view::job::places(job)),
        None => format!("Restored the branch {}.", view::name(&reply.branch)),
    })
}
