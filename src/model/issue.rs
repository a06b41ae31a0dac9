//! An issue on the forge, as a job's task.

use super::{name::slug_of_words, text};
use crate::model::Name;

const MAX_BODY: usize = 64 << 10;
const MAX_COMMENT: usize = 4 << 10;
/// The latest are kept.
const MAX_COMMENTS: usize = 10;

pub struct Issue {
    pub number: u32,
    pub title: String,
    pub body: String,
    pub url: String,
    pub is_open: bool,
    pub comments: Vec<IssueComment>,
    /// The URLs of the open issues that must be done first.
    pub blocked_by: Vec<String>,
}

pub struct IssueComment {
    pub author: String,
    /// The author owns the repository, or was let into it or its organisation.
    pub is_by_member: bool,
    pub text: String,
}

impl Issue {
    /// Such as "12-fix-the-login".
    pub fn job_name(&self) -> Name {
        slug_of_words(&format!("{} {}", self.number, self.title))
    }

    /// It leaves out the comments of those who are neither members nor in `trust`.
    pub fn task(&self, trust: &[String]) -> String {
        let is_trusted = |comment: &&IssueComment| {
            comment.is_by_member || trust.iter().any(|login| login.eq_ignore_ascii_case(&comment.author))
        };
        let trusted: Vec<_> = self.comments.iter().filter(is_trusted).collect();
        let comments = trusted[trusted.len().saturating_sub(MAX_COMMENTS)..].iter().map(|comment| {
            format!(
                "{} commented:\n{}",
                comment.author,
                text::quoted(text::start(&comment.text, MAX_COMMENT))
            )
        });
        let opening = [
            format!("Resolve issue #{} ({}). {}", self.number, self.url, text::QUOTED_BY_OTHERS),
            text::quoted(&format!("{}\n\n{}", self.title, text::start(&self.body, MAX_BODY))),
        ];
        opening.into_iter().chain(comments).collect::<Vec<_>>().join("\n\n")
    }
}
