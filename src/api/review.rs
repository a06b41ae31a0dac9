//! `ReviewService`.

use tonic::Request;

use super::{
    Api, Reply, convert, enums,
    jobs::shown,
    request::{given, unpack},
};
use crate::{
    engine::{
        Operation,
        find::plan_in_place_of_job,
        review::{
            comment,
            printed::note_printed,
            show,
            submit::{Decision, submit, submit_for_plan},
        },
    },
    git::patch,
    model::{job::review, refuse},
    proto,
    proto::{
        AddCommentRequest, Comment, CommentsReply, DeleteCommentsRequest, FilePatch, GetReviewRequest, Hunk,
        Patch, Review, SubmitReviewReply, SubmitReviewRequest, review_service_server::ReviewService,
    },
};

fn parse_comment(comment: Comment) -> review::Comment {
    let Comment { path, line, text, old_side, .. } = comment;
    review::Comment { path, line, text, is_on_old_side: old_side, code: String::new() }
}

fn comments(drafts: Vec<review::Comment>) -> Vec<Comment> {
    let convert = |review::Comment { path, line, is_on_old_side, code, text }| Comment {
        path,
        line,
        text,
        old_side: is_on_old_side,
        code,
    };
    drafts.into_iter().map(convert).collect()
}

fn patch(patch: patch::Patch) -> Patch {
    let hunk =
        |patch::Hunk { header, old_start, new_start, lines }| Hunk { header, old_start, new_start, lines };
    let file = |file: patch::FilePatch| FilePatch {
        path: file.path,
        old_path: file.old_path.unwrap_or_default(),
        status: file.status.to_string(),
        notes: file.notes,
        hunks: file.hunks.into_iter().map(hunk).collect(),
    };
    Patch { files: patch.files.into_iter().map(file).collect(), truncated: patch.truncated }
}

#[tonic::async_trait]
impl ReviewService for Api {
    async fn get_review(&self, request: Request<GetReviewRequest>) -> Reply<Review> {
        let (caller, request) = unpack(request);
        self.to_the_end(|engine| async move {
            let review = show::review(engine, &caller, &request.name, request.mark_seen).await?;
            let in_full = if review.is_cleaned { convert::cleaned_job } else { convert::job_in_full };
            let world = engine.state.world();
            let job = match review.plan {
                Some(plan) => {
                    let result = convert::job_without_actions(&world.offers(), &review.job);
                    proto::Job { id: plan.to_string(), prompt: review.prompt, ..result }
                }
                None => in_full(&world, &review.job, review.prompt),
            };
            Ok(Review {
                job: Some(job),
                commit: review.work.version.commit.0,
                base: review.work.version.base.0,
                uncommitted_files: review.work.uncommitted,
                concerns: convert::concerns(&review.work.concerns),
                notes: review.work.notes,
                patch: Some(patch(review.patch)),
                news: review.news.map(patch),
                comments: comments(review.drafts),
            })
        })
        .await
    }

    async fn add_comment(&self, request: Request<AddCommentRequest>) -> Reply<CommentsReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let new = parse_comment(request.comment.unwrap_or_default());
            let drafts = comment::draft(engine, &permit, &request.name, new).await?;
            Ok(CommentsReply { comments: comments(drafts) })
        })
        .await
    }

    async fn delete_comments(&self, request: Request<DeleteCommentsRequest>) -> Reply<CommentsReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let left = comment::delete(engine, &permit, &request.name, &request.path, request.line).await?;
            Ok(CommentsReply { comments: comments(left) })
        })
        .await
    }

    async fn submit_review(&self, request: Request<SubmitReviewRequest>) -> Reply<SubmitReviewReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let Some(verdict) = enums::parse(request.verdict)? else {
                refuse!(BadRequest, "a review needs a verdict")
            };
            let decision = Decision {
                verdict,
                message: request.message,
                comments: request.comments.into_iter().map(parse_comment).collect(),
                commit: given(request.commit),
                accept: request.accept,
            };
            if let Some(plan) = plan_in_place_of_job(engine, &permit, &request.name).await {
                return Ok(SubmitReviewReply {
                    job: None,
                    message: submit_for_plan(engine, &permit, &plan, decision).await?,
                });
            }
            let (job, message) = submit(engine, &permit, &request.name, decision).await?;
            note_printed(engine, std::slice::from_ref(&job)).await;
            Ok(SubmitReviewReply { job: shown(engine, &job), message })
        })
        .await
    }
}
