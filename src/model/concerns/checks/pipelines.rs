//! What the YAML files of the other CI systems and of hook managers run.
//!
//! They are alike enough for one reader: nested mappings, in which a few keys hold commands, and a few others
//! limit all that is beside and under them.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{
    context::{ANY_EVENT, Context, Filter},
    run::{self, Purpose, Run},
};
use crate::model::{
    formats::{self, fields, items, written},
    pattern::{Pattern, pattern},
};

pub static PATHS: Pattern = pattern(
    r"(?x) (^|/)( [\w.-]*\.gitlab-ci | \.gitlab/(ci/.+|[^/]+) | \.circleci/[^/]+ | \.?azure-pipelines([^/]*|/.+) | \.azure(devops)?/.+
    | \.travis | bitbucket-pipelines | \.buildkite/.+ | buildkite | \.drone | \.woodpecker(/[^/]+)? | \.cirrus | \.?appveyor
    | \.pre-commit-config | \.?lefthook(-local)? )\.ya?ml$",
);
static COMMANDS: Pattern = pattern(r"^((\w+_)?script|commands?|run|bash|pwsh|powershell|cmds?)$");
/// The failure of these commands does not fail their job.
static AFTERWARDS: Pattern = pattern(r"^after[_-]");
/// These name a ready-made step, or another file of steps.
static REFERENCES: Pattern = pattern(r"^(task|template|local|pipe)$");
static TITLES: &[&str] = &["name", "displayName", "label"];
static CONDITIONS: Pattern = pattern(r"^(if|rules|condition|unless|enabled|status|preconditions|platforms)$");
static SWITCHES: Pattern =
    pattern(r"^(allow_failures?|soft_fail|continueOnError|failure|skip|ignore_error|on-fail|exclude_tags)$");
static FILTERS: Pattern = pattern(
    r"^(only|except|when|branches|filters|trigger|pr|files|glob|exclude|(exclude_)?types(_or)?|if_changed|default_stages)$",
);
static VARIABLES: Pattern = pattern(r"^(env|environment|variables)$");
static FOLDERS: Pattern = pattern(r"^(working_directory|workingDirectory|root|dir)$");
/// What is under these runs only where something else names it.
static DEFINITIONS: Pattern =
    pattern(r"^(definitions|aliases|references|orbs|executors|parameters|services|cache)$");
const MAX_DEPTH: usize = 32;
const MAX_JOBS: usize = 1000;
const MAX_NODES: usize = 20_000;

struct Reader<'a> {
    root: &'a Value,
    runs: Vec<Run>,
    nodes_read: usize,
}

pub fn runs(path: &str, text: &str) -> Vec<Run> {
    let root = formats::tree(path, text).unwrap_or_default();
    let mut reader = Reader { root: &root, runs: Vec::new(), nodes_read: 0 };
    let mut context = Context::of_file(path);
    context.events.insert(ANY_EVENT.to_owned(), Filter::default());
    if path.contains("gitlab") {
        reader.gitlab(&context);
    } else if path.contains(".circleci/") && root["workflows"].is_object() {
        reader.circleci(&context);
    } else if path.contains("lefthook") {
        fields(&root).for_each(|(hook, tree)| reader.on_event(hook, tree, &context));
    } else if path.contains("bitbucket") {
        reader.bitbucket(&context);
    } else {
        reader.node("", &root, &context, 0);
    }
    reader.runs
}

/// The runs of a task of a Taskfile, which has the shape of a step.
pub fn runs_of_step(name: &str, step: &Value, context: &Context) -> Vec<Run> {
    let mut reader = Reader { root: &Value::Null, runs: Vec::new(), nodes_read: 0 };
    reader.node(name, step, context, 0);
    reader.runs
}

