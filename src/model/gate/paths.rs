//! The changed paths for which a check runs.

use regex::RegexSet;

use crate::model::TouchSet;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathFilter {
    /// A check's `paths`, which are globs as in a touch set.
    Globs(Vec<String>),
    /// CI's patterns. The last one that matches a path decides about it.
    Ordered(Vec<PathRule>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PathRule {
    /// A regular expression for the whole path.
    pub pattern: String,
    pub includes: bool,
}

impl PathFilter {
    /// A filter that cannot be read lets everything through, so that it never skips a check.
    pub fn lets_any_through(&self, paths: &[String]) -> bool {
        match self {
            Self::Globs(globs) => {
                TouchSet::parse(globs).map_or(true, |set| paths.iter().any(|path| set.allows(path)))
            }
            Self::Ordered(rules) => {
                let Ok(patterns) = RegexSet::new(rules.iter().map(|rule| &rule.pattern)) else { return true };
                let last_match = |path: &String| patterns.matches(path).into_iter().next_back();
                paths.iter().filter_map(last_match).any(|at| rules[at].includes)
            }
        }
    }
}
