//! Launches a standalone job. It returns once worktree and pane exist, or leaves nothing behind.

use std::{path::PathBuf, sync::Arc};

use super::{
    create::Maker,
    workspace::{Wish, empty_place},
};
use crate::{
    config::JobDraft,
    engine::{Caller, Engine},
    git::{Git, provide},
    model::{
        error::Result,
        id::{Branch, CommitId},
        job::{Job, Lineage, Relationship, Removal},
        name::Name,
        settings::{Mode, OnIdle, Placement, Setup},
        step::Owner,
        world::World,
    },
    ports,
    process::blocking,
    refuse,
    store::Write,
};

#[derive(Clone)]
pub struct Launch {
    pub name: Name,
    pub prompt: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub base: Option<String>,
    pub branch: Option<String>,
    pub path: Option<PathBuf>,
    pub placement: Option<Placement>,
    pub mode: Mode,
    pub plan_file: Option<String>,
    pub setup: Setup,
    pub touch_set: Vec<String>,
    pub auto: bool,
    pub fetch: bool,
    pub land: bool,
    pub repair: Option<u32>,
    pub label: String,
    pub relationship: Relationship,
    pub request_id: String,
}

impl Engine {
    pub async fn launch(&self, caller: &Caller, launch: Launch) -> Result<Arc<Job>> {
        if launch.land {
            self.refuse_workers(caller, "land jobs")?;
        }
        if let Some(first) = launched_by(&self.store.world(), &launch.request_id) {
            return self.once_started(&first).await;
        }
        let (mut maker, asked) = (self.maker(caller).await?, launch.clone());
        let (job, maker) = blocking(move || Ok((make(&mut maker, asked)?, maker))).await?;
        let wish = self.wish(&Git::new(&caller.dir, &maker.env), &job, &launch).await?;

        let (id, _lock) = (job.id, self.locks.job(job.id).await);
        let first = self.store.update(|tx| {
            if let Some(first) = launched_by(tx, &launch.request_id) {
                return Ok(Some(first));
            }
            let (limit, now) = (job.settings().max_jobs, tx.now);
            let workspace = wish.grant(tx, &job)?;
            tx.add_jobs(vec![Job { workspace: Some(workspace), ..job }])?;
            tx.refuse_past_limit(limit)?;
            tx.job_mut(id)?.start(now)?;
            tx.assign_port(id, ports::is_held)?;
            tx.write(Write::Prompt(id, launch.prompt));
            tx.write(Write::Env(Owner::Job(id), maker.env));
            Ok(None)
        });
        if let Some(first) = first.await? {
            return self.once_started(&first).await;
        }
        self.failpoint("launch.recorded");
        if let Err(error) = self.start(id, true).await {
            let own = self.store.job(id)?.workspace.clone().filter(|workspace| !workspace.adopted);
            let removal = Removal { delete_branch_at: own.map(|workspace| workspace.base) };
            self.store.edit_job(id, |job| job.removal = Some(removal)).await?;
            self.remove(id).await?;
            return Err(error.about(format!("job \"{}\" could not start", launch.name)));
        }
        self.store.job(id)
    }

    /// The job once its pane has opened, or has failed to.
    pub(crate) async fn once_started(&self, job: &Job) -> Result<Arc<Job>> {
        let opening = |job: &Arc<Job>| job.is_starting() || job.repair.is_some();
        self.store.until(|world| !world.jobs.get(&job.id).is_some_and(opening)).await.job(job.id).cloned()
    }

    async fn wish(&self, git: &Git, job: &Job, launch: &Launch) -> Result<Wish> {
        let heads = git.heads().await?;
        let (base, target) = match heads.current.filter(|_| launch.base.is_none() && !launch.fetch) {
            Some((commit, branch)) => (commit, Some(branch)),
            None => base(git, launch).await?,
        };
        let mut wish = Wish::new(&self.home, &job.repo, base, target, heads.tips).await?;
        if let Some(name) = &launch.branch {
            let branch = git.branch_name(name).await?;
            if wish.target.as_ref() == Some(&branch) || git.is_in_use(&job.repo.git_dir, &branch).await? {
                refuse!(
                    BadRequest,
                    "the branch {branch} is checked out or is the job's target\nhint: start from it with --base"
                );
            }
            wish.branch = Some(branch);
        }
        if let Some(path) = launch.path.clone() {
            wish.path = Some(blocking(move || empty_place(&path)).await?);
        }
        if launch.land && wish.target.is_none() {
            refuse!(
                NoTarget,
                "the job does not start from a branch, so it has nowhere to land\nhint: pass --base BRANCH"
            );
        }
        Ok(wish)
    }
}

fn launched_by(world: &World, request_id: &str) -> Option<Arc<Job>> {
    world.jobs.values().find(|job| !request_id.is_empty() && job.spec.request_id == request_id).cloned()
}

async fn base(git: &Git, launch: &Launch) -> Result<(CommitId, Option<Branch>)> {
    if launch.fetch {
        git.fetch().await?;
    }
    let (commit, target) = git.base(launch.base.as_deref().unwrap_or("HEAD")).await?;
    if let Some(branch) = target.as_ref().filter(|_| launch.fetch)
        && let Some(upstream) = git.on_origin(branch).await?
        && git.is_ancestor(&commit, &upstream).await?
    {
        return Ok((upstream, target));
    }
    Ok((commit, target))
}

fn make(maker: &mut Maker, launch: Launch) -> Result<Job> {
    let checkout = &maker.repo.checkout;
    launch.setup.validate()?;
    let mut named = launch.setup.copy.iter().chain(&launch.setup.link);
    if let Some(missing) = named.find(|path| provide::matches(checkout, path).is_empty()) {
        refuse!(BadRequest, "cannot copy or link {missing:?}: it is not in {}", checkout.display());
    }
    let mut settings = maker.config.settings(maker.checkout(), OnIdle::Ask);
    settings.placement = launch.placement.unwrap_or(settings.placement);
    settings.repair = launch.repair.unwrap_or(settings.repair);
    settings.setup.copy.extend(launch.setup.copy);
    settings.setup.link.extend(launch.setup.link);
    settings.setup.commands.extend(launch.setup.commands);
    if launch.land {
        settings.recipe.require_command()?;
    }
    let draft = JobDraft {
        name: launch.name,
        prompt: launch.prompt,
        depends_on: Vec::new(),
        touch_set: launch.touch_set,
        priority: 0,
        agent: launch.agent,
        model: launch.model,
        mode: launch.mode,
        plan_file: launch.plan_file,
        label: launch.label,
        settings,
    };
    draft.validate()?;
    let mut job = maker.job(&draft, launch.auto)?;
    let spec = Arc::make_mut(&mut job.spec);
    spec.request_id = launch.request_id;
    spec.lineage = maker.parent.as_ref().map(|parent| Lineage {
        parent: parent.id,
        root: parent.spec.lineage.as_ref().map_or(parent.id, |lineage| lineage.root),
        relationship: launch.relationship,
    });
    Ok(Job { lands: launch.land, ..job })
}
