//! Ignored files: those of the checkout that a worktree needs, and ignore rules for one worktree alone.

use std::path::{Path, PathBuf};

use super::{Git, listed_paths, worktree::linked_git_dir};
use crate::{
    model::{Context, Reason, Result},
    toolchain,
};

/// Names, as .gitignore would, the ignored files that each worktree gets a copy of.
pub const INCLUDE_FILE: &str = ".worktreeinclude";

/// These two lie in the worktree's own git directory, and go with it.
const OWN_CONFIG: &str = "mission.config";
const OWN_EXCLUDES: &str = "mission.exclude";

/// A gitignore pattern, and a path that it matches.
pub struct Ignore {
    pub pattern: String,
    pub sample: String,
}

impl Ignore {
    /// Exactly this path from the worktree's root.
    pub fn path(path: &str) -> Self {
        let escaped = globset::escape(&path.replace('\\', "\\\\")).replace(' ', "\\ ");
        Self { pattern: format!("/{escaped}"), sample: path.to_owned() }
    }

    pub fn pattern(pattern: &str) -> Self {
        Self { pattern: pattern.to_owned(), sample: pattern.trim_start_matches('/').replace('*', "x") }
    }
}

impl Git {
    /// The paths in this checkout that it ignores, and that its .worktreeinclude names.
    pub async fn included_files(&self) -> Result<Vec<String>> {
        if !self.dir.join(INCLUDE_FILE).is_file() {
            return Ok(Vec::new());
        }
        let named = ["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE];
        let mut paths = self.paths(&named, &["--directory"]).await?;
        let mut ignored = self.ignored_among(&paths).await?;
        // A folder stands for all that is in it, and may be ignored only in part.
        paths.retain(|path| path.ends_with('/') && !ignored.contains(path));
        for folder in paths {
            let files = self.paths(&named, &["--", &folder]).await?;
            ignored.extend(self.ignored_among(&files).await?);
        }
        // A pattern such as `.env` is not meant for the files of dependencies.
        ignored.retain(|path| !toolchain::is_inside_tool_folder(Path::new(path)));
        Ok(ignored)
    }

    /// The paths under this folder that git does not track.
    pub async fn untracked_in(&self, folder: &str) -> Result<Vec<String>> {
        self.paths(&["ls-files", "-z", "--others", "--directory"], &["--", folder]).await
    }

    /// The files and folders that this checkout ignores.
    pub async fn ignored_paths(&self) -> Result<Vec<String>> {
        self.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"], &["--directory"]).await
    }

    async fn paths(&self, command: &[&str], more: &[&str]) -> Result<Vec<String>> {
        listed_paths(self.git(command.iter().copied()).env("GIT_LITERAL_PATHSPECS", "1").args(more)).await
    }

    pub async fn ignored_among(&self, paths: &[String]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let input: String = paths.iter().map(|path| format!("./{path}\0")).collect();
        let listed = self.git(["check-ignore", "-z", "--stdin"]).input(input).answer().await?;
        let listed = listed.unwrap_or_default();
        Ok(listed.split('\0').filter_map(|path| path.strip_prefix("./")).map(str::to_owned).collect())
    }

    /// The patterns among these that this worktree does not ignore yet.
    pub async fn not_yet_ignored(&self, wanted: Vec<Ignore>) -> Result<Vec<String>> {
        let samples: Vec<_> = wanted.iter().map(|ignore| ignore.sample.clone()).collect();
        let ignored = self.ignored_among(&samples).await?;
        Ok(wanted.into_iter().filter(|one| !ignored.contains(&one.sample)).map(|one| one.pattern).collect())
    }

    /// Makes git ignore these patterns in this worktree, and in no other.
    ///
    /// git reads no `info/exclude` of a worktree's own. So the repository's config gets an include that
    /// applies to this worktree only, and sets `core.excludesFile` to the user's patterns plus ours.
    pub async fn ignore_here(&self, patterns: &[String]) -> Result<()> {
        let own = self.own_git_dir().await?;
        let excludes = own.join(OWN_EXCLUDES);
        let text =
            [self.users_excludes().await?, format!("\n{}\n", patterns.join("\n")).into_bytes()].concat();
        tokio::fs::write(&excludes, text).await.or_fail(Reason::Storage, excludes.display())?;
        let set = self.git(["config", "--file"]).args([own.join(OWN_CONFIG)]).args(["core.excludesFile"]);
        set.args([excludes]).run().await?;
        let name = own.file_name().unwrap_or_default().to_string_lossy();
        let key = format!("{}.path", include_section(&name));
        self.git(["config", "--local", &key, &format!("worktrees/{name}/{OWN_CONFIG}")]).run().await
    }

    async fn users_excludes(&self) -> Result<Vec<u8>> {
        let configured = self.git(["config", "--type=path", "core.excludesFile"]).answer().await?;
        let in_home = self.env.get("HOME").map(|home| Path::new(home).join(".config"));
        let usual = self.env.get("XDG_CONFIG_HOME").map(PathBuf::from).or(in_home);
        match configured.map(|file| self.dir.join(file)).or(usual.map(|folder| folder.join("git/ignore"))) {
            // Many people have no such file.
            Some(file) => Ok(tokio::fs::read(file).await.unwrap_or_default()),
            None => Ok(Vec::new()),
        }
    }

    pub fn has_own_ignores(worktree: &Path) -> bool {
        linked_git_dir(worktree).is_some_and(|own| own.join(OWN_CONFIG).exists())
    }

    /// Takes what `ignore_here` added for a worktree out of the repository's config.
    pub async fn forget_ignores_of(&self, worktree: &Path) -> Result<()> {
        let own = linked_git_dir(worktree).unwrap_or_default();
        let section = include_section(&own.file_name().unwrap_or_default().to_string_lossy());
        // It may be gone already. One that stays is harmless, as git skips an include that does not exist.
        self.git(["config", "--local", "--remove-section", &section]).output().await.map(drop)
    }
}

fn include_section(worktree_name: &str) -> String {
    format!("includeIf.gitdir:./worktrees/{worktree_name}")
}
