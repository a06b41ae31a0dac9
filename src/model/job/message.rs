//! Messages that wait to be typed at an agent.

use serde::{Deserialize, Serialize};

/// The most messages that may wait for one job.
pub const MAX_QUEUED: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuedMessage {
    pub text: String,
    /// It is mission's own, and so no reason to reopen a job that has completed.
    pub automatic: bool,
    /// It was queued while a dialog was open, and so was most likely meant for that.
    pub at_dialog: bool,
}

impl QueuedMessage {
    pub fn automatic(text: impl ToString) -> Self {
        Self { text: text.to_string(), automatic: true, at_dialog: false }
    }

    /// For an agent whose dialog has no place for the reason.
    pub fn denial(reason: &str) -> Self {
        Self::automatic(format!("The person supervising you denied that request, and says: {reason}"))
    }

    /// Reminds the agent to report.
    pub fn nudge() -> Self {
        Self::automatic(
            "Your turn ended without a report. If the task is finished, call mc_report with status completed. \
             If you need a person, call it with status blocked and your question. Otherwise, go on.",
        )
    }

    /// Wakes an agent whose turn was cut short.
    pub fn go_on() -> Self {
        Self::automatic(
            "Your work was interrupted, and can now continue. Go on with your task from where you \
             stopped, and report when it is finished.",
        )
    }

    pub fn verdict_nudge() -> Self {
        Self::automatic(
            "Your turn ended without a verdict. Call mc_review to approve, or to request changes.",
        )
    }

    pub fn radar_warning(finding: &str) -> Self {
        Self::automatic(format!(
            "mission's radar finds that your work {finding}. Avoid that if your task allows, and go on."
        ))
    }
}
