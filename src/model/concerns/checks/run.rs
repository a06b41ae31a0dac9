//! One command that a CI file or a script runs: which program, with what, and whether that is a check.

use super::{
    arguments::Arguments,
    context::Context,
    tools::{
        BUILD_NAMES, BUILDS, CHECK_MODES, CHECK_NAMES, CHECKS, FOLDER_OPTIONS, FORMATTERS, INSTALLS,
        OPTION_VARIABLES, OTHER_NAMES, PLUMBING, RUN_WORDS, SESSION_OPTIONS, SIDE_NAMES, TASK_RUNNERS,
        VAGUE_CHECK_NAMES, WRAPPERS,
    },
};
use crate::model::{
    concerns::{
        makefile::FIRST_RULE,
        shell::{self, Command, OnFailure},
    },
    paths::{follow, name_of},
    pattern::{Pattern, pattern},
    text,
};

/// A longer command is read only this far.
const MAX_WORDS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    pub program: Callee,
    /// The command's name, with its subcommand. It decides what the options mean.
    pub tool: String,
    pub arguments: Arguments,
    pub purpose: Purpose,
    pub context: Context,
    /// As the file has it.
    pub shown: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    /// One that `tools` lists, or a ready-made step or hook.
    Known(String),
    /// A package script, make rule or the like, by its name.
    Task(String),
    /// A script, by its path.
    File(String),
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// A test run, lint, format check or type check.
    Check,
    /// A check too, but its arguments mostly say what to make, and not how strictly.
    Build,
    Unclear,
    /// Such as installing, fixing or publishing.
    Other,
}

impl Purpose {
    /// Of a task or a script.
    pub fn of_name(name: &str) -> Self {
        match Self::of_title(name) {
            Self::Unclear if VAGUE_CHECK_NAMES.is_match(name) => Self::Check,
            Self::Unclear if BUILD_NAMES.is_match(name) => Self::Build,
            purpose @ (Self::Check | Self::Build | Self::Unclear | Self::Other) => purpose,
        }
    }

    /// Of a step in a CI file.
    pub fn of_title(title: &str) -> Self {
        if OTHER_NAMES.is_match(title) {
            Self::Other
        } else if CHECK_NAMES.is_match(title) {
            Self::Check
        } else if SIDE_NAMES.is_match(title) {
            Self::Other
        } else {
            Self::Unclear
        }
    }

    pub fn is_check(self) -> bool {
        matches!(self, Self::Check | Self::Build)
    }
}

impl Run {
    /// A ready-made step or hook.
    pub fn named(name: &str, purpose: Purpose, words: &[String], context: &Context) -> Self {
        let mut run = Self::new(Callee::Known(name.to_owned()), name, purpose, words, context);
        run.shown = name.to_owned();
        run
    }

    fn new(program: Callee, tool: &str, purpose: Purpose, words: &[String], context: &Context) -> Self {
        let mut arguments = Arguments::default();
        arguments.add(tool, &words[..words.len().min(MAX_WORDS)]);
        for (_, more) in context.variables.iter().filter(|(name, _)| OPTION_VARIABLES.is_match(name)) {
            arguments.add(tool, &Vec::from_iter(shlex::Shlex::new(more).take(MAX_WORDS)));
        }
        let context = context.clone();
        Self { program, tool: tool.to_owned(), arguments, purpose, context, shown: String::new() }
    }

    /// Why this run of the same program is a weaker check than `old`, if it is.
    pub fn shortfall(&self, old: &Self) -> Option<String> {
        let names_paths =
            old.purpose != Purpose::Build || old.arguments.operands.iter().any(|path| path.ends_with("..."));
        let has_paths = names_paths && !matches!(old.program, Callee::Unknown(_));
        self.context
            .shortfall(&old.context)
            .or_else(|| self.arguments.shortfall_of_options(&old.arguments, &self.tool))
            .or_else(|| self.arguments.shortfall_of_operands(&old.arguments).filter(|_| has_paths))
    }
}

