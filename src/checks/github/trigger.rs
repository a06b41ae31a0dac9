//! Which pull requests a workflow runs for.

use regex::Captures;
use serde_json::Value;

use crate::model::{
    formats::strings,
    gate::paths::{PathFilter, PathRule},
    pattern::{Pattern, pattern},
};

pub const EVENTS: [&str; 2] = ["pull_request", "merge_group"];
const USUAL_BASES: [&str; 2] = ["main", "master"];

pub struct Trigger {
    pub event: &'static str,
    pub paths: Vec<PathFilter>,
    branches: Option<PathFilter>,
}

/// `None` if new commits of a pull request do not start the workflow.
pub fn of(on: &Value) -> Option<Trigger> {
    let event = EVENTS.into_iter().find(|event| on.get(event).is_some() || strings(on).contains(event))?;
    let settings = &on[event];
    let types = strings(&settings["types"]);
    let is_for_commits = types.is_empty()
        || types.iter().any(|kind| ["opened", "synchronize", "checks_requested"].contains(kind));
    is_for_commits.then(|| Trigger {
        event,
        paths: Vec::from_iter(filter(settings, "paths")),
        branches: filter(settings, "branches"),
    })
}

impl Trigger {
    pub fn is_for(&self, base: &str) -> bool {
        self.branches.as_ref().is_none_or(|filter| filter.lets_any_through(&[base.to_owned()]))
    }
}

/// The branch whose workflows judge work for `target`. A plan's or a feature's branch, which no workflow names,
/// is on its way to the main one. `None` if that cannot be told, and all workflows count.
pub fn base_branch<'a>(
    triggers: impl Iterator<Item = &'a Trigger> + Clone,
    target: &'a str,
) -> Option<&'a str> {
    if USUAL_BASES.contains(&target) && triggers.clone().any(|trigger| trigger.is_for(target)) {
        return Some(target);
    }
    // A filter such as `*` names the target too, and must not hide the workflows that are only for the main branch.
    let is_singled_out =
        |base: &&str| triggers.clone().any(|trigger| trigger.is_for(base) && !trigger.is_for("any"));
    [target].into_iter().chain(USUAL_BASES).find(is_singled_out)
}

/// From `KEY` or `KEY-ignore`.
fn filter(settings: &Value, key: &str) -> Option<PathFilter> {
    let rules = |list: &Value, includes: bool| -> Vec<PathRule> {
        let rule = |glob: &str| match glob.strip_prefix('!') {
            Some(negated) => PathRule { pattern: regex_of(negated), includes: !includes },
            None => PathRule { pattern: regex_of(glob), includes },
        };
        strings(list).into_iter().map(rule).collect()
    };
    match (rules(&settings[key], true), rules(&settings[format!("{key}-ignore")], false)) {
        (listed, _) if !listed.is_empty() => Some(PathFilter::Ordered(listed)),
        (_, ignored) if !ignored.is_empty() => {
            Some(PathFilter::Ordered([rules(&"**".into(), true), ignored].concat()))
        }
        _ => None,
    }
}

/// In GitHub's patterns, `?`, `+` and brackets mean what they do in a regular expression.
fn regex_of(glob: &str) -> String {
    static PIECE: Pattern = pattern(r"(?s)\*\*/?|.");
    let meaning = |piece: &Captures| match &piece[0] {
        "**/" => "(.*/)?".to_owned(),
        "**" => ".*".to_owned(),
        "*" => "[^/]*".to_owned(),
        "?" | "+" | "[" | "]" | "-" | "\\" => piece[0].to_owned(),
        letter => regex::escape(letter),
    };
    format!("(?s)^(?:{})$", PIECE.replace_all(glob.trim_start_matches("./"), meaning))
}
