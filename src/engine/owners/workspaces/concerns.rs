//! Gathers from git what `model::concerns` needs to judge a version of a job's work.

use std::{collections::HashSet, sync::Arc};

use super::{Workspaces, versions::paths};
use crate::{
    checks,
    engine::owners::{secrets, workspaces::leaks},
    git::{Change, EntryKind, Git},
    model::{
        CommitId, History, Job, Result, TouchSet,
        concerns::{
            concern::Concern,
            file::{ChangedFile, MAX_COMPARED, MAX_SIZE, Texts},
            migrations::is_migration,
            suspect::{
                MAX_SECRET, {self},
            },
            trace::Trace,
            weakening, {self},
        },
        job::{
            OwnMessage,
            review::{Submission, Version},
        },
    },
    system::blocking,
    toolchain::Projects,
};

/// A job's record keeps this many concerns of each kind.
const MAX_OF_A_KIND: usize = 50;
/// How many files deep a test command is followed.
const MAX_TRACE: usize = 5;
/// How many of the base's CI files, scripts and linter configs are read beside those that the job changes.
const MAX_DEFINITIONS: usize = 400;

impl Workspaces {
    /// Reads a version of the work, which has the bases `built_on`, for all that a person should see. `changes` are those
    /// of `version`, and `commits` those that it is made of. `own_head` is the agent's last commit, if more has been put
    /// on top of it.
    pub(super) async fn submission(
        &self,
        git: &Git,
        job: &Job,
        (version, built_on): (Version, &[CommitId]),
        changes: &[Change],
        commits: &[OwnMessage],
        own_head: Option<&CommitId>,
    ) -> Result<Submission> {
        let uncommitted = match own_head {
            Some(head) if *head == version.base => paths(changes),
            Some(head) => paths(&git.changes_in(&job.repo.git_dir, head, &version.commit).await?),
            None => Vec::new(),
        };
        // Unless its commits are squashed, what one adds and the next takes out lands too.
        let mut passing = Vec::new();
        let is_uncommitted = commits.last().is_none_or(|last| last.commit != version.commit);
        if commits.len() + usize::from(is_uncommitted) > 1 && job.history() != History::Squash {
            let kept: HashSet<_> = changes.iter().map(|change| (&change.path, &change.blobs[1])).collect();
            passing = git.changes_of_each(&version.base, &version.commit).await?;
            passing.retain(|change| {
                change.blobs[1].is_some() && !kept.contains(&(&change.path, &change.blobs[1]))
            });
        }
        let secrets = Arc::new(self.environments.secrets(job).await?);
        let migrations: Vec<_> = changes
            .iter()
            .filter(|change| change.is_new && is_migration(&change.path))
            .map(|change| change.path.clone())
            .collect();

        let mut concerns = leaks::find(git, job, &version, &secrets, [changes, &passing], commits).await?;
        concerns.extend(self.slips(git, job, &version, built_on, changes, &migrations).await?);
        let (about_files, notes) = self.judge_files(git, job, &version, changes, &passing).await?;
        let leaking: HashSet<_> =
            concerns.iter().filter(|concern| concern.is_secret).map(|concern| concern.path.clone()).collect();
        concerns.extend(
            about_files.into_iter().filter(|concern| !concern.is_secret || !leaking.contains(&concern.path)),
        );
        for concern in &mut concerns {
            concern.message = secrets.redact(&concern.message);
        }
        let notes = notes.iter().take(MAX_OF_A_KIND).map(|note| secrets.redact(note)).collect();
        Ok(Submission {
            uncommitted: uncommitted.iter().map(|path| secrets.redact(path)).collect(),
            concerns: first_of_each_kind(concerns),
            notes,
            migrations,
            ..Submission::of(version)
        })
    }

    /// The concerns that a change raises which is none of the job's, by the job's settings.
    pub async fn concerns_between(
        &self,
        git: &Git,
        job: &Job,
        before: &CommitId,
        after: &CommitId,
    ) -> Result<Vec<Concern>> {
        let changes = git.changes_in(&job.repo.git_dir, before, after).await?;
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let version =
            Version { commit: after.clone(), tree: git.tree_of(after).await?, base: before.clone() };
        let (mut concerns, _) = self.judge_files(git, job, &version, &changes, &[]).await?;
        let secrets = self.environments.secrets(job).await?;
        concerns.iter_mut().for_each(|concern| concern.message = secrets.redact(&concern.message));
        Ok(first_of_each_kind(concerns))
    }

