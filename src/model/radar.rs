//! What the radar can find, and whom it watches.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{
    attention::{Attention, Notice},
    error::Result,
    event::{Event, Kind},
    id::{Branch, JobId, Time},
    job::{Job, Letter, MAX_QUEUED},
    prompt,
    state::JobState,
    text,
    world::World,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Against {
    Job(JobId),
    Target(Branch),
    TouchSet,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub job: JobId,
    pub against: Against,
    pub paths: Vec<String>,
}

impl Finding {
    pub fn jobs(&self) -> Vec<JobId> {
        match self.against {
            Against::Job(other) => vec![self.job, other],
            _ => vec![self.job],
        }
    }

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

impl Job {
    fn warn_of(&mut self, what: &str, now: Time) {
        let reason = format!("{NOTICE}{what}");
        // A new daemon finds everything again.
        if self.notice.as_ref().is_some_and(|notice| notice.reason == reason) {
            return;
        }
        self.raise(Attention::Warning, reason, now);
        let listens = self.state == JobState::Running && self.spec.agent.has_turn_signals();
        if listens && self.settings().radar_tells && self.outbox.len() < MAX_QUEUED {
            self.outbox.push(Letter::automatic(prompt::forecast(what)));
        }
    }

    pub fn is_on_radar(&self) -> bool {
        self.state.is_under_way()
            && self.settings().radar
            && self.ready_workspace().is_some()
            && self.removal.is_none()
    }
}

/// Opens the notices that the radar raises, and so may take back.
const NOTICE: &str = "radar: ";

impl World {
    /// Replaces a repository's findings, warns of the new ones, and returns the events.
    pub fn set_findings(&mut self, git_dir: &Path, findings: Vec<Finding>, now: Time) -> Result<Vec<Event>> {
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
        let mut events = Vec::new();
        for (kind, finding) in
            gone.map(|was| (Kind::RadarCleared, was)).chain(new.map(|is| (Kind::RadarFound, is)))
        {
            for id in finding.jobs() {
                let Some(job) = self.jobs.get(&id) else { continue };
                let what = finding.describe(id, self);
                events.push(Event::of_job(kind, job, "", &what));
                if kind == Kind::RadarFound && job.is_on_radar() {
                    self.job_mut(id)?.warn_of(&what, now);
                } else if let Some(notice) =
                    job.notice.clone().filter(|notice| notice.reason.starts_with(NOTICE))
                {
                    let left = self
                        .findings_about(job)
                        .next()
                        .map(|left| format!("{NOTICE}{}", left.describe(id, self)));
                    self.job_mut(id)?.notice = left.map(|reason| Notice { reason, ..notice });
                }
            }
        }
        Ok(events)
    }

    pub fn findings_about<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a Finding> {
        let findings = self.radar.get(&job.repo.git_dir).into_iter().flat_map(|findings| findings.iter());
        findings.filter(|finding| finding.jobs().contains(&job.id))
    }
}
