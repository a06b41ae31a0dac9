//! The Plan view: each plan's dependency graph with live states, the train, and a test log.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Stylize,
    text::{Line, Span, Text},
    widgets::Padding,
};

use super::{cells, enclose, panel, position, selection, symbol, train, vacant, window};
use crate::{
    dash::{
        app::App,
        look,
        rows::{Row, Subject},
    },
    proto::{Job, Plan, job_state::Enum as State, job_status::Enum as Status},
};

pub fn draw<'a>(frame: &mut Frame, area: Rect, app: &'a App) -> Vec<&'a Job> {
    if app.zoomed {
        train::log(frame, area, app);
        return Vec::new();
    }
    let height = cells(app.rows.len().max(3) + 2).min(area.height * 3 / 5);
    let [graph, below] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    let [queue, log] = Layout::horizontal([Constraint::Percentage(45), Constraint::Fill(1)]).areas(below);
    train::draw(frame, queue, app);
    train::log(frame, log, app);

    let block = panel(vec!["Plans".bold()]).padding(Padding::right(1));
    let inner = enclose(frame, graph, block.title_bottom(position(app, height.saturating_sub(2))));
    if app.rows.is_empty() {
        let advice = vec!["mission plan run FILE".fg(look::ACCENT), " starts one".into()];
        vacant(frame, inner, app, "No active plan", advice);
    }
    let jobs = || app.rows.iter().filter_map(Row::job);
    let name =
        jobs().map(|job| Span::from(&*job.name).width()).max().unwrap_or(0).min(usize::from(inner.width) / 4);
    let state = jobs().map(|job| look::mark(job).word.len()).max().unwrap_or(0);
    let line = |place: usize| {
        let row = &app.rows[place];
        let selected = place == app.cursor;
        match &row.subject {
            Subject::Plan(plan) => heading(app, plan, selected, inner.width.into()),
            Subject::Job(job) => node(app, row, job, selected, [name, state, inner.width.into()]),
        }
    };
    frame.render_widget(window(app.rows.len(), app.cursor, inner.height).map(line).collect::<Text>(), inner);
    Vec::new()
}

fn heading(app: &App, plan: &Plan, selected: bool, width: usize) -> Line<'static> {
    let call = app.snapshot.call_of(plan);
    let mark = look::plan_mark(plan, call.is_some());
    let (bar, style) = selection(selected);
    let jobs = || app.snapshot.jobs.iter().filter(|job| job.plan_id == plan.id);
    let merged = jobs().filter(|job| job.state() == State::Merged).count();
    let total = jobs().count();
    let mut line = Line::from(vec![
        bar,
        Span::styled(look::fit(&plan.name, width / 3), style.bold()),
        "  ".into(),
        mark.status.symbol(),
        Span::styled(format!(" {}  ", mark.word), mark.status.style()),
    ]);
    line.extend(look::bar(merged, total, width / 8, Status::Done.style()));
    line.push_span(format!(" {merged}/{total} merged  "));
    let room = width.saturating_sub(line.width());
    let news = [call.map_or("", |call| &call.reason), &plan.standstill, &plan.error, &plan.pr_url]
        .into_iter()
        .find(|news| !news.is_empty());
    line.push_span(match news {
        Some(news) => look::fit(news, room).into(),
        None => {
            let usage = plan.usage.as_ref().map(|usage| format!(" · {}", usage.text)).unwrap_or_default();
            look::fit(&format!("{} · onto {}{usage}", plan.mode().as_str_name(), plan.base_branch), room)
                .dim()
        }
    });
    line
}

fn node(app: &App, row: &Row, job: &Job, selected: bool, widths: [usize; 3]) -> Line<'static> {
    let [name_width, state_width, width] = widths;
    let mark = look::mark(job);
    let (bar, style) = selection(selected);
    let name = Span::styled(look::fit(&job.name, name_width), style);
    let gap = " ".repeat(name_width.saturating_sub(name.width()) + 2);
    let mut line = Line::from(vec![
        bar,
        format!("  {}", row.lines.left).dim(),
        symbol(app, job),
        format!("{}  ", row.lines.right).dim(),
        name,
        gap.into(),
        Span::styled(format!("{:state_width$}  ", mark.word), mark.status.style()),
    ]);
    let style = mark.note_style(selected);
    line.push_span(Span::styled(look::fit(&look::doing(job), width.saturating_sub(line.width())), style));
    line
}
