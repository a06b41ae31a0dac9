//! The named tasks of a project: package scripts, make rules, sessions of tox and nox, and shell scripts.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    context::Context,
    pipelines,
    run::{self, Callee, Purpose, Run},
};
use crate::model::{
    concerns::{
        makefile::{self, FIRST_RULE, Makefile},
        shell::{self, Command, MAY_FAIL, OnFailure},
        source::blocks,
    },
    formats::{self, fields, items, written},
    paths::{folder_of, name_of},
    pattern::{Pattern, pattern},
};

static MANIFESTS: Pattern =
    pattern(r"(^|/)((package|composer|deno)\.jsonc?|(pyproject|hatch|tox)\.toml|tox\.ini)$");
static TASKFILES: Pattern = pattern(r"(^|/)[tT]askfile(\.dist)?\.ya?ml$");
/// A file without an ending is a shell script if its first line says so.
static SHELL_SCRIPTS: Pattern = pattern(r"\.(sh|bash)$|(^|/)[a-z][\w-]*$");
/// Where manifests keep their scripts. `*` stands for any key.
const SCRIPT_TABLES: &[&str] = &[
    "scripts",
    "tasks",
    "tool.poe.tasks",
    "tool.pdm.scripts",
    "tool.taskipy.tasks",
    "tool.hatch.envs.*.scripts",
    "envs.*.scripts",
];

#[derive(Clone, PartialEq)]
pub struct Task {
    pub path: String,
    /// How a command names it.
    pub program: Callee,
    pub purpose: Purpose,
    pub runs: Vec<Run>,
}

pub fn may_be_in(path: &str) -> bool {
    let kinds = [&MANIFESTS, &TASKFILES, &SHELL_SCRIPTS, &makefile::PATHS];
    kinds.iter().any(|paths| paths.is_match(path)) || name_of(path) == "noxfile.py"
}

pub fn of_file(path: &str, text: &str) -> Vec<Task> {
    let context = Context { folder: folder_of(path).to_owned(), ..Context::of_file(path) };
    let named = if makefile::PATHS.is_match(path) {
        make_rules(text, context)
    } else if MANIFESTS.is_match(path) {
        let tree = formats::tree(path, text).unwrap_or_default();
        [scripts(&tree, &context), tox_sessions(&tree, &context)].concat()
    } else if TASKFILES.is_match(path) {
        taskfile(&formats::tree(path, text).unwrap_or_default(), context)
    } else if name_of(path) == "noxfile.py" {
        nox_sessions(text, &context)
    } else if SHELL_SCRIPTS.is_match(path) && shell::is_script(path, text) {
        // A script runs in the folder of its caller, which is usually the root.
        let purpose = Purpose::of_name(name_of(path));
        let runs = run::of_commands(&shell::commands_of_file(text), purpose, &Context::of_file(path));
        return vec![Task { path: path.to_owned(), program: Callee::File(path.to_owned()), purpose, runs }];
    } else {
        Vec::new()
    };
    let task = |(name, mut runs): (String, Vec<Run>)| {
        let purpose = Purpose::of_name(&name);
        if purpose.is_check() {
            run::presume(&mut runs, purpose);
        }
        Task { path: path.to_owned(), program: Callee::Task(name), purpose, runs }
    };
    named.into_iter().map(task).collect()
}

type Named = Vec<(String, Vec<Run>)>;

fn runs(commands: &[Command], context: &Context) -> Vec<Run> {
    run::of_commands(commands, Purpose::Unclear, context)
}

fn make_rules(text: &str, mut context: Context) -> Named {
    let makefile = Makefile::parse(text);
    let values = makefile.values();
    values.iter().for_each(|(name, value)| context.set_variable(name, value));
    if makefile.rules.iter().any(|(name, _)| name == ".IGNORE") {
        context.caveats.insert("the file has `.IGNORE`".to_owned());
    }
    let mut rules = BTreeMap::<String, Vec<Run>>::new();
    for (name, rule) in makefile.rules.iter().filter(|(name, _)| !name.starts_with('.')) {
        let commands = makefile::commands(&makefile::filled_in(rule, &values)).unwrap_or_default();
        rules.entry(name.clone()).or_default().extend(runs(&commands, &context));
    }
    if let Some(first) = makefile.first_rule() {
        let call = run::of_script(&format!("make {first}"), Purpose::Unclear, &context);
        rules.insert(FIRST_RULE.to_owned(), call);
    }
    rules.into_iter().collect()
}

fn scripts(manifest: &Value, context: &Context) -> Named {
    let mut named = Named::new();
    for keys in SCRIPT_TABLES {
        let tables = keys.split('.').fold(vec![manifest], |tables, key| {
            let children = tables.into_iter().flat_map(fields);
            children.filter(|(name, _)| key == "*" || *name == key).map(|(_, table)| table).collect()
        });
        for table in tables {
            for (name, script) in fields(table) {
                named.push((name.to_owned(), runs(&script_commands(script, table), context)));
            }
        }
    }
    named
}

