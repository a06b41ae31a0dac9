//! The pull requests that a `land` sends its jobs to. They are chosen for all jobs before anything is changed.

use crate::{
    engine::{
        Engine,
        landing::request::Order,
        pull_request::propose::{Route, choose_route},
    },
    git::Git,
    model::{Env, LandAs, Result, refuse},
};

/// For each order, the pull request that it is bound for. `None` for one that lands here.
pub(super) async fn choose_routes(
    engine: &Engine,
    env: &Env,
    orders: &[Order],
    is_one_pull_request: bool,
) -> Result<Vec<Option<Route>>> {
    let mut routes: Vec<Option<Route>> = Vec::new();
    for group in orders.chunks(if is_one_pull_request { orders.len() } else { 1 }) {
        let first = &group[0];
        let mut route = None;
        if first.request.land_as == LandAs::Pr {
            if group
                .iter()
                .any(|order| order.job.repo.git_dir != first.job.repo.git_dir || order.target != first.target)
            {
                refuse!(BadRequest, "the jobs of one pull request need the same repository and target");
            }
            let jobs: Vec<_> = group.iter().map(|order| order.job.clone()).collect();
            let chosen = routes.iter().flatten().map(|route| route.proposal.branch.clone()).collect();
            route = Some(
                choose_route(engine, &Git::of(&first.job.repo, env), &jobs, &first.target, chosen).await?,
            );
        }
        routes.extend(std::iter::repeat_n(route, group.len()));
    }
    Ok(routes)
}
