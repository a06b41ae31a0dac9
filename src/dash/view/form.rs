//! Draws a form: its fields, the daemon's refusal if there was one, and its keys.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    style::{Style, Stylize},
    text::{Line, Text},
};

use super::{cells, dialog, enclose, hints, panel};
use crate::dash::{
    form::Form,
    look::{self, ACCENT},
};

pub fn draw(frame: &mut Frame, area: Rect, form: &Form) {
    let keys = match form {
        Form { submitted: Some(_), .. } => vec!["Working on it…".into()],
        Form { leaving: true, .. } => hints(&[("esc", "again discards what you typed")]),
        _ if form.is_message() => hints(&[("enter", "send"), ("ctrl-j", "new line"), ("esc", "cancel")]),
        _ => hints(&[("ctrl-s", "launch"), ("tab", "next field"), ("esc", "cancel")]),
    };
    // The fields have borders of their own, which stand in for the dialog's padding.
    dialog::open(frame, area, &form.title, ACCENT, keys);
    let inner = area.inner(Margin::new(2, 1));
    let error = form.error.as_deref().map(|why| look::wrap(why, inner.width)).unwrap_or_default();
    let heights = form
        .fields
        .iter()
        .map(|field| if field.multi_line { Constraint::Fill(1) } else { Constraint::Length(3) });
    let below = Constraint::Length(cells(error.len()).min(inner.height / 2));
    let areas = Layout::vertical(heights.chain([below])).split(inner);

    for (place, field) in form.fields.iter().enumerate() {
        let block = match place == form.focus {
            true => panel(vec![field.label.bold()]).border_style(Style::new().fg(ACCENT)),
            false => panel(vec![field.label.into()]),
        };
        let room = enclose(frame, areas[place], block);
        if !room.is_empty() {
            frame.render_widget(&field.editor, room);
        }
    }
    frame.render_widget(error.into_iter().map(Line::from).collect::<Text>().red(), areas[form.fields.len()]);
}