impl Reader<'_> {
    fn gitlab(&mut self, context: &Context) {
        let root = self.root;
        let mut context = context.clone();
        context.set_variables(&root["variables"]);
        context.add_condition("workflow", &root["workflow"]["rules"]);
        let bases: BTreeSet<_> =
            fields(root).flat_map(|(_, job)| items(&job["extends"])).map(written).collect();
        for (name, job) in fields(root).take(MAX_JOBS) {
            // A hidden job that others extend is read as a part of those.
            if name.starts_with('.') && bases.contains(name) {
                continue;
            }
            let mut context = context.clone();
            if name.starts_with('.') {
                context.caveats.insert("its job is hidden".to_owned());
            }
            match name {
                "include" => items(job).iter().for_each(|file| match file.as_str() {
                    Some(path) => self.reference(path, &Value::Null, &context),
                    None => self.node("", file, &context, 0),
                }),
                _ if job.is_object() => self.node(name, &self.with_bases(job, 0).into(), &context, 0),
                _ => self.node(name, job, &context, 0),
            }
        }
    }

    /// A GitLab job with what it takes from those that it `extends`.
    fn with_bases(&self, job: &Value, depth: usize) -> Map<String, Value> {
        let bases = items(&job["extends"]).iter().take(if depth < 3 { 3 } else { 0 });
        let inherited = bases.flat_map(|base| self.with_bases(&self.root[written(base)], depth + 1));
        inherited.chain(job.as_object().cloned().unwrap_or_default()).collect()
    }

    /// A job of CircleCI runs only where a workflow lists it.
    fn circleci(&mut self, context: &Context) {
        let root = self.root;
        for (_, workflow) in fields(&root["workflows"]) {
            let mut context = limited(context, workflow);
            context.add_switch("triggers", &workflow["triggers"]);
            for entry in items(&workflow["jobs"]) {
                let (name, settings) =
                    fields(entry).next().unwrap_or((entry.as_str().unwrap_or_default(), &Value::Null));
                let mut context = limited(&context, settings);
                context.add_switch("type", &settings["type"]);
                match root["jobs"].get(name) {
                    None | Some(Value::Null) => self.reference(name, &Value::Null, &context),
                    Some(job) => self.node(name, job, &context, 0),
                }
            }
        }
    }

    fn bitbucket(&mut self, context: &Context) {
        for (event, pipeline) in fields(&self.root["pipelines"]) {
            if pipeline.is_array() {
                self.on_event(event, pipeline, context);
            }
            fields(pipeline)
                .for_each(|(glob, steps)| self.on_event(&format!("{event} {glob}"), steps, context));
        }
    }

    fn on_event(&mut self, event: &str, tree: &Value, context: &Context) {
        let events = [(event.to_owned(), Filter::default())].into();
        self.node("", tree, &Context { events, ..context.clone() }, 0);
    }

    /// `key` is what the node stands under.
    fn node(&mut self, key: &str, node: &Value, context: &Context, depth: usize) {
        self.nodes_read += 1;
        if depth > MAX_DEPTH || self.nodes_read > MAX_NODES {
            return;
        }
        match node {
            Value::Array(nodes) => nodes.iter().for_each(|node| self.node(key, node, context, depth + 1)),
            Value::String(script) if COMMANDS.is_match(key) => self.script(script, "", context),
            Value::String(name) if key == "deps" => self.script(&format!("task {name}"), "", context),
            Value::String(name) if key == "steps" => {
                self.node("", &self.root["commands"][name], context, depth + 1)
            }
            Value::Object(_) => self.mapping(key, node, &limited(context, node), depth),
            Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
        }
    }

    fn mapping(&mut self, key: &str, mapping: &Value, context: &Context, depth: usize) {
        if key == "hooks" && mapping["id"].is_string() {
            return self.hook(mapping, context);
        }
        let title = TITLES.iter().find_map(|title| mapping[title].as_str()).unwrap_or(key);
        for (inner, value) in fields(mapping).filter(|(inner, _)| !DEFINITIONS.is_match(inner)) {
            let mut context = context.clone();
            if AFTERWARDS.is_match(inner) {
                context.caveats.insert(format!("it is in `{inner}`"));
            }
            let is_script = !value.is_null() && items(value).iter().all(Value::is_string);
            match value.as_str() {
                Some(name) if inner == "task" && ["cmds", "deps"].contains(&key) => {
                    self.script(&format!("task {name}"), "", &context)
                }
                Some(name) if REFERENCES.is_match(inner) => {
                    self.reference(name, &mapping["inputs"], &context)
                }
                // The items of a Taskfile's `cmds` each have a shell of their own.
                _ if is_script && COMMANDS.is_match(inner) && inner != "cmds" => {
                    self.script(&written(value), title, &context)
                }
                _ if key == "steps" && self.root["commands"][inner].is_object() => {
                    self.node(inner, &self.root["commands"][inner], &context, depth + 1);
                }
                _ => self.node(inner, value, &context, depth + 1),
            }
        }
    }

    fn script(&mut self, script: &str, title: &str, context: &Context) {
        self.runs.extend(run::of_script(script, Purpose::of_title(title), context));
    }

    fn reference(&mut self, name: &str, inputs: &Value, context: &Context) {
        let name = name.split(['@', ':']).next().unwrap_or_default();
        let name = format!("{name} {}", written(&inputs["command"]));
        self.runs.push(Run::named(name.trim(), Purpose::of_name(&name), &[], context));
    }

    /// A hook of pre-commit. It fails if it changes a file, so a formatter is a check here too.
    fn hook(&mut self, hook: &Value, context: &Context) {
        let mut context = context.clone();
        context.events.values_mut().for_each(|filter| filter.add("stages", &hook["stages"]));
        let mut words: Vec<_> = items(&hook["args"]).iter().map(written).collect();
        words.retain(|word| !["--fix", "--write"].contains(&&**word));
        let id = written(&hook["id"]).replace("ruff-check", "ruff");
        let Some(entry) = hook["entry"].as_str() else {
            return self.runs.push(Run::named(&id, Purpose::Check, &words, &context));
        };
        let mut runs = run::of_script(&format!("{entry} {}", words.join(" ")), Purpose::Check, &context);
        runs.iter_mut().for_each(|run| run.purpose = Purpose::Check);
        self.runs.extend(runs);
    }
}

/// The context of all that is in a mapping.
fn limited(context: &Context, mapping: &Value) -> Context {
    let mut context = context.clone();
    for (key, value) in fields(mapping) {
        let is_one_word = ["when", "trigger"].contains(&key) && value.is_string();
        if CONDITIONS.is_match(key) || is_one_word {
            context.add_condition(key, value);
        } else if SWITCHES.is_match(key) {
            context.add_switch(key, value);
        } else if FILTERS.is_match(key) {
            context.events.values_mut().for_each(|filter| filter.add(key, value));
        } else if VARIABLES.is_match(key) {
            context.set_variables(value);
            context.set_variables(&value["global"]);
        } else if FOLDERS.is_match(key) {
            context.enter(&written(value));
        } else if ["jobs", "matrix"].contains(&key) {
            context.add_switch("allow_failures", &value["allow_failures"]);
        }
    }
    context
}
