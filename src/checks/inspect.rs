//! Finds out what a command would do, by looking through the scripts and rules that it runs.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    findings::{Findings, ToolRun},
    forbidden, names,
    runners::{self, Body, Task},
    shell::{self, Call, Part, Statement},
    tools::{self, Role},
    words::{self, Arguments},
    wrappers,
};
use crate::{
    model::{
        CheckKind, Script,
        concerns::shell::has_shell_shebang,
        gate::CiInstall,
        paths,
        pattern::{Pattern, pattern},
        text,
    },
    toolchain::Projects,
};

const MAX_DEPTH: usize = 16;
const MAX_CALLS: usize = 5000;
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "source", "."];

/// Where a command runs.
#[derive(Clone, Default)]
pub struct ShellState {
    pub dir: String,
    pub variables: BTreeMap<String, String>,
    /// A run has a Postgres of its own, so a command may change that.
    pub has_own_database: bool,
    /// The ecosystem whose packages are within its reach.
    provider: Option<&'static str>,
    depth: usize,
}

impl ShellState {
    pub fn new(dir: &str, variables: &BTreeMap<String, String>) -> Self {
        Self { dir: dir.to_owned(), variables: variables.clone(), ..Self::default() }
    }

    /// The word with the variables that are known filled in.
    pub fn expand(&self, word: &str) -> String {
        static VARIABLE: Pattern = pattern(r"\$\{(\w+)(?::?-([^}]*))?\}");
        let value = |found: &regex::Captures| {
            let known = self.variables.get(&found[1]).map(String::as_str);
            text::start(known.or(found.get(2).map(|default| default.as_str())).unwrap_or(&found[0]), 4096)
                .to_owned()
        };
        VARIABLE.replace_all(word, value).into_owned()
    }

    pub fn assign(&mut self, name: &str, value: &str) {
        self.variables.insert(name.to_owned(), self.expand(value));
    }

    /// The folder that a word names. Without one that is known, the current folder.
    fn folder(&self, word: Option<&str>) -> String {
        word.and_then(|word| self.resolve(word)).unwrap_or(self.dir.clone())
    }

    /// The path in the repository that a word names. `None` if it leads elsewhere, or is not known.
    pub fn resolve(&self, word: &str) -> Option<String> {
        match word.strip_prefix(Script::ROOT) {
            Some(rest) => paths::resolve("", rest.trim_start_matches('/')),
            None => paths::resolve(&self.dir, word),
        }
        .filter(|path| !path.contains('$'))
    }
}

pub fn inspect(projects: &Projects, statement: &Statement, place: &ShellState) -> Findings {
    let mut inspector =
        Inspector { projects, found: Findings::default(), entered: BTreeSet::new(), calls: 0 };
    inspector.parts(&statement.parts, &mut place.clone());
    inspector.found
}

/// The same for a whole script.
pub fn inspect_script(projects: &Projects, script: &Script) -> Findings {
    let mut inspector =
        Inspector { projects, found: Findings::default(), entered: BTreeSet::new(), calls: 0 };
    inspector.script(&script.command, &mut ShellState::new(&script.dir, &script.env));
    inspector.found
}

struct Inspector<'a> {
    projects: &'a Projects<'a>,
    found: Findings,
    /// Each task is read once, so tasks that call each other cause no endless loop.
    entered: BTreeSet<Task>,
    calls: usize,
}

