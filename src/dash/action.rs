//! What a person can ask of the daemon, each as one request, and the sentence that tells how it went.

use tonic::Status;

use crate::{
    client::Client,
    model::text,
    proto::{
        AnswerRequest, ApprovePlanRequest, CleanupRequest, Job, JobRequest, KillRequest, LandRequest,
        LaunchRequest, ListTrashRequest, RestoreRequest, ResumeRequest, SendRequest, SyncRequest, TrashEntry,
        decision::Enum as Decision,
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
    Job(JobRef, Verb),
    /// The request, and what to say if the daemon has nothing to add.
    Decide(Box<ApprovePlanRequest>, String),
    ListTrash {
        dir: String,
    },
    Restore {
        dir: String,
        entry: TrashEntry,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    Jump,
    Send(String),
    /// With the request that the person saw.
    Answer(Decision, String),
    Seen,
    Resume {
        message: String,
        repair: bool,
    },
    Land,
    Sync,
    Kill,
    Cleanup,
}

pub enum Outcome {
    Said(String),
    Launched(Box<Job>),
    Attach(Vec<String>),
    Trash { dir: String, entries: Vec<TrashEntry> },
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
            Self::Job(job, verb) => verb.request(job, client).await?,
            Self::Decide(request, done) => {
                let reply = client.plans().approve_plan(ApprovePlanRequest { caller, ..*request }).await?;
                Outcome::Said(
                    Some(reply.into_inner().message).filter(|said| !said.is_empty()).unwrap_or(done),
                )
            }
            Self::ListTrash { dir } => {
                let reply = client.jobs().list_trash(ListTrashRequest { dir: dir.clone() }).await?;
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

impl Verb {
    async fn request(self, job: JobRef, client: &Client) -> Result<Outcome, Status> {
        let (JobRef { dir, id: name, name: shown }, caller) = (job, client.caller());
        Ok(Outcome::Said(match self {
            Self::Jump => {
                let reply = client.jobs().attach(JobRequest { dir, caller, name }).await?;
                return Ok(Outcome::Attach(reply.into_inner().argv));
            }
            Self::Send(text) => {
                let request = SendRequest { dir, caller, name, text, queue: true };
                let reply = client.agents().send(request).await?.into_inner();
                match (reply.queued, reply.confirmed) {
                    (true, _) => format!("Queued until {shown} is idle"),
                    (false, true) => format!("Sent to {shown}"),
                    (false, false) => format!("Sent to {shown}, which was not seen to start on it"),
                }
            }
            Self::Answer(decision, request) => {
                let said = if decision == Decision::Allow { "Allowed" } else { "Denied" };
                let said = format!("{said} for {shown}: {request}");
                client
                    .agents()
                    .answer(AnswerRequest { dir, caller, name, decision: decision.into(), request })
                    .await?;
                said
            }
            Self::Seen => {
                client.agents().seen(JobRequest { dir, caller, name }).await?;
                format!("Marked {shown} as seen")
            }
            Self::Resume { message, repair } => {
                client
                    .agents()
                    .resume(ResumeRequest { dir, caller, name, all: false, message, repair })
                    .await?;
                format!("Resumed {shown}")
            }
            Self::Land => {
                let request = LandRequest { dir, caller, names: vec![name], ..LandRequest::default() };
                format!("Landing {shown}. {}", client.train().land(request).await?.into_inner().message)
            }
            Self::Sync => {
                let reply =
                    client.jobs().sync(SyncRequest { dir, caller, name, ..Default::default() }).await?;
                match reply.into_inner().already_up_to_date {
                    true => format!("{shown} is already up to date"),
                    false => format!("Synced {shown}"),
                }
            }
            Self::Kill => {
                let reply = client.jobs().kill(KillRequest { dir, caller, name, force: false }).await?;
                match reply.into_inner().already_stopped {
                    true => format!("{shown} had already stopped"),
                    false => format!("Killed {shown}"),
                }
            }
            Self::Cleanup => {
                let request = CleanupRequest { dir, caller, name, ..Default::default() };
                if let Some(refusal) = client.jobs().cleanup(request).await?.into_inner().skipped.pop() {
                    return Err(Status::failed_precondition(refusal.message));
                }
                format!("Cleaned up {shown}; u restores it")
            }
        }))
    }
}
