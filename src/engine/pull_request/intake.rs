//! Work that comes in from the forge: a launch from an issue, or onto a pull request.

use super::propose::{fetch_base, fetch_head};
use crate::{
    engine::{
        Engine,
        job::{
            create::{JobFactory, free_name},
            launch_options::LaunchOptions,
        },
    },
    forge,
    forge::Described,
    git::Git,
    model::{CommitId, Result, name::slug_of_words, refuse},
};

/// The pull request that a job starts on.
pub struct StartingPoint {
    pub pull_request: Described,
    pub head: CommitId,
}

/// Fills in what the launch has left to its issue or pull request: its name, task, base and branch.
pub async fn take_in(
    engine: &Engine,
    factory: &mut JobFactory,
    launch: &mut LaunchOptions,
) -> Result<Option<StartingPoint>> {
    let git = Git::of(&factory.repo, &factory.env);
    let mut name = None;
    if let Some(number) = launch.job.issue {
        factory.agent(launch.job.agent.as_deref())?.require_reader()?;
        let issue = forge::of(&git).issue(number).await?;
        let task = issue.task(&factory.config.pull_requests().trust);
        launch.job.prompt =
            Some([task].into_iter().chain(launch.job.prompt.take()).collect::<Vec<_>>().join("\n\n"));
        name = Some(issue.job_name());
    }
    let mut start = None;
    if let Some(number) = launch.pull_request {
        if launch.base.is_some() || launch.branch.is_some() {
            refuse!(BadRequest, "a pull request has its own base and branch");
        }
        let point = fetch(engine, &git, factory, number).await?;
        name = name.or(Some(slug_of_words(&format!("pr {number} {}", point.pull_request.title))));
        launch.base = Some(point.head.to_string());
        launch.branch = own_branch(&git, factory, &point).await?;
        start = Some(point);
    }
    if let (None, Some(name)) = (&launch.job.name, name) {
        launch.job.name = Some(free_name(&engine.state.world(), &factory.repo, &name));
    }
    Ok(start)
}

async fn fetch(engine: &Engine, git: &Git, factory: &JobFactory, number: u32) -> Result<StartingPoint> {
    let pull_request = forge::of(git).describe(&git.remotes().await?, &number.to_string()).await?;
    // They are a stranger's words, and are about to be git's arguments.
    for named in [&pull_request.head, &pull_request.base] {
        git.branch_name(&named.branch).await?;
    }
    let _remote = engine.locks.remote(&factory.repo).await;
    fetch_base(git, &pull_request.base).await?;
    git.track_if_remote(&pull_request.base.branch).await?;
    let head = fetch_head(git, &pull_request.head).await?;
    Ok(StartingPoint { pull_request, head })
}

/// The pull request's own name for its branch, unless a branch here has that name and is in use or elsewhere.
async fn own_branch(git: &Git, factory: &JobFactory, point: &StartingPoint) -> Result<Option<String>> {
    let branch = &point.pull_request.head.branch;
    let is_usable = match git.tip(branch).await? {
        Some(tip) => tip.commit == point.head && !git.is_in_use(&factory.repo.git_dir, branch).await?,
        None => true,
    };
    Ok((is_usable && *branch != point.pull_request.base.branch).then(|| branch.to_string()))
}
