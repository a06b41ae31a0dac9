//! `mission launch`.

use clap::{Args, ValueHint};

use super::{
    input::{PROMPT_LIMIT, budget, choice},
    outcome::Outcome,
    session::{Session, persist},
    view,
};
use crate::proto::{Budget, LaunchRequest, land_as, mode, on_idle, placement, relationship};

/// Start an agent in its own worktree and tmux pane
#[derive(Args)]
#[command(after_help = "Examples:
  mission launch fix-login 'Fix the redirect after login'
  mission launch api --prompt-file api.md --agent codex --touch 'src/api/**'
  mission launch --issue 12 --follow                   # from an issue to a pull request
  mission launch fmt 'cargo fmt' --agent shell --land  # a script, merged once the tests pass")]
pub struct Launch {
    /// A name that no other job in this repository has, of up to 100 characters
    #[arg(required_unless_present_any = ["issue", "pr"])]
    name: Option<String>,
    /// The task. Without one, an interactive agent opens idle
    prompt: Option<String>,
    /// Read the prompt from a file, or from stdin with -
    #[arg(long, value_name = "FILE", conflicts_with = "prompt", value_hint = ValueHint::FilePath)]
    prompt_file: Option<String>,
    /// Take the task from this issue, which the job's pull request will close. NAME may be left out
    #[arg(long, value_name = "N")]
    issue: Option<u32>,
    /// Start on the branch of this open pull request, and land there. NAME may be left out
    #[arg(long, value_name = "N", conflicts_with_all = ["base", "branch"])]
    pr: Option<u32>,
    /// claude, codex, opencode, gemini, shell, or one from your config
    #[arg(long)]
    agent: Option<String>,
    /// The model for the agent to use
    #[arg(long)]
    model: Option<String>,
    /// Where the job starts, and the branch that it merges into. Default: what is checked out
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The job's branch, in place of mc/NAME. An existing one is adopted and never deleted
    #[arg(long)]
    branch: Option<String>,
    /// A tmux session of its own, or a window in yours
    #[arg(long, value_parser = choice(placement::Enum::as_str_name))]
    placement: Option<i32>,
    /// One of Oh-My-OpenCode's ways to start
    #[arg(long, value_parser = choice(mode::Enum::as_str_name))]
    mode: Option<i32>,
    /// With --mode plan: the file in the checkout to work from
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    plan_file: Option<String>,
    /// Copy this path, from the checkout's root, into the worktree. It is never committed
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    copy: Vec<String>,
    /// Link this folder, from the checkout's root, into the worktree. It is never committed
    #[arg(long, value_name = "PATH", value_hint = ValueHint::DirPath)]
    symlink: Vec<String>,
    /// Run this set-up command in the pane before the agent
    #[arg(long, value_name = "COMMAND")]
    run: Vec<String>,
    /// Keep the job's changes within these globs
    #[arg(long, value_name = "GLOB")]
    touch: Vec<String>,
    /// Use the agent's no-confirmation flags
    #[arg(long)]
    auto: bool,
    /// No prompts, but inside the agent's own sandbox. For claude and codex
    #[arg(long)]
    sandbox: bool,
    /// Agents that take the job over after a long usage limit, or when its repair rounds run out
    #[arg(long, value_name = "AGENT", value_delimiter = ',')]
    fallback: Vec<String>,
    /// Interrupt the agent at any of these caps, such as tokens=500000,cost=5,time=2h
    #[arg(long, value_name = "CAPS", value_parser = budget)]
    budget: Option<Budget>,
    /// Put the worktree here
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    path: Option<String>,
    /// Fetch origin first, and start from the base's upstream where that is ahead
    #[arg(long)]
    fetch: bool,
    /// A note to show beside the job
    #[arg(long)]
    label: Option<String>,
    /// What the job is to the job that launches it
    #[arg(long, value_parser = choice(relationship::Enum::as_str_name))]
    relationship: Option<i32>,
    /// Queue the job for the merge train when it completes
    #[arg(long)]
    land: bool,
    /// Where it lands: on the local target, or in a pull request. Default: the landAs setting
    #[arg(long, value_name = "WHERE", value_parser = choice(land_as::Enum::as_str_name))]
    land_as: Option<i32>,
    /// Land it as a pull request when it completes, and hand that one's feedback back to the agent
    #[arg(long)]
    follow: bool,
    /// Hand a failure back to the agent, up to N times
    #[arg(long, value_name = "N")]
    repair: Option<u32>,
    /// What follows a turn that ends without a report
    #[arg(long, value_parser = choice(on_idle::Enum::as_str_name))]
    on_idle: Option<i32>,
    /// With --on-idle complete: how long the agent must have been idle, such as 90s
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    idle_threshold: Option<std::time::Duration>,
    /// Repeating an id returns the job that it first created
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
}

impl Launch {
    pub async fn run(self, session: &Session) -> Outcome {
        let prompt = match &self.prompt_file {
            Some(file) => session.read(file, PROMPT_LIMIT).await?,
            None => self.prompt.unwrap_or_default(),
        };
        let absolute = |path: Option<String>| path.map(|path| session.absolute(&path)).unwrap_or_default();
        let request = LaunchRequest {
            dir: session.dir(),
            caller: session.client.caller(),
            name: self.name.unwrap_or_default(),
            issue: self.issue,
            pull_request: self.pr,
            land_as: self.land_as.unwrap_or_default(),
            follow: self.follow,
            prompt,
            agent: self.agent.unwrap_or_default(),
            model: self.model.unwrap_or_default(),
            base: self.base.unwrap_or_default(),
            branch: self.branch.unwrap_or_default(),
            placement: self.placement.unwrap_or_default(),
            mode: self.mode.unwrap_or_default(),
            plan_file: absolute(self.plan_file),
            copy_files: self.copy,
            symlink_dirs: self.symlink,
            commands: self.run,
            touch_set: self.touch,
            auto: self.auto,
            sandbox: self.sandbox,
            fallback: self.fallback,
            budget: self.budget,
            path: absolute(self.path),
            fetch: self.fetch,
            label: self.label.unwrap_or_default(),
            relationship: self.relationship.unwrap_or_default(),
            request_id: self.request_id.unwrap_or_else(crate::client::request_id),
            land: self.land,
            repair: self.repair,
            on_idle: self.on_idle.unwrap_or_default(),
            idle_threshold: self.idle_threshold.map(Into::into),
        };
        let reply = persist!(session, jobs.launch(request.clone()))?;
        session.show(&reply, |reply| reply.job.iter().map(view::job::launched).collect())
    }
}
