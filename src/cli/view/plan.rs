//! Plans: what one would do, and how it is going.

use console::style;

use super::{
    Facts, Table, budget, command, decision, graph, job, line, lines, name, or, paragraphs, sentence,
    toolchains, warnings, word,
};
use crate::{
    model::text,
    proto::{Job, Plan, PlanReply, finish, job_state::Enum as State, plan_state},
};

/// "Plan search: running, 3 of 8 jobs merged, 2 test runs".
pub fn headline(plan: &Plan) -> String {
    let merged = plan.jobs.iter().filter(|job| matches!(job.state(), State::Merged | State::NeedsRebase));
    format!(
        "Plan {}: {}, {} of {} merged, {}",
        name(&plan.name),
        word(plan.state().as_str_name()),
        merged.count(),
        text::count(plan.jobs.len(), "job"),
        text::count(plan.test_runs as usize, "test run"),
    )
}

/// What to know before walking away.
fn terms(plan: &Plan) -> Facts {
    let base = &plan.base_branch;
    let branch = or(&plan.integration_branch, "an integration branch");
    let finish = match plan.finish() {
        finish::Enum::Pr => format!("pr: pushes the result and opens one pull request against {base}"),
        finish::Enum::Merge => format!("merge: lands the result on {base}"),
        _ => format!("branch: leaves the result on {branch}, and {base} as it is"),
    };
    let permissions = match plan.asks_permissions {
        true => "agents will stop to ask; --auto turns that off",
        false if plan.jobs.iter().all(|job| job.sandbox) => {
            "no agent will stop to ask, and each is in its sandbox"
        }
        false => "no agent will stop to ask",
    };
    Facts::default()
        .with("mode", plan.mode().as_str_name())
        .with("finish", finish)
        .with("toolchain", toolchains(&plan.toolchains))
        .with("tests", or(&plan.tests(), "none: jobs merge untested"))
        .with("parallel", format!("up to {} at once", text::count(plan.max_parallel as usize, "job")))
        .with("permissions", permissions)
        .with("budget", budget(plan.budget))
}

fn about(reply: &PlanReply, describe: impl FnOnce(&Plan) -> String) -> String {
    let Some(plan) = &reply.plan else { return "No active plan".to_owned() };
    paragraphs([describe(plan), warnings(&reply.warnings)])
}

fn label(node: &graph::Node) -> String {
    let branch = if node.branch.is_empty() { String::new() } else { style(&node.branch).dim().to_string() };
    branch + &name(&node.job.name)
}

pub fn checked(reply: &PlanReply) -> String {
    about(reply, |plan| {
        let mut table = Table::new(&["JOB", "AGENT", "ALSO AFTER", "TOUCH SET"]);
        for node in graph::tree(&plan.jobs) {
            let after = text::list(&node.also_after);
            let touch_set = text::list(&node.job.touch_set);
            table.row([label(&node), line(&node.job.agent), line(&after), line(&touch_set)]);
        }
        let size = text::count(plan.jobs.len(), "job");
        format!("Plan {} is valid, with {size}.\n{}\n\n{table}", name(&plan.name), terms(plan))
    })
}

pub fn announcement(reply: &PlanReply) -> String {
    about(reply, |plan| {
        let verb = if plan.state() == plan_state::Enum::Pending { "Created" } else { "Started" };
        let size = text::count(plan.jobs.len(), "job");
        format!("{verb} plan {} ({}), with {size}.\n{}", name(&plan.name), line(&plan.id), terms(plan))
    })
}

pub fn started(reply: &PlanReply) -> String {
    let next = reply.plan.as_ref().map(|plan| match ending(plan) {
        ending if ending.is_empty() => format!("{} shows its progress.", command("plan wait", &plan.id)),
        ending => ending,
    });
    paragraphs([announcement(reply), next.unwrap_or_default()])
}

/// After an approval, update, sync or cancel.
pub fn changed(reply: &PlanReply) -> String {
    about(reply, |plan| {
        let asked_again = plan.checkpoints.iter().filter(|open| !open.difference.is_empty());
        lines(
            [sentence(&reply.message), headline(plan)]
                .into_iter()
                .chain(asked_again.map(decision::checkpoint)),
        )
    })
}

pub fn status(reply: &PlanReply) -> String {
    about(reply, |plan| {
        let facts = Facts::default()
            .with("id", &plan.id)
            .with("branch", &plan.integration_branch)
            .with("base", &plan.base_branch)
            .with("usage", plan.usage.as_ref().map_or("", |usage| &usage.text))
            .with("budget", budget(plan.budget));
        let top = [format!("{}\n{facts}", headline(plan)), tree(plan)];
        paragraphs(
            top.into_iter().chain(plan.checkpoints.iter().map(decision::checkpoint)).chain([ending(plan)]),
        )
    })
}

fn tree(plan: &Plan) -> String {
    table(graph::tree(&plan.jobs).into_iter().map(|node| (label(&node), node.job)))
}

fn table<'a>(rows: impl Iterator<Item = (String, &'a Job)>) -> String {
    let mut table = Table::new(&["JOB", "STATUS", "NOTE"]);
    for (label, job) in rows {
        table.row([label, job::status(job), job::note(job)]);
    }
    table.to_string()
}

/// Where the result is, or why there is none.
fn ending(plan: &Plan) -> String {
    match (plan.state(), plan.finish()) {
        (plan_state::Enum::Pending, _) => {
            format!("It is pending: {} starts it.", command("plan approve", &plan.id))
        }
        (plan_state::Enum::Paused, _) if !plan.standstill.is_empty() => {
            format!("{}.\n`mission attention` shows what to do.", sentence(&plan.standstill))
        }
        (plan_state::Enum::Failed, _) => sentence(&plan.error),
        (plan_state::Enum::Completed, finish::Enum::Pr) => format!("Pull request: {}", line(&plan.pr_url)),
        (plan_state::Enum::Completed, finish::Enum::Merge) => {
            format!("The result is on {}.", name(&plan.base_branch))
        }
        (plan_state::Enum::Completed, _) => format!("The result is on {}.", name(&plan.integration_branch)),
        _ => String::new(),
    }
}

/// Its progress, with at most `rows` jobs. If not all fit, those under way come first.
pub fn live(plan: &Plan, rows: usize) -> String {
    if plan.jobs.len() <= rows {
        return lines([headline(plan), tree(plan)]);
    }
    let mut jobs: Vec<_> = plan.jobs.iter().collect();
    jobs.sort_by_key(|job| match job.state() {
        State::Merged | State::Canceled => 2,
        State::Queued | State::WaitingDeps => 1,
        _ => 0,
    });
    let shown = table(jobs.into_iter().take(rows).map(|job| (name(&job.name), job)));
    lines([headline(plan), shown, format!("and {} more", plan.jobs.len() - rows)])
}
