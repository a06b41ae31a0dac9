//! Lets callers that want the same answer at the same time share one run of a program.
//!
//! Twenty launches at once ask git the same few questions. A caller takes only the answer of a run that
//! began after it asked, so that answer is as fresh as its own would have been.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    process::{Command, Output},
    sync::{Arc, Mutex, Weak},
    time::Instant,
};

use super::lock_ignoring_poison;
use crate::model::error::Result;

/// A command's program, arguments and variables.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CommandKey {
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
static OPEN_QUESTIONS: Mutex<BTreeMap<CommandKey, Weak<LastAnswer>>> = Mutex::new(BTreeMap::new());

/// It may be answered by any run that begins from now on.
pub struct Question {
    asked: Instant,
    last: Arc<LastAnswer>,
}

impl Question {
    pub fn ask(command: &Command) -> Self {
        Self { asked: Instant::now(), last: CommandKey::of(command).open() }
    }

    /// `run` is awaited only if nobody else's run will do.
    pub async fn answer(self, run: impl Future<Output = Result<Output>>) -> Result<Output> {
        let mut last = self.last.lock().await;
        if let Some(answer) = last.as_ref().filter(|answer| answer.began > self.asked) {
            return Ok(answer.output.clone());
        }
        let began = Instant::now();
        let output = run.await?;
        *last = Some(Answer { began, output: output.clone() });
        Ok(output)
    }
}

impl CommandKey {
    fn of(command: &Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let variables = command.get_envs().map(|(key, value)| (key.into(), value.map(Into::into)));
        Self { words: words.map(Into::into).collect(), variables: variables.collect() }
    }

    fn open(self) -> Arc<LastAnswer> {
        let mut open = lock_ignoring_poison(&OPEN_QUESTIONS);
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

    /// Each run answers with its own number.
    #[derive(Default)]
    struct Runs(Cell<u8>);

    impl Runs {
        async fn answer(&self, question: Question) -> u8 {
            let run = async {
                self.0.set(self.0.get() + 1);
                let stdout = vec![self.0.get()];
                tokio::task::yield_now().await;
                Ok(Output { status: ExitStatus::default(), stdout, stderr: Vec::new() })
            };
            question.answer(run).await.unwrap().stdout[0]
        }
    }

    fn ask(program: &str) -> Question {
        Question::ask(&Command::new(program))
    }

    /// Each is asked while the first runs.
    async fn answers(programs: &[&str]) -> Vec<u8> {
        let runs = Runs::default();
        futures::future::join_all(programs.iter().map(|program| async { runs.answer(ask(program)).await }))
            .await
    }

    #[tokio::test]
    async fn those_who_ask_during_a_run_share_the_next_one() {
        assert_eq!(answers(&["same"; 5]).await, [1, 2, 2, 2, 2]);
    }

    #[tokio::test]
    async fn an_answer_waits_for_one_who_asked_before_its_run_and_serves_nobody_who_asks_after() {
        let runs = Runs::default();
        let [patient, eager] = [ask("later"), ask("later")];
        assert_eq!(runs.answer(eager).await, 1);
        let late = ask("later");
        assert_eq!(runs.answer(patient).await, 1);
        assert_eq!(runs.answer(late).await, 2);
    }

    #[tokio::test]
    async fn different_commands_share_nothing() {
        assert_eq!(answers(&["one", "two", "three"]).await, [1, 2, 3]);
    }
}
