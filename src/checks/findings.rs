//! What a command was found to do, and whether that makes it a check.

use std::collections::BTreeSet;

use crate::{
    model::{
        CheckKind,
        gate::{CiInstall, check::ProjectId},
        paths, text,
    },
    toolchain::{Project, Projects},
};

#[derive(Clone, Default)]
pub struct Findings {
    /// The checks and preparations that it runs.
    pub runs: Vec<ToolRun>,
    /// The projects whose dependencies it needs.
    pub projects: BTreeSet<ProjectId>,
    pub installs: Vec<CiInstall>,
    /// Every program that it looks for on PATH.
    pub programs: BTreeSet<String>,
    /// Those without which it cannot even start.
    pub first_programs: Vec<String>,
    /// Why it must not run.
    pub objection: Option<String>,
    /// It names a script or rule that does not exist.
    pub is_undefined: bool,
    /// The first command in it that nothing is known of.
    pub unknown: Option<String>,
    pub makes_files: bool,
    /// It migrates or fills the database of its CI job.
    pub changes_database: bool,
    /// It writes tracked files.
    pub rewrites: bool,
    /// A linter in it mends what it finds.
    pub fixes: bool,
    /// It reads what an earlier command has measured.
    pub reports: bool,
    /// It compares the files with the commit's.
    pub compares: bool,
}

#[derive(Clone)]
pub struct ToolRun {
    pub kind: CheckKind,
    pub projects: Vec<ProjectId>,
    /// `None` if a project's packages provide it.
    pub program: Option<String>,
    /// Its language is known. Otherwise its projects are only those of its folder.
    pub is_recognised: bool,
}

impl Findings {
    pub fn object(&mut self, reason: String) {
        self.objection.get_or_insert(reason);
    }

    pub fn undefined(&mut self, what: String) {
        self.is_undefined |= self.objection.is_none();
        self.object(format!("there is no {what}"));
    }

    pub fn unknown(&mut self, command: &str) {
        self.unknown.get_or_insert_with(|| text::one_line(command, 60));
    }

    pub fn note_program(&mut self, program: &str, is_first: bool) {
        let program =
            if program.trim_start_matches("./").starts_with("vendor/bin/") { "php" } else { program };
        if !program.contains(['/', '$']) {
            self.programs.insert(program.to_owned());
            self.first_programs.extend(is_first.then(|| program.to_owned()));
        }
    }

    /// Notes that a tool runs in `dir`, on these paths, and returns the projects that it works on.
    pub fn uses(
        &mut self,
        all: &Projects,
        dir: &str,
        ecosystem: Option<&str>,
        paths: &[String],
    ) -> Vec<ProjectId> {
        let mut used: Vec<Project> = match ecosystem {
            None => all.nearest(dir),
            Some(ecosystem) => {
                let named: Vec<_> = paths.iter().filter_map(|path| all.around(path, ecosystem)).collect();
                let is_below = |project: &&Project| {
                    project.ecosystem().name == ecosystem && paths::within(dir, &project.dir).is_some()
                };
                match all.around(dir, ecosystem) {
                    _ if !named.is_empty() => named,
                    Some(own) => vec![own],
                    None => all.all.iter().filter(is_below).cloned().collect(),
                }
            }
        };
        if used.is_empty() {
            used = all.nearest(dir);
        }
        self.projects.extend(used.iter().map(Project::installer));
        // A tool that runs at the root of a workspace finds the files of its members.
        used.iter().flat_map(|root| all.with_members(&root.id())).collect()
    }

    /// The weightiest kind of check that it runs.
    pub fn kind(&self) -> Option<CheckKind> {
        let of_tools = self.runs.iter().map(|run| run.kind).max();
        let is_drift_check = self.compares && (self.rewrites || of_tools.is_some());
        let of_files = (self.makes_files && !self.rewrites).then_some(CheckKind::Prepare);
        of_tools.max(is_drift_check.then_some(CheckKind::Lint)).or(of_files)
    }

    /// Why it is not run, though it does something.
    pub fn refusal(&self) -> Option<String> {
        let unknown = self.unknown.as_ref().map(|command| format!("`{command}` is not known to be a check"));
        let checks_nothing = match self.kind() {
            None if self.rewrites => Some("it rewrites files, and checks nothing"),
            None | Some(CheckKind::Prepare) if self.reports => {
                Some("it reports on what another step has measured")
            }
            _ => None,
        };
        self.objection.clone().or(unknown).or(checks_nothing.map(str::to_owned))
    }
}
