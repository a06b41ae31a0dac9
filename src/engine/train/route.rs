//! Where a landing takes each job: to its local target, or to a pull request.

use std::sync::Arc;

use super::land::LandOptions;
use crate::{
    engine::{
        Engine,
        pull_request::{
            open::current_settings,
            propose::{delete_branch, propose, update_branch},
        },
    },
    git::Git,
    model::{
        env::Env,
        error::{Reason, Result},
        id::{Branch, JobId},
        job::Job,
        settings::LandAs,
    },
    refuse,
};

pub async fn choose(engine: &Engine, job: &Job, options: &LandOptions) -> Result<LandAs> {
    let asked = match (options.land_as, options.follow) {
        (Some(LandAs::Local), true) => refuse!(BadRequest, "only a pull request can be followed"),
        (None, true) => Some(LandAs::Pr),
        (asked, _) => asked,
    };
    if engine.store.world().live_plan_of(job).is_some() {
        if asked == Some(LandAs::Pr) {
            refuse!(WrongState, "job \"{}\" is in a plan, whose `finish` says where its work goes", job.name);
        }
        return Ok(LandAs::Local);
    }
    let present = if job.proposal.is_some() { LandAs::Pr } else { LandAs::Local };
    if job.ticket().is_some() || job.awaits_push() {
        if asked.is_some_and(|asked| asked != present) {
            let error = Reason::WrongState.because(format!("job \"{}\" is on its way already", job.name));
            return Err(error.hint(format!("`mission land {} --cancel` takes it out", job.quoted())));
        }
        return Ok(present);
    }
    Ok(match asked {
        Some(asked) => asked,
        None if job.proposal.is_some() => LandAs::Pr,
        // An earlier request has armed it, or it is held on the way that one chose.
        None if job.lands || job.settings().land_as == LandAs::Pr => job.settings().land_as,
        // The person may have set it since the launch. If their file cannot be read, the job's own stands.
        None => engine.repositories.config(&job.repo).await.map_or(LandAs::Local, |config| config.land_as()),
    })
}

/// Gives a proposal to each job that is bound for a pull request, and takes it from any other. Their locks are held.
pub async fn prepare(
    engine: &Engine,
    env: &Env,
    routes: &[(JobId, LandAs, &Branch)],
    options: &LandOptions,
) -> Result<()> {
    let is_one_pull_request = options.land_as == Some(LandAs::Pr);
    for group in routes.chunks(if is_one_pull_request { routes.len() } else { 1 }) {
        let jobs = group.iter().map(|(id, ..)| engine.store.job(*id)).collect::<Result<Vec<_>>>()?;
        let (first, (_, land_as, target)) = (&jobs[0], group[0]);
        if land_as == LandAs::Local {
            go_local(engine, first).await?;
            continue;
        }
        let is_alike = |(job, (.., own)): (&Arc<Job>, &(_, _, &Branch))| {
            job.repo.git_dir == first.repo.git_dir && *own == target
        };
        if !jobs.iter().zip(group).all(is_alike) {
            refuse!(BadRequest, "the jobs of one pull request need the same repository and target");
        }
        let git = Git::of(&first.repo, env);
        propose(engine, &git, &jobs, target).await?;
        update_branch(engine, &git, first.id).await?;
        let settings = current_settings(engine, first).await;
        let record = engine.store.apply(|world, _| {
            for read in &jobs {
                let job = world.job_mut(read.id)?;
                let own = &mut Arc::make_mut(&mut job.spec).settings;
                own.land_as = LandAs::Pr;
                own.pr.follow |= options.follow;
                if options.follow
                    && let Some(known) = job.open_pull_request().cloned()
                {
                    job.notice = None;
                    world.follow(&known.url, settings.clone());
                }
            }
            Ok(())
        });
        record.await?;
    }
    Ok(())
}

async fn go_local(engine: &Engine, job: &Job) -> Result<()> {
    if job.proposal.is_none() && job.settings().land_as == LandAs::Local {
        return Ok(());
    }
    if let Some(proposal) = &job.proposal {
        delete_branch(engine, &job.repo, job.id, &proposal.branch).await?;
    }
    let record = engine.store.update_job(job.id, |job, now| {
        Arc::make_mut(&mut job.spec).settings.land_as = LandAs::Local;
        job.drop_proposal(now)
    });
    record.await
}
