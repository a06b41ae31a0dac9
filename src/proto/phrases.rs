//! What several front ends read off the API's messages, and the words that they share for it.

use std::time::Duration;

use super::{
    ActRequest, Action, AttentionItem, Budget, Concern, DialogOption, FilePatch, Hunk, Job, PullRequest,
    Quota, Review, Toolchain, Usage, attention, concern_kind, job_state, job_status, land_as, stage,
};
use crate::model::text;

/// "5m": the largest unit alone, rounded down.
pub fn rough_span(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        3600..86_400 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}

pub fn short_commit(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}

/// "goes on in 1h 59m", for a parked job that has this long left to wait.
pub fn goes_on(left: Duration) -> String {
    if left.is_zero() { "goes on shortly".to_owned() } else { format!("goes on in {}", text::span(left)) }
}

impl PullRequest {
    /// Empty if no review is needed and none has approved it.
    pub fn review_in_words(&self) -> &str {
        match &*self.approval {
            "awaited" => "review required",
            "changes_requested" => "changes requested",
            _ if self.approved => "approved",
            _ => "",
        }
    }
}

impl Toolchain {
    /// "npm in web, installs with `npm ci`".
    pub fn describe(&self) -> String {
        let place = if self.dir.is_empty() { String::new() } else { format!(" in {}", self.dir) };
        match self.install.as_str() {
            "" => format!("{}{place}", self.name),
            install => format!("{}{place}, installs with `{install}`", self.name),
        }
    }
}

impl super::LeftOut {
    pub fn describe(&self) -> String {
        format!("{}: {}", self.name, self.reason)
    }
}

impl super::Trial {
    /// "passed on main at 1a2b3c4d5e".
    pub fn describe(&self) -> String {
        let separator = if self.result() == super::trial_result::Enum::Passed { " " } else { ": " };
        text::joined([self.result().as_str_name(), &self.message], separator)
    }
}

impl Job {
    /// It has yet to start for the first time.
    pub fn is_in_backlog(&self) -> bool {
        self.started_at.is_none()
            && matches!(self.state(), job_state::Enum::Queued | job_state::Enum::WaitingDeps)
    }

    /// What its row says of its tests.
    pub fn trial_word(&self) -> Option<&'static str> {
        self.trial.as_ref().map(|trial| trial.result().as_str_name())
    }
}

impl Action {
    /// The request that carries it out. It has no caller yet.
    pub fn to_request(&self, repository: &str) -> ActRequest {
        ActRequest { dir: repository.to_owned(), action: Some(self.clone()), ..Default::default() }
    }
}

impl AttentionItem {
    /// Its job's name, or else "plan" and its plan's id.
    pub fn subject(&self) -> String {
        if self.job_name.is_empty() { format!("plan {}", self.plan_id) } else { self.job_name.clone() }
    }

    /// Its job's id, or else its plan's.
    pub fn id(&self) -> &str {
        if self.job_id.is_empty() { &self.plan_id } else { &self.job_id }
    }
}

impl Concern {
    /// "tests_weakened: tests/test_vat.py: skips: test_rate".
    pub fn describe(&self) -> String {
        text::joined([self.kind().as_str_name(), &self.path, &self.message], ": ")
    }
}

impl Job {
    /// Where a landing takes it: "main", or "a pull request to main".
    pub fn destination(&self) -> String {
        match self.land_as() {
            land_as::Enum::Pr if self.plan_id.is_empty() => {
                format!("a pull request to {}", self.target_branch)
            }
            _ => self.target_branch.clone(),
        }
    }

    pub fn has_no_changes(&self) -> bool {
        self.concerns.iter().any(|concern| concern.kind() == concern_kind::Enum::NoChanges)
    }

    /// Its agent's report, or without one its last message.
    pub fn last_words(&self) -> &str {
        self.report.as_ref().map_or(&self.last_message, |report| &report.message)
    }

    /// "a, b and 30 more".
    pub fn uncommitted(&self) -> String {
        match (self.uncommitted_count as usize).saturating_sub(self.uncommitted_files.len()) {
            0 => self.uncommitted_files.join(", "),
            more => format!("{} and {more} more", self.uncommitted_files.join(", ")),
        }
    }

    /// What to show beside its status: why it does not move, or else a warning about it. It may be empty.
    pub fn reason(&self) -> &str {
        let has_only_a_warning = self.status_reason.is_empty() && self.attention() > attention::Enum::Unread;
        if has_only_a_warning { &self.attention_reason } else { &self.status_reason }
    }

    /// "api is queued: waits for room, as `maxJobs` is 4". `None` unless it is queued.
    pub fn describe_queued(&self) -> Option<String> {
        let is_queued = matches!(self.state(), job_state::Enum::Queued | job_state::Enum::WaitingDeps);
        is_queued.then(|| text::joined([&format!("{} is queued", self.name), &self.status_reason], ": "))
    }

