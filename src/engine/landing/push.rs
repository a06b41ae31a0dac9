//! Pushes what the train has passed for a pull request, and opens that if need be. Each part can be repeated.

use super::open::with_template;
use crate::{
    engine::{
        Engine,
        landing::open::{Description, open_on_forge, tests_passed},
        pull_request::propose::{current_settings, fetch_base, free_head},
    },
    git::Git,
    model::{
        Branch, Error, Failure, Job, JobId, JobState, OwnWork, Owner, Reason, Result, Step, Time, World,
        job::{Proposal, commit_messages},
        pull_request::merge_test::Push,
        refuse,
        view::proposal,
    },
};

enum Pushed {
    /// To the pull request with this URL.
    To(String, Push),
    /// Someone else has pushed meanwhile, so the work must be tested again on top of theirs.
    Overtaken,
    /// The branch holds work that was withdrawn, so the rest must be tested again without that.
    NeedsRebuild,
    /// Someone has taken the name of the head. This one is free.
    Renamed(Branch),
}

pub(in crate::engine) async fn push_step(engine: &Engine, id: JobId) -> Result<()> {
    let Ok(job) = engine.state.job(id) else { return Ok(()) };
    let git = engine.workspaces.git_for(&job).await?;
    let _remote = engine.locks.remote(&job.repo).await;
    let world = engine.state.world();
    if !world.calls_for(&Step::Push(id), Owner::Job(id)) {
        return Ok(());
    }
    let Some(proposal) = world.jobs.get(&id).and_then(|job| job.work.proposal()) else { return Ok(()) };
    let mut jobs = world.proposers(&job.repo.git_dir, &proposal.branch);
    jobs.retain(|job| job.work.awaits_push());
    let outcome = push(engine, &git, &jobs, proposal).await;
    let settings = current_settings(engine, &job).await;
    let record = engine.state.apply(|world, now| match outcome {
        Ok(Pushed::To(url, push)) => {
            let tested = jobs.iter().filter_map(|job| Some((job.id, job.work.proposal()?.tested.clone()?)));
            world.record_push(id, &tested.collect(), &url, now)?;
            world.edit_pull_request(&url, |known| known.note_push(push));
            let is_followed = world.pull_request(&url).is_some_and(|known| known.following.is_some());
            if !is_followed
                && (settings.follow
                    || jobs.iter().filter_map(|job| job.work.request()).any(|request| request.follow))
            {
                world.follow(&url, settings);
            }
            Ok(())
        }
        Ok(Pushed::Overtaken) => {
            world.edit_proposal(id, |proposal| proposal.builds_on_head = true)?;
            turn_back(world, &jobs, None, now)
        }
        Ok(Pushed::NeedsRebuild) => turn_back(world, &jobs, None, now),
        Ok(Pushed::Renamed(name)) => world.edit_proposal(id, |proposal| proposal.head.branch = name.clone()),
        Err(error) if error.reason == Reason::Storage || error.is_passing => Err(error),
        Err(error) => turn_back(world, &jobs, Some(error), now),
    });
    record.await
}

/// Cancels the push. The jobs' requests still stand, so their work goes through the train again, unless `error` fails them.
fn turn_back(world: &mut World, jobs: &[&Job], error: Option<Error>, now: Time) -> Result<()> {
    for read in jobs {
        let Ok(job) = world.job(read.id) else { continue };
        let is_waiting = job.work.awaits_push() && job.state() == JobState::Completed;
        world.withhold_push(read.id)?;
        if let Some(error) = error.clone().filter(|_| is_waiting) {
            world.job_mut(read.id)?.fail(Failure::infrastructure(error), now)?;
        }
    }
    Ok(())
}

async fn push(engine: &Engine, git: &Git, jobs: &[&Job], proposal: &Proposal) -> Result<Pushed> {
    if proposal.needs_rebuild {
        return Ok(Pushed::NeedsRebuild);
    }
    let repo = &jobs[0].repo;
    let tip = git.require_tip(&proposal.branch).await?.commit;
    let heads = || jobs.iter().filter_map(|job| Some(&job.work.proposal()?.tested.as_ref()?.head));
    // The train may have gone on to another job's work by now.
    let mut head = heads().next().unwrap_or(&tip).clone();
    for other in heads() {
        if engine.repositories.reaches(repo, other, &head).await? {
            head = other.clone();
        }
    }
    let world = engine.state.world();
    let open = jobs.iter().find_map(|job| world.open_pull_request(job)).map(|known| known.url.clone());
    let base = fetch_base(git, &proposal.base).await?;
    if open.is_none() && engine.repositories.reaches(repo, &base, &head).await? {
        refuse!(
            NothingToMerge,
            "{} has all of its changes already, so there is no pull request to open",
            proposal.base
        );
    }

    let there = git.fetch_pushed(&proposal.head).await?;
    let mut replacing = None;
    match &there {
        Some(there) if engine.repositories.reaches(repo, &head, there).await? => {}
        Some(_) if proposal.builds_on_head => return Ok(Pushed::Overtaken),
        Some(there) if jobs.iter().any(|job| job.work.pushed() == Some(there)) => replacing = Some(there),
        Some(_) if open.is_some() || jobs[0].require_workspace()?.adopted => return Ok(Pushed::Overtaken),
        Some(_) => return free_head(git, &proposal.head, None).await.map(Pushed::Renamed),
        None if proposal.builds_on_head => refuse!(NoTarget, "the branch {} was deleted", proposal.head),
        None => {}
    }
    engine.home.failpoint("proposal.pushing");
    git.push(&repo.checkout, &proposal.head, &head, replacing).await?;
    engine.home.failpoint("proposal.pushed");
    let push =
        Push { onto: there.clone().filter(|_| open.is_some() && replacing.is_none()), head: head.clone() };
    if let Some(url) = open {
        return Ok(Pushed::To(url, push));
    }
    engine.state.apply(|world, _| world.note_push(jobs[0].id, head.clone())).await?;
    let url = create(engine, git, jobs, proposal, OwnWork::new(head.clone(), vec![base])).await?;
    engine.home.failpoint("proposal.created");
    Ok(Pushed::To(url, push))
}

async fn create(
    engine: &Engine,
    git: &Git,
    jobs: &[&Job],
    proposal: &Proposal,
    work: OwnWork,
) -> Result<String> {
    let first = commit_messages::summary(jobs[0], &git.own_messages(&work).await?).subject;
    let title = match jobs.len() {
        1 => first,
        count => format!("{first}, and {} more", count - 1),
    };
    let tests = tests_passed(engine, git, &jobs[0].repo, jobs[0].recipe(), &work.head).await?;
    let body = with_template(git, &work.head, proposal::body(jobs, &tests)).await?;
    open_on_forge(
        engine,
        git,
        jobs,
        &proposal.head,
        Some(&proposal.base.branch),
        true,
        Description { title, body, draft: false },
    )
    .await
}
