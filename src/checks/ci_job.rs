//! Takes the checks out of one job of CI, whichever system's file it comes from.

use std::collections::BTreeSet;

use super::{
    collect::{Collector, FoundCheck},
    findings::Findings,
    inspect::{ShellState, inspect, inspect_script},
    names, services,
    shell::{self, Statement},
    words,
};
use crate::{
    model::{
        CheckKind, Script,
        gate::{CiInstall, check::Shell, paths::PathFilter},
        pattern::{Pattern, pattern},
        services::{Preset, Service},
        text,
    },
    toolchain::Toolchain,
};

/// After one of these, a test may need a server or files that we do not provide.
static SETS_A_STAGE: Pattern =
    pattern(r"docker(.compose\b.* up| run)|playwright install|download-artifact|a nightly toolchain");

/// A statement that fails if git finds changed files.
static ASKS_FOR_CHANGES: Pattern =
    pattern(r"(?s)\$\(git (status|diff).*exit 1|^(test|\[+) -z .*\$\(git (status|diff)");

static MAKES_A_LOGIN: Pattern = pattern(r"(?i)\bcreate ?(db|user|role|database)\b");

pub struct CiJob {
    pub steps: Vec<CiStep>,
    /// The containers that run beside it.
    pub services: Vec<Service>,
}

#[derive(Default)]
pub struct CiStep {
    /// The file, the job and the step.
    pub source: String,
    /// What it runs, in a few words.
    pub name: String,
    /// What its author calls it. It may be empty.
    pub title: String,
    /// As far as it could be read.
    pub script: Script,
    /// Why it cannot be run, whatever its commands are.
    pub refusal: Option<SkipReason>,
    /// The variables that CI would set to something that is not known.
    pub unknown_variables: BTreeSet<String>,
    pub takes: Takes,
}

impl CiStep {
    /// Stands for a part of CI that has no script of which anything is known.
    pub fn refused(source: &str, name: &str, refusal: SkipReason) -> Self {
        Self { source: source.to_owned(), name: name.to_owned(), refusal: Some(refusal), ..Self::default() }
    }
}

/// Which of a step's checks are wanted. Several rows of a matrix may run the step.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Takes {
    #[default]
    All,
    AllButTests,
    Nothing,
}

#[derive(Clone)]
pub enum SkipReason {
    Secret(String),
    /// We cannot tell what it does, and it may be a check.
    Unreadable(String),
    /// It is no check that a pull request must pass.
    NoCheck(String),
}

pub fn add_checks(collector: &mut Collector, mut job: CiJob, paths: &[PathFilter]) {
    let services = services::take_in(
        collector,
        &mut job.services,
        job.steps.iter_mut().map(|step| &mut step.script.env),
    );
    let steps = job.steps;
    let mut reader = JobReader {
        collector,
        services,
        paths,
        earlier: Vec::new(),
        rewrites: Vec::new(),
        installs: Vec::new(),
        stage: None,
        has_checks: false,
    };
    steps.iter().for_each(|step| reader.step(step));
    if reader.has_checks {
        let known = &mut reader.collector.gate.installs;
        reader.installs.retain(|install| !known.contains(install));
        known.append(&mut reader.installs);
    }
}

struct JobReader<'a, 'b> {
    collector: &'a mut Collector<'b>,
    paths: &'a [PathFilter],
    /// Those that stand for its containers.
    services: Vec<Service>,
    /// The builds and preparations so far, which each later check needs.
    earlier: Vec<FoundCheck>,
    /// The commands so far that rewrite sources, which a later `git diff --exit-code` turns into a check.
    rewrites: Vec<Script>,
    installs: Vec<CiInstall>,
    /// A step that was left out, and that later tests depend on.
    stage: Option<String>,
    has_checks: bool,
}

/// What the earlier statements of a step have done to its shell.
#[derive(Default)]
struct StepState {
    place: ShellState,
    shell: Shell,
    /// The assignments, which are repeated before each later command.
    preamble: Vec<String>,
    unknown_variables: BTreeSet<String>,
    /// The folders that `pushd` and `cd` have left.
    left: Vec<String>,
    /// Why none of the remaining statements can be run.
    lost: Option<String>,
}

impl JobReader<'_, '_> {
    fn step(&mut self, step: &CiStep) {
        if let Some(refusal) = &step.refusal {
            return self.refuse_step(step, refusal);
        }
        let statements = match shell::parse(&step.script.command) {
            Ok(statements) => statements,
            Err(cause) => {
                let refusal = SkipReason::Unreadable(format!("its script cannot be read: {cause}"));
                return self.refuse_step(step, &refusal);
            }
        };
        let mut state = StepState {
            place: ShellState::new(&step.script.dir, &step.script.env),
            shell: step.script.shell,
            unknown_variables: step.unknown_variables.clone(),
            ..StepState::default()
        };
        state.place.has_own_database =
            self.services.iter().any(|service| service.preset() == Some(Preset::Postgres));
        for statement in &statements {
            if !self.changes_shell(statement, &mut state) {
                self.statement(step, statement, &state);
            }
        }
    }

