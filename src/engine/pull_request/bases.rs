//! Checks what a pull request would carry beside the work that it is for.

use crate::{
    engine::Engine,
    forge::Forge,
    git::{Git, remote::Remotes},
    model::{Branch, CommitId, OwnWork, Reason, Repo, Result, refuse, text},
};

/// A push takes a commit's whole history along. So this refuses work that builds on commits which its target
/// has dropped, or that the person has not pushed.
pub(in crate::engine) async fn check_bases(
    engine: &Engine,
    git: &Git,
    remotes: &Remotes,
    repo: &Repo,
    work: &OwnWork,
    target: Option<&Branch>,
) -> Result<()> {
    let Some(target) = target else { return Ok(()) };
    let base = Forge::base(remotes, target)?;
    let fetched = {
        let _remote = engine.locks.remote(repo).await;
        git.fetch_branch(&base).await
    };
    // One may be able to push to a remote and not to fetch from it. Then the last fetch must do.
    let remote = match fetched {
        Ok(None) => {
            let error = Reason::NoTarget
                .because(format!("{} has no branch {target} for a pull request to go to", base.remote));
            return Err(error.hint(format!(
                "push it first: `git push {} {}`",
                base.remote,
                text::shell_word(target)
            )));
        }
        Ok(tip) => tip,
        Err(error) if error.is_passing => return Err(error),
        Err(_) => git.resolve(&base.tracking_ref()).await?,
    };
    if let Some(remote) = &remote
        && engine.repositories.merges_plainly(repo, work, remote).await?
    {
        return Ok(());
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
    let Some(remote) = remote else { return Ok(()) };
    match unpushed(git, &work.bases, &remote, &base.to_string()).await? {
        Some(carried) => Err(Reason::WrongState.because(carried).hint(format!("push {target} first"))),
        None => Ok(()),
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
    Ok((!ids.is_empty()).then(|| {
        format!("a pull request would publish {count} of yours that {name} lacks: {}", text::list(&ids))
    }))
}

/// The branch's upstream as it was last fetched, if that is ahead of `tip`. Otherwise `tip`.
pub(in crate::engine) async fn or_upstream(git: &Git, tip: CommitId, branch: &Branch) -> Result<CommitId> {
    match git.upstream_of(branch).await? {
        Some((_, upstream)) if upstream != tip && git.is_ancestor(&tip, &upstream).await? => Ok(upstream),
        _ => Ok(tip),
    }
}

/// Says so if work that starts from `start` lacks commits of the branch's upstream, as that was last fetched.
pub(in crate::engine) async fn lag(git: &Git, start: &CommitId, branch: &Branch) -> Result<Option<String>> {
    let Some((name, upstream)) = git.upstream_of(branch).await?.filter(|(_, upstream)| upstream != start)
    else {
        return Ok(None);
    };
    let lacking = git.commits_after(std::slice::from_ref(start), &upstream).await?.len();
    let commits = text::count(lacking, "commit");
    Ok((lacking > 0).then(|| format!("{branch} is {commits} behind {name}, and the work starts without that; `git pull` first to have it")))
}
