//! `mission test`.

use clap::Args;

use super::{
    outcome::{CliResult, Exit},
    output,
    session::Session,
    view,
};
use crate::{
    client::{once, persist},
    proto::{TestReply, TestRequest, check_outcome, run_result},
};

/// Run the gate's checks on your last commit, in a test slot. It exits 1 if one fails
#[derive(Args)]
#[command(after_help = "Examples:
  mission test
  mission test --list")]
pub struct Test {
    /// List the checks, and what is left out and why. Nothing is run
    #[arg(long)]
    list: bool,
}

pub async fn run(args: Test, session: &Session) -> CliResult {
    let request: TestRequest = session.request();
    if args.list {
        return session.show(&persist!(session, train.list_checks(request))?, view::gate::listing);
    }
    let mut replies = once!(session, train.test(request))?;
    // The first reply comes once the run has its turn, and its slot is filled.
    let mut running = (!session.json).then(|| output::spinner("Waiting for a test slot"));
    let mut is_green = false;
    while let Some(reply) = replies.message().await? {
        drop(running.take());
        match &reply.check {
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

fn progress(reply: &TestReply) -> String {
    let verdict = reply.run.iter().map(|run| view::gate::verdict(run, &reply.evidence));
    view::lines(reply.check.iter().map(view::gate::result).chain(verdict))
}
