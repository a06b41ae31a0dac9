//! Launches a standalone job. It returns once worktree and pane exist, or the job is in the backlog. One that fails
//! leaves nothing behind.

use std::sync::Arc;

use super::starting_point::{predecessors, starts_from, workspace_request};
use crate::{
    config::JobDraft,
    engine::{
        Engine, JobLock, Operation, Permit,
        job::{
            carry::uncommitted_work,
            create::{JobFactory, free_name, lineage_under},
            launch_options::LaunchOptions,
            remove::remove,
            start::{Reserved, start},
        },
        pull_request::{
            bases::or_upstream,
            intake::{StartingPoint, take_in},
            propose::free_branch,
        },
    },
    forge::Described,
    git::{Git, provide},
    model::{
        History, Job, LandAs, LandRequest, Name, OnIdle, Owner, Reason, Result, Role, Spec, Step, Workspace,
        World,
        concerns::concern::ConcernKind,
        job::{
            Backlog, Proposal, Removal,
            backlog::{StartsFrom, WantedWorkspace},
        },
        name::slug_of_words,
        refuse,
        settings::Unattended,
    },
    store::Write,
    system::{blocking, ports},
};

enum Recorded {
    /// The same request has made this job.
    Before(Arc<Job>),
    Queued,
    Started,
}

pub async fn launch(engine: &Engine, permit: &Permit, mut launch: LaunchOptions) -> Result<Arc<Job>> {
    if launch.follow && launch.land_as == Some(LandAs::Local) {
        refuse!(BadRequest, "only a pull request can be followed");
    }
    launch.land |= launch.follow;
    if launch.land {
        permit.allows(Operation::Land)?;
    }
    if let Some(first) = engine.state.world().job_launched_by(&launch.request)? {
        return once_started(engine, first).await;
    }
    let mut factory = JobFactory::new(engine, permit).await?;
    let env = factory.env.clone();
    let start_on = take_in(engine, &mut factory, &mut launch).await?;
    let is_name_derived = launch.derives_name && launch.job.name.is_none();
    if is_name_derived {
        launch.job.name = Some(slug_of_words(launch.job.prompt.as_deref().unwrap_or_default()).to_string());
    }
    let asked = launch.clone();
    let made = blocking(move || Ok((make_spec(&mut factory, asked)?, factory)));
    let ((mut spec, draft), factory) = made.await?;
    let after = predecessors(engine, permit, &launch.after).await?;
    let git = Git::new(&permit.dir, &env);
    let mut workspace = workspace_request(engine, &git, &factory.repo, &launch).await?;
    if let Some(point) = &start_on {
        workspace.target = Some(point.pull_request.base.branch.clone());
    }
    if launch.land && workspace.target.is_none() {
        let error =
            Reason::NoTarget.because("the job does not start from a branch, so it has nowhere to land");
        return Err(error.hint("pass --base BRANCH"));
    }
    let starts_from = starts_from(&launch, &workspace, spec.settings.land_as == LandAs::Pr)?;
    if let Some(target) = workspace.target.as_ref().filter(|_| starts_from == StartsFrom::Upstream) {
        workspace.base = or_upstream(&git, workspace.base.clone(), target).await?;
    }
    let recipe = &spec.settings.recipe;
    let detection = engine
        .repositories
        .detect(&git, &factory.repo, recipe, &workspace.base, workspace.target.as_ref())
        .await?;
    if launch.land {
        detection.gate.require_checks()?;
    }
    detection.add_to(&mut spec.settings, &factory.config);
    let mut job = factory.job_of(draft.name, spec, launch.role);
    if launch.land {
        let land_as = if start_on.is_some() { LandAs::Pr } else { job.settings().land_as };
        job.work.set_request(LandRequest::to(land_as));
    }
    let carried = if launch.with_changes {
        uncommitted_work(engine, permit, &env, &job, &workspace).await?
    } else {
        None
    };

    let id = job.id;
    let lock = engine.locks.job(id).await;
    let recorded = engine.state.update(|tx| {
        if let Some(first) = tx.job_launched_by(&launch.request)? {
            return Ok(Recorded::Before(first.clone()));
        }
        let now = tx.now;
        if is_name_derived {
            job = Job { name: Name::parse(&free_name(tx, &job.repo, &job.name))?, ..job };
        }
        let chosen = Workspace { carried: carried.clone(), ..workspace.choose(tx, &job)? };
        let wanted = WantedWorkspace {
            base: workspace.base.clone(),
            starts_from,
            target: workspace.target.clone(),
            branch: workspace.branch.clone(),
            path: workspace.path.clone(),
            carried,
        };
        job = Job { backlog: Backlog::new(wanted, after), ..job };
        if let Some(StartingPoint { pull_request: Described { url, base, head, .. }, .. }) = start_on {
            let taken: Vec<_> = workspace.existing.keys().chain([&chosen.branch]).cloned().collect();
            let branch = free_branch(tx, &job, &taken);
            tx.add_pull_request(&url, now);
            job.work.propose(Proposal::new(branch, base, head, true), Some(&url));
        }
        tx.limits.insert(job.repo.git_dir.clone(), factory.config.limits());
        tx.add_jobs(vec![job])?;

        tx.write(Write::Prompt(id, draft.prompt));
        engine.environments.adopt(tx, Owner::Job(id), env);
        if !tx.try_start(id, now)? {
            return Ok(Recorded::Queued);
        }
        tx.job_mut(id)?.set_workspace(Some(chosen));
        tx.assign_port(id, ports::is_held).map(|()| Recorded::Started)
    });
    match recorded.await? {
        Recorded::Before(first) => return once_started(engine, &first).await,
        Recorded::Queued => return engine.state.job(id),
        Recorded::Started => {}
    }
    engine.home.failpoint("launch.recorded");
    start_or_undo(engine, &lock).await
}

