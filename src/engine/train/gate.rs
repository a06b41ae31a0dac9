//! The gate of a queue's target, and which of its checks each candidate calls for.

use std::{collections::HashMap, path::Path, sync::Arc};

use crate::{
    checks,
    engine::Engine,
    git::{Change, Git},
    model::{Check, CommitId, Gate, Point, Result, Time, TreeId, rules::queue::QueueEntry},
    toolchain::Projects,
};

/// Only a file with one of these extensions, or with none, can add a check to a gate, or retire one.
const SETTINGS_FILES: [&str; 7] = ["yml", "yaml", "toml", "json", "mod", "ini", "cfg"];

pub struct TargetGate {
    pub gate: Arc<Gate>,
    tip: Point,
    recipe: u64,
    /// A new request may bring another PATH, or follow the install of a tool.
    asked_at: Time,
    all: Arc<[Check]>,
    /// By a candidate's tree. One that is not listed calls for all.
    required: HashMap<TreeId, Arc<[Check]>>,
    /// For each queued commit: whether it brings a check that the gate lacks.
    adds_checks: HashMap<CommitId, bool>,
}

impl TargetGate {
    /// `known` serves again if it still holds.
    pub async fn of(
        known: Option<Self>,
        engine: &Engine,
        git: &Git,
        tip: &Point,
        latest: &QueueEntry,
    ) -> Result<Self> {
        let (recipe, asked_at) = (latest.recipe.fingerprint(), latest.ticket.asked_at());
        if let Some(known) =
            known.filter(|known| (&known.tip, known.recipe, known.asked_at) == (tip, recipe, asked_at))
        {
            return Ok(known);
        }
        let gate = detect(engine, git, latest, &tip.commit).await?;
        gate.require_checks()?;
        let all = gate.required(None).into();
        Ok(Self {
            gate: Arc::new(gate),
            tip: tip.clone(),
            recipe,
            asked_at,
            all,
            required: HashMap::new(),
            adds_checks: HashMap::new(),
        })
    }

    /// Works out what each of these candidates calls for. The tip answers for all that any of them does.
    pub async fn take_in(
        &mut self,
        engine: &Engine,
        git: &Git,
        entries: &[QueueEntry],
        candidates: Vec<Point>,
    ) -> Result<()> {
        if self.gate.is_written && !self.gate.has_paths() {
            return Ok(());
        }
        for point in &candidates {
            if !self.required.contains_key(&point.tree) {
                let checks = self.called_for(engine, git, &entries[0], &point.commit).await?;
                self.required.insert(point.tree.clone(), checks.into());
            }
        }
        if self.gate.has_paths() {
            let others = candidates.iter().filter(|point| point.tree != self.tip.tree);
            let mut wanted: Vec<_> =
                others.flat_map(|point| self.required[&point.tree].iter().map(|check| check.key)).collect();
            for entry in entries.iter().filter(|entry| entry.ticket.tests_target) {
                let changed = changed_paths(git, entry).await?;
                wanted.extend(self.gate.required(Some(&changed)).iter().map(|check| check.key));
            }
            let of_tip = self.all.iter().filter(|check| wanted.contains(&check.key)).cloned().collect();
            self.required.insert(self.tip.tree.clone(), of_tip);
        }
        Ok(())
    }

    async fn called_for(
        &self,
        engine: &Engine,
        git: &Git,
        entry: &QueueEntry,
        candidate: &CommitId,
    ) -> Result<Vec<Check>> {
        let changes = git.changes_in(&entry.repo.git_dir, &self.tip.commit, candidate).await?;
        let changed: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        let mut checks = self.gate.required(Some(&changed));
        if !self.gate.is_written && changed.iter().any(|path| is_settings_file(path)) {
            let (gate, branch) = (self.gate.clone(), entry.ticket.target.to_string());
            let find = move |projects: &Projects| checks::retired(&gate, projects, &branch);
            let retired = engine.repositories.read_projects(git, &entry.repo, candidate, find).await?;
            checks.retain(|check| !retired.contains(&check.key));
        }
        Ok(checks)
    }

    pub fn required(&self, tree: &TreeId) -> &Arc<[Check]> {
        self.required.get(tree).unwrap_or(&self.all)
    }

    /// Whether a run of one check, with those that it needs, can leave another out.
    pub fn has_several_checks(&self) -> bool {
        let checks = self.required(&self.tip.tree);
        checks.iter().filter(|check| checks.iter().all(|other| !other.needs.contains(&check.key))).count() > 1
    }

    /// A batch ends with the first entry that adds a check, so that the entries behind it must pass that too.
    pub async fn longest_batch(
        &mut self,
        engine: &Engine,
        git: &Git,
        entries: &[QueueEntry],
    ) -> Result<usize> {
        let ahead_of_last = if self.gate.is_written { &[] } else { &entries[..entries.len() - 1] };
        for (at, entry) in ahead_of_last.iter().enumerate().take(entries[0].recipe.batch) {
            let commit = &entry.ticket.commit;
            if !self.adds_checks.contains_key(commit) {
                let adds = self.is_extended_by(engine, git, entry).await?;
                self.adds_checks.insert(commit.clone(), adds);
            }
            if self.adds_checks[commit] {
                return Ok(at + 1);
            }
        }
        Ok(entries[0].recipe.batch)
    }

    async fn is_extended_by(&self, engine: &Engine, git: &Git, entry: &QueueEntry) -> Result<bool> {
        if !changed_paths(git, entry).await?.iter().any(|path| is_settings_file(path)) {
            return Ok(false);
        }
        let own = detect(engine, git, entry, &entry.ticket.commit).await?;
        Ok(own.checks.iter().any(|check| self.all.iter().all(|known| known.key != check.key)))
    }
}

fn is_settings_file(path: &str) -> bool {
    Path::new(path).extension().is_none_or(|own| SETTINGS_FILES.iter().any(|known| own == *known))
}

async fn detect(engine: &Engine, git: &Git, entry: &QueueEntry, commit: &CommitId) -> Result<Gate> {
    Ok(engine
        .repositories
        .detect(git, &entry.repo, &entry.recipe, commit, Some(&entry.ticket.target))
        .await?
        .gate)
}

pub async fn changed_paths(git: &Git, entry: &QueueEntry) -> Result<Vec<String>> {
    Ok(own_changes(git, entry).await?.into_iter().map(|change| change.path).collect())
}

/// What an entry's own work changes.
pub async fn own_changes(git: &Git, entry: &QueueEntry) -> Result<Vec<Change>> {
    let mut own: Option<Vec<Change>> = None;
    // What differs from only one of several bases came from another.
    for base in &entry.ticket.bases {
        let mut changes = git.changes_in(&entry.repo.git_dir, base, &entry.ticket.commit).await?;
        changes.retain(|change| {
            own.as_ref().is_none_or(|known| known.iter().any(|other| other.path == change.path))
        });
        own = Some(changes);
    }
    Ok(own.unwrap_or_default())
}
