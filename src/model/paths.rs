//! Paths in a repository, as text. They start at its root, which is the empty path.

use super::text;

/// The path that `relative` names from the folder `dir`. `None` if it leaves the repository.
pub fn resolve(dir: &str, relative: &str) -> Option<String> {
    let parts = parts(dir, relative);
    let leaves = relative.starts_with(['/', '~']) || parts.first() == Some(&"..");
    (!leaves).then(|| parts.join("/"))
}

/// Where `relative` leads from `dir`, even if that is above the root.
pub fn follow(dir: &str, relative: &str) -> String {
    // A script of many `cd` lines must not make ever longer paths.
    const MAX_PATH: usize = 400;
    text::start(&parts(dir, relative).join("/"), MAX_PATH).to_owned()
}

/// Without `.`, and with `..` only at the start.
fn parts<'a>(dir: &'a str, relative: &'a str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Empty for a file in the root.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The path of a plain name in a folder.
pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

/// The path from `dir`, if `path` is that folder or lies in it.
pub fn within<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(dir)? {
        rest if dir.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// The folder itself, and then each one above it, up to the root.
pub fn upwards(dir: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| folder_of(dir)))
}
