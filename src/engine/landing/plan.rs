//! Sends a plan's branch on its way once every job has merged: to the base's queue, or tested to a pull request.

use crate::{
    engine::{
        Engine,
        landing::open::{Description, open_on_forge, tests_passed, with_template},
        plan::{lock_plan_for, result::own_work_of_plan},
        pull_request::bases::check_bases,
        summary::summarise_plan,
    },
    forge,
    git::Git,
    model::{
        CommitId, CommitMessages, Failure, FailureKind, Finish, History, Owner, Plan, PlanId, PlanState,
        Reason, Result, Step, World, commit_message::merge_subject, rules::gate::Admitted,
    },
};

pub(in crate::engine) async fn finish_step(engine: &Engine, id: PlanId) -> Result<()> {
    let Some((_lock, plan)) = lock_plan_for(engine, &Step::Finish(id), id).await else { return Ok(()) };
    let git = Git::of(&plan.repo, &engine.environments.of(Owner::Plan(id)).await?);
    let Some(tip) = git.tip(&plan.branch).await? else {
        return engine.state.apply(|world, now| world.lose_branch(id, now)).await;
    };
    let work = own_work_of_plan(engine, &git, &plan, &tip.commit).await?;
    let base = plan.base_branch.clone().filter(|_| plan.finish == Finish::Merge);
    let messages = if base.is_some() {
        merge_messages(engine, &git, &plan).await?
    } else {
        Ok(CommitMessages::default())
    };
    let admit = engine.state.apply(|world, now| {
        // A job may have been given more work meanwhile.
        if !is_due(world, id) {
            return Ok(None);
        }
        let admitted = match messages {
            Ok(messages) => world.admit_plan(id, work, messages)?,
            Err(refusal) => return fail(world, id, refusal).map(|()| None),
        };
        match admitted {
            Some(work) if base.is_some() || plan.tested.as_ref() != Some(work.commit()) => {
                world.queue_plan(id, work, base, now).map(|()| None)
            }
            tested => Ok(tested),
        }
    });
    let Some(work) = admit.await? else { return Ok(()) };
    let opened = propose_branch(engine, &git, &plan, &work).await;
    let record = engine.state.apply(|world, now| match opened {
        Ok(url) => {
            let is_finished = is_due(world, id);
            world.add_pull_request(&url, now);
            world.note_whole_push(&url, work.commit().clone());
            if plan.settings.pr.follow {
                world.follow(&url, plan.settings.pr.clone());
            }
            let plan = world.plan_mut(id)?;
            plan.pull_request = Some(url);
            if is_finished {
                plan.enter(PlanState::Completed, now);
            }
            Ok(())
        }
        Err(_) if !is_due(world, id) => Ok(()),
        Err(error) if error.reason == Reason::Storage || error.is_passing => Err(error),
        Err(error) => fail(world, id, Failure::infrastructure(error)),
    });
    record.await
}

fn is_due(world: &World, id: PlanId) -> bool {
    world.calls_for(&Step::Finish(id), Owner::Plan(id))
}

fn fail(world: &mut World, id: PlanId, failure: Failure) -> Result<()> {
    world.plan_mut(id).map(|plan| plan.failure = Some(Failure { kind: FailureKind::FinishFailed, ..failure }))
}

/// In a linear history, the commits on the plan's branch go on as they are. Their messages have been judged.
async fn merge_messages(engine: &Engine, git: &Git, plan: &Plan) -> Result<Result<CommitMessages, Failure>> {
    if plan.settings.history != History::Merge {
        return Ok(Ok(CommitMessages {
            history: History::Rebase,
            message: plan.name.to_string(),
            ..CommitMessages::default()
        }));
    }
    let subject = merge_subject(&plan.branch, plan.base_branch.as_deref().unwrap_or_default());
    let judged = git.judge_message(&format!("{subject}\n\n{}", plan.name), &engine.home.scratch()).await?;
    Ok(judged.map(|message| CommitMessages { message, ..CommitMessages::default() }))
}

async fn propose_branch(engine: &Engine, git: &Git, plan: &Plan, admitted: &Admitted) -> Result<String> {
    let work = admitted.work();
    let remotes = git.remotes().await?;
    let head = remotes.push_destination(&plan.branch)?;
    if let Some(base) = &plan.base_branch {
        let dropped: Vec<_> = work.bases.iter().map(CommitId::short).collect();
        let hint =
            format!("rebase {} onto {base} without {}, and then approve", plan.branch, dropped.join(" and "));
        let published = check_bases(engine, git, &remotes, &plan.repo, work, Some(base)).await;
        published.map_err(|error| if error.hints.is_empty() { error.hint(hint) } else { error })?;
    }
    forge::of(git).require()?;
    engine.home.failpoint("finish.pushing");
    git.push(&plan.repo.checkout, &head, &work.head, None).await?;
    engine.home.failpoint("finish.pushed");
    engine.state.update(|tx| tx.plan_mut(plan.id).map(|plan| plan.pr_attempted = true)).await?;
    let tests = tests_passed(engine, git, &plan.repo, &plan.settings.recipe, &work.head).await?;
    let body =
        with_template(git, &work.head, summarise_plan(engine, plan).await?.pull_request_body(&tests)).await?;
    let description = Description { title: plan.name.to_string(), body, draft: false };
    let world = engine.state.world();
    let jobs: Vec<_> = world.jobs_of(plan).collect();
    let url =
        open_on_forge(engine, git, &jobs, &head, plan.base_branch.as_ref(), plan.pr_attempted, description)
            .await?;
    engine.home.failpoint("finish.created");
    Ok(url)
}
