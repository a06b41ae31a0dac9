//! Reviewing a job's work, as its reviewer or as the lead.

use super::parameters;
use crate::{
    client::{Client, once, persist},
    mcp::{
        describe::{self, Lines},
        tool::{ToolResult, bad_request, reply},
    },
    proto::{self, Concern, GetReviewRequest, SubmitReviewRequest, verdict},
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Comment {
    /// From the repository's root.
    path: String,
    /// The line's number in the job's version of the file.
    line: u32,
    /// What to change there, and why.
    text: String,
}

parameters! {
    /// Give your verdict on a job's work. If you were started to review a job, end with this. Without a verdict
    /// it shows the job's task, report, concerns and files; mc_diff shows the changes.
    pub struct Review {
        /// The job's name. Default: the job that you were started to review.
        name: String,
        /// approve lets the work land. request_changes sends the message and the comments to its author.
        #[schemars(with = "String", extend("enum" = ["approve", "request_changes"]))]
        verdict: verdict::Enum,
        /// Your reasons, in a few sentences.
        message: String,
        /// What to change, line by line.
        comments: Vec<Comment>,
        /// Approve only if the work is still this commit.
        commit: String,
    }
}

pub async fn review(client: Client, args: Review) -> ToolResult {
    let Review { name, verdict, message, comments, commit } = args;
    if verdict == verdict::Enum::Unspecified {
        if !message.is_empty() || !comments.is_empty() {
            return Err(bad_request("a message or a comment needs a `verdict`: approve or request_changes"));
        }
        return show(&client, name).await;
    }
    let convert = |Comment { path, line, text }| proto::Comment { path, line, text, ..Default::default() };
    let comments = comments.into_iter().map(convert).collect();
    let request =
        SubmitReviewRequest { name, verdict: verdict.into(), message, comments, commit, ..client.request() };
    let done = once!(client, reviews.submit_review(request))?;
    let checkpoint = done.job.iter().flat_map(|job| &job.checkpoint).map(describe::checkpoint);
    reply(Lines::new(format!("Done: {}.", done.message)).section("Checkpoint", checkpoint), &done)
}

async fn show(client: &Client, name: String) -> ToolResult {
    let mut review = persist!(client, reviews.get_review(GetReviewRequest { name, ..client.request() }))?;
    let job = review.job.clone().unwrap_or_default();
    let files = review.patch.take().unwrap_or_default().files;
    review.news = None;
    let summary =
        |file: &proto::FilePatch| format!("{} +{} -{}", file.title(), file.count('+'), file.count('-'));
    let text = Lines::new(format!("Job: {}", job.name))
        .field("Commit", &review.commit)
        .field("Task", &job.prompt)
        .optional("Report", job.report.map(|report| report.message))
        .section("Concerns", review.concerns.iter().map(Concern::describe))
        .section("Changed expectations", review.notes.iter().cloned())
        .section("Files", files.iter().map(summary));
    reply(text, &review)
}
