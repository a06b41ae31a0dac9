//! Takes a landed job or plan back out. The revert is a job of its own, and goes through the train like any other.

use std::sync::Arc;

use crate::{
    config::JobFile,
    engine::{
        Engine, Permit,
        find::{find_job, plan_in_place_of_job},
        job::{
            create::free_name,
            launch::launch,
            launch_options::LaunchOptions,
            refresh::{fresh_job, fresh_world},
            trash::find_cleaned,
        },
        plan::result::whole_work,
        pull_request::propose::fetch_target,
        train::target::named_branch,
    },
    forge::Forge,
    git::Git,
    model::{
        Branch, CommitId, CommitMessage, Job, LandAs, Landing, Name, OwnWork, Owner, Part, Plan, Point, Repo,
        Result, Role, TargetMove, own_work::Standing, pull_request::Facts, refuse, resolve::Resolver,
    },
};

pub struct Revert {
    pub from: Option<String>,
    pub message: Option<String>,
}

/// What is to be taken out of a branch.
struct Subject {
    name: Name,
    repo: Repo,
    role: Role,
    target: Branch,
    /// The steps that brought it there, oldest first.
    moves: Vec<TargetMove>,
    resolve: Vec<Resolver>,
    /// A pull request has merged it, so another takes it out.
    is_on_forge: bool,
}

/// Returns the new job.
pub async fn revert(engine: &Engine, permit: &Permit, name: &str, revert: Revert) -> Result<Arc<Job>> {
    let env = engine.environments.of_caller(permit).await?;
    let subject = match plan_in_place_of_job(engine, permit, name).await {
        Some(plan) => of_plan(engine, &plan, revert.from.as_deref()).await?,
        None => {
            of_job(engine, &*find_even_if_cleaned(engine, permit, name).await?, revert.from.as_deref())
                .await?
        }
    };
    let git = Git::of(&subject.repo, &env);
    let message = match revert.message {
        Some(message) => message,
        None => describe(&git, &subject).await?,
    };
    let tip = tip_of(engine, &git, &subject).await?;
    let commit = undo(engine, &git, &subject, &tip, &message).await?;

    let name = free_name(&engine.state.world(), &subject.repo, &format!("revert-{}", subject.name));
    // The target may have moved by the time that the job starts.
    let script = format!("git merge -q --ff-only {commit} || git cherry-pick {commit}");
    let file = JobFile {
        name: Some(name),
        agent: Some("shell".to_owned()),
        prompt: Some(script),
        ..JobFile::default()
    };
    let request = LaunchOptions {
        job: file,
        base: Some(subject.target.to_string()),
        land: true,
        starts_at: subject.is_on_forge.then_some(tip.commit),
        land_as: Some(if subject.is_on_forge { LandAs::Pr } else { LandAs::Local }),
        role: subject.role,
        ..LaunchOptions::default()
    };
    launch(engine, permit, request).await
}

async fn of_job(engine: &Engine, job: &Job, from: Option<&str>) -> Result<Subject> {
    let git = engine.repositories.git(&job.repo);
    let named = named_branch(&git, from).await?;
    let Some(landing) = named.as_ref().and_then(|branch| job.work.landing_on(branch)).or(job.work.landing())
    else {
        refuse!(WrongState, "job \"{}\" has not landed, so there is nothing to revert", job.name);
    };
    let world = engine.state.world();
    let of_plan = world
        .plan_of(job)
        .filter(|plan| plan.branch == *landing.branch())
        .and_then(|plan| world.merged_pull_request(plan)?.base.as_ref());
    let (branch, is_on_forge) =
        (of_plan.unwrap_or(landing.branch()), of_plan.is_some() || landing.pull_request.is_some());
    engine.state.world().may_revert(job)?;
    Ok(Subject {
        name: job.name.clone(),
        repo: job.repo.clone(),
        role: Role::Revert(job.id),
        is_on_forge: is_on_forge && named.as_ref().is_none_or(|named| named == branch),
        target: named.unwrap_or(branch.clone()),
        moves: moves(engine, &git, job, landing).await?,
        resolve: job.settings().resolve.clone(),
    })
}

async fn of_plan(engine: &Engine, plan: &Plan, from: Option<&str>) -> Result<Subject> {
    let world = fresh_world(engine, Some(&plan.repo.git_dir)).await;
    let plan = world.plan(plan.id)?;
    if let Some(facts) = world.merged_pull_request(plan).filter(|_| plan.landing.is_none())
        && let Some(base) = &facts.base
    {
        return of_merged_plan(engine, plan, facts, base).await;
    }
    let Some(part) = &plan.landing else {
        refuse!(WrongState, "the plan \"{}\" has not landed, so there is nothing to revert", plan.name);
    };
    let named = named_branch(&engine.repositories.git(&plan.repo), from).await?;
    let target = named.unwrap_or(part.target.clone());
    let OwnWork { head, mut bases, .. } = whole_work(plan, &part.work.head);
    let mut moves = Vec::from_iter(bases.pop().map(|base| TargetMove::new(base, head)));
    // Its jobs may have landed more there since.
    let mut jobs: Vec<_> = world.jobs_of(plan).collect();
    jobs.sort_by_key(|job| job.state_since);
    let later =
        jobs.iter().filter_map(|job| job.work.landing_on(&target)).filter(|landing| landing.target == target);
    moves.extend(later.flat_map(|landing| landing.moves.clone()));
    Ok(Subject {
        name: plan.name.clone(),
        repo: plan.repo.clone(),
        role: Role::RevertPlan(plan.id),
        target,
        moves,
        resolve: plan.settings.resolve.clone(),
        is_on_forge: false,
    })
}