    fn refuse_step(&mut self, step: &CiStep, refusal: &SkipReason) {
        let findings = inspect_script(self.collector.projects, &step.script);
        let command = &step.script.command;
        let (reason, counts) = match refusal {
            SkipReason::Secret(reason) => {
                self.collector.note_secret(&step.script);
                (reason, is_check(&findings))
            }
            SkipReason::Unreadable(reason) => {
                if command.is_empty() || command.starts_with("${{") {
                    self.collector.may_miss_anything();
                }
                self.note_unread(step, &findings);
                (reason, is_check(&findings) || command.is_empty())
            }
            SkipReason::NoCheck(reason) => (reason, false),
        };
        if SETS_A_STAGE.is_match(&step.name) {
            self.stage = Some(step.name.clone());
        }
        self.collector.leave_out(&step.name, &step.source, reason, counts);
    }

    /// Notes the kinds of check that a skipped step may have run, so that `convention` adds its own.
    fn note_unread(&mut self, step: &CiStep, findings: &Findings) {
        let unread = &mut self.collector.unread;
        unread.extend(findings.runs.iter().map(|run| run.kind));
        if findings.unknown.is_some() && findings.objection.is_none() || findings.is_undefined {
            unread.extend(names::kind_of(&step.script.command));
            unread.extend(names::kind_of(&step.title));
        }
    }

    /// Follows a statement that only changes the folder, the variables or the shell's options.
    fn changes_shell(&self, statement: &Statement, state: &mut StepState) -> bool {
        let Some(shell::Part::Call(call)) = statement.parts.last() else { return false };
        let is_alone = statement.parts.len() == 1 || statement.text.ends_with("|| exit 1");
        let call = match &statement.parts[0] {
            shell::Part::Call(first) if statement.text.starts_with("cd ") => first,
            _ => call,
        };
        let operand = call.words.get(1).map(|word| state.place.expand(word)).unwrap_or_default();
        match words::program(&call.words) {
            "cd" | "pushd" | "popd" if is_alone => {
                let goes_back = operand == "-" || call.words[0] == "popd";
                let to = if goes_back {
                    state.left.pop()
                } else {
                    state.place.resolve(&operand).filter(|_| !operand.is_empty())
                };
                state.left.extend((!goes_back).then(|| state.place.dir.clone()));
                match to {
                    Some(dir) => state.place.dir = dir,
                    None => {
                        state.lost =
                            Some(format!("it follows `{}`, which leaves the project", statement.text))
                    }
                }
            }
            "set" if is_alone => {
                if statement.text.contains("pipefail") {
                    state.shell = Shell::StrictBash;
                }
            }
            // The slot's own virtualenv is active already.
            "source" | "." if operand.ends_with("/activate") => {}
            "" | "export"
                if statement.text.split(' ').take(2).any(|word| word.contains('='))
                    && call.writes.is_empty() =>
            {
                let findings = inspect(self.collector.projects, statement, &state.place);
                let is_known = findings.refusal().is_none() && state.unknown_in(&statement.text).is_none();
                let assigned = call.assignments.iter().map(|(name, value)| (name.as_str(), value.as_str()));
                for (name, value) in assigned.chain(words::assignments(&call.words)) {
                    state.place.assign(name, value);
                    state.unknown_variables.extend((!is_known).then(|| name.to_owned()));
                }
                state.preamble.extend(is_known.then(|| statement.text.clone()));
                // `OUT=$(gofmt -l .)` is a check whose verdict a later statement gives.
                if is_check(&findings) {
                    state.lost = Some("its verdict depends on several statements".to_owned());
                    return false;
                }
            }
            _ => return false,
        }
        true
    }

