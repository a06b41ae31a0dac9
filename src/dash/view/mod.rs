//! Draws the state: a header, one of three views, a footer, and any dialog over them.

mod board;
mod chrome;
mod detail;
mod dialog;
pub mod form;
mod jobs;
mod plan;
mod review;
mod train;

use std::ops::Range;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style, Stylize},
    text::{Line, Span, Text},
    widgets::{Block, BorderType, Clear, Padding},
};

use super::{app::App, look, rows::View};
use crate::proto::Job;

/// Returns the jobs whose diff size is on screen.
pub fn draw<'a>(frame: &mut Frame, app: &'a App) -> Vec<&'a Job> {
    let [header, body, footer] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
            .areas(frame.area());
    match &app.review {
        Some(page) => review::draw(frame, [header, body, footer], page, app),
        None => {
            chrome::header(frame, header, app);
            chrome::footer(frame, footer, app);
        }
    }
    let visible = match app.view {
        _ if !app.loaded || app.review.is_some() => Vec::new(),
        View::Jobs => jobs::draw(frame, body, app),
        View::Plan => plan::draw(frame, body, app),
        View::Board => board::draw(frame, body, app),
    };
    if let Some(open) = &app.dialog {
        frame.buffer_mut().set_style(body, Style::new().dim().not_bold().not_reversed());
        dialog::draw(frame, body, open, app);
    }
    visible
}

/// A box with a quiet border. A title takes on the border's style unless it undoes it.
fn panel(title: Vec<Span<'static>>) -> Block<'static> {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim());
    block.title_style(Style::new().not_dim()).title(padded(title)).padding(Padding::horizontal(1))
}

fn padded(spans: Vec<Span<'static>>) -> Line<'static> {
    if spans.is_empty() {
        Line::default()
    } else {
        [" ".into()].into_iter().chain(spans).chain([" ".into()]).collect()
    }
}

/// Draws a block, and gives the room inside it.
fn enclose(frame: &mut Frame, area: Rect, block: Block) -> Rect {
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

/// The part of a list to show, with the cursor as near the middle as the ends allow.
fn window(length: usize, cursor: usize, height: u16) -> Range<usize> {
    let height = usize::from(height);
    let start = cursor.saturating_sub(height / 2).min(length.saturating_sub(height));
    start..length.min(start + height)
}

/// Says where the cursor is in a list that does not fit.
fn position(app: &App, height: u16) -> Line<'static> {
    let scrolls = app.rows.len() > height.into();
    let spans =
        if scrolls { vec![format!("{} of {}", app.cursor + 1, app.rows.len()).dim()] } else { Vec::new() };
    padded(spans).right_aligned()
}

/// The bar beside the selected row, and the style for its name.
fn selection(selected: bool) -> (Span<'static>, Style) {
    if selected {
        ("▌".fg(look::ACCENT), Style::new().fg(look::ACCENT).bold())
    } else {
        (" ".into(), Style::new())
    }
}

fn hints(hints: &[(impl AsRef<str>, impl AsRef<str>)]) -> Vec<Span<'static>> {
    let hint = |(key, label): &(_, _)| {
        let key = AsRef::<str>::as_ref(key).to_owned().fg(look::ACCENT).bold();
        ["  ".into(), key, format!(" {}", AsRef::<str>::as_ref(label)).fg(Color::Reset)]
    };
    hints.iter().flat_map(hint).skip(1).collect()
}

/// A job's symbol, or the sign that it is marked.
fn symbol(app: &App, job: &Job) -> Span<'static> {
    if app.marked.contains(&job.id) {
        look::CHOSEN.fg(look::ACCENT).bold().reversed()
    } else {
        job.status().symbol()
    }
}

/// What a panel says when it has nothing to list.
fn vacant(frame: &mut Frame, area: Rect, app: &App, what: &'static str, advice: Vec<Span<'static>>) {
    let (what, advice) = match app.filter.text.trim() {
        "" => (what, advice),
        _ => ("Nothing matches the filter", hints(&[("esc", "clear it")])),
    };
    let text = Text::from(vec![what.bold().into(), Line::default(), advice.into()]).centered();
    frame.render_widget(text, area.centered_vertically(Constraint::Length(3)));
}

fn cells(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

/// Draws a dialog's box with its keys along the bottom, and gives the room inside.
fn open_dialog(frame: &mut Frame, area: Rect, title: &str, colour: Color, keys: Vec<Span<'static>>) -> Rect {
    frame.render_widget(Clear, area);
    let title = look::fit(title, usize::from(area.width).saturating_sub(4)).bold();
    let block = panel(vec![title]).border_style(Style::new().fg(colour)).padding(Padding::symmetric(2, 1));
    enclose(frame, area, block.title_bottom(padded(keys).centered()))
}
