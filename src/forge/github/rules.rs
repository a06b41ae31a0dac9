//! Reads the rules of a pull request's base, from rulesets and from classic branch protection.

use serde_json::Value;

use super::Forge;
use crate::{
    forge::Refusal,
    model::{
        formats::strings,
        pull_request::{Approval, poll::PollResult},
        text,
    },
};

const OF_REPOSITORY: &str =
    "viewerDefaultMergeMethod mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed";

const OF_BASE: &str = "baseRef {
    refUpdateRule { requiredStatusCheckContexts requiresConversationResolution requiresLinearHistory requiresSignatures }
    rules(first: 100) { nodes { type parameters {
        ... on RequiredStatusChecksParameters { requiredStatusChecks { context } }
        ... on PullRequestParameters { allowedMergeMethods requiredReviewThreadResolution }
    } } }
}";

/// Each style of merge, with the setting of the repository that allows it.
const METHODS: [(&str, &str); 3] =
    [("SQUASH", "squashMergeAllowed"), ("MERGE", "mergeCommitAllowed"), ("REBASE", "rebaseMergeAllowed")];

/// The repository, as GitHub has answered.
pub struct Rules(Value);

impl Rules {
    fn classic(&self) -> &Value {
        &self.0["pullRequest"]["baseRef"]["refUpdateRule"]
    }

    fn of_rulesets(&self) -> impl Iterator<Item = &Value> {
        self.0["pullRequest"]["baseRef"]["rules"]["nodes"].as_array().into_iter().flatten()
    }

    fn has(&self, kind: &str, classic_flag: &str) -> bool {
        self.classic()[classic_flag] == true || self.of_rulesets().any(|rule| rule["type"] == kind)
    }

    /// Those that nothing forbids, the user's usual one first.
    pub fn merge_methods(&self) -> Vec<&'static str> {
        let is_allowed = |(method, setting): &(&str, &str)| {
            let mut lists =
                self.of_rulesets().map(|rule| strings(&rule["parameters"]["allowedMergeMethods"]));
            self.0[setting] != false
                && lists.all(|allowed| allowed.is_empty() || allowed.contains(method))
                && !(*method == "MERGE" && self.has("REQUIRED_LINEAR_HISTORY", "requiresLinearHistory"))
        };
        let mut methods: Vec<_> = METHODS.into_iter().filter(is_allowed).map(|(method, _)| method).collect();
        methods.sort_by_key(|method| self.0["viewerDefaultMergeMethod"] != *method);
        methods
    }

    fn required_checks(&self) -> Vec<&str> {
        let listed = self
            .of_rulesets()
            .flat_map(|rule| rule["parameters"]["requiredStatusChecks"].as_array())
            .flatten();
        listed
            .filter_map(|check| check["context"].as_str())
            .chain(strings(&self.classic()["requiredStatusCheckContexts"]))
            .collect()
    }

    /// To follow "its pull request".
    fn explain(&self, seen: &PollResult) -> String {
        let has_run = |required: &&str| {
            seen.checks.iter().any(|name| name == required || name.ends_with(&format!(" / {required}")))
        };
        let missing: Vec<_> = self
            .required_checks()
            .into_iter()
            .filter(|name| !has_run(name))
            .map(|name| text::one_line(name, 80))
            .collect();
        let wants_resolved = self.classic()["requiresConversationResolution"] == true
            || self.of_rulesets().any(|rule| rule["parameters"]["requiredReviewThreadResolution"] == true);
        let unmet = [
            (!missing.is_empty())
                .then(|| format!("a required check that has not reported ({})", text::list(&missing))),
            (seen.facts.approval != Approval::GivenOrNotNeeded)
                .then(|| "the rule that it needs an approving review".to_owned()),
        ];
        let unmet = text::joined(unmet.into_iter().flatten(), " and by ");
        if !unmet.is_empty() {
            return format!("is blocked by {unmet}");
        }
        let mut others: Vec<_> = self
            .of_rulesets()
            .filter_map(|rule| rule["type"].as_str())
            .map(|kind| kind.to_lowercase().replace('_', " "))
            .collect();
        others.extend(wants_resolved.then(|| "resolved threads".to_owned()));
        others
            .extend((self.classic()["requiresSignatures"] == true).then(|| "required signatures".to_owned()));
        match others[..] {
            [] => "is blocked by a rule of its base that the token cannot read".to_owned(),
            _ => format!("is blocked by one of its base's rules: {}", text::list(&others)),
        }
    }
}

impl Forge<'_> {
    /// An older server or a weak token may refuse the query. Then no rule is known.
    pub(super) async fn rules(&self, url: &str) -> Result<Rules, Refusal> {
        match self.ask_about(url, OF_REPOSITORY, OF_BASE).await {
            Err(refusal) if refusal.error.is_passing => Err(refusal),
            answer => Ok(Rules(answer.unwrap_or_default())),
        }
    }

    /// Names the rule that keeps it from merging.
    pub async fn explain_block(&self, url: &str, seen: &PollResult) -> Result<String, Refusal> {
        Ok(self.rules(url).await?.explain(seen))
    }
}
