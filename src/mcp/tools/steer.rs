//! Changing a job's course: reporting, following up, stopping, removing and bringing back.

use super::parameters;
use crate::{
    client::{Client, once, persist},
    mcp::{
        describe::{self, Lines, list_or},
        tool::{ToolResult, reply},
    },
    proto::{
        self, CleanupRequest, KillRequest, ReportRequest, RestoreRequest, ResumeRequest, SendRequest,
        report_status,
    },
};

parameters! {
    /// For an agent that runs as a job: report on your own work. Commit, then report `completed` when the task
    /// is done. Until you report, nobody knows that you have finished.
    #[schemars(extend("required" = ["status", "message"]))]
    pub struct Report {
        /// `working` and `progress` inform. `blocked` calls a person. `completed` ends the job, and
        /// `needs_review` ends it but holds it for a person. `failed` and `rejected` give up.
        #[schemars(
            with = "String",
            extend("enum" = ["working", "progress", "blocked", "completed", "needs_review", "failed", "rejected"])
        )]
        status: report_status::Enum,
        /// What you did, or what you need. Up to 8 KiB.
        message: String,
        /// With `completed`: one line that would do as a commit's subject, in the repository's style.
        title: String,
        /// Percent done, 0 to 100.
        progress: Option<u32>,
        /// Up to 32 paths worth a look.
        artifacts: Vec<String>,
    }

    /// Type a message to a job's agent and submit it: an answer, a correction or more work. A finished job
    /// runs again, so follow with mc_wait. It is refused while the agent works or shows a dialog, unless queued.
    #[schemars(extend("required" = ["name", "text"]))]
    pub struct SendText {
        /// The job's name.
        name: String,
        /// The message.
        text: String,
        /// If the agent is busy, deliver the message at its next idle moment.
        queue: bool,
    }

    /// Start a job's agent again after it exited, was killed or was lost in a reboot, in the same worktree and
    /// conversation. It also wakes one that is parked or has met an error. For any other open agent, use mc_send.
    pub struct Resume {
        /// The job's name.
        name: String,
        /// In place of `name`: every job that is parked, has met an error, or lost its pane.
        all: bool,
        /// What to tell the agent. Default: to go on with its task.
        message: String,
        /// Hand the job's failure, such as a conflict or a red test, back to its agent with the evidence.
        repair: bool,
        /// Hand the job over to this other agent, with a brief of the work so far.
        agent: String,
    }

    /// Stop a job's agent and close its pane. Its worktree and branch stay: mc_resume continues it, and
    /// mc_cleanup removes it.
    #[schemars(extend("required" = ["name"]))]
    pub struct Kill {
        /// The job's name.
        name: String,
        /// Kill at once, without three seconds of grace.
        force: bool,
    }

    /// Remove finished or stopped jobs with their worktrees and panes. Their work goes to the trash for 30
    /// days (mc_restore). Give one of name, all, merged and plan. A running job needs mc_kill first.
    pub struct Cleanup {
        /// One job.
        name: String,
        /// Every job that is not running, in the merge train or in a live plan.
        all: bool,
        /// Every merged job.
        merged: bool,
        /// The jobs of this plan.
        plan: String,
        /// Delete their branches too.
        delete_branch: bool,
    }

    /// Undo mc_cleanup: bring a job back from the trash with its commits and uncommitted files. Without a
    /// name, list the trash.
    pub struct Restore {
        /// A job's or plan's name, or the id of an entry in the trash.
        name: String,
        /// Restore it under this name.
        new_name: String,
    }
}

pub async fn report(client: Client, args: Report) -> ToolResult {
    let Report { status, message, title, progress, artifacts } = args;
    let request =
        ReportRequest { status: status.into(), message, title, progress, artifacts, ..client.request() };
    let taken = persist!(client, jobs.report(request))?;
    let job = taken.job.clone().unwrap_or_default();
    let status = status.as_str_name();
    let state = job.state().as_str_name();
    reply(format!("Reported {status}. Job {} is {state}.", job.name), &taken)
}

pub async fn send(client: Client, SendText { name, text, queue }: SendText) -> ToolResult {
    let sent = once!(client, agents.send(SendRequest { name, text, queue, ..client.request() }))?;
    let waits = sent.job.as_ref().and_then(proto::Job::describe_queued);
    let text = match (sent.queued, sent.confirmed) {
        (true, _) if let Some(why) = waits => &format!("Queued the message. {why}."),
        (true, _) => "Queued for the agent's next idle moment.",
        (false, true) => "Sent, and the agent has started on it.",
        (false, false) => {
            "Typed, but the agent was not seen to start. Look with mc_capture before you send again."
        }
    };
    reply(Lines::new(text).field("Wait baseline", &sent.wait_baseline), &sent)
}

/// An empty name is none.
fn listed(name: String) -> Vec<String> {
    if name.is_empty() { Vec::new() } else { vec![name] }
}

pub async fn resume(client: Client, Resume { name, all, message, repair, agent }: Resume) -> ToolResult {
    let request = ResumeRequest { names: listed(name), all, message, repair, agent, ..client.request() };
    let done = once!(client, agents.resume(request))?;
    let started = done.jobs.iter().filter(|job| job.describe_queued().is_none());
    let text = Lines::new(if done.jobs.is_empty() { "Nothing was resumed." } else { "" })
        .section("Resumed", started.map(describe::job_line))
        .section("Not running yet", done.jobs.iter().filter_map(proto::Job::describe_queued))
        .section("Skipped", done.skipped.iter().map(describe::refusal));
    reply(text, &done)
}

pub async fn kill(client: Client, Kill { name, force }: Kill) -> ToolResult {
    let done = once!(client, jobs.kill(KillRequest { names: listed(name), force, ..client.request() }))?;
    let job = done.jobs.first().cloned().unwrap_or_default();
    let what = if done.had_stopped.is_empty() { "was stopped" } else { "was already stopped" };
    let text = Lines::new(format!("The agent of {} {what}.", job.name))
        .field("Status", job.state().as_str_name())
        .field("Worktree kept", job.worktree);
    reply(text, &done)
}

pub async fn cleanup(client: Client, args: Cleanup) -> ToolResult {
    let Cleanup { name, all, merged, plan, delete_branch } = args;
    let request =
        CleanupRequest { names: listed(name), all, merged, plan, delete_branch, ..client.request() };
    let done = once!(client, jobs.cleanup(request))?;
    let text = Lines::new(if done.cleaned.is_empty() { "Nothing was cleaned up." } else { "" })
        .field("Cleaned up", done.cleaned.join(", "))
        .section("Skipped", done.skipped.iter().map(describe::refusal))
        .section("Notes", done.notes.iter().cloned())
        .section("Branches kept", done.kept_branches.iter().map(describe::refusal));
    reply(text, &done)
}

pub async fn restore(client: Client, Restore { name, new_name }: Restore) -> ToolResult {
    if name.is_empty() {
        let request = proto::ListTrashRequest { dir: client.dir.clone(), ..Default::default() };
        let trash = persist!(client, jobs.list_trash(request))?;
        let entries = (trash.entries.iter())
            .map(|entry| format!("{} | id: {} | saved by: {}", entry.name, entry.id, entry.cause));
        return reply(list_or(entries, "The trash is empty."), &trash);
    }
    let back = once!(client, jobs.restore(RestoreRequest { name, new_name, ..client.request() }))?;
    let text = Lines::new(format!("Restored branch {}.", back.branch))
        .optional("Job", back.job.as_ref().map(describe::job_line))
        .optional("Worktree", back.job.as_ref().map(|job| &job.worktree));
    reply(text, &back)
}
