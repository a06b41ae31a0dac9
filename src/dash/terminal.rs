//! The user's terminal, which is put back as it was however the dashboard ends.

use std::{
    env,
    io::{self, IsTerminal},
};

use crossterm::{
    event::{DisableBracketedPaste, EnableBracketedPaste, Event, EventStream},
    execute,
};
use futures::StreamExt;
use ratatui::{DefaultTerminal, Frame, style::Color};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{form::Form, program::Program};
use crate::system::editor::{self, Draft};

pub struct Terminal {
    screen: DefaultTerminal,
    /// Unset while another program has the keyboard.
    input: Option<EventStream>,
    terminate: Signal,
    colour: bool,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        if !io::stdout().is_terminal() {
            return Err(io::Error::other(
                "the dashboard needs a terminal\nhint: in a script, use `mission overview` or `mission new`",
            ));
        }
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            colour: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            screen: take()?,
            input: None,
        })
    }

    pub fn draw<T: Default>(&mut self, draw: impl FnOnce(&mut Frame) -> T) -> io::Result<T> {
        let mut drawn = T::default();
        self.screen.draw(|frame| {
            drawn = draw(frame);
            // Left to crossterm, NO_COLOR turns each colour into a reset, which ends bold and reverse too.
            if !self.colour {
                for cell in &mut frame.buffer_mut().content {
                    cell.set_fg(Color::Reset).set_bg(Color::Reset);
                }
            }
        })?;
        Ok(drawn)
    }

    /// The next key, paste or resize. `None` after SIGTERM, or once the input has ended.
    pub async fn next(&mut self) -> io::Result<Option<Event>> {
        tokio::select! {
            event = self.input.get_or_insert_default().next() => event.transpose(),
            _ = self.terminate.recv() => Ok(None),
        }
    }

    /// Runs a program that may take over the terminal. The inner error is the program's complaint.
    pub async fn lend(&mut self, program: &Program) -> io::Result<Result<(), String>> {
        self.input = None;
        give_back()?;
        // Ctrl-C and Ctrl-\ now reach this process too, and are meant for the program.
        let _ignored = [signal(SignalKind::interrupt())?, signal(SignalKind::quit())?];
        let outcome = program.run().await;
        self.screen = take()?;
        Ok(outcome)
    }

    /// Has the person edit a form's text in their own editor.
    pub async fn edit(&mut self, form: &mut Form) -> io::Result<()> {
        let draft = Draft::new(&form.text())?;
        match self.lend(&Program::in_place(editor::command(&draft.path()))).await? {
            Ok(()) => form.replace_text(&String::from_utf8_lossy(&tokio::fs::read(draft.path()).await?)),
            Err(why) => form.refused(why),
        }
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        #[expect(
            clippy::let_underscore_must_use,
            reason = "it fails only if the terminal has gone, and then there is nobody to tell"
        )]
        let _ = give_back();
    }
}

fn take() -> io::Result<DefaultTerminal> {
    let screen = ratatui::try_init()?;
    // Without bracketed paste, pasted text would act as keys.
    execute!(io::stdout(), EnableBracketedPaste)?;
    Ok(screen)
}

fn give_back() -> io::Result<()> {
    execute!(io::stdout(), DisableBracketedPaste, crossterm::cursor::Show)?;
    ratatui::try_restore()
}
