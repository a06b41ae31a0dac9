//! The environment of one check, in which no cache and no borrowed package can stand in for the tree.

use std::path::Path;

use super::Isolation;
use crate::{
    model::{Env, Script},
    toolchain,
};

impl Isolation {
    /// Gives the environment that the check inherits, and the variables to set on top of that.
    pub fn for_check(&self, script: &Script, python: Option<&str>) -> (Env, Env) {
        let mut env = self.env.clone();
        if let Some(virtualenv) = python.and_then(|dir| self.installed_virtualenv(dir)) {
            super::python::activate(&mut env, &virtualenv);
        }
        let installing = toolchain::installing(&self.site.toolchains);
        for name in installing.filter_map(|(_, row)| row.ecosystem.search_path) {
            let is_own =
                |folder: &&str| Path::new(folder).is_relative() || self.site.holds(Path::new(folder));
            if let Some(folders) = self.env.get(name) {
                env.set(name, Vec::from_iter(folders.split(':').filter(is_own)).join(":"));
            }
        }
        let mut own = Env::default();
        own.set("CI", "true");
        for (name, value) in &script.env {
            own.set(name, value.replace(Script::ROOT, &self.site.worktree.to_string_lossy()));
        }
        let present = toolchain::rows(&self.site.toolchains).map(|(_, row)| row.ecosystem);
        for (name, value) in present.flat_map(|ecosystem| ecosystem.check_env) {
            // A flag is added to those that are set already.
            let flags =
                own.get(name).or(env.get(name)).filter(|_| value.starts_with('-')).unwrap_or_default();
            let all = if flags.ends_with(value) { flags.to_owned() } else { format!("{flags} {value}") };
            own.set(name, all.trim_start());
        }
        (env, own)
    }
}
