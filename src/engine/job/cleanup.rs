//! Decides which jobs may go, and saves their work before anything of theirs is removed.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    sync::Arc,
};

use crate::{
    engine::{
        Caller, Engine, JobLock, Operation, Permit, Skipped,
        find::require_plan,
        job::{
            batch::Jobs,
            lock::lock_job,
            refresh::fresh_world,
            remove::{remove, sweep},
        },
        owners::{panes::Force, workspaces::require_worktree},
    },
    git::{Git, Status},
    model::{
        CommitId, Job, JobId, JobState, Owner, Reason, Result, Workspace, World,
        job::{
            Removal,
            trash::{Cause, TrashEntry},
        },
        rules::permits::may_let_go,
        text,
    },
    store::Write,
};

pub enum Selection {
    /// There is at least one name.
    Named(Vec<String>),
    All,
    Merged,
    Plan(String),
}

#[derive(Default)]
pub struct Cleaned {
    pub cleaned: Vec<String>,
    /// Those of them that are in the trash.
    pub saved: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub kept_branches: Vec<Skipped>,
    /// What a restore would not bring back, and folders that were left.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct CleanupOptions {
    pub delete_branch: bool,
    /// Drop the job's record, and leave its folder and branch as they are.
    pub forget: bool,
}

/// What became of one job.
#[derive(Default)]
struct Removed {
    is_saved: bool,
    branch: BranchFate,
    notes: Vec<String>,
}

/// What a cleanup does with the job's branch.
#[derive(Default)]
enum BranchFate {
    #[default]
    LeftAlone,
    /// If it is still at this commit.
    Deleted(CommitId),
    /// It was to go, and stays for this reason.
    MustStay(String),
}

pub async fn cleanup(
    engine: &Engine,
    permit: &Permit,
    selection: Selection,
    options: CleanupOptions,
) -> Result<Cleaned> {
    let mut reply = Cleaned::default();
    let _room = engine.home.free_reserve_if_full();
    let mut jobs = select(engine, permit, &selection).await?;
    let repo = match jobs.first() {
        Some(job) => job.repo.clone(),
        None => engine.repositories.repo(&permit.dir).await?,
    };
    let has_reviewed = |job: &&Arc<Job>| {
        let is_chosen = |id: JobId| jobs.iter().any(|chosen| chosen.id == id);
        job.role.reviews().is_some_and(is_chosen) && !is_chosen(job.id)
    };
    let reviewers: Vec<_> = engine.state.world().jobs.values().filter(has_reviewed).cloned().collect();
    // A branch stays while another job is bound for it, so those go first.
    let branches: HashSet<_> =
        jobs.iter().flat_map(|job| &job.workspace).map(|own| own.branch.clone()).collect();
    jobs.sort_by_key(|job| !job.target_or(None).is_ok_and(|target| branches.contains(&target)));
    for job in jobs {
        match clean(engine, permit, job.id, options).await {
            Ok(removed) => {
                reply.saved.extend(removed.is_saved.then(|| job.name.to_string()));
                reply.cleaned.push(job.name.to_string());
                reply.notes.extend(removed.notes.iter().map(|note| format!("{}: {note}", job.name)));
                if let (BranchFate::MustStay(why), Some(workspace)) = (removed.branch, &job.workspace) {
                    let error = Reason::WrongState.because(why);
                    reply.kept_branches.push(Skipped { name: workspace.branch.to_string(), error });
                }
            }
            Err(error) if matches!(&selection, Selection::Named(names) if names.len() == 1) => {
                return Err(error);
            }
            Err(error) => reply.skipped.push(Skipped { name: job.name.to_string(), error }),
        }
    }
    for reviewer in
        reviewers.iter().filter(|job| job.role.reviews().is_some_and(|id| engine.state.job(id).is_err()))
    {
        match clean(engine, permit, reviewer.id, CleanupOptions { delete_branch: true, forget: false }).await
        {
            Ok(_) => reply.cleaned.push(reviewer.name.to_string()),
            Err(error) => reply.skipped.push(Skipped { name: reviewer.name.to_string(), error }),
        }
    }
    let delete_plan_branches = options.delete_branch && permit.allows(Operation::DeletePlanBranch).is_ok();
    reply.kept_branches.extend(sweep(engine, &repo, delete_plan_branches).await?);
    Ok(reply)
}

