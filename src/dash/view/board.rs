//! The Board view: a column for each stage, and a card for each job.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    style::{Color, Style, Stylize},
    text::{Line, Span, Text},
    widgets::{BorderType, Padding},
};

use super::{cells, detail, enclose, hints, panel, selection, vacant, window};
use crate::{
    dash::{
        app::App,
        look::{self, ACCENT},
    },
    proto::Job,
};

/// In the order of `rows::STAGES`. The second name is for a narrow column.
const COLUMNS: [(&str, &str, Color); 5] = [
    ("Working", "Working", Color::Cyan),
    ("Needs you", "Needs you", Color::Yellow),
    ("In review", "In review", Color::Blue),
    ("Ready to merge", "Ready", Color::Magenta),
    ("Done", "Done", Color::Green),
];

pub fn draw(frame: &mut Frame, area: Rect, app: &App) -> Vec<usize> {
    let [board, below] = Layout::vertical([Constraint::Fill(1), Constraint::Length(2)]).areas(area);
    let columns: [Rect; 5] = Layout::horizontal([Constraint::Fill(1); 5]).areas(board);
    let mut visible = Vec::new();
    for (column, (area, (name, short, colour))) in columns.into_iter().zip(COLUMNS).enumerate() {
        let cards: Vec<_> = app.rows.iter().enumerate().filter(|(_, row)| row.column == column).collect();
        let [_, title, list, more] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(1),
        ])
        .areas(area);
        let count = format!(" {}", cards.len());
        let name = if name.len() + count.len() < area.width.into() { name } else { short };
        frame.render_widget(Line::from(vec![" ".into(), name.fg(colour).bold(), count.dim()]), title);

        let height = (list.height / 4).clamp(4, 6);
        let cursor = cards.iter().position(|(place, _)| *place == app.cursor).unwrap_or(0);
        let shown = window(cards.len(), cursor, list.height / height);
        for (slot, (place, row)) in cards[shown.clone()].iter().enumerate() {
            let Some(job) = row.job() else { continue };
            let area = Rect { y: list.y + cells(slot) * height, height, ..list };
            card(frame, area, app, &app.snapshot.jobs[job], *place == app.cursor);
            visible.push(job);
        }
        let hidden =
            [("↑", shown.start), ("↓", cards.len() - shown.end)].into_iter().filter(|(_, count)| *count > 0);
        frame.render_widget(
            hidden.map(|(arrow, count)| format!(" {arrow} {count}").dim()).collect::<Line>(),
            more,
        );
    }
    match app.selected_job() {
        Some(job) => summary(frame, below.inner(Margin::new(1, 0)), job),
        None => vacant(frame, board, app, "No jobs yet", hints(&[("n", "start one")])),
    }
    visible
}

fn card(frame: &mut Frame, area: Rect, app: &App, job: &Job, selected: bool) {
    let mark = look::mark(job);
    let mut block = panel(Vec::new()).padding(Padding::horizontal(u16::from(area.width >= 20)));
    if selected {
        block = block.border_type(BorderType::Thick).border_style(Style::new().fg(ACCENT));
    }
    let inner = enclose(frame, area, block);
    let width = usize::from(inner.width);
    let radar = if job.radar.is_empty() { String::new() } else { format!(" {}", look::RADAR) };
    let name = look::fit(&job.name, width.saturating_sub(2 + radar.chars().count()));
    let mut lines = vec![Line::from(vec![
        mark.kind.symbol(),
        " ".into(),
        Span::styled(name, selection(selected).1.bold()),
        radar.yellow(),
    ])];

    let about = job.pull_request.as_ref().map_or_else(|| look::doing(job), look::pull_request);
    let about = if about.is_empty() { mark.word } else { about };
    let room = usize::from(inner.height.saturating_sub(2)).max(1);
    let mut about = look::wrap(&look::fit(&about, width * room), inner.width);
    let last = about.split_off(about.len().min(room - 1)).join(" ");
    lines.extend(about.into_iter().chain([look::fit(&last, width)]).map(Line::from));
    frame.render_widget(Text::from(lines), inner);

    if inner.height > 2 {
        let foot = Rect { y: inner.bottom() - 1, height: 1, ..inner };
        frame.render_widget(Line::from(look::size(app.sizes.of(job))), foot);
        frame.render_widget(Line::from(look::age(job.created_at, app.now).dim()).right_aligned(), foot);
    }
}

/// Cards are narrow, so the selected one is spelled out below.
fn summary(frame: &mut Frame, area: Rect, job: &Job) {
    let (mark, width) = (look::mark(job), usize::from(area.width));
    let state = Span::styled(format!("  {}", mark.word), mark.kind.style());
    let mut lines = vec![Line::from(vec![look::fit(&job.name, width.saturating_sub(16)).bold(), state])];
    lines.extend(detail::notices(job, area.width));
    lines.push(look::fit(&look::doing(job), width).into());
    frame.render_widget(Text::from(lines), area);
}
