//! Takes a job's commit through the gate, for the requests that deliver at once.

use crate::{
    engine::{Engine, JobLock},
    git::Git,
    model::{
        Consent, Job, LandAs, LandRequest, Result,
        job::review::commit_under_review,
        refuse,
        rules::gate::{Admitted, Approval, Judged, Ruling, gate, refusal},
    },
};

/// It refuses unless the gate admits the work. `anyway` says how a person can take it all the same.
pub(super) async fn take_at_once(
    engine: &Engine,
    lock: &JobLock,
    git: &Git,
    job: &Job,
    request: LandRequest,
    consent: Consent,
    anyway: &str,
) -> Result<(Admitted, Judged)> {
    let into = request.into.clone();
    let is_merge = request.land_as == LandAs::Local;
    let mut asked = job.clone();
    asked.work.set_request(request);
    let checked = engine
        .workspaces
        .check_work(lock, git, &asked, into.as_ref(), Approval::of(None, commit_under_review(job)))
        .await;
    let work = checked.map_err(|error| error.into_error().about(format!("job \"{}\"", job.name)))?;
    if let Some(target) = into.filter(|_| is_merge && work.submission.is_empty()) {
        refuse!(NothingToMerge, "job \"{}\" has nothing that {target} lacks", job.name);
    }
    let has_changed = work.submission.difference.is_some();
    let Ruling { version, verdict } = gate(&engine.state.world(), job, work, consent);
    let hint = if has_changed {
        &format!("`mission land {} --cancel` drops the checkpoint", job.quoted())
    } else {
        anyway
    };
    let objections = match verdict {
        Ok(admitted) => return Ok((admitted, version)),
        Err(objections) => objections,
    };
    let error = refusal(job, &objections).hint(hint);
    if !has_changed {
        engine.state.edit_job(job.id, |job| version.record_refusal(job, objections)).await?;
    }
    Err(error)
}
