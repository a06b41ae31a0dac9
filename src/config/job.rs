//! A job as it was asked for. A plan's jobs and a launch come through here alike, so an option is read once.

use std::sync::LazyLock;

use super::{add_setup, budget, file::JobFile, yaml::items};
use crate::model::{
    Context, Mode, Name, Reason, Result, Settings, TouchSet, job::JobOptions, refuse, settings::inner_path,
    view::prompt,
};

pub struct JobDraft {
    pub name: Name,
    pub prompt: String,
    pub depends_on: Vec<String>,
    pub priority: i32,
    pub agent: Option<String>,
    pub options: JobOptions,
    pub settings: Settings,
}

impl JobDraft {
    /// `settings` are those of its plan or repository, which the job's own keys override.
    pub fn new(file: JobFile, mut settings: Settings) -> Result<Self> {
        settings.placement = file.placement.unwrap_or(settings.placement);
        settings.repair = file.repair.unwrap_or(settings.repair);
        settings.on_idle = file.on_idle.unwrap_or(settings.on_idle);
        settings.idle_threshold = file.idle_threshold.map_or(settings.idle_threshold, |span| span.0);
        let unattended = &mut settings.unattended;
        unattended.sandbox |= file.sandbox.unwrap_or(false);
        unattended.budget = budget(file.budget)?.over(unattended.budget);
        if let Some(agents) = file.fallback {
            unattended.fallback = agents.0;
        }
        add_setup(&mut settings.setup, file.worktree_setup)?;
        let draft = Self {
            name: Name::parse(&file.name.unwrap_or_default())?,
            prompt: file.prompt.unwrap_or_default(),
            depends_on: items(file.depends_on),
            priority: file.priority.unwrap_or(0),
            agent: file.agent,
            options: JobOptions {
                model: file.model,
                mode: file.mode.unwrap_or(Mode::Vanilla),
                plan_file: file.plan_file,
                touch_set: items(file.touch_set),
                label: file.label.unwrap_or_default(),
                issue: file.issue,
                workdir: workdir(file.workdir)?,
            },
            settings,
        };
        prompt::validate(&draft.prompt)?;
        TouchSet::parse(&draft.options.touch_set)?;
        if draft.options.plan_file.is_some() && draft.options.mode != Mode::Plan {
            refuse!(BadRequest, "a plan file needs the mode `plan`");
        }
        Ok(draft)
    }
}

/// `None` for the repository's root.
fn workdir(given: Option<String>) -> Result<Option<String>> {
    let Some(given) = given else { return Ok(None) };
    let Some(inner) = inner_path(&given) else {
        refuse!(BadRequest, "the workdir {given:?} is no relative path inside the repository");
    };
    Ok((!inner.is_empty()).then_some(inner))
}

impl JobFile {
    /// Takes a job's keys from a request in JSON, and leaves the request's other keys aside.
    pub fn from_request(mut request: serde_json::Map<String, serde_json::Value>) -> Result<Self> {
        static SCHEMA: LazyLock<schemars::Schema> = LazyLock::new(|| schemars::schema_for!(JobFile));
        request.retain(|key, _| SCHEMA.as_value()["properties"].get(key).is_some());
        serde_json::from_value(request.into()).or_fail(Reason::BadRequest, "the job")
    }
}
