//! A job's work as people read it: as a diff, or as a review. Both work after it has landed or been cleaned up.

use std::sync::Arc;

use super::inspect;
use crate::{
    engine::{
        Caller, Engine,
        find::{find_job, plan_in_place_of_job},
        job::{
            recover::lock_recovered,
            refresh::{fresh_job, fresh_world},
            trash::find_cleaned,
        },
        owners::workspaces::require_worktree,
        plan::result::{own_work_of_plan, whole_work},
        review::printed::note_printed,
    },
    git::{Diff, Git, patch::Patch},
    model::{
        Job, Plan, PlanId, Reason, Result,
        concerns::concern::ConcernKind,
        job::{
            Snapshot,
            auto_cleanup::needs_its_worktree_back,
            commit_messages,
            review::{Comment, Submission, Version},
        },
        text,
    },
};

pub struct Review {
    pub job: Arc<Job>,
    pub is_cleaned: bool,
    /// The plan whose result it is. `job` then only stands for that.
    pub plan: Option<PlanId>,
    pub prompt: String,
    pub work: Submission,
    pub patch: Patch,
    /// What has changed since the person last looked. `None` if they never have.
    pub news: Option<Patch>,
    pub drafts: Vec<Comment>,
}

pub async fn diff(
    engine: &Engine,
    caller: &Caller,
    name: &str,
    stat: bool,
    paths: &[String],
) -> Result<Diff> {
    let (job, diff) = match plan_in_place_of_job(engine, caller, name).await {
        Some(plan) => {
            let (job, Version { base, commit, .. }) = result_of(engine, &plan).await?;
            (job, engine.repositories.git(&plan.repo).diff(&base, &commit, stat, paths).await?)
        }
        None => diff_of_job(engine, caller, name, stat, paths).await?,
    };
    Ok(Diff { text: engine.environments.secrets(&job).await?.redact(&diff.text), ..diff })
}

async fn diff_of_job(
    engine: &Engine,
    caller: &Caller,
    name: &str,
    stat: bool,
    paths: &[String],
) -> Result<(Arc<Job>, Diff)> {
    let job = match find_job(engine, caller, name).await {
        Ok(job) if job.is_worktree_removed() => with_its_work(engine, job).await?,
        Ok(job) => job,
        Err(unknown) => {
            let cleaned = Cleaned::find(engine, caller, name).await.ok_or(unknown)?;
            let git = engine.repositories.git(&cleaned.job.repo);
            let version = cleaned.version(engine, &git).await?;
            let diff =
                git.diff(&version.base, &version.commit, stat, &cleaned.without_provided(paths)).await?;
            return Ok((Arc::new(cleaned.job), diff));
        }
    };
    let own = engine.workspaces.diff(&job, stat, paths).await;
    let may_have_landed_all = own.as_ref().map_or(require_worktree(&job).is_err(), |own| own.files == 0);
    let git = engine.repositories.git(&job.repo);
    if may_have_landed_all && let Some(landed) = engine.workspaces.landed(&git, &job).await? {
        return Ok((job, git.diff(&landed.base, &landed.commit, stat, paths).await?));
    }
    Ok((job, own?))
}

/// With `marks`, the person has now looked at this version.
pub async fn review(engine: &Engine, caller: &Caller, name: &str, marks: bool) -> Result<Review> {
    let mut review = match plan_in_place_of_job(engine, caller, name).await {
        Some(plan) => review_of_plan(engine, &plan, marks).await?,
        None => review_of_job(engine, caller, name, marks).await?,
    };
    let secrets = engine.environments.secrets(&review.job).await?;
    let files = [&mut review.patch].into_iter().chain(&mut review.news).flat_map(|patch| &mut patch.files);
    for file in files {
        file.path = secrets.redact(&file.path);
        for hunk in &mut file.hunks {
            hunk.header = secrets.redact(&hunk.header);
            hunk.lines = secrets.redact(&hunk.lines.join("\n")).lines().map(str::to_owned).collect();
        }
    }
    review.prompt = secrets.redact(&review.prompt);
    Ok(review)
}