/// A script is a command, a list of them, or a mapping that holds either. A command may name another of `table`.
fn script_commands(script: &Value, table: &Value) -> Vec<Command> {
    const BODIES: &[&str] = &["cmd", "command", "shell", "composite", "sequence", "ref"];
    let mut commands = Vec::new();
    for part in items(script) {
        let bodies = BODIES.iter().filter_map(|key| part.get(key));
        commands.extend(bodies.flat_map(|body| script_commands(body, table)));
        if let Some(line) = part.as_str() {
            let name = line.trim_start_matches('@');
            let is_call =
                table.get(name).is_some_and(|other| other != script) && (script.is_array() || name != line);
            commands.extend(line_commands(&if is_call { format!("task {name}") } else { line.to_owned() }));
        }
    }
    if ["ignore_fail", "keep_going"].iter().any(|key| !["", "false"].contains(&&*written(&script[key]))) {
        shell::add_caveat(&mut commands, MAY_FAIL);
    }
    commands
}

/// To tox and hatch, a `-` before a command means that it may fail.
pub fn line_commands(line: &str) -> Vec<Command> {
    let mut commands = shell::commands(line.trim_start_matches(['-', ' ']), OnFailure::GoOn);
    if line.trim_start().starts_with('-') {
        shell::add_caveat(&mut commands, MAY_FAIL);
    }
    commands
}

fn tox_sessions(manifest: &Value, context: &Context) -> Named {
    let root = if manifest["tool"]["tox"].is_object() { &manifest["tool"]["tox"] } else { manifest };
    let in_ini =
        fields(root).filter_map(|(section, session)| Some((section.strip_prefix("testenv:")?, session)));
    let bases = ["testenv", "env_run_base"].into_iter().filter_map(|key| Some(("py", root.get(key)?)));
    let mut named = Named::new();
    for (name, session) in bases.chain(in_ini).chain(fields(&root["env"])) {
        let mut context = context.clone();
        context.add_switch("ignore_outcome", &session["ignore_outcome"]);
        context.add_switch("platform", &session["platform"]);
        ["setenv", "set_env"].iter().for_each(|key| context.set_variables(&session[key]));
        // In TOML, a command is a list of words.
        let words = |command| formats::strings(command).join(" ");
        let lines =
            items(&session["commands"]).iter().map(words).collect::<Vec<_>>().join("\n").replace("\\\n", " ");
        named.push((name.to_owned(), runs(&Vec::from_iter(lines.lines().flat_map(line_commands)), &context)));
    }
    let lists = ["envlist", "env_list"].iter().flat_map(|key| [&root[key], &root["tox"][key]]);
    let listed = lists.map(written).collect::<Vec<_>>().join(",");
    named.extend(default_sessions("tox -e", listed.split([',', '\n']), context));
    named
}

fn nox_sessions(text: &str, context: &Context) -> Named {
    static FUNCTION: Pattern = pattern(r"^def (\w+)");
    static CALL: Pattern = pattern(r"\.run\(([^()]*)|\.skip\(|(?m:^    return\b)");
    static STRING: Pattern = pattern(r#""([^"\n]*)"|'([^'\n]*)'"#);
    static DEFAULTS: Pattern = pattern(r"options\.sessions\s*=\s*[\[(]([^\[\]()]*)");
    let strings = |code: &str| {
        Vec::from_iter(STRING.captures_iter(code).map(|found| found.extract::<1>().1[0].to_owned()))
    };
    let mut named = Named::new();
    for function in blocks(text, &FUNCTION) {
        let mut commands = Vec::new();
        for call in CALL.captures_iter(&function) {
            let Some(arguments) = call.get(1).map(|arguments| arguments.as_str()) else { break };
            let caveats =
                arguments.contains("success_codes").then(|| MAY_FAIL.to_owned()).into_iter().collect();
            commands.push(Command { words: strings(arguments), folder: String::new(), caveats });
        }
        commands.retain(|command| !command.words.is_empty());
        named.extend(FUNCTION.captures(&function).map(|head| (head[1].to_owned(), runs(&commands, context))));
    }
    let listed = DEFAULTS.captures(text).map(|found| strings(&found[1])).unwrap_or_default();
    named.extend(default_sessions("nox -s", listed.iter().map(String::as_str), context));
    named
}

/// The sessions that run when none is named, as one task. Those for versions of Python come and go.
fn default_sessions<'a>(
    runner: &str,
    names: impl Iterator<Item = &'a str>,
    context: &Context,
) -> Option<(String, Vec<Run>)> {
    let checks = names
        .map(str::trim)
        .filter(|name| Purpose::of_name(name).is_check() && !name.contains(char::is_numeric));
    let script: String = checks.map(|name| format!("{runner} {name}\n")).collect();
    (!script.is_empty())
        .then(|| ("the default sessions".to_owned(), run::of_script(&script, Purpose::Unclear, context)))
}

fn taskfile(tree: &Value, mut context: Context) -> Named {
    context.set_variables(&tree["env"]);
    let task = |(name, task): (&str, &Value)| {
        let key = if task.is_object() { "" } else { "cmds" };
        (name.to_owned(), pipelines::runs_of_step(key, task, &context))
    };
    fields(&tree["tasks"]).map(task).collect()
}

/// Whether the runner takes its tasks from this file.
pub fn is_run_by(runner: &str, path: &str) -> bool {
    match runner {
        "make" | "just" => makefile::PATHS.is_match(path),
        _ => !makefile::PATHS.is_match(path),
    }
}
