//! Starting a job.

use std::path::Path;

use super::parameters;
use crate::{
    client::{Client, persist},
    mcp::{
        describe::Lines,
        tool::{ToolResult, bad_request, duration, reply},
    },
    proto::{LaunchRequest, Toolchain, mode, on_idle, placement, relationship},
};

/// The largest of the daemon's limits on a text, which is that on a plan.
const MAX_FILE: u64 = 16 << 20;

parameters! {
    /// Start one coding agent on a task, in a new git worktree, branch and tmux pane, and return at once.
    /// Call it once for each independent task, then mc_wait. It is queued while there is no room. For many tasks that
    /// depend on each other, use mc_plan. The job starts from the last commit, without uncommitted changes unless you ask.
    #[schemars(extend("required" = ["name"]))]
    pub struct LaunchTool {
        /// A short name, unique in the repository. The branch is mc/NAME.
        name: String,
        /// The whole task: what to change, where, and how to check it. The agent sees none of your
        /// conversation. For the agent `shell`, a script.
        prompt: String,
        /// A file that holds the prompt, in place of `prompt`.
        prompt_file: Option<String>,
        /// Take the task from the GitHub issue with this number. `prompt` is added to it.
        issue: Option<u32>,
        /// Start on the branch of the open pull request with this number, and land there.
        pull_request: Option<u32>,
        /// claude, codex, opencode, gemini, shell or a configured agent. Default: the configured one, or yours.
        agent: String,
        /// The agent's model. Default: the configured one, or yours.
        model: String,
        /// The branch or commit to start from and merge into. Default: what is checked out.
        base: String,
        /// Names of jobs that must have landed before it starts.
        after: Vec<String>,
        /// The job's branch, in place of mc/NAME. An existing one is adopted.
        branch: String,
        /// A tmux session of its own (default), or a window in the current one.
        #[schemars(with = "String", extend("enum" = ["session", "window"]))]
        placement: placement::Enum,
        /// Oh-My-OpenCode only: start with /start-work (plan), /ralph-loop or /ulw-loop. Default vanilla.
        #[schemars(with = "String", extend("enum" = ["vanilla", "plan", "ralph", "ulw"]))]
        mode: mode::Enum,
        /// With mode `plan`: the file in the checkout to work from.
        plan_file: String,
        /// Untracked files to copy into the worktree, such as .env. They are never committed.
        copy_files: Vec<String>,
        /// Folders to link into the worktree, such as node_modules.
        symlink_dirs: Vec<String>,
        /// Shell commands to run in the worktree before the agent starts.
        commands: Vec<String>,
        /// Globs from the repository's root that the job's changes must stay within. `!` excludes.
        touch_set: Vec<String>,
        /// Let the agent act without permission prompts. Only if the user asked for that.
        auto: bool,
        /// No prompts, but inside the agent's own sandbox. For claude and codex.
        sandbox: bool,
        /// Agents that take the job over after a long usage limit, or when its repair rounds run out.
        fallback: Vec<String>,
        /// Caps at which the agent is interrupted.
        budget: Option<Budget>,
        /// Copy the checkout's uncommitted changes into the job.
        with_changes: bool,
        /// The folder that the agent starts in, from the repository's root.
        workdir: String,
        /// Where to put the worktree. Default: mission's own folder.
        path: Option<String>,
        /// Fetch origin first, and start from the base's upstream if that is ahead.
        fetch: bool,
        /// A note shown beside the job.
        label: String,
        /// How it relates to you, if you are a job yourself.
        #[schemars(with = "String", extend("enum" = ["subagent", "fork"]))]
        relationship: relationship::Enum,
        /// Test and merge the job as soon as it completes, with no review.
        land: bool,
        /// Land it as a pull request when it completes, and hand that one's feedback back to the agent.
        follow: bool,
        /// How many times a conflict or a red test goes back to the agent by itself.
        repair: Option<u32>,
        /// After a turn with no report: call a person, remind the agent, or count the job as complete.
        #[schemars(with = "String", extend("enum" = ["ask", "nudge", "complete"]))]
        on_idle: on_idle::Enum,
        /// With `onIdle: complete`: how long the agent must have been idle, such as 90s.
        idle_threshold: Option<String>,
    }

    struct Budget {
        /// Input and output tokens.
        tokens: Option<u64>,
        /// US dollars.
        cost: Option<f64>,
        /// Working time, such as 2h.
        time: Option<String>,
    }
}

