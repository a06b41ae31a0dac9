//! Turns drafts into jobs, and refuses those that could not start. Making a job or finding an agent blocks.

use std::{collections::HashMap, path::Path, sync::Arc};

use crate::{
    config::{Config, JobDraft, PREFERRED},
    engine::{Caller, Engine, supervise::lead::lead_model},
    model::{
        Agent, Context, Env, Job, JobId, Mode, Name, Reason, Repo, RequestKey, Result, Role, Spec, Terminal,
        World,
        agent::MAX_ARGUMENT,
        job::{Lineage, Relationship},
        name::first_free,
        refuse, text,
    },
    sandbox::{self, Confinement, Sandbox},
    system::{Home, clock, process},
};

const MAX_LABEL: usize = 200;
/// It leaves room in a name for the number that makes it free.
const MAX_STEM: usize = 90;
const SISYPHUS_PLANS: &str = ".sisyphus/plans";

/// What all the jobs of one request share.
pub struct JobFactory {
    home: &'static Home,
    /// The sandbox was found to hold.
    has_probed: bool,
    pub repo: Repo,
    pub env: Env,
    pub terminal: Terminal,
    pub config: Config,
    pub parent: Option<Arc<Job>>,
    /// The agent and model of whoever launches, which its workers default to.
    lead: (Option<String>, Option<String>),
    installed: HashMap<String, Arc<Agent>>,
}

/// The bundled agents on this PATH, the default one first.
pub fn installed_agents(env: &Env, dir: &Path) -> Vec<&'static str> {
    PREFERRED.iter().copied().filter(|name| process::find(name, env, dir).is_some()).collect()
}

/// The first numbered form of `stem` that no job of the repository is named.
pub fn free_name(world: &World, repo: &Repo, stem: &str) -> String {
    let stem: String = stem.chars().take(MAX_STEM).collect();
    first_free(&stem, |name| world.job_named(&repo.git_dir, name).is_some())
}

pub fn lineage_under(parent: &Job, relationship: Relationship) -> Lineage {
    let root = parent.spec.lineage.as_ref().map_or(parent.id, |lineage| lineage.root);
    Lineage { parent: parent.id, root, relationship }
}

impl JobFactory {
    pub async fn new(engine: &Engine, caller: &Caller) -> Result<Self> {
        let repo = engine.repositories.repo(&caller.dir).await?;
        let (env, config) =
            tokio::try_join!(engine.environments.of_caller(caller), engine.repositories.config(&repo))?;
        let parent = caller.worker(engine.state);
        let lead = match &parent {
            Some(parent) => (Some(parent.spec.agent.name.clone()), parent.spec.options.model.clone()),
            None => (caller.agent.clone(), lead_model(engine, caller).await?),
        };
        let terminal = caller.terminal(engine.state, &env);
        Ok(Self {
            repo,
            env,
            terminal,
            config,
            parent,
            lead,
            installed: HashMap::new(),
            home: engine.home,
            has_probed: false,
        })
    }

    pub fn job(&mut self, draft: &JobDraft, auto: bool) -> Result<Job> {
        let spec = self.spec(draft, auto)?;
        Ok(self.job_of(draft.name.clone(), spec, Role::Author))
    }

    pub fn job_of(&self, name: Name, spec: Spec, role: Role) -> Job {
        let id = JobId::from_bits(fastrand::u64(..));
        Job::new(id, name, self.repo.clone(), self.terminal.clone(), spec, role, clock::now())
    }

    pub fn spec(&mut self, draft: &JobDraft, auto: bool) -> Result<Spec> {
        let agent = self.agent(draft.agent.as_deref())?;
        check(draft, &agent)?;
        if draft.options.issue.is_some() && draft.prompt.contains(text::QUOTED_BY_OTHERS) {
            agent.require_reader()?;
        }
        let reviewer = draft.settings.review.by.as_deref().map(|name| self.agent(Some(name)));
        let reviewer = reviewer.transpose().map_err(|error| error.about("`review.by`"))?;
        let configured = self.config.default_agent().is_none_or(|name| name == agent.name);
        let follows_lead = self.lead.0.as_ref() == Some(&agent.name);
        let mut options = draft.options.clone();
        if options.model.is_none() && configured {
            options.model = self.config.default_model().map(str::to_owned);
        }
        if options.model.is_none() && follows_lead {
            options.model = self.lead.1.clone();
        }
        let mut settings = draft.settings.clone();
        settings.auto |=
            auto || follows_lead && self.parent.as_ref().is_some_and(|parent| parent.settings().auto);
        settings.unattended.sandbox |=
            self.parent.as_ref().is_some_and(|parent| parent.settings().unattended.sandbox);
        let fallback = settings.unattended.fallback.iter().map(|name| self.agent(Some(name)));
        let fallback = fallback.collect::<Result<Vec<_>>>().map_err(|error| error.about("`fallback`"))?;
        if settings.unattended.sandbox {
            [&agent]
                .into_iter()
                .chain(&reviewer)
                .chain(&fallback)
                .try_for_each(|agent| agent.require_sandbox())?;
            self.probe_sandbox(&settings.recipe.wrap)?;
        }
        options.plan_file = options.plan_file.map(|file| self.plan_file(&file)).transpose()?;
        if options.mode == Mode::Plan {
            settings
                .setup
                .copy
                .extend([SISYPHUS_PLANS.to_owned()].into_iter().chain(options.plan_file.clone()));
            settings.setup.validate()?;
        }
        Ok(Spec {
            agent,
            reviewer,
            fallback,
            options,
            settings,
            lineage: None,
            request: RequestKey::default(),
        })
    }

    fn probe_sandbox(&mut self, wrap: &[String]) -> Result<()> {
        if !self.has_probed {
            let scratch =
                tempfile::tempdir_in(self.home.scratch()).or_fail(Reason::Storage, "a scratch folder")?;
            let mut confinement = Confinement::new(self.home, &self.repo, wrap);
            confinement.caches = scratch.path().join("caches");
            Sandbox::new(confinement, &scratch.path().join(sandbox::BUILDS), scratch.path(), &self.env)?
                .probe()?;
            self.has_probed = true;
        }
        Ok(())
    }

    /// Their names now mean these definitions, whatever the config says.
    pub fn adopt_agents<'a>(&mut self, agents: impl IntoIterator<Item = &'a Arc<Agent>>) {
        self.installed.extend(agents.into_iter().map(|agent| (agent.name.clone(), agent.clone())));
    }

    pub fn agent(&mut self, named: Option<&str>) -> Result<Arc<Agent>> {
        let parents = self.parent.as_ref().and(self.lead.0.as_deref());
        let chosen = named.or(parents).or(self.config.default_agent()).or(self.lead.0.as_deref());
        let Some(name) = chosen.or_else(|| installed_agents(&self.env, &self.repo.checkout).first().copied())
        else {
            let error = Reason::AgentNotFound.because(format!("none of {} is on PATH", PREFERRED.join(", ")));
            return Err(
                error.hint("install one, or use the agent `shell`, which runs the prompt as a script")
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
            let error = Reason::AgentNotFound
                .because(format!("the agent {name:?} needs `{program}`, which is not on PATH"));
            return Err(error.hint("install it, or choose another agent"));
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
        let error = Reason::TooLarge.because(format!(
            "the agent {:?} takes its prompt as an argument, which holds at most 120 KiB",
            agent.name
        ));
        return Err(error.hint("use {promptFile} in its command"));
    }
    if draft.options.label.chars().count() > MAX_LABEL {
        refuse!(TooLarge, "a label has at most {MAX_LABEL} characters");
    }
    Ok(())
}
