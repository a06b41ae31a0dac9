//! Turns a key on the selected job or plan into a request, or into the dialog that comes first.
//!
//! The daemon says which actions are on offer. This file only gives each kind a key and its words.

use ratatui::style::Color;

use super::{
    action::Request,
    dialog::{AnswerOptions, Choice, Dialog, Question},
    keys::Intent,
    look,
    snapshot::{Snapshot, own_checkpoint},
};
use crate::{
    model::text,
    proto::{
        self, Checkpoint, Concern, DialogOption, Job, Plan, action_kind::Enum as Kind, job_state,
        job_status::Enum as Status, phrases::short_commit,
    },
};

/// How many of a job's actions the footer names.
const HINTS: usize = 3;

pub enum Offer {
    Now(Request),
    Ask(Dialog),
    Nothing(String),
}

/// The key for an action. `None` for those that the preview shows anyway.
fn intent_of(action: &proto::Action) -> Option<Intent> {
    Some(match action.kind() {
        Kind::Allow | Kind::AllowAlways | Kind::Deny | Kind::Answer => Intent::Answer,
        Kind::Approve | Kind::Accept | Kind::RaiseBudget => Intent::Answer,
        Kind::DropMessages => Intent::DropMessages,
        Kind::Retry | Kind::Resume => Intent::Retry,
        Kind::Repair => Intent::Repair,
        Kind::Land | Kind::Take => Intent::Land,
        Kind::CancelLanding => Intent::CancelLanding,
        Kind::Sync => Intent::Sync,
        Kind::Test => Intent::Test,
        Kind::Mend => Intent::Mend,
        Kind::Send => Intent::Send,
        Kind::Seen => Intent::Seen,
        Kind::Kill => Intent::Kill,
        Kind::Skip => Intent::Skip,
        Kind::Cleanup => Intent::Cleanup,
        Kind::Attach => Intent::Jump,
        Kind::Capture | Kind::Diff | Kind::TestLog | Kind::Doctor | Kind::Unspecified => return None,
    })
}

pub fn find(actions: &[proto::Action], intent: Intent) -> Option<&proto::Action> {
    actions.iter().find(|action| intent_of(action) == Some(intent))
}

/// The keys of the best few actions, with their labels.
pub fn hints(actions: &[proto::Action]) -> Vec<(Intent, &str)> {
    let mut hints: Vec<(Intent, &str)> = Vec::new();
    for action in actions {
        if let Some(intent) =
            intent_of(action).filter(|intent| hints.iter().all(|(other, _)| other != intent))
        {
            hints.push((intent, if action.kind() == Kind::Allow { "allow or deny" } else { &action.label }));
        }
    }
    hints.truncate(HINTS);
    hints
}

pub fn for_job(intent: Intent, job: &Job, snapshot: &Snapshot) -> Offer {
    let nothing = |why| Offer::Nothing(format!("{} {why}", job.name));
    let plan = snapshot.plans.iter().find(|plan| plan.id == job.plan_id);
    // Asking for what is not on offer gets the daemon's reason, with its remedy.
    let kind = match (find(&job.actions, intent), intent, plan) {
        (Some(action), _, Some(plan)) if action.job_id.is_empty() => {
            return confirm_for_plan(action, plan, snapshot);
        }
        (Some(action), ..) => return present(action, job),
        (None, Intent::Answer, Some(plan)) if !plan.actions.is_empty() => {
            return for_plan(intent, plan, snapshot);
        }
        (None, Intent::Answer | Intent::Send, _) if job.dialog.is_some() => {
            return match find(&job.actions, Intent::Answer) {
                Some(answer) => present(answer, job),
                None => nothing("is at a dialog that must be answered in its pane"),
            };
        }
        // It has asked at the end of its turn.
        (None, Intent::Answer, _)
            if job.status() == Status::Waiting && find(&job.actions, Intent::Send).is_some() =>
        {
            return for_job(Intent::Send, job, snapshot);
        }
        (None, Intent::Answer, _) => return nothing("has nothing to answer or approve"),
        (None, Intent::DropMessages, _) => return nothing("has no queued messages"),
        (None, Intent::Retry, _) => return nothing("has nothing to retry"),
        (None, Intent::Repair, _) => return nothing("has nothing for its agent to repair"),
        (None, Intent::Skip, _) => return nothing("is not waited for by any plan"),
        (None, Intent::CancelLanding, _) => return nothing("is not set to land"),
        // For a job that is held, landing it is approving it.
        (None, Intent::Land, _) if job.actions.first().is_some_and(|best| best.kind() == Kind::Approve) => {
            return for_job(Intent::Answer, job, snapshot);
        }
        (None, Intent::Jump, _) => Kind::Attach,
        (None, Intent::Send, _) => Kind::Send,
        (None, Intent::Seen, _) => Kind::Seen,
        (None, Intent::Land, _) => Kind::Land,
        (None, Intent::Sync, _) => Kind::Sync,
        (None, Intent::Test, _) => Kind::Test,
        (None, Intent::Mend, _) => return nothing("is not held by a red target"),
        (None, Intent::Kill, _) => Kind::Kill,
        (None, Intent::Cleanup, _) => Kind::Cleanup,
    };
    present(&proto::Action { kind: kind.into(), job_id: job.id.clone(), ..Default::default() }, job)
}

