//! Gives each worktree its own build folders, however the user has moved them.
//!
//! Cargo judges freshness by a file's age and relative path, so worktrees that share one target
//! folder run each other's binaries.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use super::Site;
use crate::{
    model::{Env, formats::dotted},
    toolchain::{self, BuildFolder, Ecosystem, Setting},
};

impl Site {
    pub(super) fn unshare_build_folders(&self, env: &mut Env) {
        for ecosystem in toolchain::ecosystems() {
            for folder in ecosystem.build_folders {
                if self.place_of(folder, env).is_some_and(|place| self.is_shared(&place)) {
                    folder.variables.iter().for_each(|variable| env.remove(variable));
                    env.set(folder.variables[0], self.own_place(ecosystem, folder).display());
                }
            }
        }
    }

    /// Where the tool would put the folder, if that is anywhere unusual.
    fn place_of(&self, folder: &BuildFolder, env: &Env) -> Option<PathBuf> {
        if let Some(value) = folder.variables.iter().find_map(|variable| env.get(variable)) {
            return Some(self.worktree.join(value));
        }
        let setting = folder.setting.as_ref()?;
        let usual = self.worktree.join(folder.usual);
        self.configured(setting, env).or(usual.is_symlink().then_some(usual))
    }

    /// The nearest config file wins, and a relative value starts beside that file's folder.
    fn configured(&self, setting: &Setting, env: &Env) -> Option<PathBuf> {
        let above = self.worktree.ancestors().map(|folder| folder.join(setting.folder));
        let in_home = env.get("HOME").map(|home| Path::new(home).join(setting.folder));
        let tool_home = env.get(setting.home).map(PathBuf::from).or(in_home);
        above.chain(tool_home).find_map(|folder| {
            let text = setting.files.iter().find_map(|file| fs::read_to_string(folder.join(file)).ok())?;
            let settings = toml_edit::de::from_str(&text).ok()?;
            Some(folder.parent()?.join(dotted(&settings, setting.key)?.as_str()?))
        })
    }

    /// Whether other worktrees may use the same folder.
    pub(super) fn is_shared(&self, place: &Path) -> bool {
        let real = place.canonicalize().unwrap_or_else(|_| place.to_owned());
        !self.holds(&real) || real.components().any(|part| part == Component::ParentDir)
    }

    /// The usual place in a project of that kind, whose git ignores it. Otherwise one out of git's sight.
    fn own_place(&self, ecosystem: &Ecosystem, folder: &BuildFolder) -> PathBuf {
        let usual = self.worktree.join(folder.usual);
        let is_detected = toolchain::rows(&self.toolchains)
            .any(|(one, row)| one.dir.is_empty() && row.ecosystem.name == ecosystem.name);
        if is_detected && !usual.is_symlink() {
            usual
        } else {
            self.private.join(crate::sandbox::BUILDS).join(folder.usual)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Detected;

    /// CARGO_TARGET_DIR for a Cargo project in `ROOT/tree`, with this file and these variables.
    fn target_dir(file: (&str, &str), variables: &[(&str, &str)]) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        fs::create_dir_all(root.join(file.0).parent().unwrap()).unwrap();
        fs::write(root.join(file.0), file.1).unwrap();
        let site = Site {
            worktree: root.join("tree"),
            private: root.join("private"),
            toolchains: vec![Detected { name: "cargo".into(), dir: String::new(), install: None }],
            ..Site::default()
        };
        let mut env = Env::default();
        env.set("HOME", root.join("home").display());
        variables.iter().for_each(|(key, value)| env.set(key, value));
        site.unshare_build_folders(&mut env);
        env.get("CARGO_TARGET_DIR").map(|place| place.replace(root.to_str().unwrap(), "ROOT"))
    }

    #[test]
    fn every_way_to_share_a_target_folder_is_overridden() {
        let shared = "[build]\ntarget-dir = '/shared'";
        let own = Some("ROOT/tree/target".to_owned());
        assert_eq!(target_dir(("none", ""), &[("CARGO_TARGET_DIR", "/shared")]), own);
        assert_eq!(target_dir(("none", ""), &[("CARGO_BUILD_TARGET_DIR", "../shared")]), own);
        assert_eq!(target_dir(("home/.cargo/config.toml", shared), &[]), own);
        assert_eq!(target_dir((".cargo/config", "build.target-dir = 'out'"), &[]), own);
        assert_eq!(target_dir(("tree/.cargo/config.toml", "build.target-dir = '../out'"), &[]), own);
    }

    #[test]
    fn a_target_folder_inside_the_worktree_stays_where_it_is() {
        assert_eq!(target_dir(("none", ""), &[]), None);
        assert_eq!(target_dir(("tree/.cargo/config.toml", "build.target-dir = 'out'"), &[]), None);
        assert_eq!(target_dir(("none", ""), &[("CARGO_TARGET_DIR", "out")]).as_deref(), Some("out"));
    }
}
