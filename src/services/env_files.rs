//! Points a worktree's copies of `.env` files at its services, and undoes that, so that they pass for copies again.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{
    isolation::Site,
    model::{
        Context, Reason, Result,
        services::variables::{self, Variables},
    },
    system::home::own_dir,
};

const MAX_SIZE: u64 = 1 << 20;

/// For each file, the lines that we have written, each with the line that it has replaced.
type Changes = BTreeMap<String, BTreeMap<String, String>>;

fn changes_file(private: &Path) -> PathBuf {
    private.join("pointed-lines.json")
}

/// Most worktrees have none.
fn changes(private: &Path) -> Changes {
    fs::read(changes_file(private))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}

fn text_of(file: &Path) -> Option<String> {
    let is_small = file.metadata().ok()?.len() <= MAX_SIZE;
    is_small.then(|| fs::read_to_string(file).ok())?
}

/// `None` for a link, which may lead to the user's own file.
fn text_of_copy(worktree: &Path, file: &str) -> Option<String> {
    let path = worktree.canonicalize().ok()?.join(file);
    (path.canonicalize().ok()? == path && path.is_file()).then(|| text_of(&path))?
}

fn with_lines(text: &str, replaced: &BTreeMap<String, String>) -> String {
    text.split('\n')
        .map(|line| replaced.get(line).map_or(line, String::as_str))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Those of the paths that are such files.
pub fn among(paths: &[String]) -> Vec<String> {
    paths.iter().filter(|path| variables::is_env_file(path)).cloned().collect()
}

pub fn read(file: &Path) -> Variables {
    variables::of_env_file(&text_of(file).unwrap_or_default())
}

/// The URLs with one of these ports in the `.env` files near the worktree's root.
pub fn addresses_with(worktree: &Path, ports: &[&u16]) -> Variables {
    if ports.is_empty() {
        return Variables::new();
    }
    let entries = WalkDir::new(worktree).max_depth(3).sort_by_file_name().into_iter();
    let own = entries.filter_entry(|entry| entry.file_name() != "node_modules").flatten();
    let files = own.filter(|entry| {
        entry.file_type().is_file() && variables::is_env_file(&entry.file_name().to_string_lossy())
    });
    let has_port = |value: &str| ports.iter().any(|port| value.contains(&format!(":{port}")));
    files
        .flat_map(|file| read(file.path()))
        .filter(|(_, value)| variables::is_url_of_a_preset(value) && has_port(value))
        .collect()
}

/// The variables of a copy, without our changes.
pub fn read_original(site: &Site, file: &str) -> Variables {
    let text = text_of_copy(&site.worktree, file).unwrap_or_default();
    variables::of_env_file(&with_lines(&text, &changes(&site.private).remove(file).unwrap_or_default()))
}

pub fn point(site: &Site, files: &[String], pointed: impl Fn(&Variables) -> Variables) -> Result<()> {
    undo(&site.worktree, &site.private)?;
    let mut changes = Changes::new();
    for file in files {
        let Some(old) = text_of_copy(&site.worktree, file) else { continue };
        let variables = variables::of_env_file(&old);
        let mut changed = pointed(&variables);
        changed.retain(|name, value| variables.get(name) != Some(value));
        let new = variables::env_file_with(&old, &changed);
        if new == old {
            continue;
        }
        let lines = new.split('\n').zip(old.split('\n')).filter(|(new, old)| new != old);
        changes.insert(file.clone(), lines.map(|(new, old)| (new.to_owned(), old.to_owned())).collect());
        let write = || {
            own_dir(&site.private)?;
            fs::write(changes_file(&site.private), serde_json::to_vec(&changes)?)?;
            rewrite(&site.worktree.join(file), &new)
        };
        write().or_fail(Reason::Storage, format!("cannot point {file} at its services"))?;
    }
    Ok(())
}

/// What the job has changed in those files stays.
pub fn undo(worktree: &Path, private: &Path) -> Result<()> {
    for (file, replaced) in changes(private) {
        if let Some(text) = text_of_copy(worktree, &file) {
            rewrite(&worktree.join(&file), &with_lines(&text, &replaced)).or_fail(Reason::Storage, file)?;
        }
    }
    Ok(())
}

/// It keeps its age, by which a copy is known to be current.
fn rewrite(file: &Path, text: &str) -> io::Result<()> {
    let facts = file.symlink_metadata()?;
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    new.write_all(text.as_bytes())?;
    let written: &File = new.as_file();
    written.set_permissions(facts.permissions())?;
    written.set_modified(facts.modified()?)?;
    Ok(new.persist(file).map(drop)?)
}
