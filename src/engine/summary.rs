//! Gathers the jobs for a summary, from the world and the trash, and asks git what they brought.

use std::{collections::HashSet, path::Path, time::Duration};

use futures::{StreamExt, stream};

use crate::{
    engine::{Engine, job::refresh::fresh_world},
    model::{
        Attention, Job, OwnWork, Plan, PlanId, Reason, Result, World,
        job::{commit_messages, trash::Cause},
        train::flaky,
        usage::Total,
        view::summary::{Outcome, Size, Story, Summary},
    },
    system::clock,
};

const DEFAULT_SPAN: Duration = Duration::from_hours(24);
const READS_AT_ONCE: usize = 4;

/// `dir` is empty for every repository. A plan's summary covers all its time, unless `since` is given.
pub async fn summary(engine: &Engine, dir: &str, since: Option<Duration>, plan: &str) -> Result<Summary> {
    let git_dir = engine.repositories.scope(dir).await?;
    let world = fresh_world(engine, git_dir.as_deref()).await;
    let mut records = records(engine, &world, git_dir.as_deref()).await?;
    let mut flaky_runs = engine.state.flaky_runs(git_dir.as_deref()).await?;
    let mut scope = Vec::new();
    let mut only = None;
    if !plan.is_empty() {
        let (id, name) = find_plan(&world, &records, plan)?;
        keep_plan(&mut records, id);
        let began = records.iter().map(|record| record.job.created).min();
        flaky_runs.retain(|run| Some(run.started) >= began);
        scope.push(format!("the plan {name}"));
        only = Some(id);
    }
    if let Some(span) = since.or(only.is_none().then_some(DEFAULT_SPAN)) {
        let now = clock::now();
        records.retain(|record| now.since(record.job.state_since) <= span || record.is_open(&world));
        flaky_runs.retain(|run| now.since(run.started) <= span);
        let hours = span.as_secs() / 3600;
        scope.push(if span == Duration::from_hours(hours) {
            format!("the last {hours}h")
        } else {
            format!("the last {}", humantime::format_duration(span))
        });
    }
    let mut items = world.attention(git_dir.as_deref());
    items.retain(|item| item.notice.level >= Attention::InputRequired);
    items.retain(|item| only.is_none() || item.plan.map(|plan| plan.id) == only);
    let needs = items.iter().map(|item| world.need(item)).collect();
    let mut summary = Summary {
        needs,
        flaky_tests: flaky::tally(&flaky_runs),
        ..tell(engine, &world, records, scope.join(", in ")).await
    };
    summary.stories.iter_mut().for_each(|story| world.allow_for_plan(story));
    Ok(summary)
}

/// The summary that goes into the plan's pull request.
pub(super) async fn summarise_plan(engine: &Engine, plan: &Plan) -> Result<Summary> {
    let world = engine.state.world();
    let mut records = records(engine, &world, Some(&plan.repo.git_dir)).await?;
    keep_plan(&mut records, plan.id);
    Ok(tell(engine, &world, records, format!("the plan {}", plan.name)).await)
}

struct Record {
    job: Job,
    is_cleaned: bool,
}

impl Record {
    fn is_open(&self, world: &World) -> bool {
        let state = self.job.state();
        !self.is_cleaned
            && (state.is_under_way()
                || !world.has_ended(&self.job)
                || world.attention_level(&self.job) >= Attention::InputRequired)
    }
}

/// Oldest first.
async fn records(engine: &Engine, world: &World, git_dir: Option<&Path>) -> Result<Vec<Record>> {
    let live = world.jobs_in(git_dir).into_iter().map(|job| Record { job: job.clone(), is_cleaned: false });
    let trash = engine.state.trash().await?.into_iter();
    let cleaned = trash
        .filter(|entry| entry.cause == Cause::Cleanup && git_dir.is_none_or(|dir| entry.repo.git_dir == dir));
    let cleaned = cleaned.filter_map(|entry| Some(Record { job: entry.job?, is_cleaned: true }));
    // A restored job has a new id. Its latest record stands for it.
    let mut seen = HashSet::new();
    let mut records: Vec<_> = live.chain(cleaned).collect();
    records.retain(|Record { job, is_cleaned }| {
        let origin = (job.created, job.name.clone());
        seen.insert(origin) || !is_cleaned
    });
    records.sort_by_key(|record| (record.job.created, record.job.serial));
    Ok(records)
}

/// The latest plan of this name or id. Its jobs know it even after its cleanup.
fn find_plan(world: &World, records: &[Record], name: &str) -> Result<(PlanId, String)> {
    let members = records.iter().rev().filter_map(|record| record.job.member.as_ref());
    let mut plans = members.map(|member| match world.plans.get(&member.plan) {
        Some(plan) => (plan.id, plan.name.to_string()),
        None => (member.plan, member.plan_name.clone()),
    });
    plans.find(|(id, own)| own == name || id.to_string() == name).ok_or_else(|| {
        Reason::PlanNotFound
            .because(format!("plan {name:?} not found"))
            .hint("`mission overview` lists the plans")
    })
}

/// Keeps its jobs, and their reviewers.
fn keep_plan(records: &mut Vec<Record>, plan: PlanId) {
    let members: HashSet<_> =
        records.iter().filter(|record| record.job.plan() == Some(plan)).map(|record| record.job.id).collect();
    records.retain(|record| members.contains(&record.job.role.reviews().unwrap_or(record.job.id)));
}

async fn tell(engine: &Engine, world: &World, records: Vec<Record>, scope: String) -> Summary {
    let usage = Total::of(records.iter().flat_map(|record| record.job.attempts.usage_by_agent()));
    let now = clock::now();
    let authors = records.iter().filter(|record| record.job.role.reviews().is_none());
    let stories: Vec<_> = authors.map(|record| world.story(&record.job, record.is_cleaned, now)).collect();
    let read = |mut story: Story| async move {
        // The story stands without its size, if the repository is gone or git has dropped the commits.
        if let Err(error) = add_from_git(engine, &mut story).await {
            tracing::debug!(%error, "could not read what a job brought");
        }
        story
    };
    let stories = stream::iter(stories).map(read).buffered(READS_AT_ONCE).collect().await;

    Summary { scope, needs: Vec::new(), flaky_tests: Vec::new(), stories, usage }
}

async fn add_from_git(engine: &Engine, story: &mut Story) -> Result<()> {
    let job = &story.job;
    if story.outcome != Outcome::Landed || job.has_no_changes() {
        return Ok(());
    }
    let git = engine.repositories.git(&job.repo);
    let Some(landed) = engine.workspaces.landed(&git, job).await? else { return Ok(()) };
    let diff = git.diff_size(&landed.base, &landed.commit, &[]).await?;
    story.size = Some(Size { files: diff.files, insertions: diff.insertions, deletions: diff.deletions });
    // The last submission to a pull request holds only its last round.
    let by_pull_request = job.work.landing().is_some_and(|landing| landing.pull_request.is_some());
    let last = job.work.review().submission.as_ref().map(|work| &work.version);
    if let Some(taken) = if by_pull_request { Some(&landed) } else { last } {
        let work = OwnWork::new(taken.commit.clone(), vec![taken.base.clone()]);
        story.title = commit_messages::summary(job, &git.own_messages(&work).await?).subject;
    }
    Ok(())
}
