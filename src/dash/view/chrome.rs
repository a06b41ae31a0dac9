//! The header, with the views and the counts, and the footer, with the keys that fit the selection.

use ratatui::{
    Frame,
    layout::Rect,
    style::Stylize,
    text::{Line, Span},
};

use super::hints;
use crate::{
    dash::{
        app::App,
        keys::{self, Command, Intent},
        look::{self, ACCENT},
        offer,
        rows::{Subject, VIEWS, View},
    },
    proto::job_status::Enum as Status,
};

pub fn header(frame: &mut Frame, area: Rect, app: &App) {
    // Where it was started may be any folder of the repository.
    let repository = app.snapshot.jobs.first().map_or(app.scope(), |job| &job.repository);
    let place = if app.all { "all" } else { look::folder(repository) };
    let mut left = Line::from(vec![
        " mission ".fg(ACCENT).reversed().bold(),
        format!(" {}  ", look::fit(place, usize::from(area.width) / 7)).bold(),
    ]);
    for (view, name) in VIEWS.into_iter().zip(["Jobs", "Plan", "Board"]) {
        let name = if view == app.view { name.fg(ACCENT).bold().underlined() } else { name.into() };
        left.extend([format!("{} ", view as usize + 1).dim(), name, "  ".into()]);
    }
    let room = usize::from(area.width).saturating_sub(left.width());
    frame.render_widget(left, area);

    let counts = |shown: usize, worded: bool| -> Line {
        let count = |status: Status| {
            let number = app.snapshot.jobs.iter().filter(|job| job.status() == status).count();
            let text =
                if worded { format!(" {number} {}  ", status.as_str_name()) } else { format!("{number} ") };
            (number > 0).then(|| [status.symbol(), Span::from(text)])
        };
        Status::all().take(shown).filter_map(count).flatten().collect()
    };
    let all = Status::all().count();
    let mut shorter =
        [counts(all, true)].into_iter().chain((0..=all).rev().map(|shown| counts(shown, false)));
    let right = match app.offline {
        Some(_) => Line::from("reconnecting… ".red().bold()),
        None => shorter.find(|line| line.width() <= room).unwrap_or_default(),
    };
    frame.render_widget(right.right_aligned(), area);
}

pub fn footer(frame: &mut Frame, area: Rect, app: &App) {
    let width = usize::from(area.width);
    let mut line = Line::from(" ");
    if app.filter.is_typing || !app.filter.text.is_empty() {
        let cursor = if app.filter.is_typing { " ".reversed() } else { "".into() };
        line.extend(["/".fg(ACCENT).bold(), look::inert(&app.filter.text).bold(), cursor, "  ".into()]);
    }
    if app.filter.is_typing {
        line.extend(hints(&[("enter", "keep"), ("esc", "clear")]));
    } else if let Some(toast) = &app.toast {
        let text = look::fit(&toast.text, width.saturating_sub(line.width() + 2));
        line.extend([toast.symbol.fg(toast.colour).bold(), " ".into(), text.into()]);
    } else if let Some(why) = &app.offline {
        line.push_span(look::fit(why, width.saturating_sub(line.width())).red());
    } else if app.dialog.is_none() {
        let always = Line::from(hints(&[("?", "help"), ("q", "quit ")]));
        let mut offered = offered(app);
        while line.width() + Line::from(hints(&offered)).width() + always.width() + 2 > width
            && offered.pop().is_some()
        {}
        line.extend(hints(&offered));
        frame.render_widget(always.right_aligned(), area);
    }
    frame.render_widget(line, area);
}

fn offered(app: &App) -> Vec<(String, String)> {
    if !app.marked.is_empty() {
        let intents = [
            (Intent::Land, "land"),
            (Intent::Kill, "kill"),
            (Intent::Cleanup, "clean up"),
            (Intent::Retry, "retry"),
        ];
        let intents = intents.map(|(intent, label)| (keys::name(Command::On(intent)), label.to_owned()));
        let count = (app.marked.len().to_string(), "marked:".to_owned());
        return [count].into_iter().chain(intents).chain([("esc".to_owned(), "unmark".to_owned())]).collect();
    }
    let intents = offer::hints(match app.selected() {
        Some(Subject::Job(job)) => &job.actions,
        Some(Subject::Plan(plan)) => &plan.actions,
        None => &[],
    });
    let other = if app.shows_diff && app.view == View::Jobs { "pane" } else { "diff" };
    let intents = intents.iter().map(|&(intent, label)| (Command::On(intent), label));
    let commands = intents.chain(app.selected_job().map(|_| (Command::ToggleDiff, other)));
    let has_work = app.selected_job().is_some_and(|job| !job.commit.is_empty());
    let commands = commands.chain(has_work.then_some((Command::Review, "review")));
    let commands = commands.chain([(Command::NewJob, "new job"), (Command::Filter, "filter")]);
    commands.map(|(command, label)| (keys::name(command), label.to_owned())).collect()
}
