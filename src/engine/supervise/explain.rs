//! What the screen rules make of a job's pane.

use crate::{
    engine::Engine,
    model::{
        Activity, Job, Result,
        agent::screen_rules::{Evidence, Rule, RuleState, Rules},
    },
};

pub struct Explanation {
    pub evidence: Evidence,
    pub results: Vec<(Rule, bool)>,
    pub winner: Option<String>,
    pub overruled_by_hooks: bool,
}

pub async fn explain(engine: &Engine, job: &Job) -> Result<Explanation> {
    let evidence = match job.live_run_id() {
        Some(run) => engine.panes.frame(run).await?.evidence,
        None => Evidence::default(),
    };
    let rules = Rules::compile(&job.spec.agent.rules)?;
    let winner = rules.winner(&evidence);
    let shown = match job.agent.activity() {
        Activity::Blocked => RuleState::Blocked,
        Activity::Working => RuleState::Working,
        Activity::Failed | Activity::Parked => RuleState::Failed,
        _ => RuleState::Idle,
    };
    let hooked = job.agent.run().is_some_and(|run| run.signals.last_hook.is_some());
    Ok(Explanation {
        results: rules.results(&evidence).map(|(rule, matched)| (rule.clone(), matched)).collect(),
        overruled_by_hooks: hooked && winner.is_some_and(|rule| rule.state != shown),
        winner: winner.map(|rule| rule.id.clone()),
        evidence,
    })
}
