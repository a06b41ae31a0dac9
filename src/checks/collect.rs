//! Gathers a gate's checks, from CI and by convention, and keeps track of what they cover.

use std::{collections::BTreeSet, os::unix::fs::MetadataExt, path::PathBuf};

use strum::VariantArray;

use super::findings::Findings;
use crate::{
    model::{
        Check, CheckKind, Gate, Script,
        gate::{
            check::{CheckKey, LeftOut, ProjectId},
            paths::PathFilter,
        },
        id::stable_hash,
        paths,
        pattern::{Pattern, pattern},
        services::Service,
        text,
    },
    system::process,
    toolchain::{PYTHON, Projects},
};

const MAX_CHECKS: usize = 200;
const MAX_LEFT_OUT: usize = 200;
const MAX_NAME: usize = 60;
const SHELL_BUILTINS: &str = ". : [ break command continue echo eval exec exit false hash printf read return set shift \
    shopt source test time trap true type ulimit unset wait";
const PYTHON_MANIFESTS: &[&str] =
    &["*requirements*.txt", "*/*requirements*.txt", "requirements/*", "*.lock", "setup.py"];

/// A command that was found to be a check.
pub struct FoundCheck {
    pub kind: CheckKind,
    pub script: Script,
    pub source: String,
    pub findings: Findings,
}

/// Where the checks get their tools.
#[derive(Clone, Copy, PartialEq)]
pub enum ToolSupply {
    /// From PATH and the projects' own installs, where we can look for them.
    Visible,
    /// A wrapper or a set-up command may bring others, so none is known to be missing.
    Hidden,
}

pub struct Collector<'a> {
    pub projects: &'a Projects<'a>,
    supply: ToolSupply,
    /// The user's own `services`.
    pub written_services: Option<&'a [Service]>,
    /// The sources of CI's steps that name a script or rule which does not exist.
    pub broken_steps: BTreeSet<String>,
    pub gate: Gate,
    findings: Vec<Findings>,
    /// The kinds of check that CI may have, in steps that could not be taken.
    pub unread: BTreeSet<CheckKind>,
    /// The commands that CI runs with a secret. Convention must not bring them back.
    with_secrets: BTreeSet<(String, String)>,
}

/// `npm run test` and `npm test` are one command.
fn plain_form(dir: &str, line: &str) -> (String, String) {
    (dir.to_owned(), line.trim().replacen(" run ", " ", 1))
}

impl<'a> Collector<'a> {
    pub fn new(projects: &'a Projects<'a>, supply: ToolSupply) -> Self {
        Self {
            projects,
            supply,
            written_services: None,
            broken_steps: BTreeSet::new(),
            gate: Gate::default(),
            findings: Vec::new(),
            unread: BTreeSet::new(),
            with_secrets: BTreeSet::new(),
        }
    }

    pub fn note_secret(&mut self, script: &Script) {
        self.with_secrets.extend(script.command.lines().map(|line| plain_form(&script.dir, line)));
    }

    pub fn gets_secret(&self, script: &Script) -> bool {
        self.with_secrets.contains(&plain_form(&script.dir, &script.command))
    }

    /// A check that the gate has already is not added again, but runs for these paths too.
    pub fn add(
        &mut self,
        proposal: &FoundCheck,
        needs: &[CheckKey],
        paths: &[PathFilter],
    ) -> Option<CheckKey> {
        let FoundCheck { kind, script, source, findings } = proposal;
        if let Some(same) = self.gate.checks.iter_mut().find(|check| are_alike(&check.script, script)) {
            if same.paths.is_empty() || paths.is_empty() {
                same.paths.clear();
            } else {
                same.paths.extend(paths.iter().cloned());
            }
            return Some(same.key);
        }
        let name = self.free_name(script);
        if self.gate.checks.len() >= MAX_CHECKS {
            self.leave_out(&name, source, &format!("a gate has at most {MAX_CHECKS} checks"), true);
            return None;
        }
        let inherited =
            self.gate.checks.iter().filter(|check| needs.contains(&check.key)).flat_map(|check| &check.needs);
        let tests = findings.runs.iter().filter(|run| run.kind == CheckKind::Test);
        let check = Check {
            needs: inherited.chain(needs).copied().collect(),
            paths: paths.iter().cloned().collect(),
            projects: findings.projects.clone(),
            tested: tests.flat_map(|run| run.projects.iter().cloned()).collect(),
            ..Check::new(&name, *kind, source, script.clone())
        };
        self.findings.push(findings.clone());
        self.gate.checks.push(check);
        self.gate.checks.last().map(|check| check.key)
    }

    /// Notes a part of CI of which nothing is known.
    pub fn may_miss_anything(&mut self) {
        self.unread.extend(CheckKind::VARIANTS);
    }

    pub fn leave_out(&mut self, name: &str, source: &str, reason: &str, is_check: bool) {
        let list = if is_check { &mut self.gate.left_out } else { &mut self.gate.other_steps };
        let one = LeftOut {
            name: text::one_line(name, MAX_NAME),
            source: text::one_line(source, 200),
            reason: text::one_line(reason, 300),
        };
        if list.len() < MAX_LEFT_OUT
            && !list.iter().any(|other| other.name == one.name && other.reason == one.reason)
        {
            list.push(one);
        }
    }

