//! What a pull request holds for its agent, and how that is put to it.

use serde::{Deserialize, Serialize};

use crate::model::{Branch, Failure, FailureKind, text};

const MAX_COMMENT: usize = 4 << 10;
/// Comments past this many bytes are left for the next round.
pub const MAX_COMMENTS: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct FailedCheck {
    pub name: String,
    pub url: String,
    /// What the check says of itself.
    pub summary: String,
    /// The forge's id for its log, if it keeps one.
    pub log_id: Option<u64>,
    /// The failing part of that log, once it has been fetched.
    pub log: String,
}

impl FailedCheck {
    pub fn of_merge_test(failure: &Failure) -> Self {
        Self {
            name: "mission's tests on the base as it is now".to_owned(),
            url: String::new(),
            summary: failure.message.clone(),
            log_id: None,
            log: failure.log_tail.clone(),
        }
    }
}

/// One comment, or the text of a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: String,
    pub author: String,
    pub has_write_access: bool,
    /// Such as "src/api.rs:12-14". Empty for a review's own text.
    pub place: String,
    pub text: String,
    pub url: String,
}

impl Comment {
    /// For a person, on one line.
    pub fn describe(&self) -> String {
        format!("{}: {} ({})", self.heading(), text::one_line(&self.text, 300), self.url)
    }

    pub fn size(&self) -> usize {
        self.text.len().min(MAX_COMMENT)
    }

    fn heading(&self) -> String {
        match self.place.as_str() {
            "" => format!("{} in a review", self.author),
            place => format!("{} on {}", self.author, text::one_line(place, 300)),
        }
    }
}

/// All that one round is to deal with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Feedback {
    pub checks: Vec<FailedCheck>,
    pub comments: Vec<Comment>,
    /// The base, if it conflicts with that.
    pub conflict: Option<Branch>,
    /// The base must be merged into the worktree first.
    pub needs_base: bool,
}

impl Feedback {
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.comments.is_empty() && self.conflict.is_none()
    }

    /// "the check test failed, 2 review comments".
    pub fn summary(&self) -> String {
        let names: Vec<_> = self.checks.iter().map(|check| text::one_line(&check.name, 80)).collect();
        let parts = [
            (!names.is_empty())
                .then(|| format!("{} ({})", text::count(names.len(), "failed check"), text::list(&names))),
            (!self.comments.is_empty()).then(|| text::count(self.comments.len(), "review comment")),
            self.conflict.as_ref().map(|base| format!("a conflict with {base}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")
    }

    /// For the job's record.
    pub fn failure(&self) -> Failure {
        let kind = match (&self.checks[..], &self.comments[..]) {
            ([], []) => FailureKind::MergeConflict,
            ([], _) => FailureKind::ChangesRequested,
            _ => FailureKind::CheckFailed,
        };
        Failure::new(kind, format!("its pull request has {}", self.summary()))
    }

    /// For the agent. Whatever others have written is quoted.
    pub fn brief(&self, url: &str) -> String {
        let mut parts = vec![format!("The pull request {url} has {}.", self.summary())];
        if !self.checks.is_empty() || !self.comments.is_empty() {
            parts.push(text::QUOTED_BY_OTHERS.to_owned());
        }
        for check in &self.checks {
            let evidence = [&*check.url, &check.summary, &check.log].map(str::trim).join("\n");
            let name = text::one_line(&check.name, 80);
            parts.push(format!("The check {name:?} failed:\n{}", text::quoted(&evidence)));
        }
        for comment in &self.comments {
            let said = text::quoted(text::start(&comment.text, MAX_COMMENT));
            parts.push(format!("{}:\n{said}", comment.heading()));
        }
        parts.join("\n\n")
    }
}
