//! After a round, tells the reviewers which commit deals with their comments. Each part can be repeated.

use crate::{
    forge::{Forge, Refusal},
    model::pull_request::{
        discussion::Discussion, feedback::Comment, following::OpenRound, poll::PollResult,
    },
};

/// A round that has changed nothing has nothing to tell them.
pub(super) async fn answer_reviewers(
    forge: &Forge<'_>,
    url: &str,
    seen: &PollResult,
    round: &OpenRound,
    discussion: &Discussion,
) -> Result<(), Refusal> {
    let Some(commit) = &round.pushed else { return Ok(()) };
    let answer = format!("{commit} deals with this.");
    let was_forwarded = |comment: &Comment| round.comments.contains(&comment.id);
    for thread in &discussion.threads {
        if thread.comments.iter().any(was_forwarded) && !thread.answers.contains(&answer) {
            unless_refused(forge.answer_thread(url, thread, &answer).await)?;
        }
    }
    for reviewer in &discussion.reviewers {
        let has_commented =
            discussion.comments().any(|comment| comment.author == reviewer.login && was_forwarded(comment));
        if let Some(id) = reviewer.id.as_ref().filter(|_| has_commented) {
            unless_refused(forge.ask_for_review(url, seen, id).await)?;
        }
    }
    Ok(())
}

/// The forge asks nobody to review their own pull request, and a fork's owner may ask nobody at all. The objection
/// stands all the same, and calls the person.
fn unless_refused(outcome: Result<(), Refusal>) -> Result<(), Refusal> {
    match outcome {
        Err(refusal) if !refusal.error.is_passing => {
            tracing::warn!(error = %refusal.error, "could not answer a reviewer");
            Ok(())
        }
        outcome => outcome,
    }
}
