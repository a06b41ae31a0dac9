//! `doctor --tests`: proves the train's gate in a cold slot. The tests must pass on the base, and
//! fail once its source files are broken on purpose.

use crate::model::Scope;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::Check;
use crate::{
    engine::{
        Caller, Engine,
        gate::Head,
        owners::test_runs::{Slot, TestSpec, log},
    },
    git::{EntryKind, Git, INCLUDE_FILE, TreeEntry},
    model::{
        CheckKind, CommitId, Error, Gate, Reason, Recipe, Result, RunResult, TestRunId,
        gate::check::{TESTS, with_needs},
        settings::{Checks, WrittenCheck},
        text,
        train::Verdict,
    },
    system::ports,
    toolchain,
};

const NAME: &str = "gate";
/// A syntax error in every language, and a failure in a shell script.
const BROKEN: &str = ")]} mission broke this file on purpose {[(\n";
const SHOWN_LINES: usize = 15;

/// What stays the same from one run of the proof to the next.
struct Proof<'a> {
    engine: &'a Engine,
    head: Head,
    slot: Slot,
    stop: &'a CancellationToken,
}

/// A run's result, and the end of its log.
struct Tested {
    result: RunResult,
    cause: Option<Error>,
    log: String,
}

impl Tested {
    fn is_green(&self) -> bool {
        self.result.verdict() == Some(Verdict::Green)
    }
}

/// It ends early, with its slot removed, if the caller leaves.
pub(super) async fn prove_gate(engine: &'static Engine, caller: Caller) -> Result<Check> {
    let stop = CancellationToken::new();
    let _stops_when_dropped = stop.clone().drop_guard();
    let proof = tokio::spawn(async move { prove_in_new_slot(engine, &caller, &stop).await });
    proof.await.map_err(|error| Reason::Internal.because(error))?
}

async fn prove_in_new_slot(engine: &Engine, caller: &Caller, stop: &CancellationToken) -> Result<Check> {
    let mut head = Head::read(engine, caller).await?;
    if head.gate.runnable().all(|check| check.kind.is_optional()) {
        let fix = "set `testCommand` in .mission.yaml";
        return Ok(Check::problem(NAME, "there is no test command to prove", fix));
    }
    head.recipe.retries = 0;
    let id = TestRunId::from_bits(fastrand::u64(..));
    if let Some(disk) = engine.state.world().machine.disk.as_ref().filter(|disk| disk.is_full) {
        return Ok(Check::problem(NAME, format!("it cannot be run, as {disk}"), "make room"));
    }
    let _loan = engine.state.lend_room(caller.job).await?;
    let turn = engine.test_runs.ask_for_turn(id, &head.repo, &head.recipe, head.git.env(), false).await?;
    if stop.run_until_cancelled(turn.come(drop)).await.is_none() {
        return Ok(Check::problem(NAME, "it was stopped", "run it again"));
    }
    let slot = engine.test_runs.take_cold_slot(&head.repo, &head.recipe).await?;
    let proof = Proof { engine, head, slot, stop };
    let check = proof.run().await;
    engine.test_runs.delete_slot(&proof.git(), &proof.head.repo, &proof.slot).await?;
    check
}

