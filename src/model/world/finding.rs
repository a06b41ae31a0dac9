//! What the radar can find.

use crate::model::{Branch, JobId};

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
            Against::Target(_) | Against::TouchSet => vec![self.job],
        }
    }
}

/// Something about a job that the radar cannot see.
#[derive(Clone, Debug, PartialEq)]
pub struct BlindSpot {
    pub job: JobId,
    pub reason: String,
}

impl BlindSpot {
    pub fn new(job: JobId, reason: impl ToString) -> Self {
        Self { job, reason: reason.to_string() }
    }
}

#[derive(Default)]
pub struct Forecast {
    pub findings: Vec<Finding>,
    pub blind_spots: Vec<BlindSpot>,
}