pub(in crate::engine) async fn clean_and_sweep(engine: &Engine, permit: &Permit, job: &Job) -> Result<()> {
    clean(engine, permit, job.id, CleanupOptions { delete_branch: true, forget: false }).await?;
    sweep(engine, &job.repo, false).await.map(drop)
}

async fn select(engine: &Engine, permit: &Permit, selection: &Selection) -> Result<Vec<Arc<Job>>> {
    let plan = match selection {
        Selection::Named(names) => return Jobs::Named(names.clone()).find(engine, permit, |_, _| true).await,
        Selection::Plan(name) => Some(require_plan(engine, permit, name).await?.id),
        _ => None,
    };
    let git_dir = engine.repositories.repo(&permit.dir).await?.git_dir;
    let world = fresh_world(engine, Some(&git_dir)).await;
    let chosen = world.jobs_in(Some(&git_dir)).into_iter().filter(|job| match selection {
        Selection::Merged => job.state() == JobState::Merged,
        Selection::All => !job.phase.is_unstarted() || job.member.is_some(),
        Selection::Named(_) | Selection::Plan(_) => job.plan() == plan,
    });
    chosen.map(|job| world.job(job.id).cloned()).collect()
}

async fn clean(engine: &Engine, permit: &Permit, id: JobId, options: CleanupOptions) -> Result<Removed> {
    let may_go = || {
        let world = engine.state.world();
        permit.covers(&world, world.job(id)?)?;
        world.may_clean_up(world.job(id)?)?;
        if options.forget { Ok(()) } else { may_let_go(world.job(id)?) }
    };
    // A job that is starting holds its lock for as long as its checkout takes, so it is refused first.
    may_go()?;
    let (lock, job) = lock_job(engine, id).await?;
    if job.removal.is_some() {
        return Ok(Removed { notes: remove(engine, &lock).await?, ..Removed::default() });
    }
    may_go()?;
    let job = engine.workspaces.follow(job).await?;
    let (mut removed, saved) = match &job.workspace {
        None => Default::default(),
        Some(workspace) if options.forget => {
            let note = format!(
                "{} and the branch {} are left as they are",
                workspace.path.display(),
                workspace.branch
            );
            (Removed { notes: vec![note], ..Removed::default() }, None)
        }
        Some(workspace) => save_for_removal(engine, permit, &lock, workspace, options).await?,
    };
    removed.notes.extend(end_of_following(&engine.state.world(), &job));
    engine.home.failpoint("cleanup.saved");
    let delete_branch_at = match &removed.branch {
        BranchFate::Deleted(at) => Some(at.clone()),
        BranchFate::LeftAlone | BranchFate::MustStay(_) => None,
    };
    let record = engine.state.update(|tx| {
        if let Some(entry) = saved {
            tx.write(Write::Trash(Box::new(entry)));
        }
        let job = tx.job_mut(id)?;
        job.set_removal(Some(Removal { delete_branch_at }));
        if options.forget {
            job.set_workspace(None);
        }
        Ok(())
    });
    record.await?;
    engine.home.failpoint("cleanup.recorded");
    removed.notes.extend(remove(engine, &lock).await?);
    Ok(removed)
}

/// Says so if it is the last job of a pull request that is followed.
fn end_of_following(world: &World, job: &Job) -> Option<String> {
    let known = world.pull_request_of(job).filter(|known| known.is_open() && known.following.is_some())?;
    let is_last = world.jobs_in_pull_request(&known.url).len() == 1;
    is_last.then(|| format!("{} is still open, and mission no longer follows or merges it", known.url))
}

