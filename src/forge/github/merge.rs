//! Updates and merges a pull request, directly or through a merge queue. GitHub refuses each if the head has moved.

use serde::Deserialize;
use serde_json::json;

use super::{
    Forge,
    address::Repository,
    api::{Nodes, nodes},
    checks::{Rollup, rollup_fields},
};
use crate::{
    forge::{DropOut, Refusal},
    model::{
        Reason, Result,
        pull_request::{
            feedback::FailedCheck,
            poll::{MergeQueue, PollResult},
        },
        text,
    },
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Removal {
    reason: Option<String>,
    /// The queue's own commit, on which the checks ran.
    before_commit: Option<Tested>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tested {
    status_check_rollup: Option<Rollup>,
}

impl Forge<'_> {
    pub async fn update_branch(&self, url: &str, seen: &PollResult) -> Result<(), Refusal> {
        let input = json!({"pullRequestId": seen.id, "expectedHeadOid": seen.head()});
        self.mutate(url, "updatePullRequestBranch", "UpdatePullRequestBranchInput", input).await
    }

    /// `is_base_as_tested` is asked last of all, as GitHub takes no condition on the base. False if that has said no.
    pub async fn merge<Answer: Future<Output = Result<bool>>>(
        &self,
        url: &str,
        seen: &PollResult,
        is_base_as_tested: impl Fn() -> Answer,
    ) -> Result<bool, Refusal> {
        let mut input = json!({"pullRequestId": seen.id, "expectedHeadOid": seen.head()});
        if seen.queue != MergeQueue::None {
            if !is_base_as_tested().await? {
                return Ok(false);
            }
            return self
                .mutate(url, "enqueuePullRequest", "EnqueuePullRequestInput", input)
                .await
                .map(|()| true);
        }
        let mut refusal = Refusal::from(Reason::GhFailed.because("its base allows no style of merge"));
        for method in self.rules(url).await?.merge_methods() {
            if !is_base_as_tested().await? {
                return Ok(false);
            }
            input["mergeMethod"] = method.into();
            match self.mutate(url, "mergePullRequest", "MergePullRequestInput", input.clone()).await {
                Ok(()) => return Ok(true),
                Err(refused) if refused.error.message.contains("branch was modified") => return Ok(false),
                // A rule that the token cannot read may forbid this style.
                Err(refused) if is_about_style(&refused.error.message) => refusal = refused,
                Err(refused) => return Err(refused),
            }
        }
        Err(refusal)
    }

    pub async fn leave_queue(&self, url: &str, seen: &PollResult) -> Result<(), Refusal> {
        self.mutate(url, "dequeuePullRequest", "DequeuePullRequestInput", json!({"id": seen.id})).await
    }

    /// `None` if GitHub tells of no removal yet, or of the one that follows a merge.
    pub async fn drop_out(&self, url: &str) -> Result<Option<DropOut>, Refusal> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            pull_request: Timeline,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Timeline {
            timeline_items: Option<Nodes<Removal>>,
        }
        let fields = format!(
            "timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {{
                nodes {{ ... on RemovedFromMergeQueueEvent {{ reason beforeCommit {{ {} }} }} }}
            }}",
            rollup_fields()
        );
        let reply: Reply = self.ask_about(url, "", &fields).await?;
        let Some(removal) = nodes(reply.pull_request.timeline_items).last() else { return Ok(None) };
        let reason = removal.reason.unwrap_or_default().to_lowercase().replace('_', " ");
        match reason.as_str() {
            "merged" | "merge" => return Ok(None),
            "manual" => return Ok(Some(DropOut::Removed)),
            _ => {}
        }
        let rollup = removal.before_commit.and_then(|commit| commit.status_check_rollup);
        let failed = self.ci_of(&Repository::of_pull_request(url)?.0, rollup, None).await?.failed;
        let names: Vec<_> = failed.iter().map(|check| check.name.clone()).collect();
        let first = failed.into_iter().next();
        Ok(Some(DropOut::Failed(FailedCheck {
            name: "the merge queue".to_owned(),
            summary: text::joined([reason, text::list(&names)], ": "),
            url: first.as_ref().map(|check| check.url.clone()).unwrap_or_default(),
            log_id: first.and_then(|check| check.log_id),
            log: String::new(),
        })))
    }
}

fn is_about_style(refusal: &str) -> bool {
    ["merge method", "are not allowed", "linear history", "be rebased"]
        .iter()
        .any(|words| refusal.contains(words))
}
