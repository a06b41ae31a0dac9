//! `mission plan`.

mod draft;
pub(super) mod follow;

use clap::{ArgGroup, Args, Subcommand, ValueHint};

use super::{
    complete,
    input::{PLAN_LIMIT, STDIN, Timeout, budget, choice},
    outcome::CliResult,
    output,
    session::Session,
    view,
};
use crate::{
    client::{once, persist},
    proto::{ApprovePlanRequest, Budget, PlanFileRequest, PlanReply, PlanRequest, checkpoint_kind},
};

pub const EXAMPLES: &str = "Examples:
  mission plan check plan.yaml
  mission plan run plan.yaml --wait
  mission plan approve --repair api";

#[derive(Subcommand)]
pub enum Plan {
    /// Start a plan
    #[command(mut_arg("timeout", |arg| arg.requires("wait")), after_help = "Examples:
  mission plan run plan.yaml --wait
  ./make-plan | mission plan run - --auto")]
    Run {
        #[command(flatten)]
        file: PlanFile,
        /// Follow its pull request: a new job takes each round of failed checks, review comments and conflicts
        #[arg(long)]
        follow: bool,
        /// Show progress until the plan ends or needs a person, and exit 3 unless it completed
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        timeout: Timeout,
        /// Repeating an id returns the plan that it first created
        #[arg(long, value_name = "ID")]
        request_id: Option<String>,
    },
    Draft(draft::Draft),
    /// Validate a plan, draw its graph and say what would happen. Creates nothing
    #[command(after_help = "Examples:\n  mission plan check plan.yaml")]
    Check(PlanFile),
    /// Add jobs to a live plan, change those that have not started, and apply changed settings
    #[command(after_help = "Examples:\n  mission plan update plan.yaml")]
    Update(PlanFile),
    /// Show a plan's jobs and open checkpoints
    #[command(after_help = "Examples:\n  mission plan status")]
    Status(PlanName),
    /// Show progress until a plan ends or needs a person, and exit 3 unless it completed
    #[command(after_help = "Examples:\n  mission plan wait --timeout 1h")]
    Wait {
        #[command(flatten)]
        plan: PlanName,
        #[command(flatten)]
        timeout: Timeout,
    },
    Approve(Approve),
    /// Merge the base branch into a plan's integration branch, through the train
    #[command(after_help = "Examples:\n  mission plan sync")]
    Sync(PlanName),
    /// Stop a plan's agents. Their worktrees stay, and the integration branch goes to the trash
    #[command(after_help = "Examples:\n  mission plan cancel")]
    Cancel(PlanName),
}

#[derive(Args)]
pub struct PlanFile {
    /// The plan, as YAML or JSON, or - to read it from stdin
    #[arg(value_hint = ValueHint::FilePath)]
    file: String,
    /// Use the agents' no-confirmation flags
    #[arg(long)]
    auto: bool,
    /// No prompts, but inside the agents' own sandboxes
    #[arg(long)]
    sandbox: bool,
}

impl PlanFile {
    async fn request(self, session: &Session) -> CliResult<PlanFileRequest> {
        Ok(PlanFileRequest {
            source: session.read(&self.file, PLAN_LIMIT).await?,
            path: if self.file == STDIN { String::new() } else { session.absolute(&self.file) },
            auto: self.auto,
            sandbox: self.sandbox,
            ..session.request()
        })
    }
}

#[derive(Args)]
pub struct PlanName {
    /// The plan's name or id. It may be left out when only one plan fits
    #[arg(add = complete::plans())]
    plan: Option<String>,
}

impl PlanName {
    fn request(self, session: &Session) -> PlanRequest {
        PlanRequest { plan: self.plan.unwrap_or_default(), ..session.request() }
    }
}

/// Start a pending plan, or decide a checkpoint
///
/// Alone, it starts a pending plan, clears pre_merge with its concerns or pre_pr, accepts a touch set
/// violation, or tries again after a fault that is no job's. It never overrides a conflict or a red test.
#[derive(Args)]
#[command(group = ArgGroup::new("remedy").args(["retry", "relaunch", "repair", "skip", "budget"]), after_help = "Examples:
  mission plan approve
  mission plan approve --repair api -m 'Keep the old endpoint working'
  mission plan approve --skip docs")]
