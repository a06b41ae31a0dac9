//! Jobs' worktrees and branches: making them, reading and committing their work, saving it, and removing them.

mod build;
mod changes;
mod choose;
mod commit;
mod concerns;
mod follow;
mod hooks;
mod ignored;
mod landed_before;
mod leaks;
mod save;
mod set_up;
mod slips;
mod spares;
mod versions;
mod work;

pub use choose::{WorkspaceRequest, empty_place};
pub use follow::{loss, require_worktree};
pub use spares::SpareOrder;
use tokio::sync::mpsc;
pub use work::WorkError;

use crate::{
    engine::owners::{
        environments::Environments,
        interrupts::{HooksOf, Interrupts},
        locks::Locks,
        repositories::Repositories,
        state::State,
    },
    git::Git,
    model::{Env, Job, Owner, Result},
    sandbox::Confinement,
    system::Home,
};

pub struct Workspaces {
    home: &'static Home,
    state: &'static State,
    locks: &'static Locks,
    interrupts: &'static Interrupts,
    environments: &'static Environments,
    repositories: &'static Repositories,
    spare_orders: mpsc::UnboundedSender<SpareOrder>,
}

impl Workspaces {
    /// Also starts the task that looks after spare worktrees, which lives as long as the process.
    pub fn start(
        home: &'static Home,
        state: &'static State,
        locks: &'static Locks,
        interrupts: &'static Interrupts,
        environments: &'static Environments,
        repositories: &'static Repositories,
    ) -> &'static Self {
        let (spare_orders, orders) = mpsc::unbounded_channel();
        let workspaces = Self { home, state, locks, interrupts, environments, repositories, spare_orders };
        let workspaces: &Self = Box::leak(Box::new(workspaces));
        tokio::spawn(workspaces.keep_spares(orders));
        workspaces
    }

    /// git with the job's environment. Killing the job interrupts its hooks.
    pub async fn git_for(&self, job: &Job) -> Result<Git> {
        Ok(self.git_with(job, &self.environments.of(Owner::Job(job.id)).await?))
    }

    /// The same with a caller's environment.
    pub fn git_with(&self, job: &Job, env: &Env) -> Git {
        let git = Git::of(&job.repo, env).interrupted_by(self.interrupts.token(HooksOf::Job(job.id)));
        if job.is_sandboxed() {
            git.confined(Confinement::new(self.home, &job.repo, &job.recipe().wrap))
        } else {
            git
        }
    }

    /// git in the job's worktree.
    pub async fn git_in(&self, job: &Job) -> Result<Git> {
        Ok(self.git_for(job).await?.within(&require_worktree(job)?.path))
    }
}
