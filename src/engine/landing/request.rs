//! Checks what a person asks for, and makes a `LandRequest` of it. Nothing is changed here.

use std::sync::Arc;

use super::tests_to_pass::KnownGates;
use crate::{
    engine::{
        Engine,
        train::target::{named_branch, require_target},
    },
    git::Git,
    model::{
        Branch, CommitId, Consent, History, Job, LandAs, LandRequest, Reason, Result,
        job::review::{commit_last_shown, commit_under_review, is_held_by_concerns},
        refuse,
        rules::gate::Approval,
        view::prompt,
    },
};

#[derive(Default)]
pub struct LandOptions {
    pub into: Option<String>,
    pub accept: bool,
    /// The commit that the person has seen. `None`: the one that the job's open checkpoint shows.
    pub commit: Option<String>,
    /// It comes from a review. So it takes an idle agent's work, or a plan's job, even without `accept`.
    pub is_approval: bool,
    pub history: Option<History>,
    pub message: Option<String>,
    /// With `Pr`, all the jobs go into one pull request. `None`: each goes where its settings say.
    pub land_as: Option<LandAs>,
    /// Land as pull requests, and follow those.
    pub follow: bool,
}

impl LandOptions {
    pub(super) fn validate(&self, jobs: usize) -> Result<()> {
        if let Some(message) = &self.message {
            prompt::validate(message)?;
            if jobs > 1 || message.trim().is_empty() {
                refuse!(BadRequest, "a commit message is for one job, and is not empty");
            }
        }
        if self.commit.is_some() && jobs > 1 {
            refuse!(BadRequest, "a commit is the work of one job");
        }
        Ok(())
    }

    fn consent(&self) -> Consent {
        match (self.accept, self.is_approval) {
            (false, _) => Consent::Named,
            (true, false) => Consent::Accept,
            (true, true) => Consent::AcceptReview,
        }
    }
}

/// One job's part of a `land`, which has passed every check that needs no commit.
pub(super) struct Order {
    /// The job as it was read.
    pub job: Arc<Job>,
    pub request: LandRequest,
    pub target: Branch,
    pub consent: Consent,
    pub approval: Approval,
    /// Its agent is idle, and its work is taken as it is.
    pub takes_idle_work: bool,
}

impl Order {
    /// What the options leave unsaid stays as the job's standing request has it.
    pub async fn read(
        engine: &Engine,
        git: &Git,
        job: Arc<Job>,
        options: &LandOptions,
        gates: &mut KnownGates,
    ) -> Result<Self> {
        let named = named_branch(git, options.into.as_deref()).await?;
        let consent = options.consent();
        let world = engine.state.world();
        let decides_for_plan = options.is_approval && world.live_plan_of(&job).is_some();
        let target = world.may_land(
            &job,
            named.clone(),
            if decides_for_plan { Consent::Checkpoint } else { consent },
        )?;
        let takes_idle_work = job.is_idle() && (options.accept || options.is_approval);
        if (options.commit.is_some() || options.is_approval) && job.phase.is_with_agent() && !takes_idle_work
        {
            let error = Reason::JobRunning.because(format!("job \"{}\" is at work", job.name));
            return Err(error.hint("look at its work once it has finished"));
        }
        let approval = approval(git, &job, options).await?;
        let land_as = choose_land_as(engine, &job, options).await?;
        if land_as == LandAs::Local {
            require_target(git, &target).await?;
        }
        let standing = job.work.request().cloned().unwrap_or_default();
        let is_own_target = job.require_workspace()?.target.as_ref() == Some(&target);
        let request = LandRequest {
            into: named.or(standing.into).or((!is_own_target).then(|| target.clone())),
            land_as,
            follow: land_as == LandAs::Pr && (options.follow || standing.follow),
            tests: gates.tests_for(engine, git, &job, &target).await?,
            history: options.history.or(standing.history),
            message: options.message.clone().or(standing.message),
        };
        Ok(Self { job, request, target, consent, approval, takes_idle_work })
    }
}

async fn approval(git: &Git, job: &Job, options: &LandOptions) -> Result<Approval> {
    let implied = if options.is_approval {
        commit_last_shown(job)
    } else if options.accept {
        commit_under_review(job).or(commit_last_shown(job))
    } else {
        // Without `accept` it approves no concern, and only has the work looked at again.
        commit_under_review(job).filter(|_| !is_held_by_concerns(job) && job.failure().is_none())
    };
    Ok(Approval::of(named_commit(git, options.commit.as_deref()).await?, implied))
}

/// The commit that a person names by its id, or the start of that.
pub(in crate::engine) async fn named_commit(git: &Git, id: Option<&str>) -> Result<Option<CommitId>> {
    let Some(id) = id else { return Ok(None) };
    let is_id = id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    match if is_id { git.resolve(id).await? } else { None } {
        None => refuse!(BadRequest, "{id:?} is the id of no commit in this repository"),
        commit => Ok(commit),
    }
}

/// Whether the work goes to its local target, or to a pull request.
pub(super) async fn choose_land_as(engine: &Engine, job: &Job, options: &LandOptions) -> Result<LandAs> {
    let asked = match (options.land_as, options.follow) {
        (Some(LandAs::Local), true) => refuse!(BadRequest, "only a pull request can be followed"),
        (None, true) => Some(LandAs::Pr),
        (asked, _) => asked,
    };
    if engine.state.world().live_plan_of(job).is_some() {
        if asked == Some(LandAs::Pr) {
            refuse!(WrongState, "job \"{}\" is in a plan, whose `finish` says where its work goes", job.name);
        }
        return Ok(LandAs::Local);
    }
    let present = if job.work.proposal().is_some() { LandAs::Pr } else { LandAs::Local };
    if job.ticket().is_some() || job.work.awaits_push() {
        if asked.is_some_and(|asked| asked != present) {
            let error = Reason::WrongState.because(format!("job \"{}\" is on its way already", job.name));
            return Err(error.hint(format!("`mission land {} --cancel` takes it out", job.quoted())));
        }
        return Ok(present);
    }
    Ok(match asked {
        Some(asked) => asked,
        None if job.work.proposal().is_some() => LandAs::Pr,
        None if let Some(standing) = job.work.request() => standing.land_as,
        None if job.work.was_proposed() || job.settings().land_as == LandAs::Pr => LandAs::Pr,
        // The person may have set it since the launch. If their file cannot be read, the job's own stands.
        None => engine.repositories.config(&job.repo).await.map_or(LandAs::Local, |config| config.land_as()),
    })
}
