//! What the radar can find, and whom it watches.

use super::{
    id::{Branch, JobId},
    job::Job,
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

    pub fn is_same_matter(&self, other: &Finding) -> bool {
        (self.job, &self.against) == (other.job, &other.against)
    }

    /// The finding as one of its jobs sees it.
    pub fn describe(&self, viewer: JobId, world: &World) -> String {
        let paths = text::list(&self.paths);
        match &self.against {
            Against::Job(other) => {
                let other = world.jobs.get(if *other == viewer { &self.job } else { other });
                format!("will conflict with job \"{}\" in {paths}", other.map_or("?", |job| &job.name))
            }
            Against::Target(target) => format!("will conflict with {target} in {paths}"),
            Against::TouchSet => format!("is outside its touch set in {paths}"),
        }
    }
}

impl Job {
    /// It has work that is on its way to a target.
    pub fn is_on_radar(&self) -> bool {
        let under_way =
            matches!(self.state, JobState::Running | JobState::Completed) || self.state.is_in_train();
        under_way && self.settings().radar && self.ready_workspace().is_some() && self.removal.is_none()
    }
}

impl World {
    pub fn findings_about<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a Finding> {
        let findings = self.radar.get(&job.repo.git_dir).into_iter().flat_map(|findings| findings.iter());
        findings.filter(|finding| finding.jobs().contains(&job.id))
    }
}
