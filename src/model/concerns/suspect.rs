//! Files that a job adds, and that nobody means to commit.

use std::collections::{BTreeMap, HashMap};

use super::{
    concern::{Concern, ConcernKind},
    file::{ChangedFile, Content, MAX_SIZE},
};
use crate::model::{
    paths::name_of,
    pattern::{Pattern, pattern},
    text,
};

/// A new file up to this size is read, to see whether it is a key or a copy.
pub const MAX_SECRET: u64 = 64 << 10;

static DEPENDENCY_FOLDER: Pattern = pattern(
    r"(?x) ^(?: (?:.*?/)?? (?:node_modules|bower_components|\.?venv|site-packages|__pycache__|\.pytest_cache|\.tox|\.gradle
    |\.pnpm-store|vendor/bundle) | target/(?:debug|release) )(?:/|$)",
);
static NAMES: [(Pattern, &str); 2] = [
    (
        pattern(
            r"(?x) (^|/)( id_(rsa|dsa|ecdsa|ed25519)[\w-]* | \.env([._-][^/]*)? | [^/]+\.env | \.netrc | \.pypirc | \.pgpass
            | \.git-credentials | \.htpasswd | \.aws/credentials | (credentials|secrets?)\.(json|ya?ml|toml|txt)
            | service[-_]account[^/]*\.json | [^/]+\.(key|p12|pfx|jks|keystore|ppk|tfstate) )$",
        ),
        "a key or a secrets file",
    ),
    (
        pattern(
            r"(^|/)(\.[^/]+\.sw[a-p]|[^/]+(~|\.(swp|swo|bak|orig|rej))|#[^/]+#|\.#[^/]+|\.DS_Store|Thumbs\.db)$|^\.idea/",
        ),
        "an editor's or a tool's leftover",
    ),
];
/// These show what the real file should hold.
static SAMPLE: Pattern =
    pattern(r"\.(example|sample|template|dist|defaults)(\.\w+)?$|(^|/)(example|sample)\.env$");
static PRIVATE_KEY: Pattern = pattern(r"(?m)^-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----\r?$");

/// The installed or generated folder that the path lies in.
pub fn dependency_folder(path: &str) -> Option<&str> {
    DEPENDENCY_FOLDER.find(path).map(|folder| folder.as_str().trim_end_matches('/'))
}

/// `provided` has the paths of the files that were copied into the worktree, by their text.
pub fn find(files: &[ChangedFile], provided: &HashMap<String, String>) -> Vec<Concern> {
    let mut concerns = Vec::new();
    let mut folders = BTreeMap::<&str, usize>::new();
    let removed: HashMap<_, _> =
        files.iter().filter_map(|file| Some((&file.before.as_ref()?.id, file))).collect();
    for file in files {
        let Some(after) = &file.after else { continue };
        let is_renamed =
            removed.get(&after.id).is_some_and(|from| name_of(&from.path) == name_of(&file.path));
        if is_renamed {
            continue;
        }
        if file.before.is_none()
            && let Some(folder) = dependency_folder(&file.path)
        {
            *folders.entry(folder).or_default() += 1;
        } else if let Some(what) = describe(file, after, provided) {
            concerns.push(Concern::new(ConcernKind::SuspectFile, &file.path, format!("adds {what}")));
        }
    }
    concerns.extend(folders.into_iter().map(|(folder, count)| {
        let message = format!("adds a folder of dependencies or caches, with {}", text::count(count, "file"));
        Concern::new(ConcernKind::SuspectFile, folder, message)
    }));
    concerns
}

fn describe(file: &ChangedFile, after: &Content, provided: &HashMap<String, String>) -> Option<String> {
    if after.size > MAX_SIZE && file.before.as_ref().is_none_or(|before| before.size <= MAX_SIZE) {
        return Some(format!("a file of {:.1} MB", after.size as f64 / 1e6));
    }
    if file.before.is_some() {
        return None;
    }
    if let Some(original) = after.text.as_ref().and_then(|text| provided.get(text)) {
        return Some(format!("a copy of {original}, which was only provided"));
    }
    if PRIVATE_KEY.is_match(file.text_after()) {
        return Some("a private key".to_owned());
    }
    let (_, what) =
        NAMES.iter().find(|(names, _)| names.is_match(&file.path) && !SAMPLE.is_match(&file.path))?;
    Some((*what).to_owned())
}
