//! Reads what people have said in a pull request, and answers them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{
    Forge,
    address::Repository,
    api::{PAGE_INFO, Page},
};
use crate::{
    forge::Refusal,
    model::pull_request::{
        discussion::{self, Discussion, Reviewer},
        feedback::Comment,
        poll::PollResult,
    },
};

const TEXT: &str = "id body url isMinimized createdAt author { __typename login ... on User { id } }";

/// The user's own review is listed before it is sent.
const UNSENT: &str = "PENDING";

/// Starts each of our replies, so that none comes back as feedback.
const OURS: &str = "<!-- mission -->\n";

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
#[serde(rename_all = "camelCase")]
struct Remark {
    #[serde(flatten)]
    text: Text,
    author_association: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WholeReview {
    #[serde(flatten)]
    text: Text,
    submitted_at: Option<String>,
    #[serde(flatten)]
    review: Review,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Text {
    id: String,
    is_minimized: Option<bool>,
    /// In a form that sorts by time.
    created_at: Option<String>,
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
    id: Option<String>,
}

impl Text {
    fn login(&self) -> String {
        // A person may have the same login as a bot.
        match &self.author {
            Some(author) if author.kind == "Bot" => format!("{}[bot]", author.login),
            Some(author) => author.login.clone(),
            None => "a deleted account".to_owned(),
        }
    }

    fn says_something(&self) -> bool {
        !self.body.trim().is_empty() && self.is_minimized != Some(true)
    }

    fn into_comment(self, place: &str, has_write_access: bool) -> Comment {
        Comment {
            author: self.login(),
            id: self.id,
            has_write_access,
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
    pub async fn discussion(&self, url: &str) -> Result<Discussion, Refusal> {
        let (at, number) = Repository::of_pull_request(url)?;
        let reviews = format!("{PAGE_INFO} nodes {{ {TEXT} submittedAt state authorCanPushToRepository }}");
        let remarks = format!("{PAGE_INFO} nodes {{ {TEXT} authorAssociation }}");
        let (reviews, remarks, threads) = tokio::try_join!(
            self.list(&at, number, "reviews", &reviews),
            self.list(&at, number, "comments", &remarks),
            self.open_threads(&at, number)
        )?;
        Ok(Discussion { threads, ..outside_threads(reviews, remarks) })
    }

    async fn open_threads(&self, at: &Repository, number: u32) -> Result<Vec<discussion::Thread>, Refusal> {
        let comment =
            format!("{PAGE_INFO} nodes {{ {TEXT} pullRequestReview {{ state authorCanPushToRepository }} }}");
        let fields = format!(
            "{PAGE_INFO} nodes {{ id isResolved path startLine line originalLine comments(first: 20) {{ {comment} }} }}"
        );
        let replies = format!(
            "query MissionReplies($id: ID!, $after: String) {{ node(id: $id) {{
                ... on PullRequestReviewThread {{ comments(first: 100, after: $after) {{ {comment} }} }}
            }} }}"
        );
        let threads: Vec<Thread> = self.list(at, number, "reviewThreads", &fields).await?;
        let mut open = Vec::new();
        for thread in threads.into_iter().filter(|thread| !thread.is_resolved) {
            let place = thread.place();
            let all =
                self.pages(at, &replies, "/node/comments", json!({"id": thread.id}), thread.comments).await?;
            let mut read = discussion::Thread { id: thread.id, ..Default::default() };
            for ThreadComment { text, pull_request_review: review } in all {
                if let Some(answer) = text.body.strip_prefix(OURS) {
                    read.answers.push(answer.to_owned());
                } else if review.as_ref().is_none_or(|review| review.state != UNSENT) {
                    read.comments.push(text.into_comment(
                        &place,
                        review.is_some_and(|review| review.author_can_push_to_repository),
                    ));
                }
            }
            open.push(read);
        }
        Ok(open)
    }

    pub async fn answer_thread(
        &self,
        url: &str,
        thread: &discussion::Thread,
        answer: &str,
    ) -> Result<(), Refusal> {
        let input = json!({"pullRequestReviewThreadId": thread.id, "body": format!("{OURS}{answer}")});
        self.mutate(url, "addPullRequestReviewThreadReply", "AddPullRequestReviewThreadReplyInput", input)
            .await
    }

    pub async fn ask_for_review(
        &self,
        url: &str,
        seen: &PollResult,
        reviewer_id: &str,
    ) -> Result<(), Refusal> {
        let input = json!({"pullRequestId": seen.id, "userIds": [reviewer_id], "union": true});
        self.mutate(url, "requestReviews", "RequestReviewsInput", input).await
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

/// Both lists come oldest first. An approval settles all that its author has said before.
fn outside_threads(reviews: Vec<WholeReview>, remarks: Vec<Remark>) -> Discussion {
    let mut reviewers = BTreeMap::<String, Reviewer>::new();
    let mut approvals = BTreeMap::new();
    let mut said = Vec::<Comment>::new();
    for WholeReview { text, submitted_at, review } in
        reviews.into_iter().filter(|one| one.review.state != UNSENT)
    {
        let login = text.login();
        let id = text.author.as_ref().and_then(|author| author.id.clone());
        let reviewer = reviewers.entry(login.clone()).or_insert(Reviewer {
            login: login.clone(),
            id,
            requests_changes: false,
        });
        if review.state != "COMMENTED" {
            reviewer.requests_changes =
                review.state == "CHANGES_REQUESTED" && review.author_can_push_to_repository;
        }
        if review.state == "APPROVED" {
            said.retain(|earlier| earlier.author != login);
            approvals.insert(login, submitted_at);
        } else if review.state != "DISMISSED" && text.says_something() {
            said.push(text.into_comment("", review.author_can_push_to_repository));
        }
    }
    for Remark { text, author_association } in remarks {
        let is_settled = approvals.get(&text.login()).is_some_and(|approved| text.created_at < *approved);
        // Bots post coverage and previews here, which nobody is to act on.
        if text.says_something() && !is_settled && !text.login().ends_with("[bot]") {
            let is_member = ["OWNER", "MEMBER", "COLLABORATOR"].contains(&author_association.as_str());
            said.push(text.into_comment("the pull request", is_member));
        }
    }
    Discussion { threads: Vec::new(), remarks: said, reviewers: reviewers.into_values().collect() }
}
