//! Turns a plan file into a draft that is valid as a whole, before anything is created.

use std::path::Path;

use super::{
    Config, JobDraft, Revision, budget,
    file::{JobFile, PlanFile},
    read_bounded, yaml,
};
use crate::model::{
    Budget, Context, Error, Finish, Name, OnIdle, PlanMode, Reason, Result, Settings, plan::graph::Graph,
    refuse, view::prompt::MAX_PROMPT,
};

const MAX_JOBS: usize = 10_000;

pub struct PlanDraft {
    pub name: Name,
    /// The file has a `name`. Otherwise the name is a default.
    pub is_named: bool,
    pub mode: PlanMode,
    pub base_branch: Option<String>,
    pub finish: Option<Finish>,
    pub config: Config,
    pub settings: Settings,
    pub jobs: Vec<JobDraft>,
    /// For all of its jobs together.
    pub budget: Budget,
    /// What the file would change in a plan that is live.
    pub revision: Revision,
}

/// A plan as a client gives it.
#[derive(Clone)]
pub enum PlanSource {
    Yaml(String),
    /// The same keys, from the API's typed message.
    Typed(serde_json::Value),
}

impl PlanDraft {
    /// `path` is where the source came from, if from a file; prompt files lie beside it or in `dir`.
    pub fn parse(source: PlanSource, path: Option<&Path>, dir: &Path, config: Config) -> Result<Self> {
        let origin = path.map_or("the plan".into(), |path| path.display().to_string());
        let file: Option<PlanFile> = match source {
            PlanSource::Yaml(text) => yaml::parse(&text, &origin, Reason::BadPlan)?,
            PlanSource::Typed(keys) => serde_json::from_value(keys).or_fail(Reason::BadPlan, &origin)?,
        };
        let name = path.and_then(Path::file_stem).map_or("plan".into(), |stem| stem.to_string_lossy());
        let folder = path.and_then(Path::parent).unwrap_or(dir);
        Self::from_file(file.unwrap_or_default().merged(), &name, folder, config).map_err(|error| {
            let reason = if error.reason == Reason::TooLarge { error.reason } else { Reason::BadPlan };
            Error { reason, ..error.about(origin) }
        })
    }

    fn from_file(mut file: PlanFile, name: &str, folder: &Path, mut config: Config) -> Result<Self> {
        let budget = budget(file.budget.take())?;
        let revision = Revision { keys: file.settings(), mode: file.mode };
        config.add_shared(file.settings())?;
        let mode = file.mode.unwrap_or(PlanMode::Autopilot);
        let settings = config.settings(if mode == PlanMode::Autopilot { OnIdle::Nudge } else { OnIdle::Ask });
        let files = file.jobs.unwrap_or_default();
        if files.is_empty() {
            refuse!(BadPlan, "it has no `jobs`");
        }
        if files.len() > MAX_JOBS {
            refuse!(TooLarge, "it has {} jobs, and the limit is {MAX_JOBS}", files.len());
        }
        let mut jobs = Vec::new();
        for (job, number) in files.into_iter().map(JobFile::merged).zip(1..) {
            let subject =
                job.name.as_ref().map_or(format!("job number {number}"), |name| format!("job {name:?}"));
            jobs.push(job_draft(job, folder, &settings).map_err(|error| error.about(subject))?);
        }
        let name = Name::parse(file.name.as_deref().unwrap_or(name))?;
        Ok(Self {
            name,
            is_named: file.name.is_some(),
            mode,
            base_branch: file.base_branch,
            finish: file.finish,
            config,
            settings,
            jobs,
            budget,
            revision,
        })
    }

    /// Puts all of its jobs in their agents' sandboxes.
    pub fn confine(&mut self) {
        self.settings.unattended.sandbox = true;
        self.jobs.iter_mut().for_each(|job| job.settings.unattended.sandbox = true);
    }

    pub fn graph(&self) -> Result<Graph> {
        Graph::build(&self.jobs.iter().map(|job| (&job.name, &job.depends_on[..])).collect::<Vec<_>>())
    }
}

fn job_draft(mut file: JobFile, folder: &Path, plan: &Settings) -> Result<JobDraft> {
    let prompt = match (file.prompt.take(), file.prompt_file.take()) {
        (Some(_), Some(_)) => refuse!(BadPlan, "give `prompt` or `promptFile`, not both"),
        (None, Some(path)) => read_prompt(&folder.join(path))?,
        (prompt, None) => prompt.unwrap_or_default(),
    };
    if prompt.trim().is_empty() {
        refuse!(BadPlan, "its prompt is empty");
    }
    JobDraft::new(JobFile { prompt: Some(prompt), ..file }, plan.clone())
}

fn read_prompt(path: &Path) -> Result<String> {
    let doing = format!("cannot read its promptFile {}", path.display());
    let bytes = read_bounded(path, MAX_PROMPT).or_fail(Reason::BadPlan, &doing)?;
    if bytes.len() > MAX_PROMPT {
        refuse!(TooLarge, "its promptFile {} is over the limit of 1 MiB", path.display());
    }
    String::from_utf8(bytes).or_fail(Reason::BadPlan, doing)
}
