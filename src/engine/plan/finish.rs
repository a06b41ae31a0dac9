//! Sends a plan's branch on its way once every job has merged: to a pull request, or to the base's queue.

use super::lock_plan_for;
use crate::{
    engine::{
        Engine,
        pull_request::{bases::check_bases, forge_of, open::with_template},
        summary::summarise_plan,
    },
    forge::NewPullRequest,
    git::{Git, carry::OwnWork},
    model::{
        commit_message::merge_subject,
        error::{Reason, Result},
        failure::{Failure, FailureKind},
        id::{CommitId, Owner, PlanId},
        plan::{Finish, Plan, PlanState},
        pull_request::{PullRequest, following::Following},
        settings::History,
        train::{
            Point, Verdict,
            ticket::{CommitMessages, Ticket},
        },
        view::proposal::tests_section,
        world::step::Step,
    },
};

pub(in crate::engine) async fn finish_step(engine: &Engine, id: PlanId) -> Result<()> {
    let Some((_lock, plan)) = lock_plan_for(engine, &Step::Finish(id), id).await else { return Ok(()) };
    let env = engine.environments.of(Owner::Plan(id)).await?;
    let git = Git::of(&plan.repo, &env);
    let Some(tip) = git.tip(&plan.branch).await? else {
        return engine.store.apply(|world, now| world.lose_branch(id, now)).await;
    };
    let work = own_work_of_plan(&git, &plan, &tip.commit).await?;
    let messages = match plan.finish {
        Finish::Merge => Some(messages(engine, &git, &plan).await?),
        _ => None,
    };
    let opened = match plan.finish {
        Finish::Pr => Some(propose_branch(engine, &git, &plan, &tip, &work).await),
        _ => None,
    };
    engine
        .store
        .apply(|world, now| {
            // A job may have been given more work meanwhile.
            let due = world.calls_for(&Step::Finish(id), Owner::Plan(id));
            let place = world.next_place();
            let plan = world.plan_mut(id)?;
            match (opened, plan.base_branch.clone()) {
                (Some(Ok(url)), _) => {
                    let following = plan.settings.pr.follow.then(|| Following::new(plan.settings.pr.clone()));
                    plan.pull_request = Some(PullRequest { following, ..PullRequest::new(url, now) });
                    if due {
                        plan.enter(PlanState::Completed, now);
                    }
                }
                _ if !due => {}
                (Some(Err(error)), _) if error.reason == Reason::Storage => return Err(error),
                (Some(Err(error)), _) => plan.failure = Some(Failure::new(FailureKind::FinishFailed, error)),
                (None, Some(target)) => match messages.transpose() {
                    Ok(messages) => {
                        let ticket = Ticket::new(target, work.head, place, now);
                        plan.ticket =
                            Some(Ticket { bases: work.bases, messages, retried: plan.retried, ..ticket });
                    }
                    Err(refusal) => {
                        plan.failure = Some(Failure { kind: FailureKind::FinishFailed, ..refusal })
                    }
                },
                (None, None) => plan.enter(PlanState::Completed, now),
            }
            Ok(())
        })
        .await
}

/// In a linear history, the commits on the plan's branch go on as they are. Their messages have been judged.
async fn messages(engine: &Engine, git: &Git, plan: &Plan) -> Result<Result<CommitMessages, Failure>> {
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

/// The commits on the plan's branch that did not come from its base branch.
async fn own_work_of_plan(git: &Git, plan: &Plan, head: &CommitId) -> Result<OwnWork> {
    let mut known = [std::slice::from_ref(&plan.base_commit), &plan.synced].concat();
    if let Some(base) = &plan.base_branch {
        known.extend(git.tip(base).await?.map(|tip| tip.commit));
    }
    Ok(OwnWork { bases: git.merge_bases(head, &known).await?, head: head.clone() })
}

async fn propose_branch(
    engine: &Engine,
    git: &Git,
    plan: &Plan,
    tip: &Point,
    work: &OwnWork,
) -> Result<String> {
    let remotes = git.remotes().await?;
    let head = remotes.push_destination(&plan.branch)?;
    if let Some(base) = &plan.base_branch {
        let dropped: Vec<_> = work.bases.iter().map(CommitId::short).collect();
        let hint =
            format!("rebase {} onto {base} without {}, and then approve", plan.branch, dropped.join(" and "));
        let published = check_bases(engine, git, &remotes, &plan.repo, work, Some(base)).await;
        published.map_err(|error| error.hint(hint))?;
    }
    // Someone may have committed to the branch by hand.
    let runs =
        engine.store.remembered(&plan.repo.git_dir, &tip.tree, plan.settings.recipe.fingerprint()).await?;
    let tip = &tip.commit;
    let passed = runs.first().filter(|run| run.result.verdict() == Some(Verdict::Green));
    let forge = forge_of(git);
    forge.require()?;
    engine.home.failpoint("finish.pushing");
    git.push(&plan.repo.checkout, &head, tip, None).await?;
    engine.home.failpoint("finish.pushed");
    if plan.pr_attempted
        && let Some(url) = forge.find(&remotes, &head).await?
    {
        return Ok(url);
    }
    engine.store.update(|tx| tx.plan_mut(plan.id).map(|plan| plan.pr_attempted = true)).await?;
    let tests = tests_section(&plan.settings.recipe, tip, passed);
    let body = with_template(git, tip, summarise_plan(engine, plan).await?.pull_request_body(&tests)).await?;
    let new = NewPullRequest {
        head: &head,
        base: plan.base_branch.as_ref(),
        title: &plan.name,
        body: &body,
        draft: false,
    };
    let url = forge.create(&remotes, &new).await?;
    engine.home.failpoint("finish.created");
    Ok(url)
}
