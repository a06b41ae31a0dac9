//! Checks what a pull request would carry beside the work that it is for.

use crate::{
    engine::Engine,
    forge::Forge,
    git::{Git, remote::Remotes},
    model::{Branch, CommitId, OwnWork, Repo, Result, refuse, text},
};

/// A push takes a commit's whole history along. So this refuses work that builds on commits which its target
/// has dropped, and returns a warning if it builds on some that the remote lacks.
pub(in crate::engine) async fn check_bases(
    engine: &Engine,
    git: &Git,
    remotes: &Remotes,
    repo: &Repo,
    work: &OwnWork,
    target: Option<&Branch>,
) -> Result<Option<String>> {
    let Some(target) = target else { return Ok(None) };
    let base = Forge::base(remotes, target)?;
    let fetched = {
        let _remote = engine.locks.remote(repo).await;
        git.fetch_branch(&base).await
    };
    // One may be able to push to a remote and not to fetch from it. Then the last fetch must do.
    let remote = match fetched {
        Ok(tip) => tip,
        Err(_) => git.resolve(&base.tracking_ref()).await?,
    };
    if let Some(remote) = &remote
        && engine.repositories.merges_plainly(repo, work, remote).await?
    {
        return Ok(None);
    }
    let local = git.tip(target).await?.map(|tip| tip.commit);
    let is_held_here = match &local {
        Some(local) => engine.repositories.merges_plainly(repo, work, local).await?,
        None => remote.is_none(),
    };
    if !is_held_here {
        refuse!(
            WrongState,
            "it builds on commits that {target} does not hold, and a pull request would carry them"
        );
    }
    match remote {
        Some(remote) => unpushed(git, &work.bases, &remote, &base.to_string()).await,
        None => Ok(None),
    }
}

/// Says so if a pull request from on top of `bases` carries commits that `remote`, the tip of `name`, lacks.
pub(in crate::engine) async fn unpushed(
    git: &Git,
    bases: &[CommitId],
    remote: &CommitId,
    name: &str,
) -> Result<Option<String>> {
    let mut commits = Vec::new();
    for base in bases {
        commits.extend(git.commits_after(std::slice::from_ref(remote), base).await?);
    }
    let ids: Vec<_> = commits.iter().map(CommitId::short).collect();
    let count = text::count(ids.len(), "commit");
    Ok((!ids.is_empty())
        .then(|| format!("the pull request also carries {count} that {name} lacks: {}", text::list(&ids))))
}
