//! Draws a form: its fields, the daemon's refusal if there was one, and its keys.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    style::{Style, Stylize},
    text::{Line, Span, Text},
};

use super::{cells, enclose, hints, open_dialog, panel, selection};
use crate::dash::{
    field::{Field, Shape},
    form::Form,
    look::{self, ACCENT},
};

pub fn draw(frame: &mut Frame, area: Rect, form: &Form) {
    let keys = match form {
        Form { submitted: Some(_), .. } => vec!["Working on it…".into()],
        Form { leaving: true, .. } => hints(&[("esc", "again discards what you typed")]),
        _ if form.is_message() => {
            hints(&[("enter", form.verb()), ("ctrl-j", "new line"), ("ctrl-g", "editor"), ("esc", "cancel")])
        }
        _ => hints(&[
            ("ctrl-s", "launch"),
            ("tab", "next"),
            ("← →", "choose"),
            ("ctrl-g", "editor"),
            ("esc", "cancel"),
        ]),
    };
    // The text has a border of its own, which stands in for the dialog's padding.
    open_dialog(frame, area, &form.title, ACCENT, keys);
    let inner = area.inner(Margin::new(2, 1));
    let error = form.error.as_deref().map(|why| look::wrap(why, inner.width)).unwrap_or_default();
    let heights = form
        .fields
        .iter()
        .map(|field| if field.shape == Shape::Lines { Constraint::Fill(1) } else { Constraint::Length(1) });
    let below = Constraint::Length(cells(error.len()).min(inner.height / 2));
    let areas = Layout::vertical(heights.chain([below])).split(inner);

    for (place, field) in form.fields.iter().enumerate() {
        let has_focus = place == form.focus;
        let room = match field.shape {
            Shape::Lines => draw_box(frame, areas[place], field, has_focus),
            Shape::Line | Shape::Choice => draw_label(frame, areas[place], field, has_focus),
        };
        if !room.is_empty() {
            frame.render_widget(&field.editor, room);
        }
    }
    frame.render_widget(error.into_iter().map(Line::from).collect::<Text>().red(), areas[form.fields.len()]);
}

/// Draws the border of a field of several lines, and gives the room for its text.
fn draw_box(frame: &mut Frame, area: Rect, field: &Field, has_focus: bool) -> Rect {
    let block = if has_focus {
        panel(vec![field.label.bold()]).border_style(Style::new().fg(ACCENT))
    } else {
        panel(vec![field.label.into()])
    };
    enclose(frame, area, block)
}

/// Draws the label of a field of one line, and gives the room for its text.
fn draw_label(frame: &mut Frame, area: Rect, field: &Field, has_focus: bool) -> Rect {
    let (bar, style) = selection(has_focus);
    let arrows = if field.steps() { "‹›" } else { "" };
    let label = Line::from(vec![bar, Span::styled(format!(" {:13}", field.label), style), arrows.dim()]);
    let [left, room] = Layout::horizontal([Constraint::Length(18), Constraint::Fill(1)]).areas(area);
    frame.render_widget(label, left);
    room
}
