//! Files that a job adds, and that nobody means to commit.

use std::collections::{BTreeMap, HashMap};

use super::{
    concern::{Concern, ConcernKind},
    file::{ChangedFile, Content, MAX_SIZE},
};
use crate::model::{
    paths::name_of,
    pattern::{Pattern, pattern},
    secrets::Secrets,
    text,
};

/// A new file up to this size is read, to see whether it is a copy.
pub const MAX_SECRET: u64 = 64 << 10;

static DEPENDENCY_FOLDER: Pattern = pattern(
    r"(?x) ^(?: (?:.*?/)?? (?:node_modules|bower_components|\.?venv|site-packages|__pycache__|\.pytest_cache|\.tox|\.gradle
    |\.pnpm-store|vendor/bundle) | target/(?:debug|release) )(?:/|$)",
);
static SECRET_NAMES: Pattern = pattern(
    r"(?x) (^|/)( id_(rsa|dsa|ecdsa|ed25519)[\w-]* | \.env([._-][^/]*)? | [^/]+\.env | \.netrc | \.pypirc | \.pgpass
            | \.git-credentials | \.htpasswd | \.aws/credentials | (credentials|secrets?)\.(json|ya?ml|toml|txt)
            | service[-_]account[^/]*\.json | [^/]+\.(key|p12|pfx|jks|keystore|ppk|tfstate) )$",
);
static LEFTOVERS: Pattern = pattern(
    r"(^|/)(\.[^/]+\.sw[a-p]|[^/]+(~|\.(swp|swo|bak|orig|rej))|#[^/]+#|\.#[^/]+|\.DS_Store|Thumbs\.db)$|^\.idea/",
);
/// These show what the real file should hold.
static SAMPLE: Pattern =
    pattern(r"\.(example|sample|template|dist|defaults)(\.\w+)?$|(^|/)(example|sample)\.env$");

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
        } else {
            concerns.extend(judge(file, after, provided));
        }
    }
    concerns.extend(folders.into_iter().map(|(folder, count)| {
        let message = format!("adds a folder of dependencies or caches, with {}", text::count(count, "file"));
        Concern::new(ConcernKind::SuspectFile, folder, message)
    }));
    concerns
}

fn judge(file: &ChangedFile, after: &Content, provided: &HashMap<String, String>) -> Option<Concern> {
    let path = &file.path;
    let is_new = file.before.is_none() && !SAMPLE.is_match(path);
    let original = after.text.as_ref().and_then(|text| provided.get(text)).filter(|_| file.before.is_none());
    let what = if let Some(original) = original {
        let message = format!("adds a copy of {original}, which was only provided");
        return Some(Concern {
            is_secret: SECRET_NAMES.is_match(original) && has_secret(original, after),
            ..Concern::new(ConcernKind::SuspectFile, path, message)
        });
    } else if is_new && SECRET_NAMES.is_match(path) {
        let concern = Concern::new(ConcernKind::SuspectFile, path, "adds a key or a secrets file");
        return Some(Concern { is_secret: has_secret(path, after), ..concern });
    } else if after.size > MAX_SIZE && file.before.as_ref().is_none_or(|before| before.size <= MAX_SIZE) {
        format!("a file of {:.1} MB", after.size as f64 / 1e6)
    } else if is_new && LEFTOVERS.is_match(path) {
        "an editor's or a tool's leftover".to_owned()
    } else {
        return None;
    };
    Some(Concern::new(ConcernKind::SuspectFile, path, format!("adds {what}")))
}

/// For a file whose name says that it is for secrets. One of settings may hold none.
fn has_secret(path: &str, content: &Content) -> bool {
    let is_settings = name_of(path).contains(".env");
    let looks_secret = |text: &String| !Secrets::of_text(text).find(text.as_bytes()).is_empty();
    !is_settings || content.text.as_ref().is_none_or(looks_secret)
}

/// Whether a file of this name is meant for passwords and keys.
pub fn is_for_secrets(path: &str) -> bool {
    SECRET_NAMES.is_match(path)
        || path.ends_with(".npmrc")
        || path.ends_with(".envrc")
        || path.contains(".local.")
}
