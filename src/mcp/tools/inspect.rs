//! Looking at one job.

use super::parameters;
use crate::{
    client::{Client, persist},
    mcp::{
        describe::{self, Lines},
        tool::{ToolResult, reply},
    },
    proto::{CaptureRequest, DiffRequest, JobRequest},
};

/// Agents refuse a result much over 25,000 tokens, or cut it without saying where.
const MAX_DIFF: usize = 64 << 10;

parameters! {
    /// Show everything known about one job: state, branch, worktree, latest report, the agent's last
    /// message, and the evidence if it failed. For its terminal use mc_capture; for its changes, mc_diff.
    pub struct Status {
        /// The job's name. Default: your own job.
        name: String,
    }

    /// Read a job's terminal as it looks on screen, also after the agent has exited. Use it to see why a
    /// job is stuck or failed. To learn when it finishes, use mc_wait.
    #[schemars(extend("required" = ["name"]))]
    pub struct Capture {
        /// The job's name.
        name: String,
        /// How many of the newest lines. Default 100.
        lines: u32,
        /// The cursor from an earlier capture, to get only what has changed since.
        after: Option<u64>,
    }

    /// Show the changes that a job has made since its base, with uncommitted and untracked files. Use it to
    /// review work before mc_land.
    pub struct Diff {
        /// The job's name. Default: your own job.
        name: String,
        /// Only a summary by file.
        stat: bool,
        /// Only these paths, from the repository's root.
        paths: Vec<String>,
    }

    /// Get the tmux command with which the user can open a job's terminal, for example to answer a
    /// permission dialog. Pass it on to them; do not run it.
    #[schemars(extend("required" = ["name"]))]
    pub struct Attach {
        /// The job's name.
        name: String,
    }
}

pub async fn status(client: Client, args: Status) -> ToolResult {
    let found = persist!(client, jobs.get_job(JobRequest { name: args.name, ..client.request() }))?;
    reply(found.job.as_ref().map(describe::job).unwrap_or_default(), &found)
}

pub async fn capture(client: Client, Capture { name, lines, after }: Capture) -> ToolResult {
    let request = CaptureRequest { name, lines, after, ..client.request() };
    let screen = persist!(client, jobs.capture(request))?;
    let cut = if screen.truncated { "older lines left out; " } else { "" };
    let text = Lines::new(if screen.dropped { "[some lines after the cursor are gone]" } else { "" })
        .line(Some(screen.text.trim_end()).filter(|text| !text.is_empty()).unwrap_or("[no output]"))
        .line(format!("[{cut}cursor for `after`: {}]", screen.next_seq));
    reply(text, &screen)
}

pub async fn diff(client: Client, Diff { name, stat, paths }: Diff) -> ToolResult {
    let changes = persist!(client, jobs.diff(DiffRequest { name, stat, paths, ..client.request() }))?;
    let text = match changes.diff.as_str() {
        "" => "No changes.".to_owned(),
        diff if diff.len() <= MAX_DIFF => diff.to_owned(),
        diff => format!(
            "{}\n[cut at 64 KiB; list the files with `stat`, and read them with `paths`]",
            &diff[..diff.floor_char_boundary(MAX_DIFF)]
        ),
    };
    reply(text, &changes)
}

pub async fn attach(client: Client, args: Attach) -> ToolResult {
    let way = persist!(client, jobs.attach(JobRequest { name: args.name, ..client.request() }))?;
    reply(format!("The user can open the job's terminal with:\n{}", way.command), &way)
}