/// The runs of a step or task. If its name says that it checks and no command in it is a known check, then
/// each unknown command counts as one.
pub fn of_commands(commands: &[Command], purpose: Purpose, context: &Context) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut context = context.clone();
    for command in commands {
        if command.words[0] == "export" {
            set_variables(&mut context, &command.words);
        }
        runs.extend(of_command(command, &context));
    }
    if purpose.is_check() {
        presume(&mut runs, purpose);
    }
    runs
}

pub fn of_script(script: &str, purpose: Purpose, context: &Context) -> Vec<Run> {
    of_commands(&shell::commands(script, OnFailure::Stop), purpose, context)
}

pub fn presume(runs: &mut [Run], purpose: Purpose) {
    if !runs.iter().any(|run| run.purpose <= purpose) {
        runs.iter_mut().filter(|run| run.purpose == Purpose::Unclear).for_each(|run| run.purpose = purpose);
    }
}

/// Several, if it names several tasks. None for plumbing, such as `echo` or `cd`.
pub fn of_command(command: &Command, context: &Context) -> Vec<Run> {
    static SUBSTITUTION: Pattern = pattern(r"\$\((?:shell )?([^()]+)\)");
    let words = &command.words[..command.words.len().min(MAX_WORDS)];
    let mut context = context.clone();
    context.enter(&command.folder);
    context.caveats.extend(command.caveats.iter().cloned());
    set_variables(&mut context, words);
    let own = words.iter().skip_while(|word| shell::is_assignment(word));
    // A word such as `+nightly` picks the version of the tool.
    let own: Vec<_> = own.filter(|word| !word.starts_with('+')).cloned().collect();
    let mut runs = identify(&own, &context);
    let shown = words.join(" ");
    // A formatter is often asked for its list of files, as in `test -z "$(gofmt -l .)"`.
    for inner in SUBSTITUTION.captures_iter(&shown).take(3) {
        let words: Vec<_> = inner[1].split_whitespace().take(MAX_WORDS).map(str::to_owned).collect();
        runs.extend(known_tool(&words, &context).filter(|run| run.purpose == Purpose::Check));
    }
    runs.iter_mut().for_each(|run| run.shown = text::start(&shown, 400).to_owned());
    runs
}

fn set_variables(context: &mut Context, words: &[String]) {
    for (name, value) in words.iter().filter_map(|word| word.split_once('=')) {
        context.set_variable(name, value);
    }
}

fn identify(words: &[String], context: &Context) -> Vec<Run> {
    static SCRIPT: Pattern = pattern(r"^[\w./-]*(/[\w-]+|\.(sh|bash|py|rb|[cm]?[jt]s))$");
    let Some(first) = words.first() else { return Vec::new() };
    let is_wrapped = WRAPPERS.is_match(program_name(first));
    let installs = words.iter().position(|word| INSTALLS.is_match(word));
    let reach = if is_wrapped { installs.unwrap_or(words.len()) } else { 1 };
    let starts = || (0..reach).map(|start| &words[start..]);
    if let Some(run) = starts().find_map(|words| known_tool(words, context)) {
        return sessions(run);
    }
    if let Some(words) = starts().rfind(|words| TASK_RUNNERS.is_match(program_name(&words[0]))) {
        return tasks(words, context);
    }
    if let Some([path, rest @ ..]) = starts().find(|words| SCRIPT.is_match(&words[0])) {
        let program = Callee::File(follow(&context.folder, path));
        return vec![Run::new(program, name_of(path), Purpose::of_name(name_of(path)), rest, context)];
    }
    if PLUMBING.is_match(first) && !is_wrapped || is_wrapped && installs.is_some() {
        return Vec::new();
    }
    vec![Run::new(Callee::Unknown(first.clone()), first, Purpose::Unclear, &words[1..], context)]
}

