//! Starts a job that mends a red target.

use std::sync::Arc;

use crate::{
    config::JobFile,
    engine::{
        Engine, Permit,
        job::{launch::launch, launch_options::LaunchOptions},
    },
    model::{Job, Reason, Result, view::action::Subject},
};

pub async fn mend(engine: &Engine, permit: &Permit, subject: Subject<'_>) -> Result<Arc<Job>> {
    let task =
        subject.mending().ok_or_else(|| Reason::WrongState.because("its target is not known to be red"))?;
    let request = LaunchOptions {
        job: JobFile { prompt: Some(task.prompt), ..JobFile::default() },
        derives_name: true,
        base: Some(task.branch.to_string()),
        land: true,

        ..LaunchOptions::default()
    };
    launch(engine, permit, request).await
}