    /// What has become of its work since it merged, if anything has.
    pub fn since_merge(&self) -> Option<String> {
        if self.state() == job_state::Enum::NeedsRebase {
            return Some("it has new work since it merged".to_owned());
        }
        (!self.reverted_by.is_empty()).then(|| format!("reverted by {}", self.reverted_by))
    }

    /// It will go to the train when its agent finishes.
    pub fn is_armed(&self) -> bool {
        self.lands && self.state() == job_state::Enum::Running
    }
}

impl super::Plan {
    /// "npm test (detected)". Empty if its jobs merge untested.
    pub fn tests(&self) -> String {
        let is_detected = self.test_command_detected && !self.test_command.is_empty();
        format!("{}{}", self.test_command, if is_detected { " (detected)" } else { "" })
    }
}

impl Usage {
    pub fn describe(usage: Option<&Self>) -> &str {
        usage.map_or("unknown", |usage| &usage.text)
    }
}

impl Quota {
    /// "5h 42%, 7d 10%".
    pub fn describe(quotas: &[Self]) -> String {
        let shares = quotas.iter().map(|quota| format!("{} {}%", quota.window, quota.used_percent));
        shares.collect::<Vec<_>>().join(", ")
    }
}

impl Budget {
    /// "500000 tokens, $5, 2h".
    pub fn describe(&self) -> String {
        let time = self.time.and_then(|time| time.try_into().ok());
        let caps = [
            self.tokens.map(|tokens| format!("{tokens} tokens")),
            self.cost.map(|dollars| format!("${dollars}")),
            time.map(|time| humantime::format_duration(time).to_string()),
        ];
        caps.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Review {
    pub fn has_changes(&self) -> bool {
        self.patch.as_ref().is_some_and(|patch| !patch.files.is_empty())
    }
}

impl FilePatch {
    /// "old → new" for a rename.
    pub fn title(&self) -> String {
        if self.old_path.is_empty() {
            self.path.clone()
        } else {
            format!("{} → {}", self.old_path, self.path)
        }
    }

    /// The lines that start with this sign.
    pub fn count(&self, sign: char) -> usize {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.starts_with(sign)).count()
    }
}

impl Hunk {
    /// Each line with its number: in the old file if it is removed, and otherwise in the new.
    pub fn numbered(&self) -> impl Iterator<Item = (Option<u32>, &str)> {
        let mut old = self.old_start;
        let mut new = self.new_start;
        self.lines.iter().map(move |line| {
            let (number, old_step, new_step) = match line.chars().next() {
                Some(' ') => (Some(new), 1, 1),
                Some('+') => (Some(new), 0, 1),
                Some('-') => (Some(old), 1, 0),
                _ => (None, 0, 0),
            };
            old += old_step;
            new += new_step;
            (number, line.as_str())
        })
    }
}

impl land_as::Enum {
    /// From a pair of flags.
    pub fn chosen(pr: bool, local: bool) -> Self {
        match (pr, local) {
            (true, _) => Self::Pr,
            (_, true) => Self::Local,
            _ => Self::Unspecified,
        }
    }
}

impl stage::Enum {
    /// The title of its column on the board.
    pub fn title(self) -> &'static str {
        match self {
            Self::Queued => "Queued",
            Self::Working | Self::Unspecified => "Working",
            Self::NeedsYou => "Waiting",
            Self::InReview => "In review",
            Self::ReadyToMerge => "Ready to merge",
            Self::Done => "Closed",
        }
    }
}

impl job_status::Enum {
    /// Most urgent first.
    pub fn all() -> impl Iterator<Item = Self> {
        (1..).map_while(|number| Self::try_from(number).ok())
    }

    pub fn needs_a_person(self) -> bool {
        matches!(self, Self::Error | Self::Waiting)
    }
}

impl DialogOption {
    /// "Red: a warm colour".
    pub fn describe(&self) -> String {
        match self.description.as_str() {
            "" => self.label.clone(),
            description => format!("{}: {description}", self.label),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queued_job_says_why_and_a_warning_shows_only_without_a_reason() {
        let mut job = Job { name: "api".into(), attention_reason: "it is silent".into(), ..Job::default() };
        job.set_attention(attention::Enum::Warning);
        job.set_state(job_state::Enum::Running);
        assert_eq!((job.reason(), job.describe_queued()), ("it is silent", None));

        job.set_state(job_state::Enum::Queued);
        job.status_reason = "waits for room".into();
        assert_eq!(job.reason(), "waits for room");
        assert_eq!(job.describe_queued().unwrap(), "api is queued: waits for room");
    }
}
