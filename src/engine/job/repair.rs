//! Hands a failure back to the job's agent, in a worktree where it can be reproduced.

use std::sync::Arc;

use crate::{
    engine::{Caller, Engine},
    model::{
        checkpoint::FailureKind,
        env::Env,
        error::Result,
        id::JobId,
        job::{Job, Letter, Opening, Repair},
        prompt,
        step::{Owner, Step},
        text,
    },
    refuse,
    store::Write,
};

impl Engine {
    pub async fn repair(&self, caller: &Caller, name: &str, note: String) -> Result<Arc<Job>> {
        let job = self.controlled_job(caller, name).await?;
        self.order_repair(job.id, note, false, None).await?;
        self.once_started(&job).await
    }

    /// With `env`, the job or its plan takes that environment.
    pub(crate) async fn order_repair(
        &self,
        id: JobId,
        note: String,
        touch_set_only: bool,
        env: Option<Env>,
    ) -> Result<()> {
        prompt::validate(&note)?;
        let (_lock, job) = self.lock_settled(id).await?;
        let name = job.quoted();
        let Some(failure) = job.failure.clone() else {
            refuse!(
                WrongState,
                "job \"{}\" is {}, and has no failure to mend\nhint: `mission send {name} TEXT` gives it more to do",
                job.name,
                job.state
            );
        };
        if touch_set_only && failure.kind != FailureKind::Touchset {
            refuse!(
                WrongState,
                "relaunch is for touch set violations, and \"{}\" has a {}\nhint: use --repair {name}",
                job.name,
                failure.kind
            );
        }
        if job.ready_workspace().is_none() {
            refuse!(
                WrongState,
                "job \"{}\" never started\nhint: clean it up, or in a plan use --retry {name}",
                job.name
            );
        }
        let keeper = self.env_owner(Owner::Job(id));
        self.store
            .update(|tx| {
                if let Some(env) = env {
                    tx.write(Write::Env(keeper, env));
                }
                let now = tx.now;
                tx.same_job(&job)?.begin_repair(Repair { failure, note }, now)
            })
            .await
    }

    pub(crate) async fn repair_step(&self, id: JobId) -> Result<()> {
        self.await_turn(id).await;
        let Some((_lock, job)) = self.lock_for(&Step::Repair(id), id).await else { return Ok(()) };
        let Some(repair) = &job.repair else { return Ok(()) };
        let listens = job.spec.agent.interactive && job.spec.agent.has_turn_signals();
        if !listens {
            self.stop_process(&job, false).await?;
        }
        let (prepared, conflicts) = match repair.failure.kind {
            FailureKind::MergeConflict | FailureKind::TestFailure => {
                self.bring_in_target(&job).await.unwrap_or_else(|error| {
                    (
                        format!(
                            "The target could not be merged into your worktree, so merge it yourself: {error}"
                        ),
                        Vec::new(),
                    )
                })
            }
            _ => Default::default(),
        };
        self.failpoint("repair.prepared");
        let feedback = prompt::feedback(repair, &prepared);
        self.store
            .update_job(id, |job, now| {
                job.note_conflicted(&conflicts);
                match job.repair.take() {
                    // Its plan was cancelled meanwhile.
                    None => {}
                    Some(_) if job.live_run().is_some() => job.outbox.push(Letter::automatic(feedback)),
                    Some(_) => job.begin_run(Opening::Feedback(feedback), now),
                }
                Ok(())
            })
            .await
    }

    /// What to tell the agent about it, and the files now in conflict.
    async fn bring_in_target(&self, job: &Job) -> Result<(String, Vec<String>)> {
        let (git, target) = (self.git_in(job).await?, job.target_or(None)?);
        let submodules = git.gitlinks().await?;
        let conflicts = match git.unfinished().await? {
            Some("merge") => git.status(&[]).await?.unmerged,
            _ => git.merge_here(&git.require_tip(&target).await?.commit, &format!("Merge {target}")).await?,
        };
        git.follow_submodules(&job.repo.checkout, &submodules).await?;
        let told = match conflicts.is_empty() {
            true => format!("{target} has been merged into your branch."),
            false => format!(
                "A merge of {target} is in progress in your worktree, with conflicts in {}.",
                text::list(&conflicts)
            ),
        };
        Ok((told, conflicts))
    }
}
