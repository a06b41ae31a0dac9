//! Resolves the conflicts of a merge by the user's rules.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Git, NO_SPARSE_CHECKOUT, NO_SPLIT_INDEX, fields,
    keep_both::{Allowed, keep_both},
    lossy,
    merge::{Conflict, MergeResult, MergedFiles, Merger},
    unmerged::{Unmerged, Version, parse_unmerged},
};
use crate::{
    git::{Change, count_markers, keep_both::keeps_entries_in_place},
    model::{
        CommitId, Context, Reason, Result, TreeId, lock_file,
        resolve::{Remedy, Resolver, remedy_for},
        text,
    },
};

/// A command that makes a lock file may wait for a registry that never answers.
const COMMAND_LIMIT: Duration = Duration::from_mins(10);

/// What the rules make of some conflicts, before any command has run.
#[derive(Default)]
pub(super) struct Resolution<'a> {
    /// The versions to put into the merged tree.
    replacements: Vec<(String, Version)>,
    /// For each command, the files that it is to make anew.
    commands: BTreeMap<&'a str, Vec<String>>,
    pub unresolved: Vec<String>,
}

impl Git {
    /// "Ours" is the target's side.
    pub(super) async fn plan_resolution<'a>(
        &self,
        unmerged: &Unmerged,
        rules: &'a [Resolver],
        allowed: Allowed,
    ) -> Result<Resolution<'a>> {
        let mut plan = Resolution::default();
        for (path, versions) in unmerged {
            let replacement = match (remedy_for(rules, path), versions) {
                (Some(Remedy::KeepBoth), [base, Some(ours), Some(theirs)]) => {
                    self.keep_both(base.as_ref(), ours, theirs, allowed).await?
                }
                (Some(Remedy::Run(command)), [_, Some(ours), Some(_)]) => {
                    plan.commands.entry(command).or_default().push(path.clone());
                    Some(ours.clone())
                }
                _ => None,
            };
            match replacement {
                Some(version) => plan.replacements.push((path.clone(), version)),
                None => plan.unresolved.push(path.clone()),
            }
        }
        Ok(plan)
    }

    async fn keep_both(
        &self,
        base: Option<&Version>,
        ours: &Version,
        theirs: &Version,
        allowed: Allowed,
    ) -> Result<Option<Version>> {
        if !ours.mode.starts_with("100") || !theirs.mode.starts_with("100") {
            return Ok(None);
        }
        let read = |version| self.bytes_of(version);
        let (base, our_text, their_text) =
            tokio::try_join!(read(base), read(Some(ours)), read(Some(theirs)))?;
        let Some(merged) = keep_both([&base, &our_text, &their_text], allowed) else { return Ok(None) };
        let blob = self.git(["hash-object", "-w", "--no-filters", "--stdin"]).input(merged).text().await?;
        Ok(Some(Version { mode: ours.mode.clone(), blob }))
    }

    /// Empty where there is no version.
    async fn bytes_of(&self, version: Option<&Version>) -> Result<Vec<u8>> {
        match version {
            Some(version) => self.git(["cat-file", "blob", &version.blob]).bytes().await,
            None => Ok(Vec::new()),
        }
    }

    /// `files` is a commit or a tree.
    async fn version_in(&self, files: &str, path: &str) -> Result<Option<Version>> {
        let listed = self
            .git(["ls-tree", "--full-tree", files, "--", path])
            .env("GIT_LITERAL_PATHSPECS", "1")
            .text()
            .await?;
        let [mode, "blob", blob, ..] = listed.split_whitespace().collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        Ok(Some(Version { mode: mode.to_owned(), blob: blob.to_owned() }))
    }

    async fn replace_in_index(&self, replacements: &[(String, Version)]) -> Result<()> {
        let entries: String =
            replacements.iter().map(|(path, new)| format!("{} {}\t{path}\0", new.mode, new.blob)).collect();
        self.set_index_entries(entries.into_bytes()).await
    }

    /// In a worktree that is merging its target, keeps both sides where the rules say so. Returns the
    /// files that are still in conflict.
    pub async fn keep_both_here(&self, rules: &[Resolver]) -> Result<Vec<String>> {
        let mut unmerged = parse_unmerged(fields(&self.git(["ls-files", "-z", "--unmerged"]).bytes().await?));
        // Here the target is git's "theirs", and the rules take it for "ours".
        unmerged.values_mut().for_each(|versions| versions.swap(1, 2));
        let mut plan = self.plan_resolution(&unmerged, rules, Allowed::Additions).await?;
        // Generated files stay in conflict, as they follow from manifests that may be in conflict too.
        let generated: Vec<_> = plan.commands.into_values().flatten().collect();
        plan.replacements.retain(|(path, _)| !generated.contains(path));
        if !plan.replacements.is_empty() {
            self.replace_in_index(&plan.replacements).await?;
            let paths = plan.replacements.iter().map(|(path, _)| path);
            self.git(["checkout-index", "-f", "-u", "--"]).args(paths).run().await?;
        }
        Ok([plan.unresolved, generated].concat())
    }
}