/// The whole pull request goes, with what its rounds have added.
async fn of_merged_plan(engine: &Engine, plan: &Plan, facts: &Facts, base: &Branch) -> Result<Subject> {
    let git = Git::of(&plan.repo, &engine.environments.of(Owner::Plan(plan.id)).await?);
    if git.resolve(&facts.head).await?.is_none() {
        git.fetch(&Forge::base(&git.remotes().await?, base)?.remote, &facts.head).await?;
    }
    let mut known = whole_work(plan, &facts.head).bases;
    if let Some(merge) = &facts.merged_as {
        known.extend(git.resolve(&format!("{merge}^")).await?);
    }
    let since = git.merge_base(&facts.head, &known).await?.unwrap_or(plan.base_commit.clone());
    Ok(Subject {
        name: plan.name.clone(),
        repo: plan.repo.clone(),
        role: Role::RevertPlan(plan.id),
        target: base.clone(),
        moves: vec![TargetMove::new(since, facts.head.clone())],
        resolve: plan.settings.resolve.clone(),
        is_on_forge: true,
    })
}

async fn tip_of(engine: &Engine, git: &Git, subject: &Subject) -> Result<Point> {
    if !subject.is_on_forge {
        return git.require_tip(&subject.target).await;
    }
    fetch_target(engine, git, &subject.repo, &subject.target).await
}

async fn find_even_if_cleaned(engine: &Engine, permit: &Permit, name: &str) -> Result<Arc<Job>> {
    let unknown = match find_job(engine, permit, name).await {
        Ok(job) => return fresh_job(engine, job).await,
        Err(unknown) => unknown,
    };
    let cleaned = find_cleaned(engine, permit, name).await;
    cleaned.ok().and_then(|entry| entry.job).map(Arc::new).ok_or(unknown)
}

/// The branch's own steps are exact. Where they are not on record, or `git gc` has deleted them, the job's commits serve.
async fn moves(engine: &Engine, git: &Git, job: &Job, landing: &Landing) -> Result<Vec<TargetMove>> {
    let mut are_known = !landing.moves.is_empty();
    for target_move in &landing.moves {
        are_known &= git.has_object(&job.repo.git_dir, &target_move.to).await?;
    }
    if are_known {
        return Ok(landing.moves.clone());
    }
    let mut moves = Vec::new();
    for part in job.work.parts_on(&landing.target) {
        moves.push(TargetMove::new(engine.workspaces.base_of(git, job, &part.work).await?, part.work.head));
    }
    if moves.is_empty() {
        refuse!(
            NothingToMerge,
            "no commit of {} is known to be the work of \"{}\"",
            landing.target,
            job.name
        );
    }
    Ok(moves)
}

/// A message in the form of `git revert`'s, which commit-msg hooks know.
async fn describe(git: &Git, subject: &Subject) -> Result<String> {
    let mut commits = Vec::new();
    for target_move in &subject.moves {
        commits.extend(
            git.own_commits(&OwnWork::new(target_move.to.clone(), vec![target_move.from.clone()])).await?,
        );
    }
    let subject = match commits.first() {
        Some(first) if !matches!(subject.role, Role::RevertPlan(_)) => {
            CommitMessage::parse(&first.message).subject
        }
        _ => subject.name.to_string(),
    };
    let lines: Vec<_> =
        commits.iter().rev().map(|commit| format!("This reverts commit {}.", commit.id)).collect();
    Ok(format!("Revert \"{subject}\"\n\n{}", lines.join("\n")))
}

/// A commit on the target's tip that takes out what the steps brought.
async fn undo(engine: &Engine, git: &Git, subject: &Subject, tip: &Point, message: &str) -> Result<CommitId> {
    let Subject { name, repo, target, .. } = subject;
    let merger =
        engine.repositories.merger(git, repo, &tip.commit).await?.resolving(&subject.resolve).for_revert();
    let mut tree = tip.tree.clone();
    for TargetMove { from, to, .. } in subject.moves.iter().rev() {
        let conflict = match merger.three_way(to, &tree, from).await? {
            Ok(undone) => {
                tree = undone.tree;
                continue;
            }
            Err(conflict) => conflict,
        };
        // A reset or an earlier revert may have taken this step out already.
        let step = Part::new(target.clone(), OwnWork::new(to.clone(), vec![from.clone()]), to.clone());
        let so_far = git.loose_commit(&tree, &tip.commit).await?;
        let standings = engine.repositories.standings(repo, Some(target), &so_far, vec![vec![step]]).await?;
        if matches!(standings.concat()[..], [Standing::Held | Standing::Unknown]) {
            let error = conflict.with(target).to_error().about(format!("cannot revert \"{name}\""));
            return Err(error.hint(format!(
                "later work builds on it; revert that first, or have an agent undo {}..{}",
                from.short(),
                to.short()
            )));
        }
    }
    if tree == tip.tree {
        refuse!(NothingToMerge, "{target} holds none of the work of \"{name}\"");
    }
    merger.commit(&tree, &[&tip.commit], message).await
}
