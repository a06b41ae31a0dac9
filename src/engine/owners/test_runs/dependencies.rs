//! What each project of a candidate needs in a slot: its install, and what may be kept from the last run.

use std::{collections::BTreeSet, fs, path::Path, time::SystemTime};

use globset::{Glob, GlobSet};

use super::{
    TestRuns,
    guard_process::GuardProcess,
    slot_record::{Dependencies, Filled, Reinstall, SlotRecord},
    spec::{Progress, TestSpec},
    stock::Stock,
};
use crate::{
    git::{Git, Ignore},
    model::{
        Check, Context, Detected, Reason, Result, RunResult, gate::check::ProjectId, id::stable_hash, paths,
        text,
    },
    runner::guard::Request,
    system::blocking,
    toolchain::{self, Install, Project, Projects, Toolchain},
};

pub struct Needs {
    pub id: ProjectId,
    pub toolchain: &'static Toolchain,
    /// `None` if it has nothing to install, or no check of this run needs it.
    pub install: Option<Install>,
    pub lock_files: Vec<String>,
    /// Globs of what its caches hold of its own code.
    pub own_output: Vec<String>,
    /// The tracked files that decide what the install does.
    manifests: Vec<String>,
    /// Covers those files, and all else that the install depends on.
    hash: u64,
}

impl TestRuns {
    /// All projects of the candidate. Those that are `wanted` get their installs.
    pub(super) async fn needs(&self, spec: &TestSpec<'_>, wanted: BTreeSet<ProjectId>) -> Result<Vec<Needs>> {
        let (git, setup) = (spec.git(), &spec.recipe.setup);
        let ci = spec.gate.installs.clone();
        let commands = spec.gate.commands().join("\n");
        // A virtualenv is made from the active interpreter, so another one calls for another install.
        let active =
            spec.env.get("VIRTUAL_ENV").filter(|folder| !Path::new(folder).starts_with(&spec.repo.checkout));
        let settings = format!("{active:?} {:?} {}", setup.commands, setup.replaces_installs);
        let installs = !setup.replaces_installs;
        let read = {
            let (ci, wanted) = (ci.clone(), wanted.clone());
            move |projects: &Projects| {
                let aside = wanted.iter().filter_map(|id| projects.around(&id.dir, id.ecosystem));
                let mut all: Vec<_> = projects.all.iter().cloned().chain(aside).collect();
                all.retain(|project| project.workspace.is_none());
                all.sort_by_key(Project::id);
                all.dedup_by_key(|project| project.id());
                let needs = all.iter().map(|project| {
                    let install = project.install(&ci, &commands).filter(|_| installs);
                    let mut needs = Needs::of(project, install, &settings)?;
                    needs.install.take_if(|_| !wanted.contains(&needs.id));
                    Ok(needs)
                });
                needs.collect::<Result<Vec<_>>>()
            }
        };
        let mut needs = self.repositories.read_projects(&git, spec.repo, spec.commit, read).await??;
        for project in needs.iter_mut().filter(|project| wanted.contains(&project.id)) {
            project.refuse_packages_above(&spec.slot.path)?;
            // CI's install would still ask for the lock file that the candidate has deleted.
            if project.install.is_some() && project.lock_files.is_empty() && spec.commit != spec.tip {
                let (id, ci) = (project.id.clone(), ci.clone());
                let locked = move |projects: &Projects| {
                    let old = projects.around(&id.dir, id.ecosystem);
                    old.filter(|old| old.dir == id.dir && !old.lock_files().is_empty())?.install(&ci, "")
                };
                let on_tip = self.repositories.read_projects(&git, spec.repo, spec.tip, locked).await?;
                project.install = on_tip.or(project.install.take());
            }
        }
        Ok(needs)
    }
}

impl Needs {
    fn of(project: &Project, install: Option<Install>, settings: &str) -> Result<Self> {
        let (ecosystem, files) = (project.ecosystem(), project.sources.tree);
        let mut manifests = Vec::new();
        let command = install.as_ref().map_or("", |install| &install.command);
        if !ecosystem.manifests.is_empty() {
            let globs = ecosystem.manifests.iter().chain(ecosystem.lock_files);
            let globs: Result<Vec<_>, _> = globs.map(|pattern| Glob::new(pattern)).collect();
            let globs = globs.and_then(GlobSet::new).or_fail(Reason::Internal, ecosystem.name)?;
            let matching = files.files_in(&project.dir).filter(|path| globs.is_match(path));
            let named = matching.chain(command.split(' '));
            manifests.extend(named.filter_map(|path| files.file_at(&project.dir, path)));
        }
        let ids = manifests.iter().map(|path| format!("{path} {}\n", files.id(path).unwrap_or_default()));
        Ok(Self {
            id: project.id(),
            toolchain: project.toolchain,
            hash: stable_hash(format!("{command}\n{settings}\n{}", ids.collect::<String>()).as_bytes()),
            install,
            lock_files: project.lock_files(),
            own_output: project.own_output(),
            manifests,
        })
    }

