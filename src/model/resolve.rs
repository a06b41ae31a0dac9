//! The rules by which conflicts are resolved without asking anyone.

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use crate::model::{Context, Reason, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolver {
    /// Globs. As in .gitignore, one without a slash matches in any folder.
    pub paths: Vec<String>,
    pub remedy: Remedy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Remedy {
    /// Keep the lines that each side has added.
    KeepBoth,
    /// Make the file anew from the target's copy, with this shell command.
    Run(String),
}

impl Resolver {
    pub fn for_changelogs() -> Self {
        let names = "CHANGELOG,CHANGES,NEWS,HISTORY,Changelog,ChangeLog,Changes,News,History";
        let paths = vec![
            format!("{{{names}}}"),
            format!("{{{names},changelog,changes,news,history}}.{{md,markdown,rst,txt,adoc,org}}"),
        ];
        Self { paths, remedy: Remedy::KeepBoth }
    }

    pub fn validate(&self) -> Result<()> {
        self.paths.iter().try_for_each(|pattern| matches(pattern, "").map(drop))
    }
}

/// The remedy of the first rule that matches the path.
pub fn remedy_for<'a>(rules: &'a [Resolver], path: &str) -> Option<&'a Remedy> {
    let applies = |rule: &&Resolver| rule.paths.iter().any(|pattern| matches(pattern, path).unwrap_or(false));
    rules.iter().find(applies).map(|rule| &rule.remedy)
}

fn matches(pattern: &str, path: &str) -> Result<bool> {
    let anchored = match pattern.contains('/') {
        true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
        false => format!("**/{pattern}"),
    };
    let anchored = if anchored.ends_with('/') { format!("{anchored}**") } else { anchored };
    let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
    Ok(glob.or_fail(Reason::BadConfig, "`resolve`")?.compile_matcher().is_match(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changelogs_match_in_any_folder_and_code_of_the_same_name_does_not() {
        let rules = [Resolver::for_changelogs()];
        for path in ["CHANGES", "CHANGELOG.md", "packages/a/History.md", "docs/news.rst"] {
            assert_eq!(remedy_for(&rules, path), Some(&Remedy::KeepBoth), "{path}");
        }
        for path in ["history.py", "bin/history", "CHANGES/file", "MY_NEWS.md"] {
            assert_eq!(remedy_for(&rules, path), None, "{path}");
        }
    }
}
