//! What the radar can find.

use crate::model::id::{Branch, JobId};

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
}
