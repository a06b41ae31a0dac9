//! The Board view: a column for each stage, and a card for each job.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style, Stylize},
    text::{Line, Span, Text},
    widgets::{BorderType, Padding},
};

use super::{cells, detail, enclose, hints, padded, panel, selection, symbol, vacant, window};
use crate::{
    dash::{
        app::App,
        look::{self, ACCENT},
        rows::STAGES,
    },
    proto::{Job, stage::Enum as Stage},
};

fn colour(stage: Stage) -> Color {
    match stage {
        Stage::Queued | Stage::Unspecified => Color::Reset,
        Stage::Working => Color::Cyan,
        Stage::NeedsYou => Color::Yellow,
        Stage::InReview => Color::Blue,
        Stage::ReadyToMerge => Color::Magenta,
        Stage::Done => Color::Green,
    }
}

pub fn draw<'a>(frame: &mut Frame, area: Rect, app: &'a App) -> Vec<&'a Job> {
    let [board, below] = Layout::vertical([Constraint::Fill(1), Constraint::Length(3)]).areas(area);
    // Only plans queue jobs, so that column takes room only while it has some.
    let is_shown = |&(column, stage): &(usize, Stage)| {
        stage != Stage::Queued || app.rows.iter().any(|row| row.column == column)
    };
    let stages: Vec<_> = STAGES.into_iter().enumerate().filter(is_shown).collect();
    let columns = Layout::horizontal(stages.iter().map(|_| Constraint::Fill(1))).split(board);
    let roomy = board.height > 24;
    let mut visible = Vec::new();
    for ((column, stage), &area) in stages.into_iter().zip(columns.iter()) {
        let cards: Vec<_> = app.rows.iter().enumerate().filter(|(_, row)| row.column == column).collect();
        let [_, title, list] = Layout::vertical([
            Constraint::Length(u16::from(roomy)),
            Constraint::Length(1),
            Constraint::Fill(1),
        ])
        .areas(area);
        let count = format!(" {}", cards.len());
        let is_narrow = stage.title().len() + count.len() >= area.width.into();
        let name = if is_narrow && stage == Stage::ReadyToMerge { "Ready" } else { stage.title() };
        frame.render_widget(Line::from(vec![" ".into(), name.fg(colour(stage)).bold(), count.dim()]), title);

        let height = 4 + u16::from(roomy);
        let cursor = cards.iter().position(|(place, _)| *place == app.cursor).unwrap_or(0);
        let shown = window(cards.len(), cursor, list.height.saturating_sub(1) / height);
        for (slot, (place, row)) in cards[shown.clone()].iter().enumerate() {
            let Some(job) = row.job() else { continue };
            let area = Rect { y: list.y + cells(slot) * height, height, ..list };
            card(frame, area, app, job, *place == app.cursor);
            visible.push(job);
        }
        let more = Rect { y: list.y + cells(shown.len()) * height, height: 1, ..list }.intersection(list);
        let hidden =
            [("↑", shown.start), ("↓", cards.len() - shown.end)].into_iter().filter(|(_, count)| *count > 0);
        frame.render_widget(
            hidden.map(|(arrow, count)| format!(" {arrow} {count}").dim()).collect::<Line>(),
            more,
        );
    }
    match app.selected_job() {
        Some(job) => summary(frame, below, job),
        None => vacant(frame, board, app, "No jobs yet", hints(&[("n", "start one")])),
    }
    visible
}

fn card(frame: &mut Frame, area: Rect, app: &App, job: &Job, selected: bool) {
    let mark = look::mark(job);
    let roomy = area.width >= 22;
    let foot = |spans: Vec<Span<'static>>| if roomy { padded(spans) } else { spans.into() };
    let age = foot(vec![look::age(job.created_at, app.now).dim()]).right_aligned();
    let block = panel(Vec::new()).padding(Padding::horizontal(roomy.into()));
    let mut block = block.title_bottom(foot(look::size(app.sizes.of(job)))).title_bottom(age);
    if selected {
        block = block.border_type(BorderType::Thick).border_style(Style::new().fg(ACCENT));
    }
    let inner = enclose(frame, area, block);
    let width = usize::from(inner.width);
    let radar = if job.radar.is_empty() { String::new() } else { format!(" {}", look::RADAR) };
    let name = look::fit(&job.name, width.saturating_sub(2 + radar.chars().count()));
    let mut lines = vec![Line::from(vec![
        symbol(app, job),
        " ".into(),
        Span::styled(name, selection(selected).1.bold()),
        radar.yellow(),
    ])];

    let about = job.pull_request.as_ref().map_or_else(|| look::doing(job), look::pull_request);
    let about = if about.is_empty() { mark.word } else { about };
    let room = usize::from(inner.height.saturating_sub(1)).max(1);
    lines.extend(look::wrap_to(&about, inner.width, room).into_iter().map(Line::from));
    frame.render_widget(Text::from(lines), inner);
}

/// Cards are narrow, so the selected one is spelled out below.
fn summary(frame: &mut Frame, area: Rect, job: &Job) {
    let mark = look::mark(job);
    let name = look::fit(&job.name, usize::from(area.width).saturating_sub(20)).bold();
    let inner =
        enclose(frame, area, panel(vec![name, Span::styled(format!(" {}", mark.word), mark.status.style())]));
    let doing = look::fit(&look::doing(job), inner.width.into()).into();
    frame.render_widget(detail::notices(job, inner.width).into_iter().next().unwrap_or(doing), inner);
}
