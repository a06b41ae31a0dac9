//! What GitHub workflows run. A local action or reusable workflow is read in the place of each call to it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    context::{Context, Filter},
    run::{self, Purpose, Run},
    tools::CHECK_ACTIONS,
};
use crate::model::{
    concerns::{
        shell::{self, OnFailure},
        source::quoted,
    },
    formats::{self, fields, items, written},
    paths::{folder_of, follow, name_of},
    pattern::{Pattern, pattern},
};

pub static PATHS: Pattern = pattern(r"^\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml$|(^|/)action\.ya?ml$");
/// The events that put a change to the test.
const CHANGE_EVENTS: &[&str] = &["push", "pull_request", "merge_group"];
const MAX_CALL_DEPTH: usize = 5;
const MAX_STEPS: usize = 10_000;

struct Reader<'a> {
    trees: &'a BTreeMap<&'a str, Value>,
    runs: Vec<Run>,
    called: BTreeSet<&'a str>,
    steps_read: usize,
}

pub fn runs(files: &BTreeMap<&str, &str>) -> Vec<Run> {
    let own = files.iter().filter(|(path, _)| PATHS.is_match(path));
    let trees: BTreeMap<_, _> =
        own.filter_map(|(path, text)| Some((*path, formats::tree(path, text)?))).collect();
    let (started, callable): (Vec<_>, Vec<_>) =
        trees.iter().partition(|(_, tree)| !events(&tree["on"]).is_empty());
    let mut reader = Reader { trees: &trees, runs: Vec::new(), called: BTreeSet::new(), steps_read: 0 };
    for (path, tree) in started {
        reader.file(tree, &Context { events: events(&tree["on"]), ..Context::of_file(path) });
    }
    // Other repositories may call these, or a person may start them.
    for (path, tree) in callable {
        if !reader.called.contains(path) {
            reader.file(tree, &Context::of_file(path));
        }
    }
    reader.runs
}

/// The events on which the workflow starts by itself. A schedule counts only if no change starts it.
fn events(on: &Value) -> BTreeMap<String, Filter> {
    let listed = items(on).iter().filter_map(|event| Some((event.as_str()?, &Value::Null)));
    let mut events = BTreeMap::new();
    for (event, settings) in listed.chain(fields(on)) {
        let mut filter = Filter::default();
        let (tags, others): (Vec<_>, Vec<_>) = fields(settings).partition(|(key, _)| key.starts_with("tags"));
        others.iter().for_each(|(key, value)| filter.add(key, value));
        if event == "pull_request" && settings["types"].is_null() {
            filter.add("types", &["opened", "synchronize", "reopened"].as_slice().into());
        }
        let is_for_tags = !tags.is_empty() && !others.iter().any(|(key, _)| key.starts_with("branches"));
        events.insert(if is_for_tags { "tags" } else { event }.to_owned(), filter);
    }
    let is_for_changes = CHANGE_EVENTS.iter().any(|event| events.contains_key(*event));
    events.retain(|event, _| {
        CHANGE_EVENTS.contains(&&**event) || !is_for_changes && !event.starts_with("workflow_")
    });
    events
}

