//! The merge train: its slots, its queue and its latest verdicts, and one run's log.

use ratatui::{
    Frame,
    layout::Rect,
    style::Stylize,
    text::{Line, Span, Text},
};

use super::{detail::notice, enclose, panel};
use crate::{
    dash::{app::App, look, preview::Source},
    model::text,
    proto::{TestRun, job_status::Enum as Status, phrases::rough_span, run_result::Enum as Verdict},
};

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let inner = enclose(frame, area, panel(vec!["Train".bold()]));
    let width = usize::from(inner.width);
    let mut lines = Vec::new();
    for train in &app.snapshot.trains {
        let repository =
            if app.all { format!("{}: ", look::folder(&train.repository)) } else { String::new() };
        let target = look::fit(&(repository + &train.target), width.saturating_sub(5));
        lines.push(Line::from(vec!["into ".dim(), target.into()]));
        if !train.held.is_empty() {
            lines.extend(notice(Status::Error.symbol(), &train.held, inner.width));
        }
        for run in &train.slots {
            let age = look::age(run.started_at, app.now);
            lines.push(entry(Status::Merging, &format!("slot {}", run.slot), &tested(run), age, width));
        }
        let free = (train.slot_count as usize).saturating_sub(train.slots.len());
        if free > 0 {
            lines.push(entry(Status::Idle, "free", &text::count(free, "slot"), String::new(), width));
        }
        let queue = text::list(&train.queue);
        lines.push(entry(Status::Queued, "queue", &queue, train.queue_length.to_string(), width));
    }
    if lines.is_empty() {
        lines.push("Nothing is queued.".dim().into());
    }
    if !app.snapshot.verdicts.is_empty() && lines.len() + 3 < inner.height.into() {
        lines.push(Line::default());
    }
    for run in app.snapshot.verdicts.iter().take(inner.height.into()) {
        let (kind, word) = match run.result() {
            Verdict::Running => (Status::Merging, "running"),
            Verdict::Passed => (Status::Merged, "passed"),
            Verdict::Flaky => (Status::Merged, "flaky"),
            Verdict::Killed => (Status::Error, "killed"),
            Verdict::Failed => (Status::Error, "failed"),
            Verdict::TimedOut => (Status::Error, "timeout"),
            Verdict::SetupFailed => (Status::Error, "set-up"),
            Verdict::Infrastructure => (Status::Error, "not run"),
            Verdict::Stopped => (Status::Stopped, "stopped"),
        };
        let took = run.duration.map(|took| rough_span(took.seconds.unsigned_abs())).unwrap_or_default();
        lines.push(entry(kind, word, &tested(run), took, width));
    }
    frame.render_widget(Text::from(lines), inner);
}

fn tested(run: &TestRun) -> String {
    let work = if run.jobs.is_empty() { format!("{} alone", run.target) } else { text::list(&run.jobs) };
    let kind = if run.narrow {
        "search"
    } else if run.trial {
        "trial"
    } else {
        ""
    };
    text::joined([kind.to_owned(), work, text::list(&run.failed_tests)], " · ")
}

fn entry(kind: Status, label: &str, what: &str, figure: String, width: usize) -> Line<'static> {
    let mut line = Line::from(vec![kind.symbol(), Span::styled(format!(" {label:7} "), kind.style())]);
    line.push_span(look::fit(what, width.saturating_sub(line.width() + figure.len() + 1)));
    let room = width.saturating_sub(line.width());
    line.push_span(format!("{figure:>room$}").dim());
    line
}

pub fn log(frame: &mut Frame, area: Rect, app: &App) {
    let Some(Source::Log { title, .. }) = &app.preview.source else {
        let inner = enclose(frame, area, panel(vec!["Test log".bold()]));
        return frame.render_widget("No tests have run.".dim(), inner);
    };
    let title = format!(" {}", look::fit(title, usize::from(area.width).saturating_sub(14)));
    let inner = enclose(frame, area, panel(vec!["Test log".bold(), title.into()]));
    frame.render_widget(Text::from(app.preview.lines(inner.height)), inner);
}
