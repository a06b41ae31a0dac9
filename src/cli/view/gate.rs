//! A gate's checks, and their results.

use console::style;

use super::{Table, block, commit, line, lines, paragraphs, section, sentence, time, titled};
use crate::proto::{CheckResult, Gate, LeftOut, TestReply, TestRun, Trial, check_outcome};

pub fn listing(gate: &Gate) -> String {
    let mut checks = Table::new(&["SOURCE", "DIR", "COMMAND"]);
    let has_folders = gate.checks.iter().any(|check| check.dir != ".");
    for check in &gate.checks {
        let dir = if has_folders { line(&check.dir) } else { String::new() };
        // The user's own checks share their file, and differ by name.
        let origin = if check.source == ".mission.yaml" { &check.name } else { &check.source };
        checks.row([short_source(origin), dir, line(&check.command)]);
    }
    let why = |one: &LeftOut| {
        let reason = style(format!("{}: {}", short_source(&one.source), line(&one.reason))).dim();
        format!("  {}\n    {reason}", line(&one.name))
    };
    let left_out = titled("Left out", lines(gate.left_out.iter().map(why)));
    paragraphs([checks.or("No checks. Set `checks` or `testCommand` in .mission.yaml."), left_out])
}

/// The file and the job, without the step.
fn short_source(source: &str) -> String {
    line(source.trim_start_matches(".github/workflows/").split(", ").next().unwrap_or_default())
}

pub fn result(check: &CheckResult) -> String {
    let word = match check.outcome() {
        check_outcome::Enum::Running => style("running").cyan(),
        check_outcome::Enum::Passed => style("passed").green(),
        check_outcome::Enum::Failed => style("failed").red().bold(),
        check_outcome::Enum::LeftOut => style("left out").yellow(),
    };
    let took = check.duration.map(time::duration).unwrap_or_default();
    let reason = if check.reason.is_empty() { String::new() } else { format!(": {}", line(&check.reason)) };
    format!("{word:<8}  {took:>6}  {}{reason}", line(&check.name))
}

pub fn verdict(run: &TestRun, evidence: &str) -> String {
    let took = run.duration.map(time::duration).unwrap_or_default();
    if run.failure.is_empty() {
        return format!("{} is green, in {took}.", commit(&run.commit));
    }
    let (message, hints) = run.failure.split_once('\n').unwrap_or((&run.failure, ""));
    let whole_log = format!("`mission train log --run {}` has the whole log.", line(&run.id));
    lines([block(evidence, "  "), format!("{}. {whole_log}", sentence(message)), block(hints, "")])
}

pub fn trial(name: &str, reply: &TestReply) -> String {
    let checks = reply.run.iter().flat_map(|run| &run.checks).map(result);
    let told = reply.trial.as_ref().map(Trial::describe).unwrap_or_default();
    let failed_run = reply.run.as_ref().filter(|run| !run.failure.is_empty());
    let whole_log =
        failed_run.map(|run| format!("`mission train log --run {}` has the whole log.", line(&run.id)));
    let verdict = block(&format!("{name}: {told}"), "");
    lines(checks.chain([block(&reply.evidence, "  "), verdict]).chain(whole_log))
}

/// For work that has landed without them.
pub fn left_out(all: &[LeftOut]) -> String {
    section("Checks left out", all.iter().map(LeftOut::describe))
}