impl Reader<'_> {
    fn file(&mut self, tree: &Value, context: &Context) {
        let mut context = context.clone();
        context.set_variables(&tree["env"]);
        note_secrets(&mut context, &tree["env"]);
        for step in items(&tree["runs"]["steps"]) {
            self.step(step, &Value::Null, tree, &context);
        }
        for (_, job) in fields(&tree["jobs"]) {
            let mut context = context.clone();
            note_settings(&mut context, job);
            // A job is skipped when one that it needs is.
            for needed in items(&job["needs"]) {
                context.add_condition("if", &tree["jobs"][written(needed)]["if"]);
            }
            ["container", "services"].iter().for_each(|key| note_secrets(&mut context, &job[key]));
            let runners = with_matrix(&written(&job["runs-on"]), job);
            if runners.iter().all(|runner| runner.to_lowercase().contains("windows")) {
                context.caveats.insert("it runs only on Windows".to_owned());
            }
            if let Some(workflow) = job["uses"].as_str() {
                let purpose = Purpose::of_name(name_of(workflow));
                self.call(workflow, purpose, job, &context);
            }
            items(&job["steps"]).iter().for_each(|step| self.step(step, job, tree, &context));
        }
    }

    fn step(&mut self, step: &Value, job: &Value, workflow: &Value, context: &Context) {
        static SUDO: Pattern = pattern(r"(?m)^[^#]*\bsudo\s");
        self.steps_read += 1;
        if self.steps_read > MAX_STEPS {
            return;
        }
        let mut context = context.clone();
        note_settings(&mut context, step);
        if let Some(action) = step["uses"].as_str() {
            let purpose = match Purpose::of_title(action.split('@').next().unwrap_or_default()) {
                Purpose::Unclear if CHECK_ACTIONS.is_match(action) => Purpose::Check,
                purpose @ (Purpose::Check | Purpose::Build | Purpose::Unclear | Purpose::Other) => purpose,
            };
            return self.call(action, purpose, step, &context);
        }
        let setting = |key: &str| {
            let places = [&step[key], &job["defaults"]["run"][key], &workflow["defaults"]["run"][key]];
            places.into_iter().find_map(Value::as_str).unwrap_or_default()
        };
        let script = written(&step["run"]);
        context.enter(setting("working-directory"));
        note_secrets(&mut context, &step["run"]);
        note_expressions(&mut context, &format!("{script} {}", step["env"]));
        if SUDO.is_match(&script) {
            context.caveats.insert("its step uses `sudo`".to_owned());
        }
        // GitHub adds `-e` unless the step spells out the shell's command line, and `pipefail` if it names bash.
        let shell = setting("shell");
        let goes_on = shell.contains("{0}") && !shell.contains(" -e");
        let on_failure = if goes_on { OnFailure::GoOn } else { OnFailure::Stop };
        let options = if shell == "bash" { "set -o pipefail\n" } else { "" };
        let purpose = Purpose::of_title(&written(&step["name"]));
        for script in with_matrix(&script, job) {
            let commands = shell::commands(&format!("{options}{script}"), on_failure);
            self.runs.extend(run::of_commands(&commands, purpose, &context));
        }
    }

    /// `caller` is the step or job that names `target` in its `uses`.
    fn call(&mut self, target: &str, purpose: Purpose, caller: &Value, context: &Context) {
        let mut context = context.clone();
        let place = follow("", target);
        let local = self.trees.iter().find(|(path, _)| **path == place || folder_of(path) == place);
        if let Some((path, tree)) = local.filter(|_| target.starts_with("./")) {
            self.called.insert(path);
            self.steps_read += 1;
            context.files.push((*path).to_owned());
            if context.files.len() <= MAX_CALL_DEPTH && self.steps_read <= MAX_STEPS {
                self.file(tree, &context);
            }
            return;
        }
        let mut words = Vec::new();
        for (key, value) in fields(&caller["with"]) {
            match key {
                "args" | "extra_args" | "options" | "command" | "src" => {
                    words.extend(shlex::Shlex::new(&written(value)));
                }
                "working-directory" => context.enter(&written(value)),
                _ if key.contains("version") || key.contains("token") => {}
                _ => words.push(format!("--{}={}", key.replace('_', "-"), written(value))),
            }
        }
        let name = target.split('@').next().unwrap_or_default();
        self.runs.push(Run::named(name, purpose, &words, &context));
    }
}

/// Takes in what a job and a step can both have.
fn note_settings(context: &mut Context, holder: &Value) {
    context.add_condition("if", &holder["if"]);
    context.add_switch("continue-on-error", &holder["continue-on-error"]);
    context.set_variables(&holder["env"]);
    note_secrets(context, &holder["env"]);
}

/// mission cannot run a step that needs a secret, so one that gains a secret drops out of the gate.
fn note_secrets(context: &mut Context, value: &Value) {
    static SECRET: Pattern = pattern(r"\$\{\{[^}]*\bsecrets\b");
    if SECRET.is_match(&written(value)) {
        context.caveats.insert("it needs a secret".to_owned());
    }
}

/// The same goes for an expression that only GitHub can fill in.
fn note_expressions(context: &mut Context, text: &str) {
    static EXPRESSION: Pattern = pattern(r"\$\{\{\s*([^{}]*?)\s*\}\}");
    static KNOWN: Pattern = pattern(r"^(matrix|env|inputs|secrets)\.[\w.-]+$");
    let mut expressions = EXPRESSION.captures_iter(text).map(|found| found.extract::<1>().1[0]);
    if expressions.any(|expression| !KNOWN.is_match(expression)) {
        context.caveats.insert(format!("its step has a {} that only GitHub can fill in", quoted("${{ }}")));
    }
}

/// The text once for each value of the first matrix key in it that is not a version.
fn with_matrix(text: &str, job: &Value) -> Vec<String> {
    const MAX_VALUES: usize = 16;
    static REFERENCE: Pattern = pattern(r"\$\{\{\s*matrix\.([\w.-]+)\s*\}\}");
    static VERSION: Pattern = pattern(r"\d\.\d|^\d+(\.x)?$|^(stable|beta|nightly)");
    let matrix = &job["strategy"]["matrix"];
    for (reference, [keys]) in REFERENCE.captures_iter(text).take(MAX_VALUES).map(|found| found.extract()) {
        let mut keys = keys.split('.');
        let first = keys.next().unwrap_or_default();
        let rows =
            items(&matrix[first]).iter().chain(items(&matrix["include"]).iter().map(|row| &row[first]));
        let values = rows.filter_map(|row| keys.clone().fold(row, |value, key| &value[key]).as_str());
        let values: BTreeSet<_> = values.filter(|value| value.len() < 400).take(MAX_VALUES).collect();
        let is_runner = text.trim() == reference;
        if !values.is_empty() && (is_runner || !values.iter().any(|value| VERSION.is_match(value))) {
            return values.into_iter().map(|value| text.replacen(reference, value, MAX_VALUES)).collect();
        }
    }
    vec![text.to_owned()]
}