/// What the person sees before the action is asked for.
fn present(action: &proto::Action, job: &Job) -> Offer {
    let name = &job.name;
    let request = act(&job.repository, action);
    let evidence = job.checkpoint.as_ref().map(evidence).unwrap_or_default();
    let target = if job.target_branch.is_empty() { "its target" } else { &job.target_branch };
    let write = |title, placeholder| Offer::Ask(Dialog::message(title, placeholder, request.clone()));
    match action.kind() {
        Kind::Attach => Offer::Now(Request::Jump(job.into())),
        Kind::Allow | Kind::AllowAlways | Kind::Deny => ask_permission(job),
        Kind::Answer => ask_question(job, request),
        Kind::DropMessages => {
            warn(format!("Drop the queued messages of {name}?"), &job.queue.join("\n\n"), "drop", request)
        }
        Kind::Send => {
            let landing = if job.lands { ", which will land when it completes" } else { "" };
            write(format!("Send to {name}{landing}"), "A busy agent gets it when it is next idle")
        }
        Kind::Repair => write(format!("Repair {name}"), "Advice to go with the evidence, if any"),
        Kind::Approve | Kind::Accept => confirm(format!("Approve {name}?"), evidence, "approve", request),
        Kind::Land | Kind::Take => {
            let when = match action.kind() {
                Kind::Take => "Its agent has not reported. Its work is taken as it is now. ",
                _ if job.state() == job_state::Enum::Running => {
                    "Its agent is at work, so this waits until it completes. "
                }
                _ => "",
            };
            let work = match job.checkpoint {
                Some(_) => evidence,
                None => describe_work(&job.commit, &job.uncommitted(), &job.concerns),
            };
            let text = format!("{when}The train merges it into {target} if the tests pass.\n\n{work}");
            confirm(format!("Land {name}?"), text, "land", request)
        }
        Kind::RaiseBudget => {
            let text = format!("{}.\n\n{}", job.status_reason, action.command);
            confirm(format!("Raise the budget of {name}?"), text, "raise", request)
        }
        Kind::Sync => {
            let text = format!("Rebases {} on {target}. On a conflict nothing changes.", job.branch);
            confirm(format!("Sync {name}?"), text, "sync", request)
        }
        Kind::Mend => confirm(format!("Start a job to mend {target}?"), evidence, "start", request),
        Kind::Skip => {
            let text = "The plan goes on without it and the jobs that depend on it.";
            warn(format!("Skip {name}?"), text, "skip", request)
        }
        Kind::Kill => {
            let text = "Stops the agent and closes its pane. The worktree stays.";
            warn(format!("Kill {name}?"), text, "kill", request)
        }
        Kind::Cleanup => {
            let text = "Removes its pane and worktree. Its commits and uncommitted files go to the trash; \
                        ignored files are deleted.";
            warn(format!("Clean up {name}?"), text, "clean up", request)
        }
        _ => Offer::Now(request),
    }
}

