//! Saves a job's commits and files under `refs/mission/`, and brings them back.

use std::sync::Arc;

use super::workspace::Wish;
use crate::{
    clock,
    engine::{Caller, Engine},
    git::Git,
    model::{
        error::{Reason, Result},
        id::{Branch, JobId, TrashId},
        job::{Job, Removal, Workspace},
        name::{Name, first_free},
        step::Owner,
        trash::{Cause, TrashEntry},
    },
    store::Write,
};

impl Engine {
    /// Makes the entry's ref. The caller puts the entry on record with whatever it then intends.
    pub(super) async fn save(&self, job: &Job, cause: Cause) -> Result<TrashEntry> {
        let workspace = job.require_workspace()?;
        let git = Git::of(&job.repo, &self.env_of(Owner::Job(job.id)).await?);
        let mut tips: Vec<_> = git.tip(&workspace.branch).await?.map(|tip| tip.commit).into_iter().collect();
        let snapshot = if workspace.path.exists() {
            let git = git.within(&workspace.path);
            let (status, stray, merging) = tokio::try_join!(
                git.status(&workspace.provided),
                git.stray_commits(),
                git.resolve("MERGE_HEAD")
            )?;
            let head = status.head.as_ref().or(tips.first()).unwrap_or(&workspace.base).clone();
            tips.extend(stray.into_iter().chain(merging));
            tips.retain(|tip| *tip != head);
            git.snapshot(&status, &head, &tips, &self.scratch(&job.repo).await?).await?
        } else {
            git.keep(tips.first().unwrap_or(&workspace.base), &[]).await?
        };
        let entry = TrashEntry {
            id: TrashId::from_bits(fastrand::u64(..)),
            name: job.name.clone(),
            cause,
            repo: job.repo.clone(),
            branch: workspace.branch.clone(),
            snapshot,
            job: Some(job.clone()),
            saved: clock::now(),
        };
        git.create_ref(&entry.reference(), &entry.snapshot.commit).await.map(|()| entry)
    }

    /// Newest first.
    pub async fn trash(&self, dir: &str) -> Result<Vec<TrashEntry>> {
        let (git_dir, mut entries) = tokio::try_join!(self.scope(dir), self.store.trash())?;
        entries.retain(|entry| git_dir.as_ref().is_none_or(|dir| entry.repo.git_dir == *dir));
        Ok(entries)
    }

    /// The branch that holds the work again, and the job unless it was a plan's branch.
    pub async fn restore(
        &self,
        caller: &Caller,
        name: &str,
        new_name: Option<Name>,
    ) -> Result<(Branch, Option<Arc<Job>>)> {
        self.refuse_workers(caller, "restore jobs")?;
        let entries = self.trash(&caller.dir.to_string_lossy()).await?;
        let entry = entries.iter().find(|entry| *entry.name == *name || entry.id.to_string() == name);
        let entry = entry.ok_or_else(|| {
            Reason::NotFound
                .because(format!("{name:?} was not found in the trash"))
                .hint("`mission trash` lists it")
        })?;
        let env = self.env_from(caller).await?;
        let (git, head) = (Git::of(&entry.repo, &env), &entry.snapshot.head);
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

        let reuses = intact && !git.is_in_use(&entry.repo.git_dir, &entry.branch).await?;
        let mut wish =
            Wish::new(&self.home, &entry.repo, workspace.base.clone(), workspace.target.clone(), branches)
                .await?;
        wish.branch = Some(if reuses { entry.branch.clone() } else { free });
        let mut job = old.restored(JobId::from_bits(fastrand::u64(..)), self.terminal(caller, &env));
        job.name = new_name.unwrap_or(job.name);
        // Until it is whole, the next daemon would take it away again.
        job.removal = Some(Removal { delete_branch_at: (!reuses).then(|| head.clone()) });
        let (prompt, _lock) = (self.store.prompt(entry.id).await?, self.locks.job(job.id).await);
        let place = self.store.update(|tx| {
            let place = Workspace { adopted: reuses && workspace.adopted, ..wish.grant(tx, &job)? };
            tx.add_jobs(vec![Job { workspace: Some(place.clone()), ..job.clone() }])?;
            tx.write(Write::Prompt(job.id, prompt));
            tx.write(Write::Env(Owner::Job(job.id), env));
            Ok(place)
        });
        let place = place.await?;
        self.failpoint("restore.recorded");
        let filled = async {
            let furnished = self.build_workspace(&git, &job, &place, (!reuses).then_some(head)).await?;
            let inside = git.within(&place.path);
            let submodules = inside.gitlinks().await?;
            inside.unpack(&entry.snapshot).await?;
            inside.follow_submodules(&job.repo.checkout, &submodules).await.map(|_| furnished)
        };
        let furnished = match filled.await {
            Ok(furnished) => furnished,
            Err(error) => return self.remove(job.id).await.and(Err(error)),
        };
        self.failpoint("restore.filled");
        let branch = place.branch.clone();
        self.store
            .update_job(job.id, |job, now| {
                job.removal = None;
                furnished.record(job, now)
            })
            .await?;
        Ok((branch, Some(self.fresh_job(self.store.job(job.id)?).await?)))
    }
}
