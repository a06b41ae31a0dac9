//! One round of a pull request's feedback. Its only job takes it, and for a plan or several jobs a new one does.

use super::propose::{fetch_base, fetch_head, free_branch};
use crate::{
    config::{JobDraft, JobFile},
    engine::{
        Caller, Engine,
        job::{
            create::{JobFactory, free_name},
            recover::lock_recovered,
        },
        owners::workspaces::WorkspaceRequest,
    },
    forge,
    forge::Forge,
    git::Git,
    model::{
        CommitId, Job, LandAs, LandRequest, Owner, PullRequest, Reason, Repair, Result, Start, World,
        job::{Proposal, Round},
        pull_request::feedback::Feedback,
        text,
        view::prompt,
    },
    store::Write,
    system::blocking,
};

/// Does nothing if the forge's word is behind the remote's, as it is for a moment after a push.
pub(super) async fn begin_round(
    engine: &Engine,
    git: &Git,
    url: &str,
    head: &CommitId,
    mut feedback: Feedback,
) -> Result<()> {
    let world = engine.state.world();
    let jobs = world.jobs_in_pull_request(url);
    let Some(first) = jobs.first() else { return Ok(()) };
    let proposal = match jobs.iter().find_map(|job| job.work.proposal().cloned()) {
        Some(proposal) => proposal,
        None => proposal_of_plan(git, &world, first).await?,
    };
    let base = {
        let _remote = engine.locks.remote(&first.repo).await;
        if fetch_head(git, &proposal.head).await? != *head {
            return Ok(());
        }
        fetch_base(git, &proposal.base).await?
    };
    let forge = forge::of(git);
    for check in &mut feedback.checks {
        let Some(log_id) = check.log_id else { continue };
        let log = forge.failing_log(url, log_id).await;
        check.log = log.unwrap_or_else(|error| format!("Its log could not be read: {}", error.message));
    }
    match &jobs[..] {
        [only] if only.work.proposal().is_some() => hand_back(engine, only, url, head, &feedback).await,
        _ => start_job(engine, first, proposal, (url, head, &base), &feedback).await,
    }
}

async fn proposal_of_plan(git: &Git, world: &World, member: &Job) -> Result<Proposal> {
    let plan = world.plan_of(member);
    let base = world.pull_request_of(member).and_then(|known| known.facts.as_ref()?.0.base.as_ref());
    let (plan, base) = plan.zip(base).ok_or_else(|| Reason::WrongState.because("its branch is not known"))?;
    let remotes = git.remotes().await?;
    Ok(Proposal::new(
        plan.branch.clone(),
        Forge::base(&remotes, base)?,
        remotes.push_destination(&plan.branch)?,
        true,
    ))
}

/// Counts the round, unless work has begun or the pull request has changed since it was read.
fn claim(world: &mut World, url: &str, head: &CommitId, feedback: &Feedback) -> bool {
    let is_same = |known: &PullRequest| {
        known.is_open() && known.facts.as_ref().is_some_and(|(facts, _)| facts.head == *head)
    };
    world.pull_request(url).is_some_and(is_same)
        && world.job_at_work_on(url).is_none()
        && world.edit_following(url, |following| following.begin_round(head, feedback)).is_some()
}

async fn hand_back(
    engine: &Engine,
    job: &Job,
    url: &str,
    head: &CommitId,
    feedback: &Feedback,
) -> Result<()> {
    let (_lock, job) = lock_recovered(engine, job.id).await?;
    let round = Some(Round { merges_base: feedback.needs_base });
    let repair = Repair { failure: feedback.failure(), note: feedback.brief(url), round };
    let record = engine.state.apply(|world, now| {
        if !claim(world, url, head, feedback) {
            return Ok(());
        }
        let job = world.job_mut(job.id)?;
        job.work.set_request(LandRequest::to(LandAs::Pr));
        job.queue_for(Start::Repair(repair), now);
        Ok(())
    });
    record.await?;
    engine.home.failpoint("round.recorded");
    Ok(())
}

/// The new job has the agent and the settings of `template`. The step that starts any other job starts it.
async fn start_job(
    engine: &Engine,
    template: &Job,
    proposal: Proposal,
    (url, head, base): (&str, &CommitId, &CommitId),
    feedback: &Feedback,
) -> Result<()> {
    template.spec.agent.require_reader()?;
    let env = engine.environments.of(Owner::Job(template.id)).await?;
    let git = Git::of(&template.repo, &env);
    let mut prepared = "Its branch is checked out here.".to_owned();
    let mut conflicts = Vec::new();
    if feedback.conflict.is_some() {
        let merged = engine.repositories.merger(&git, &template.repo, base).await?.merge(base, head).await?;
        conflicts = merged.err().map(|conflict| conflict.files).unwrap_or_default();
        prepared += &format!(
            " Run `git merge {}`, and resolve the conflicts in {}.",
            proposal.base,
            text::list(&conflicts)
        );
    } else if feedback.needs_base {
        prepared += &format!(
            " Run `git merge {}` first, as the failure may show only on top of that.",
            proposal.base
        );
    }
    let task = prompt::round_task(&feedback.brief(url), &prepared);

    let world = engine.state.world();
    let plan = world.plan_of(template);
    let stem = format!("fix-{}", plan.map_or(&template.name, |plan| &plan.name));
    let file = JobFile {
        name: Some(free_name(&world, &template.repo, &stem)),
        agent: Some(template.spec.agent.name.clone()),
        model: template.spec.options.model.clone(),
        prompt: Some(task.clone()),
        ..JobFile::default()
    };
    let mut settings = plan.map_or(template.settings(), |plan| &plan.settings).clone();
    settings.auto = template.settings().auto;
    let caller = Caller { dir: template.repo.checkout.clone(), env: Some(env.clone()), ..Caller::default() };
    let mut factory = JobFactory::new(engine, &caller).await?;
    factory.terminal = template.terminal.clone();
    // A plan may define its agents, and the plan's file is not read again.
    factory.adopt_agents(
        [&template.spec.agent].into_iter().chain(&template.spec.reviewer).chain(&template.spec.fallback),
    );
    let mut job = blocking(move || factory.job(&JobDraft::new(file, settings)?, false)).await?;
    let branches = git.branches().await?;
    let existing: Vec<_> = branches.keys().cloned().collect();
    let target = Some(proposal.base.branch.clone());
    let workspace =
        WorkspaceRequest::new(engine.home, &template.repo, head.clone(), target, branches).await?;

    let record = engine.state.update(|tx| {
        if !claim(tx, url, head, feedback) {
            return Ok(());
        }
        let id = job.id;
        job.work.set_request(LandRequest::to(LandAs::Pr));
        job.work.note_conflicted(&conflicts);
        job.set_workspace(Some(workspace.choose(tx, &job)?));
        let branch = free_branch(tx, &job, &existing);
        job.work.propose(Proposal::new(branch, proposal.base, proposal.head, true), Some(url));
        tx.add_jobs(vec![job])?;
        tx.write(Write::Prompt(id, task));
        tx.write(Write::Env(Owner::Job(id), env));
        Ok(())
    });
    record.await
}