impl Merger {
    /// `tree` has markers in the files that are `unmerged`. `ours` is the target's commit.
    pub(super) async fn resolve(
        &self,
        tree: TreeId,
        unmerged: &Unmerged,
        ours: &CommitId,
    ) -> Result<MergeResult> {
        let plan = self.git.plan_resolution(unmerged, &self.rules, self.allowed).await?;
        if !plan.unresolved.is_empty() {
            return Ok(Err(Conflict { files: plan.unresolved, complaint: String::new() }));
        }
        let folder =
            tempfile::tempdir_in(self.scratch.path()).or_fail(Reason::Storage, "a scratch folder")?;
        // Some tools write the folder's name into what they make.
        let root = folder.path().join("tree").join(self.git.dir.file_name().unwrap_or_default());
        tokio::fs::create_dir_all(&root).await.or_fail(Reason::Storage, root.display())?;
        let index = folder.path().join("index");
        let git = self.git.with_work_tree(&self.git_dir, &root).with("GIT_INDEX_FILE", index.display());
        git.git_with(&[NO_SPARSE_CHECKOUT, NO_SPLIT_INDEX], ["read-tree", &tree]).run().await?;
        git.replace_in_index(&plan.replacements).await?;
        let marked = tree;
        let mut tree = git.write_tree().await?;

        if !plan.commands.is_empty() {
            git.check_out_whole(&tree).await?;
            for (command, files) in &plan.commands {
                if let Some(complaint) = self.relock(&git, &marked, command, files, unmerged).await? {
                    return Ok(Err(Conflict { files: files.clone(), complaint }));
                }
            }
            tree = git.write_tree().await?;
            // The commands may undo all of a job, such as one that only updates a locked version.
            // It would then pass for merged, with nothing landed.
            if tree == self.git.tree_of(ours).await? {
                let files = plan.commands.into_values().flatten().collect();
                return Ok(Err(Conflict {
                    files,
                    complaint: "Making them anew would drop all its changes.".to_owned(),
                }));
            }
        }
        Ok(Ok(MergedFiles { tree, resolved: unmerged.keys().cloned().collect() }))
    }

