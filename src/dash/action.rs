//! What a person can ask of the daemon, each as one request, and the sentence that tells how it went.

use futures::future::join_all;
use tonic::Status;

use super::program::Program;
use crate::{
    client::{Client, once, persist},
    model::text::{self, capitalised},
    proto::{
        self, ActRequest, AddCommentRequest, ChoicesReply, Comment, DeleteCommentsRequest, GetReviewRequest,
        Job, JobRequest, LaunchRequest, ListTrashRequest, RepositoryRequest, RestoreRequest,
        SubmitReviewRequest, TrashEntry,
    },
};

/// Requests name a job by its id, so that they never reach a newer job of the same name.
#[derive(Clone, Debug, Default, PartialEq)]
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

/// The API's messages in it have no caller yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Without its request id.
    Launch(Box<LaunchRequest>),
    Choices {
        dir: String,
    },
    Jump(JobRef),
    /// Runs a command in the job's worktree. With none, that is a shell.
    Enter {
        job: JobRef,
        command: Vec<String>,
        in_window: bool,
    },
    /// One of the daemon's actions, with the text and the options that it takes.
    Act(Box<ActRequest>),
    /// The same for several jobs, side by side.
    ActOnEach(Vec<Request>),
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
    SubmitReview(Box<SubmitReviewRequest>),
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

/// What a key asks of whoever holds the dashboard or the dialog that took it.
pub enum Effect {
    Perform(Request),
    /// Open the form's text in the person's editor.
    Edit,
    Close,
}

pub enum Response {
    Said(String),
    Launched {
        job: Box<Job>,
        said: String,
    },
    Choices(ChoicesReply),
    /// A dialog was answered. The job may have another question.
    Answered {
        job: Box<Job>,
        said: String,
    },
    Run(Program),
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
    pub action: Request,
    pub result: Result<Response, String>,
}

impl Request {
    pub async fn perform(self, client: Client) -> Finished {
        let result = self.clone().request(&client).await.map_err(|status| text::plain(status.message()));
        Finished { action: self, result }
    }

    async fn request(self, client: &Client) -> Result<Response, Status> {
        let caller = client.caller();
        Ok(match self {
            Self::Launch(request) => {
                let request = LaunchRequest { caller, request_id: crate::client::request_id(), ..*request };
                let reply = persist!(client, jobs.launch(request))?;
                let job = reply.job.unwrap_or_default();
                let lands = job.lands.then(|| "it will land by itself".to_owned());
                let done = match job.is_in_backlog() {
                    true => format!("queued {}: {}", job.name, job.status_reason),
                    false => format!("launched {}", job.name),
                };
                let said = [done].into_iter().chain(lands).chain(reply.notes);
                Response::Launched { said: said.collect::<Vec<_>>().join("; "), job: Box::new(job) }
            }
            Self::Choices { dir } => {
                Response::Choices(once!(client, repository.choices(RepositoryRequest { dir, caller }))?)
            }
            Self::Jump(job) => {
                // The daemon refuses if the pane is gone.
                let request = JobRequest { dir: job.dir.clone(), caller, name: job.id.clone() };
                once!(client, jobs.attach(request))?;
                Response::Run(Program::jump(&job.dir, &job.id)?)
            }
            Self::Enter { job, command, in_window } => {
                let request = JobRequest { dir: job.dir, caller, name: job.id };
                let argv = [once!(client, jobs.enter(request))?.argv, command].concat();
                let program =
                    if in_window { Program::in_window(&job.name, argv) } else { Program::in_place(argv) };
                Response::Run(program)
            }
            Self::Act(request) => {
                let is_answer = request.action.as_ref().is_some_and(|action| !action.request.is_empty());
                let reply = once!(client, repository.act(ActRequest { caller, ..*request }))?;
                let said = capitalised(&reply.text);
                match reply.job {
                    Some(job) if is_answer => Response::Answered { job: Box::new(job), said },
                    _ => Response::Said(said),
                }
            }
            Self::ActOnEach(actions) => Box::pin(act_on_each(client, actions)).await?,
            Self::OpenReview(JobRef { dir, id, .. }) => {
                let request = GetReviewRequest { dir, caller, name: id, mark_seen: true };
                Response::Review(Box::new(once!(client, reviews.get_review(request))?))
            }
            Self::AddComment { job, comment } => {
                let request =
                    AddCommentRequest { dir: job.dir, caller, name: job.id, comment: Some(comment) };
                Response::Comments(once!(client, reviews.add_comment(request))?.comments)
            }
            Self::DeleteComments { job, path, line } => {
                let request = DeleteCommentsRequest { dir: job.dir, caller, name: job.id, path, line };
                Response::Comments(once!(client, reviews.delete_comments(request))?.comments)
            }
            Self::SubmitReview(request) => {
                let reply = once!(client, reviews.submit_review(SubmitReviewRequest { caller, ..*request }))?;
                let is_held = reply.job.is_some_and(|job| job.checkpoint.is_some());
                Response::Reviewed { said: capitalised(&reply.message), is_held }
            }
            Self::Summary { dir } => {
                let request = proto::SummaryRequest { dir, ..Default::default() };
                Response::Summary(once!(client, repository.summary(request))?.text)
            }
            Self::ListTrash { dir } => {
                let request = ListTrashRequest { dir: dir.clone(), ..Default::default() };
                Response::Trash { dir, entries: once!(client, jobs.list_trash(request))?.entries }
            }
            Self::Restore { dir, entry } => {
                let request = RestoreRequest { dir, caller, name: entry.id, new_name: String::new() };
                let branch = once!(client, jobs.restore(request))?.branch;
                Response::Said(format!("Restored {} on {branch}", entry.name))
            }
        })
    }
}

/// If any fails, the error tells how each has gone.
async fn act_on_each(client: &Client, actions: Vec<Request>) -> Result<Response, Status> {
    let outcomes = join_all(actions.into_iter().map(|action| action.request(client))).await;
    let has_failed = outcomes.iter().any(Result::is_err);
    let lines = outcomes.into_iter().filter_map(|outcome| match outcome {
        Ok(Response::Said(said)) => Some(said),
        Ok(_) => None,
        Err(status) => Some(status.message().to_owned()),
    });
    let lines: Vec<_> = lines.collect();
    if has_failed { Err(Status::aborted(lines.join("\n"))) } else { Ok(Response::Said(lines.join(". "))) }
}