    /// The folder and the command, without the flags that follow it.
    fn free_name(&self, script: &Script) -> String {
        static NOISE: Pattern = pattern(
            r"^((export )?\w+=\S* (&& )?)+|^(uv run|npx)( --(group|extra|with|python) \S+| -p \S+| -\S+)* ",
        );
        let last_line = script.command.lines().last().filter(|line| line.len() > 4);
        let command = text::one_line(last_line.unwrap_or(&script.command), 300);
        let command = NOISE.replace(&command, "");
        let short =
            command.split(" -").next().filter(|start| start.contains(' ') || !command.contains(" -m "));
        let named =
            |command: &str| text::one_line(&text::joined([script.dir.as_str(), command], ": "), MAX_NAME);
        let numbered = (2..).map(|number| format!("{} ({number})", named(&command)));
        let mut names = short.map(named).into_iter().chain([named(&command)]).chain(numbered);
        names.find(|name| self.gate.checks.iter().all(|check| check.name != *name)).unwrap_or_default()
    }

    /// Looks for each check's programs. Call it again when the installs may have changed.
    pub fn find_tools(&mut self) {
        for at in 0..self.gate.checks.len() {
            let (check, findings) = (&self.gate.checks[at], &self.findings[at]);
            let is_missing = |program: &&String| {
                self.supply == ToolSupply::Visible
                    && self.locate(check, program).is_none()
                    && !self.is_provided(check, program)
            };
            // A script may choose among tools, so it lacks one only if it lacks them all.
            let main_runs = findings.runs.iter().filter(|run| run.kind == check.kind);
            let mut main_tools = main_runs.map(|run| run.program.as_ref().filter(is_missing));
            let main_tool = main_tools.next().flatten().filter(|_| main_tools.all(|tool| tool.is_some()));
            let missing = findings.first_programs.iter().find(is_missing).or(main_tool).cloned();
            let files = findings.programs.iter().filter_map(|program| self.locate(check, program));
            let stamps: Vec<_> = files.filter_map(stamp).collect();
            let tools = stable_hash(format!("{stamps:?}").as_bytes());
            let check = &mut self.gate.checks[at];
            (check.missing_tool, check.tools) = (missing, tools);
        }
    }

    /// On PATH, or in a virtualenv of the checkout, whose programs a slot can use too.
    fn locate(&self, check: &Check, program: &str) -> Option<PathBuf> {
        let sources = self.projects.sources;
        let virtualenvs = PYTHON.dependency_folders.iter().map(|name| sources.checkout.join(name));
        let mut programs = virtualenvs.map(|folder| folder.join("bin").join(program));
        let is_python = check.projects.iter().any(|project| project.ecosystem == PYTHON.name);
        process::find(program, sources.env, sources.checkout)
            .or_else(|| programs.find(|path| is_python && path.exists()))
    }

    /// Whether the shell has it, or the slot's own virtualenv will.
    fn is_provided(&self, check: &Check, program: &str) -> bool {
        let in_virtualenv = |id: &ProjectId| {
            let Some(project) = self.projects.around(&id.dir, PYTHON.name) else { return false };
            let Some(install) = project.install(&self.gate.installs, program) else { return false };
            let manifests = PYTHON_MANIFESTS.iter().flat_map(|files| project.texts(files));
            let declared =
                ["project", "dependency-groups"].map(|key| project.value("pyproject.toml")[key].to_string());
            let mut texts = manifests.map(|text| text.to_string()).chain(declared).chain([install.command]);
            ["python", "pip"].contains(&program) || texts.any(|text| text.contains(program))
        };
        SHELL_BUILTINS.split_whitespace().any(|builtin| builtin == program)
            || check.projects.iter().filter(|id| id.ecosystem == PYTHON.name).any(in_virtualenv)
    }

    /// The checks that can be run, each with what it was found to do.
    fn usable(&self) -> impl Iterator<Item = (&Check, &Findings)> {
        self.gate.checks.iter().zip(&self.findings).filter(|(check, _)| check.missing_tool.is_none())
    }

    /// Whether a check of this kind is known to cover the project.
    pub fn covers(&self, project: &ProjectId, kind: CheckKind) -> bool {
        self.usable().any(|(check, findings)| {
            let mut runs =
                findings.runs.iter().filter(|run| run.kind == kind && run.projects.contains(project));
            // CI's word is taken for what its scripts test. A `make test` that we came upon may test anything.
            runs.any(|run| run.is_recognised || check.source.starts_with(".github"))
        })
    }

    /// Whether a check of this kind runs in the folder, or below it.
    pub fn has_check_in(&self, dir: &str, kind: CheckKind) -> bool {
        let mut here = self.usable().filter(|(check, _)| paths::within(dir, &check.script.dir).is_some());
        here.any(|(_, findings)| findings.runs.iter().any(|run| run.kind == kind))
    }
}

/// What changes when a program is installed anew.
fn stamp(program: PathBuf) -> Option<(u64, i64, PathBuf)> {
    let file = program.canonicalize().ok()?;
    file.metadata().ok().map(|facts| (facts.len(), facts.mtime(), file))
}

/// Whether two scripts differ only in what they print or measure.
fn are_alike(one: &Script, other: &Script) -> bool {
    static COSMETIC: Pattern =
        pattern(r" (-v+|-q|--verbose|--quiet|--(cov|color|durations)[\w-]*(=\S+)?|-cover\S*)\b");
    let essence = |script: &Script| {
        let mut env = script.env.clone();
        env.retain(|name, _| !name.contains("COLOR") && !name.ends_with("_VERSION") && name != "CI");
        (COSMETIC.replace_all(&script.command, "").replace(" run ", " "), env)
    };
    one.dir == other.dir && essence(one) == essence(other)
}
