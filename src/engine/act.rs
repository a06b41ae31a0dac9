//! Performs any action that `model::view::offers` can offer, by calling its use case.

use super::review::show::diff;
use crate::{
    engine::{
        Caller, Engine, Operation, Permit,
        doctor::{Severity, doctor},
        job::{
            attach::attach,
            batch::Jobs,
            cleanup::{Selection, cleanup},
            kill::kill,
            repair::repair,
            sync::{SyncOptions, sync},
        },
        landing::{
            land::{cancel_landing, describe_landing, land},
            land_plan::{cancel_plan_landing, describe_plan_landing, land_plan},
            request::LandOptions,
        },
        owners::{panes::Force, test_runs::log},
        plan::{
            approve::{Decision, approve_plan},
            sync::sync_plan,
        },
        supervise::{
            answer::answer,
            budget::set_budget,
            hook::seen,
            resume::{ResumeOptions, resume},
            send::{drop_messages, send},
        },
        train::{mend::mend, test_log::run_of, trial::ask_for_trial},
    },
    model::{
        Job, JobState, Owner, PlanId, Repo, Result,
        agent::dialog,
        refuse, text,
        view::action::{Action, ActionKind, Subject},
    },
};

const SCREEN_LINES: usize = 100;

pub struct ActionRequest {
    pub kind: ActionKind,
    pub subject: Owner,
    /// The message to send, a note for a repair or a resumed agent, or the words that go with an answer.
    pub text: String,
    /// For an answer to a question: the chosen options.
    pub options: Vec<u32>,
    /// For an answer: the request or question that the person saw.
    pub request: Option<String>,
    /// For a landing or an approval: the commit that the person saw.
    pub commit: Option<String>,
}

/// Says what was done. For an action that only looks, that is what it shows.
pub async fn act(engine: &Engine, caller: Caller, action: ActionRequest) -> Result<String> {
    let world = engine.state.world();
    match (action.kind, action.subject) {
        (ActionKind::Doctor, Owner::Plan(id)) => find_cause(engine, caller, &world.plan(id)?.repo).await,
        (ActionKind::RaiseBudget, Owner::Plan(id)) => {
            raise_budget(engine, caller, Subject::Plan(world.plan(id)?)).await
        }
        (ActionKind::Mend, Owner::Plan(id)) => {
            start_mender(engine, caller, Subject::Plan(world.plan(id)?)).await
        }
        (kind, Owner::Plan(id)) => act_on_plan(engine, caller, kind, id, action.commit).await,
        (_, Owner::Job(id)) => {
            let job = world.job(id)?;
            match (world.live_plan_of(job), plan_decision(job, &action)) {
                (Some(plan), Some(decision)) => decide(engine, caller, plan.id, decision).await,
                _ => act_on_job(engine, caller, job, action).await,
            }
        }
    }
}

async fn act_on_plan(
    engine: &Engine,
    caller: Caller,
    kind: ActionKind,
    id: PlanId,
    commit: Option<String>,
) -> Result<String> {
    match kind {
        ActionKind::Approve | ActionKind::Retry => {
            decide(engine, caller, id, Decision::Approve { kind: None, job: None, commit }).await
        }
        ActionKind::Sync => {
            let permit = Permit::request(engine, caller, Operation::SyncPlan)?;
            Ok(sync_plan(engine, &permit, &id.to_string()).await?.1)
        }
        ActionKind::Land => {
            let permit = Permit::request(engine, caller, Operation::Land)?;
            let plan = engine.state.world().plan(id)?.clone();
            let options = LandOptions { commit, ..LandOptions::default() };
            Ok(describe_plan_landing(&*land_plan(engine, &permit, &plan, options).await?))
        }
        ActionKind::CancelLanding => {
            let permit = Permit::request(engine, caller, Operation::Land)?;
            Ok(describe_plan_landing(&*cancel_plan_landing(engine, &permit, id).await?))
        }
        ActionKind::Diff => Ok(diff(engine, &caller, &id.to_string(), false, &[]).await?.text),
        _ => refuse!(BadRequest, "{kind} is an action for a job, and no job is named"),
    }
}

/// What the action means for a job of a live plan. `None` if the plan makes no difference.
fn plan_decision(job: &Job, action: &ActionRequest) -> Option<Decision> {
    let job = job.id.to_string();
    match action.kind {
        ActionKind::Approve | ActionKind::Accept => {
            Some(Decision::Approve { kind: None, job: Some(job), commit: action.commit.clone() })
        }
        ActionKind::Repair => Some(Decision::Repair { job, note: action.text.clone() }),
        ActionKind::Retry => Some(Decision::Retry(job)),
        ActionKind::Skip => Some(Decision::Skip(job)),
        _ => None,
    }
}

async fn decide(engine: &Engine, caller: Caller, plan: PlanId, decision: Decision) -> Result<String> {
    let permit = Permit::request(engine, caller, Operation::DecideForPlan)?;
    Ok(approve_plan(engine, &permit, &plan.to_string(), decision).await?.1)
}