impl Budget {
    fn into_message(self) -> Result<crate::proto::Budget, tonic::Status> {
        let time = duration("budget.time", self.time.as_deref())?;
        Ok(crate::proto::Budget { tokens: self.tokens, cost: self.cost, time })
    }
}

pub async fn launch(client: Client, args: LaunchTool) -> ToolResult {
    let prompt =
        inline_or_file(&client, args.prompt, args.prompt_file.as_deref(), "`prompt` or `promptFile`");
    let path = args.path.filter(|path| !path.is_empty()).map(|path| absolute(&client, &path));
    let idle_threshold = duration("idleThreshold", args.idle_threshold.as_deref())?;
    let request = LaunchRequest {
        name: args.name,
        prompt: prompt.await?,
        agent: args.agent,
        model: args.model,
        base: args.base,
        branch: args.branch,
        placement: args.placement.into(),
        mode: args.mode.into(),
        plan_file: args.plan_file,
        copy_files: args.copy_files,
        symlink_dirs: args.symlink_dirs,
        commands: args.commands,
        touch_set: args.touch_set,
        auto: args.auto,
        sandbox: args.sandbox,
        fallback: args.fallback,
        budget: args.budget.map(Budget::into_message).transpose()?,
        path: path.unwrap_or_default(),
        fetch: args.fetch,
        with_changes: args.with_changes,
        workdir: args.workdir,
        label: args.label,
        relationship: args.relationship.into(),
        request_id: crate::client::request_id(),
        land: args.land,
        after: args.after,
        follow: args.follow,
        issue: args.issue,
        pull_request: args.pull_request,
        repair: args.repair,
        on_idle: args.on_idle.into(),
        idle_threshold,
        ..client.request()
    };
    let launched = persist!(client, jobs.launch(request))?;
    let job = launched.job.clone().unwrap_or_default();
    let done = match job.is_in_backlog() {
        true => format!("Queued {}: {}", job.name, job.status_reason),
        false => format!("Launched {}", job.name),
    };
    let text = Lines::new(format!("{done}. mc_wait returns when it finishes or needs you."))
        .field("ID", job.id)
        .field("Agent", format!("{} {}", job.agent, job.model))
        .field("Branch", job.branch)
        .field("Worktree", job.worktree)
        .field("tmux target", job.tmux_target)
        .section("Toolchains", job.toolchains.iter().map(Toolchain::describe))
        .section("Warnings", job.warnings)
        .section("Notes", launched.notes.iter().cloned());
    reply(text, &launched)
}

pub fn absolute(client: &Client, path: &str) -> String {
    Path::new(&client.dir).join(path).to_string_lossy().into_owned()
}

/// Text that is given either in the call or in a file. `choice` names the two parameters.
pub async fn inline_or_file(
    client: &Client,
    inline: String,
    file: Option<&str>,
    choice: &str,
) -> Result<String, tonic::Status> {
    let Some(path) = file.filter(|file| !file.is_empty()).map(|file| absolute(client, file)) else {
        return Ok(inline);
    };
    if !inline.is_empty() {
        return Err(bad_request(format!("give {choice}, not both")));
    }
    let unreadable = |error| bad_request(format!("cannot read {path}: {error}"));
    // A pipe or a device might never end, and /dev/stdin is the protocol's own stream.
    let facts = tokio::fs::metadata(&path).await.map_err(unreadable)?;
    if !facts.is_file() || facts.len() > MAX_FILE {
        return Err(bad_request(format!("{path} is not a plain file of up to 16 MiB")));
    }
    tokio::fs::read_to_string(&path).await.map_err(unreadable)
}
