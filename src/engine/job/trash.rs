//! Lists the trash, and brings jobs back from it.

use std::{path::Path, sync::Arc};

use crate::{
    engine::{
        Caller, Engine, Permit,
        job::{recover::lock_recovered, refresh::fresh_job, remove::remove},
        owners::workspaces::WorkspaceRequest,
    },
    git::Git,
    model::{
        Branch, Job, JobId, Name, Owner, Reason, Result, Workspace,
        job::{
            Removal, WorktreeRemoval,
            auto_cleanup::set_worktree_removal,
            trash::{Cause, TrashEntry, restored},
        },
        name::first_free,
    },
    store::Write,
};

/// Newest first.
pub async fn trash(engine: &Engine, dir: &str) -> Result<Vec<TrashEntry>> {
    let (git_dir, mut entries) = tokio::try_join!(engine.repositories.scope(dir), engine.state.trash())?;
    entries.retain(|entry| git_dir.as_ref().is_none_or(|dir| entry.repo.git_dir == *dir));
    Ok(entries)
}

/// The newest entry with this name or id.
async fn find_in_trash(
    engine: &Engine,
    dir: &Path,
    name: &str,
    is_wanted: fn(&TrashEntry) -> bool,
) -> Result<TrashEntry> {
    let is_named = |entry: &TrashEntry| {
        let job_id = entry.job.as_ref().map(|job| job.id.to_string());
        *entry.name == *name || entry.id.to_string() == name || job_id.as_deref() == Some(name)
    };
    let entries = trash(engine, &dir.to_string_lossy()).await?;
    entries.into_iter().find(|entry| is_named(entry) && is_wanted(entry)).ok_or_else(|| {
        Reason::NotFound
            .because(format!("{name:?} was not found in the trash"))
            .hint("`mission trash` lists what is there")
    })
}

/// The entry that the latest cleanup of this job has left.
pub(in crate::engine) async fn find_cleaned(
    engine: &Engine,
    caller: &Caller,
    name: &str,
) -> Result<TrashEntry> {
    find_in_trash(engine, &caller.dir, name, |entry| entry.cause == Cause::Cleanup).await
}

/// The record of a job that was cleaned up, and its prompt.
pub async fn cleaned_job(engine: &Engine, caller: &Caller, name: &str) -> Result<(Job, String)> {
    let entry = find_cleaned(engine, caller, name).await?;
    let prompt = engine.state.prompt(entry.id).await?;
    let job = entry.job.ok_or_else(|| Reason::NotFound.because(format!("{name:?} is no job")))?;
    Ok((job, prompt))
}

/// The branch that holds the work again, and the job unless it was a plan's branch.
pub async fn restore(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    new_name: Option<Name>,
) -> Result<(Branch, Option<Arc<Job>>)> {
    let entry = find_in_trash(engine, &permit.dir, name, |_| true).await?;
    let still_listed = entry.job.as_ref().and_then(|old| engine.state.job(old.id).ok());
    if let Some(job) = still_listed.filter(|job| job.is_worktree_removed() && new_name.is_none()) {
        return restore_worktree(engine, job.id).await.map(|job| (entry.branch, Some(job)));
    }
    let env = engine.environments.of_caller(permit).await?;
    let git = Git::of(&entry.repo, &env);
    let head = &entry.snapshot.head;
    let branches = git.branches().await?;
    let intact = branches.get(&entry.branch) == Some(head);
    let free = Branch(first_free(&entry.branch, |name| branches.contains_key(&Branch(name.to_owned()))));
    let Some((old, workspace)) = entry.job.as_ref().and_then(|job| Some((job, job.workspace.as_ref()?)))
    else {
        return if intact {
            Ok((entry.branch.clone(), None))
        } else {
            git.create_ref(&free.full(), head).await.map(|()| (free, None))
        };
    };

    let world = engine.state.world();
    let mut workspaces = world.jobs_in(Some(&entry.repo.git_dir)).into_iter().flat_map(|job| &job.workspace);
    let is_a_jobs = workspaces.any(|other| other.branch == entry.branch);
    let reuses = intact && !is_a_jobs && !git.is_in_use(&entry.repo.git_dir, &entry.branch).await?;
    let mut request = WorkspaceRequest::new(
        engine.home,
        &entry.repo,
        workspace.base.clone(),
        workspace.target.clone(),
        branches,
    )
    .await?;
    request.branch = Some(if reuses { entry.branch.clone() } else { free });
    let name = new_name.unwrap_or_else(|| old.name.clone());
    let mut job =
        restored(old, JobId::from_bits(fastrand::u64(..)), name, permit.terminal(engine.state, &env));
    // Until it is whole, the next daemon would take it away again.
    job.set_removal(Some(Removal { delete_branch_at: (!reuses).then(|| head.clone()) }));
    let prompt = engine.state.prompt(entry.id).await?;
    let lock = engine.locks.job(job.id).await;
    let place = engine.state.update(|tx| {
        // Its worktree was asked for, so `autoCleanup` leaves it until the job lands again.
        let place = Workspace {
            adopted: reuses && workspace.adopted,
            first_base: workspace.first_base.clone(),
            former_targets: workspace.former_targets.clone(),
            former_branches: workspace.former_branches.iter().chain([&workspace.branch]).cloned().collect(),
            removal: WorktreeRemoval::Declined,
            ..request.choose(tx, &job)?
        };
        job.set_workspace(Some(place.clone()));
        if let Some(url) = job.work.pull_request().filter(|url| !tx.pull_requests_in(None).contains_key(url))
        {
            tx.edit_pull_request(url, |known| known.following = None);
        }
        tx.add_jobs(vec![job.clone()])?;
        tx.write(Write::Prompt(job.id, prompt));
        tx.write(Write::Env(Owner::Job(job.id), env));
        Ok(place)
    });
    let place = place.await?;
    engine.home.failpoint("restore.recorded");
    let filled = async {
        let set_up = engine.workspaces.build(&git, &job, &place, (!reuses).then_some(head)).await?;
        let inside = git.within(&place.path);
        let submodules = inside.gitlinks().await?;
        inside.unpack(&entry.snapshot).await?;
        engine.workspaces.restore_ignored(old.id, &place.path).await?;
        inside.follow_submodules(&job.repo.checkout, &submodules).await.map(|_| set_up)
    };
    let set_up = match filled.await {
        Ok(set_up) => set_up,
        Err(error) => return remove(engine, &lock).await.and(Err(error)),
    };
    engine.home.failpoint("restore.filled");
    let branch = place.branch.clone();
    engine
        .state
        .update_job(job.id, |job, now| {
            job.set_removal(None);
            set_up.record(job, now);
            if entry.snapshot.autostash.is_some() {
                job.warn_of_set_up(
                    "the changes that its merge or rebase had put aside are in `git stash list`",
                    now,
                );
            }
            Ok(())
        })
        .await?;
    Ok((branch, Some(fresh_job(engine, engine.state.job(job.id)?).await?)))
}

/// For a job whose worktree `autoCleanup` has removed. That now leaves it until the job lands again.
async fn restore_worktree(engine: &Engine, id: JobId) -> Result<Arc<Job>> {
    let _lock = lock_recovered(engine, id).await?;
    engine.state.edit_job(id, |job| set_worktree_removal(job, WorktreeRemoval::Declined)).await?;
    engine.state.job(id)
}
