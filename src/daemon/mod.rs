//! The daemon's process.

use std::path::Path;

use crate::{model::error::Result, proto};

pub fn run(_detached: bool) -> Result<()> {
    crate::refuse!(Internal, "the daemon is not in this build")
}

pub async fn salvage(_dir: &Path, _cause: &str) -> proto::DoctorReply {
    proto::DoctorReply::default()
}
