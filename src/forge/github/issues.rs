//! Reads issues.

use serde::Deserialize;

use super::{Account, Forge};
use crate::model::{
    Result,
    issue::{Issue, IssueComment},
};

const FIELDS: &str = "number,title,body,url,state,comments";
const FIELDS_WITH_BLOCKERS: &str = "number,title,body,url,state,comments,blockedBy";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct View {
    number: u32,
    title: String,
    body: String,
    url: String,
    state: String,
    comments: Vec<Comment>,
    blocked_by: Option<Blockers>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    author: Option<Account>,
    author_association: String,
    body: String,
}

#[derive(Deserialize)]
struct Blockers {
    nodes: Vec<BlockingIssue>,
}

#[derive(Deserialize)]
struct BlockingIssue {
    url: String,
    state: String,
}

impl From<View> for Issue {
    fn from(view: View) -> Self {
        let comment = |comment: Comment| IssueComment {
            author: comment.author.map(|author| author.login).unwrap_or_default(),
            is_by_member: matches!(&*comment.author_association, "OWNER" | "MEMBER" | "COLLABORATOR"),
            text: comment.body,
        };
        let blockers = view.blocked_by.into_iter().flat_map(|blockers| blockers.nodes);
        Self {
            number: view.number,
            title: view.title,
            body: view.body,
            url: view.url,
            is_open: view.state == "OPEN",
            comments: view.comments.into_iter().map(comment).collect(),
            blocked_by: blockers
                .filter(|blocker| blocker.state == "OPEN")
                .map(|blocker| blocker.url)
                .collect(),
        }
    }
}

impl Forge<'_> {
    /// Without its blockers, which only recent versions of gh know.
    pub async fn issue(&self, number: u32) -> Result<Issue> {
        self.json::<View>(["issue", "view"], &[&number.to_string()], FIELDS).await.map(Into::into)
    }

    pub async fn issue_with_blockers(&self, number: u32) -> Result<Issue> {
        self.json::<View>(["issue", "view"], &[&number.to_string()], FIELDS_WITH_BLOCKERS)
            .await
            .map(Into::into)
    }

    /// At most `limit` of the open issues with this label.
    pub async fn issues_labelled(&self, label: &str, limit: usize) -> Result<Vec<Issue>> {
        let args = ["--label", label, "--limit", &limit.to_string()];
        let views: Vec<View> = self.json(["issue", "list"], &args, FIELDS_WITH_BLOCKERS).await?;
        Ok(views.into_iter().map(Into::into).collect())
    }
}
