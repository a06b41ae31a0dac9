//! The Jobs view: a table with the most urgent on top, and the selected job's detail.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Stylize,
    text::{Line, Span},
    widgets::{self, Padding, Table},
};

use super::{cells, detail, enclose, hints, panel, position, selection, symbol, vacant, window};
use crate::{
    dash::{
        app::App,
        look::{self, Mark},
        rows::{Row, Subject},
    },
    proto::{Job, attention::Enum as Attention, job_state::Enum as State},
};

/// From this width the detail goes beside the table.
const WIDE: u16 = 180;

pub fn draw<'a>(frame: &mut Frame, area: Rect, app: &'a App) -> Vec<&'a Job> {
    if app.rows.is_empty() {
        let inner = enclose(frame, area, panel(Vec::new()));
        vacant(frame, inner, app, "No jobs yet", hints(&[("n", "start one"), ("u", "restore one")]));
        return Vec::new();
    }
    let height = cells(app.rows.len() + 3).min(area.height * 3 / 5);
    let [list, beside] = match app.zoomed {
        true => [Rect::ZERO, area],
        false if area.width >= WIDE => {
            Layout::horizontal([Constraint::Percentage(54), Constraint::Fill(1)]).areas(area)
        }
        false => Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area),
    };
    detail::draw(frame, beside, app);

    let room = list.height.saturating_sub(3);
    let quotas =
        look::fit(&look::quotas(&app.snapshot.jobs, app.now).join(" · "), usize::from(list.width) * 2 / 3);
    let title = if quotas.is_empty() { Vec::new() } else { vec![quotas.dim()] };
    let inner =
        enclose(frame, list, panel(title).padding(Padding::right(1)).title_bottom(position(app, room)));
    let widths = Widths::new(app, inner.width.into());
    let shown = window(app.rows.len(), app.cursor, room);
    let progress = if widths.bar > 0 { "PROGRESS" } else { "" };
    let titles = ["   JOB", "REPOSITORY", "STATUS", "NOTE", progress].map(Line::from);
    let titles = titles.into_iter().chain(["DIFF", "", "AGE"].map(|title| Line::from(title).right_aligned()));
    let rows =
        shown.clone().map(|place| widths.keep(row(app, &app.rows[place], place == app.cursor, &widths)));
    let columns = widths.columns().into_iter().filter(|&width| width > 0).map(cells);
    frame.render_widget(Table::new(rows, columns).header(widths.keep(titles).dim()), inner);
    app.rows[shown].iter().filter_map(Row::job).collect()
}

/// A column of no width is left out.
struct Widths {
    name: usize,
    repository: usize,
    state: usize,
    doing: usize,
    bar: usize,
}

impl Widths {
    fn new(app: &App, total: usize) -> Self {
        let widest = |width: &dyn Fn(&Row) -> usize| app.rows.iter().map(width).max().unwrap_or(0);
        let widest_name = widest(&|row| row.lines.left.chars().count() + Span::from(name(row)).width());
        let repository = widest(&|row| Span::from(look::folder(row.repository())).width());
        let gap = usize::from(total >= 100);
        let mut widths = Self {
            name: 3 + widest_name.clamp(6, (total / 4).max(6)) + gap,
            repository: if app.all { repository.clamp(10, (total / 8).max(10)) + gap } else { 0 },
            state: widest(&|row| mark(row).word.len()).max(6) + gap,
            doing: 0,
            bar: if total >= 100 { 8 } else { 0 },
        };
        let taken: usize =
            widths.columns().into_iter().filter(|&width| width > 0).map(|width| width + 1).sum();
        widths.doing = total.saturating_sub(taken);
        widths
    }

    fn columns(&self) -> [usize; 8] {
        [self.name, self.repository, self.state, self.doing, self.bar + 4, 10, 1, 3]
    }

    fn keep<'a>(&self, lines: impl IntoIterator<Item = Line<'a>>) -> widgets::Row<'a> {
        lines.into_iter().zip(self.columns()).filter(|(_, width)| *width > 0).map(|(line, _)| line).collect()
    }
}

fn name(row: &Row) -> &str {
    match &row.subject {
        Subject::Job(job) => &job.name,
        Subject::Plan(plan) => &plan.name,
    }
}

fn mark(row: &Row) -> Mark {
    match &row.subject {
        Subject::Job(job) => look::mark(job),
        Subject::Plan(plan) => look::plan_mark(plan, true),
    }
}

fn row(app: &App, row: &Row, selected: bool, widths: &Widths) -> [Line<'static>; 8] {
    let job = row.job();
    let mark = mark(row);

    let (doing, since) = match &row.subject {
        Subject::Job(job) => (look::tests_and_doing(job), job.created_at),
        Subject::Plan(plan) => {
            (format!("plan: {}", app.snapshot.call_of(plan).map_or("", |call| &call.reason)), plan.created_at)
        }
    };
    let (bar, mut name_style) = selection(selected);
    if job.is_none_or(|job| job.attention() != Attention::None) {
        name_style = name_style.bold();
    }
    let name = look::fit(name(row), widths.name.saturating_sub(3 + row.lines.left.chars().count()));
    let doing_style = mark.note_style(selected);

    let mut progress = Line::default();
    if let Some(percent) =
        job.filter(|job| job.state() == State::Running).and_then(|job| job.report.as_ref()?.progress)
    {
        progress.extend(look::bar(percent as usize, 100, widths.bar, mark.status.style()));
        progress.push_span(format!("{percent:>3}%"));
    }
    let symbol = job.map_or(mark.status.symbol(), |job| symbol(app, job));
    let radar = if job.is_some_and(|job| !job.radar.is_empty()) { look::RADAR } else { "" };
    [
        vec![bar, row.lines.left.clone().dim(), symbol, " ".into(), Span::styled(name, name_style)].into(),
        look::fit(look::folder(row.repository()), widths.repository).into(),
        Span::styled(mark.word, mark.status.style()).into(),
        Span::styled(look::fit(&doing, widths.doing), doing_style).into(),
        progress,
        Line::from(look::size(job.and_then(|job| app.sizes.of(job)))).right_aligned(),
        radar.yellow().into(),
        Line::from(look::age(since, app.now).dim()).right_aligned(),
    ]
}
