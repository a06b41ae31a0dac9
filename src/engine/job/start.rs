//! Starts a job's next process. It may be cut short anywhere and run again: a process that has
//! started is adopted, and never started twice.

use crate::{
    engine::{
        Engine, JobLock,
        job::{lock::lock_for, starting_point::request_as_of_now},
        owners::{
            panes::EarlierStart,
            workspaces::{SpareOrder, WorkspaceRequest},
        },
    },
    git::Git,
    model::{
        Env, Exit, Job, JobId, Owner, QueuedMessage, Result, RunId, Step, Workspace, job::Pane, refuse,
        view::prompt,
    },
    system::ports,
};

/// When the job was given its workspace.
#[derive(Clone, Copy, PartialEq)]
pub enum Reserved {
    /// So nothing can be left of an earlier try.
    JustNow,
    /// Before this try, or not yet.
    Unknown,
}

pub async fn start_step(engine: &Engine, id: JobId) -> Result<()> {
    let Some((lock, job)) = lock_for(engine, &Step::Start(id), id).await else { return Ok(()) };
    match (start(engine, &lock, Reserved::Unknown).await, job.run_id()) {
        (Err(error), Some(run)) => engine.panes.record_exit(run, Exit::CannotStart(error.to_string())).await,
        (outcome, _) => outcome,
    }
}

pub async fn start(engine: &Engine, lock: &JobLock, mut reserved: Reserved) -> Result<()> {
    let job = engine.state.job(lock.id())?;
    let Some(run) = job.run_id() else { return Ok(()) };
    let task = engine.state.prompt(job.id).await?;
    let typed = prompt::words(&job, &task, &engine.state.world()).typed;
    let env = engine.environments.of(Owner::Job(job.id)).await?;
    let pane = match engine.panes.earlier_start(&job, run).await? {
        EarlierStart::Opened(pane) => pane,
        EarlierStart::Ended => return Ok(()),
        EarlierStart::Nothing => {
            if reserved == Reserved::Unknown {
                reserve(engine, &job).await?;
            }
            // `job` was read before that, so a workspace that it lacks is new.
            if job.workspace.is_none() {
                reserved = Reserved::JustNow;
            }
            let Some(pane) = open_workplace(engine, run, &env, &task, reserved).await? else {
                return Ok(());
            };
            pane
        }
    };
    engine.panes.await_runner(&job, run).await?;
    engine.home.failpoint("start.opened");
    let is_wanted = engine.state.update_job(job.id, |job, _| {
        let Some(current) = job.agent.run_mut().filter(|current| current.is_starting()) else {
            return Ok(false);
        };
        current.pane = Some(pane);
        if let Some(typed) = typed {
            job.agent.tell_first(QueuedMessage::automatic(typed));
        }
        Ok(true)
    });
    if !is_wanted.await? {
        engine.panes.discard(&job).await?;
    }
    // The agent is running by now, so this must not pass for a failure to start it.
    if let Err(error) = tidy_after_start(engine, &job, &env, run).await {
        tracing::warn!(%error, "could not tidy up after a start");
    }
    Ok(())
}

/// Spares are ordered only now, so that their checkout does not slow this start.
async fn tidy_after_start(engine: &Engine, job: &Job, env: &Env, run: RunId) -> Result<()> {
    engine.workspaces.order_spares(SpareOrder {
        repo: job.repo.clone(),
        git: Git::of(&job.repo, env),
        count: job.settings().spares,
        at: None,
    });
    engine.panes.forget_runs_before(job.id, run.number).await
}

/// Gives the job its ports, and its workspace if it has none. A plan's job starts at the integration branch's tip.
async fn reserve(engine: &Engine, job: &Job) -> Result<()> {
    let mut request = None;
    if let (None, Some(plan)) = (&job.workspace, engine.state.world().plan_of(job)) {
        let branches = engine.repositories.git(&job.repo).branches().await?;
        let Some(tip) = branches.get(&plan.branch).cloned() else {
            return engine.state.apply(|world, now| world.lose_branch(plan.id, now)).await;
        };
        let target = Some(plan.branch.clone());
        request = Some(WorkspaceRequest::new(engine.home, &job.repo, tip, target, branches).await?);
    }
    if let Some(wanted) = job.backlog.workspace() {
        let git = Git::of(&job.repo, &engine.environments.of(Owner::Job(job.id)).await?);
        request = Some(request_as_of_now(engine, &git, job, wanted).await?);
    }
    let record = engine.state.update(|tx| {
        if let Some(request) = request {
            let carried = job.backlog.carried().cloned();
            let workspace = Workspace { carried, ..request.choose(tx, job)? };
            tx.job_mut(job.id)?.set_workspace(Some(workspace));
        }
        tx.assign_port(job.id, ports::is_held)
    });
    record.await
}

/// Makes the worktree and the pane side by side, and then lets the runner go. `None` if the
/// job was called off meanwhile.
async fn open_workplace(
    engine: &Engine,
    run: RunId,
    env: &Env,
    task: &str,
    reserved: Reserved,
) -> Result<Option<Pane>> {
    let job = engine.state.job(run.job)?;
    if !job.agent.is_starting() {
        return Ok(None);
    }
    let Some(workspace) = &job.workspace else { refuse!(Internal, "it was given no worktree") };
    let _held = engine.panes.hold_runner(run).await?;
    let (built, pane) = tokio::join!(
        ensure_worktree(engine, &job, env, workspace, reserved),
        engine.panes.open(&job, env, &workspace.path, run)
    );
    let pane = pane?;
    let prepared = async {
        built?;
        let job = engine.state.job(run.job)?;
        if job.agent.is_starting() {
            // Only now does the job have its ports and services.
            engine.panes.write_launch(&job, run, &prompt::words(&job, task, &engine.state.world())).await?;
            engine.home.failpoint("start.prepared");
        }
        Ok(job.agent.is_starting())
    };
    match prepared.await {
        Ok(true) => Ok(Some(pane)),
        unprepared => {
            let closed = engine.panes.discard(&job).await;
            unprepared.and(closed).map(|()| None)
        }
    }
}

async fn ensure_worktree(
    engine: &Engine,
    job: &Job,
    env: &Env,
    workspace: &Workspace,
    reserved: Reserved,
) -> Result<()> {
    if workspace.ready {
        return Ok(());
    }
    let git = engine.workspaces.git_with(job, env);
    let mut has_branch = workspace.adopted;
    // No agent has run in a worktree that is not ready, so a half-made one holds no work.
    if reserved == Reserved::Unknown
        && git.tip(&workspace.branch).await?.is_some_and(|tip| has_branch || tip.commit == workspace.base)
    {
        engine.workspaces.delete_worktree(&git, &job.repo, &workspace.path).await?;
        has_branch = true;
    }
    let new_branch_at = (!has_branch).then_some(&workspace.base);
    let set_up = engine.workspaces.build(&git, job, workspace, new_branch_at).await?;
    if let Some(changes) = &workspace.carried {
        git.within(&workspace.path).unpack(changes).await?;
    }
    engine.home.failpoint("worktree.filled");
    let record = engine.state.update_job(job.id, |job, now| {
        set_up.record(job, now);
        Ok(())
    });
    record.await
}
