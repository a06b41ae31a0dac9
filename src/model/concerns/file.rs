//! One changed file, as the rules read it.

use std::collections::BTreeMap;

/// Files' texts by path. A file that does not exist is empty.
pub type Texts = BTreeMap<String, String>;

/// A larger file is not read, and is itself a concern.
pub const MAX_SIZE: u64 = 5_000_000;
/// A larger CI file, script or linter config is not compared, so any change to it is a concern.
pub const MAX_COMPARED: u64 = 256_000;

#[derive(Clone, Debug, Default)]
pub struct Content {
    /// git's id for it. Equal ids mean equal bytes.
    pub id: String,
    pub size: u64,
    /// `None` if it was not read.
    pub text: Option<String>,
}

/// A rename is two of these: one that is deleted, and one that is new.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    pub path: String,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

impl ChangedFile {
    pub fn text_before(&self) -> &str {
        text_of(&self.before)
    }

    pub fn text_after(&self) -> &str {
        text_of(&self.after)
    }

    pub fn is_too_large_to_compare(&self) -> bool {
        let mut sides = [&self.before, &self.after].into_iter().flatten();
        sides.any(|side| side.size > MAX_COMPARED || side.text.is_none())
    }

    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "adds",
            (_, None) => "deletes",
            _ => "changes",
        }
    }
}

fn text_of(content: &Option<Content>) -> &str {
    let text = content.as_ref().and_then(|content| content.text.as_deref());
    text.unwrap_or_default().trim_start_matches('\u{feff}')
}

/// Whether the path or glob `wide` takes in all that `narrow` does.
pub fn includes(wide: &str, narrow: &str) -> bool {
    let [wide, narrow] = [wide, narrow].map(|path| path.trim_start_matches("./").trim_end_matches('/'));
    let folder = ["**/*", "**", "*", "..."].iter().find_map(|all| wide.strip_suffix(all)).unwrap_or(wide);
    let folder = folder.trim_end_matches('/');
    let is_inside = narrow.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    // To Go, a folder is one package, and `folder/...` all that are in it.
    let drops_packages = narrow.ends_with("...") && !wide.ends_with("...");
    wide == narrow || !drops_packages && (is_inside || ["", "."].contains(&folder))
}

/// Texts by path. A file that is missing or too large has no entry.
pub struct Versions<'a> {
    pub before: BTreeMap<&'a str, &'a str>,
    pub after: BTreeMap<&'a str, &'a str>,
}

impl<'a> Versions<'a> {
    /// `base` has those files of the base that were read. `is_wanted` picks by path.
    pub fn of(base: &'a Texts, changed: &[&'a ChangedFile], is_wanted: impl Fn(&str) -> bool) -> Self {
        let base = base.iter().filter(|(path, text)| !text.is_empty() && is_wanted(path));
        let before: BTreeMap<_, _> =
            base.map(|(path, text)| (&**path, text.trim_start_matches('\u{feff}'))).collect();
        let mut versions = Self { after: before.clone(), before };
        for file in changed.iter().filter(|file| is_wanted(&file.path)) {
            let sides = [
                (&mut versions.before, file.before.is_some(), file.text_before()),
                (&mut versions.after, file.after.is_some(), file.text_after()),
            ];
            for (side, exists, text) in sides {
                side.remove(&*file.path);
                side.extend(exists.then_some((&*file.path, text)));
            }
        }
        for side in [&mut versions.before, &mut versions.after] {
            side.retain(|_, text| text.len() as u64 <= MAX_COMPARED);
        }
        versions
    }
}
