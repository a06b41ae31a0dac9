//! What a front end can offer a person in a repository.

use std::collections::{BTreeSet, HashSet};

use crate::{
    config::{Config, PREFERRED},
    engine::{Caller, Engine, job::create::JobFactory},
    model::{Branch, Reason, Result, World, settings::DashboardKey},
    system::blocking,
};

#[derive(Default)]
pub struct Choices {
    /// Those that are installed, the default one first.
    pub agents: Vec<AgentChoice>,
    pub branches: Vec<Branch>,
    pub dashboard_keys: Vec<DashboardKey>,
}

pub struct AgentChoice {
    pub name: String,
    pub models: BTreeSet<String>,
}

/// Outside a repository there are only the user's keys.
pub async fn choices(engine: &Engine, caller: &Caller) -> Result<Choices> {
    let own_config = engine.home.config.clone();
    let dashboard_keys =
        blocking(move || Ok(Config::of_user(&own_config)?.dashboard_keys().to_vec())).await?;
    let mut factory = match JobFactory::new(engine, caller).await {
        Err(error) if error.reason == Reason::NotARepository => {
            return Ok(Choices { dashboard_keys, ..Choices::default() });
        }
        factory => factory?,
    };
    let world = engine.state.world();
    let git_dir = factory.repo.git_dir.clone();
    let of_jobs =
        world.jobs_in(Some(&git_dir)).into_iter().flat_map(|job| &job.workspace).map(|own| &own.branch);
    let of_plans = world.plans_in(Some(&git_dir)).into_iter().map(|plan| &plan.branch);
    let ours: HashSet<_> = of_jobs.chain(of_plans).collect();
    let tips = engine.repositories.git(&factory.repo).branches().await?;
    let mut branches: Vec<_> = tips.into_keys().filter(|branch| !ours.contains(branch)).collect();
    branches.sort();
    let agents = blocking(move || Ok(installed(&mut factory, &world))).await?;
    Ok(Choices { agents, branches, dashboard_keys })
}

/// The agents that can be launched here, with the models that their jobs have used. It blocks.
fn installed(factory: &mut JobFactory, world: &World) -> Vec<AgentChoice> {
    let config = factory.config.clone();
    let named = PREFERRED.iter().copied().chain(config.own_agents()).chain(["shell"]).map(Some);
    let mut agents = Vec::<AgentChoice>::new();
    for name in [None].into_iter().chain(named) {
        // One that is not installed is no choice.
        let Ok(agent) = factory.agent(name) else { continue };
        if agents.iter().any(|known| known.name == agent.name) {
            continue;
        }
        let its_jobs = world
            .jobs_in(Some(&factory.repo.git_dir))
            .into_iter()
            .filter(|job| job.spec.agent.name == agent.name);
        let mut models: BTreeSet<_> = its_jobs.filter_map(|job| job.spec.options.model.clone()).collect();
        if name.is_none() {
            models.extend(config.default_model().map(str::to_owned));
        }
        agents.push(AgentChoice { name: agent.name.clone(), models });
    }
    agents
}
