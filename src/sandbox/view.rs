//! Which files a confined command sees, and which it may write.
//!
//! The system is there to read. The user's home is hidden but for the tools in it, as nobody can list all that holds a key.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{model::Env, toolchain};

/// These hold other programs' sockets and files.
const SHARED_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/run"];
/// The variables that may move a private folder out of the home.
const PRIVATE_PLACES: [&str; 9] = [
    "TMPDIR",
    "TMUX_TMPDIR",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "GNUPGHOME",
    "SSH_AUTH_SOCK",
    "KUBECONFIG",
    "GOOGLE_APPLICATION_CREDENTIALS",
];
/// These may be links to elsewhere, or lie among the files of a tool.
const KEYS: [&str; 5] = [".ssh", ".gnupg", ".aws", ".cargo/credentials", ".cargo/credentials.toml"];
/// What serves no one toolchain. Each is a path from the home, or a variable that holds paths.
const TOOL_PATHS: &[&str] = &[
    "$LD_LIBRARY_PATH",
    "$PKG_CONFIG_PATH",
    "$SSL_CERT_FILE",
    "$SSL_CERT_DIR",
    "$CURL_CA_BUNDLE",
    "$GIT_CONFIG_GLOBAL",
    "$ASDF_DATA_DIR",
    "$MISE_DATA_DIR",
    "/etc/resolv.conf",
    ".gitconfig",
    ".config/git/config",
    ".config/git/ignore",
    ".asdf",
    ".tool-versions",
    ".config/mise/config.toml",
    ".local/share/mise",
    ".cache/pre-commit",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

#[derive(Clone)]
pub struct View {
    /// In this order a folder comes before what is in it, and the later rule wins.
    rules: BTreeMap<PathBuf, Access>,
    home: PathBuf,
}

impl View {
    pub fn of_user(env: &Env) -> Self {
        let home = real(Path::new(env.get("HOME").unwrap_or("/nonexistent")));
        let mut view = Self { rules: BTreeMap::new(), home: home.clone() };
        let private = PRIVATE_PLACES.iter().filter_map(|name| env.get(name)).map(Path::new);
        view.add(Access::Hidden, SHARED_FOLDERS.iter().map(Path::new).chain(private).chain([&*home]));
        view.rules.remove(Path::new("/"));

        let paths_in = |name: &str| {
            let entries = env.get(name).unwrap_or_default().split([':', ' ']);
            entries.map(PathBuf::from).filter(|path| path.is_absolute()).collect::<Vec<_>>()
        };
        for place in
            TOOL_PATHS.iter().chain(toolchain::ecosystems().flat_map(|ecosystem| ecosystem.tool_paths))
        {
            view.show(place.strip_prefix('$').map_or_else(|| vec![home.join(place)], paths_in));
        }
        for folder in
            std::env::split_paths(env.get("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute())
        {
            view.show_programs(&folder);
        }
        view.add(Access::Hidden, KEYS.map(|path| home.join(path)));
        view
    }

    /// What does not exist needs no rule.
    pub fn add(&mut self, access: Access, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.rules
            .extend(paths.into_iter().filter_map(|path| Some((path.as_ref().canonicalize().ok()?, access))));
    }

    /// Makes them readable, also by the links that lead to them, unless that would show the home or a hidden folder.
    pub fn show(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let Ok(real) = path.as_ref().canonicalize() else { continue };
            if self.home.starts_with(&real) || self.rules.get(&real) == Some(&Access::Hidden) {
                continue;
            }
            for path in [real, path.as_ref().to_owned()] {
                if self.access_to(&path) == Access::Hidden {
                    self.rules.insert(path, Access::Read);
                }
            }
        }
    }

    /// A folder on PATH, and those that its links lead to.
    pub fn show_programs(&mut self, folder: &Path) {
        if self.access_to(&real(folder)) != Access::Hidden && !folder.starts_with(&self.home) {
            return;
        }
        self.show_installation(folder);
        let links = folder.read_dir().into_iter().flatten().flatten().filter(|file| file.path().is_symlink());
        for link in links {
            let program = real(&link.path());
            if self.access_to(&program) == Access::Hidden {
                self.show_installation(program.parent().unwrap_or(&program));
            }
        }
    }

    /// The programs in a `bin` need what is beside it. But a dot-folder of the home also holds its tool's keys.
    fn show_installation(&mut self, programs: &Path) {
        let is_dot_folder = |folder: &Path| {
            let is_dotted = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            is_dotted && real(folder).parent() == Some(&self.home)
        };
        let mut shown = vec![programs.to_owned()];
        if let Some(prefix) = programs.parent().filter(|_| programs.ends_with("bin")) {
            shown.insert(0, if is_dot_folder(prefix) { prefix.join("lib") } else { prefix.to_owned() });
        }
        shown.retain(|folder| !is_dot_folder(folder));
        self.show(shown);
    }

    pub fn access_to(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.rules.get(above).copied()).unwrap_or(Access::Read)
    }

    pub fn rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.rules.iter().map(|(path, access)| (path.as_path(), *access))
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn of_the_home_only_the_tools_are_seen() {
        let folder = tempfile::tempdir().unwrap();
        let home = real(folder.path());
        let seen =
            [".cargo/bin", ".cargo/config.toml", ".rustup/toolchains", ".docker/bin", "sdk/lib", "app/lib"];
        let hidden = [
            ".ssh/id",
            ".cargo/credentials.toml",
            ".docker/config.json",
            ".local/share/keyrings",
            "Documents",
        ];
        for path in seen.iter().chain(&hidden).chain(&["sdk/bin", ".local/bin", "app/bin/tool"]) {
            fs::create_dir_all(home.join(path)).unwrap();
        }
        std::os::unix::fs::symlink(home.join("app/bin/tool"), home.join(".local/bin/tool")).unwrap();
        let mut env = Env::default();
        env.set("HOME", home.display());
        env.set(
            "PATH",
            "~/.cargo/bin:~/.docker/bin:~/sdk/bin:~/.local/bin:~".replace('~', home.to_str().unwrap()),
        );

        let view = View::of_user(&env);

        assert_eq!(seen.map(|path| view.access_to(&home.join(path))), [Access::Read; 6]);
        assert_eq!(hidden.map(|path| view.access_to(&home.join(path))), [Access::Hidden; 5]);
    }
}
