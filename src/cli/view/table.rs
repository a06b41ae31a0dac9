//! Aligned text: tables, and lists of labelled facts.

use std::fmt::{self, Display};

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};

use super::{line, lines};

/// Cells may be coloured and hold wide characters. A column with nothing in it is left out, and on
/// a terminal the last one is cut to fit.
pub struct Table {
    headings: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: &'static [&'static str]) -> Self {
        Self { headings, rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl Into<Vec<String>>) {
        self.rows.push(cells.into());
    }

    /// The table, or this text if it has no rows.
    pub fn or(&self, empty: &str) -> String {
        if self.rows.is_empty() { empty.to_owned() } else { self.to_string() }
    }

    fn render(&self, limit: Option<usize>) -> String {
        let widths: Vec<_> = (self.headings.iter().enumerate())
            .filter_map(|(column, heading)| {
                let widest = self.rows.iter().map(|row| measure_text_width(&row[column])).max()?;
                (widest > 0).then_some((column, widest.max(heading.len())))
            })
            .collect();
        let last = self.headings.len() - 1;
        let before_last: usize =
            widths.iter().filter(|(column, _)| *column != last).map(|(_, width)| width + 2).sum();
        let room = limit.map_or(usize::MAX, |limit| limit.saturating_sub(before_last).max(12));
        let headings: Vec<_> = self.headings.iter().map(|heading| style(heading).dim().to_string()).collect();
        lines([&headings].into_iter().chain(&self.rows).map(|row| {
            let cells = widths.iter().map(|&(column, width)| match &row[column] {
                cell if column != last => pad_str(cell, width + 2, Alignment::Left, None),
                cell if measure_text_width(cell) > room => truncate_str(cell, room, "…"),
                cell => cell.into(),
            });
            cells.collect::<String>().trim_end().to_owned()
        }))
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(Term::stdout().size_checked().map(|(_, columns)| columns.into())))
    }
}

/// Labelled values, one to a line. An empty value is left out.
#[derive(Default)]
pub struct Facts(Vec<(&'static str, String)>);

impl Facts {
    pub fn with(mut self, label: &'static str, value: impl Display) -> Self {
        let value = line(&value.to_string());
        if !value.is_empty() {
            self.0.push((label, value));
        }
        self
    }
}

impl Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = self.0.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
        f.write_str(&lines(
            self.0.iter().map(|(label, value)| format!("  {:<width$}  {value}", style(label).dim())),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_past_wide_characters_and_the_last_is_cut_to_fit() {
        let mut table = Table::new(&["NAME", "PLAN", "NOTE"]);
        table.row(["検索機能", "", "a note that is far too long"].map(String::from));
        table.row(["api", "", ""].map(String::from));
        let text = table.render(Some(24));
        assert_eq!(console::strip_ansi_codes(&text), "NAME      NOTE\n検索機能  a note that i…\napi");
    }
}
