//! The selected job up close: what it wants, what the radar found, and its pane or diff.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Stylize,
    text::{Line, Span, Text},
    widgets::Block,
};

use super::{cells, enclose, padded, panel};
use crate::{
    dash::{
        app::App,
        look::{self, ACCENT},
        rows::Subject,
        snapshot::own_checkpoint,
    },
    model::text,
    proto::{Job, Plan, Usage, attention::Enum as Attention, job_status::Enum as Status},
};

/// The most lines that one notice takes. The key `a` opens a dialog with the whole of a request.
const NOTICE_LINES: usize = 3;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    match app.selected() {
        Some(Subject::Job(job)) => draw_job(frame, area, app, job),
        Some(Subject::Plan(plan)) => draw_plan(frame, area, app, plan),
        None => {}
    }
}

fn draw_job(frame: &mut Frame, area: Rect, app: &App, job: &Job) {
    let third = usize::from(area.width) / 3;
    let tab = |name: &'static str, on: bool| if on { name.fg(ACCENT).bold() } else { name.dim() };
    let tabs = vec![tab("pane", !app.shows_diff), " · ".dim(), tab("diff", app.shows_diff)];
    let facts = [
        format!("{} {}", job.agent, job.model).trim().to_owned(),
        if job.branch.is_empty() {
            String::new()
        } else {
            format!("{} → {}", job.branch, job.target_branch)
        },
        look::wake_time(job, app.now).unwrap_or_default(),
        job.usage.as_ref().map(|usage| usage.text.clone()).unwrap_or_default(),
        if job.attempt > 1 { format!("attempt {}", job.attempt) } else { String::new() },
    ];
    let facts = text::joined(facts, " · ");
    let block = panel(vec![look::fit(&job.name, third * 2).bold()])
        .title_top(padded(tabs).right_aligned())
        .title_bottom(padded(vec![look::fit(&facts, usize::from(area.width).saturating_sub(4)).dim()]));
    let inner = enclose(frame, area, block);

    let mut notices = notices(job, inner.width);
    notices.truncate(usize::from(inner.height / 2).max(1));
    let ruled = u16::from(!notices.is_empty());
    let [top, rule, rest] = Layout::vertical([
        Constraint::Length(cells(notices.len())),
        Constraint::Length(ruled),
        Constraint::Fill(1),
    ])
    .areas(inner);
    frame.render_widget(Text::from(notices), top);
    frame.render_widget(Block::new().title("┄".repeat(rule.width.into()).dim()), rule);
    match app.preview.source {
        Some(_) => frame.render_widget(Text::from(app.preview.lines(rest.height)), rest),
        None => {
            frame.render_widget(format!("Not started yet. {}", look::fit(&look::doing(job), 200)).dim(), rest)
        }
    }
}

/// What a person should know about a job before its screen.
pub fn notices(job: &Job, width: u16) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mark = look::mark(job);
    if mark.status.needs_a_person() || job.attention() == Attention::Warning {
        lines.extend(notice(mark.status.symbol(), &look::doing(job), width).map(Stylize::bold));
    }
    if let Some(trial) =
        job.trial.as_ref().filter(|trial| !trial.message.is_empty() && job.checkpoint.is_none())
    {
        lines.extend(notice(mark.status.symbol(), &trial.describe(), width));
    }
    for message in &job.queue {
        lines.extend(notice("»".fg(ACCENT), &format!("queued: {message}"), width));
    }
    for concern in &job.concerns {
        lines.extend(notice(look::CONCERN.yellow(), &concern.describe(), width));
    }
    for finding in &job.radar {
        lines.extend(notice(look::RADAR.yellow(), finding, width));
    }
    if let Some(open) = &job.pull_request {
        let text = format!("{} {} {}", look::pull_request(open), open.url, open.error);
        lines.extend(notice("↗".fg(ACCENT), &text, width));
    }
    lines
}

pub fn notice(symbol: Span<'static>, text: &str, width: u16) -> impl Iterator<Item = Line<'static>> + use<> {
    let lines = look::wrap_to(text, width.saturating_sub(2), NOTICE_LINES);
    let symbols = [symbol].into_iter().chain(std::iter::repeat(" ".into()));
    symbols.zip(lines).map(|(symbol, line)| vec![symbol, " ".into(), line.into()].into())
}

fn draw_plan(frame: &mut Frame, area: Rect, app: &App, plan: &Plan) {
    let title = vec!["Plan ".into(), look::fit(&plan.name, usize::from(area.width) / 2).bold()];
    let inner = enclose(frame, area, panel(title));
    let reason = app.snapshot.call_of(plan).map_or("", |call| &call.reason);
    let mut lines: Vec<_> =
        notice(Status::Waiting.symbol(), reason, inner.width).map(Stylize::bold).collect();
    let tests = if plan.test_command.is_empty() { "none: jobs merge untested" } else { &plan.test_command };
    let jobs = app.snapshot.jobs.iter().filter(|job| job.plan_id == plan.id).count();
    let facts = [
        ("jobs", format!("{jobs}, {} at once", plan.max_parallel)),
        ("base", plan.base_branch.clone()),
        ("tests", tests.to_owned()),
        ("usage", Usage::describe(plan.usage.as_ref()).to_owned()),
        ("finish", plan.finish().as_str_name().to_owned()),
    ];
    let room = usize::from(inner.width).saturating_sub(10);
    lines.extend(
        facts.map(|(label, fact)| {
            Line::from(vec![format!("  {label:8}").dim(), look::fit(&fact, room).into()])
        }),
    );
    let log = own_checkpoint(plan).map_or("", |checkpoint| &checkpoint.log_tail);
    let room = usize::from(inner.height).saturating_sub(lines.len());
    lines.extend(text::tail(log, room).lines().map(|line| Line::from(look::inert(line))));
    frame.render_widget(Text::from(lines), inner);
}
