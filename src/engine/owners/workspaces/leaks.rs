//! Looks for secrets and conflict markers in all that would leave with a job's work.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    git::{Change, Git, count_markers},
    model::{
        History, Job, Result,
        concerns::concern::{Concern, ConcernKind},
        job::{OwnMessage, review::Version},
        secrets::{Leak, Secrets},
    },
};

/// What one version of a file has.
#[derive(Default)]
struct Found {
    leaks: BTreeSet<Leak>,
    markers: usize,
}

/// `changes` are those of the version, and `passing` those of its commits that a later one takes back.
pub(super) async fn find(
    git: &Git,
    job: &Job,
    version: &Version,
    secrets: &Arc<Secrets>,
    [changes, passing]: [&[Change]; 2],
    commits: &[OwnMessage],
) -> Result<Vec<Concern>> {
    let own_secrets = secrets.clone();
    let look = move |bytes: &[u8]| Found {
        leaks: own_secrets.find(bytes),
        markers: if bytes.contains(&0) { 0 } else { count_markers(bytes) },
    };
    let git_dir = &job.repo.git_dir;
    let all = changes.iter().map(|change| (change, true)).chain(passing.iter().map(|change| (change, false)));
    let written: Vec<_> = all.filter(|(change, _)| change.blobs[1].is_some()).collect();
    let ids = written.iter().filter_map(|(change, _)| change.blobs[1].clone()).collect();
    // A file that was only moved brings nothing new.
    let moved: BTreeSet<_> = changes.iter().flat_map(|change| &change.blobs[0]).collect();

    let mut concerns = Vec::new();
    for (change, is_kept) in written.iter().filter(|(change, _)| change.blobs[0].is_none()) {
        if let Some(leak) = first_new(git, version, secrets.find(change.path.as_bytes()).iter()).await? {
            let concern = Concern::secret(
                &secrets.redact(&change.path),
                format!("adds a file whose name has {}", leak.what),
            );
            concerns.push(if *is_kept { concern } else { in_history(concern) });
        }
    }
    for ((change, is_kept), now) in written.into_iter().zip(git.search(git_dir, ids, look.clone()).await?) {
        if now.leaks.is_empty() && now.markers == 0
            || change.blobs[1].as_ref().is_some_and(|id| moved.contains(id))
        {
            continue;
        }
        let before = git
            .search(git_dir, Vec::from_iter(change.blobs[0].clone()), look.clone())
            .await?
            .pop()
            .unwrap_or_default();
        if is_kept && now.markers > before.markers {
            concerns.push(Concern::new(ConcernKind::ConflictMarkers, &change.path, "adds conflict markers"));
        }
        if let Some(leak) = first_new(git, version, now.leaks.difference(&before.leaks)).await? {
            let concern = Concern::secret(&change.path, format!("adds {}", leak.what));
            concerns.push(if is_kept { concern } else { in_history(concern) });
        }
    }
    // The messages that we write ourselves leave the values out.
    let keeps_messages = job.history() == History::Merge;
    for commit in commits.iter().filter(|_| keeps_messages) {
        if let Some(leak) =
            first_new(git, version, secrets.find(commit.message.to_string().as_bytes()).iter()).await?
        {
            let place = format!("the message of {}", commit.commit.short());
            concerns.push(Concern::secret(
                &place,
                format!("has {}; `land --history squash` leaves it out", leak.what),
            ));
        }
    }
    concerns.dedup();
    Ok(concerns)
}

/// A value that the project has committed before is no secret of the job's.
async fn first_new<'a>(
    git: &Git,
    version: &Version,
    leaks: impl Iterator<Item = &'a Leak>,
) -> Result<Option<&'a Leak>> {
    for leak in leaks {
        if leak.text.contains('\n') || !git.has_text(&version.base, &leak.text).await? {
            return Ok(Some(leak));
        }
    }
    Ok(None)
}

/// For what one commit adds and a later one takes out.
pub(super) fn in_history(concern: Concern) -> Concern {
    let message = format!(
        "{} in a commit that would stay in the history; `land --history squash` drops it",
        concern.message
    );
    Concern { message, ..concern }
}
