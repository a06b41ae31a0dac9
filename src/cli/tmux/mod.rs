//! The tmux plugin: `tmux-init`, and the hidden commands that its keys and hooks run.
//!
//! Only ids pass through tmux's command lines. Names and paths are looked up on this side, so they
//! never meet tmux's parser or a shell.

mod decide;
mod install;
mod navigate;
mod person;
mod popup;
mod server;

use clap::{Args, Subcommand};
use tonic::{Response, Status};

use self::{
    install::KeyAction,
    person::{Person, tell},
    server::tmux,
};
pub use self::{
    install::{TmuxInit, tmux_init},
    navigate::remember_origin,
};
use super::{
    outcome::{CliResult, Exit, Failure},
    output,
    session::GlobalOptions,
};
use crate::{
    client::{Client, once, reason},
    proto::{PaneEvent, PaneEventReply},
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

#[derive(Args)]
pub struct Press {
    action: KeyAction,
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

pub async fn run(command: Tmux, options: &GlobalOptions) -> CliResult {
    match command {
        Tmux::Died { marker } => {
            // A daemon that is just dying takes the call and never answers.
            Client::persist(|| report_death(&marker)).await?;
        }
        Tmux::Viewed { marker } => {
            if let Some(session) = options.if_running().await? {
                once!(session, daemon.pane_viewed(PaneEvent { marker }))?;
            }
        }
        Tmux::Key(Press { action, client, pane }) => {
            let pressed = async { Person::find(&client, pane).await?.press(action).await };
            tell_failure(pressed.await).await?;
        }
        Tmux::Goto { client, pane, job } => {
            let chosen = async { navigate::choose(&Person::find(&client, pane).await?, &job).await };
            tell_failure(chosen.await).await?;
        }
        Tmux::Popup(Press { action, client, pane }) => {
            if let Err(failure) = async { Person::find(&client, pane).await?.fill(action).await }.await {
                failure.print();
                output::print("\nPress any key to close.")?;
                popup::read_key().await?;
            }
        }
    }
    Ok(Exit::Done)
}

/// Shows a failure in tmux's status line. tmux would show a key's output or failing status over the pane.
async fn tell_failure(outcome: CliResult<()>) -> CliResult<()> {
    match outcome {
        Ok(()) => Ok(()),
        Err(failure) => tell(&failure.text()).await,
    }
}

impl Person {
    async fn press(&self, action: KeyAction) -> CliResult<()> {
        match action {
            KeyAction::Jump => navigate::jump(self).await,
            KeyAction::Back => navigate::back(self).await,
            KeyAction::Menu => navigate::menu(self).await,
            KeyAction::Approve if decide::open_decisions(self).await?.is_empty() => {
                Err(Failure::new("nothing waits for a decision"))
            }
            KeyAction::Dashboard | KeyAction::New | KeyAction::Approve | KeyAction::Help => {
                self.open_popup(action).await
            }
        }
    }

    async fn open_popup(&self, action: KeyAction) -> CliResult<()> {
        let [width, height] = match action {
            KeyAction::Dashboard => {
                let options = server::options().await?;
                ["popup-width", "popup-height"].map(|name| options.get(name).cloned().unwrap_or_default())
            }
            KeyAction::Help => self.fit(64, 14).await?,
            _ => self.fit(100, 28).await?,
        };
        let popup = ["display-popup", "-E", "-c", &self.client, "-w", &width, "-h", &height];
        let program = server::own_command()?;
        let action = action.to_string();
        let fill =
            program.iter().map(String::as_str).chain(["tmux", "popup", &action, &self.client, &self.pane]);
        tmux(popup.into_iter().chain(fill)).await.map(drop)
    }

    async fn fill(mut self, action: KeyAction) -> CliResult<()> {
        match action {
            KeyAction::Dashboard => Ok(crate::dash::run(self.session.client, false).await?),
            KeyAction::New => {
                self.session.client.caller.tmux_pane = self.pane;
                match crate::dash::new_job(self.session.client).await? {
                    Some(launched) => tell(&launched).await,
                    None => Ok(()),
                }
            }
            KeyAction::Approve => decide::run(&mut self).await,
            KeyAction::Help | KeyAction::Jump | KeyAction::Back | KeyAction::Menu => {
                output::print(&install::help().await?)?;
                popup::read_key().await.map(drop)
            }
        }
    }
}
