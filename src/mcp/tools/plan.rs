//! Plans. A plan given in the call goes to the daemon as JSON, and is checked like any plan file.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    launch::{absolute, inline_or_file},
    parameters,
    wait::{Timeout, in_time},
};
use crate::{
    client::{Client, once, persist},
    mcp::{
        describe::{self, Lines},
        tool::{ToolResult, reply},
    },
    proto::{ApprovePlanRequest, PlanFileRequest, PlanReply, PlanRequest, checkpoint_kind},
};

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PlanAction {
    #[default]
    Run,
    Check,
    Update,
    Sync,
}

/// Run several jobs with dependencies as one plan. A job starts once those that it depends on have merged,
/// and each is tested and merged into the plan's own branch, which ends as one pull request or as `finish`
/// says. For independent tasks that you want to review one by one, use mc_launch. Any other key of a plan
/// file works here too.
#[derive(Deserialize, JsonSchema)]
pub struct Plan {
    /// run (default). check: validate, and create nothing. update: add jobs to the live plan `name`, or change
    /// those not yet started. sync: merge the base branch into the live plan `name`.
    #[serde(default)]
    action: PlanAction,
    /// A plan file, YAML or JSON, in place of `name`, `jobs` and the settings.
    file: Option<String>,
    /// Let the agents act without permission prompts. Only if the user asked for that.
    #[serde(default)]
    auto: bool,
    /// Block until the plan has ended or needs a decision.
    #[serde(default)]
    wait: bool,
    /// The longest wait, such as 90s. Default 10m.
    #[serde(default)]
    timeout: Timeout,
    #[serde(flatten)]
    inline: Inline,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Inline {
    /// The plan's name, and the title of its pull request.
    name: Option<String>,
    /// The jobs.
    jobs: Option<Vec<PlanJob>>,
    /// autopilot (default) runs by itself. copilot waits for approval to start. supervisor waits for approval
    /// before each merge and before the pull request.
    #[schemars(extend("enum" = ["autopilot", "copilot", "supervisor"]))]
    mode: Option<String>,
    /// At the end: push and open a pull request, merge into the base branch, or leave the plan's branch.
    /// Default: pr if there is an origin and gh, otherwise branch.
    #[schemars(extend("enum" = ["pr", "merge", "branch"]))]
    finish: Option<String>,
    /// Default: the branch that is checked out.
    base_branch: Option<String>,
    /// The shell command that must pass before a job merges. Default: configured or detected.
    test_command: Option<String>,
    /// Jobs that run at once. Default 3.
    max_parallel: Option<u32>,
    /// How many times a job's failure goes back to its agent by itself. Default 0.
    repair: Option<u32>,
    /// The agent for jobs that name none. Default: the configured one, or yours.
    agent: Option<String>,
    #[serde(flatten)]
    other: JsonObject,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PlanJob {
    /// A short name, unique in the repository.
    name: String,
    /// The whole task. The agent sees none of your conversation.
    prompt: Option<String>,
    /// Jobs that must have merged before this one starts.
    depends_on: Option<Vec<String>>,
    /// Globs from the repository's root that its changes must stay within. `!` excludes.
    touch_set: Option<Vec<String>>,
    /// Higher starts first.
    priority: Option<i32>,
    /// claude, codex, opencode, gemini, shell or a configured agent.
    agent: Option<String>,
    /// The agent's model.
    model: Option<String>,
    #[serde(flatten)]
    other: JsonObject,
}

parameters! {
    /// Show a plan: its state, its jobs, and each open checkpoint with its evidence. With `wait`, block until
    /// it has ended or needs a decision.
    pub struct Status {
        /// The plan's name or id. Needed only if there are several.
        plan: String,
        /// Block until the plan has ended or needs a decision.
        wait: bool,
        /// The longest wait, such as 90s. Default 10m.
        timeout: Timeout,
    }

    /// Decide what a plan waits for. On its own it starts a pending plan, clears pre_merge or pre_pr, accepts a
    /// touch set violation, or tries again after a fault that is no job's. For a failed job give one of retry,
    /// relaunch, repair and skip. It never overrides a conflict or a red test.
    pub struct Approve {
        /// The plan's name or id. Needed only if there are several.
        plan: String,
        /// Only checkpoints of this kind.
        #[schemars(with = "String", extend("enum" = ["pre_merge", "on_error", "pre_pr"]))]
        checkpoint: checkpoint_kind::Enum,
        /// Only this job's checkpoint.
        job: String,
        /// A job to check again, after its worktree was fixed by hand.
        retry: String,
        /// A job whose agent should undo its touch set violation.
        relaunch: String,
        /// A job whose agent should mend its failure, of any kind. It gets the evidence.
        repair: String,
        /// A job to drop, with all that depend on it.
        skip: String,
        /// Approve only if the work is still this commit.
        commit: String,
        /// Advice for the agent, with relaunch or repair.
        message: String,
    }

    /// Cancel a whole plan: stop its agents and move its branch to the trash. Worktrees stay until mc_cleanup.
    /// To drop one job, use mc_plan_approve with `skip`.
    pub struct Cancel {
        /// The plan's name or id. Needed only if there are several.
        plan: String,
    }
}

pub async fn plan(client: Client, args: Plan) -> ToolResult {
    let inline =
        if args.inline == Inline::default() { String::new() } else { json!(args.inline).to_string() };
    let file = args.file.as_deref().filter(|file| !file.is_empty());
    let request = PlanFileRequest {
        source: inline_or_file(&client, inline, file, "`file` or the plan's own keys").await?,
        path: file.map(|file| absolute(&client, file)).unwrap_or_default(),
        auto: args.auto,
        request_id: crate::client::request_id(),
        ..client.request()
    };
    let done = match args.action {
        PlanAction::Check => {
            let checked = persist!(client, plans.check_plan(request))?;
            return show("The plan is valid. Nothing was created.", checked);
        }
        PlanAction::Run => persist!(client, plans.run_plan(request))?,
        PlanAction::Update => once!(client, plans.update_plan(request))?,
        PlanAction::Sync => {
            let request = PlanRequest { plan: args.inline.name.unwrap_or_default(), ..client.request() };
            once!(client, plans.sync_plan(request))?
        }
    };
    if args.wait { await_plan(&client, done, args.timeout).await } else { show("", done) }
}

pub async fn status(client: Client, args: Status) -> ToolResult {
    let now = get(&client, args.plan).await?;
    if args.wait { await_plan(&client, now, args.timeout).await } else { show("", now) }
}

pub async fn approve(client: Client, args: Approve) -> ToolResult {
    let Approve { plan, checkpoint, job, retry, relaunch, repair, skip, message, commit } = args;
    let checkpoint = checkpoint.into();
    let request = ApprovePlanRequest {
        plan,
        checkpoint,
        job,
        retry,
        relaunch,
        repair,
        skip,
        message,
        commit,
        ..client.request()
    };
    show("", once!(client, plans.approve_plan(request))?)
}

pub async fn cancel(client: Client, args: Cancel) -> ToolResult {
    let request = PlanRequest { plan: args.plan, ..client.request() };
    show("", once!(client, plans.cancel_plan(request))?)
}

async fn get(client: &Client, plan: String) -> Result<PlanReply, tonic::Status> {
    persist!(client, plans.get_plan(PlanRequest { plan, ..client.request() }))
}

/// Waits for the plan in `first`, if there is one. That reply's warnings are kept.
async fn await_plan(client: &Client, first: PlanReply, timeout: Timeout) -> ToolResult {
    let Some(plan) = first.plan.as_ref().map(|plan| plan.id.clone()) else { return show("", first) };
    let (headline, now) = match in_time(client.wait_plan(&plan, Some(timeout.0)).await)? {
        Some(ended) => ("", ended),
        None => {
            ("Time ran out, and the plan goes on. Call mc_plan_status with `wait`.", get(client, plan).await?)
        }
    };
    show(headline, PlanReply { warnings: first.warnings, ..now })
}

fn show(headline: &str, done: PlanReply) -> ToolResult {
    let text = Lines::new(headline)
        .line(&done.message)
        .line(done.plan.as_ref().map_or(Lines::new("No active plan."), describe::plan))
        .section("Warnings", done.warnings.iter().cloned());
    reply(text, &done)
}
