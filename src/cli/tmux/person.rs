//! The person who has pressed a key, and how to tell them something.

use std::path::PathBuf;

use super::server::{literal, tmux};
use crate::{
    cli::{
        outcome::{CliResult, Failure},
        session::{GlobalOptions, Session},
        view,
    },
    client::persist,
    proto::{Job, ListJobsRequest},
};

pub async fn tell(message: &str) -> CliResult<()> {
    // display-message also expands strftime's `%`.
    let message = literal(&format!("mission: {}", view::line(message))).replace('%', "%%");
    // tmux 3.2a cannot parse `-c` here. Without it, tmux picks the client that last pressed a key.
    tmux(["display-message", "-d", "4000", &message]).await.map(drop)
}

/// Whoever pressed the key: their tmux client, the pane that it shows, and the jobs of every repository.
pub struct Person {
    pub client: String,
    pub pane: String,
    pub session: Session,
    pub jobs: Vec<Job>,
}

impl Person {
    pub async fn find(client: &str, pane: String) -> CliResult<Self> {
        let folder = tmux(["display-message", "-p", "-t", &pane, "#{pane_current_path}"]).await?;
        // A dead pane has no folder.
        let dir = Some(PathBuf::from(view::or(&folder, "/")));
        let mut session = GlobalOptions { dir, json: false }.connect().await?;
        // Our environment is the tmux server's, and stale. Given none, the daemon takes the login shell's.
        let caller = &mut session.client.caller;
        caller.env.clear();
        caller.job.clear();
        caller.tmux_pane.clear();
        let mut person = Self { client: client.to_owned(), pane, session, jobs: Vec::new() };
        person.read_jobs().await?;
        if let Some(repository) = person.job_in_view().map(|job| job.repository.clone()) {
            person.session.client.dir = repository;
        }
        Ok(person)
    }

    pub async fn read_jobs(&mut self) -> CliResult<()> {
        self.jobs = persist!(self.session, jobs.list_jobs(ListJobsRequest::default()))?.jobs;
        Ok(())
    }

    /// Whether the job has a pane on this person's tmux server.
    pub fn can_see(&self, job: &Job) -> bool {
        !job.pane_id.is_empty() && job.tmux_socket == self.session.client.caller.tmux_socket
    }

    pub fn job_in_view(&self) -> Option<&Job> {
        self.job_in(&self.pane)
    }

    pub fn job_in(&self, pane: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.pane_id == pane && self.can_see(job))
    }

    pub fn job(&self, id: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }

    pub async fn size(&self) -> CliResult<(usize, usize)> {
        let listed = tmux(["list-clients", "-F", "#{client_width} #{client_height} #{client_name}"]).await?;
        let size = listed.lines().find_map(|line| {
            let (width, height) = line.strip_suffix(&self.client)?.strip_suffix(' ')?.split_once(' ')?;
            Some((width.parse().ok()?, height.parse().ok()?))
        });
        size.ok_or_else(|| Failure::new("the client has detached"))
    }

    pub async fn fit(&self, columns: usize, rows: usize) -> CliResult<[String; 2]> {
        let (width, height) = self.size().await?;
        Ok([columns.min(width), rows.min(height.saturating_sub(1))].map(|length| length.to_string()))
    }
}
