//! A review as one text: the task, the report and the concerns, then the files with their comments.

use console::style;

use super::{Facts, block, commit, concerns, job, line, lines, name, paragraphs, section, titled};
use crate::{
    model::text,
    proto::{Comment, FilePatch, Review},
};

pub fn whole(review: &Review, only_news: bool) -> String {
    let Some(job) = &review.job else { return String::new() };
    let news = if only_news { review.news.as_ref() } else { None };
    let files = news.or(review.patch.as_ref()).map_or(&[][..], |patch| &patch.files);
    let new_files: Vec<_> = review.news.iter().flat_map(|news| &news.files).map(|file| &file.path).collect();
    let facts = Facts::default()
        .with("commit", if review.has_changes() { commit(&review.commit) } else { String::new() })
        .with("uncommitted", text::list(&review.uncommitted_files))
        .with("new to you", text::list(&new_files))
        .with("review", &job.review);
    let summary = |file: &FilePatch| {
        format!("{} {}  +{} -{}", file.status, line(&file.title()), file.count('+'), file.count('-'))
    };
    let head = [
        lines([format!("{}: {}", name(&job.name), job::status(job)), facts.to_string()]),
        titled("Task", block(&job.prompt, "  ")),
        titled("Report", block(job.last_words(), "  ")),
        titled("Concerns", concerns(&review.concerns)),
        titled("Changed expectations", block(&review.notes.join("\n"), "  ")),
        titled("Drafted comments", lines(review.comments.iter().map(comment))),
        match (files, news) {
            ([], Some(_)) => "No changes since you last looked.".to_owned(),
            ([], None) => "No changes.".to_owned(),
            _ => section("Files", files.iter().map(summary)),
        },
    ];
    paragraphs(head.into_iter().chain(files.iter().map(numbered)))
}

pub fn comment(comment: &Comment) -> String {
    let place = style(line(&format!("{}:{}", comment.path, comment.line))).cyan();
    lines([format!("  {place}"), block(&comment.code, style("  │ ").dim()), block(&comment.text, "  ")])
}

/// With the numbers that `mission comment` takes.
fn numbered(file: &FilePatch) -> String {
    let mut shown = vec![style(line(&file.title())).bold().underlined().to_string()];
    shown.extend(file.notes.iter().map(|note| line(note)));
    for hunk in &file.hunks {
        shown.push(style(line(&hunk.header)).cyan().to_string());
        for (number, code) in hunk.numbered() {
            let number = number.map(|number| number.to_string()).unwrap_or_default();
            let styled = match code.chars().next() {
                Some('+') => style(text::plain(code)).green(),
                Some('-') => style(text::plain(code)).red(),
                _ => style(text::plain(code)),
            };
            shown.push(format!("{:>5} {styled}", style(number).dim()));
        }
    }
    lines(shown)
}
