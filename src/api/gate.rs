//! A gate and its runs as messages.

use crate::{
    engine::{gate::RunNews, owners::test_runs::Progress},
    model::{Check, CheckOutcome, CheckResult, Gate, TestRun, gate::check::LeftOut},
    proto::{self, check_outcome},
};

pub fn gate(gate: &Gate) -> proto::Gate {
    let check = |check: &Check| proto::GateCheck {
        name: check.name.clone(),
        dir: if check.script.dir.is_empty() { ".".to_owned() } else { check.script.dir.clone() },
        command: check.script.command.clone(),
        source: check.source.clone(),
    };
    proto::Gate {
        checks: gate.checks.iter().map(check).collect(),
        left_out: left_out(
            gate.unserved().collect::<Vec<_>>().iter().chain(&gate.left_out).chain(&gate.other_steps),
        ),
    }
}

pub fn left_out<'a>(all: impl IntoIterator<Item = &'a LeftOut>) -> Vec<proto::LeftOut> {
    let one = |one: &LeftOut| proto::LeftOut {
        name: one.name.clone(),
        source: one.source.clone(),
        reason: one.reason.clone(),
    };
    all.into_iter().map(one).collect()
}

pub fn check_result(result: &CheckResult) -> proto::CheckResult {
    let (outcome, reason) = match &result.outcome {
        CheckOutcome::Passed => (check_outcome::Enum::Passed, ""),
        CheckOutcome::Failed => (check_outcome::Enum::Failed, ""),
        CheckOutcome::LeftOut(reason) => (check_outcome::Enum::LeftOut, reason.as_str()),
    };
    proto::CheckResult {
        name: result.name.clone(),
        outcome: outcome.into(),
        duration: result.took.map(Into::into),
        reason: reason.to_owned(),
    }
}

/// `None` for news that is no concern of a client's.
pub fn test_reply(news: RunNews, test_run: impl Fn(&TestRun) -> proto::TestRun) -> Option<proto::TestReply> {
    let check = match news {
        RunNews::Progress(Progress::Filled) => return None,
        RunNews::Progress(Progress::Waiting(waits_for)) => {
            return Some(proto::TestReply { waits_for, ..Default::default() });
        }
        RunNews::Progress(Progress::Started(name)) => proto::CheckResult { name, ..Default::default() },
        RunNews::Progress(Progress::Settled(result)) => check_result(&result),
        RunNews::Ended(run, evidence) => {
            return Some(proto::TestReply { run: Some(test_run(&run)), evidence, ..Default::default() });
        }
    };
    Some(proto::TestReply { check: Some(check), ..Default::default() })
}