impl Proof<'_> {
    async fn run(&self) -> Result<Check> {
        let on_base = self.test(self.base(), &self.head.gate).await?;
        if !on_base.is_green() {
            return self.explain_red_base(on_base).await;
        }
        let entries = self.git().entries(self.base()).await?;
        let commands = [self.head.gate.commands(), self.head.recipe.setup.commands.clone()].concat();
        let sources: Vec<_> = entries.iter().filter(|entry| is_source(entry, &commands)).collect();
        if sources.is_empty() {
            let detail = "the tests pass in a cold slot, but no source files were found to break";
            let fix = "break a file in a job, and see that `mission land` ejects it";
            return Ok(Check::warning(NAME, detail, fix));
        }
        let scratch = self.engine.repositories.scratch(&self.head.repo).await?;
        let broken = self.git().overwrite(self.base(), &sources, BROKEN, &scratch).await?;
        let on_broken = self.test(&broken, &self.head.gate).await?;
        let sources = text::count(sources.len(), "source file");
        Ok(match on_broken.result.verdict() {
            Some(Verdict::Red) => {
                Check::ok(NAME, format!("green in a cold slot, and red with {sources} broken"))
            }
            Some(Verdict::Green) => Check::problem(
                NAME,
                format!("the command does not test this tree: it still passes with {sources} broken"),
                match self.with_build_step().await? {
                    Some(command) => format!("it may run old build output; try `testCommand: {command}`"),
                    None => "have it build and test the files in the folder that it runs in, and copy in no \
                             build output"
                        .to_owned(),
                },
            ),
            None => cannot_run(&on_broken),
        })
    }

    async fn explain_red_base(&self, tested: Tested) -> Result<Check> {
        let failure = match tested.result {
            RunResult::TimedOut => {
                return Ok(Check::problem(NAME, "the tests timed out in a cold slot", "raise `testTimeout`"));
            }
            RunResult::Failed | RunResult::SetupFailed => tested.result.complaint(),
            _ => return Ok(cannot_run(&tested)),
        };
        let detail =
            format!("the project needs set-up: {failure} on the base, in a cold slot\n{}", tested.log);
        Ok(Check::problem(NAME, detail, self.fix_for_red_base(&tested).await?))
    }

    /// The likeliest cause comes first. A build step is named only once it has been seen to help.
    async fn fix_for_red_base(&self, tested: &Tested) -> Result<String> {
        if tested.result == RunResult::SetupFailed {
            return Ok("mend `worktreeSetup.commands`".to_owned());
        }
        if let Some(command) = self.with_build_step().await? {
            let run = command.clone();
            let check = WrittenCheck { name: TESTS.to_owned(), run, dir: String::new(), paths: Vec::new() };
            let gate = self.gate_with(Checks::Written(vec![check])).await?;
            if self.test(self.base(), &gate).await?.is_green() {
                return Ok(format!("add the build step, with which they pass: `testCommand: {command}`"));
            }
        }
        let mut fixes = Vec::new();
        let mut missing = self.git().ignored_paths().await.unwrap_or_default();
        missing.retain(|path| !self.slot.path.join(path).exists() && !path.contains("cache"));
        if !missing.is_empty() {
            fixes.push(format!(
                "a slot lacks your checkout's {}; build what the tests need in `testCommand`, or list it in \
                 {INCLUDE_FILE}",
                text::list(&missing)
            ));
        }
        fixes.push("if they fail in your checkout too, mend them and commit".to_owned());
        Ok(fixes.join("\nor: "))
    }

    /// The tests behind the project's build, unless they have that already.
    async fn with_build_step(&self) -> Result<Option<String>> {
        let tests = self.head.gate.checks.iter().filter(|check| !check.kind.is_optional());
        let tests = text::joined(tests.map(|check| check.script.line_from_root()), " && ");
        let detected = self.gate_with(Checks::Detected { at_start: Vec::new() }).await?;
        let build = detected.checks.iter().find(|check| check.kind == CheckKind::Build);
        let build = build.map(|check| check.script.line_from_root());
        Ok(build.filter(|build| !tests.contains(build)).map(|build| format!("{build} && {tests}")))
    }

    async fn gate_with(&self, checks: Checks) -> Result<Gate> {
        let Head { repo, git, recipe, branch, .. } = &self.head;
        let recipe = Recipe { checks, ..recipe.clone() };
        Ok(self.engine.repositories.detect(git, repo, &recipe, self.base(), branch.as_ref()).await?.gate)
    }

    /// Only the tests are run: a linter fails on a broken file whatever code the tests import. These runs are no
    /// verdicts of the train's, so nothing is recorded.
    async fn test(&self, commit: &CommitId, gate: &Gate) -> Result<Tested> {
        let scratch = self.engine.repositories.scratch(&self.head.repo).await?;
        let world = self.engine.state.world();
        // The train takes its ports from the other end.
        let port = world.free_test_ports(ports::is_held).nth_back(self.slot.number);
        let spec = TestSpec {
            id: TestRunId::from_bits(fastrand::u64(..)),
            repo: &self.head.repo,
            commit,
            tip: self.base(),
            gate,
            checks: &with_needs(&gate.checks, |check| !check.kind.is_optional()),
            scope: &Scope::Whole,
            only_guides: false,
            may_restart: false,
            history: &self.engine.test_runs.history(&self.head.repo, &self.head.tip, gate).await?,
            recipe: &self.head.recipe,
            env: self.head.git.env(),
            slot: &self.slot,
            port: port.ok_or_else(|| Reason::TooManyJobs.because("every port for tests is taken"))?,
            log: scratch.path().join("log"),
            stop: self.stop,
            on_progress: &|_| {},
        };
        let outcome = self.engine.test_runs.test_commit(&spec).await;
        let log = text::tail(&log::tail(&spec.log).await, SHOWN_LINES);
        Ok(Tested { result: outcome.result, cause: outcome.cause, log })
    }

    fn git(&self) -> Git {
        Git::of(&self.head.repo, self.head.git.env())
    }

    fn base(&self) -> &CommitId {
        &self.head.tip.commit
    }
}

