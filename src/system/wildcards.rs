//! Finds files by a pattern with wildcards.

use std::path::{Path, PathBuf};

/// The paths under `root` that `pattern` names. Wildcards in `root` itself are plain text. It blocks.
pub fn paths_matching(root: &Path, pattern: &str) -> Vec<PathBuf> {
    // Each launch looks for dozens of plain names, and `glob` would examine every folder above each.
    if !pattern.contains(['*', '?', '[']) {
        let path = root.join(pattern);
        return Vec::from_iter(path.symlink_metadata().is_ok().then_some(path));
    }
    let root = glob::Pattern::escape(&root.to_string_lossy());
    glob::glob(&format!("{root}/{pattern}")).into_iter().flatten().flatten().collect()
}
