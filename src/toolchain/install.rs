//! The command that installs a project's dependencies, as its files and its CI call for.

use serde_json::Value;

use super::{Project, PythonEnvironment, pip};
use crate::model::{
    Detected,
    gate::CiInstall,
    paths,
    pattern::{Pattern, pattern},
    text,
};

/// Install scripts that only set up git's hooks or test which tool runs them.
static BUILDS_NOTHING: Pattern = pattern(
    r"^(npx |is-ci \|\| )?(husky( install)?|simple-git-hooks|lefthook install|only-allow \w+)( \|\| true)?$",
);

/// How a slot installs one project.
#[derive(Clone, Debug)]
pub struct Install {
    pub command: String,
    /// For dependencies that are in place: it builds again what the install builds from the project's sources.
    pub rerun: String,
    /// The install depends on source files, and not on manifests alone.
    pub reads_sources: bool,
    /// The project has install scripts, which may write among the dependencies.
    pub has_scripts: bool,
}

impl Project<'_> {
    /// For a job's worktree, which installs only if the user's checkout has.
    pub fn detected(&self, ci: &[CiInstall]) -> Detected {
        let is_installed = self.meets(&self.toolchain.installed);
        let install = if is_installed { self.install_command(ci) } else { None };
        Detected { name: self.toolchain.name.to_owned(), dir: self.dir.clone(), install }
    }

    /// For a slot. `None` if there is nothing to install. `commands` are those of the checks that will run.
    pub fn install(&self, ci: &[CiInstall], commands: &str) -> Option<Install> {
        if let Some(PythonEnvironment::MadeBy(_)) = self.toolchain.python {
            return pip::as_ci_does(self, ci, commands);
        }
        let command = self.install_command(ci)?;
        let rerun = self.toolchain.rerun.map_or(command.clone(), |rerun| self.with_ci_flags(rerun, ci));
        let packages = self.packages();
        let has_scripts = packages.iter().any(|package| self.has_install_script(package));
        let copies_sources =
            self.toolchain.copies_local_folders && packages.iter().any(|package| has_local_folder(package));
        Some(Install { command, rerun, reads_sources: has_scripts || copies_sources, has_scripts })
    }

    /// For a job's worktree. `None` if there is nothing to install.
    pub fn install_command(&self, ci: &[CiInstall]) -> Option<String> {
        let program = self.first(self.toolchain.install)?;
        if let Some(PythonEnvironment::MadeBy(_)) = self.toolchain.python {
            let arguments = pip::declared(self);
            return (!arguments.is_empty()).then(|| format!("{program} {}", text::shell_line(arguments)));
        }
        let arguments = self.all(self.toolchain.install_arguments).join(" ");
        // CI's choice of extras and groups is whole, and may conflict with a guess.
        let as_ci = self.with_ci_flags(program, ci);
        Some(if as_ci == program { text::joined([program, &arguments], " ") } else { as_ci })
    }

    fn with_ci_flags(&self, command: &str, ci: &[CiInstall]) -> String {
        let mut flags = Vec::new();
        for install in ci.iter().filter(|one| one.dir == self.dir && one.toolchain == self.toolchain.name) {
            let mut words = install.arguments.iter();
            while let Some(word) = words.next() {
                let (flag, joined) =
                    word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
                if self.toolchain.ci_flags.contains(&flag) {
                    flags.push(text::shell_word(word));
                } else if self.toolchain.ci_flags.contains(&format!("{flag}=").as_str())
                    && let Some(value) = joined.or_else(|| words.next().map(String::as_str))
                {
                    flags.push(format!("{flag} {}", text::shell_word(value)));
                }
            }
        }
        flags.sort();
        flags.dedup();
        // A flag such as `--all-extras` cannot stand beside `--extra NAME`.
        let is_covered = |flag: &String| {
            let name =
                flag.trim_start_matches('-').split(' ').next().unwrap_or_default().trim_end_matches('s');
            flag.contains(' ') && flags.contains(&format!("--all-{name}s"))
        };
        let added = flags.iter().filter(|flag| !is_covered(flag) && !command.contains(*flag));
        text::joined([command].into_iter().chain(added.map(String::as_str)), " ")
    }

    /// Every package.json that its install may read.
    fn packages(&self) -> Vec<std::rc::Rc<Value>> {
        if self.toolchain.install_scripts.is_empty() {
            return Vec::new();
        }
        let paths =
            self.sources.tree.files_in(&self.dir).filter(|path| paths::name_of(path) == "package.json");
        paths.map(|path| self.value(path)).collect()
    }

    fn has_install_script(&self, package: &Value) -> bool {
        let mut scripts =
            self.toolchain.install_scripts.iter().filter_map(|name| package["scripts"][name].as_str());
        scripts.any(|script| !BUILDS_NOTHING.is_match(script))
    }
}

fn has_local_folder(package: &Value) -> bool {
    let lists = ["dependencies", "devDependencies"].iter().filter_map(|key| package[key].as_object());
    let mut versions = lists.flat_map(|list| list.values()).filter_map(Value::as_str);
    versions.any(|version| version.starts_with("file:") && !version.ends_with(".tgz"))
}