    fn statement(&mut self, step: &CiStep, statement: &Statement, state: &StepState) {
        let findings = inspect(self.collector.projects, statement, &state.place);
        let command = text::joined(state.preamble.iter().chain([&statement.text]), "\n");
        let mut script =
            Script { dir: state.place.dir.clone(), command, shell: state.shell, ..step.script.clone() };
        let mut kind = findings.kind();
        // Our Postgres starts with the users and databases that the job's variables name.
        if findings.changes_database && MAKES_A_LOGIN.is_match(&statement.text) {
            script.command += " || true";
        }
        // Several jobs may make the same folder, each with other variables.
        if findings.runs.is_empty()
            && findings.installs.is_empty()
            && !findings.compares
            && !script.command.contains('$')
        {
            script.env.clear();
        }
        if findings.objection.is_none() && findings.unknown.is_none() {
            if findings.rewrites && kind.is_none()
                || kind == Some(CheckKind::Prepare) && !findings.runs.is_empty()
            {
                self.rewrites.push(script.clone());
            } else if (findings.compares || ASKS_FOR_CHANGES.is_match(&statement.text))
                && kind.is_none()
                && !self.rewrites.is_empty()
            {
                let other_steps = &mut self.collector.gate.other_steps;
                other_steps.retain(|other| self.rewrites.iter().all(|one| one.command != other.name));
                let lines = self.rewrites.drain(..).chain([script.clone()]).map(|one| one.line_from_root());
                script = Script { dir: String::new(), command: text::joined(lines, " && "), ..script };
                let findings = inspect_script(self.collector.projects, &script);
                return self.propose(step, CheckKind::Lint, findings, script);
            }
        }
        if findings.objection.is_none() && kind.is_none() && self.takes_installs(&findings, state) {
            kind = Some(CheckKind::Prepare);
        }
        if statement.is_in_background || SETS_A_STAGE.is_match(&statement.text) {
            self.stage = Some(statement.text.clone());
        }
        let doubt = || self.doubt(statement, kind?, findings.fixes, state);
        if let Some(reason) = findings.refusal().or_else(doubt) {
            let is_check = is_check(&findings) && !statement.may_fail;
            if !statement.may_fail {
                self.note_unread(step, &findings);
            }
            if findings.is_undefined {
                self.collector.broken_steps.insert(step.source.clone());
            }
            if step.takes != Takes::Nothing {
                self.collector.leave_out(&statement.text, &step.source, &reason, is_check);
            }
        } else if let Some(kind) = kind {
            self.propose(step, kind, findings, script);
        }
    }

    /// A slot runs each project's own install, in CI's way. Returns whether this is another, which later checks need.
    fn takes_installs(&mut self, findings: &Findings, state: &StepState) -> bool {
        let projects = self.collector.projects;
        let mut is_another = false;
        for install in &findings.installs {
            let ecosystem = Toolchain::named(install.toolchain).map_or("", |row| row.ecosystem.name);
            let project = projects.around(&install.dir, ecosystem);
            let has_file = |name| projects.sources.tree.file_at(&install.dir, name).is_some();
            let names_missing_file =
                install.arguments.windows(2).any(|pair| pair[0] == "-r" && !has_file(&pair[1]));
            let is_known = install.arguments.iter().all(|word| !word.contains('$')) && state.lost.is_none();
            if is_known && !names_missing_file {
                self.installs.push(install.clone());
            }
            is_another |= install.toolchain != "pip"
                && ecosystem == "python"
                && project.is_some_and(|project| project.toolchain.name.ends_with("pip"));
        }
        is_another
    }

    /// Why a statement that is a check, or prepares one, is not taken after all.
    fn doubt(
        &self,
        statement: &Statement,
        kind: CheckKind,
        fixes: bool,
        state: &StepState,
    ) -> Option<String> {
        let dir = &state.place.dir;
        Some(match () {
            () if statement.may_fail => "CI lets it fail".to_owned(),
            () if fixes && statement.text.ends_with("fix") => "it mends what it finds".to_owned(),
            () if statement.is_in_background => "it runs in the background".to_owned(),
            () if statement.text.contains("<<") => "it has a here-document".to_owned(),
            () if let Some(name) = state.unknown_in(&statement.text) => {
                format!("only CI knows the value of ${name}")
            }
            () if self.earlier.is_empty() && self.collector.projects.sources.tree.lacks_folder(dir) => {
                format!("the repository has no folder {dir}")
            }
            () if kind == CheckKind::Test
                && let Some(stage) = &self.stage =>
            {
                format!("it needs `{}`", text::one_line(stage, 60))
            }
            () => return state.lost.clone(),
        })
    }

    fn propose(&mut self, step: &CiStep, kind: CheckKind, findings: Findings, script: Script) {
        let proposal = FoundCheck { kind, script, source: step.source.clone(), findings };
        let is_taken = match step.takes {
            Takes::All => kind != CheckKind::Prepare,
            Takes::AllButTests => kind != CheckKind::Prepare && kind < CheckKind::Build,
            Takes::Nothing => false,
        };
        if is_taken {
            let mut needs = Vec::new();
            for one in self.earlier.iter().chain([&proposal]) {
                let key = self.collector.add(one, &needs.clone(), self.paths);
                if one.kind == CheckKind::Test || one.findings.changes_database {
                    services::note_need(&mut self.collector.gate, key, &self.services);
                }
                needs.extend(key);
            }
            self.has_checks = true;
        }
        if kind.makes_files() {
            self.earlier.push(proposal);
        }
    }
}

impl StepState {
    /// A variable in the code that has a value in CI, and would have none here.
    fn unknown_in(&self, code: &str) -> Option<String> {
        static VARIABLE: Pattern = pattern(r"\$\{?(\w+)");
        let is_unknown = |name: &String| {
            let is_cis_own = name.starts_with("GITHUB_") || name.starts_with("RUNNER_");
            self.unknown_variables.contains(name) || is_cis_own && !self.place.variables.contains_key(name)
        };
        VARIABLE.captures_iter(code).map(|found| found[1].to_owned()).find(is_unknown)
    }
}

fn is_check(findings: &Findings) -> bool {
    findings.runs.iter().any(|run| run.kind != CheckKind::Prepare)
}
