//! Resolves the conflicts of a merge by the user's rules.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Git, NO_SPARSE_CHECKOUT, NO_SPLIT_INDEX, fields,
    keep_both::{Allowed, keep_both},
    lossy,
    merge::{Conflict, MergeResult, MergedFiles, Merger},
};
use crate::{
    model::{
        CommitId, Context, Reason, Result, TreeId,
        resolve::{Remedy, Resolver, remedy_for},
        text,
    },
    system::Program,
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
        let read = async |version: Option<&Version>| match version {
            Some(version) => self.git(["cat-file", "blob", &version.blob]).bytes().await,
            None => Ok(Vec::new()),
        };
        let (base, our_text, their_text) =
            tokio::try_join!(read(base), read(Some(ours)), read(Some(theirs)))?;
        let Some(merged) = keep_both([&base, &our_text, &their_text], allowed) else { return Ok(None) };
        let blob = self.git(["hash-object", "-w", "--no-filters", "--stdin"]).input(merged).text().await?;
        Ok(Some(Version { mode: ours.mode.clone(), blob }))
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
        // Some conflicts, such as those of folders that were renamed, name no file.
        if !plan.unresolved.is_empty() || unmerged.is_empty() {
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
        let mut tree = git.write_tree().await?;

        if !plan.commands.is_empty() {
            git.check_out_whole(&tree).await?;
            for (command, files) in &plan.commands {
                if let Some(complaint) = self.regenerate(&git, command, files).await? {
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

    /// Runs the command among the merged files, and stages these. Returns why it failed, if it did.
    async fn regenerate(&self, merged: &Git, command: &str, files: &[String]) -> Result<Option<String>> {
        let mut shell = Program::new("sh", &self.git.env, Reason::Internal)
            .args(["-c", &format!("exec 2>&1\n{command}")]);
        shell.command.current_dir(&merged.dir);
        let output = shell.label(command.to_owned()).limit(COMMAND_LIMIT).output().await?;
        if !output.status.success() {
            return Ok(Some(format!("`{command}` failed:\n{}", text::tail(&lossy(&output.stdout), 20))));
        }
        let stage = merged.git_with(&[NO_SPLIT_INDEX], ["update-index", "--remove", "--"]);
        stage.args(files).run().await.map(|()| None)
    }
}

/// A file in an index or a tree.
#[derive(Clone)]
pub(super) struct Version {
    pub mode: String,
    pub blob: String,
}

/// For each file in conflict: the base's version, ours and theirs, as far as they have one.
pub(super) type Unmerged = BTreeMap<String, [Option<Version>; 3]>;

/// Reads entries of the form "MODE BLOB STAGE\tPATH".
pub(super) fn parse_unmerged<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Unmerged {
    let mut unmerged = Unmerged::new();
    for entry in entries.map(lossy) {
        let Some((about, path)) = entry.split_once('\t') else { continue };
        let [mode, blob, stage] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
        let Some(side) = ["1", "2", "3"].iter().position(|known| *known == stage) else { continue };
        unmerged.entry(path.to_owned()).or_default()[side] =
            Some(Version { mode: mode.to_owned(), blob: blob.to_owned() });
    }
    unmerged
}
