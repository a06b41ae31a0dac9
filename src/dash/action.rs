//! What a person can ask of the daemon, each as one request, and the sentence that tells how it went.

use tonic::Status;

use crate::{
    client::Client,
    model::text,
    proto::{
        self, AddCommentRequest, Comment, DeleteCommentsRequest, GetReviewRequest, Job, JobRequest,
        LaunchRequest, ListTrashRequest, RestoreRequest, SubmitReviewRequest, TrashEntry, verdict,
    },
};

/// Requests name a job by its id, so that they never reach a newer job of the same name.
#[derive(Clone, Debug, PartialEq)]
pub struct JobRef {
    pub dir: String,
    pub id: String,
    pub name: String,
}

impl From<&Job> for JobRef {
    fn from(job: &Job) -> Self {
        Self { dir: job.repository.clone(), id: job.id.clone(), name: job.name.clone() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Launch {
        dir: String,
        name: String,
        prompt: String,
        agent: String,
    },
    Jump(JobRef),
    /// One of the daemon's actions, with a message if it takes one.
    Act {
        dir: String,
        action: proto::Action,
        text: String,
    },
    OpenReview(JobRef),
    AddComment {
        job: JobRef,
        comment: Comment,
    },
    DeleteComments {
        job: JobRef,
        path: String,
        line: u32,
    },
    Approve {
        job: JobRef,
        commit: String,
    },
    RequestChanges {
        job: JobRef,
        text: String,
    },
    Summary {
        dir: String,
    },
    ListTrash {
        dir: String,
    },
    Restore {
        dir: String,
        entry: TrashEntry,
    },
}

pub enum Outcome {
    Said(String),
    Launched(Box<Job>),
    Attach(Vec<String>),
    Summary(String),
    Review(Box<proto::Review>),
    Comments(Vec<Comment>),
    /// A verdict was given. The work may have been held again.
    Reviewed {
        said: String,
        is_held: bool,
    },
    Trash {
        dir: String,
        entries: Vec<TrashEntry>,
    },
}

pub struct Finished {
    pub action: Action,
    pub result: Result<Outcome, String>,
}

impl Action {
    pub async fn perform(self, client: Client) -> Finished {
        let result = self.clone().request(&client).await.map_err(|status| text::plain(status.message()));
        Finished { action: self, result }
    }

    async fn request(self, client: &Client) -> Result<Outcome, Status> {
        let caller = client.caller();
        Ok(match self {
            Self::Launch { dir, name, prompt, agent } => {
                let request_id = crate::client::request_id();
                let request =
                    LaunchRequest { dir, caller, name, prompt, agent, request_id, ..Default::default() };
                let reply = Client::persist(|| async { client.jobs().launch(request.clone()).await }).await?;
                Outcome::Launched(Box::new(reply.job.unwrap_or_default()))
            }
            Self::Jump(JobRef { dir, id, .. }) => {
                let reply = client.jobs().attach(JobRequest { dir, caller, name: id }).await?;
                Outcome::Attach(reply.into_inner().argv)
            }
            Self::Act { dir, action, text } => {
                let request = proto::ActRequest { dir, caller, action: Some(action), text };
                Outcome::Said(capitalised(&client.repository().act(request).await?.into_inner().text))
            }
            Self::OpenReview(JobRef { dir, id, .. }) => {
                let request = GetReviewRequest { dir, caller, name: id, mark_seen: true };
                Outcome::Review(Box::new(client.reviews().get_review(request).await?.into_inner()))
            }
            Self::AddComment { job, comment } => {
                let request =
                    AddCommentRequest { dir: job.dir, caller, name: job.id, comment: Some(comment) };
                Outcome::Comments(client.reviews().add_comment(request).await?.into_inner().comments)
            }
            Self::DeleteComments { job, path, line } => {
                let request = DeleteCommentsRequest { dir: job.dir, caller, name: job.id, path, line };
                Outcome::Comments(client.reviews().delete_comments(request).await?.into_inner().comments)
            }
            Self::Approve { job, commit } => {
                let verdict = verdict::Enum::Approve.into();
                submit(
                    client,
                    job,
                    SubmitReviewRequest { verdict, commit, accept: true, ..Default::default() },
                )
                .await?
            }
            Self::RequestChanges { job, text } => {
                let verdict = verdict::Enum::RequestChanges.into();
                submit(client, job, SubmitReviewRequest { verdict, message: text, ..Default::default() })
                    .await?
            }
            Self::Summary { dir } => {
                let request = proto::SummaryRequest { dir, ..Default::default() };
                Outcome::Summary(client.repository().summary(request).await?.into_inner().text)
            }
            Self::ListTrash { dir } => {
                let reply = client
                    .jobs()
                    .list_trash(ListTrashRequest { dir: dir.clone(), ..Default::default() })
                    .await?;
                Outcome::Trash { dir, entries: reply.into_inner().entries }
            }
            Self::Restore { dir, entry } => {
                let request = RestoreRequest { dir, caller, name: entry.id, new_name: String::new() };
                let branch = client.jobs().restore(request).await?.into_inner().branch;
                Outcome::Said(format!("Restored {} on {branch}", entry.name))
            }
        })
    }
}

async fn submit(client: &Client, job: JobRef, verdict: SubmitReviewRequest) -> Result<Outcome, Status> {
    let request = SubmitReviewRequest { dir: job.dir, caller: client.caller(), name: job.id, ..verdict };
    let reply = client.reviews().submit_review(request).await?.into_inner();
    let is_held = reply.job.is_some_and(|job| job.checkpoint.is_some());
    Ok(Outcome::Reviewed { said: capitalised(&reply.message), is_held })
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
