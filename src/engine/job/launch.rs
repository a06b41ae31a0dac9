//! Launches a standalone job. It returns once worktree and pane exist, or leaves nothing behind.

use std::{sync::Arc, time::Duration};

use super::carry::{checkout_of, not_work};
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
        owners::workspaces::{WorkspaceRequest, empty_place},
        pull_request::{
            intake::{StartingPoint, take_in},
            propose::free_branch,
        },
    },
    forge::Described,
    git::{Git, provide},
    model::{
        Branch, CommitId, Env, History, Job, LandAs, LandRequest, Name, OnIdle, Owner, Reason, Repo, Result,
        Role, Spec, Step, Workspace, World,
        concerns::concern::ConcernKind,
        job::{Proposal, Removal},
        name::slug_of_words,
        refuse,
        services::{describe, with_ports},
        settings::Unattended,
        text,
    },
    services,
    store::Write,
    system::{blocking, clock, ports},
};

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
    let first = engine.state.update(|tx| {
        if let Some(first) = tx.job_launched_by(&launch.request)? {
            return Ok(Some(first.clone()));
        }
        let now = tx.now;
        if is_name_derived {
            job = Job { name: Name::parse(&free_name(tx, &job.repo, &job.name))?, ..job };
        }
        job.set_workspace(Some(Workspace { carried, ..workspace.choose(tx, &job)? }));
        if let Some(StartingPoint { pull_request: Described { url, base, head, .. }, .. }) = start_on {
            let own = job.workspace.iter().map(|own| &own.branch);
            let branch =
                free_branch(tx, &job, &workspace.existing.keys().chain(own).cloned().collect::<Vec<_>>());
            tx.add_pull_request(&url, now);
            job.work.propose(Proposal::new(branch, base, head, true), Some(&url));
        }
        tx.job_limits.insert(job.repo.git_dir.clone(), factory.config.job_limits());
        tx.add_jobs(vec![job])?;
        tx.require_start(id, now)?;
        tx.assign_port(id, ports::is_held)?;
        tx.write(Write::Prompt(id, draft.prompt));
        engine.environments.adopt(tx, Owner::Job(id), env);
        Ok(None)
    });
    if let Some(first) = first.await? {
        return once_started(engine, &first).await;
    }
    engine.home.failpoint("launch.recorded");
    if let Err(error) = start(engine, &lock, Reserved::JustNow).await {
        let name = engine.state.job(id)?.name.clone();
        undo(engine, &lock).await?;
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

async fn workspace_request(
    engine: &Engine,
    git: &Git,
    repo: &Repo,
    launch: &LaunchOptions,
) -> Result<WorkspaceRequest> {
    // A pull request's base and branch have been fetched already.
    if launch.pull_request.is_none() {
        for name in launch.base.iter().chain(&launch.branch) {
            if launch.fetch && git.resolve(name).await?.is_none() {
                git.fetch_origin().await?;
            }
            git.track_if_remote(name).await?;
        }
    }
    let heads = git.heads().await?;
    let (base, target) = match heads.current {
        Some((commit, branch)) if launch.base.is_none() && !launch.fetch => (commit, Some(branch)),
        _ => base(git, launch).await?,
    };
    if let Some(garbled) = target.as_ref().filter(|target| target.contains(char::REPLACEMENT_CHARACTER)) {
        let error = Reason::NoTarget.because(format!("the name of the branch {garbled} is not UTF-8"));
        return Err(error.hint("rename it with `git branch -m`"));
    }
    let mut request = WorkspaceRequest::new(engine.home, repo, base, target, heads.tips).await?;
    if let Some(name) = &launch.branch {
        let branch = git.branch_name(name).await?;
        if request.target.as_ref() == Some(&branch) || git.is_in_use(&repo.git_dir, &branch).await? {
            let error = Reason::BadRequest
                .because(format!("the branch {branch} is checked out or is the job's target"));
            return Err(error.hint("start from it with --base"));
        }
        // A branch that exists starts where it left the base.
        if let Some(tip) = request.existing.get(&branch)
            && let Some(fork) = git.merge_base(tip, std::slice::from_ref(&request.base)).await?
        {
            request.base = fork;
        }
        request.branch = Some(branch);
    }
    if let Some(path) = launch.path.clone() {
        request.path = Some(blocking(move || empty_place(&path)).await?);
    }
    Ok(request)
}

async fn base(git: &Git, launch: &LaunchOptions) -> Result<(CommitId, Option<Branch>)> {
    if launch.fetch {
        git.fetch_origin().await?;
    }
    let (commit, target) = git.base(launch.base.as_deref().unwrap_or("HEAD")).await?;
    if launch.fetch
        && let Some(branch) = &target
        && let Some(upstream) = git.on_origin(branch).await?
        && git.is_ancestor(&commit, &upstream).await?
    {
        return Ok((upstream, target));
    }
    Ok((commit, target))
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

/// In a huge checkout, a launch is not held up for longer than this to say what stayed behind.
const PATIENCE: Duration = Duration::from_secs(1);

/// Launches, and says what the person may not expect.
pub async fn launch_with_notes(
    engine: &Engine,
    permit: &Permit,
    asked: LaunchOptions,
) -> Result<(Arc<Job>, Vec<String>)> {
    let leaves_changes = !asked.with_changes && asked.base.is_none() && asked.pull_request.is_none();
    // A checkout that cannot be read is no failure of the launch.
    let checkout = checkout_of(engine, permit, engine.environments.own()).await.ok();
    let glance = if leaves_changes { checkout.map(|checkout| checkout.glance()) } else { None };
    let job = launch(engine, permit, asked).await?;
    let mut notes =
        Vec::from_iter(describe_services(&job, engine.environments.of(Owner::Job(job.id)).await?));
    if job.workspace.as_ref().is_some_and(|workspace| workspace.carried.is_some()) {
        let note = "your checkout still has the changes; `git stash -u` clears the way for the job to land";
        notes.push(note.to_owned());
        return Ok((job, notes));
    }
    let Some(glance) = glance else { return Ok((job, notes)) };
    let glance = clock::timeout(PATIENCE, glance).await;
    let has_changes = matches!(glance, Ok(Ok(glance)) if glance.has_work_beside(&not_work(&job)));
    let note = "your uncommitted changes stayed behind; --with-changes copies them into a job";
    notes.extend(has_changes.then(|| note.to_owned()));
    Ok((job, notes))
}

/// Those that are missing are among the workspace's warnings.
fn describe_services(job: &Job, env: Env) -> Option<String> {
    let all = with_ports(&job.workspace.as_ref()?.services, job.agent.port()?);
    let given: Vec<_> = all.filter(|(service, _)| services::lack(service, &env).is_none()).collect();
    let list = text::joined(given.iter().map(|(service, port)| describe(service, *port)), " and ");
    let mut ci_ports = given.iter().flat_map(|(service, _)| &service.ports);
    let caution = ci_ports.find(|port| ports::is_taken(**port)).map(|port| {
        format!(". Another server has CI's port {port}, and code that the agent runs reaches that one if it ignores the variables")
    });
    let told = match given.first()?.0.found_in.as_ref() {
        Some(file) => format!("it has its own {list}, as {file} calls for; `services: []` turns that off"),
        None => format!("it has its own {list}"),
    };
    Some(told + &caution.unwrap_or_default())
}