    /// The concerns that the files' names and texts raise, and the notes on the tests.
    async fn judge_files(
        &self,
        git: &Git,
        job: &Job,
        version: &Version,
        changes: &[Change],
        passing: &[Change],
    ) -> Result<(Vec<Concern>, Vec<String>)> {
        let mut found = Vec::new();
        let has_landed_work = !job.work.parts().is_empty() && !job.has_no_changes();
        if changes.is_empty() && !has_landed_work {
            found.push(Concern::no_changes());
        }
        let (commands, unchecked) = self.judge_by_gate(git, job, version, changes).await?;
        found.extend(unchecked);
        let trace = trace_gate(git, job, version, changes, &commands).await?;
        let files = read(git, job, changes, &trace).await?;

        let mut repaired = Vec::new();
        if let Some(red) = self.carry_over(git, job, job.work.way_out().red.as_ref(), &version.base).await? {
            let changes = git.changes_in(&job.repo.git_dir, &red, &version.commit).await?;
            repaired = read(git, job, &changes, &trace).await?;
        }
        let is_gone =
            |passing: &&Change| passing.is_new && changes.iter().all(|kept| kept.path != passing.path);
        let passing =
            read(git, job, &passing.iter().filter(is_gone).cloned().collect::<Vec<_>>(), &trace).await?;

        let job = job.clone();
        blocking(move || {
            let provided = secrets::texts(&job.repo.checkout, secrets::provided_to(&job), |_| true)
                .into_iter()
                .map(|(path, text)| (text, path))
                .collect();
            found.extend(concerns::about_tests(&files, &trace));
            found.extend(weakening::find_in_repair(&repaired, &files));
            let protected = &job.settings().review.paths;
            if !protected.is_empty() {
                found.extend(concerns::about_protected_paths(&files, &TouchSet::parse(protected)?));
            }
            found.extend(suspect::find(&files, &provided));
            found.extend(suspect::find(&passing, &provided).into_iter().map(leaks::in_history));
            Ok((found, weakening::changed_expectations(&files)))
        })
        .await
    }

    /// The commands of the gate that the work starts under, and the concerns about projects that those do not test.
    async fn judge_by_gate(
        &self,
        git: &Git,
        job: &Job,
        version: &Version,
        changes: &[Change],
    ) -> Result<(String, Vec<Concern>)> {
        let recipe = job.recipe();
        if recipe.written().is_some() {
            return Ok((recipe.command_line(), Vec::new()));
        }

        let gate = self.repositories.detect(git, &job.repo, recipe, &version.base, job.target()).await?.gate;
        let commands = gate.commands().join("\n");
        // With no gate at all, the train refuses the job for that reason.
        if gate.require_checks().is_err() {
            return Ok((commands, Vec::new()));
        }
        let changed: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let find = move |projects: &Projects| checks::unchecked(&gate, projects, &changed);
        Ok((commands, self.repositories.read_projects(git, &job.repo, &version.commit, find).await?))
    }
}

fn first_of_each_kind(mut concerns: Vec<Concern>) -> Vec<Concern> {
    concerns.sort_by_key(|concern| (concern.kind, !concern.is_secret));
    let kinds = concerns.chunk_by(|a, b| a.kind == b.kind);
    kinds.flat_map(|kind| kind.iter().take(MAX_OF_A_KIND)).cloned().collect()
}

async fn trace_gate(
    git: &Git,
    job: &Job,
    version: &Version,
    changes: &[Change],
    command: &str,
) -> Result<Trace> {
    let mut texts = check_definitions(git, job, version, changes).await?;
    for _ in 0..MAX_TRACE {
        let trace = Trace::of(command, &texts);
        if trace.unread.is_empty() {
            return Ok(trace);
        }
        for path in trace.unread {
            let text = git.file_text(&job.repo.git_dir, &version.base, &path).await?;
            texts.insert(path, text.unwrap_or_default());
        }
    }
    Ok(Trace::of(command, &texts))
}

/// The base's CI files, scripts and linter configs, if the job changes any such file.
async fn check_definitions(git: &Git, job: &Job, version: &Version, changes: &[Change]) -> Result<Texts> {
    if !changes.iter().any(|change| concerns::may_define_checks(&change.path)) {
        return Ok(Texts::new());
    }
    let entries = git.entries(&version.base).await?.into_iter();
    let files = entries.filter(|entry| matches!(entry.kind, EntryKind::File | EntryKind::Executable));
    let mut files: Vec<_> = files.map(|entry| (entry.path.display().to_string(), entry.object)).collect();
    files.retain(|(path, _)| concerns::may_define_checks(path));
    // CI files are in hidden folders, and what is near the root matters most.
    files.sort_by_key(|(path, _)| (!path.starts_with('.'), path.matches('/').count()));
    files.truncate(MAX_DEFINITIONS);
    let wanted = files.iter().map(|(_, id)| (id.clone(), MAX_COMPARED)).collect();
    let contents = git.contents(&job.repo.git_dir, wanted).await?;
    Ok(files
        .into_iter()
        .zip(contents)
        .filter_map(|((path, _), content)| Some((path, content.text?)))
        .collect())
}

async fn read(git: &Git, job: &Job, changes: &[Change], trace: &Trace) -> Result<Vec<ChangedFile>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let mut wanted = Vec::new();
    for change in changes {
        let limit = match suspect::dependency_folder(&change.path) {
            _ if concerns::needs_text(&change.path, trace) => MAX_SIZE,
            None if change.is_new => MAX_SECRET,
            _ => 0,
        };
        wanted.extend(change.blobs.iter().flatten().map(|id| (id.clone(), limit)));
    }
    let mut contents = git.contents(&job.repo.git_dir, wanted).await?.into_iter();
    let file = |change: &Change| {
        let [before, after] = change.blobs.each_ref().map(|id| id.as_ref().and_then(|_| contents.next()));
        ChangedFile { path: change.path.clone(), before, after }
    };
    Ok(changes.iter().map(file).collect())
}
