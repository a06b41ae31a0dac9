//! Whom the radar watches, and how its findings reach their jobs.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use crate::model::{
    Attention, Job, JobId, JobState, Notice, NoticeSource, QueuedMessage, Result, Time, World,
    job::MAX_QUEUED,
    text,
    world::finding::{Against, Finding},
};

/// News of a finding, for one of the jobs that it concerns.
pub struct FindingChange {
    pub job: JobId,
    /// False if the finding is gone.
    pub is_new: bool,
    pub description: String,
}

impl Finding {
    /// What stays the same while its paths change.
    fn matter(&self) -> (JobId, &Against) {
        (self.job, &self.against)
    }

    /// The finding as one of its jobs sees it.
    pub fn describe(&self, viewer: JobId, world: &World) -> String {
        let paths = text::list(&self.paths);
        match &self.against {
            Against::Job(other) => {
                let other = world.jobs.get(if *other == viewer { &self.job } else { other });
                format!("will conflict with {} in {paths}", other.map_or("?", |job| &job.name))
            }
            Against::Target(target) => format!("will conflict with {target} in {paths}"),
            Against::TouchSet => format!("is outside its touch set in {paths}"),
        }
    }
}

fn warn_of(job: &mut Job, what: &str, now: Time) {
    let warning = radar_notice(what, now);
    // A new daemon finds everything again.
    if job.notice.as_ref().is_some_and(|notice| notice.reason == warning.reason) {
        return;
    }
    job.raise_notice(warning);
    let listens = job.state() == JobState::Running && job.spec.agent.has_turn_signals();
    if listens && job.settings().radar_tells && job.agent.outbox.len() < MAX_QUEUED {
        job.agent.outbox.push(QueuedMessage::radar_warning(what));
    }
}

pub fn is_on_radar(job: &Job) -> bool {
    job.state().is_under_way()
        && job.role.reviews().is_none()
        && job.settings().radar
        && job.ready_workspace().is_some()
        && job.removal.is_none()
}

fn radar_notice(what: &str, since: Time) -> Notice {
    Notice { source: NoticeSource::Radar, ..Notice::new(Attention::Warning, format!("radar: {what}"), since) }
}

impl World {
    /// Replaces a repository's findings, and warns the jobs of the new ones.
    pub fn set_findings(
        &mut self,
        git_dir: &Path,
        findings: Vec<Finding>,
        now: Time,
    ) -> Result<Vec<FindingChange>> {
        let old = self.radar.remove(git_dir).unwrap_or_default();
        if !findings.is_empty() {
            self.radar.insert(git_dir.to_owned(), Arc::new(findings.clone()));
        }
        let [before, now_found] = [&old[..], &findings[..]].map(|all| {
            all.iter().map(|finding| (finding.matter(), &finding.paths)).collect::<BTreeMap<_, _>>()
        });
        let gone = old.iter().filter(|was| !now_found.contains_key(&was.matter()));
        let new = findings.iter().filter(|is| {
            before.get(&is.matter()).is_none_or(|known| is.paths.iter().any(|path| !known.contains(path)))
        });
        let mut changes = Vec::new();
        for (is_new, finding) in gone.map(|was| (false, was)).chain(new.map(|is| (true, is))) {
            for id in finding.jobs() {
                let Some(job) = self.jobs.get(&id) else { continue };
                let description = finding.describe(id, self);
                let own_notice = job.notice.as_ref().filter(|notice| notice.source == NoticeSource::Radar);
                // A job that waits for its repair is being dealt with.
                if is_new && is_on_radar(job) && job.phase.coming_repair().is_none() {
                    warn_of(self.job_mut(id)?, &description, now);
                } else if let Some(notice) = own_notice {
                    let left = self.findings_about(job).next();
                    let notice = left.map(|left| radar_notice(&left.describe(id, self), notice.since));
                    self.job_mut(id)?.notice = notice;
                }
                changes.push(FindingChange { job: id, is_new, description });
            }
        }
        Ok(changes)
    }

    pub fn findings_about<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a Finding> {
        let findings = self.radar.get(&job.repo.git_dir).into_iter().flat_map(|findings| findings.iter());
        findings.filter(|finding| finding.jobs().contains(&job.id))
    }
}