    /// Its name in a slot's record.
    pub fn key(&self) -> String {
        format!("{} {}", self.toolchain.name, self.id.dir)
    }

    pub fn detected(&self) -> Detected {
        let install = self.install.as_ref().map(|install| install.command.clone());
        Detected { name: self.toolchain.name.to_owned(), dir: self.id.dir.clone(), install }
    }

    /// Gitignore patterns of the caches that a slot keeps for it.
    pub fn caches(&self) -> impl Iterator<Item = String> {
        self.toolchain.ecosystem.caches.iter().map(|pattern| toolchain::pattern_in(&self.id.dir, pattern))
    }

    /// No variable keeps Node from looking in the folders above a project.
    fn refuse_packages_above(&self, slot: &Path) -> Result<()> {
        let names = self.toolchain.ecosystem.found_above;
        let mut folders =
            slot.ancestors().skip(1).flat_map(|above| names.iter().map(|name| above.join(name)));
        let is_package = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let Some(stray) =
            folders.find(|folder| folder.read_dir().is_ok_and(|entries| entries.flatten().any(is_package)))
        else {
            return Ok(());
        };
        let error = Reason::BadConfig.because(format!(
            "the checks would find the packages in {}, which a fresh clone lacks",
            stray.display()
        ));
        Err(error.hint(
            "remove that folder, or move the slots out from under it with XDG_DATA_HOME or MISSION_HOME",
        ))
    }

    /// Passes at once if the slot has all that the project needs.
    pub async fn install(
        &self,
        spec: &TestSpec<'_>,
        guard: &mut GuardProcess,
        filled: &mut Filled,
    ) -> Result<RunResult> {
        let Some(install) = &self.install else { return Ok(RunResult::Passed) };
        // A copy of the user's dependency folder serves as long as the manifests are the user's too.
        let is_provided = self.toolchain.is_provided(&self.id.dir, &filled.record.provided);
        if is_provided
            && !spec.git().differing_from(spec.commit).await?.iter().any(|path| self.is_manifest(path))
        {
            return Ok(RunResult::Passed);
        }
        let known = filled.record.dependencies.get(&self.key()).map(|made| made.reinstall);
        if known == Some(Reinstall::Nothing) {
            return Ok(RunResult::Passed);
        }
        (spec.on_progress)(Progress::Started(Check::install_of(&self.id).name));
        let slot = spec.git().within(&spec.slot.path);
        self.touch_manifests(&slot).await?;
        let run = |command: &str| {
            Request::Install(Detected { install: Some(command.to_owned()), ..self.detected() })
        };
        let before = slot.untracked_but(&filled.kept).await?;
        let result = guard.ask(&run(if known.is_some() { &install.rerun } else { &install.command })).await?;
        if result != RunResult::Passed || is_provided {
            return Ok(result);
        }
        let also_made = self.toolchain.ecosystem.installed_files;
        let (stock, made_more) = self.new_stock(&slot, &before, filled, also_made).await?;
        let mut reinstall =
            if install.reads_sources || made_more { Reinstall::Scripts } else { Reinstall::Nothing };
        // What the project's own scripts write among the dependencies cannot be told from those. A second run
        // shows whether they do.
        if install.has_scripts && known.is_none() {
            let is_repeatable = !stock.has_generated_folder(slot.dir())
                && guard.ask(&run(&install.rerun)).await? == RunResult::Passed;
            if !is_repeatable || take(slot.dir(), stock.paths.clone()).await? != stock {
                reinstall = Reinstall::Whole;
            }
        }
        self.keep(filled, stock, reinstall.max(known.unwrap_or(reinstall)));
        Ok(result)
    }

    /// Records the dependency folders that set-up commands or isolation have made, before any check can change them.
    pub async fn take_stock(&self, spec: &TestSpec<'_>, filled: &mut Filled) -> Result<()> {
        let folders = self.toolchain.ecosystem.dependency_folders;
        let slot = spec.git().within(&spec.slot.path);
        let has_any = folders.iter().any(|name| slot.dir().join(&self.id.dir).join(name).exists());
        if has_any && spec.recipe.setup.replaces_installs {
            let (stock, _) = self.new_stock(&slot, &[], filled, &[]).await?;
            self.keep(filled, stock, Reinstall::Nothing);
        }
        Ok(())
    }

