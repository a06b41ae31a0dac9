//! Turns drafts into jobs, and refuses those that could not start. All of it blocks.

use std::{collections::HashMap, path::Path, sync::Arc};

use crate::{
    clock,
    config::{Config, JobDraft, PREFERRED},
    engine::{Caller, Engine},
    model::{
        agent::{Agent, MAX_ARGUMENT},
        env::Env,
        error::{Reason, Result},
        id::JobId,
        job::{Job, Repo, Spec, Terminal},
        settings::Mode,
    },
    process::{self, blocking},
    refuse,
    toolchain::Project,
};

const MAX_LABEL: usize = 200;
const SISYPHUS_PLANS: &str = ".sisyphus/plans";

/// What all the jobs of one request share.
pub struct Maker {
    pub repo: Repo,
    pub env: Env,
    pub terminal: Terminal,
    pub config: Config,
    pub parent: Option<Arc<Job>>,
    /// The agent and model of whoever launches, which its workers default to.
    lead: (Option<String>, Option<String>),
    installed: HashMap<String, Arc<Agent>>,
}

impl Engine {
    pub(crate) async fn maker(&self, caller: &Caller) -> Result<Maker> {
        let repo = self.repo(&caller.dir).await?;
        let (env, config) = tokio::try_join!(self.env_from(caller), self.config(&repo))?;
        let parent = self.worker(caller);
        let lead = match &parent {
            Some(parent) => (Some(parent.spec.agent.name.clone()), parent.spec.model.clone()),
            None => (caller.agent.clone(), self.lead_model(caller).await?),
        };
        let terminal = self.terminal(caller, &env);
        Ok(Maker { repo, env, terminal, config, parent, lead, installed: HashMap::new() })
    }

    pub(crate) async fn config(&self, repo: &Repo) -> Result<Config> {
        let (user, checkout) = (self.home.config.clone(), repo.checkout.clone());
        blocking(move || Config::load(&user, &checkout)).await
    }
}

/// The bundled agents on this PATH, the default one first.
pub fn installed_agents(env: &Env, dir: &Path) -> Vec<&'static str> {
    PREFERRED.into_iter().filter(|name| process::find(name, env, dir).is_some()).collect()
}

impl Maker {
    pub fn checkout(&self) -> Project<'_> {
        Project { root: &self.repo.checkout, env: &self.env }
    }

    pub fn job(&mut self, draft: &JobDraft, auto: bool) -> Result<Job> {
        let agent = self.agent(draft.agent.as_deref())?;
        check(draft, &agent)?;
        let configured = self.config.default_agent().is_none_or(|name| name == agent.name);
        let follows_lead = self.lead.0.as_ref() == Some(&agent.name);
        let model = (draft.model.clone())
            .or(self.config.default_model().filter(|_| configured).map(str::to_owned))
            .or(self.lead.1.clone().filter(|_| follows_lead));
        let mut settings = draft.settings.clone();
        settings.auto |=
            auto || follows_lead && self.parent.as_ref().is_some_and(|parent| parent.settings().auto);
        let plan_file = draft.plan_file.as_deref().map(|file| self.plan_file(file)).transpose()?;
        if draft.mode == Mode::Plan {
            settings.setup.copy.extend([SISYPHUS_PLANS.to_owned()].into_iter().chain(plan_file.clone()));
            settings.setup.validate()?;
        }
        let spec = Spec {
            agent,
            model,
            mode: draft.mode,
            plan_file,
            touch_set: draft.touch_set.clone(),
            settings,
            label: draft.label.clone(),
            lineage: None,
            request_id: String::new(),
        };
        let id = JobId::from_bits(fastrand::u64(..));
        Ok(Job::new(id, draft.name.clone(), self.repo.clone(), self.terminal.clone(), spec, clock::now()))
    }

    pub fn agent(&mut self, named: Option<&str>) -> Result<Arc<Agent>> {
        let parents = self.parent.as_ref().and(self.lead.0.as_deref());
        let chosen = named.or(parents).or(self.config.default_agent()).or(self.lead.0.as_deref());
        let Some(name) = chosen.or_else(|| installed_agents(&self.env, &self.repo.checkout).first().copied())
        else {
            refuse!(
                AgentNotFound,
                "none of {} is on PATH\nhint: install one, or use the agent `shell`, which runs the prompt as a script",
                PREFERRED.join(", ")
            );
        };
        if let Some(agent) = self.installed.get(name) {
            return Ok(agent.clone());
        }
        let agent = self.config.agent(name)?;
        // A program inside the worktree, or inside a wrapper, may not be there yet.
        let program = agent.wrap.iter().chain(&agent.command).next().filter(|program| !program.contains('{'));
        if let Some(program) =
            program.filter(|program| process::find(program, &self.env, &self.repo.checkout).is_none())
        {
            refuse!(
                AgentNotFound,
                "the agent {name:?} needs `{program}`, which is not on PATH\nhint: install it, or choose another agent"
            );
        }
        self.installed.insert(name.to_owned(), agent.clone());
        Ok(agent)
    }

    /// From the checkout's root. A bare name is looked for among Oh-My-OpenCode's plans too.
    fn plan_file(&self, file: &str) -> Result<String> {
        let file =
            Path::new(file).strip_prefix(&self.repo.checkout).map_or(file.into(), Path::to_string_lossy);
        let places = [file.to_string(), format!("{SISYPHUS_PLANS}/{file}")];
        let found = places.into_iter().find(|place| self.repo.checkout.join(place).is_file());
        found.ok_or_else(|| {
            Reason::BadRequest.because(format!("the plan file {file:?} is not in the checkout"))
        })
    }
}

fn check(draft: &JobDraft, agent: &Agent) -> Result<()> {
    if draft.prompt.trim().is_empty() && !agent.interactive && agent.name == "shell" {
        refuse!(BadRequest, "the prompt is empty, and the agent `shell` runs it as a script");
    }
    if draft.prompt.len() > MAX_ARGUMENT && agent.takes_prompt_as_argument() && !agent.brief {
        refuse!(
            TooLarge,
            "the agent {:?} takes its prompt as an argument, which holds at most 120 KiB\nhint: use {{promptFile}} in its command",
            agent.name
        );
    }
    if draft.label.chars().count() > MAX_LABEL {
        refuse!(TooLarge, "a label has at most {MAX_LABEL} characters");
    }
    Ok(())
}