async fn review_of_job(engine: &Engine, caller: &Caller, name: &str, marks: bool) -> Result<Review> {
    let job = match find_subject(engine, caller, name).await {
        Ok(job) => with_its_work(engine, job).await?,
        Err(unknown) => {
            return Cleaned::find(engine, caller, name).await.ok_or(unknown)?.review(engine).await;
        }
    };
    let git = engine.repositories.git(&job.repo);
    let work = work_to_review(engine, caller, &job).await?;
    let Version { commit, base, .. } = &work.version;
    let news = async {
        match engine.workspaces.carry_over(&git, &job, job.work.looked_at(), base).await? {
            Some(seen) => git.patch(&seen, commit, &[]).await.map(Some),
            None => Ok(None),
        }
    };
    let (patch, news, prompt) =
        tokio::try_join!(git.patch(base, commit, &[]), news, engine.state.prompt(job.id))?;
    let worker = caller.worker(engine.state);
    if marks && worker.is_none() {
        engine
            .state
            .edit_job(job.id, |own| own.work.note_look(work.version.clone(), job.attempts.number()))
            .await?;
    }
    // A reviewer agent keeps its own drafts.
    let keeper = worker.filter(|worker| worker.role.reviews() == Some(job.id)).unwrap_or(job);
    let drafts = keeper.work.review().drafts.clone();
    let job = find_subject(engine, caller, name).await?;
    if caller.worker(engine.state).is_none_or(|worker| worker.id != job.id && worker.role.reviews().is_none())
    {
        note_printed(engine, std::slice::from_ref(&job)).await;
    }
    Ok(Review { job, is_cleaned: false, plan: None, prompt, work, patch, news, drafts })
}

/// A plan's result in the form of a job, and its changes. They are those that it has yet to land, or else all.
async fn result_of(engine: &Engine, plan: &Plan) -> Result<(Arc<Job>, Version)> {
    let git = engine.repositories.git(&plan.repo);
    let world = fresh_world(engine, Some(&plan.repo.git_dir)).await;
    let plan = world.plan(plan.id)?;
    let gone = || Reason::WrongState.because(format!("the branch of the plan \"{}\" is gone", plan.name));
    let landed = plan.landing.as_ref().map(|part| part.work.head.clone());
    let head = git.tip(&plan.branch).await?.map(|tip| tip.commit).or(landed).ok_or_else(gone)?;
    let work = Some(own_work_of_plan(engine, &git, plan, &head).await?).filter(|work| !work.is_empty());
    let job = world.result_as_job(plan).ok_or_else(gone)?;
    let base =
        engine.workspaces.base_of(&git, &job, &work.unwrap_or_else(|| whole_work(plan, &head))).await?;
    Ok((Arc::new(job), Version { tree: git.tree_in(&plan.repo.git_dir, &head).await?, commit: head, base }))
}

async fn review_of_plan(engine: &Engine, plan: &Plan, marks: bool) -> Result<Review> {
    let (job, version) = result_of(engine, plan).await?;
    let patch = engine.repositories.git(&plan.repo).patch(&version.base, &version.commit, &[]).await?;
    if marks {
        engine
            .state
            .update(|tx| tx.plan_mut(plan.id).map(|plan| plan.looked_at = Some(version.commit.clone())))
            .await?;
    }
    let world = engine.state.world();
    let merged: Vec<_> = world.jobs_of(plan).filter(|job| job.work.landing().is_some()).collect();
    let titles =
        merged.iter().map(|job| format!("{}: {}", job.name, commit_messages::summary(job, &[]).subject));
    let mut work = Submission::of(version);
    for known in merged.iter().flat_map(|job| &job.work.review().submission) {
        work.concerns
            .extend(known.concerns.iter().filter(|concern| concern.kind != ConcernKind::NoChanges).cloned());
        work.notes.extend_from_slice(&known.notes);
    }
    Ok(Review {
        job,
        is_cleaned: false,
        plan: Some(plan.id),
        prompt: text::joined(titles, "\n"),
        work,
        patch,
        news: None,
        drafts: Vec::new(),
    })
}

/// The job as it is now. A cleared one whose branch has work to land gets its worktree back first.
async fn with_its_work(engine: &Engine, job: Arc<Job>) -> Result<Arc<Job>> {
    let job = fresh_job(engine, job).await?;
    if needs_its_worktree_back(&job) { Ok(lock_recovered(engine, job.id).await?.1) } else { Ok(job) }
}

