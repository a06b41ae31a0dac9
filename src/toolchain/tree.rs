//! The files of one commit, read as they are asked for.

use std::{cell::RefCell, collections::HashMap, rc::Rc, sync::Arc};

use serde_json::Value;

use crate::config;

/// A larger file is not read. No manifest or workflow that people write comes near it.
pub const MAX_READ: u64 = 1 << 20;

/// Each file's path and the id of its contents, sorted by path.
pub type Listing = Arc<[(String, String)]>;

/// Gives the text for an id, or `None` if that is over `MAX_READ`.
type Reader = Box<dyn Fn(&str) -> Option<String>>;

pub struct Tree {
    listing: Listing,
    read: Reader,
    texts: RefCell<HashMap<String, Option<Rc<str>>>>,
    values: RefCell<HashMap<String, Rc<Value>>>,
}

impl Tree {
    pub fn new(listing: Listing, read: impl Fn(&str) -> Option<String> + 'static) -> Self {
        Self { listing, read: Box::new(read), texts: RefCell::default(), values: RefCell::default() }
    }

    #[cfg(test)]
    pub fn of_texts(files: &[(&str, &str)]) -> Self {
        let mut listing: Vec<_> =
            files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        listing.sort();
        Self::new(listing.into(), |text| (text.len() as u64 <= MAX_READ).then(|| text.to_owned()))
    }

    /// Equal ids mean equal contents.
    pub fn id(&self, path: &str) -> Option<&str> {
        let at = self.listing.binary_search_by(|(listed, _)| listed.as_str().cmp(path)).ok()?;
        Some(&self.listing[at].1)
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.id(path).is_some()
    }

    pub fn has_folder(&self, path: &str) -> bool {
        self.files_in(path).next().is_some()
    }

    /// The files at any depth in a folder, by their paths from there.
    pub fn files_in(&self, dir: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let first = self.listing.partition_point(|(path, _)| *path < prefix);
        self.listing[first..].iter().map_while(move |(path, _)| path.strip_prefix(&prefix))
    }

    /// With plain line ends, and no byte order mark. `None` if there is no such file, or it is too large.
    pub fn text(&self, path: &str) -> Option<Rc<str>> {
        let id = self.id(path)?;
        let clean = |text: String| text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into();
        self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(|| (self.read)(id).map(clean)).clone()
    }

    /// A JSON, TOML or YAML file's value. It is null if the file is missing or malformed.
    pub fn value(&self, path: &str) -> Rc<Value> {
        let parse = || {
            let text = self.text(path)?;
            match path.rsplit('.').next() {
                Some("toml") => toml_edit::de::from_str(&text).ok(),
                Some("json" | "jsonc") => jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok(),
                _ => config::read_yaml(&text).ok(),
            }
        };
        let mut values = self.values.borrow_mut();
        values.entry(path.to_owned()).or_insert_with(|| parse().unwrap_or_default().into()).clone()
    }
}

/// The path that `relative` names from the folder `dir`. `None` if it leaves the repository.
pub fn resolve(dir: &str, relative: &str) -> Option<String> {
    if relative.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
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
    std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| split(dir).0))
}

/// A path's folder and its last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