async fn start_or_undo(engine: &Engine, lock: &JobLock) -> Result<Arc<Job>> {
    let id = lock.id();
    if let Err(error) = start(engine, lock, Reserved::JustNow).await {
        let name = engine.state.job(id)?.name.clone();
        undo(engine, lock).await?;
        return Err(error.about(format!("job \"{name}\" could not start")));
    }
    engine.state.job(id)
}

async fn undo(engine: &Engine, lock: &JobLock) -> Result<()> {
    let own = engine.state.job(lock.id())?.workspace.clone().filter(|workspace| !workspace.adopted);
    let removal = Removal { delete_branch_at: own.map(|workspace| workspace.base) };
    engine.state.edit_job(lock.id(), |job| job.set_removal(Some(removal))).await?;
    remove(engine, lock).await.map(drop)
}

/// The job once its pane has opened, or has failed to.
pub(in crate::engine) async fn once_started(engine: &Engine, job: &Job) -> Result<Arc<Job>> {
    let is_opening = |world: &World| {
        let is_due = |step| world.calls_for(&step, Owner::Job(job.id));
        let is_starting = world.jobs.get(&job.id).is_some_and(|job| job.agent.is_starting());
        is_starting || is_due(Step::Repair(job.id)) || is_due(Step::HandOver(job.id))
    };
    engine.state.until(|world| !is_opening(world)).await.job(job.id).cloned()
}

/// It blocks.
fn make_spec(factory: &mut JobFactory, launch: LaunchOptions) -> Result<(Spec, JobDraft)> {
    let checkout = &factory.repo.checkout;
    launch.setup.validate()?;
    let mut named = launch.setup.copy.iter().chain(&launch.setup.link);
    if let Some(missing) = named.find(|path| provide::matches(checkout, path).is_empty()) {
        refuse!(BadRequest, "cannot copy or link {missing:?}: it is not in {}", checkout.display());
    }
    let mut settings = factory.config.settings(OnIdle::Ask);
    let is_confined = factory.parent.as_ref().is_some_and(|parent| parent.settings().unattended.sandbox);
    if is_confined && (!launch.setup.commands.is_empty() || launch.path.is_some()) {
        refuse!(
            WorkerLimit,
            "a worker in a sandbox may give no set-up commands and no path, as both reach outside it"
        );
    }
    settings.setup.copy.extend(launch.setup.copy);
    settings.setup.link.extend(launch.setup.link);
    settings.setup.commands.extend(launch.setup.commands);
    settings.land_as = if launch.follow { LandAs::Pr } else { launch.land_as.unwrap_or(settings.land_as) };
    settings.pr.follow |= launch.follow;
    if launch.role == Role::PlanDraft {
        settings.review.by = None;
        settings.radar = false;
    }
    if launch.role.is_revert() {
        // A revert is one commit in every style, and a script can repair nothing.
        settings.history = History::Rebase;
        settings.commit_message = None;
        settings.repair = 0;
        settings.pr.rounds = 0;
        settings.review.by = None;
        // The script is mission's own.
        settings.unattended = Unattended::default();
        // Taking a job's tests out with it is what was asked for.
        if let Some(kinds) = &mut settings.review.hold {
            kinds.retain(|kind| *kind == ConcernKind::GateChanged);
        }
    }
    let draft = JobDraft::new(launch.job, settings)?;
    let lineage = factory.parent.as_ref().map(|parent| lineage_under(parent, launch.relationship));
    Ok((Spec { request: launch.request, lineage, ..factory.spec(&draft, launch.auto)? }, draft))
}