/// Without its folder and version.
fn program_name(word: &str) -> &str {
    let name = name_of(word);
    name.split_once(['@', '=']).map_or(name, |(name, _)| name)
}

fn known_tool(words: &[String], context: &Context) -> Option<Run> {
    let start =
        [program_name(words.first()?)].into_iter().chain(words[1..].iter().take(2).map(String::as_str));
    let start = start.collect::<Vec<_>>().join(" ");
    let is_checking = words.iter().any(|word| CHECK_MODES.is_match(word));
    let formatting = if is_checking { Purpose::Check } else { Purpose::Other };
    let kinds = [(&FORMATTERS, formatting), (&CHECKS, Purpose::Check), (&BUILDS, Purpose::Build)];
    let (tool, purpose) =
        kinds.into_iter().find_map(|(tools, purpose)| Some((tools.find(&start)?, purpose)))?;
    let rest = words.get(tool.as_str().split_whitespace().count()..).unwrap_or_default();
    let tool = tool.as_str().trim().replace("ruff check", "ruff");
    let is_query =
        rest.first().is_some_and(|word| ["--version", "version", "install", "--init"].contains(&&**word));
    let purpose = if is_query { Purpose::Other } else { purpose };
    Some(Run::new(Callee::Known(tool.clone()), &tool, purpose, rest, context))
}

/// A run of tox or nox that names its sessions is a run of each.
fn sessions(mut run: Run) -> Vec<Run> {
    let is_session = |(name, _): &(String, String)| SESSION_OPTIONS.is_match(&format!("{} {name}", run.tool));
    let named: Vec<_> = run.arguments.options.extract_if(.., is_session).collect();
    if named.is_empty() {
        return vec![run];
    }
    named.into_iter().map(|(_, name)| task_call(&run, &name)).collect()
}

fn task_call(runner: &Run, name: &str) -> Run {
    /// Sessions such as `py312` or `3.13` run the tests with one version of Python.
    static VERSIONED: Pattern = pattern(r"^(py(py)?[\d.]*|[\d.]+|\$.*)$");
    let is_session = ["tox", "nox"].contains(&&*runner.tool);
    let (name, purpose) = match name {
        _ if is_session && VERSIONED.is_match(name) => ("py", Purpose::Check),
        "install" if runner.tool.starts_with("mvn") => (name, Purpose::Check),
        FIRST_RULE => (name, Purpose::Build),
        _ => (name, Purpose::of_name(name)),
    };
    Run { program: Callee::Task(name.to_owned()), purpose, ..runner.clone() }
}

fn tasks(words: &[String], context: &Context) -> Vec<Run> {
    let tool = program_name(&words[0]);
    let mut runner = Run::new(Callee::Task(String::new()), tool, Purpose::Unclear, &words[1..], context);
    for (_, folder) in runner.arguments.options.extract_if(.., |(name, _)| FOLDER_OPTIONS.is_match(name)) {
        runner.context.enter(&folder);
    }
    let mut names = std::mem::take(&mut runner.arguments.operands);
    names.retain(|word| !RUN_WORDS.is_match(word));
    if names.len() > 2 && names[0] == "workspace" {
        runner.arguments.options.insert(("--filter".to_owned(), names[1].clone()));
        names.drain(..2);
    }
    let runs_one_task = TASK_RUNNERS.captures(tool).is_some_and(|found| found.name("one").is_some());
    if runs_one_task {
        // `npm ci` installs.
        if names.is_empty() || names[0] == "ci" && !words.iter().any(|word| word == "run") {
            return Vec::new();
        }
        runner.arguments.operands = names.split_off(1);
    } else {
        runner.arguments.operands = names.extract_if(.., |word| word.contains('=')).collect();
    }
    if names.is_empty() {
        names.push(FIRST_RULE.to_owned());
    }
    names.iter().map(|name| task_call(&runner, name)).collect()
}
