//! Names that people choose, and the safe names that we derive from them for git, tmux and folders.

use std::{collections::BTreeSet, fmt, ops::Deref};

use serde::{Deserialize, Serialize};

use crate::model::{Branch, Result, refuse};

const MAX_CHARS: usize = 100;
const MAX_SLUG: usize = 60;

/// A job's or plan's name: any printable text of up to 100 characters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name(String);

impl Name {
    pub fn parse(name: &str) -> Result<Self> {
        let length = name.chars().count();
        if name.trim().is_empty() {
            refuse!(BadRequest, "a name cannot be empty");
        }
        if length > MAX_CHARS {
            refuse!(BadRequest, "a name has at most {MAX_CHARS} characters, and this one has {length}");
        }
        if name.chars().any(char::is_control) {
            refuse!(BadRequest, "the name {name:?} holds a control character");
        }
        Ok(Self(name.to_owned()))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Deref for Name {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

/// Letters, digits, `_` and inner `-` only, which mean nothing special to git, tmux or a shell.
pub fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-");
    slug.truncate(MAX_SLUG);
    match slug.trim_end_matches('-') {
        "" => "job".to_owned(),
        slug => slug.to_owned(),
    }
}

/// A name from the first words of a title or a prompt, in lower case.
pub fn slug_of_words(text: &str) -> Name {
    const LONG_ENOUGH: usize = 24;
    const FILLERS: [&str; 5] = ["a", "an", "the", "please", "and"];
    let text = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().to_lowercase();
    let text = text.replace(['\'', '’'], "");
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = String::new();
    for word in words.filter(|word| !FILLERS.contains(word)) {
        if name.is_empty() {
            name.extend(word.chars().take(LONG_ENOUGH));
        } else if name.chars().count() + word.chars().count() < LONG_ENOUGH {
            name = format!("{name}-{word}");
        } else {
            break;
        }
    }
    Name(if name.is_empty() { "job".to_owned() } else { name })
}

/// `stem`, `stem-2`, `stem-3` and so on.
pub fn numbered(stem: &str, attempt: u32) -> String {
    if attempt <= 1 { stem.to_owned() } else { format!("{stem}-{attempt}") }
}

impl Branch {
    /// `mc/SLUG`, numbered until it clashes with none of `taken`. A branch named `mc` forbids all
    /// of those, and gives `mc-SLUG`.
    pub fn derive<'a>(slug: &str, taken: impl IntoIterator<Item = &'a Branch>) -> Branch {
        let taken: BTreeSet<_> = taken.into_iter().map(|branch| branch.to_lowercase()).collect();
        let clashes = |name: &str| {
            let name = name.to_lowercase();
            let folder = format!("{name}/");
            taken.contains(&name)
                || taken.range(folder.clone()..).next().is_some_and(|next| next.starts_with(&folder))
        };
        Branch(first_free(&format!("mc{}{slug}", if taken.contains("mc") { '-' } else { '/' }), clashes))
    }
}

/// The first numbered form of `stem` that is not taken.
pub fn first_free(stem: &str, taken: impl Fn(&str) -> bool) -> String {
    let mut attempt = 1;
    while taken(&numbered(stem, attempt)) {
        attempt += 1;
    }
    numbered(stem, attempt)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_slug_keeps_only_plain_words_and_is_never_empty() {
        assert_eq!(slug("tmc-alpha_2"), "tmc-alpha_2");
        assert_eq!(slug("my app.v2"), "my-app-v2");
        assert_eq!(slug("日本"), "job");
    }

    #[test]
    fn a_name_is_made_of_the_first_words_that_say_something() {
        let names = ["\nPlease fix the user's login, and all else too\nMore", "日本語 を直す", "?!"]
            .map(slug_of_words);
        assert_eq!(
            names.each_ref().map(|name| &**name),
            ["fix-users-login-all-else", "日本語-を直す", "job"]
        );
    }

    proptest! {
        #[test]
        fn slugs_are_short_and_inert(name in "\\PC{0,100}") {
            let safe = regex::Regex::new("^[A-Za-z0-9_]([A-Za-z0-9_-]{0,58}[A-Za-z0-9_])?$").unwrap();
            prop_assert!(safe.is_match(&slug(&name)));
        }

        #[test]
        fn derived_names_never_collide(names in prop::collection::vec("[a.2 -]{1,4}", 1..30)) {
            let mut taken = std::collections::HashSet::new();
            for name in names {
                let free = first_free(&slug(&name), |candidate| taken.contains(candidate));
                prop_assert!(taken.insert(free));
            }
        }
    }
}
