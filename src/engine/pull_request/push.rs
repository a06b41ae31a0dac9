//! Pushes what the train has passed for a pull request, and opens that if need be. Each part can be repeated.

use super::{
    forge_of,
    open::{current_settings, with_template},
    propose::{fetch_base, free_head},
};
use crate::{
    engine::Engine,
    forge::NewPullRequest,
    git::{Git, carry::OwnWork},
    model::{
        error::{Reason, Result},
        failure::Failure,
        id::{Branch, JobId, Owner, Time},
        job::{Job, Proposal, state::JobState},
        train::Verdict,
        view::proposal,
        world::{World, step::Step},
    },
    refuse,
};

enum Pushed {
    /// To the pull request with this URL.
    To(String),
    /// Someone else has pushed meanwhile, so the work must be tested again on top of theirs.
    Overtaken,
    /// The branch holds work that was withdrawn, so the rest must be tested again without that.
    NeedsRebuild,
    /// Someone has taken the name of the head. This one is free.
    Renamed(Branch),
}

pub(in crate::engine) async fn push_step(engine: &Engine, id: JobId) -> Result<()> {
    let Ok(job) = engine.store.job(id) else { return Ok(()) };
    let git = engine.workspaces.git_for(&job).await?;
    let _remote = engine.locks.remote(&job.repo).await;
    let world = engine.store.world();
    if !world.calls_for(&Step::Push(id), Owner::Job(id)) {
        return Ok(());
    }
    let Some(proposal) = world.jobs.get(&id).and_then(|job| job.proposal.as_ref()) else { return Ok(()) };
    let mut jobs = world.proposers(&job.repo.git_dir, &proposal.branch);
    jobs.retain(|job| job.awaits_push());
    let outcome = push(engine, &git, &jobs, proposal).await;
    let settings = current_settings(engine, &job).await;
    let record = engine.store.apply(|world, now| match outcome {
        Ok(Pushed::To(url)) => {
            record_push(world, id, &jobs, &url, now)?;
            let is_followed = world.pull_request(&url).is_some_and(|known| known.following.is_some());
            if !is_followed && (settings.follow || jobs.iter().any(|job| job.settings().pr.follow)) {
                world.follow(&url, settings);
            }
            Ok(())
        }
        Ok(Pushed::Overtaken) => {
            world.edit_proposal(id, |proposal| proposal.builds_on_head = true)?;
            turn_back(world, &jobs, land_again)
        }
        Ok(Pushed::NeedsRebuild) => turn_back(world, &jobs, land_again),
        Ok(Pushed::Renamed(name)) => world.edit_proposal(id, |proposal| proposal.head.branch = name.clone()),
        Err(error) if error.reason == Reason::Storage => Err(error),
        Err(error) => turn_back(world, &jobs, |job| job.fail(Failure::infrastructure(error.clone()), now)),
    });
    record.await
}

fn land_again(job: &mut Job) -> Result<()> {
    job.lands = true;
    Ok(())
}

/// `then` is for those that have not been set to other work meanwhile.
fn turn_back(world: &mut World, jobs: &[&Job], then: impl Fn(&mut Job) -> Result<()>) -> Result<()> {
    for read in jobs {
        let Ok(job) = world.job(read.id) else { continue };
        let is_waiting = job.awaits_push() && job.state() == JobState::Completed;
        world.withhold_push(read.id)?;
        if is_waiting {
            then(world.job_mut(read.id)?)?;
        }
    }
    Ok(())
}

/// `pushed` are the jobs as they were read before the push. Those that stayed out get the pull request too.
fn record_push(world: &mut World, id: JobId, pushed: &[&Job], url: &str, now: Time) -> Result<()> {
    for member in world.fellow_proposers(id)? {
        let read = pushed.iter().find(|job| job.id == member);
        let tested = read.and_then(|job| job.proposal.as_ref()?.tested.clone());
        let job = world.job_mut(member)?;
        // The head may hold others' work from now on, so it is no longer ours to replace.
        job.pushed = None;
        if let Some(proposal) = &mut job.proposal {
            proposal.builds_on_head = true;
            proposal.tested.take_if(|waiting| Some(&*waiting) == tested.as_ref());
        }
        match tested {
            Some(delivery) => world.deliver(member, delivery, url, now)?,
            None => world.join_pull_request(member, url, now)?,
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
    let heads = || jobs.iter().filter_map(|job| Some(&job.proposal.as_ref()?.tested.as_ref()?.head));
    // The train may have gone on to another job's work by now.
    let mut head = heads().next().unwrap_or(&tip).clone();
    for other in heads() {
        if engine.repositories.reaches(repo, other, &head).await? {
            head = other.clone();
        }
    }
    let open = jobs.iter().find_map(|job| job.open_pull_request()).map(|known| known.url.clone());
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
        Some(there) if jobs.iter().any(|job| job.pushed.as_ref() == Some(there)) => replacing = Some(there),
        Some(_) if open.is_some() || jobs[0].require_workspace()?.adopted => return Ok(Pushed::Overtaken),
        Some(_) => return free_head(git, &proposal.head, None).await.map(Pushed::Renamed),
        None if proposal.builds_on_head => refuse!(NoTarget, "the branch {} was deleted", proposal.head),
        None => {}
    }
    engine.home.failpoint("proposal.pushing");
    git.push(&repo.checkout, &proposal.head, &head, replacing).await?;
    engine.home.failpoint("proposal.pushed");
    if let Some(url) = open {
        return Ok(Pushed::To(url));
    }
    engine.store.edit_job(jobs[0].id, |job| job.note_push(head.clone())).await?;
    let url = create(engine, git, jobs, proposal, OwnWork { head: head.clone(), bases: vec![base] }).await?;
    engine.home.failpoint("proposal.created");
    Ok(Pushed::To(url))
}

async fn create(
    engine: &Engine,
    git: &Git,
    jobs: &[&Job],
    proposal: &Proposal,
    work: OwnWork,
) -> Result<String> {
    let forge = forge_of(git);
    let remotes = git.remotes().await?;
    if let Some(url) = forge.find(&remotes, &proposal.head).await? {
        return Ok(url);
    }
    let first = jobs[0].summary(&git.own_messages(&work).await?).subject;
    let title = match jobs.len() {
        1 => first,
        count => format!("{first}, and {} more", count - 1),
    };
    let recipe = &jobs[0].settings().recipe;
    let git_dir = &jobs[0].repo.git_dir;
    let runs = engine
        .store
        .remembered(git_dir, &git.tree_in(git_dir, &work.head).await?, recipe.fingerprint())
        .await?;
    let passed = runs.iter().find(|run| run.result.verdict() == Some(Verdict::Green));
    let tests = proposal::tests_section(recipe, &work.head, passed);
    let body = with_template(git, &work.head, proposal::body(jobs, &tests)).await?;
    let new = NewPullRequest {
        head: &proposal.head,
        base: Some(&proposal.base.branch),
        title: &title,
        body: &body,
        draft: false,
    };
    forge.create(&remotes, &new).await
}