async fn act_on_job(engine: &Engine, caller: Caller, job: &Job, action: ActionRequest) -> Result<String> {
    use ActionKind::*;
    let ActionRequest { kind, text, options, request, commit, .. } = action;
    let id = job.id.to_string();
    let name = &job.name;
    let permit = |operation| Permit::request(engine, caller.clone(), operation);
    Ok(match kind {
        Allow | AllowAlways | Deny | Answer => {
            let (said, done) = match kind {
                Allow => (dialog::Answer::Allow, "allowed"),
                AllowAlways => (dialog::Answer::AllowAlways, "allowed"),
                Deny => (dialog::Answer::Deny { reason: text }, "denied"),
                _ => (dialog::Answer::Reply { options, own_words: text }, "answered"),
            };
            answer(engine, &permit(Operation::Answer)?, &id, said, request.as_deref()).await?;
            format!("{done} {name}")
        }
        Test => {
            ask_for_trial(engine, &permit(Operation::Test)?, &id).await?;
            format!("testing {name}")
        }
        Mend => {
            start_mender(engine, caller, Subject::Job(job, engine.state.world().live_plan_of(job))).await?
        }
        DropMessages => {
            drop_messages(engine, &permit(Operation::ControlJob)?, &id, None).await?;
            format!("dropped the queued messages of {name}")
        }
        Approve | Accept | Retry | Land | Take => {
            // Concerns are waived only for a commit that was shown with them.
            let accept = kind == Accept || matches!(kind, Approve | Take) && commit.is_some();
            let options = LandOptions { accept, commit, is_approval: kind == Take, ..LandOptions::default() };
            let queued = land(engine, &permit(Operation::Land)?, &[id], options).await?;
            queued.jobs.iter().map(|job| describe_landing(&engine.state.world(), job)).collect()
        }
        CancelLanding => {
            cancel_landing(engine, &permit(Operation::Land)?, Jobs::Named(vec![id])).await?;
            format!("cancelled the landing of {name}")
        }
        Repair => {
            repair(engine, &permit(Operation::ControlJob)?, &id, text).await?;
            format!("handed the failure back to {name}")
        }
        Send if !job.agent.is_gone() => {
            let sent = send(engine, &permit(Operation::ControlJob)?, &id, &text, true).await?;
            let afterwards =
                if sent.job.work.request().is_some() { "; it lands when it completes" } else { "" };
            format!("{} {name}{afterwards}", if sent.queued { "queued for" } else { "sent to" })
        }
        Send | Resume => {
            resume(
                engine,
                &permit(Operation::ControlJob)?,
                &id,
                ResumeOptions { message: text, ..Default::default() },
            )
            .await?;
            describe_resume(job, engine.state.job(job.id)?.state())
        }
        RaiseBudget => raise_budget(engine, caller, Subject::Job(job, None)).await?,
        Sync => {
            let synced = sync(engine, &permit(Operation::ControlJob)?, &id, SyncOptions::default()).await?;
            if synced.was_up_to_date { format!("found {name} up to date") } else { format!("synced {name}") }
        }
        Seen => {
            seen(engine, &permit(Operation::ControlJob)?, &id).await?;
            format!("marked {name} as seen")
        }
        Kill => {
            kill(engine, &permit(Operation::ControlJob)?, &id, Force::Gently).await?;
            format!("killed {name}")
        }
        Cleanup => {
            let done = cleanup(
                engine,
                &permit(Operation::ControlJob)?,
                Selection::Named(vec![id]),
                Default::default(),
            )
            .await?;
            let undo = if done.saved.is_empty() { "" } else { "; `mission restore` brings it back" };
            [vec![format!("cleaned up {name}{undo}")], done.notes].concat().join("; ")
        }
        Skip => refuse!(WrongState, "job \"{name}\" is in no live plan, so there is nothing to skip it in"),
        Attach => text::shell_line(attach(engine, &caller, &id).await?.readable),
        Capture => engine.panes.capture(job, SCREEN_LINES, None).await?.text,
        Diff => diff(engine, &caller, &id, false, &[]).await?.text,
        TestLog => match run_of(&engine.state.world(), job.id) {
            Some(run) => log::tail(&engine.home.test_log(run)).await,
            None => refuse!(NotFound, "no test log is kept for job \"{name}\", which is {}", job.state()),
        },
        Doctor => find_cause(engine, caller, &job.repo).await?,
    })
}

fn describe_resume(before: &Job, state: JobState) -> String {
    let name = &before.name;
    if !matches!(state, JobState::Queued | JobState::WaitingDeps) {
        format!("resumed {name}")
    } else if before.phase.is_with_agent() || before.phase.is_unstarted() {
        format!("moved {name} to the front")
    } else {
        format!("queued {name} to go on")
    }
}

async fn start_mender(engine: &Engine, caller: Caller, subject: Subject<'_>) -> Result<String> {
    let job = mend(engine, &Permit::request(engine, caller, Operation::Launch)?, subject).await?;
    Ok(format!("launched {}", job.name))
}

async fn raise_budget(engine: &Engine, caller: Caller, subject: Subject<'_>) -> Result<String> {
    let (owner, name) = match subject {
        Subject::Job(job, _) => (Owner::Job(job.id), &job.name),
        Subject::Plan(plan) => (Owner::Plan(plan.id), &plan.name),
    };
    let budget = Action { kind: ActionKind::RaiseBudget, subject }.raised_budget();
    if !budget.is_set() {
        refuse!(WrongState, "no budget of \"{name}\" is spent");
    }
    set_budget(engine, &Permit::request(engine, caller, Operation::RaiseBudget)?, owner, budget).await?;
    Ok(format!("raised the budget of {name} to {budget}"))
}

async fn find_cause(engine: &Engine, caller: Caller, repo: &Repo) -> Result<String> {
    let checks = doctor(engine, &Caller { dir: repo.checkout.clone(), ..caller }).await?;
    let faults = checks.iter().filter(|check| check.severity != Severity::Ok);
    let lines: Vec<_> =
        faults.map(|check| format!("{}: {}\nfix: {}", check.name, check.detail, check.fix)).collect();
    Ok(if lines.is_empty() { "`mission doctor` finds nothing amiss".to_owned() } else { lines.join("\n") })
}
