//! Lets callers that want the same answer at the same time share one run of a program.
//!
//! Twenty launches at once ask git the same few questions. A caller takes only the answer of a run that
//! began after it asked, so that answer is as fresh as its own would have been.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    process::{Command, Output},
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Instant,
};

use crate::model::error::Result;

/// A command's program, arguments and variables.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    words: Vec<OsString>,
    variables: Vec<(OsString, Option<OsString>)>,
}

struct Answer {
    began: Instant,
    output: Output,
}

/// Whoever holds its lock may run the program.
type LastAnswer = tokio::sync::Mutex<Option<Answer>>;

/// An entry lives while someone waits for its answer.
static OPEN_QUESTIONS: Mutex<BTreeMap<Question, Weak<LastAnswer>>> = Mutex::new(BTreeMap::new());

impl Question {
    pub fn of(command: &Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let variables = command.get_envs().map(|(key, value)| (key.into(), value.map(Into::into)));
        Self { words: words.map(Into::into).collect(), variables: variables.collect() }
    }

    /// `run` is awaited only if nobody else's run will do.
    pub async fn ask(self, run: impl Future<Output = Result<Output>>) -> Result<Output> {
        let asked = Instant::now();
        let shared = self.open();
        let mut last = shared.lock().await;
        if let Some(answer) = last.as_ref().filter(|answer| answer.began > asked) {
            return Ok(answer.output.clone());
        }
        let began = Instant::now();
        let output = run.await?;
        *last = Some(Answer { began, output: output.clone() });
        Ok(output)
    }

    fn open(self) -> Arc<LastAnswer> {
        let mut open = OPEN_QUESTIONS.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|_, answer| answer.strong_count() > 0);
        let answer = open.get(&self).and_then(Weak::upgrade).unwrap_or_default();
        open.insert(self, Arc::downgrade(&answer));
        answer
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, process::ExitStatus};

    use super::*;

    /// Asks each at once. Each run answers with its own number.
    async fn answers(programs: &[&str]) -> Vec<u8> {
        let runs = Cell::new(0);
        let run = || async {
            runs.set(runs.get() + 1);
            let stdout = vec![runs.get()];
            tokio::task::yield_now().await;
            Ok(Output { status: ExitStatus::default(), stdout, stderr: Vec::new() })
        };
        let asked = programs.iter().map(|program| Question::of(&Command::new(program)).ask(run()));
        let outputs = futures::future::try_join_all(asked).await.unwrap();
        outputs.into_iter().map(|output| output.stdout[0]).collect()
    }

    #[tokio::test]
    async fn those_who_ask_during_a_run_share_the_next_one() {
        assert_eq!(answers(&["same"; 5]).await, [1, 2, 2, 2, 2]);
    }

    #[tokio::test]
    async fn different_commands_share_nothing() {
        assert_eq!(answers(&["one", "two", "three"]).await, [1, 2, 3]);
    }
}
