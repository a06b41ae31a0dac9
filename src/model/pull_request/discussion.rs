//! What people have said in a pull request, and which of that stands against a merge.

use super::feedback::Comment;

#[derive(Clone, Debug, Default)]
pub struct Discussion {
    /// Those that are unresolved.
    pub threads: Vec<Thread>,
    /// The texts of reviews, and the comments outside them. None is from before its author's approval.
    pub remarks: Vec<Comment>,
    pub reviewers: Vec<Reviewer>,
}

#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub id: String,
    pub comments: Vec<Comment>,
    /// What mission has replied.
    pub answers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Reviewer {
    pub login: String,
    /// The forge's id. `None` for one who cannot be asked to review, such as a bot.
    pub id: Option<String>,
    /// They have write access, and their latest verdict is a request for changes.
    pub requests_changes: bool,
}

impl Discussion {
    pub fn comments(&self) -> impl Iterator<Item = &Comment> {
        self.remarks.iter().chain(self.threads.iter().flat_map(|thread| &thread.comments))
    }

    /// The first objection of someone with write access, to follow "its pull request".
    pub fn objection(&self, is_dealt_with: impl Fn(&Comment) -> bool) -> Option<Objection> {
        if let Some(Reviewer { login, .. }) = self.reviewers.iter().find(|reviewer| reviewer.requests_changes)
        {
            return Some(Objection {
                why: format!("waits for {login} to lift their request for changes"),
                is_remark: false,
            });
        }
        let mut in_threads = self.threads.iter().flat_map(|thread| &thread.comments);
        if let Some(comment) = in_threads.find(|comment| comment.has_write_access) {
            return Some(Objection {
                why: format!("has an open thread, by {}", comment.describe()),
                is_remark: false,
            });
        }
        let remark = self.remarks.iter().find(|remark| remark.has_write_access && !is_dealt_with(remark))?;
        Some(Objection {
            why: format!("has a comment that no commit has dealt with, by {}", remark.describe()),
            is_remark: true,
        })
    }
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Objection {
    pub why: String,
    /// The forge has no way to settle it, so the person's word does.
    pub is_remark: bool,
}