/// The job that is named. For a reviewer agent, that is the job which it reviews.
pub(super) async fn find_subject(engine: &Engine, caller: &Caller, name: &str) -> Result<Arc<Job>> {
    let job = find_job(engine, caller, name).await?;
    match job.role.reviews() {
        Some(author) if caller.job == Some(job.id) => engine.state.job(author),
        _ => Ok(job),
    }
}

/// What is queued or was given to the reviewer who asks, or else what is in the worktree, or else what landed.
pub(super) async fn work_to_review(engine: &Engine, caller: &Caller, job: &Arc<Job>) -> Result<Submission> {
    let is_reviewer = caller.worker(engine.state).is_some_and(|worker| worker.role.reviews() == Some(job.id));
    if (is_reviewer || job.ticket().is_some())
        && let Some(fixed) = job.submission()
    {
        return Ok(fixed.clone());
    }
    let job = &engine.workspaces.follow(job.clone()).await?;
    let own = engine.workspaces.inspect(job).await;
    let is_empty = |own: &Submission| own.version.base == own.version.commit && own.uncommitted.is_empty();
    if own.as_ref().map_or(require_worktree(job).is_err(), is_empty)
        && let Some(landed) = engine.workspaces.landed(&engine.repositories.git(&job.repo), job).await?
    {
        return Ok(as_recorded(job, landed));
    }
    let own = own?;
    inspect::record(engine, job, Some(own.clone())).await?;
    // The record of the same files knows more, such as what was uncommitted before it was taken.
    let known = job.submission().filter(|known| known.version.commit == own.version.commit);
    Ok(known.cloned().unwrap_or(own))
}

/// This version, with the concerns that are on the job's record.
fn as_recorded(job: &Job, version: Version) -> Submission {
    let known = job.submission().cloned().unwrap_or_else(|| Submission::of(version.clone()));
    Submission { concerns: known.concerns, notes: known.notes, ..Submission::of(version) }
}

/// A job in the trash.
struct Cleaned {
    job: Job,
    prompt: String,
    snapshot: Snapshot,
}

impl Cleaned {
    /// The caller has a better error than "not in the trash".
    async fn find(engine: &Engine, caller: &Caller, name: &str) -> Option<Self> {
        let entry = find_cleaned(engine, caller, name).await.ok()?;
        let prompt = engine.state.prompt(entry.id).await.ok()?;
        Some(Self { job: entry.job?, prompt, snapshot: entry.snapshot })
    }

    async fn version(&self, engine: &Engine, git: &Git) -> Result<Version> {
        let Snapshot { head, commit, .. } = &self.snapshot;
        let work = engine.workspaces.own_work(git, &self.job, head, None).await?;
        let base = engine.workspaces.base_of(git, &self.job, &work).await?;
        if git.diff(&base, commit, true, &self.without_provided(&[])).await?.files == 0
            && let Some(landed) = engine.workspaces.landed(git, &self.job).await?
        {
            return Ok(landed);
        }
        Ok(Version { tree: git.tree_in(&self.job.repo.git_dir, commit).await?, commit: commit.clone(), base })
    }

    /// The trash also keeps edited copies of provided files, which are no part of the work, and may be secret.
    fn without_provided(&self, paths: &[String]) -> Vec<String> {
        let provided = self.job.workspace.iter().flat_map(|workspace| &workspace.provided);
        paths.iter().cloned().chain(provided.map(|path| format!(":(exclude,literal){path}"))).collect()
    }

    async fn review(self, engine: &Engine) -> Result<Review> {
        let git = engine.repositories.git(&self.job.repo);
        let version = self.version(engine, &git).await?;
        let patch = git.patch(&version.base, &version.commit, &self.without_provided(&[])).await?;
        let work = as_recorded(&self.job, version);
        let drafts = self.job.work.review().drafts.clone();
        Ok(Review {
            job: Arc::new(self.job),
            is_cleaned: true,
            plan: None,
            prompt: self.prompt,
            work,
            patch,
            news: None,
            drafts,
        })
    }
}

/// The job's task, without any secret that is in it.
pub async fn printable_prompt(engine: &Engine, job: &Job) -> Result<String> {
    Ok(engine.environments.secrets(job).await?.redact(&engine.state.prompt(job.id).await?))
}
