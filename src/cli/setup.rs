//! Setting up, and the other front ends: `init`, `doctor`, `integrate`, `schema`, `skill`, `mcp`
//! and `dash`.

use std::path::Path;

use clap::Args;
use console::style;

use super::{
    outcome::{CliResult, Exit},
    output,
    session::{GlobalOptions, Session},
    view::{self, Facts},
};
use crate::{
    client::{self, once, persist},
    model::text,
    proto::{Check, DoctorReply, InitReply, IntegrateRequest, RepositoryRequest, SchemasRequest, severity},
};

/// Write a commented .mission.yaml and an example plan. Existing files are kept
#[derive(Args)]
#[command(after_help = "Examples:
  mission init")]
pub struct Init;

pub async fn init(session: &Session) -> CliResult {
    let request: RepositoryRequest = session.request();
    session.show(&once!(session, repository.init(request))?, initialised)
}

fn initialised(reply: &InitReply) -> String {
    let written = reply.written.iter().map(|file| format!("Wrote {}", view::line(file)));
    let kept = reply.kept.iter().map(|file| format!("Kept {}, which exists", view::line(file)));
    let facts = Facts::default()
        .with("toolchain", view::toolchains(&reply.toolchains))
        .with("agents", view::or(&reply.agents.join(", "), "none installed; `--agent shell` needs none"));
    let checks = reply.gate.as_ref().map(view::gate::listing).unwrap_or_default();
    let hint = "`mission test` runs the checks. `mission doctor --tests` proves that they judge a worktree's own files.";
    view::paragraphs([
        format!("{}\n{facts}", view::lines(written.chain(kept))),
        checks,
        style(hint).dim().to_string(),
    ])
}

/// Check the tools, the config and the repository, and say how to mend each problem
#[derive(Args)]
#[command(after_help = "Examples:
  mission doctor
  mission doctor --tests")]
pub struct Doctor {
    /// Also prove the tests in a cold slot: green on the base, and red once its sources are broken
    #[arg(long)]
    tests: bool,
}

pub async fn doctor(args: Doctor, options: &GlobalOptions) -> CliResult {
    let reply = match options.connect().await {
        Err(status) if client::reason(&status).as_deref() == Some("STORAGE") => {
            let dir = std::path::absolute(options.dir.as_deref().unwrap_or(Path::new(".")))?;
            crate::daemon::salvage(&dir, status.message()).await?
        }
        Err(status) => return Err(status.into()),
        Ok(session) if args.tests => {
            let _spinner = output::spinner("Running the tests in a cold slot");
            persist!(session, repository.doctor_tests(session.request::<RepositoryRequest>()))?
        }
        Ok(session) => persist!(session, repository.doctor(session.request::<RepositoryRequest>()))?,
    };
    options.show(&reply, diagnosis)?;
    Ok(Exit::Failed.unless(reply.ok))
}

fn diagnosis(reply: &DoctorReply) -> String {
    let width = reply.checks.iter().map(|check| check.name.chars().count()).max().unwrap_or_default();
    let describe = |check: &Check| {
        let mark = match check.severity() {
            severity::Enum::Ok => style("ok").green(),
            severity::Enum::Warning => style("warning").yellow(),
            severity::Enum::Problem => style("problem").red().bold(),
        };
        let fix = if check.fix.is_empty() { String::new() } else { format!("\nfix: {}", check.fix) };
        let detail = text::plain(&format!("{}{fix}", check.detail.trim_end()));
        let detail = detail.replace('\n', &format!("\n{:1$}", "", width + 11));
        format!("{mark:<7}  {:<width$}  {detail}", view::line(&check.name))
    };
    view::lines(reply.checks.iter().map(describe))
}

/// Wire hooks, MCP and slash commands into your own config for an agent, so that it can lead
#[derive(Args)]
#[command(after_help = "Examples:
  mission integrate claude
  mission integrate claude --remove")]
pub struct Integrate {
    /// claude, codex, opencode or gemini
    agent: String,
    /// Take our entries out again, and leave the rest
    #[arg(long)]
    remove: bool,
}

pub async fn integrate(args: Integrate, session: &Session) -> CliResult {
    let agent = view::name(&args.agent);
    let request = IntegrateRequest { caller: session.caller(), agent: args.agent, remove: args.remove };
    session.show(&once!(session, agents.integrate(request))?, |reply| {
        match (reply.changed.is_empty(), args.remove) {
            (true, true) => format!("{agent} has nothing of ours."),
            (true, false) => format!("{agent} is already integrated."),
            (false, _) => view::section("Changed", &reply.changed),
        }
    })
}

/// Print the JSON Schema of the config file or of a plan
#[derive(Args)]
#[command(after_help = "Examples:
  mission schema plan > plan.schema.json")]
pub struct Schema {
    /// The kind of file
    file: SchemaOf,
}

#[derive(Clone, clap::ValueEnum)]
enum SchemaOf {
    Config,
    Plan,
}

pub async fn schema(args: Schema, session: &Session) -> CliResult {
    let reply = persist!(session, repository.schemas(SchemasRequest {}))?;
    // It is JSON either way.
    output::print(match args.file {
        SchemaOf::Config => &reply.config,
        SchemaOf::Plan => &reply.plan,
    })?;
    Ok(Exit::Done)
}

/// Print the guide that teaches a lead agent to run workers
#[derive(Args)]
#[command(after_help = "Examples:
  mission skill >> AGENTS.md")]
pub struct Skill;

pub fn skill(options: &GlobalOptions) -> CliResult {
    options.show(&serde_json::json!({ "text": crate::mcp::GUIDE }), |_| crate::mcp::GUIDE.to_owned())
}

/// Serve the mc_* tools to an agent, over MCP on stdin and stdout
#[derive(Args)]
#[command(after_help = "Examples:
  claude mcp add mission -- mission mcp")]
pub struct Mcp;

pub async fn mcp(session: &Session) -> CliResult {
    crate::mcp::serve(session.client.clone()).await?;
    Ok(Exit::Done)
}

/// Open the dashboard
#[derive(Args)]
#[command(after_help = "Examples:
  mission dash
  mission dash --all")]
pub struct Dash {
    /// Every repository
    #[arg(long)]
    all: bool,
}

pub async fn dash(args: Dash, session: &Session) -> CliResult {
    crate::dash::run(session.client.clone(), args.all).await?;
    Ok(Exit::Done)
}