    fn keep(&self, filled: &mut Filled, stock: Stock, reinstall: Reinstall) {
        filled.kept.extend(stock.paths.iter().map(|path| Ignore::path(path).pattern));
        let made = Dependencies { manifests: self.hash, stock, reinstall };
        filled.record.dependencies.insert(self.key(), made);
    }

    /// Also says whether other files have appeared than those, such as a build of the project.
    async fn new_stock(
        &self,
        slot: &Git,
        before: &[String],
        filled: &Filled,
        more_names: &[&str],
    ) -> Result<(Stock, bool)> {
        let ecosystem = self.toolchain.ecosystem;
        let names = ecosystem.dependency_folders.iter().chain(more_names);
        let names: Vec<_> = names.filter_map(|name| glob::Pattern::new(name).ok()).collect();
        let is_installed = |path: &String| {
            let inner = paths::within(&self.id.dir, path).unwrap_or_default();
            inner.split('/').any(|part| names.iter().any(|name| name.matches(part)))
        };
        let is_harmless =
            |pattern: &&&str| !ecosystem.dependency_folders.contains(&pattern.trim_matches('/'));
        let harmless = ecosystem.generated.iter().filter(is_harmless);
        let mut known = filled.kept.clone();
        known.extend(harmless.map(|pattern| toolchain::pattern_in(&self.id.dir, pattern)));
        let mut new = slot.untracked_but(&known).await?;
        new.retain(|path| !before.contains(path) || is_installed(path));
        let (mut paths, others): (Vec<_>, Vec<_>) = new.into_iter().partition(is_installed);
        let earlier = filled.record.dependencies.get(&self.key());
        paths.extend(earlier.into_iter().flat_map(|made| made.stock.paths.clone()));
        // A tool may keep an empty folder, which git does not list.
        let folders = ecosystem.dependency_folders.iter().map(|name| paths::join(&self.id.dir, name));
        let is_empty = |folder: &String| {
            slot.dir().join(folder).read_dir().is_ok_and(|mut entries| entries.next().is_none())
        };
        paths.extend(folders.filter(is_empty));
        let mut paths: BTreeSet<_> = paths.iter().map(|path| path.trim_end_matches('/').to_owned()).collect();
        paths.retain(|path| slot.dir().join(path).exists());
        Ok((take(slot.dir(), Vec::from_iter(paths)).await?, !others.is_empty()))
    }

    fn is_manifest(&self, path: &str) -> bool {
        let ecosystem = self.toolchain.ecosystem;
        let name = paths::name_of(path);
        self.manifests.iter().any(|manifest| manifest == path)
            || ecosystem.markers.iter().chain(ecosystem.lock_files).any(|known| *known == name)
    }

    /// uv builds the project itself again only if a manifest is newer than its last build, and
    /// that build's files in the slot are gone.
    async fn touch_manifests(&self, slot: &Git) -> Result<()> {
        if self.toolchain.python.is_none() {
            return Ok(());
        }
        let paths: Vec<_> = self.manifests.iter().map(|path| slot.dir().join(path)).collect();
        blocking(move || {
            let touch = |path| fs::File::open(path)?.set_modified(SystemTime::now());
            let mut files = paths.iter().filter(|path| !path.is_symlink());
            files.try_for_each(touch).or_fail(Reason::Storage, "cannot touch the slot's manifests")
        })
        .await?;
        slot.refresh_index().await
    }
}

async fn take(slot: &Path, paths: Vec<String>) -> Result<Stock> {
    let slot = slot.to_owned();
    blocking(move || Stock::take(&slot, paths.clone()).or_fail(Reason::Storage, text::list(&paths))).await
}

/// Undoes what checks have done to the slot's dependencies. Those that cannot be mended, or no longer fit the
/// candidate, are deleted and leave the record.
pub async fn restore_dependencies(slot: &Path, needs: &[Needs], record: &mut SlotRecord) -> Result<()> {
    for (key, made) in std::mem::take(&mut record.dependencies) {
        let is_current = needs.iter().any(|project| project.key() == key && project.hash == made.manifests);
        let fits = is_current && made.reinstall != Reinstall::Whole;
        let folder = slot.to_owned();
        let (made, is_whole) = blocking(move || {
            // A folder that cannot be read is no longer as it was.
            let is_whole = fits && made.stock.restore(&folder).unwrap_or(false);
            Ok((made, is_whole))
        })
        .await?;
        if is_whole {
            record.dependencies.insert(key, made);
        } else {
            record.discarded.extend(made.stock.paths);
        }
    }
    Ok(())
}
