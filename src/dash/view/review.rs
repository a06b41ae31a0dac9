//! Draws a review: a bar that says where the cursor is, the page, and on a wide screen the files beside it.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    text::{Line, Span, Text},
};

use super::{chrome, enclose, hints, panel, selection, window};
use crate::{
    dash::{
        app::App,
        look::{self, ACCENT},
        review::{ReviewPage, rows::Row},
    },
    proto::{FilePatch, phrases::short_commit},
};

/// From this width the list of files stays in view.
const WIDE: u16 = 140;
const LIST_WIDTH: u16 = 40;
/// The cursor's bar, a line's number and its sign.
const GUTTER: usize = 8;

pub fn draw(frame: &mut Frame, [header, body, footer]: [Rect; 3], page: &ReviewPage, app: &App) {
    bar(frame, header, page);
    let list_width = if body.width >= WIDE { LIST_WIDTH } else { 0 };
    let [list, body] = Layout::horizontal([Constraint::Length(list_width), Constraint::Fill(1)]).areas(body);
    if list_width > 0 {
        file_list(frame, list, page);
    }

    let height = usize::from(body.height).max(1);
    let lowest = (page.cursor + 1).saturating_sub(height);
    let top = page.top.get().min(page.rows.len().saturating_sub(height)).clamp(lowest, page.cursor);
    page.top.set(top);
    page.height.set(height);
    let shown = page.rows.iter().enumerate().skip(top).take(height);
    let lines = shown.map(|(place, row)| {
        let mut line = Line::from(selection(place == page.cursor).0);
        let style = if page.matches(row) { Style::new().reversed() } else { Style::new() };
        line.extend(spans(page, row, body.width.into()).into_iter().map(|span| span.patch_style(style)));
        line
    });
    frame.render_widget(lines.collect::<Text>(), body);

    if page.query.is_typing {
        let query = vec![" /".fg(ACCENT).bold(), look::inert(&page.query.text).bold(), " ".reversed()];
        frame.render_widget(Line::from(query), footer);
    } else if app.toast.is_some() || app.offline.is_some() {
        chrome::footer(frame, footer, app);
    } else if app.dialog.is_none() {
        let keys = [
            ("]", "file"),
            ("}", "hunk"),
            ("c", "comment"),
            ("R", "request changes"),
            ("a", "approve"),
            ("?", "help"),
            ("q", "back"),
        ];
        frame.render_widget(Line::from([vec![" ".into()], hints(&keys)].concat()), footer);
    }
}

fn bar(frame: &mut Frame, area: Rect, page: &ReviewPage) {
    let width = usize::from(area.width);
    let commit = if page.review.has_changes() { short_commit(&page.review.commit) } else { "no changes" };
    let mut left = Line::from(vec![
        " review ".fg(ACCENT).reversed().bold(),
        format!(" {} ", look::fit(&page.job.name, width / 4)).bold(),
        format!("{commit} ").dim(),
    ]);
    if !page.review.concerns.is_empty() {
        left.push_span(format!("{}{} ", look::CONCERN, page.review.concerns.len()).yellow().bold());
    }
    let has_news = page.review.news.as_ref().is_some_and(|news| !news.files.is_empty());
    let place = match page.current_file() {
        Some(file) => format!("{}/{} {}", file + 1, page.files().len(), page.files()[file].path),
        None if page.shows_news => "i shows all".to_owned(),
        None if has_news => "i shows what is new".to_owned(),
        None => String::new(),
    };
    let right = look::fit(&place, width.saturating_sub(left.width() + 1)) + " ";
    frame.render_widget(left, area);
    frame.render_widget(Line::from(right).right_aligned(), area);
}

fn file_list(frame: &mut Frame, area: Rect, page: &ReviewPage) {
    let inner = enclose(frame, area, panel(vec!["Files".bold()]));
    let current = page.current_file();
    let line = |place: usize| {
        let mut line = Line::from(selection(current == Some(place)).0);
        line.extend(entry(&page.files()[place], inner.width.into()));
        line
    };
    let shown = window(page.files().len(), current.unwrap_or(0), inner.height);
    frame.render_widget(shown.map(line).collect::<Text>(), inner);
}

fn entry(file: &FilePatch, width: usize) -> Vec<Span<'static>> {
    let (added, removed) = (format!(" +{}", file.count('+')), format!(" -{}", file.count('-')));
    let title = look::fit(&file.title(), width.saturating_sub(added.len() + removed.len() + 4));
    vec![format!("{} ", look::inert(&file.status)).dim(), title.into(), added.green(), removed.red()]
}

fn spans(page: &ReviewPage, row: &Row, width: usize) -> Vec<Span<'static>> {
    let room = width.saturating_sub(4);
    match row {
        Row::Blank => Vec::new(),
        Row::Title(title) => vec![title.clone().bold()],
        Row::Prose(text) => vec!["  ".into(), text.clone().into()],
        Row::Note(note) => vec!["  ".into(), look::fit(note, room).dim()],
        Row::Concern { text, is_first, .. } => {
            let sign = if *is_first { look::CONCERN } else { " " };
            vec![sign.yellow().bold(), " ".into(), text.clone().yellow()]
        }
        Row::FileEntry(file) => [vec!["  ".into()], entry(&page.files()[*file], room)].concat(),
        Row::FileHeader(file) => entry(&page.files()[*file], room).into_iter().map(Stylize::bold).collect(),
        Row::HunkHeader(header) => vec![look::fit(header, room).cyan()],
        Row::Comment { text, .. } => vec![" ┃ ".fg(ACCENT), look::fit(text, room).fg(ACCENT)],
        Row::Code { file, number, sign, code } => {
            let number = format!("{:>5} ", number.map(|number| number.to_string()).unwrap_or_default());
            let gutter = match sign {
                '+' => [number.green(), "+".green().reversed()],
                '-' => [number.red(), "-".red().reversed()],
                _ => [number.dim(), " ".into()],
            };
            let rest: String = look::inert(code).chars().skip(page.shift).take(width * 4).collect();
            let visible = console::truncate_str(&rest, width.saturating_sub(GUTTER).max(1), "›");
            let code = match sign {
                '-' => vec![visible.into_owned().red()],
                _ => page.syntax.borrow_mut().colour(&page.files()[*file].path, &visible),
            };
            gutter.into_iter().chain(code).collect()
        }
    }
}
