//! Points paths that name the user's checkout at the same place in a worktree.

use std::path::{Path, PathBuf};

use super::Site;
use crate::{config::profiles, model::Env};

/// These say where the person's own files are, and hold no project code.
const OWN_PLACES: &[&str] = &["HOME", "TMPDIR", "TMUX_TMPDIR", "SSH_AUTH_SOCK", "GNUPGHOME"];
const OWN_PREFIXES: &[&str] = &["MISSION_", "XDG_", "GIT_"];

/// What separates a path from its neighbours in a list, a set of flags or a command.
const SEPARATORS: &[char] = &[':', ';', ',', '=', '"', '\'', ' ', '\t', '\n'];

impl Site {
    /// Where `path` lies in the user's checkout, from its root. Links are not followed.
    pub fn in_checkout<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        if self.holds(path) || self.exempt.iter().any(|folder| path.starts_with(folder)) {
            return None;
        }
        self.checkouts.iter().find_map(|checkout| path.strip_prefix(checkout).ok())
    }

    /// The same for a path that may reach the checkout through a link, as /tmp does on macOS.
    pub fn leads_into_checkout(&self, path: &Path) -> Option<PathBuf> {
        let mut ancestors: Vec<_> = path.ancestors().collect();
        ancestors.reverse();
        let mut real_paths = ancestors.into_iter().map_while(|above| {
            let rest = path.strip_prefix(above).ok()?;
            Some(above.canonicalize().ok()?.iter().chain(rest).collect::<PathBuf>())
        });
        real_paths.find_map(|real| self.in_checkout(&real).map(Path::to_owned))
    }

    /// Whether the path is the worktree's own.
    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.worktree) || path.starts_with(&self.private)
    }

    /// Replaces the checkout's path wherever it starts a path in `text`.
    pub fn redirect_text(&self, text: &str) -> String {
        let mut redirected = String::new();
        let mut copied = 0;
        for (at, _) in text.match_indices('/') {
            if at >= copied
                && may_start_a_path(&text[..at])
                && let Some(length) = self.checkout_at_start_of(&text[at..])
            {
                redirected.push_str(&text[copied..at]);
                redirected.push_str(&self.worktree.to_string_lossy());
                copied = at + length;
            }
        }
        redirected + &text[copied..]
    }

    /// The length of the checkout's path, if `text` starts with a path in the checkout.
    fn checkout_at_start_of(&self, text: &str) -> Option<usize> {
        let length_of = |folder: &PathBuf| {
            let rest = text.strip_prefix(folder.to_str()?)?;
            let ends_there = rest.is_empty() || rest.starts_with('/') || rest.starts_with(SEPARATORS);
            ends_there.then_some(text.len() - rest.len())
        };
        let mut exempt = [&self.worktree, &self.private].into_iter().chain(&self.exempt);
        if exempt.any(|folder| length_of(folder).is_some()) {
            return None;
        }
        self.checkouts.iter().find_map(length_of)
    }

    /// A variable's value, which may be a list of paths.
    fn redirect_value(&self, value: &str) -> String {
        let through_links = |entry: &str| {
            let path = Path::new(entry);
            // A link that we made in the worktree leads to the checkout on purpose.
            if !path.is_absolute() || self.holds(path) {
                return entry.to_owned();
            }
            match self.leads_into_checkout(path) {
                Some(inner) => self.worktree.iter().chain(&inner).collect::<PathBuf>().display().to_string(),
                None => entry.to_owned(),
            }
        };
        self.redirect_text(value).split(':').map(through_links).collect::<Vec<_>>().join(":")
    }

    /// The variables that name the checkout, each with the value that names the worktree instead.
    pub fn redirections(&self, env: &Env) -> Vec<(String, String)> {
        let is_own_place = |key: &str| {
            OWN_PLACES.contains(&key)
                || OWN_PREFIXES.iter().any(|start| key.starts_with(start))
                || profiles::is_place_variable(key)
        };
        let mut changed = Vec::new();
        for (key, value) in env.iter().filter(|(key, _)| !is_own_place(key)) {
            let redirected = self.redirect_value(value);
            if redirected != *value {
                changed.push((key.clone(), redirected));
            }
        }
        changed
    }
}

/// Whether a slash after this text starts a path, and is not in the middle of one or of a URL.
fn may_start_a_path(before: &str) -> bool {
    let word = before.rsplit(SEPARATORS).next().unwrap_or_default();
    let is_flag = word.strip_prefix('-').is_some_and(|flag| flag.chars().all(|c| c.is_ascii_alphabetic()));
    let is_file_url =
        ["file://", "unix://", "sqlite://", "sqlite:///"].iter().any(|url| before.ends_with(url));
    word.is_empty() || is_flag || is_file_url
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(checkout: &Path, worktree: &Path) -> Site {
        Site {
            checkouts: vec![checkout.to_owned()],
            exempt: vec![checkout.join(".git")],
            worktree: worktree.to_owned(),
            private: "/private-files".into(),
            ..Site::default()
        }
    }

    #[test]
    fn the_checkout_is_replaced_wherever_it_starts_a_path() {
        let site = site(Path::new("/app"), Path::new("/slot"));
        for (given, redirected) in [
            ("/app", "/slot"),
            ("/app/bin:/usr/bin:/app/node_modules/.bin", "/slot/bin:/usr/bin:/slot/node_modules/.bin"),
            ("-I/app/include -L /app/lib --rc='/app/rc'", "-I/slot/include -L /slot/lib --rc='/slot/rc'"),
            ("/app/?.lua;/app/lib/?.lua", "/slot/?.lua;/slot/lib/?.lua"),
            ("sqlite:////app/db file:///app/x", "sqlite:////slot/db file:///slot/x"),
        ] {
            assert_eq!(site.redirect_text(given), redirected);
        }
    }

    #[test]
    fn text_that_only_looks_like_the_checkout_stays() {
        let site = site(Path::new("/app"), Path::new("/app/trees/a"));
        for text in [
            "/application",
            "/app-old/bin",
            "/mnt/app/bin",
            "postgres://app:secret@db/app",
            "postgres:///app",
            "/app/.git/config",
            "/app/trees/a/bin",
        ] {
            assert_eq!(site.redirect_text(text), text);
        }
    }

    #[test]
    fn a_path_that_reaches_the_checkout_through_a_link_is_redirected_but_home_is_not() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("my repo/bin")).unwrap();
        std::os::unix::fs::symlink(root.join("my repo"), root.join("alias")).unwrap();
        std::os::unix::fs::symlink(root.join("my repo/bin"), root.join("tools")).unwrap();
        let mut env = Env::default();
        env.set("PATH", format!("{0}/alias/not/yet:{0}/tools:{0}/my repo:{0}", root.display()));
        env.set("CODEX_HOME", root.join("my repo/.codex").display());

        let changed = site(&root.join("my repo"), Path::new("/slot")).redirections(&env);

        let path = format!("/slot/not/yet:/slot/bin:/slot:{}", root.display());
        assert_eq!(changed, [("PATH".to_owned(), path)]);
    }
}
