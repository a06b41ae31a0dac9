//! Reviewing a job's work: `review` and `comment`.

use clap::{ArgGroup, Args};

use super::{
    complete,
    input::JobName,
    outcome::{CliResult, Failure},
    session::Session,
    view,
};
use crate::{
    client::{once, persist},
    model::text,
    proto::{self, AddCommentRequest, DeleteCommentsRequest, GetReviewRequest, SubmitReviewRequest, verdict},
};

/// Show a job's task, report, concerns and changes, then approve them or send comments back
#[derive(Args)]
#[command(group = ArgGroup::new("verdict").args(["approve", "request_changes"]), after_help = "Examples:
  mission review api
  mission review api --approve
  mission review api --request-changes -m 'Keep the old endpoint working'")]
pub struct Review {
    #[command(flatten)]
    name: JobName,
    /// Only what has changed since you last looked
    #[arg(long, conflicts_with = "verdict")]
    since_last: bool,
    /// Land the commit that you were last shown, and waive its concerns
    #[arg(long)]
    approve: bool,
    /// Send the drafted comments to its agent, as one round
    #[arg(long)]
    request_changes: bool,
    /// Text to go with the verdict
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, requires = "verdict")]
    message: Option<String>,
    /// Approve only if the work is still this commit
    #[arg(long, value_name = "ID", requires = "approve")]
    commit: Option<String>,
}

pub async fn review(args: Review, session: &Session) -> CliResult {
    let name = args.name.get();
    if !args.approve && !args.request_changes {
        let request = GetReviewRequest { name, mark_seen: true, ..session.request() };
        let review = persist!(session, reviews.get_review(request))?;
        return session.page(&review, |review| view::review::whole(review, args.since_last));
    }
    let verdict = if args.approve { verdict::Enum::Approve } else { verdict::Enum::RequestChanges };
    let request = SubmitReviewRequest {
        name,
        verdict: verdict.into(),
        message: args.message.unwrap_or_default(),
        commit: args.commit.unwrap_or_default(),
        accept: args.approve,
        ..session.request()
    };
    session.show(&once!(session, reviews.submit_review(request))?, |reply| match &reply.job {
        Some(job) if args.approve && job.checkpoint.is_some() => view::job::not_queued(job),
        _ => view::sentence(&reply.message) + ".",
    })
}

/// Draft a comment on a line of a job's work. `review --request-changes` sends the drafts
#[derive(Args)]
#[command(
    override_usage = "mission comment [NAME] PATH:LINE TEXT\n       mission comment [NAME] PATH:LINE --delete",
    after_help = "Examples:
  mission comment api src/search.rs:41 'This skips the last page'
  mission comment api src/search.rs:41 --delete"
)]
pub struct Comment {
    /// The job, which inside its worktree may be left out; the line, by its number in the job's version of
    /// the file; and the comment, or - to read it from stdin
    #[arg(value_name = "ARGUMENT", required = true, num_args = 1..=3, add = complete::jobs())]
    words: Vec<String>,
    /// The line is one that the job has removed, and has its number in the old file
    #[arg(long)]
    old: bool,
    /// Delete the drafts on that line
    #[arg(long)]
    delete: bool,
}

pub async fn comment(mut args: Comment, session: &Session) -> CliResult {
    let text = if args.delete { None } else { args.words.pop() };
    let place = args.words.pop().unwrap_or_default();
    let name = args.words.pop().unwrap_or_default();
    let parsed = place.rsplit_once(':').and_then(|(path, line)| Some((path.to_owned(), line.parse().ok()?)));
    let (Some((path, line)), []) = (parsed, &args.words[..]) else {
        return Err(Failure::usage(format!(
            "expected PATH:LINE, such as src/main.rs:41, and found {place:?}"
        )));
    };
    let reply = match text {
        None => {
            let request = DeleteCommentsRequest { name, path, line, ..session.request() };
            once!(session, reviews.delete_comments(request))
        }
        Some(text) => {
            let text = session.text_or_stdin(text).await?;
            let comment = Some(proto::Comment { path, line, text, old_side: args.old, code: String::new() });
            once!(session, reviews.add_comment(AddCommentRequest { name, comment, ..session.request() }))
        }
    };
    session.show(&reply?, |reply| {
        let new = if args.delete { None } else { reply.comments.last().map(view::review::comment) };
        let count = text::count(reply.comments.len(), "comment");
        view::lines(
            new.into_iter()
                .chain([format!("{count} drafted. `mission review --request-changes` sends them.")]),
        )
    })
}