/// Stops the job's processes, and saves all that its removal would lose. It refuses if it cannot.
async fn save_for_removal(
    engine: &Engine,
    caller: &Caller,
    lock: &JobLock,
    workspace: &Workspace,
    options: CleanupOptions,
) -> Result<(Removed, Option<TrashEntry>)> {
    let job = engine.state.job(lock.id())?;
    let git = Git::of(&job.repo, &engine.environments.of(Owner::Job(job.id)).await?);
    refuse_if_in_use(engine, caller, &git, &job, workspace).await?;
    engine.panes.stop_everything(lock, Force::Gently).await?;
    let mut removed = Removed::default();
    if !workspace.ready {
        if !workspace.adopted {
            removed.branch = BranchFate::Deleted(workspace.base.clone());
        }
        return Ok((removed, None));
    }
    let job = engine.state.job(lock.id())?;
    let mut unfinished = None;
    if require_worktree(&job).is_ok() {
        let inside = git.within(&workspace.path);
        refuse_nested_work(&inside, &job, &inside.status(&workspace.provided).await?).await?;
        unfinished = inside.unfinished().await?;
    }
    // The tip is read first: if the branch moves on after that, it is not deleted.
    if options.delete_branch && job.repo.git_dir.exists() {
        removed.branch = branch_fate(engine, &git, &job, workspace).await?;
    }
    let saved = engine.workspaces.save(&job, Cause::Cleanup).await?;
    removed.is_saved = saved.is_some();
    removed.notes.extend(unfinished.zip(saved.as_ref()).map(|(operation, entry)| {
        let commits = entry.reference();
        format!("a restore brings back its files, but not the {operation} in progress; {commits} holds every commit")
    }));
    Ok((removed, saved))
}

async fn refuse_if_in_use(
    engine: &Engine,
    caller: &Caller,
    git: &Git,
    job: &Job,
    workspace: &Workspace,
) -> Result<()> {
    let path = &workspace.path;
    for socket in [&job.terminal.socket].into_iter().chain(&caller.tmux_socket).collect::<BTreeSet<_>>() {
        let own = if caller.tmux_socket.as_ref() == Some(socket) { caller.pane.as_ref() } else { None };
        let panes = engine.panes.list(job, socket).await?;
        let mut others = panes.iter().filter(|pane| {
            !pane.dead && pane.run.is_none_or(|run| run.job != job.id) && Some(&pane.id) != own
        });
        if let Some(pane) = others.find(|pane| pane.path.starts_with(path)) {
            let error = Reason::WorktreeInUse.because(format!(
                "the pane {} of session {:?} is in {}",
                pane.id,
                pane.session,
                path.display()
            ));
            return Err(error.hint("close it, or leave that folder"));
        }
    }
    if workspace.ready && job.repo.git_dir.exists() {
        refuse_if_locked(git, path).await?;
    }
    Ok(())
}

pub(super) async fn refuse_if_locked(git: &Git, path: &Path) -> Result<()> {
    let worktrees = git.worktrees().await?;
    if worktrees
        .iter()
        .any(|other| if other.path == path { other.locked } else { other.path.starts_with(path) })
    {
        let error =
            Reason::WorktreeInUse.because(format!("{} is locked, or holds another worktree", path.display()));
        return Err(error.hint("see `git worktree list`"));
    }
    Ok(())
}

/// `inside` is git in the job's worktree, which has this status.
pub(super) async fn refuse_nested_work(inside: &Git, job: &Job, status: &Status) -> Result<()> {
    let nested = inside.unsaved_nested(status, &job.repo.checkout).await?;
    if !nested.is_empty() {
        let hint = format!("push that work, or delete it from {}", inside.dir().display());
        let error = Reason::UnsavedWork
            .because(format!("{} holds work that the trash cannot keep", text::list(&nested)));
        return Err(error.hint(hint));
    }
    Ok(())
}

/// For a branch that the person wants deleted.
async fn branch_fate(engine: &Engine, git: &Git, job: &Job, workspace: &Workspace) -> Result<BranchFate> {
    let world = engine.state.world();
    let branch = Some(&workspace.branch);
    let builds_on_it = |other: &&Job| other.target() == branch && !other.state().has_merged();
    let why = if workspace.adopted {
        "it was yours before it was the job's".to_owned()
    } else if let Some(other) = world.jobs_in(Some(&job.repo.git_dir)).into_iter().find(builds_on_it) {
        format!("it is the target of job \"{}\"", other.name)
    } else if let Some(checkout) =
        git.checkouts_of(&workspace.branch).await?.iter().find(|path| **path != workspace.path)
    {
        format!("it is checked out in {}", checkout.display())
    } else {
        let tip = git.tip(&workspace.branch).await?;
        return Ok(tip.map_or(BranchFate::LeftAlone, |tip| BranchFate::Deleted(tip.commit)));
    };
    Ok(BranchFate::MustStay(why))
}
