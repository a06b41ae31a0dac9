//! Turns a plan file into jobs that know their place in it. Nothing is created here.

use std::{collections::HashMap, path::PathBuf};

use crate::{
    config::{PlanDraft, PlanSource},
    engine::{Caller, Engine, job::create::JobFactory},
    git::Git,
    model::{
        Branch, CommitId, Gate, Job, PlanId, RequestKey, Result, TouchSet,
        job::Membership,
        plan::graph::Graph,
        touch_set::{self},
    },
    system::blocking,
};

const MAX_WARNINGS: usize = 20;

pub struct PlanRequest {
    pub source: PlanSource,
    pub path: Option<PathBuf>,
    pub auto: bool,
    pub sandbox: bool,
    pub follow: bool,
    pub key: RequestKey,
}

pub(super) async fn draft(
    engine: &Engine,
    caller: &Caller,
    file: &PlanRequest,
) -> Result<(PlanDraft, JobFactory)> {
    let mut factory = JobFactory::new(engine, caller).await?;
    let source = file.source.clone();
    let path = file.path.clone();
    let dir = caller.dir.clone();
    let sandbox = file.sandbox;
    blocking(move || {
        let mut draft = PlanDraft::parse(source, path.as_deref(), &dir, factory.config.clone())?;
        if sandbox {
            draft.confine();
        }
        factory.config = draft.config.clone();
        Ok((draft, factory))
    })
    .await
}

/// Completes the plan's and its jobs' settings with what its base holds, and returns the gate there.
pub(super) async fn add_detected(
    engine: &Engine,
    draft: &mut PlanDraft,
    factory: &JobFactory,
    base: &CommitId,
    branch: Option<&Branch>,
) -> Result<Gate> {
    let git = Git::of(&factory.repo, &factory.env);
    let detection =
        engine.repositories.detect(&git, &factory.repo, &draft.settings.recipe, base, branch).await?;
    for settings in draft.jobs.iter_mut().map(|job| &mut job.settings).chain([&mut draft.settings]) {
        detection.add_to(settings, &draft.config);
    }
    Ok(detection.gate)
}

/// In the order of the file. It blocks.
pub fn make_jobs(draft: &PlanDraft, factory: &mut JobFactory, auto: bool) -> Result<Vec<Job>> {
    draft
        .jobs
        .iter()
        .map(|job| factory.job(job, auto).map_err(|error| error.about(format!("job \"{}\"", job.name))))
        .collect()
}

/// Gives each job its place in the graph, and returns warnings of overlapping touch sets.
pub fn enrol(
    jobs: &mut [Job],
    priorities: &[i32],
    graph: &Graph,
    (plan, plan_name): (PlanId, &str),
    keep_apart: bool,
) -> Result<Vec<String>> {
    let sets =
        jobs.iter().map(|job| TouchSet::parse(&job.spec.options.touch_set)).collect::<Result<Vec<_>>>()?;
    let mut ancestries = HashMap::new();
    let mut follows = |job: usize, other: usize| {
        !graph.parents[job].is_empty() && ancestries.entry(job).or_insert_with(|| graph.ancestry(job))[other]
    };
    let rivals = touch_set::overlapping(&sets).filter(|(a, b)| !follows(*a, *b) && !follows(*b, *a));
    let mut excludes = vec![Vec::new(); jobs.len()];
    let mut warnings = Vec::new();
    for (later, earlier) in rivals.take(if keep_apart { usize::MAX } else { MAX_WARNINGS }) {
        let a = &jobs[earlier];
        let b = &jobs[later];
        if keep_apart {
            excludes[later].push(a.id);
            excludes[earlier].push(b.id);
        }
        if warnings.len() < MAX_WARNINGS {
            let outcome = if keep_apart {
                "so they will not run together"
            } else {
                "so they may conflict; `serializeOverlaps: true` keeps them apart"
            };
            warnings.push(format!("the touch sets of \"{}\" and \"{}\" overlap, {outcome}", a.name, b.name));
        }
    }
    let ids = jobs.iter().map(|job| job.id).collect::<Vec<_>>();
    let chains = graph.chain_lengths();
    for (at, (job, excludes)) in jobs.iter_mut().zip(excludes).enumerate() {
        let depends_on: Vec<_> = graph.parents[at].iter().map(|parent| ids[*parent]).collect();
        job.enrol(Membership {
            plan,
            plan_name: plan_name.to_owned(),
            depends_on,
            priority: priorities[at],
            chain: chains[at],
            excludes,
        });
    }
    Ok(warnings)
}
