//! Brings a slot to a candidate, as CI with a cache would.
//!
//! Afterwards it holds the candidate's tree, exact copies of what is provided, and the ignored paths
//! that it may keep. No kept or copied file passes for newer than a source that it was not built from.

use std::{
    collections::BTreeSet,
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use super::{
    TestRuns, TestSpec,
    dependencies::{Needs, restore_dependencies},
    slot_record::{Filled, SlotRecord},
};
use crate::{
    git::{EntryKind, Git, Ignore, TreeEntry, provide, provide::Provided},
    isolation::private_layers,
    model::{Context, Reason, Result, Scope, id::stable_hash, refuse},
    system::{blocking, leftovers, wildcards::paths_matching},
};

/// A file's age comes from a clock that may lag this far behind the one that we read.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);

impl TestRuns {
    pub(super) async fn fill_slot(&self, spec: &TestSpec<'_>, needs: &[Needs]) -> Result<Filled> {
        let git = spec.git();
        let slot = spec.slot;
        if slot.path.exists() {
            let record = SlotRecord::take(&slot.private).await?;
            if record.ended.is_none() {
                let folder = slot.path.clone();
                // The last run's guard may have been killed before it could end them.
                blocking(move || {
                    leftovers::end(&folder, Duration::ZERO);
                    Ok(())
                })
                .await?;
            }
            match reset(spec, needs, Some(record)).await {
                Ok(filled) => return Ok(filled),
                Err(error) => tracing::warn!(%error, slot = ?slot.path, "making a slot anew"),
            }
        }
        if slot.path.exists() || slot.private.exists() {
            self.delete_slot(&git, spec.repo, slot).await?;
        }
        self.workspaces.add_slot(&git, spec.repo, &slot.path, spec.commit).await?;
        reset(spec, needs, None).await
    }
}

/// `last` is `None` for a slot that has no files yet.
async fn reset(spec: &TestSpec<'_>, needs: &[Needs], last: Option<SlotRecord>) -> Result<Filled> {
    let started = SystemTime::now();
    let slot = spec.git().within(&spec.slot.path);
    let is_warm = last.is_some();
    let mut last = last.unwrap_or_default();
    if is_warm && slot.index_age() != last.index_age && !slot.overlooked().await?.is_empty() {
        refuse!(GitFailed, "a test has told git to overlook edits to some files");
    }
    // A test may write a source too, but a narrow run is no verdict, and there are many of them.
    let last_write = if *spec.scope == Scope::Whole { last.ended } else { last.ended.and(last.index_age) };
    if let Some(written) = last_write.filter(|_| last.keeps_files) {
        await_next_second(written).await;
    }
    let (entries, ()) = tokio::try_join!(slot.entries(spec.commit), slot.reset_slot(spec.commit))?;
    if remove_former_submodules(&slot, &entries, &last).await? {
        slot.reset_slot(spec.commit).await?;
    }

    restore_dependencies(slot.dir(), needs, &mut last).await?;
    let own_globs = needs.iter().flat_map(|project| &project.own_output);
    let own_output = own_globs.flat_map(|glob| paths_matching(slot.dir(), glob));
    let discarded =
        last.discarded.drain(..).filter(|path| !entries.iter().any(|entry| entry.path.starts_with(path)));
    for path in discarded.map(|path| slot.dir().join(path)).chain(own_output).collect::<Vec<_>>() {
        delete_inside(&path).await?;
    }
    let installed =
        last.dependencies.values().flat_map(|made| &made.stock.paths).map(|path| Ignore::path(path).pattern);
    let usable_folders: Vec<_> = needs.iter().flat_map(Needs::caches).chain(installed).collect();
    let keep = spec.recipe.keep.as_ref().unwrap_or(&usable_folders);
    if needs.iter().any(|one| one.toolchain.python.is_some() && !last.dependencies.contains_key(&one.key())) {
        Git::delete_files(&private_layers(&spec.slot.private)).await?;
    }
    let submodules = slot.reset_submodules(&spec.repo.checkout, keep).await?;
    let provided = copy_provided(spec, &entries, &last).await?;
    let copies: Vec<_> = provided.paths.iter().map(|path| Ignore::path(path).pattern).collect();
    if is_warm {
        if spec.recipe.keep.as_ref().is_some_and(|keep| !keep.is_empty()) {
            // The user's patterns are for ignored files alone, while a toolchain's folders need not be ignored.
            slot.clean_unignored_but(&[usable_folders.clone(), copies.clone()].concat()).await?;
        }
        slot.clean_all_but(&[keep.clone(), copies.clone()].concat()).await?;
        last.dependencies
            .retain(|_, made| made.stock.paths.iter().all(|path| slot.dir().join(path).exists()));
    }

    // git writes only the files whose contents have changed. That is not enough when a link or an
    // attribute changes what an untouched file means, or when a copy is new: it may be output that
    // looks newer than the sources, or a source that looks older than the kept output.
    let shapes_files =
        |entry: &&TreeEntry| entry.kind == EntryKind::Link || entry.path.ends_with(".gitattributes");
    let layout = Some(hash_of(&entries.iter().filter(shapes_files).collect::<Vec<_>>()));
    let must_rewrite = if is_warm {
        provided.copies.changed || layout != last.layout
    } else {
        provided.copies.newest.is_some_and(|newest| newest >= started)
    };
    if must_rewrite {
        slot.rewrite_slot(spec.commit).await?;
        for path in &submodules.filled {
            slot.within(&slot.dir().join(path)).rewrite_files().await?;
        }
    }
    let has_caches = needs.iter().flat_map(Needs::caches).next().is_some();
    let keeps_files = spec.recipe.keep.as_ref().map_or(has_caches, |keep| !keep.is_empty());
    Ok(Filled {
        record: SlotRecord {
            provided: provided.paths,
            submodules: submodules.filled,
            layout,
            keeps_files,
            index_age: slot.index_age(),
            ..last
        },
        kept: [usable_folders.clone(), keep.clone(), copies].concat(),
        virtualenvs: provided.copies.virtualenvs,
        warnings: submodules.faults,
    })
}

fn hash_of(entries: &[&TreeEntry]) -> u64 {
    let lines: String =
        entries.iter().map(|entry| format!("{} {}\n", entry.object, entry.path.display())).collect();
    stable_hash(lines.as_bytes())
}

/// The candidate may have put a link in the place of a folder above the path. Then nothing is deleted.
async fn delete_inside(path: &Path) -> Result<()> {
    let is_inside =
        path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
    match path.symlink_metadata() {
        Ok(facts) if is_inside && facts.is_dir() => Git::delete_files(path).await,
        Ok(_) if is_inside => tokio::fs::remove_file(path).await.or_fail(Reason::Storage, path.display()),
        _ => Ok(()),
    }
}

/// Python, for one, takes a source of the same size and the same second for unchanged.
async fn await_next_second(after: SystemTime) {
    let seconds = after.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let next = UNIX_EPOCH + Duration::from_secs(seconds + 1) + FILE_CLOCK_LAG;
    if let Ok(wait) = next.duration_since(SystemTime::now()) {
        // The clock may have been set back.
        tokio::time::sleep(wait.min(Duration::from_secs(1) + FILE_CLOCK_LAG)).await;
    }
}

/// git leaves the files of a submodule behind when the tree no longer has it. Returns whether there was one.
async fn remove_former_submodules(slot: &Git, entries: &[TreeEntry], last: &SlotRecord) -> Result<bool> {
    let submodules = || entries.iter().filter(|entry| entry.kind == EntryKind::Submodule);
    let mut former = last.submodules.clone();
    former.retain(|path| !submodules().any(|entry| path.starts_with(&entry.path)));
    for path in &former {
        delete_inside(&slot.dir().join(path)).await?;
    }
    Ok(!former.is_empty())
}

async fn copy_provided(spec: &TestSpec<'_>, entries: &[TreeEntry], last: &SlotRecord) -> Result<Provided> {
    let checkout = spec.git().within(&spec.repo.checkout);
    let mut setup = spec.recipe.setup.clone();
    setup.copy.extend(checkout.included_files().await?);
    if setup.copy.is_empty() && setup.link.is_empty() && last.provided.is_empty() {
        return Ok(Provided::default());
    }
    let mut tracked: BTreeSet<_> = spec.git().tracked_files().await?;
    tracked.extend(entries.iter().map(|entry| entry.path.clone()));
    let slot = spec.slot.path.clone();
    let earlier = last.provided.clone();
    blocking(move || provide::for_slot(checkout.dir(), &slot, &setup, &tracked, &earlier)).await
}
