//! Reads a pull request's unresolved threads, and the reviews that request changes.

use serde::Deserialize;
use serde_json::json;

use super::{
    Forge,
    address::Repository,
    api::{PAGE_INFO, Page},
};
use crate::{forge::Refusal, model::pull_request::feedback::Comment};

const TEXT: &str = "id body url author { __typename login }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: String,
    is_resolved: bool,
    path: String,
    start_line: Option<u32>,
    /// `None` once later commits have changed that line.
    line: Option<u32>,
    original_line: Option<u32>,
    comments: Page<ThreadComment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ThreadComment {
    #[serde(flatten)]
    text: Text,
    pull_request_review: Option<Review>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    state: String,
    author_can_push_to_repository: bool,
}

#[derive(Deserialize)]
struct WholeReview {
    #[serde(flatten)]
    text: Text,
    #[serde(flatten)]
    review: Review,
}

#[derive(Deserialize)]
struct Text {
    id: String,
    body: String,
    url: String,
    /// `None` for an account that was deleted.
    author: Option<Author>,
}

#[derive(Deserialize)]
struct Author {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

impl Text {
    fn into_comment(self, place: &str, review: Option<&Review>) -> Comment {
        Comment {
            id: self.id,
            // A person may have the same login as a bot.
            author: match self.author {
                Some(author) if author.kind == "Bot" => format!("{}[bot]", author.login),
                Some(author) => author.login,
                None => "a deleted account".to_owned(),
            },
            has_write_access: review.is_some_and(|review| review.author_can_push_to_repository),
            place: place.to_owned(),
            text: self.body,
            url: self.url,
        }
    }
}

impl Thread {
    fn place(&self) -> String {
        let path = &self.path;
        match (self.start_line, self.line, self.original_line) {
            (Some(start), Some(end), _) if start != end => format!("{path}:{start}-{end}"),
            (_, Some(line), _) => format!("{path}:{line}"),
            (_, None, Some(line)) => format!("{path}:{line} of an earlier commit"),
            _ => path.clone(),
        }
    }
}

impl Forge<'_> {
    pub async fn comments(&self, url: &str) -> Result<Vec<Comment>, Refusal> {
        let (at, number) = Repository::of_pull_request(url)?;
        let comment =
            format!("{PAGE_INFO} nodes {{ {TEXT} pullRequestReview {{ state authorCanPushToRepository }} }}");
        let threads = format!(
            "{PAGE_INFO} nodes {{ id isResolved path startLine line originalLine comments(first: 20) {{ {comment} }} }}"
        );
        let reviews = format!("{PAGE_INFO} nodes {{ {TEXT} state authorCanPushToRepository }}");
        let replies = format!(
            "query MissionReplies($id: ID!, $after: String) {{ node(id: $id) {{
                ... on PullRequestReviewThread {{ comments(first: 100, after: $after) {{ {comment} }} }}
            }} }}"
        );

        let mut comments = Vec::new();
        for WholeReview { text, review } in
            self.list(&at, number, "latestOpinionatedReviews", &reviews).await?
        {
            if review.state == "CHANGES_REQUESTED" && !text.body.trim().is_empty() {
                comments.push(text.into_comment("", Some(&review)));
            }
        }
        let threads: Vec<Thread> = self.list(&at, number, "reviewThreads", &threads).await?;
        for thread in threads.into_iter().filter(|thread| !thread.is_resolved) {
            let place = thread.place();
            let all = self.pages(&at, &replies, "/node/comments", json!({"id": thread.id}), thread.comments);
            for ThreadComment { text, pull_request_review: review } in all.await? {
                // The user's own unsent review is listed too.
                if review.as_ref().is_none_or(|review| review.state != "PENDING") {
                    comments.push(text.into_comment(&place, review.as_ref()));
                }
            }
        }
        Ok(comments)
    }

    /// Every item of one of a pull request's lists.
    async fn list<T: serde::de::DeserializeOwned>(
        &self,
        at: &Repository,
        number: u32,
        list: &str,
        fields: &str,
    ) -> Result<Vec<T>, Refusal> {
        let query = format!(
            "query MissionComments($owner: String!, $name: String!, $number: Int!, $after: String) {{
                repository(owner: $owner, name: $name) {{
                    pullRequest(number: $number) {{ {list}(first: 100, after: $after) {{ {fields} }} }}
                }}
            }}"
        );
        let pointer = format!("/repository/pullRequest/{list}");
        let variables = json!({"owner": at.owner, "name": at.name, "number": number});
        let first = self.graphql(at, &query, variables.clone()).await?.take(&pointer)?;
        self.pages(at, &query, &pointer, variables, first).await
    }
}
