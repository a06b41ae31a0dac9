//! A launch, with what the person may not expect of it.

use std::{sync::Arc, time::Duration};

use super::{
    carry::{checkout_of, not_work},
    launch::launch,
    launch_options::LaunchOptions,
};
use crate::{
    engine::{Engine, Permit, pull_request::bases::lag},
    model::{
        Env, Job, Owner, Result,
        services::{describe, with_ports},
        text,
    },
    services,
    system::{clock, ports},
};

/// In a huge checkout, a launch is not held up for longer than this to say what stayed behind.
const PATIENCE: Duration = Duration::from_secs(1);

/// Launches, and says what the person may not expect.
pub async fn launch_with_notes(
    engine: &Engine,
    permit: &Permit,
    asked: LaunchOptions,
) -> Result<(Arc<Job>, Vec<String>)> {
    let leaves_changes = !asked.with_changes && asked.base.is_none() && asked.pull_request.is_none();
    // A checkout that cannot be read is no failure of the launch.
    let checkout = checkout_of(engine, permit, engine.environments.own()).await.ok();
    let glance = if leaves_changes { checkout.map(|checkout| checkout.glance()) } else { None };
    let job = launch(engine, permit, asked).await?;
    let mut notes =
        Vec::from_iter(describe_services(&job, engine.environments.of(Owner::Job(job.id)).await?));
    notes.extend(note_lag(engine, &job).await);
    let is_carried_later = job.backlog.carried().is_some();
    if is_carried_later || job.workspace.as_ref().is_some_and(|workspace| workspace.carried.is_some()) {
        let note = "your checkout still has the changes; `git stash -u` clears the way for the job to land";
        notes.push(note.to_owned());
        return Ok((job, notes));
    }
    let Some(glance) = glance else { return Ok((job, notes)) };
    let glance = clock::timeout(PATIENCE, glance).await;
    let has_changes = matches!(glance, Ok(Ok(glance)) if glance.has_work_beside(&not_work(&job)));
    let note = "your uncommitted changes stayed behind; --with-changes copies them into a job";
    notes.extend(has_changes.then(|| note.to_owned()));
    Ok((job, notes))
}

/// A repository that cannot be read is no failure of the launch.
async fn note_lag(engine: &Engine, job: &Job) -> Option<String> {
    let workspace = job.workspace.as_ref().filter(|own| !own.adopted && job.work.proposal().is_none())?;

    lag(&engine.repositories.git(&job.repo), &workspace.base, workspace.target.as_ref()?).await.ok()?
}

/// Those that are missing are among the workspace's warnings.
fn describe_services(job: &Job, env: Env) -> Option<String> {
    let all = with_ports(&job.workspace.as_ref()?.services, job.agent.port()?);
    let given: Vec<_> = all.filter(|(service, _)| services::lack(service, &env).is_none()).collect();
    let list = text::joined(given.iter().map(|(service, port)| describe(service, *port)), " and ");
    let mut ci_ports = given.iter().flat_map(|(service, _)| &service.ports);
    let caution = ci_ports.find(|port| ports::is_taken(**port)).map(|port| {
        format!(". Another server has CI's port {port}, and code that the agent runs reaches that one if it ignores the variables")
    });
    let told = match given.first()?.0.found_in.as_ref() {
        Some(file) => format!("it has its own {list}, as {file} calls for; `services: []` turns that off"),
        None => format!("it has its own {list}"),
    };
    Some(told + &caution.unwrap_or_default())
}
