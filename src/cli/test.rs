//! `mission test`.

use clap::Args;

use super::{
    outcome::{CliResult, Exit, Failure},
    output,
    session::Session,
    view,
};
use crate::{
    client::{once, persist},
    proto::{TestReply, TestRequest, check_outcome, run_result, trial_result},
};

/// Run the gate's checks on your last commit, or on a job and its target. It moves nothing, and exits 1 if one fails
#[derive(Args)]
#[command(after_help = "Examples:
  mission test
  mission test fix-login
  mission test --list")]
pub struct Test {
    /// A job to test on its target, as that is now. If it fails, it goes to repair as after a red landing
    #[arg(conflicts_with = "list")]
    name: Option<String>,
    /// List the checks, and what is left out and why. Nothing is run
    #[arg(long)]
    list: bool,
}

pub async fn run(args: Test, session: &Session) -> CliResult {
    if let Some(name) = args.name {
        return trial(name, session).await;
    }
    let request: TestRequest = session.request();
    if args.list {
        return session.show(&persist!(session, train.list_checks(request))?, view::gate::listing);
    }
    let mut replies = once!(session, train.test(request))?;
    let mut running = (!session.json).then(|| output::spinner("Filling a test slot"));
    let mut is_green = false;
    while let Some(reply) = replies.message().await? {
        drop(running.take());
        match &reply.check {
            None if !reply.waits_for.is_empty() && !session.json => {
                output::note(&format!("it waits for {}", reply.waits_for))
            }
            Some(check) if check.outcome() == check_outcome::Enum::Running && !session.json => {
                running = Some(output::spinner(view::line(&check.name)));
            }
            _ => drop(session.show(&reply, progress)?),
        }
        is_green = reply
            .run
            .is_some_and(|run| matches!(run.result(), run_result::Enum::Passed | run_result::Enum::Flaky));
    }
    Ok(Exit::Failed.unless(is_green))
}

async fn trial(name: String, session: &Session) -> CliResult {
    if name.is_empty() {
        return Err(Failure::usage("the job's name is empty"));
    }
    let request = TestRequest { name: name.clone(), ..session.request() };
    let running = (!session.json).then(|| output::spinner(format!("Testing {}", view::line(&name))));
    let reply = once!(session, train.test(request))?.message().await?.unwrap_or_default();
    drop(running);
    session.show(&reply, |reply| view::gate::trial(&name, reply))?;
    Ok(Exit::Failed.unless(reply.trial.is_some_and(|trial| trial.result() == trial_result::Enum::Passed)))
}

fn progress(reply: &TestReply) -> String {
    let verdict = reply.run.iter().map(|run| view::gate::verdict(run, &reply.evidence));
    view::lines(reply.check.iter().map(view::gate::result).chain(verdict))
}