    /// The changelogs that git has merged cleanly, and with an entry under a heading that its author did not choose.
    pub(super) async fn misplaced_entries(
        &self,
        merged: &TreeId,
        ours: &CommitId,
        theirs: &CommitId,
        unmerged: &Unmerged,
    ) -> Result<Unmerged> {
        let mut misplaced = Unmerged::new();
        let changes = self.git.changes_in(&self.git_dir, ours, &CommitId(merged.to_string())).await?;
        let is_log = |change: &&Change| {
            !change.is_new
                && !unmerged.contains_key(&change.path)
                && remedy_for(&self.rules, &change.path) == Some(&Remedy::KeepBoth)
        };
        for change in changes.iter().filter(is_log) {
            let Some(base) = self.git.merge_base(ours, std::slice::from_ref(theirs)).await? else { break };
            let mut versions = [None, None, None];
            for (version, commit) in versions.iter_mut().zip([&base, ours, theirs]) {
                *version = self.git.version_in(commit, &change.path).await?;
            }
            let [Some(base), Some(ours), Some(theirs)] = &versions else { continue };
            let Some(result) = change.blobs[1].as_ref().filter(|result| **result != theirs.blob) else {
                continue;
            };
            let ids = [&base.blob, &ours.blob, &theirs.blob, result].map(String::clone).to_vec();
            if let [base, ours, theirs, result] =
                &self.git.search(&self.git_dir, ids, <[u8]>::to_vec).await?[..]
                && !keeps_entries_in_place([base, ours, theirs], result)
            {
                misplaced.insert(change.path.clone(), versions);
            }
        }
        Ok(misplaced)
    }

    /// Makes the files anew until they have each side's versions and no others: from the target's copy, from the other
    /// side's, and from the one with markers, which some tools resolve. Returns why the first try failed, if all did.
    async fn relock(
        &self,
        merged: &Git,
        marked: &TreeId,
        command: &str,
        files: &[String],
        unmerged: &Unmerged,
    ) -> Result<Option<String>> {
        if let Some(failure) = self.regenerate(merged, command, files).await? {
            return Ok(Some(failure));
        }
        let Some(fault) = self.fault_in_locks(merged, files, unmerged).await? else { return Ok(None) };
        let theirs = files.iter().filter_map(|path| Some((path.clone(), unmerged[path][2].clone()?)));
        let mut with_markers = Vec::new();
        for path in files {
            with_markers
                .extend(self.git.version_in(marked, path).await?.map(|version| (path.clone(), version)));
        }
        for start in [theirs.collect(), with_markers] {
            merged.replace_in_index(&start).await?;
            merged.git(["checkout-index", "-f", "--"]).args(files).run().await?;
            if self.regenerate(merged, command, files).await?.is_none()
                && self.fault_in_locks(merged, files, unmerged).await?.is_none()
            {
                return Ok(None);
            }
        }
        Ok(Some(fault))
    }

    async fn fault_in_locks(
        &self,
        merged: &Git,
        files: &[String],
        unmerged: &Unmerged,
    ) -> Result<Option<String>> {
        for path in files {
            let mut sides = <[String; 3]>::default();
            for (side, version) in sides.iter_mut().zip(&unmerged[path]) {
                *side = lossy(&self.git.bytes_of(version.as_ref()).await?);
            }
            // The command may have deleted it.
            let made = tokio::fs::read(merged.dir.join(path)).await.unwrap_or_default();
            if count_markers(&made) > 0 {
                return Ok(Some(format!("{path} still has conflict markers.")));
            }
            if let Some(fault) =
                lock_file::fault_of_merge(sides.each_ref().map(String::as_str), &lossy(&made))
            {
                return Ok(Some(fault));
            }
        }
        Ok(None)
    }

    /// Runs the command among the merged files, and stages these. Returns why it failed, if it did.
    async fn regenerate(&self, merged: &Git, command: &str, files: &[String]) -> Result<Option<String>> {
        let private =
            tempfile::tempdir_in(self.scratch.path()).or_fail(Reason::Storage, "a scratch folder")?;
        let shell = self.git.script_in(&merged.dir, private.path(), &format!("exec 2>&1\n{command}")).await?;
        let output = shell.label(command.to_owned()).limit(COMMAND_LIMIT).output().await?;
        if !output.status.success() {
            return Ok(Some(format!("`{command}` failed:\n{}", text::tail(&lossy(&output.stdout), 20))));
        }
        let stage = merged.git_with(&[NO_SPLIT_INDEX], ["update-index", "--remove", "--"]);
        stage.args(files).run().await.map(|()| None)
    }
}