fn ask_permission(job: &Job) -> Offer {
    let dialog = job.dialog.clone().unwrap_or_default();
    let choice = |(kind, key, label, needs_text)| {
        let action = job.actions.iter().find(|action| action.kind() == kind)?;
        Some(Choice { key, label, action: act(&job.repository, action), needs_text })
    };
    let keys = [
        (Kind::Allow, "y", "allow", false),
        (Kind::AllowAlways, "A", "always", false),
        (Kind::Deny, "n", "deny", false),
        (Kind::Deny, "r", "deny with a reason", true),
    ];
    let text = match dialog.always.as_str() {
        "" => dialog.text,
        always => format!("{}\n\nAlways: {always}", dialog.text),
    };
    let title = format!("{} asks for permission", job.name);
    let question = Question::new(title, Color::Yellow, text, keys.into_iter().filter_map(choice).collect());
    Offer::Ask(Dialog::Question(Question { diff: dialog.diff, ..question }.into()))
}

fn ask_question(job: &Job, answer: Request) -> Offer {
    let dialog = job.dialog.clone().unwrap_or_default();
    let own_words = Choice { key: "t", label: "your own words", action: answer.clone(), needs_text: true };
    let options = AnswerOptions {
        labels: dialog.options.iter().map(DialogOption::describe).collect(),
        multiple: dialog.multiple,
        chosen: Default::default(),
        action: answer,
    };
    let question = Question::new(format!("{} asks", job.name), Color::Yellow, dialog.text, vec![own_words]);
    Offer::Ask(Dialog::Question(Question { options: Some(options), ..question }.into()))
}

pub fn for_plan(intent: Intent, plan: &Plan, snapshot: &Snapshot) -> Offer {
    let name = &plan.name;
    let best = if matches!(intent, Intent::Answer | Intent::Jump) { plan.actions.first() } else { None };
    match find(&plan.actions, intent).or(best) {
        Some(action) => confirm_for_plan(action, plan, snapshot),
        None if intent == Intent::Answer => {
            Offer::Nothing(format!("Plan {name} itself has nothing to approve"))
        }
        None => Offer::Nothing(format!("{name} is a plan; select one of its jobs")),
    }
}

fn confirm_for_plan(action: &proto::Action, plan: &Plan, snapshot: &Snapshot) -> Offer {
    if action.kind() == Kind::RaiseBudget {
        let title = format!("Raise the budget of plan {}?", plan.name);
        return confirm(title, action.command.clone(), "raise", act(&plan.repository, action));
    }
    let reason = snapshot.call_of(plan).map(|call| format!("It {}.", call.reason));
    let text = own_checkpoint(plan).map(evidence).or(reason).unwrap_or_default();
    let (verb, label) = match action.kind() {
        Kind::Sync => ("Sync", "sync"),
        Kind::Retry => ("Retry", "retry"),
        Kind::Mend => ("Start a job to mend the base of", "start"),
        Kind::Land => ("Land", "land"),
        Kind::CancelLanding => ("Cancel the landing of", "cancel it"),
        _ => ("Approve", "approve"),
    };
    confirm(format!("{verb} plan {}?", plan.name), text, label, act(&plan.repository, action))
}

pub fn act(repository: &str, action: &proto::Action) -> Request {
    Request::Act(action.to_request(repository).into())
}

fn evidence(checkpoint: &Checkpoint) -> String {
    let work =
        describe_work(&checkpoint.commit, &text::list(&checkpoint.uncommitted_files), &checkpoint.concerns);
    text::paragraphs([&checkpoint.message, &work, &checkpoint.difference, &checkpoint.log_tail])
}

/// What a landing or an approval is of.
pub fn describe_work(commit: &str, uncommitted: &str, concerns: &[Concern]) -> String {
    let facts = [("Commit", short_commit(commit)), ("Uncommitted", uncommitted)];
    let facts =
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(name, fact)| format!("{name}: {fact}"));
    let concerns = concerns.iter().map(|concern| format!("{} {}", look::CONCERN, concern.describe()));
    facts.chain(concerns).collect::<Vec<_>>().join("\n")
}

fn confirm(title: String, text: String, label: &'static str, action: Request) -> Offer {
    Offer::Ask(Dialog::confirm(title, Color::Blue, text, label, action))
}

fn warn(title: String, text: &str, label: &'static str, action: Request) -> Offer {
    Offer::Ask(Dialog::confirm(title, Color::Red, text.into(), label, action))
}
