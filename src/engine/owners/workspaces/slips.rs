//! Finds the slips with git that a green gate does not show: a stray gitlink, undone work, the stash, clashing migrations.

use super::Workspaces;
use crate::{
    git::{Change, Git, objects::Objects},
    model::{
        CommitId, Job, Result,
        concerns::{
            concern::{Concern, ConcernKind},
            migrations,
        },
        job::review::Version,
    },
};

impl Workspaces {
    /// `added` are the migrations that the version adds.
    pub(super) async fn slips(
        &self,
        git: &Git,
        job: &Job,
        version: &Version,
        built_on: &[CommitId],
        changes: &[Change],
        added: &[String],
    ) -> Result<Vec<Concern>> {
        Ok([
            stray_gitlinks(git, version, changes).await?,
            undone_work(job, version, built_on.to_vec()).await?,
            clashing_migrations(git, job, version, changes, added).await?,
            stashed_work(git, job, version).await?,
        ]
        .concat())
    }
}

async fn stray_gitlinks(git: &Git, version: &Version, changes: &[Change]) -> Result<Vec<Concern>> {
    let mut links: Vec<_> = changes.iter().filter(|change| change.submodule.is_some()).collect();
    if !links.is_empty() {
        let declared = git.declared_submodules(&version.commit).await?;
        links.retain(|link| !declared.contains(&link.path));
    }
    let message = "is a link to a repository that .gitmodules does not name, so a clone gets an empty folder";
    Ok(links.iter().map(|link| Concern::new(ConcernKind::StrayGitlink, &link.path, message)).collect())
}

async fn undone_work(job: &Job, version: &Version, built_on: Vec<CommitId>) -> Result<Vec<Concern>> {
    let since = job.require_workspace()?.first_base.clone();
    if since == version.base || job.role.is_revert() {
        return Ok(Vec::new());
    }
    let (work, version) = (job.work.clone(), version.clone());
    let undone = Objects::read(&job.repo.git_dir, move |objects| {
        let own: Vec<_> = work.parts().iter().filter_map(|part| objects.marks(&part.work)).collect();
        objects.undone_by(&since, &built_on, &version.base, &version.commit, &own, &work.way_out().conflicted)
    });
    let concern = |(path, commit): &(String, CommitId)| {
        Concern::new(
            ConcernKind::UndoesWork,
            path,
            format!("takes back what {} did here after the job began", commit.short()),
        )
    };
    Ok(undone.await?.iter().flatten().map(concern).collect())
}

async fn clashing_migrations(
    git: &Git,
    job: &Job,
    version: &Version,
    changes: &[Change],
    added: &[String],
) -> Result<Vec<Concern>> {
    if added.is_empty() {
        return Ok(Vec::new());
    }
    let tip = match job.queue_branch() {
        Ok(branch) => git.tip(&branch).await?.map(|tip| tip.commit),
        Err(_) => None,
    };
    let theirs = git.files_of(&job.repo.git_dir, tip.as_ref().unwrap_or(&version.base)).await?;
    let mut others: Vec<_> =
        theirs.into_iter().map(|(path, _)| path).filter(|path| migrations::is_migration(path)).collect();
    // The job may have renamed one.
    others.retain(|path| changes.iter().all(|change| change.path != *path));
    others.extend_from_slice(added);
    Ok(migrations::clashes(added, &others))
}

async fn stashed_work(git: &Git, job: &Job, version: &Version) -> Result<Vec<Concern>> {
    let (git_dir, workspace) = (&job.repo.git_dir, job.require_workspace()?);
    let mut concerns = Vec::new();
    for entry in git.left_in_stash(git_dir, workspace, job.created).await? {
        concerns.push(Concern::new(
            ConcernKind::Stash,
            entry.commit.short(),
            "is work that it left in the stash, and would not land",
        ));
    }
    for entry in
        git.taken_from_stash(git_dir, workspace, job.created, (&version.base, &version.commit)).await?
    {
        let id = entry.commit.short();
        let message = format!(
            "was stashed on {}, and its changes would land as the job's; `git stash store {id}` puts it back in the stash",
            entry.branch().map(|branch| branch.0).unwrap_or_default()
        );
        concerns.push(Concern::new(ConcernKind::Stash, id, message));
    }
    Ok(concerns)
}
