//! Starting a job: `new` and `launch`.

use std::{
    io::{self, IsTerminal},
    process::Command,
};

use clap::{Args, ValueHint};

use super::{
    input::{PROMPT_LIMIT, budget, choice},
    outcome::{CliResult, Failure},
    output,
    session::Session,
    view,
};
use crate::{
    client::persist,
    model::text,
    proto::{Budget, LaunchRequest, land_as, mode, on_idle, placement, relationship},
    system::editor::{self, Draft},
};

const FORGE: &str = "Issues and pull requests";
const UNATTENDED: &str = "While you are away";
const WORKTREE: &str = "Worktree and pane";
const OTHER: &str = "Other options";

/// A name of this many words was most likely meant as a prompt.
const WORDS_OF_A_PROMPT: usize = 3;

/// Start an agent on a task, in its own worktree and tmux pane
#[derive(Args)]
#[command(after_help = "Examples:
  mission new 'Fix the redirect after login'  # the job is named fix-redirect-after-login
  mission new                                 # write the task in your editor
  mission new 'Finish this refactoring' --with-changes --agent codex")]
pub struct New {
    /// The task, or - to read it from stdin. Without one, your editor opens
    prompt: Vec<String>,
    /// The job's name. Default: a free one, from the prompt's first words
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    options: LaunchOptions,
}

pub async fn new(args: New, session: &Session) -> CliResult {
    let New { prompt, name, options } = args;
    let has_other_task = options.prompt_file.is_some() || options.issue.is_some() || options.pr.is_some();
    let start_with = async |prompt| {
        let request = options.request(session, prompt).await?;
        start(session, LaunchRequest { name: name.unwrap_or_default(), derive_name: true, ..request }).await
    };
    if !prompt.is_empty() || has_other_task {
        return start_with(session.text_or_stdin(prompt.join(" ")).await?).await;
    }
    let draft = write_in_editor()?;
    let outcome = match session.read(&draft.path(), PROMPT_LIMIT).await {
        Ok(prompt) if prompt.trim().is_empty() => {
            return Err(Failure::new("the prompt is empty, so no job was started"));
        }
        Ok(prompt) => start_with(prompt).await,
        Err(error) => Err(error.into()),
    };
    if outcome.is_err() {
        let kept = text::shell_word(&draft.keep()?.to_string_lossy());
        output::note(&format!("your prompt is kept; `mission new --prompt-file {kept}` uses it"));
    }
    outcome
}

fn write_in_editor() -> CliResult<Draft> {
    if editor::chosen().is_none() && !io::stdin().is_terminal() {
        return Err(Failure::usage(
            "there is no prompt, and no $EDITOR\nhint: give the prompt, or - to read stdin",
        ));
    }
    let draft = Draft::new("")?;
    let argv = editor::command(&draft.path());
    let status = Command::new(&argv[0]).args(&argv[1..]).status()?;
    if !status.success() {
        return Err(Failure::new(format!("your editor ended with {status}, so no job was started")));
    }
    Ok(draft)
}

/// Start an agent under a name that you choose, as a script would
#[derive(Args)]
#[command(after_help = "Examples:
  mission launch fix-login 'Fix the redirect after login'
  mission launch api --prompt-file api.md --agent codex --touch 'src/api/**'
  mission launch --issue 12 --follow                   # from an issue to a pull request
  mission launch fmt 'cargo fmt' --agent shell --land  # a script, merged once the tests pass")]
pub struct LaunchArgs {
    /// A name that no other job in this repository has, of up to 100 characters. --issue and --pr bring their own
    #[arg(required_unless_present_any = ["issue", "pr"])]
    name: Option<String>,
    /// The task. Without one, an interactive agent opens idle
    prompt: Option<String>,
    #[command(flatten)]
    options: LaunchOptions,
}

pub async fn launch(args: LaunchArgs, session: &Session) -> CliResult {
    let name = args.name.unwrap_or_default();
    let request = args.options.request(session, args.prompt.unwrap_or_default()).await?;
    let has_task = !request.prompt.is_empty() || request.issue.is_some();
    if !has_task && name.split_whitespace().count() >= WORDS_OF_A_PROMPT {
        output::note("that is the job's name, and it has no prompt; `mission new PROMPT` needs no name");
    }
    start(session, LaunchRequest { name, ..request }).await
}

async fn start(session: &Session, request: LaunchRequest) -> CliResult {
    let reply = persist!(session, jobs.launch(request))?;
    let exit = session.show(&reply, |reply| reply.job.iter().map(view::job::launched).collect());
    if !session.json {
        reply.notes.iter().for_each(|note| output::note(note));
    }
    exit
}

