//! Reads the state of many pull requests in one query.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{
    Forge,
    address::Repository,
    api::{GraphqlReply, Nodes, PAGE_INFO, Page, nodes},
    checks::{Ci, Rollup, SUITES, Suite, rollup_fields},
};
use crate::{
    forge::Refusal,
    model::{
        Branch, CommitId, Result,
        pull_request::{
            Approval, Checks, Facts, ForgeWords, Mergeability, Status,
            poll::{Hindrance, MergeQueue, PollResult},
        },
    },
};

/// GitHub ends a query that takes over ten seconds.
const PER_QUERY: usize = 25;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    #[serde(default)]
    id: String,
    state: String,
    is_draft: bool,
    head_ref_oid: CommitId,
    base_ref_name: Branch,
    base_ref: Option<Ref>,
    mergeable: String,
    merge_state_status: String,
    merge_commit: Option<Commit>,
    is_merge_queue_enabled: Option<bool>,
    is_in_merge_queue: Option<bool>,
    updated_at: String,
    total_comments_count: Option<u64>,
    commits: Option<Nodes<Last>>,
    latest_opinionated_reviews: Option<Nodes<Verdict>>,
    review_threads: Option<Page<Thread>>,
    /// These two may be null, but not missing: a reply that is silent on checks is no proof of none.
    #[serde(deserialize_with = "Option::deserialize")]
    review_decision: Option<String>,
    #[serde(deserialize_with = "Option::deserialize")]
    status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
struct Ref {
    target: Commit,
}

#[derive(Deserialize)]
struct Last {
    commit: Commit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    oid: CommitId,
    check_suites: Option<Nodes<Suite>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    state: String,
    author_can_push_to_repository: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
}

/// How much of CI the token may read.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Whole,
    WorkflowRuns,
    Nothing,
}

impl Node {
    fn status(&self) -> Status {
        match &*self.state {
            "MERGED" => Status::Merged,
            "CLOSED" => Status::Closed,
            _ => Status::Open,
        }
    }

    fn hindrance(&self, ci: &Ci, access: Access) -> Option<Hindrance> {
        let needs = |why: &str| Some(Hindrance::NeedsPerson(why.to_owned()));
        match &*self.merge_state_status {
            _ if access == Access::Nothing => {
                needs("has checks that cannot be read: the token needs the permission Actions, to read")
            }
            _ if ci.awaits_approval => needs("has a workflow run that awaits a maintainer's approval"),
            "BEHIND" => Some(Hindrance::Behind),
            "BLOCKED" => Some(Hindrance::Blocked),
            _ => None,
        }
    }

    fn queue(&self) -> MergeQueue {
        match (self.is_in_merge_queue, self.is_merge_queue_enabled) {
            (Some(true), _) => MergeQueue::Inside,
            (_, Some(true)) => MergeQueue::Outside,
            _ => MergeQueue::None,
        }
    }

    /// Resolving a thread or dismissing a review may change neither the time nor the count.
    fn discussion_mark(&self, verdicts: &[Verdict]) -> Option<String> {
        let threads = self.review_threads.iter().flat_map(|page| &page.nodes);
        let threads: String = threads.map(|thread| if thread.is_resolved { '.' } else { '!' }).collect();
        let verdicts: String = verdicts.iter().flat_map(|verdict| verdict.state.chars().next()).collect();
        let mark = format!(
            "{} {} {threads} {verdicts}",
            self.updated_at,
            self.total_comments_count.unwrap_or_default()
        );
        self.review_threads.as_ref().is_none_or(Page::is_whole).then_some(mark)
    }

    fn into_result(mut self, ci: Ci, access: Access) -> PollResult {
        let verdicts: Vec<_> = nodes(self.latest_opinionated_reviews.take()).collect();
        // Without a rule that asks for reviews, GitHub gives no decision.
        let is_objected_to =
            verdicts.iter().any(|one| one.state == "CHANGES_REQUESTED" && one.author_can_push_to_repository);
        let review = self.review_decision.take().unwrap_or_default();
        let (status, hindrance, queue) = (self.status(), self.hindrance(&ci, access), self.queue());
        let discussion_mark = self.discussion_mark(&verdicts);
        let facts = Facts {
            status,
            head: self.head_ref_oid,
            draft: self.is_draft,
            mergeability: match (&*self.mergeable, &*self.merge_state_status) {
                ("CONFLICTING", _) | (_, "DIRTY") => Mergeability::Conflicts,
                ("MERGEABLE", "CLEAN" | "HAS_HOOKS") => Mergeability::Clear,
                _ => Mergeability::NotYet,
            },
            checks: ci.checks,
            approval: match &*review {
                _ if is_objected_to => Approval::ChangesRequested,
                "APPROVED" | "" => Approval::GivenOrNotNeeded,
                "CHANGES_REQUESTED" => Approval::ChangesRequested,
                _ => Approval::Awaited,
            },
            base: Some(self.base_ref_name),
            merged_as: self.merge_commit.map(|commit| commit.oid),
            remark: remark(hindrance.as_ref(), queue, access).filter(|_| status == Status::Open),
            words: ForgeWords {
                state: self.state,
                mergeable: self.mergeable,
                merge_state: self.merge_state_status,
                review,
            },
        };
        PollResult {
            facts,
            id: self.id,
            base_tip: self.base_ref.map(|base| base.target.oid),
            checks: ci.names,
            failed: ci.failed,
            has_workflow_runs: ci.has_workflow_runs,
            hindrance,
            queue,
            discussion_mark,
        }
    }
}

