//! Hands a failure back to the job's agent, in a worktree where it can be reproduced.

use crate::{
    engine::Engine,
    model::{
        checkpoint::FailureKind,
        error::Result,
        id::JobId,
        job::{Job, Letter, Opening},
        prompt,
        step::Step,
        text,
    },
};

impl Engine {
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
        let conflicts = match git.unfinished().await? {
            Some("merge") => git.status(&[]).await?.unmerged,
            _ => git.merge_here(&git.require_tip(&target).await?.commit, &format!("Merge {target}")).await?,
        };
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
