//! `mission plan draft`.

use clap::{ArgGroup, Args};

use crate::{
    cli::{complete, outcome::CliResult, output, session::Session},
    client::{once, persist},
    model::text,
    proto::DraftPlanRequest,
};

/// Print a plan to edit and run: from issues, or written by an agent for a goal
#[derive(Args)]
#[command(group = ArgGroup::new("source").args(["goal", "issues", "label", "job"]).required(true).multiple(true))]
#[command(after_help = "Examples:
  mission plan draft --issues 12,15 > plan.yaml
  mission plan draft --label 'good first issue' > plan.yaml
  mission plan draft 'Add search to the API and the UI' > plan.yaml")]
pub struct Draft {
    /// What the plan is to achieve. An agent reads the code, and writes it
    #[arg(conflicts_with_all = ["issues", "label", "job"])]
    goal: Option<String>,
    /// One job for each of these issues. What blocks an issue becomes its job's dependsOn
    #[arg(long, value_name = "N", value_delimiter = ',')]
    issues: Vec<u32>,
    /// The same for the open issues with this label
    #[arg(long)]
    label: Option<String>,
    /// The agent that writes the plan for GOAL
    #[arg(long, requires = "goal")]
    agent: Option<String>,
    /// Its model
    #[arg(long, requires = "goal")]
    model: Option<String>,
    /// Use its no-confirmation flags
    #[arg(long, requires = "goal")]
    auto: bool,
    /// Go on waiting for the job that an interrupted draft has started
    #[arg(long, conflicts_with_all = ["issues", "label"], add = complete::jobs())]
    job: Option<String>,
}

pub async fn run(args: Draft, session: &Session) -> CliResult {
    let mut request = DraftPlanRequest {
        issues: args.issues,
        label: args.label.unwrap_or_default(),
        goal: args.goal.unwrap_or_default(),
        agent: args.agent.unwrap_or_default(),
        model: args.model.unwrap_or_default(),
        auto: args.auto,
        job: args.job.unwrap_or_default(),
        ..session.request()
    };
    if !request.goal.is_empty() {
        let job = once!(session, plans.draft_plan(request))?.job.unwrap_or_default();
        output::note(&format!(
            "{} is writing the plan. It may ask for a permission: `mission attach {}` goes to its pane.",
            job.agent, job.name
        ));
        request = DraftPlanRequest { job: job.id, ..session.request() };
    }
    let reply = persist!(session, plans.draft_plan(request))?;
    let exit = session.show(&reply, |reply| text::plain(reply.source.trim_end()));
    reply.warnings.iter().for_each(|warning| output::warn(warning));
    output::note("Save it, edit it, and start it with `mission plan run FILE`.");
    exit
}
