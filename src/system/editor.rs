//! A text that a person writes in their own editor.

use std::{env, fs, io, path::PathBuf};

use tempfile::NamedTempFile;

/// The editor that the person has chosen, as shell text.
pub fn chosen() -> Option<String> {
    ["VISUAL", "EDITOR"].into_iter().filter_map(|name| env::var(name).ok()).find(|editor| !editor.is_empty())
}

/// The command that opens a file or a folder in the editor.
pub fn command(path: &str) -> Vec<String> {
    let script = format!("{} \"$@\"", chosen().as_deref().unwrap_or("vi"));
    ["/bin/sh", "-c", &script, "editor", path].map(str::to_owned).into()
}

/// Its file goes when it is dropped.
pub struct Draft(NamedTempFile);

impl Draft {
    pub fn new(text: &str) -> io::Result<Self> {
        let file = tempfile::Builder::new().prefix("mission-prompt-").suffix(".md").tempfile()?;
        fs::write(file.path(), text)?;
        Ok(Self(file))
    }

    pub fn path(&self) -> String {
        self.0.path().to_string_lossy().into_owned()
    }

    pub fn keep(self) -> io::Result<PathBuf> {
        Ok(self.0.keep()?.1)
    }
}