/// To follow "it".
fn remark(hindrance: Option<&Hindrance>, queue: MergeQueue, access: Access) -> Option<String> {
    Some(match hindrance {
        _ if queue == MergeQueue::Inside => "is in the merge queue".to_owned(),
        Some(Hindrance::NeedsPerson(why)) => why.clone(),
        Some(Hindrance::Behind) => "is behind its base".to_owned(),
        Some(Hindrance::Blocked) => "is blocked by a rule of its base".to_owned(),
        None if access == Access::WorkflowRuns => {
            "shows only its workflow runs, as the token lacks the permission Checks".to_owned()
        }
        None => return None,
    })
}

fn query_for(numbers: impl Iterator<Item = u32>) -> String {
    let parts: String =
        numbers.map(|number| format!("n{number}: pullRequest(number: {number}) {{ ...Facts }} ")).collect();
    let rollup = rollup_fields();
    format!(
        "query MissionPoll($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {parts} }} }}
        fragment Facts on PullRequest {{
            id state isDraft headRefOid baseRefName baseRef {{ target {{ oid }} }} mergeable mergeStateStatus
            mergeCommit {{ oid }} isMergeQueueEnabled isInMergeQueue reviewDecision updatedAt totalCommentsCount
            latestOpinionatedReviews(first: 100) {{ nodes {{ state authorCanPushToRepository }} }}
            reviewThreads(first: 100) {{ {PAGE_INFO} nodes {{ isResolved }} }}
            commits(last: 1) {{ nodes {{ commit {{ oid {SUITES} }} }} }}
            {rollup}
        }}"
    )
}

impl Forge<'_> {
    /// Gives an answer for each URL. After a rate limit it asks no more.
    pub async fn poll(&self, urls: &[String]) -> Vec<(String, Result<PollResult, Refusal>)> {
        let mut answers = Vec::new();
        let mut by_repository = BTreeMap::<_, BTreeMap<_, _>>::new();
        for url in urls {
            match Repository::of_pull_request(url) {
                Ok((repository, number)) => {
                    by_repository.entry(repository).or_default().insert(number, url);
                }
                Err(error) => answers.push((url.clone(), Err(error.into()))),
            }
        }
        let mut limit = None;
        for (at, all) in by_repository {
            for batch in Vec::from_iter(all).chunks(PER_QUERY) {
                let query = query_for(batch.iter().map(|(number, _)| *number));
                let mut reply = match limit.take() {
                    Some(refusal) => Err(refusal),
                    None => self.graphql(&at, &query, json!({"owner": at.owner, "name": at.name})).await,
                };
                for (number, url) in batch {
                    let answer = match &mut reply {
                        Ok(reply) => self.result(&at, reply, &format!("n{number}")).await,
                        Err(refusal) => Err(refusal.clone()),
                    };
                    answers.push(((*url).clone(), answer));
                }
                limit = reply.err().filter(|refusal| refusal.pause.is_some());
            }
        }
        answers
    }

    async fn result(
        &self,
        at: &Repository,
        reply: &mut GraphqlReply,
        field: &str,
    ) -> Result<PollResult, Refusal> {
        let mut node: Node = reply.take(&format!("/repository/{field}"))?;
        let rollup = node.status_check_rollup.take();
        if !reply.is_forbidden_under(field) || node.status() != Status::Open {
            let suites = nodes(node.commits.take()).last().and_then(|last| last.commit.check_suites);
            return Ok(node.into_result(self.ci_of(at, rollup, suites).await?, Access::Whole));
        }
        match self.ci_without_checks(at, rollup, &node.head_ref_oid).await {
            Ok(ci) => Ok(node.into_result(ci, Access::WorkflowRuns)),
            Err(refusal) if refusal.error.is_passing => Err(refusal),
            Err(_) => {
                let unknown = Ci { checks: Checks::Pending, ..self.ci_of(at, None, None).await? };
                Ok(node.into_result(unknown, Access::Nothing))
            }
        }
    }
}
