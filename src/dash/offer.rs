//! Turns a key on the selected job or plan into a request, or into the dialog that comes first.
//!
//! Whether a request is allowed is for the daemon to say.

use ratatui::style::Color;

use super::{
    action::{Action, Verb},
    dialog::{Choice, Dialog},
    form::Form,
    keys::Deed,
    snapshot::{Snapshot, own_checkpoint},
};
use crate::proto::{
    ApprovePlanRequest, Checkpoint, Job, Plan, attention::Enum as Attention, checkpoint_kind::Enum as Kind,
    decision::Enum as Decision, failure_kind::Enum as Failure, job_state::Enum as State,
};

pub enum Offer {
    Now(Action),
    Ask(Dialog),
    Nothing(String),
}

pub fn for_job(deed: Deed, job: &Job, snapshot: &Snapshot) -> Offer {
    let (name, plan) = (&job.name, snapshot.live_plan_of(job));
    let ask = |verb| Action::Job(job.into(), verb);
    let blank = ApprovePlanRequest::default();
    let evidence = job.checkpoint.as_ref().map(evidence).unwrap_or_default();
    let failure = job.checkpoint.as_ref().map(Checkpoint::failure_kind);
    let write = |title, placeholder, action| {
        Offer::Ask(Dialog::Form(Form::message(title, placeholder, action).into()))
    };
    let repair = |action| write(format!("Repair {name}"), "Advice to go with the evidence, if any", action);
    match (deed, plan) {
        (Deed::Jump, _) => Offer::Now(ask(Verb::Jump)),
        (Deed::Seen, _) => Offer::Now(ask(Verb::Seen)),
        (Deed::Send, _) => write(
            format!("Send to {name}"),
            "A busy agent gets it when it is next idle",
            ask(Verb::Send("".into())),
        ),
        (Deed::Answer, _) if job.attention() == Attention::PermissionRequired => {
            let request = &job.permission_request;
            let choice = |key, label, decision| Choice {
                key,
                label,
                action: ask(Verb::Answer(decision, request.clone())),
            };
            let choices = vec![choice("y", "allow", Decision::Allow), choice("n", "deny", Decision::Deny)];
            Offer::Ask(Dialog::ask(
                format!("{name} asks for permission"),
                Color::Yellow,
                request.clone(),
                choices,
            ))
        }
        (Deed::Answer, Some(plan)) if job.checkpoint.is_some() => {
            let checkpoint = job.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.kind);
            let request = ApprovePlanRequest { job: job.id.clone(), checkpoint, ..blank };
            confirm(
                format!("Approve {name}?"),
                evidence,
                "approve",
                decide(plan, request, format!("Approved {name}")),
            )
        }
        (Deed::Answer, None) if job.checkpoint.as_ref().is_some_and(|open| open.kind() == Kind::PreMerge) => {
            confirm(format!("Approve and land {name}?"), evidence, "land", ask(Verb::Land))
        }
        (Deed::Answer, Some(plan)) if snapshot.call_of(plan).is_some() => for_plan(deed, plan, snapshot),
        (Deed::Answer, _) => Offer::Nothing(format!("{name} has nothing to allow or approve")),
        (Deed::Retry, Some(plan)) => Offer::Now(decide(
            plan,
            ApprovePlanRequest { retry: job.id.clone(), ..blank },
            format!("Retrying {name}"),
        )),
        (Deed::Retry, None) if failure == Some(Failure::JobFailed) || job.state() == State::Stopped => {
            Offer::Now(ask(Verb::Resume { message: String::new(), repair: false }))
        }
        (Deed::Retry | Deed::Repair, None) if failure.is_none_or(|kind| kind == Failure::Unspecified) => {
            Offer::Nothing(format!("{name} has not failed"))
        }
        (Deed::Retry, None) => Offer::Now(ask(Verb::Land)),
        (Deed::Repair, Some(plan)) => repair(decide(
            plan,
            ApprovePlanRequest { repair: job.id.clone(), ..blank },
            format!("Repairing {name}"),
        )),
        (Deed::Repair, None) => repair(ask(Verb::Resume { message: String::new(), repair: true })),
        (Deed::Skip, Some(plan)) => {
            let action =
                decide(plan, ApprovePlanRequest { skip: job.id.clone(), ..blank }, format!("Skipped {name}"));
            warn(
                format!("Skip {name}?"),
                "The plan goes on without it and the jobs that depend on it.",
                "skip",
                action,
            )
        }
        (Deed::Skip, None) => Offer::Nothing(format!("{name} is in no live plan")),
        (Deed::Land, _) => {
            let text = format!("The train merges it into {} if the tests pass.\n\n{evidence}", target(job));
            confirm(format!("Land {name}?"), text, "land", ask(Verb::Land))
        }
        (Deed::Sync, _) => {
            let text = format!("Rebases {} on {}. On a conflict nothing changes.", job.branch, target(job));
            confirm(format!("Sync {name}?"), text, "sync", ask(Verb::Sync))
        }
        (Deed::Kill, _) => warn(
            format!("Kill {name}?"),
            "Stops the agent and closes its pane. The worktree stays.",
            "kill",
            ask(Verb::Kill),
        ),
        (Deed::Cleanup, _) => {
            let text = "Removes its pane and worktree. Its commits and uncommitted files go to the trash; ignored files are deleted.";
            warn(format!("Clean up {name}?"), text, "clean up", ask(Verb::Cleanup))
        }
    }
}

