//! Learns each test's result from its runner, and tells runners to run only some tests. Each runner has a file here.
//!
//! A check may reach its runner through any script. So we never edit its command, and work through its variables and
//! through stand-ins on its PATH. This runs in the guard, and all of it blocks.

mod cargo;
mod go;
mod javascript;
mod junit;
mod node;
mod printed;
mod pytest;
#[cfg(test)]
mod tests;
mod unittest;

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

pub use self::printed::Printed;
use crate::{
    model::{
        Env, Script, TestId, TestReport,
        gate::test_report::Runner,
        pattern::{Pattern, pattern},
        text,
    },
    system::{files::delete_folder, home::own_dir, process},
};

const MAX_REPORT: u64 = 256 << 20;
/// The file that `MISSION_JUNIT` names.
const OFFERED: &str = "junit.xml";

/// What a check's runners are asked for.
#[derive(Clone, Serialize, Deserialize)]
pub enum Asking {
    /// They run exactly as in CI.
    Nothing,
    Report,
    /// A report on these tests alone.
    Only(Vec<TestId>),
}

/// What has been learnt of one check's tests.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub report: Option<TestReport>,
    /// The output names one of our files, as an error about it would.
    pub complains_of_us: bool,
    /// A runner has written the report that we asked for, and no test has failed.
    pub has_clean_answer: bool,
}

/// The reports of one check.
pub struct Reports {
    /// The check may write there.
    folder: PathBuf,
    slot: PathBuf,
}

/// Stands in for a program on PATH, and changes its arguments where they start a runner.
struct StandIn {
    program: &'static str,
    /// A pattern of the shell's `case`, for the arguments with a space on each side.
    when: &'static str,
    /// Shell code that sets the new arguments.
    rewrite: String,
}

impl Reports {
    pub fn new(folder: PathBuf, slot: PathBuf) -> Self {
        Self { folder, slot }
    }

    /// It holds all that exists only because we have asked.
    pub fn asked(&self) -> PathBuf {
        self.folder.join("asked")
    }

    /// `inherited` is the check's environment, and `own` the variables that are set on top of that.
    pub fn ask(&self, asking: &Asking, inherited: &mut Env, own: &mut Env) -> io::Result<()> {
        self.clear()?;
        own.set("MISSION_JUNIT", self.folder.join(OFFERED).display());
        let only = match asking {
            Asking::Nothing => return Ok(()),
            Asking::Report => &[][..],
            Asking::Only(tests) => tests,
        };
        let of = |runner| only.iter().filter(|test| test.runner == runner).collect::<Vec<_>>();
        let asked = self.asked();
        own_dir(&asked)?;
        let flags = [
            ("PYTEST_ADDOPTS", pytest::flags(&asked, &of(Runner::Pytest))),
            ("NODE_OPTIONS", javascript::install_hook(&asked, &of(Runner::Vitest), &of(Runner::Jest))?),
            ("GOFLAGS", go::flags(&of(Runner::Go))),
        ];
        for (name, added) in flags.into_iter().filter(|(_, added)| !added.is_empty()) {
            let given = own.get(name).or(inherited.get(name)).unwrap_or_default();
            own.set(name, text::joined([given, &added], " "));
        }
        let mut stand_ins = vec![cargo::stand_in(&of(Runner::Cargo)), go::stand_in()];
        stand_ins.extend(unittest::stand_ins(&of(Runner::Unittest)));
        stand_ins.extend(node::stand_in(&of(Runner::Node)));
        self.put_on_path(&stand_ins, inherited)
    }

    fn put_on_path(&self, stand_ins: &[StandIn], env: &mut Env) -> io::Result<()> {
        let bin = self.asked().join("bin");
        for StandIn { program, when, rewrite } in stand_ins {
            let Some(real) = process::find(program, env, &self.slot) else { continue };
            let real = text::shell_word(&real.to_string_lossy());
            // The tests themselves get the PATH that they would have had.
            let restore = r#"PATH=${PATH#"${0%/*}":}"#;
            let script = format!(
                "#!/bin/sh\ncase \" $* \" in {when})\n{restore}\n{rewrite}\nesac\nexec {real} \"$@\"\n"
            );
            own_dir(&bin)?;
            fs::write(bin.join(program), script)?;
            fs::set_permissions(bin.join(program), fs::Permissions::from_mode(0o700))?;
        }
        if bin.exists() {
            env.set("PATH", format!("{}:{}", bin.display(), env.get("PATH").unwrap_or_default()));
        }
        Ok(())
    }

    /// For a check that has ended. Its reports are deleted, as they may hold secrets.
    pub fn collect(&self, script: &Script, printed: Printed) -> io::Result<Findings> {
        let files = self.asked().read_dir().into_iter().flatten().flatten();
        let answers: Vec<_> = files.filter_map(|file| read(&file.path())).collect();
        let was_answered = !answers.is_empty() || printed.go.is_verbose;
        let named = pytest::own_report(&script.command).map(|path| self.slot.join(&script.dir).join(path));
        let projects_own = printed.pytest_report.or(named).and_then(|path| path.canonicalize().ok());
        let unasked = projects_own.into_iter().filter(|path| path.starts_with(&self.slot));
        // A check that writes its own report and answers ours too has named each failure twice.
        let unasked = unasked.chain([self.folder.join(OFFERED)]).filter_map(|path| read(&path));
        let mut reports = answers;
        if reports.iter().all(|report| report.failures.is_empty()) {
            reports.extend(unasked);
        }
        let mut report = reports.into_iter().chain(printed.report).reduce(TestReport::join);
        // A test has the same name in every slot.
        let root = format!("{}/", self.slot.display());
        for failure in report.iter_mut().flat_map(|report| &mut report.failures) {
            for text in [&mut failure.id.group, &mut failure.id.name, &mut failure.message] {
                *text = text.replace(&root, "");
            }
        }
        let names_a_failure = report.as_ref().is_some_and(|report| !report.failures.is_empty());
        self.clear()?;
        Ok(Findings {
            report,
            complains_of_us: printed.complains_of_us,
            has_clean_answer: was_answered && !names_a_failure,
        })
    }

    fn clear(&self) -> io::Result<()> {
        delete_folder(&self.folder)?;
        own_dir(&self.folder)
    }
}

/// Whether the command starts a runner that we know, and lets us see its output.
pub fn names_a_runner(command: &str) -> bool {
    static RUNNER: Pattern =
        pattern(r"\b(pytest|unittest|vitest|jest|(cargo|go) test|nextest|node --test)\b");
    RUNNER.is_match(command) && !command.contains('>')
}

/// `None` for a file that is missing, or is no whole report.
fn read(path: &Path) -> Option<TestReport> {
    let parse = match path.extension()?.to_str()? {
        "xml" => junit::parse,
        "jest" => javascript::parse_jest,
        _ => return None,
    };
    path.symlink_metadata().ok().filter(|facts| facts.is_file() && facts.len() <= MAX_REPORT)?;
    parse(&String::from_utf8_lossy(&fs::read(path).ok()?))
}
