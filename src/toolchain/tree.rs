//! The files of one commit, read as they are asked for.

use std::{cell::RefCell, collections::HashMap, rc::Rc, sync::Arc};

use serde_json::Value;

use crate::{
    config,
    model::{formats, paths},
};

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

    /// The root is always there.
    pub fn lacks_folder(&self, path: &str) -> bool {
        !path.is_empty() && !self.has_folder(path)
    }

    /// The path of the file that `relative` names from `dir`, if there is such a file.
    pub fn file_at(&self, dir: &str, relative: &str) -> Option<String> {
        paths::resolve(dir, relative).filter(|path| self.has_file(path))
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
                Some("toml" | "json" | "jsonc") => formats::tree(path, &text),
                _ => config::read_yaml(&text).ok(),
            }
        };
        let mut values = self.values.borrow_mut();
        values.entry(path.to_owned()).or_insert_with(|| parse().unwrap_or_default().into()).clone()
    }
}
