//! Agent definitions: the bundled ones, and users' own on top of them.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use super::{
    file::AgentFile,
    yaml::{self, items},
};
use crate::{
    agent::bundled::{BUNDLED_FILES, bundled},
    model::{Agent, Hook, Reason, Result, agent::screen_rules::Rules, refuse, text},
};

static PARSED: LazyLock<Result<BTreeMap<&str, AgentFile>>> = LazyLock::new(|| {
    let parse = |(name, source, _)| {
        let mut file: AgentFile = yaml::parse(source, name, Reason::Internal)?.unwrap_or_default();
        for (_, file_name, text) in BUNDLED_FILES.iter().filter(|(agent, ..)| *agent == name) {
            file.files.get_or_insert_default().insert((*file_name).to_owned(), (*text).to_owned());
        }
        Ok((name, file))
    };
    bundled().map(parse).collect()
});

/// What a hook of this name means to the bundled agents. Those that share a name agree on that.
pub fn usual_meaning(hook_name: &str) -> Option<Hook> {
    let bundled = PARSED.as_ref().ok()?;
    bundled.values().find_map(|agent| agent.hooks.as_ref()?.get(hook_name)).copied()
}

/// Users' definitions, each with what it extends already folded in.
#[derive(Clone, Default)]
pub struct Library(BTreeMap<String, AgentFile>);

impl Library {
    pub fn define(&mut self, mut files: BTreeMap<String, AgentFile>) -> Result<()> {
        // One that extends another of the same file waits for it.
        let waits = |name: &String, file: &AgentFile, files: &BTreeMap<_, _>| {
            file.extends.as_ref().is_some_and(|parent| parent != name && files.contains_key(parent))
        };
        while let Some(name) =
            files.iter().find(|(name, file)| !waits(name, file, &files)).map(|(name, _)| name.clone())
        {
            let file = files.remove(&name).unwrap_or_default().merged();
            let folded = self.fold(&name, file).map_err(|error| error.about(format!("agent {name:?}")))?;
            self.0.insert(name, folded);
        }
        if !files.is_empty() {
            let names: Vec<_> = files.into_keys().collect();
            refuse!(BadConfig, "these agents extend each other: {}", text::list(&names));
        }
        Ok(())
    }

    fn fold(&self, name: &str, mut file: AgentFile) -> Result<AgentFile> {
        Rules::compile(file.rules.as_deref().unwrap_or_default())?;
        for (key, pattern) in [("resumedWhen", &file.resumed_when), ("waitingWhen", &file.waiting_when)] {
            if let Some(Err(error)) = pattern.as_deref().map(regex::Regex::new) {
                refuse!(BadConfig, "`{key}` is no valid pattern: {error}");
            }
        }
        let under = match (&file.extends, &file.command) {
            (Some(parent), _) => self.file(parent)?.clone(),
            (None, None) => {
                self.file(name).map_err(|_| Reason::BadConfig.because("it needs a `command`"))?.clone()
            }
            (None, Some(_)) => AgentFile::default(),
        };
        let own = file.rules.take().unwrap_or_default();
        let inherited = under.rules.iter().flatten().filter(|rule| own.iter().all(|own| own.id != rule.id));
        file.rules = Some(inherited.cloned().chain(own.iter().cloned()).collect());
        for (own, inherited) in [(&mut file.env, &under.env), (&mut file.files, &under.files)] {
            *own = Some(inherited.iter().cloned().chain(own.take()).flatten().collect());
        }
        let file = file.over(under);
        if file.command.as_ref().is_none_or(|command| command.0.is_empty()) {
            refuse!(BadConfig, "its `command` is empty");
        }
        if let Some(name) =
            file.files.iter().flat_map(BTreeMap::keys).find(|name| name.contains('/') || !name.contains('.'))
        {
            refuse!(BadConfig, "{name:?} under `files` must be a file name with an extension, and no folder");
        }
        Ok(file)
    }

    fn file(&self, name: &str) -> Result<&AgentFile> {
        let bundled = PARSED.as_ref().map_err(Clone::clone)?;
        self.0.get(name).or(bundled.get(name)).ok_or_else(|| {
            let known: Vec<_> = self.0.keys().map(String::as_str).chain(bundled.keys().copied()).collect();
            let error = Reason::AgentNotFound.because(format!("unknown agent {name:?}"));
            error.hint(format!("use one of {}, or define it under `agents`", known.join(", ")))
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Result<Arc<Agent>> {
        let file = self.file(name)?.clone();
        Ok(Arc::new(Agent {
            name: name.to_owned(),
            command: items(file.command),
            args: items(file.args),
            prompt_args: items(file.prompt_args),
            model_args: items(file.model_args),
            auto_args: items(file.auto_args),
            manual_args: items(file.manual_args),
            sandbox_args: items(file.sandbox_args),
            sandbox_files: file.sandbox_files.unwrap_or_default(),
            resume_args: items(file.resume_args),
            types_on_resume: file.types_on_resume.unwrap_or(false),
            resumed_when: file.resumed_when,
            trusted_args: items(file.trusted_args),
            wrap: items(file.wrap),
            env: file.env.unwrap_or_default(),
            files: file.files.unwrap_or_default(),
            interactive: file.interactive.unwrap_or(false),
            brief: file.brief.unwrap_or(false),
            hooks: file.hooks.unwrap_or_default(),
            answers_by_hook: file.answers_by_hook.unwrap_or(false),
            allow_keys: items(file.allow_keys),
            deny_keys: items(file.deny_keys),
            interrupt_keys: items(file.interrupt_keys),
            waiting_when: file.waiting_when,
            forgets_cut_turns: file.forgets_cut_turns.unwrap_or(false),
            transcript: file.transcript.map(|format| format.to_string()),
            rules: file.rules.unwrap_or_default(),
        }))
    }
}
