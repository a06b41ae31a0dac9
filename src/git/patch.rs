//! A diff as files, hunks and lines.

use super::{Git, fields, lossy};
use crate::model::Result;

#[derive(Default)]
pub struct Patch {
    /// Every file, even if the text was cut before it.
    pub files: Vec<FilePatch>,
    pub truncated: bool,
}

#[derive(Default)]
pub struct FilePatch {
    pub path: String,
    /// Where it was renamed from.
    pub old_path: Option<String>,
    /// git's letter: A, D, M, R, or T for a change of type.
    pub status: char,
    /// What git says in place of lines or beside them, such as a new mode.
    pub notes: Vec<String>,
    pub hunks: Vec<Hunk>,
}

pub struct Hunk {
    pub header: String,
    pub old_start: u32,
    pub new_start: u32,
    /// Each starts with a space, `+`, `-` or `\`.
    pub lines: Vec<String>,
}

impl Git {
    pub async fn patch(&self, from: &str, to: &str, paths: &[String]) -> Result<Patch> {
        let list = self.git(["diff-tree", "-r", "-M", "-z", "--name-status", from, to, "--"]).args(paths);
        let (listed, diff) = tokio::try_join!(list.bytes(), self.diff(from, to, false, paths))?;
        let mut fields = fields(&listed).map(lossy);
        let mut files = Vec::new();
        while let Some(status) = fields.next().and_then(|status| status.chars().next()) {
            let old_path = if status == 'R' { fields.next() } else { None };
            files.push(FilePatch {
                path: fields.next().unwrap_or_default(),
                old_path,
                status,
                ..FilePatch::default()
            });
        }
        // The text has the files in the same order. A change of type is there as a deletion and an addition.
        let text = format!("\n{}", diff.text);
        let mut sections = text.split("\ndiff --git ").skip(1);
        for file in &mut files {
            for _ in 0..if file.status == 'T' { 2 } else { 1 } {
                match sections.next() {
                    Some(section) => file.read(section),
                    None => file.notes.push("not shown: the diff is over 3 MiB".to_owned()),
                }
            }
        }
        Ok(Patch { files, truncated: diff.truncated })
    }
}

impl FilePatch {
    fn read(&mut self, section: &str) {
        let mut lines = section.lines().skip(1).peekable();
        while let Some(line) = lines.next_if(|line| !line.starts_with("@@")) {
            if ["Binary ", "old mode ", "new mode "].iter().any(|start| line.starts_with(start)) {
                self.notes.push(line.to_owned());
            }
        }
        while let Some(header) = lines.next() {
            let start = |sign: char| {
                let range = header.split(' ').find_map(|word| word.strip_prefix(sign))?;
                range.split(',').next()?.parse().ok()
            };
            let body = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("@@")));
            self.hunks.push(Hunk {
                header: header.to_owned(),
                old_start: start('-').unwrap_or(0),
                new_start: start('+').unwrap_or(0),
                lines: body.filter(|line| !line.is_empty()).map(str::to_owned).collect(),
            });
        }
    }
}