pub fn for_plan(deed: Deed, plan: &Plan, snapshot: &Snapshot) -> Offer {
    let name = &plan.name;
    match (deed, snapshot.call_of(plan)) {
        (Deed::Answer | Deed::Retry | Deed::Jump, Some(call)) => {
            let open = own_checkpoint(plan);
            let request =
                ApprovePlanRequest { checkpoint: open.map_or(0, |open| open.kind), ..Default::default() };
            let text = open.map_or_else(|| format!("It {}.", call.reason), evidence);
            confirm(
                format!("Approve plan {name}?"),
                text,
                "approve",
                decide(plan, request, format!("Approved {name}")),
            )
        }
        (Deed::Answer, None) => Offer::Nothing(format!("Plan {name} itself has nothing to approve")),
        _ => Offer::Nothing(format!("{name} is a plan; select one of its jobs")),
    }
}

/// The deeds that a job most likely calls for, the likeliest first.
pub fn likely(job: &Job) -> &'static [(Deed, &'static str)] {
    use Deed::*;
    let failure = job.checkpoint.as_ref().map(Checkpoint::failure_kind);
    match (job.state(), failure) {
        _ if job.attention() == Attention::PermissionRequired => &[(Answer, "allow or deny"), (Jump, "jump")],
        (_, Some(Failure::Unspecified)) => &[(Answer, "approve"), (Send, "send"), (Jump, "jump")],
        (_, Some(Failure::Touchset)) if !job.plan_id.is_empty() => {
            &[(Answer, "accept"), (Repair, "repair"), (Retry, "retry")]
        }
        (_, Some(_)) => &[(Repair, "repair"), (Retry, "retry"), (Jump, "jump")],
        (State::Running, _) => &[(Jump, "jump"), (Send, "send"), (Kill, "kill")],
        (State::Completed | State::NeedsRebase, _) => &[(Land, "land"), (Send, "send"), (Sync, "sync")],
        (State::Stopped, _) => &[(Retry, "retry"), (Cleanup, "clean up")],
        (State::Merged | State::Canceled, _) => &[(Cleanup, "clean up")],
        _ => &[],
    }
}

fn target(job: &Job) -> &str {
    if job.target_branch.is_empty() { "its target" } else { &job.target_branch }
}

fn evidence(checkpoint: &Checkpoint) -> String {
    format!("{}\n\n{}", checkpoint.message, checkpoint.log_tail)
}

fn decide(plan: &Plan, request: ApprovePlanRequest, done: String) -> Action {
    Action::Decide(
        ApprovePlanRequest { dir: plan.repository.clone(), plan: plan.id.clone(), ..request }.into(),
        done,
    )
}

fn confirm(title: String, text: String, label: &'static str, action: Action) -> Offer {
    Offer::Ask(Dialog::ask(title, Color::Blue, text, vec![Choice { key: "y", label, action }]))
}

fn warn(title: String, text: &str, label: &'static str, action: Action) -> Offer {
    Offer::Ask(Dialog::ask(title, Color::Red, text.into(), vec![Choice { key: "y", label, action }]))
}
