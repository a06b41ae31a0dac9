//! What the screen rules make of a job's pane.

use crate::{
    engine::Engine,
    model::{
        activity::{Activity, Look},
        error::Result,
        id::{PaneId, RunId},
        job::Job,
        rules::{Evidence, Rule, RuleState, Rules},
    },
    refuse,
    tmux::Tmux,
};

pub struct Explanation {
    pub evidence: Evidence,
    pub results: Vec<(Rule, bool)>,
    pub winner: Option<String>,
    pub overruled_by_hooks: bool,
}

impl Engine {
    pub async fn explain(&self, job: &Job) -> Result<Explanation> {
        let evidence = match job.live_run_id() {
            Some(run) => self.frame(run).await?.evidence,
            None => Evidence::default(),
        };
        let rules = Rules::compile(&job.spec.agent.rules)?;
        let winner = rules.winner(&evidence);
        let shown = match job.activity() {
            Activity::Blocked => RuleState::Blocked,
            Activity::Working => RuleState::Working,
            _ => RuleState::Idle,
        };
        let hooked = job.run.as_ref().is_some_and(|run| run.signals.last_hook.is_some());
        Ok(Explanation {
            results: rules.results(&evidence).map(|(rule, matched)| (rule.clone(), matched)).collect(),
            overruled_by_hooks: hooked && winner.is_some_and(|rule| rule.state != shown),
            winner: winner.map(|rule| rule.id.clone()),
            evidence,
        })
    }

    /// From tmux itself, as our own rendering may be a moment behind.
    pub(super) async fn look_now(&self, tmux: &Tmux<'_>, job: &Job) -> Result<(PaneId, RunId, Look)> {
        let (Some(pane), Some(run)) = (job.pane(), job.live_run_id()) else {
            refuse!(
                PaneExited,
                "the agent of \"{}\" has exited\nhint: run `mission resume {}`",
                job.name,
                job.quoted()
            );
        };
        let (rules, frame) = (Rules::compile(&job.spec.agent.rules)?, self.frame(run).await?);
        let screen = tmux.visible_text(&pane.id, run).await?;
        Ok((pane.id.clone(), run, rules.look(&Evidence { screen, ..frame.evidence })))
    }
}
