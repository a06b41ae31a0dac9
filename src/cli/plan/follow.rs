//! Follows a plan until it ends or needs a person: redrawn in place on a terminal, a line for each
//! change in a pipe.

use std::collections::HashMap;

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget};
use tonic::Response;

use crate::{
    cli::{
        input::Timeout,
        outcome::{CliResult, Exit},
        output,
        session::Session,
        view,
    },
    client::Client,
    proto::{Plan, PlanReply, WaitPlanRequest, job_state, plan_state},
};

pub async fn follow(session: &Session, plan: String, timeout: &Timeout) -> CliResult {
    let reply = match session.json {
        true => timeout.bound(session.wait_plan(&plan, timeout.timeout)).await??,
        false => timeout.bound(watch(session, plan, timeout)).await??,
    };
    session.show(&reply, view::plan::status)?;
    Ok(Exit::Unmet.unless(reply.plan.is_some_and(|plan| plan.state() == plan_state::Enum::Completed)))
}

/// Shows each change, and returns the last.
async fn watch(session: &Session, plan: String, timeout: &Timeout) -> CliResult<PlanReply> {
    let left = crate::client::countdown(timeout.timeout);
    let progress = std::cell::RefCell::new(PlanProgress::new(plan));
    let last = Client::persist(|| async {
        let plan = progress.borrow().plan.clone();
        let request = WaitPlanRequest { plan, timeout: left(), ..session.request() };
        let mut changes = session.plans().watch_plan(request).await?.into_inner();
        let mut last = PlanReply::default();
        while let Some(reply) = changes.message().await? {
            reply.plan.iter().for_each(|plan| progress.borrow_mut().show(plan));
            last = reply;
        }
        Ok(Response::new(last))
    });
    let last = last.await?;
    if progress.borrow().live.is_none() {
        output::write("\n")?;
    }
    Ok(last)
}

struct PlanProgress {
    /// Once the plan has been seen this is its id, so a reopened stream cannot pick another.
    plan: String,
    live: Option<ProgressBar>,
    /// Each job's line as it was last printed to a pipe.
    printed: HashMap<String, String>,
}

impl PlanProgress {
    fn new(plan: String) -> Self {
        let target = ProgressDrawTarget::stdout();
        let live = (!target.is_hidden()).then(|| {
            let spinner = output::spinner("");
            spinner.set_draw_target(target);
            spinner
        });
        Self { plan, live, printed: HashMap::new() }
    }

    fn show(&mut self, plan: &Plan) {
        self.plan.clone_from(&plan.id);
        if let Some(spinner) = &self.live {
            let rows = usize::from(Term::stdout().size().0).saturating_sub(4);
            return spinner.set_message(view::plan::live(plan, rows));
        }
        let started = plan
            .jobs
            .iter()
            .filter(|job| !matches!(job.state(), job_state::Enum::Queued | job_state::Enum::WaitingDeps));
        let changes = started.filter_map(|job| {
            let line = view::job::brief(job);
            (self.printed.insert(job.id.clone(), line.clone()).as_ref() != Some(&line)).then_some(line)
        });
        #[expect(
            clippy::let_underscore_must_use,
            reason = "the wait goes on without its progress; the final print reports a broken stdout"
        )]
        let _ = output::print(&view::lines(changes));
    }
}
