//! The terminal of a plain popup: a text that scrolls above a legend, and keys or a line from the person.

use std::io;

use console::{Key, Term, measure_text_width, style};
use rustix::termios::{QueueSelector, tcflush};

use crate::{
    cli::{outcome::CliResult, output},
    model::text,
};

/// Draws the text from its line `top` on. Returns whether more of it lies below.
pub fn draw(text: &str, top: usize, legend: &str) -> CliResult<bool> {
    let term = Term::stdout();
    let (rows, columns) = term.size();
    let columns = usize::from(columns).max(1);
    let room = usize::from(rows).saturating_sub(screen_rows(legend, columns).len() + 2).max(1);
    let all = screen_rows(text, columns);
    let mut shown: Vec<_> = all.iter().skip(top).take(room).cloned().collect();
    let hidden = all.len().saturating_sub(top + room);
    if hidden > 0 {
        let more = format!("… there is more than fits here: {} (j scrolls)", text::count(hidden, "line"));
        shown.push(style(more).yellow().bold().to_string());
    }
    term.clear_screen()?;
    output::write(&format!("{}\n\n{legend}", shown.join("\n")))?;
    Ok(hidden > 0)
}

/// A line that is too long for one row takes several, and loses its colours.
fn screen_rows(text: &str, columns: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.replace('\t', "    ").lines() {
        if measure_text_width(line) <= columns {
            rows.push(line.to_owned());
        } else {
            rows.extend(
                textwrap::wrap(&console::strip_ansi_codes(line), columns).into_iter().map(Into::into),
            );
        }
    }
    rows
}

pub async fn read_key() -> CliResult<Key> {
    Ok(tokio::task::spawn_blocking(|| Term::stdout().read_key_raw()).await.map_err(io::Error::from)??)
}

pub async fn read_line(prompt: &str) -> CliResult<String> {
    output::write(&format!("\n{} ", style(prompt).bold()))?;
    Ok(tokio::task::spawn_blocking(|| Term::stdout().read_line()).await.map_err(io::Error::from)??)
}

/// A key that was pressed before something was drawn is no answer to it.
pub fn forget_keys() -> CliResult<()> {
    Ok(tcflush(io::stdin(), QueueSelector::IFlush).map_err(io::Error::from)?)
}
