//! Reads the steps of one row of a job: their conditions, folders, variables and scripts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    actions,
    expression::{Known, Scope, Unknown, is_true, with_inputs},
    file::{read, unknown_key},
};
use crate::{
    checks::{
        ci_job::{CiStep, SkipReason, Takes},
        inspect::ShellState,
    },
    model::{
        Script,
        formats::fields,
        gate::check::Shell,
        pattern::{Pattern, pattern},
        text,
    },
    toolchain::tree::Tree,
};

const STEP_KEYS: &str =
    "id if name uses run working-directory shell with env continue-on-error timeout-minutes";
const MAX_ACTION_DEPTH: usize = 3;
const MAX_STEPS: usize = 2000;

/// Variables of remote caches and reports. No verdict depends on them.
static DISPENSABLE: Pattern =
    pattern(r"^(TURBO_|NX_|SCCACHE_|RUSTC_WRAPPER|DEVELOCITY_|GRADLE_(ENTERPRISE|CACHE)|CODECOV_|DD_)");

static SETS_VARIABLE: Pattern =
    pattern(r#"(?m)^( *)(echo +)?.*?["']?\b(\w+)(=|<<)(.*?)["']? *(>>|\| *tee -a) *"?\$\{?GITHUB_ENV"#);

/// What GitHub's runner sets, where a script asks for it.
const RUNNER_VARIABLES: [(&str, &str); 4] = [
    ("GITHUB_WORKSPACE", Script::ROOT),
    ("GITHUB_OUTPUT", "/dev/null"),
    ("GITHUB_STEP_SUMMARY", "/dev/null"),
    ("GITHUB_ENV", "/dev/null"),
];

pub struct Steps<'a> {
    tree: &'a Tree,
    source: String,
    scope: Scope,
    /// The job's `defaults.run`, and then the workflow's.
    defaults: [&'a Value; 2],
    /// Variables without a known value that rule a step out only if its script names them.
    optional: BTreeSet<String>,

    read: Vec<CiStep>,
}

impl<'a> Steps<'a> {
    pub fn of_job(tree: &'a Tree, workflow: &'a Value, job: &'a Value, source: String, scope: Scope) -> Self {
        let mut scope = with_env(&scope, &workflow["env"]);
        // A pull request from a fork gets no secrets, so one that is offered to every job is not needed by all.
        let secrets = scope.env.iter().filter(|(_, value)| matches!(value, Err(Unknown::Secret(_))));
        let mut optional: BTreeSet<_> = secrets.map(|(name, _)| name.clone()).collect();
        optional.retain(|name| job["env"].get(name).is_none());
        scope = with_env(&scope, &job["env"]);
        let defaults = [&job["defaults"]["run"], &workflow["defaults"]["run"]];

        Self { tree, source, scope, defaults, optional, read: Vec::new() }
    }

    /// `takes` is asked about each step that runs, by its place in the list.
    pub fn read(mut self, steps: &Value, mut takes: impl FnMut(usize) -> Takes) -> Vec<CiStep> {
        for (at, step) in steps.as_array().into_iter().flatten().enumerate() {
            if with_env(&self.scope, &step["env"]).allows(&step["if"]) != Ok(false) {
                self.step(step, takes(at), 0);
            }
        }
        self.read
    }

    fn step(&mut self, step: &Value, takes: Takes, depth: usize) {
        let uses = step["uses"].as_str().unwrap_or_default();
        let scope = with_env(&self.scope, &step["env"]);
        let toolchain = format!("{uses} {}", scope.text(&step["with"]["toolchain"]).unwrap_or_default());
        if toolchain.contains("toolchain") && toolchain.contains("nightly") {
            let refusal = SkipReason::NoCheck("it installs outside the project".to_owned());
            return self.read.push(CiStep::refused(&self.source, "a nightly toolchain", refusal));
        }
        if actions::only_sets_up(uses) || self.read.len() > MAX_STEPS {
            return;
        }
        let mut script = Script::new("", step["run"].as_str().unwrap_or_default());
        let read = actions::admit(uses).and_then(|()| self.admit(step, &scope)).and_then(|()| {
            match uses.strip_prefix("./") {
                Some(folder) if depth < MAX_ACTION_DEPTH => {
                    self.composite_action(folder, step, &scope, takes, depth).map(|()| false)
                }
                _ => self.fill(&mut script, step, &scope).map(|()| true),
            }
        });
        if matches!(read, Ok(false)) {
            return;
        }
        let title = scope.text(&step["name"]).unwrap_or_default();
        let command = Some(script.command.trim())
            .filter(|code| !code.is_empty() && (title.is_empty() || !code.contains('\n')));
        let action = uses.split('@').next().filter(|name| !name.is_empty());
        self.note_new_variables(&script.command, read.is_ok());
        let unknown = scope.env.iter().filter(|(_, value)| value.is_err());
        self.read.push(CiStep {
            source: text::joined([self.source.as_str(), &title], ", "),
            name: action.or(command).unwrap_or(&title).to_owned(),
            title,
            unknown_variables: unknown.map(|(name, _)| name.clone()).collect(),
            script,
            refusal: read.err(),
            takes,
        });
    }

    fn admit(&self, step: &Value, scope: &Scope) -> Result<(), SkipReason> {
        if let Some(key) = unknown_key(step, STEP_KEYS) {
            return Err(SkipReason::Unreadable(format!("it has the unknown key `{key}`")));
        }
        if !step["env"].is_null() && !step["env"].is_object() {
            return Err(SkipReason::Unreadable("its `env` is computed".to_owned()));
        }
        scope.allows(&step["if"])?;
        if is_true(&scope.value(&step["continue-on-error"])?) {
            return Err(SkipReason::NoCheck("CI lets it fail".to_owned()));
        }
        Ok(())
    }

    /// Fills in as much of the script as is known.
    fn fill(&self, script: &mut Script, step: &Value, scope: &Scope) -> Result<(), SkipReason> {
        let places = [step].into_iter().chain(self.defaults);
        let setting = |key: &str| scope.text(places.clone().find_map(|own| own.get(key)).unwrap_or_default());
        let (command, dir) = match step["uses"].as_str() {
            Some(action) => actions::command(action, &step["with"], scope)?,
            None => (scope.text(&step["run"])?, setting("working-directory")?),
        };
        script.command = command;
        let outside = || SkipReason::NoCheck(format!("it runs in {dir}, outside the project"));
        script.dir = ShellState::default().resolve(&dir).ok_or_else(outside)?;
        script.shell = match setting("shell")?.split(' ').next().filter(|_| step["uses"].is_null()) {
            None | Some("" | "sh") => Shell::Bash,
            Some("bash") => Shell::StrictBash,
            Some(other) => return Err(SkipReason::Unreadable(format!("its shell is {other}"))),
        };
        script.env = self.variables(&script.command, step, scope)?;
        Ok(())
    }

    fn variables(&self, command: &str, step: &Value, scope: &Scope) -> Known<BTreeMap<String, String>> {
        let mut variables = BTreeMap::new();
        let mut worst = None;
        for (name, value) in scope.env.iter().filter(|(name, _)| !DISPENSABLE.is_match(name)) {
            let is_optional = self.optional.contains(name) && step["env"].get(name).is_none();
            match value {
                Ok(value) => drop(variables.insert(name.clone(), value.clone())),
                Err(_) if is_optional && !command.contains(name) => {}
                Err(unknown) => worst = worst.max(Some(unknown.clone())),
            }
        }
        let offered = RUNNER_VARIABLES.into_iter().chain([("RUNNER_OS", scope.runner_os)]);
        let asked = offered.filter(|(name, _)| command.contains(name));
        variables.extend(asked.map(|(name, value)| (name.to_owned(), value.to_owned())));
        worst.map_or(Ok(variables), Err)
    }

    /// A step sets variables for the later ones by writing to a file.
    fn note_new_variables(&mut self, command: &str, is_read: bool) {
        for found in SETS_VARIABLE.captures_iter(command) {
            let (name, value) = (found[3].to_owned(), &found[5]);
            let is_plain = is_read
                && found[1].is_empty()
                && found.get(2).is_some()
                && &found[4] == "="
                && !value.contains(['$', '`', '"', '\'']);
            let value =
                if is_plain { Ok(value.to_owned()) } else { Err(Unknown::Output(format!("env.{name}"))) };
            self.optional.insert(name.clone());
            self.scope.env.insert(name, value);
        }
    }

    /// The steps of an action in this repository take the place of the step that uses it.
    fn composite_action(
        &mut self,
        folder: &str,
        step: &Value,
        scope: &Scope,
        takes: Takes,
        depth: usize,
    ) -> Result<(), SkipReason> {
        let paths =
            ["action.yml", "action.yaml"].map(|name| format!("{}/{name}", folder.trim_end_matches('/')));
        let action = paths.iter().find_map(|path| read(self.tree, path).ok());
        let action = action.filter(|action| action["runs"]["using"] == "composite");
        let action = action.ok_or_else(|| SkipReason::NoCheck("it is no composite action".to_owned()))?;
        let outer_scope =
            std::mem::replace(&mut self.scope, with_inputs(scope, &action["inputs"], &step["with"]));
        let outer_defaults = std::mem::replace(&mut self.defaults, [&Value::Null; 2]);
        for inner in action["runs"]["steps"].as_array().into_iter().flatten() {
            if self.scope.allows(&inner["if"]) != Ok(false) {
                self.step(inner, takes, depth + 1);
            }
        }
        (self.scope, self.defaults) = (outer_scope, outer_defaults);
        Ok(())
    }
}

fn with_env(scope: &Scope, env: &Value) -> Scope {
    let mut inner = scope.clone();
    inner.env.extend(fields(env).map(|(name, value)| (name.to_owned(), scope.text(value))));
    inner
}
