//! One changed file, as the rules read it.

/// A larger file is not read, and is itself a concern.
pub const MAX_SIZE: u64 = 5_000_000;

#[derive(Clone, Debug, Default)]
pub struct Content {
    /// git's id for it. Equal ids mean equal bytes.
    pub id: String,
    pub size: u64,
    /// `None` if it was not read.
    pub text: Option<String>,
}

/// A rename is two of these: one that is deleted, and one that is new.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    pub path: String,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

impl ChangedFile {
    pub fn text_before(&self) -> &str {
        text_of(&self.before)
    }

    pub fn text_after(&self) -> &str {
        text_of(&self.after)
    }

    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "adds",
            (_, None) => "deletes",
            _ => "changes",
        }
    }
}

fn text_of(content: &Option<Content>) -> &str {
    let text = content.as_ref().and_then(|content| content.text.as_deref());
    text.unwrap_or_default().trim_start_matches('\u{feff}')
}
