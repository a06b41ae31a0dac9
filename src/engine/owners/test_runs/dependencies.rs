//! Decides what a slot keeps between runs, and when it installs its dependencies again.

use std::{fs, path::Path, time::SystemTime};

use globset::{Glob, GlobSet};

use super::slot_record::{Dependencies, Installed, SlotRecord};
use crate::{
    git::{Entry, EntryKind, Git},
    model::{
        env::Env,
        error::{Context, Reason, Result},
        id::stable_hash,
        repo::Repo,
        settings::Recipe,
    },
    process::blocking,
    runner::setup::Install,
    toolchain::{self, Toolchain},
};

/// One toolchain of the recipe, and the candidate's files that decide what it installs.
pub struct Needs<'a> {
    pub toolchain: &'static Toolchain,
    installs: bool,
    globs: GlobSet,
    manifests: Vec<&'a Entry>,
    hash: u64,
}

impl<'a> Needs<'a> {
    pub fn of(recipe: &Recipe, entries: &'a [Entry], repo: &Repo, env: &Env) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for toolchain in toolchain::rows(&recipe.setup.toolchains) {
            let ecosystem = toolchain.ecosystem;
            let patterns = ecosystem.manifests.iter().chain(ecosystem.lock_files);
            let globs = patterns.map(|pattern| Glob::new(pattern)).collect::<Result<Vec<_>, _>>();
            let globs = globs.and_then(GlobSet::new).or_fail(Reason::Internal, toolchain.name)?;
            let manifests: Vec<_> = entries.iter().filter(|entry| globs.is_match(&entry.path)).collect();
            let installs =
                toolchain::installing(&recipe.setup.toolchains).any(|row| row.name == toolchain.name);
            // pip installs on top of the active virtualenv, so another one calls for another install.
            let active = toolchain.python.and(env.get("VIRTUAL_ENV"));
            let outside = active.filter(|folder| !Path::new(folder).starts_with(&repo.checkout));
            let facts =
                format!("{} {outside:?} {:?} {:?}", hash_of(&manifests), recipe.setup.commands, recipe.keep);
            all.push(Self { toolchain, installs, globs, manifests, hash: stable_hash(facts.as_bytes()) });
        }
        Ok(all)
    }

    /// Whether the slot's dependency folders were made from these manifests.
    pub fn is_current(&self, record: &SlotRecord) -> bool {
        record.dependencies.get(self.toolchain.name).is_some_and(|made| made.manifests == self.hash)
    }

    pub fn is_manifest(&self, path: &str) -> bool {
        self.globs.is_match(path)
    }

    /// The install that the cleaned slot calls for, if any. It brings the record up to date.
    pub fn install(&self, slot: &Path, record: &mut SlotRecord) -> Option<Install> {
        let is_current = self.is_current(record);
        let made = record.dependencies.entry(self.toolchain.name.to_owned()).or_default();
        let is_whole = |installed: &Installed| installed.folders.iter().all(|name| slot.join(name).exists());
        if !is_current || !made.installed.as_ref().is_some_and(is_whole) {
            *made = Dependencies { manifests: self.hash, installed: None };
        }
        let is_rerun = match &made.installed {
            _ if !self.installs => return None,
            None => false,
            Some(installed) if installed.made_more || self.installs_from_sources(slot) => true,
            Some(_) => return None,
        };
        Some(Install { toolchain: self.toolchain.name.to_owned(), is_rerun })
    }

    /// An install script may build from any source, so a fresh clone's verdict depends on running it.
    fn installs_from_sources(&self, slot: &Path) -> bool {
        let packages = self.manifests.iter().filter(|entry| entry.path.ends_with("package.json"));
        let mut texts = packages.filter_map(|entry| fs::read_to_string(slot.join(&entry.path)).ok());
        texts.any(|text| self.toolchain.installs_from_sources(&text))
    }

    /// uv builds the project itself again only if a manifest is newer than its last build, and
    /// that build's files in the slot are gone.
    pub async fn before_install(&self, slot: &Git) -> Result<()> {
        if self.toolchain.python.is_none() {
            return Ok(());
        }
        let files = self.manifests.iter().filter(|entry| entry.kind != EntryKind::Link);
        let paths: Vec<_> = files.map(|entry| slot.dir().join(&entry.path)).collect();
        blocking(move || {
            let touch = |path| fs::File::open(path)?.set_modified(SystemTime::now());
            paths.iter().try_for_each(touch).or_fail(Reason::Storage, "cannot touch the slot's manifests")
        })
        .await?;
        slot.refresh_index().await
    }

    /// What an install that has just passed has left. `kept` names all that the next run will find.
    pub async fn after_install(&self, slot: &Git, kept: &[String]) -> Result<Installed> {
        let ecosystem = self.toolchain.ecosystem;
        let folders = ecosystem.dependency_folders.iter().filter(|name| slot.dir().join(name).exists());
        let harmless = ecosystem.generated.iter().map(|(_, pattern)| (*pattern).to_owned());
        let known: Vec<_> = kept.iter().cloned().chain(harmless).collect();
        Ok(Installed {
            folders: folders.map(|name| (*name).to_owned()).collect(),
            made_more: !slot.untracked_but(&known).await?.is_empty(),
        })
    }
}

/// The default of `train.keep`: the caches, and what is installed for the toolchains that `is_usable`.
pub fn kept_by_default(needs: &[Needs], is_usable: impl Fn(&Needs) -> bool) -> Vec<String> {
    let mut patterns = Vec::new();
    for one in needs {
        let ecosystem = one.toolchain.ecosystem;
        let installed = if is_usable(one) { ecosystem.installed_files } else { &[] };
        patterns.extend(ecosystem.caches.iter().chain(installed).map(|pattern| (*pattern).to_owned()));
    }
    patterns
}

pub fn hash_of(entries: &[&Entry]) -> u64 {
    let lines: String =
        entries.iter().map(|entry| format!("{} {}\n", entry.object, entry.path.display())).collect();
    stable_hash(lines.as_bytes())
}