fn cannot_run(tested: &Tested) -> Check {
    let unknown = || Reason::BadConfig.because(format!("the tests could not be run\n{}", tested.log));
    Check::failed(NAME, tested.cause.clone().unwrap_or_else(unknown), "check `train.wrap`")
}

/// Whether the file is code under test. Breaking a test or a tool's config would turn any run red,
/// even one that takes the code from elsewhere.
fn is_source(entry: &TreeEntry, commands: &[String]) -> bool {
    let path = entry.path.to_string_lossy();
    let is_named = commands.iter().any(|command| command.contains(&*path));
    let is_file = matches!(entry.kind, EntryKind::File | EntryKind::Executable);
    is_file && !is_named && looks_like_source(&entry.path)
}

fn looks_like_source(path: &Path) -> bool {
    const OTHER_FOLDERS: &[&str] = &[
        "test",
        "tests",
        "testing",
        "spec",
        "specs",
        "__tests__",
        "e2e",
        "benches",
        "examples",
        "scripts",
        "docs",
        "dist",
        "build",
        "vendor",
    ];
    const OTHER_WORDS: &[&str] = &["test", "tests", "spec", "conftest"];
    const OTHER_FILES: &[&str] = &["setup.py", "noxfile.py", "hatch_build.py", "build.rs", "gulpfile.js"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let mut extensions =
        toolchain::ecosystems().flat_map(|ecosystem| ecosystem.sources).chain(toolchain::OTHER_SOURCES);
    let mut folders = path.parent().into_iter().flatten().map(|folder| folder.to_string_lossy());
    extensions.any(|known| *known == extension)
        && !folders.any(|folder| folder.starts_with('.') || OTHER_FOLDERS.contains(&&*folder))
        && !name.split(['.', '_', '-']).any(|word| OTHER_WORDS.contains(&word))
        && !name.starts_with('.')
        && !name.contains(".config.")
        && !OTHER_FILES.contains(&&*name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_code_under_test_is_broken() {
        for source in ["src/lib.rs", "app/config.py", "index.js", "pkg/contest.go", "lib/a.c"] {
            assert!(looks_like_source(Path::new(source)), "{source}");
        }
        for other in [
            "tests/a.py",
            "test_a.py",
            "a_test.go",
            "src/a.spec.ts",
            "test.js",
            "conftest.py",
            "setup.py",
            "vitest.config.ts",
            ".eslintrc.js",
            "dist/index.js",
            "README.md",
        ] {
            assert!(!looks_like_source(Path::new(other)), "{other}");
        }
    }
}
