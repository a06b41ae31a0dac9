//! The tmux plugin: `tmux-init`, and the hidden commands that its keys and hooks run.
//!
//! Only ids pass through tmux's command lines. Names and paths are looked up on this side, so they
//! never meet tmux's parser or a shell.

mod decide;
mod install;
mod navigate;
mod popup;
mod server;

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use tonic::{Response, Status};

use self::server::{literal, tmux};
pub use self::{install::TmuxInit, navigate::remember_origin};
use super::{
    outcome::{Exit, Failure, Outcome},
    output,
    session::{Options, Session, once, persist},
    view,
};
use crate::{
    client::{Client, reason},
    proto::{Job, ListJobsRequest, PaneEvent, PaneEventReply},
};

#[derive(Subcommand)]
pub enum Tmux {
    /// A job's pane has died
    Died { marker: String },
    /// A job's pane has come into view
    Viewed { marker: String },
    /// A key was pressed
    Key(Press),
    /// Fill the popup that a key opened
    Popup(Press),
    /// A job was chosen from the menu
    Goto { client: String, pane: String, job: String },
}

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Action {
    Dashboard,
    New,
    Jump,
    Back,
    Menu,
    Approve,
    Help,
}

#[derive(Args)]
pub struct Press {
    action: Action,
    client: String,
    pane: String,
}

/// A daemon that has died must come back, or all that follows from the pane's death would wait.
async fn report_death(marker: &str) -> Result<Response<PaneEventReply>, Status> {
    let unheard = || Ok(Response::new(PaneEventReply {}));
    let Some(client) = Client::unless_stopped().await? else { return unheard() };
    match client.daemon().pane_died(PaneEvent { marker: marker.to_owned() }).await {
        // It is being stopped on purpose, and another try would start a new one.
        Err(status) if reason(&status).as_deref() == Some("SHUTTING_DOWN") => unheard(),
        outcome => outcome,
    }
}

impl Tmux {
    pub async fn run(self, options: &Options) -> Outcome {
        match self {
            Self::Died { marker } => {
                // A daemon that is just dying takes the call and never answers.
                Client::persist(|| report_death(&marker)).await?;
            }
            Self::Viewed { marker } => {
                if let Some(session) = options.if_running().await? {
                    once!(session, daemon.pane_viewed(PaneEvent { marker }))?;
                }
            }
            Self::Key(Press { action, client, pane }) => {
                let pressed = async { Person::find(&client, pane).await?.press(action).await };
                tell_failure(pressed.await).await?;
            }
            Self::Goto { client, pane, job } => {
                let chosen = async { navigate::choose(&Person::find(&client, pane).await?, &job).await };
                tell_failure(chosen.await).await?;
            }
            Self::Popup(Press { action, client, pane }) => {
                if let Err(failure) = async { Person::find(&client, pane).await?.fill(action).await }.await {
                    failure.print();
                    output::print("\nPress any key to close.")?;
                    popup::read_key().await?;
                }
            }
        }
        Ok(Exit::Done)
    }
}

/// Shows a failure in tmux's status line. tmux would show a key's output or failing status over the pane.
async fn tell_failure(outcome: Outcome<()>) -> Outcome<()> {
    match outcome {
        Ok(()) => Ok(()),
        Err(failure) => tell(&failure.text()).await,
    }
}

async fn tell(message: &str) -> Outcome<()> {
    // display-message also expands strftime's `%`.
    let message = literal(&format!("mission: {}", view::line(message))).replace('%', "%%");
    // tmux 3.2a cannot parse `-c` here. Without it, tmux picks the client that last pressed a key.
    tmux(["display-message", "-d", "4000", &message]).await.map(drop)
}

/// Whoever pressed the key: their tmux client, the pane that it shows, and the jobs of every repository.
struct Person {
    client: String,
    pane: String,
    session: Session,
    jobs: Vec<Job>,
}

impl Person {
    async fn find(client: &str, pane: String) -> Outcome<Self> {
        let folder = tmux(["display-message", "-p", "-t", &pane, "#{pane_current_path}"]).await?;
        // A dead pane has no folder.
        let dir = Some(PathBuf::from(view::or(&folder, "/")));
        let mut session = Options { dir, json: false }.connect().await?;
        // Ours is the tmux server's stale environment. With none, the daemon takes the login shell's.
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

    async fn read_jobs(&mut self) -> Outcome<()> {
        self.jobs = persist!(self.session, jobs.list_jobs(ListJobsRequest::default()))?.jobs;
        Ok(())
    }

    /// Whether the job has a pane on this person's tmux server.
    fn can_see(&self, job: &Job) -> bool {
        !job.pane_id.is_empty() && job.tmux_socket == self.session.client.caller.tmux_socket
    }

    fn job_in_view(&self) -> Option<&Job> {
        self.job_in(&self.pane)
    }

    fn job_in(&self, pane: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.pane_id == pane && self.can_see(job))
    }

    fn job(&self, id: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }

    async fn press(&self, action: Action) -> Outcome<()> {
        match action {
            Action::Jump => navigate::jump(self).await,
            Action::Back => navigate::back(self).await,
            Action::Menu => navigate::menu(self).await,
            Action::Approve if decide::open_decisions(self).await?.is_empty() => {
                Err(Failure::new("nothing waits for a decision"))
            }
            Action::Dashboard | Action::New | Action::Approve | Action::Help => self.open_popup(action).await,
        }
    }

    async fn open_popup(&self, action: Action) -> Outcome<()> {
        let [width, height] = match action {
            Action::Dashboard => {
                let options = server::options().await?;
                ["popup-width", "popup-height"].map(|name| options.get(name).cloned().unwrap_or_default())
            }
            Action::Help => self.fit(64, 14).await?,
            _ => self.fit(100, 28).await?,
        };
        let popup = ["display-popup", "-E", "-c", &self.client, "-w", &width, "-h", &height];
        let program = server::own_command()?;
        let action = action.to_string();
        let fill =
            program.iter().map(String::as_str).chain(["tmux", "popup", &action, &self.client, &self.pane]);
        tmux(popup.into_iter().chain(fill)).await.map(drop)
    }

    async fn size(&self) -> Outcome<(usize, usize)> {
        let listed = tmux(["list-clients", "-F", "#{client_width} #{client_height} #{client_name}"]).await?;
        let size = listed.lines().find_map(|line| {
            let (width, height) = line.strip_suffix(&self.client)?.strip_suffix(' ')?.split_once(' ')?;
            Some((width.parse().ok()?, height.parse().ok()?))
        });
        size.ok_or_else(|| Failure::new("the client has detached"))
    }

    async fn fit(&self, columns: usize, rows: usize) -> Outcome<[String; 2]> {
        let (width, height) = self.size().await?;
        Ok([columns.min(width), rows.min(height.saturating_sub(1))].map(|length| length.to_string()))
    }

    async fn fill(mut self, action: Action) -> Outcome<()> {
        match action {
            Action::Dashboard => Ok(crate::dash::run(self.session.client, false).await?),
            Action::New => {
                self.session.client.caller.tmux_pane = self.pane;
                match crate::dash::new_job(self.session.client).await? {
                    Some(launched) => tell(&launched).await,
                    None => Ok(()),
                }
            }
            Action::Approve => decide::run(&mut self).await,
            Action::Help | Action::Jump | Action::Back | Action::Menu => {
                output::print(&install::help().await?)?;
                popup::read_key().await.map(drop)
            }
        }
    }
}