#[derive(Args)]
struct LaunchOptions {
    /// claude, codex, opencode, gemini, shell, or one from your config
    #[arg(long)]
    agent: Option<String>,
    /// The model for the agent to use
    #[arg(long)]
    model: Option<String>,
    /// Where the job starts, and the branch that it merges into. Default: what is checked out
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Copy your uncommitted work into the job. Without this, it stays behind
    #[arg(long)]
    with_changes: bool,
    /// Use the agent's no-confirmation flags
    #[arg(long)]
    auto: bool,
    /// No prompts, but the agent and its code run in a sandbox. For claude, codex, and any agent with `sandboxArgs`
    #[arg(long)]
    sandbox: bool,
    /// Queue the job for the merge train when it completes
    #[arg(long)]
    land: bool,
    /// Start it once this job has landed, from the target as that is then. Repeat it for several
    #[arg(long, value_name = "NAME")]
    after: Vec<String>,
    /// Read the prompt from a file, or from stdin with -
    #[arg(long, value_name = "FILE", conflicts_with = "prompt", value_hint = ValueHint::FilePath)]
    prompt_file: Option<String>,
    /// Take the task from this issue, which the job's pull request will close
    #[arg(long, value_name = "N", help_heading = FORGE)]
    issue: Option<u32>,
    /// Start on the branch of this open pull request, and land there
    #[arg(long, value_name = "N", conflicts_with_all = ["base", "branch"], help_heading = FORGE)]
    pr: Option<u32>,
    /// Land it as a pull request when it completes, and hand that one's feedback back to the agent
    #[arg(long, help_heading = FORGE)]
    follow: bool,
    /// Where it lands: on the local target, or in a pull request. Default: the landAs setting
    #[arg(long, value_name = "WHERE", value_parser = choice(land_as::Enum::as_str_name), help_heading = FORGE)]
    land_as: Option<i32>,
    /// Keep the job's changes within these globs
    #[arg(long, value_name = "GLOB", help_heading = UNATTENDED)]
    touch: Vec<String>,
    /// Hand a failure back to the agent, up to N times
    #[arg(long, value_name = "N", help_heading = UNATTENDED)]
    repair: Option<u32>,
    /// Agents that take the job over after a long usage limit, or when its repair rounds run out
    #[arg(long, value_name = "AGENT", value_delimiter = ',', help_heading = UNATTENDED)]
    fallback: Vec<String>,
    /// Interrupt the agent at any of these caps, such as tokens=500000,cost=5,time=2h
    #[arg(long, value_name = "CAPS", value_parser = budget, help_heading = UNATTENDED)]
    budget: Option<Budget>,
    /// What follows a turn that ends without a report
    #[arg(long, value_parser = choice(on_idle::Enum::as_str_name), help_heading = UNATTENDED)]
    on_idle: Option<i32>,
    /// With --on-idle complete: how long the agent must have been idle, such as 90s
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, help_heading = UNATTENDED)]
    idle_threshold: Option<std::time::Duration>,
    /// Start the agent in this folder of its worktree, given from the repository's root
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = WORKTREE)]
    workdir: Option<String>,
    /// Copy this path, from the checkout's root, into the worktree. It is never committed
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath, help_heading = WORKTREE)]
    copy: Vec<String>,
    /// Link this folder, from the checkout's root, into the worktree. It is never committed
    #[arg(long, value_name = "PATH", value_hint = ValueHint::DirPath, help_heading = WORKTREE)]
    symlink: Vec<String>,
    /// Run this set-up command in the pane before the agent
    #[arg(long, value_name = "COMMAND", help_heading = WORKTREE)]
    run: Vec<String>,
    /// The job's branch, in place of mc/NAME. An existing one is adopted and never deleted
    #[arg(long, help_heading = WORKTREE)]
    branch: Option<String>,
    /// Put the worktree here
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = WORKTREE)]
    path: Option<String>,
    /// Fetch origin first, and start from the base's upstream where that is ahead
    #[arg(long, help_heading = WORKTREE)]
    fetch: bool,
    /// A tmux session of its own, or a window in yours
    #[arg(long, value_parser = choice(placement::Enum::as_str_name), help_heading = WORKTREE)]
    placement: Option<i32>,
    /// A note to show beside the job
    #[arg(long, help_heading = OTHER)]
    label: Option<String>,
    /// One of Oh-My-OpenCode's ways to start
    #[arg(long, value_parser = choice(mode::Enum::as_str_name), help_heading = OTHER)]
    mode: Option<i32>,
    /// With --mode plan: the file in the checkout to work from
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = OTHER)]
    plan_file: Option<String>,
    /// What the job is to the job that launches it
    #[arg(long, value_parser = choice(relationship::Enum::as_str_name), help_heading = OTHER)]
    relationship: Option<i32>,
    /// Repeating an id returns the job that it first created
    #[arg(long, value_name = "ID", help_heading = OTHER)]
    request_id: Option<String>,
}

impl LaunchOptions {
    /// The request has no name yet.
    async fn request(self, session: &Session, prompt: String) -> CliResult<LaunchRequest> {
        let prompt = match &self.prompt_file {
            Some(file) => session.read(file, PROMPT_LIMIT).await?,
            None => prompt,
        };
        let absolute = |path: Option<String>| path.map(|path| session.absolute(&path)).unwrap_or_default();
        Ok(LaunchRequest {
            with_changes: self.with_changes,
            workdir: self.workdir.unwrap_or_default(),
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
            after: self.after,
            repair: self.repair,
            on_idle: self.on_idle.unwrap_or_default(),
            idle_threshold: self.idle_threshold.map(Into::into),
            ..session.request()
        })
    }
}
