//! Opens the pull request for a branch that has been pushed. `pr`, the train's pushes and a plan's finish all end here.

use crate::model::{Scope, TestRun};
use crate::{
    engine::Engine,
    forge,
    forge::{NewPullRequest, TEMPLATES},
    git::Git,
    model::{
        Branch, CommitId, Job, Recipe, RemoteBranch, Repo, Result, text, train::Verdict,
        view::proposal::tests_section,
    },
};

pub(super) struct Description {
    pub title: String,
    pub body: String,
    pub draft: bool,
}

/// Returns its URL. `may_exist` says that an earlier try may have opened it, unknown to us.
/// The secrets of the `jobs` are left out of its text.
pub(super) async fn open_on_forge(
    engine: &Engine,
    git: &Git,
    jobs: &[&Job],
    head: &RemoteBranch,
    base: Option<&Branch>,
    may_exist: bool,
    description: Description,
) -> Result<String> {
    let forge = forge::of(git);
    let remotes = git.remotes().await?;
    if may_exist && let Some(url) = forge.find(&remotes, head).await? {
        return Ok(url);
    }
    let Description { mut title, mut body, draft } = description;
    for job in jobs {
        let secrets = engine.environments.secrets(job).await?;
        (title, body) = (secrets.redact(&title), secrets.redact(&body));
    }
    forge.create(&remotes, &NewPullRequest { head, base, title: &title, body: &body, draft }).await
}

/// Says which checks the commit's tree has passed.
pub(super) async fn tests_passed(
    engine: &Engine,
    git: &Git,
    repo: &Repo,
    recipe: &Recipe,
    commit: &CommitId,
) -> Result<String> {
    let tree = git.tree_in(&repo.git_dir, commit).await?;
    let runs = engine.state.runs_on(&repo.git_dir, &tree, recipe.fingerprint()).await?;
    let is_pass = |run: &&TestRun| run.scope == Scope::Whole && run.result.verdict() == Some(Verdict::Green);
    Ok(tests_section(recipe, commit, runs.iter().rfind(is_pass)))
}

pub(super) async fn with_template(git: &Git, commit: &CommitId, body: String) -> Result<String> {
    let template = git.read_first(commit, &TEMPLATES).await?;
    Ok(text::paragraphs([body, template.unwrap_or_default()]))
}