pub struct Approve {
    #[command(flatten)]
    plan: PlanName,
    /// Only checkpoints of this kind
    #[arg(long, value_name = "KIND", value_parser = choice(checkpoint_kind::Enum::as_str_name))]
    checkpoint: Option<i32>,
    /// Only this job's checkpoint
    #[arg(long, add = complete::jobs())]
    job: Option<String>,
    /// Approve only if the work is still this commit
    #[arg(long, value_name = "ID", conflicts_with = "remedy")]
    commit: Option<String>,
    /// Check this job again, after a fix by hand
    #[arg(long, value_name = "JOB", add = complete::jobs())]
    retry: Option<String>,
    /// Hand this job's touch set violation back to its agent
    #[arg(long, value_name = "JOB", add = complete::jobs())]
    relaunch: Option<String>,
    /// Hand this job's failure, of any kind, back to its agent
    #[arg(long, value_name = "JOB", add = complete::jobs())]
    repair: Option<String>,
    /// Drop this job and its dependants
    #[arg(long, value_name = "JOB", add = complete::jobs())]
    skip: Option<String>,
    /// Change these caps of the whole plan's budget, such as tokens=5000000,cost=50,time=8h
    #[arg(long, value_name = "CAPS", value_parser = budget)]
    budget: Option<Budget>,
    /// Text for the agent, with --relaunch or --repair
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

impl Approve {
    fn request(self, session: &Session) -> ApprovePlanRequest {
        ApprovePlanRequest {
            plan: self.plan.plan.unwrap_or_default(),
            checkpoint: self.checkpoint.unwrap_or_default(),
            job: self.job.unwrap_or_default(),
            commit: self.commit.unwrap_or_default(),
            retry: self.retry.unwrap_or_default(),
            relaunch: self.relaunch.unwrap_or_default(),
            repair: self.repair.unwrap_or_default(),
            budget: self.budget,
            skip: self.skip.unwrap_or_default(),
            message: self.message.unwrap_or_default(),
            ..session.request()
        }
    }
}

pub async fn run(command: Plan, session: &Session) -> CliResult {
    let changed = match command {
        Plan::Draft(args) => return draft::run(args, session).await,
        Plan::Run { file, follow, wait, timeout, request_id } => {
            let request_id = request_id.unwrap_or_else(crate::client::request_id);
            let request = PlanFileRequest { request_id, follow, ..file.request(session).await? };
            let reply = persist!(session, plans.run_plan(request))?;
            return if wait {
                follow_new(session, reply, &timeout).await
            } else {
                session.show(&reply, view::plan::started)
            };
        }
        Plan::Check(file) => {
            let request = file.request(session).await?;
            return session.show(&persist!(session, plans.check_plan(request))?, view::plan::checked);
        }
        Plan::Status(plan) => {
            let request = plan.request(session);
            return session.show(&persist!(session, plans.get_plan(request))?, view::plan::status);
        }
        Plan::Wait { plan, timeout } => {
            return follow::follow(session, plan.request(session).plan, &timeout).await;
        }
        Plan::Update(file) => once!(session, plans.update_plan(file.request(session).await?)),
        Plan::Approve(approve) => once!(session, plans.approve_plan(approve.request(session))),
        Plan::Sync(plan) => once!(session, plans.sync_plan(plan.request(session))),
        Plan::Cancel(plan) => once!(session, plans.cancel_plan(plan.request(session))),
    };
    session.show(&changed?, view::plan::changed)
}

async fn follow_new(session: &Session, started: PlanReply, timeout: &Timeout) -> CliResult {
    if session.json {
        started.warnings.iter().for_each(|warning| output::warn(warning));
    } else {
        output::write(&format!("{}\n\n", view::plan::announcement(&started)))?;
    }
    follow::follow(session, started.plan.unwrap_or_default().id, timeout).await
}