impl Inspector<'_> {
    fn script(&mut self, code: &str, place: &mut ShellState) {
        match shell::parse(code) {
            Ok(statements) => statements.iter().for_each(|statement| self.parts(&statement.parts, place)),
            Err(cause) => self.found.object(format!("it runs shell code that cannot be read: {cause}")),
        }
    }

    fn parts(&mut self, parts: &[Part], place: &mut ShellState) {
        for part in parts {
            match part {
                Part::Call(call) => self.call(call, place),
                Part::Subshell(inner) => self.parts(inner, &mut place.clone()),
            }
        }
    }

    fn call(&mut self, call: &Call, place: &mut ShellState) {
        for file in &call.writes {
            self.writes(&place.expand(file), place);
        }
        // A variable in the program's place may hold several words, or none.
        let mut words: Vec<_> = call.words.iter().map(|word| place.expand(word)).collect();
        if call.words.first().is_some_and(|first| first.starts_with('$')) {
            words = words.iter().flat_map(|word| word.split_whitespace()).map(str::to_owned).collect();
        }
        match words::program(&words) {
            "" if words.is_empty() => {
                call.assignments.iter().for_each(|(name, value)| place.assign(name, value))
            }
            "export" | "local" | "declare" | "readonly" => {
                words::assignments(&words).for_each(|(name, value)| place.assign(name, value));
            }
            "cd" | "pushd" => place.dir = place.folder(words.get(1).map(String::as_str)),
            "popd" => {}
            _ => self.command(&words, place),
        }
    }

    fn writes(&mut self, file: &str, place: &ShellState) {
        if forbidden::is_outside(&place.dir, file) {
            self.found.object(format!("it writes to {file}, outside the project"));
        } else if let Some(path) = place.resolve(file) {
            self.found.rewrites |= self.projects.sources.tree.has_file(&path);
            self.found.makes_files = true;
        }
    }

    fn command(&mut self, words: &[String], place: &ShellState) {
        self.calls += 1;
        if self.calls > MAX_CALLS || place.depth > MAX_DEPTH {
            return self.found.object("it runs too many scripts to look through".to_owned());
        }
        let line = words::line(words);
        // A variable that is not known is most likely named after its program, as `$SUDO` is.
        let named = line.strip_prefix("${").map(|rest| rest.replacen('}', "", 1).to_lowercase());
        let deed = forbidden::in_command(named.as_ref().unwrap_or(&line));
        if deed == Some(forbidden::CHANGES_A_DATABASE) && place.has_own_database {
            self.found.changes_database = true;
            self.found.note_program(&words[0], place.depth == 0 && place.provider.is_none());
            let projects = self.found.uses(self.projects, &place.dir, None, &[]);
            let run = ToolRun { kind: CheckKind::Prepare, projects, program: None, is_recognised: true };
            return self.found.runs.push(run);
        }
        if let Some(deed) = deed {
            let subject =
                if place.depth == 0 { "it".to_owned() } else { format!("`{}`", text::one_line(&line, 60)) };
            return self.found.object(format!("{subject} {deed}"));
        }
        self.found.note_program(&words[0], place.depth == 0 && place.provider.is_none());
        let role = tools::role_of(&line);
        if role.is_none_or(|(role, _)| role == Role::Harmless)
            && let Some(wrapped) = wrappers::unwrap(words)
        {
            let dir = place.folder(wrapped.folder);
            self.found.uses(self.projects, &dir, wrapped.provides, &[]);
            let inner = ShellState { dir, provider: wrapped.provides.or(place.provider), ..place.clone() };
            return self.command(wrapped.words, &inner);
        }
        if let Some(at) = words.iter().position(|word| word == "-exec" || word == "-execdir")
            && at + 1 < words.len()
        {
            return self.command(&words[at + 1..], place);
        }
        match role {
            Some((role, ecosystem)) if !self.is_own_script(words, place) => {
                self.tool(words, role, ecosystem, place)
            }
            _ => match runners::expand(self.projects, words, &place.dir) {
                Some(Ok(tasks)) => tasks.into_iter().for_each(|task| self.task(task, place)),
                Some(Err(what)) if place.depth == 0 => self.found.undefined(what),
                Some(Err(_)) | None => self.other(words, place),
            },
        }
    }

    /// A script of the project may share its name with a tool, as `scripts/test` does.
    fn is_own_script(&self, words: &[String], place: &ShellState) -> bool {
        let is_tools_launcher = ["gradlew", "mvnw", "configure"].contains(&words::program(words));
        let path = place.resolve(&words[0]).filter(|_| words[0].contains('/') && !is_tools_launcher);
        path.and_then(|path| self.projects.sources.tree.text(&path))
            .is_some_and(|code| has_shell_shebang(&code))
    }

    fn tool(&mut self, words: &[String], role: Role, ecosystem: Option<&'static str>, place: &ShellState) {
        let named = |word: &String| place.resolve(word.rsplit('=').next()?.trim_end_matches("..."));
        let paths = words[1..].iter().filter_map(named);
        let tree = self.projects.sources.tree;
        let paths: Vec<_> = paths.filter(|path| tree.has_file(path) || tree.has_folder(path)).collect();
        match role {
            Role::Harmless if words::program(words) == "tee" || words.contains(&"-delete".to_owned()) => {
                Arguments::read(&words[1..], "").operands.iter().for_each(|file| self.writes(file, place));
            }
            Role::Harmless => {}
            Role::Rewrites => self.found.rewrites = true,
            Role::Reports => self.found.reports = true,
            Role::Compares => self.found.compares = true,
            Role::Installs(toolchain) => self.install(words, toolchain, place),
            Role::Check(CheckKind::Prepare) if ecosystem.is_none() => {
                let mut files = Arguments::read(&words[1..], "-m").operands;
                if ["cp", "ln"].contains(&words::program(words)) {
                    files = Vec::from_iter(files.pop());
                }
                let changes_no_text = ["chmod", "touch"].contains(&words::program(words));
                let rewrites = self.found.rewrites;
                files.iter().for_each(|file| self.writes(file, place));
                self.found.rewrites &= rewrites || !changes_no_text;
                self.found.makes_files = true;
            }
            Role::Check(kind) => {
                const FIXING: [&str; 4] = ["--fix", "--write", "--fix-unsafely", "--autocorrect"];
                self.found.fixes |= words.iter().any(|word| FIXING.contains(&word.as_str()));
                let projects = self.found.uses(self.projects, &place.dir, ecosystem, &paths);
                let program = (place.provider.is_none() && !words[0].contains('/')).then(|| words[0].clone());
                let run = ToolRun { kind, projects, program, is_recognised: true };
                // A build by TypeScript's compiler checks the types too.
                if kind == CheckKind::Build && words[0].ends_with("tsc") {
                    self.found.runs.push(ToolRun { kind: CheckKind::Types, ..run.clone() });
                }
                self.found.runs.push(run);
            }
        }
    }

    fn install(&mut self, words: &[String], toolchain: &'static str, place: &ShellState) {
        const FOLDER_FLAGS: &str = "--prefix --dir -C --cwd --directory --project";
        let dir = place.folder(Arguments::read(&words[1..], FOLDER_FLAGS).value(FOLDER_FLAGS));
        let after_verb =
            words.iter().skip_while(|word| !["install", "sync", "ci", "i"].contains(&word.as_str())).skip(1);
        let arguments: Vec<_> = after_verb.filter(|word| *word != "--system").cloned().collect();
        // pip writes into whichever environment is active, and only pip's own projects have it in the slot.
        let has_own_pip =
            self.projects.around(&dir, "python").is_some_and(|project| project.toolchain.name == "pip");
        if words::program(words) == "pip" && place.depth > 0 && !has_own_pip {
            return self.found.object("`pip install` would write to your own Python".to_owned());
        }
        self.found.installs.push(CiInstall { dir, toolchain, arguments });
    }

    /// A script file, inline code, or a program that nothing is known of.
    fn other(&mut self, words: &[String], place: &ShellState) {
        let program = words::program(words);
        let is_shell = SHELLS.contains(&program) || words[0] == ".";
        let ecosystem = match program {
            "node" | "tsx" | "ts-node" | "bun" => Some("node"),
            "ruby" => Some("ruby"),
            "php" => Some("php"),
            _ => None,
        };
        let is_interpreter = ecosystem.is_some() || program == "perl";
        let arguments = Arguments::read_until(&words[1..], "-o -r --require --import --loader -d", 0);
        let is_interpreted = is_shell || is_interpreter || program == "python";
        let run = if is_interpreted { arguments.rest } else { words };
        let is_inline = is_interpreted && arguments.has("-c -ec -lc -euc -e");
        if let Some(code) = run.first().filter(|code| is_inline && !is_file_name(code)) {
            let body = if is_shell { Body::Shell(vec![code.clone()]) } else { Body::Foreign(code.clone()) };
            return self.task(Task::new("", &place.dir, None, body), place);
        }
        if program == "eval" {
            let mut inner = ShellState { depth: place.depth + 1, ..place.clone() };
            return self.script(&words[1..].join(" "), &mut inner);
        }
        if is_interpreter && tools::role_of(&words::line(run)).is_some_and(|(role, _)| role != Role::Harmless)
        {
            return self.command(run, place);
        }
        // A script finds its neighbours by a path that it computes.
        let file = run.first().map(|word| word.rsplit_once("}/").map_or(word.as_str(), |(_, rest)| rest));
        let file = file.filter(|file| is_interpreted || is_file_name(file));
        let ecosystem = ecosystem.or(place.provider);
        let Some((path, code)) = file.and_then(|file| self.find_script(file, place)) else {
            self.found.uses(self.projects, &place.dir, ecosystem, &[]);
            let line = words::line(words);
            if run.iter().take(2).any(|word| !word.starts_with('-') && names::ships(word)) {
                return self.refuse_by_name(&text::one_line(&line, 60));
            }
            return self.found.unknown(&line);
        };
        let body =
            if is_shell || has_shell_shebang(&code) { Body::Shell(vec![code]) } else { Body::Foreign(code) };
        let stem = paths::name_of(&path).split('.').next().unwrap_or_default();
        // A flag such as `--check` or a verb such as `test` tells more than the file's name alone.
        let name = text::joined([stem].into_iter().chain(run.get(1).map(String::as_str)), " ");
        self.task(Task::new(&name, &place.dir, ecosystem, body), place);
    }

    fn refuse_by_name(&mut self, name: &str) {
        self.found.object(format!("`{name}` publishes or deploys, by its name"));
    }

    /// The script's path and text. One that is too large to read has no text.
    fn find_script(&mut self, file: &str, place: &ShellState) -> Option<(String, String)> {
        let tree = self.projects.sources.tree;
        let named = place.resolve(file).filter(|path| tree.has_file(path));
        let ending = format!("/{file}");
        let elsewhere = || tree.files_in("").find(|path| path.ends_with(&ending) && path.ends_with(".sh"));
        let path = named.or_else(|| elsewhere().map(str::to_owned))?;
        let code = tree.text(&path);
        if code.is_none() {
            self.found.object(format!("{path} is too large to look through"));
        }
        Some((path, code.as_deref().unwrap_or_default().to_owned()))
    }

    /// If the task's name says that it is a check, the unknown commands in it count as part of that check.
    fn task(&mut self, task: Task, place: &ShellState) {
        if names::ships(&task.name) {
            return self.refuse_by_name(&task.name);
        }
        if !self.entered.insert(task.clone()) {
            return;
        }
        let kind = names::kind_of(&task.name);
        let outer_unknown = self.found.unknown.take();
        let (runs_before, rewrote_before) = (self.found.runs.len(), self.found.rewrites);
        let provider = task.ecosystem.or(place.provider);
        let inner = ShellState { dir: task.dir.clone(), provider, depth: place.depth + 1, ..place.clone() };
        let is_test_file = task.name.starts_with("test_");
        match &task.body {
            Body::Shell(scripts) => scripts.iter().for_each(|code| self.script(code, &mut inner.clone())),
            // A test may well hold such words as data.
            Body::Foreign(code) => match forbidden::in_source(code).filter(|_| !is_test_file) {
                Some(command) => self.found.object(format!("it runs `{command}`")),
                None if task.name.is_empty() => self.found.unknown(code),
                None => self.found.unknown(&task.name),
            },
        }
        if task.ecosystem.is_some() {
            self.found.uses(self.projects, &task.dir, task.ecosystem, &[]);
        }
        let own_runs = &self.found.runs[runs_before..];
        let only_rewrites =
            own_runs.is_empty() && self.found.rewrites && !rewrote_before && kind != Some(CheckKind::Test);
        let is_explained =
            self.found.unknown.is_none() && (!own_runs.is_empty() || only_rewrites || self.found.reports);
        if let Some(kind) = kind.filter(|kind| !is_explained && own_runs.iter().all(|run| run.kind != *kind))
        {
            let projects = self.found.uses(self.projects, &task.dir, task.ecosystem, &[]);
            let is_recognised = task.ecosystem.is_some();
            self.found.runs.push(ToolRun { kind, projects, program: None, is_recognised });
        }
        let own_unknown = self.found.unknown.take().filter(|_| kind.is_none());
        self.found.unknown = outer_unknown.or(own_unknown);
    }
}

fn is_file_name(word: &str) -> bool {
    word.contains(['/', '.']) && !word.contains([' ', '('])
}
