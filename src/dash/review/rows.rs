//! The rows of a review, from top to bottom: task, report, concerns, drafts, the list of files, and the files.

use std::collections::HashMap;

use crate::{
    dash::look,
    model::text,
    proto::{Comment, FilePatch, Review},
};

/// Prose is wrapped to fit the narrowest terminal that the dashboard is made for.
const PROSE_WIDTH: u16 = 74;
/// A long task or report is cut here, so that the concerns stay in sight. The whole text comes last.
const PROSE_LINES: usize = 4;

pub enum Row {
    Blank,
    Title(String),
    Prose(String),
    Concern {
        path: String,
        text: String,
        is_first: bool,
    },
    /// In the list of files.
    FileEntry(usize),
    FileHeader(usize),
    Note(String),
    HunkHeader(String),
    Code {
        file: usize,
        number: Option<u32>,
        sign: char,
        code: String,
    },
    Comment {
        path: String,
        line: u32,
        text: String,
    },
}

impl Row {
    pub fn is_part_of_diff(&self) -> bool {
        matches!(self, Self::FileHeader(_) | Self::HunkHeader(_) | Self::Code { .. })
    }

    /// What a search looks at.
    pub fn text<'a>(&'a self, files: &'a [FilePatch]) -> &'a str {
        match self {
            Self::Blank => "",
            Self::FileEntry(file) | Self::FileHeader(file) => &files[*file].path,
            Self::Title(text) | Self::Prose(text) | Self::Note(text) | Self::HunkHeader(text) => text,
            Self::Concern { text, .. } | Self::Comment { text, .. } | Self::Code { code: text, .. } => text,
        }
    }
}

/// There is always at least one row.
pub fn lay_out(review: &Review, files: &[FilePatch], shows_news: bool) -> Vec<Row> {
    let job = review.job.clone().unwrap_or_default();
    let mut rows = Vec::new();
    let mut appendix = Vec::new();
    let uncommitted = text::list(&review.uncommitted_files);
    let texts = [
        ("Task", job.prompt.as_str()),
        ("Report", job.last_words()),
        ("Reviewer", &job.review),
        ("Uncommitted", &uncommitted),
    ];
    for (title, body) in texts.into_iter().filter(|(_, body)| !body.is_empty()) {
        let lines = look::wrap(body, PROSE_WIDTH);
        rows.push(Row::Title(title.to_owned()));
        rows.extend(lines.iter().take(PROSE_LINES).cloned().map(Row::Prose));
        if lines.len() > PROSE_LINES {
            rows.push(Row::Note("… all of it is at the end of this page".to_owned()));
            appendix.extend([Row::Blank, Row::Title(title.to_owned())]);
            appendix.extend(lines.into_iter().map(Row::Prose));
        }
    }
    if !review.notes.is_empty() {
        rows.push(Row::Title("Changed expectations".to_owned()));
        rows.extend(review.notes.iter().flat_map(|note| look::wrap(note, PROSE_WIDTH)).map(Row::Prose));
    }
    if !review.concerns.is_empty() {
        rows.push(Row::Title("Concerns".to_owned()));
    }
    for concern in &review.concerns {
        let lines = look::wrap(&concern.describe(), PROSE_WIDTH).into_iter().enumerate();
        rows.extend(lines.map(|(place, text)| Row::Concern {
            path: concern.path.clone(),
            text,
            is_first: place == 0,
        }));
    }
    if !review.comments.is_empty() {
        rows.push(Row::Title("Drafted comments".to_owned()));
    }
    for Comment { path, line, text, .. } in &review.comments {
        rows.push(Row::Comment { path: path.clone(), line: *line, text: format!("{path}:{line} {text}") });
    }
    let since = if shows_news { " since you last looked" } else { "" };
    rows.push(Row::Title(match files.len() {
        0 => format!("No changes{since}"),
        count => format!("{} changed{since}", text::count(count, "file")),
    }));
    rows.extend((0..files.len()).map(Row::FileEntry));

    let mut comments = HashMap::<_, Vec<_>>::new();
    // In the news, the old side is the version that was last seen. Comments number the base's lines.
    for comment in review.comments.iter().filter(|comment| !shows_news || !comment.old_side) {
        comments.entry((&*comment.path, comment.line, comment.old_side)).or_default().push(comment);
    }
    for (place, file) in files.iter().enumerate() {
        rows.extend([Row::Blank, Row::FileHeader(place)]);
        rows.extend(file.notes.iter().cloned().map(Row::Note));
        for hunk in &file.hunks {
            rows.push(Row::HunkHeader(hunk.header.clone()));
            for (number, line) in hunk.numbered() {
                let mut letters = line.chars();
                let sign = letters.next().unwrap_or(' ');
                rows.push(Row::Code { file: place, number, sign, code: letters.as_str().to_owned() });
                let key = (path_on_side(file, sign), number.unwrap_or(0), sign == '-');
                rows.extend(
                    comments.get(&key).into_iter().flatten().flat_map(|comment| comment_rows(comment)),
                );
            }
        }
    }
    rows.extend(appendix);
    rows
}

/// The path under which a line with this sign is found.
pub fn path_on_side(file: &FilePatch, sign: char) -> &str {
    if sign == '-' && !file.old_path.is_empty() { &file.old_path } else { &file.path }
}

fn comment_rows(comment: &Comment) -> impl Iterator<Item = Row> {
    let lines = look::wrap(&comment.text, PROSE_WIDTH).into_iter();
    lines.map(|text| Row::Comment { path: comment.path.clone(), line: comment.line, text })
}
