//! Writes a plan for the person to edit and run: from issues, or by an agent from a goal.

use std::sync::Arc;

use super::{draft::PlanRequest, run::check_plan};
use crate::{
    config::{
        JobFile, PlanSource,
        plan_text::{JobText, PlanText},
    },
    engine::{
        Engine, Permit,
        job::{
            cleanup::{CleanupOptions, Selection, cleanup},
            create::{JobFactory, free_name},
            kill::kill,
            launch::launch,
            launch_options::LaunchOptions,
            turn::await_turn,
        },
        owners::{panes::Force, workspaces::require_worktree},
    },
    forge,
    git::Git,
    model::{
        Context, Failure, FailureKind, Job, JobState, OnIdle, Reason, Repair, RequestKey, Result, Role,
        Start, issue::Issue, refuse, text, view::prompt,
    },
    system::blocking,
};

const MAX_ISSUES: usize = 100;
/// Where the agent is to write the plan, in its worktree.
const PLAN_FILE: &str = "drafted-plan.yaml";
/// How often a plan that fails the check goes back to its agent.
const MAX_CORRECTIONS: u32 = 2;

pub struct Written {
    pub source: String,
    pub warnings: Vec<String>,
}

/// From the issues with these numbers, and the open ones with this label.
pub async fn plan_from_issues(
    engine: &Engine,
    permit: &Permit,
    numbers: &[u32],
    label: Option<&str>,
) -> Result<Written> {
    let factory = JobFactory::new(engine, permit).await?;
    let git = Git::new(&factory.repo.checkout, &factory.env);
    let forge = forge::of(&git);
    let mut issues = match label {
        Some(label) => forge.issues_labelled(label, MAX_ISSUES + 1).await?,
        None => Vec::new(),
    };
    if issues.len() + numbers.len() > MAX_ISSUES {
        refuse!(TooLarge, "a draft takes at most {MAX_ISSUES} issues");
    }
    for number in numbers {
        issues.push(forge.issue_with_blockers(*number).await?);
    }
    issues.sort_by_key(|issue| issue.number);
    issues.dedup_by_key(|issue| issue.number);
    if issues.is_empty() {
        refuse!(NotFound, "no open issue has the label {:?}", label.unwrap_or_default());
    }

    let trust = factory.config.pull_requests().trust;
    let mut warnings = Vec::new();
    let mut jobs = Vec::new();
    for issue in &issues {
        let in_plan = |url: &String| issues.iter().find(|other| other.url == *url);
        for outside in issue.blocked_by.iter().filter(|url| in_plan(url).is_none()) {
            warnings.push(format!("#{} is blocked by {outside}, which is not in the plan", issue.number));
        }
        if !issue.is_open {
            warnings.push(format!("#{} is closed", issue.number));
        }
        jobs.push(JobText {
            name: issue.job_name().to_string(),
            issue: issue.number,
            depends_on: issue
                .blocked_by
                .iter()
                .filter_map(in_plan)
                .map(|other| other.job_name().to_string())
                .collect(),
            prompt: issue.task(&trust),
        });
    }
    let source = PlanText { name: title(&issues), jobs }.to_yaml()?;
    // The person is to edit it anyway, so a fault does not keep it from them.
    warnings.extend(check(engine, permit, &source).await.unwrap_or_else(|error| vec![error.to_string()]));
    Ok(Written { source, warnings })
}

fn title(issues: &[Issue]) -> String {
    let numbers: Vec<_> = issues.iter().map(|issue| format!("#{}", issue.number)).collect();
    text::one_line(&format!("Resolve {}", text::list(&numbers)), 100)
}

async fn check(engine: &Engine, permit: &Permit, source: &str) -> Result<Vec<String>> {
    let source = PlanSource::Yaml(source.to_owned());
    let file = PlanRequest {
        source,
        path: None,
        auto: false,
        sandbox: false,
        follow: false,
        key: RequestKey::default(),
    };
    check_plan(engine, permit, &file).await.map(|(_, _, warnings)| warnings)
}

/// Starts the job that writes a plan for the goal. `file` may name its agent and model.
pub async fn start_planner(
    engine: &Engine,
    permit: &Permit,
    goal: &str,
    file: JobFile,
    auto: bool,
) -> Result<Arc<Job>> {
    let mut factory = JobFactory::new(engine, permit).await?;
    let name = free_name(&engine.state.world(), &factory.repo, "draft-plan");
    let agent = file.agent.clone();
    blocking(move || factory.agent(agent.as_deref())?.require_reader()).await?;
    let prompt = Some(prompt::planning_task(goal, PLAN_FILE));
    let job = JobFile { name: Some(name), prompt, on_idle: Some(OnIdle::Nudge), ..file };
    launch(engine, permit, LaunchOptions { job, auto, role: Role::PlanDraft, ..LaunchOptions::default() })
        .await
}

/// Waits for that job's plan, and has the agent mend one that fails the check. Then the job is cleaned up.
pub async fn collect_plan(engine: &Engine, permit: &Permit, name: &str) -> Result<Written> {
    let planner = permit.job(engine, name).await?;
    if planner.role != Role::PlanDraft {
        refuse!(BadRequest, "job \"{}\" was not started by `mission plan draft`", planner.name);
    }
    let id = planner.id;
    loop {
        let has_ended = |job: &Arc<Job>| !job.phase.is_with_agent();
        engine.state.until(|world| world.jobs.get(&id).is_none_or(has_ended)).await;
        await_turn(engine, id).await;
        let job = engine.state.job(id)?;
        if job.state() != JobState::Completed {
            let why = job.failure().map_or(job.state().to_string(), |failure| failure.message.clone());
            let error = Reason::WrongState.because(format!("job \"{}\" wrote no plan: {why}", job.name));
            return Err(error.hint(format!("see `mission status {}`", job.quoted())));
        }
        let path = require_worktree(&job)?.path.join(PLAN_FILE);
        let written = async {
            let source = tokio::fs::read_to_string(&path).await.or_fail(Reason::BadPlan, PLAN_FILE)?;
            check(engine, permit, &source).await.map(|warnings| Written { source, warnings })
        };
        let error = match written.await {
            Ok(written) => {
                kill(engine, permit, &id.to_string(), Force::Gently).await?;
                let options = CleanupOptions { delete_branch: true, forget: false };
                return cleanup(engine, permit, Selection::Named(vec![id.to_string()]), options)
                    .await
                    .map(|_| written);
            }
            Err(error) if error.reason == Reason::BadPlan && job.attempts.number() <= MAX_CORRECTIONS => {
                error
            }
            Err(error) => return Err(error.hint(format!("the draft is in {}", path.display()))),
        };
        let repair = Repair::of(Failure::new(FailureKind::JobFailed, error), String::new());
        engine
            .state
            .apply(|world, now| world.same_job(&job).map(|job| job.queue_for(Start::Repair(repair), now)))
            .await?;
    }
}
