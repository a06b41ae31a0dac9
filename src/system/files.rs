//! Deletes folders, whatever has been done to them. It blocks.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

const SET_ASIDE: &str = "undeletable";

/// A folder with files of another user's, such as a container leaves, is renamed to make way.
pub fn delete_folder(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_err() || fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    // Some tools, Go's module cache among them, leave folders read-only.
    for entry in walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir())
    {
        #[expect(clippy::let_underscore_must_use, reason = "if this fails, the removal below reports it")]
        let _ = fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o700));
    }
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => set_aside(path),
        removed => removed,
    }
}

fn set_aside(path: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(path).min_depth(1).contents_first(true).into_iter().flatten() {
        #[expect(clippy::let_underscore_must_use, reason = "only what cannot be deleted is to stay")]
        let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir(entry.path()));
    }
    let aside = path.with_added_extension(format!("{:08x}.{SET_ASIDE}", fastrand::u32(..)));
    tracing::warn!(folder = %aside.display(), "only its owner can delete what is left there");
    fs::rename(path, aside)
}

/// Where `delete_folder` has left files of this folder.
pub fn set_aside_from(path: &Path) -> Vec<PathBuf> {
    let pattern = format!("{}.????????.{SET_ASIDE}", glob::Pattern::escape(&path.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}
