//! Writes a plan file for a person to edit.

use serde::Serialize;

use crate::model::{Context, Reason, Result};

#[derive(Serialize)]
pub struct PlanText {
    pub name: String,
    pub jobs: Vec<JobText>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobText {
    pub name: String,
    pub issue: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    pub prompt: String,
}

impl PlanText {
    pub fn to_yaml(&self) -> Result<String> {
        serde_yaml::to_string(self).or_fail(Reason::Internal, "cannot write the plan")
    }
}
