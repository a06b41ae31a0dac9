//! Dialogs: questions, the trash and the help.

use std::time::SystemTime;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    text::{Line, Span, Text},
};

use super::{cells, form, hints, open_dialog, selection, window};
use crate::{
    dash::{
        app::App,
        dialog::{Dialog, Question},
        keys::{ACTING, Binding, LOOKING},
        look::{self, ACCENT},
        review::keys::HELP,
    },
    model::text,
    proto::{DashboardKey, TrashEntry, job_status::Enum as Status},
};

const WIDTH: u16 = 76;
/// What a dialog's border and padding take.
const EDGE_COLUMNS: u16 = 6;
const EDGE_ROWS: u16 = 4;

pub fn draw(frame: &mut Frame, screen: Rect, dialog: &Dialog, app: &App) {
    match dialog {
        Dialog::Help => help(frame, screen, &app.own_keys),
        Dialog::ReviewHelp => review_help(frame, screen),
        Dialog::Question(question) => ask(frame, screen, question),
        Dialog::Form(open) => form::draw(frame, place(screen, if open.is_message() { 11 } else { 20 }), open),
        Dialog::Trash { entries, selected, .. } => trash(frame, screen, entries, *selected, app.now),
    }
}

fn place(screen: Rect, height: u16) -> Rect {
    screen.centered(Constraint::Length(WIDTH), Constraint::Length(height))
}

fn ask(frame: &mut Frame, screen: Rect, question: &Question) {
    let lines = question_lines(question, WIDTH.min(screen.width).saturating_sub(EDGE_COLUMNS));
    let area = place(screen, cells(lines.len()).saturating_add(EDGE_ROWS));
    let shown = question.scroll.window(lines.len(), area.height.saturating_sub(EDGE_ROWS).into());
    let mut keys = match &question.options {
        Some(options) if options.multiple => vec![("1-9", "choose"), ("enter", "answer")],
        Some(_) => vec![("1-9", "answer")],
        None => Vec::new(),
    };
    keys.extend(question.choices.iter().map(|choice| (choice.key, choice.label)));
    keys.push(("esc", if keys.is_empty() { "close" } else { "cancel" }));
    let inner = open_dialog(frame, area, &question.title, question.colour, hints(&keys));
    // Nobody should allow a command in the belief that they have read all of it.
    if shown.end < lines.len() {
        let more = format!("↓ {} (j scrolls)", text::count(lines.len() - shown.end, "more line"));
        frame.render_widget(
            more.reversed(),
            Rect { y: inner.bottom(), height: 1, ..inner }.intersection(area),
        );
    }
    frame.render_widget(Text::from(lines[shown].to_vec()), inner);
}

fn question_lines(question: &Question, width: u16) -> Vec<Line<'static>> {
    let wrapped = |text: &str, style: Style| {
        look::wrap(text, width).into_iter().map(move |row| Line::styled(row, style))
    };
    let mut lines: Vec<_> = wrapped(&question.text, Style::new()).collect();
    if !question.diff.is_empty() || question.options.is_some() {
        lines.push(Line::default());
    }
    for line in question.diff.lines() {
        lines.extend(wrapped(line, look::patch_style(line)));
    }
    if let Some(options) = &question.options {
        for (label, number) in options.labels.iter().zip(1..) {
            let is_chosen = options.chosen.contains(&number);
            let sign = if is_chosen { look::CHOSEN } else { " " };
            lines.extend(wrapped(&format!("{sign}{number}  {label}"), selection(is_chosen).1));
        }
    }
    lines
}

fn trash(frame: &mut Frame, screen: Rect, entries: &[TrashEntry], selected: usize, now: SystemTime) {
    let area = place(screen, cells(entries.len().max(1)).saturating_add(EDGE_ROWS));
    let keys = hints(&[("enter", "restore"), ("esc", "cancel")]);
    let inner = open_dialog(frame, area, "Restore from the trash", ACCENT, keys);
    if entries.is_empty() {
        frame.render_widget("The trash is empty.", inner);
    }
    for (place, row) in window(entries.len(), selected, inner.height).zip(inner.rows()) {
        let entry = &entries[place];
        let (bar, style) = selection(place == selected);
        let when = look::fit(&format!("{}, {} ago", entry.cause, look::age(entry.saved_at, now)), 24);
        let name = look::fit(&entry.name, usize::from(row.width).saturating_sub(when.len() + 2));
        frame.render_widget(Line::from(vec![bar, Span::styled(name, style)]), row);
        frame.render_widget(Line::from(when.dim()).right_aligned(), row);
    }
}

fn review_help(frame: &mut Frame, screen: Rect) {
    let area = place(screen, cells(HELP.len()) + EDGE_ROWS);
    let inner = open_dialog(frame, area, "Keys in a review", ACCENT, hints(&[("esc", "close")]));
    let line = |(keys, help): &(&str, &'static str)| {
        Line::from(vec![format!("{keys:12}").fg(ACCENT).bold(), (*help).into()])
    };
    frame.render_widget(HELP.iter().map(line).collect::<Text>(), inner);
}

fn help(frame: &mut Frame, screen: Rect, own_keys: &[DashboardKey]) {
    let line = |keys: &str, help: &str| {
        Line::from(vec![format!("{:9}", look::inert(keys)).fg(ACCENT).bold(), look::fit(help, 26).into()])
    };
    let lines =
        |bindings: &[Binding]| bindings.iter().map(|key| line(key.keys, key.help)).collect::<Vec<_>>();
    let mut columns = [lines(ACTING), lines(LOOKING)];
    for (place, own) in own_keys.iter().enumerate() {
        columns[(place + 1) % 2].push(line(&own.key, &own.run));
    }
    let height = cells(columns[0].len().max(columns[1].len()));
    let inner =
        open_dialog(frame, place(screen, height + 3 + EDGE_ROWS), "Keys", ACCENT, hints(&[("esc", "close")]));
    let [keys, legend] = Layout::vertical([Constraint::Length(height + 1), Constraint::Fill(1)]).areas(inner);
    let halves: [Rect; 2] = Layout::horizontal([Constraint::Fill(1); 2]).areas(keys);
    for (column, area) in columns.into_iter().zip(halves) {
        frame.render_widget(Text::from(column), area);
    }
    let symbols = Status::all().map(|status| (status.symbol(), status.as_str_name()));
    let symbols: Vec<_> = symbols.chain([(look::RADAR.yellow(), "on the radar")]).collect();
    let line = |part: &[(Span<'static>, &str)]| -> Line {
        part.iter().flat_map(|(symbol, word)| [symbol.clone(), format!(" {word:9}").into()]).collect()
    };
    frame.render_widget(symbols.chunks(6).map(line).collect::<Text>(), legend);
}
